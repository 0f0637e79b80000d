"""Traces that parse, but whose times and sizes are at the limits of 64 bits."""

import json

import pytest
import specimens
from harness import FIXTURES, rows, run
from questions import outcome, questions
from scene import Scene

EARLIEST_US, LATEST_US, LONGEST_US = -(2**61 // 1000), 2**62 // 1000 - 10**7, 2**52 // 1000
GPU = ("kernel", "gpu_memcpy", "cuda_sync")


def changed(change, steps=8):
    """`change(event, position)` gives the members to replace."""
    trace = json.loads(specimens.trace(steps))
    events = [event | change(event, i) for i, event in enumerate(trace.pop("traceEvents"))]
    return specimens.as_trace(events, **trace)


def far_apart(is_late):
    return changed(lambda e, i: {"ts": e["ts"] + (LATEST_US if is_late(e, i) else EARLIEST_US)})


def with_sizes(size):
    def change(event, _):
        names = ("bytes", "Bytes", "Total Allocated", "In msg nelems", "Out msg nelems")
        sizes = dict.fromkeys((*names, "shared memory", "registers per thread"), size)
        sizes |= {"grid": [size] * 3, "block": [size] * 3, "Input Dims": [[size, size]] * 2}
        return {"args": {name: sizes.get(name, value) for name, value in event["args"].items()}}

    return changed(change)


TRACES = {
    "late_gpu": lambda: far_apart(lambda event, _: event["cat"] in GPU),
    "early_gpu": lambda: far_apart(lambda event, _: event["cat"] not in GPU),
    "late_half": lambda: far_apart(lambda _, position: position >= 80),
    "longest": lambda: changed(lambda *_: {"dur": LONGEST_US}, steps=28),
    "all_at_once": lambda: changed(lambda *_: {"ts": 5, "dur": 0}),
    "backwards": lambda: changed(lambda event, _: {"ts": 10**6 - event["ts"]}),
    "huge_sizes": lambda: with_sizes(2**63 - 1),
    "large_sizes": lambda: with_sizes(2**31),
}
IMPOSSIBLE = {
    "decades before": lambda: far_apart(lambda _, position: position % 3 == 0),
    "36 years": lambda: changed(lambda *_: {"dur": LONGEST_US}, steps=600),
}
NEVER_NEGATIVE = ("total_ns", "duration_ns", "busy_ns", "idle_ns", "span_ns", "total_bytes")


@pytest.mark.parametrize("name", TRACES)
def test_every_verb_answers_and_nothing_wraps_around(name, tmp_path):
    path = tmp_path / "trace.json"
    path.write_bytes(TRACES[name]())
    assert sum(row["launches"] for row in rows("kernels", "kernels", path)) >= 32
    for question in [*questions(path), ["whatif", "--speedup", "re:.=0.01"]]:
        for table in outcome(question, path).get("tables", {}).values():
            amounts = [row.get(column) or 0 for row in table for column in NEVER_NEGATIVE]
            assert min(amounts, default=0) >= 0, question
    run("report", path, "--output", "-")


@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_times_that_are_impossible_together_are_refused(cause):
    assert cause in run("summary", "-", stdin=IMPOSSIBLE[cause](), status=1).stderr


def test_a_record_that_claims_gigabytes_is_damage_and_no_lack_of_memory():
    """The file is a generated one that the rpd fuzz target changed."""
    message = run("kernels", FIXTURES / "huge_record.rpd.gz", status=1).stderr
    assert "damaged" in message and "memory" not in message


def test_a_launch_latency_of_centuries_is_not_taken_for_the_usual_one(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("first", LATEST_US, LATEST_US + 100, scene.launch(EARLIEST_US))
    scene.kernel("queued", LATEST_US + 101, LATEST_US + 200, scene.launch(LATEST_US + 10))
    assert sum(row["idle_ns"] for row in rows("causes", "gaps", scene.write())) == 1000
