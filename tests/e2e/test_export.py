"""Exports for other viewers."""

import json
import random
from collections import Counter, defaultdict
from decimal import Decimal

import pytest
import tracegen
from harness import ask, capture, rows, run
from scene import Scene

WORK = {"kernel", "gpu_memcpy", "gpu_memset", "gpu_graph"}
SPLIT = ("span_ns", "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_transfer_ns", "name")


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "trace.json"
    return path, tracegen.write(path, tracegen.Settings(seed=6, layers=2, ranks=2))


def chrome(*words):
    text = run("export", *words, "--to", "chrome").stdout
    return json.loads(text, parse_float=Decimal)["traceEvents"]


def folded(*words):
    lines = run("export", *words, "--to", "folded").stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def totals(*words):
    def ordered(query):
        return rows("result", "sql", query + " ORDER BY 1, 2, 3, 4, 5, 6", *words)

    return {
        "devices": sorted(
            [row[key] for key in SPLIT[:5]] for row in rows("devices", "summary", *words)
        ),
        "launches": ordered(
            "SELECT name, op, module, regions, step, grid_x, count(*), sum(duration_ns)"
            " FROM launches GROUP BY 1, 2, 3, 4, 5, 6"
        ),
        "transfers": ordered(
            "SELECT kind, direction, host_memory, count(*), sum(duration_ns), sum(size_bytes)"
            " FROM transfers GROUP BY 1, 2, 3"
        ),
    }


def check_lanes(events):
    lanes = defaultdict(list)
    for event in events:
        if event.get("cat") in WORK:
            lanes[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    for spans in lanes.values():
        spans.sort()
        assert all(one[1] <= following[0] for one, following in zip(spans, spans[1:], strict=False))
    return lanes


def write_kernels(path, kernels):
    events = [
        {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": start, "dur": duration}
        for name, start, duration in kernels
    ]
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def test_a_chrome_export_reads_back_with_the_totals_that_were_generated(generated, tmp_path):
    trace, truth = generated
    export = tmp_path / "export.json"
    (written,) = rows("exported", "export", trace, "--to", "chrome", "--output", export)
    assert written["size_bytes"] == export.stat().st_size
    assert written["records"] == len(json.loads(export.read_text())["traceEvents"])
    kernels = {row["name"]: row["total_ns"] for row in rows("kernels", "kernels", export)}
    assert kernels == {name: total.total_ns for name, total in truth.kernels.items()}
    assert ask("summary", export)["warnings"] == []
    for query in ("ranges", "allocations", "steps", "devices"):
        everything = ["result", "sql", f"SELECT * FROM {query}"]
        assert rows(*everything, export) == rows(*everything, trace)


@pytest.mark.parametrize(
    "filters",
    [["--step", "3"], ["--kernel", "gemm"], ["--from", "4ms", "--to", "6ms"], ["--stream", "7"]],
    ids=str,
)
def test_a_cut_keeps_the_origin_of_its_work(generated, filters, tmp_path):
    export = tmp_path / "export.json"
    run("export", generated[0], "--to", "chrome", *filters, "--output", export)
    assert totals(export) == totals(generated[0], *filters)
    assert len(chrome(generated[0], *filters)) < len(chrome(generated[0]))


def test_a_step_has_no_host_events_of_other_steps(generated):
    names = {event["name"] for event in chrome(generated[0], "--step", "2")}
    assert {name for name in names if name.startswith("ProfilerStep")} == {"ProfilerStep#2"}


@pytest.mark.parametrize(
    "name",
    [
        "kineto/h100-qwen.json.gz",
        "kineto/mi300-vllm-decode-graph.json.gz",
        "kineto/two-ranks",
        "nsys/h100-2gpu-before.sqlite",
        "nsys/gb200-whole-graphs.sqlite",
        "nsys/t4-cupy-nvtx.sqlite",
        "rocm/v3-llama-decode",
        "damaged/two-processes.json",
    ],
)
def test_real_timelines_read_back_with_the_same_totals(name, tmp_path):
    export = tmp_path / "export.json"
    run("export", capture(name), "--to", "chrome", "--output", export)
    assert totals(export) == totals(capture(name))
    check_lanes(json.loads(export.read_text(), parse_float=Decimal)["traceEvents"])


@pytest.mark.parametrize(
    "name", ["ncu/gtx1660ti-2022.ncu-rep", "proton/h100-scopes.hatchet", "d4r/logs/first.log"]
)
def test_captures_without_start_times_say_so(name, tmp_path):
    export = tmp_path / "export.json"
    notes = ask("export", capture(name), "--to", "chrome", "--output", export)["notes"]
    assert any("positions are not" in note for note in notes)
    before, after = (
        {row["name"]: row["total_ns"] for row in rows("kernels", "kernels", path)}
        for path in (capture(name), export)
    )
    assert before == after != {}


def test_each_arrow_leads_from_a_call_to_its_work(generated):
    events = chrome(generated[0])
    slices = {
        (event["pid"], event["tid"], event["ts"]): event["args"]["correlation"]
        for event in events
        if event.get("cat") in WORK | {"cuda_runtime"}
    }
    ends = defaultdict(dict)
    for event in events:
        if event["ph"] in "sf":
            ends[event["id"]][event["ph"]] = slices[event["pid"], event["tid"], event["ts"]]
    assert len(ends) == sum(event.get("cat") in WORK for event in events)
    assert all(arrow["s"] == arrow["f"] for arrow in ends.values())


@pytest.mark.parametrize("longest", [5, 40, 2000])
def test_overlapping_kernels_take_separate_lanes(longest, tmp_path):
    chance = random.Random(longest)
    kernels = [
        ("k", 10 + chance.randrange(1000), 1 + chance.randrange(longest)) for _ in range(300)
    ]
    events = chrome(write_kernels(tmp_path / "t.json", kernels))
    most_at_once = max(sum(s <= at < s + d for _, s, d in kernels) for _, at, _ in kernels)
    lanes = check_lanes(events)
    assert len(lanes) == most_at_once or 64 < most_at_once < len(lanes)
    assert {event["args"]["stream"] for event in events if event.get("cat") == "kernel"} == {7}


def check_nesting(events):
    """Viewers drop a slice that starts inside another and ends after it."""
    open_ends = defaultdict(list)
    slices = [event for event in events if event["ph"] == "X"]
    for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
        ends = open_ends[event["pid"], event["tid"]]
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1], event
        ends.append(event["ts"] + event["dur"])


def test_frames_are_cut_so_that_annotations_nest(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.frame("train.py(3): main", 0, 90)
    scene.frame("profiler.py(10): __enter__", 5, 15)
    scene.region("forward", 10, 100)
    scene.frame("profiler.py(20): __exit__", 95, 105)
    scene.kernel("gemm", 30, 40, scene.launch(20))
    exported = tmp_path / "out.json"
    exported.write_text(run("export", "--to", "chrome", scene.write()).stdout)
    events = json.loads(exported.read_text())["traceEvents"]
    check_nesting(events)
    assert [e["dur"] for e in events if e["name"] == "forward"] == [90]
    assert sum(e["dur"] for e in events if e.get("cat") == "python_function") == 110
    assert rows("result", "sql", "SELECT regions, source FROM launches", exported) == [
        {"regions": "forward", "source": "train.py(3): main"}
    ]


def test_work_is_moved_to_after_its_launch(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("early", 70, 80, scene.launch(100))
    scene.kernel("late", 300, 310, scene.launch(200))
    done = run("export", "--to", "chrome", scene.write())
    events = [e for e in json.loads(done.stdout)["traceEvents"] if e["ph"] == "X"]
    first_call = min(e["ts"] for e in events if e["cat"] == "cuda_runtime")
    assert [e["ts"] - first_call for e in events if e["cat"] == "kernel"] == [0, 230]
    assert "moved later" in done.stderr


def test_ranks_keep_their_own_gpus_and_share_a_clock(tmp_path):
    tracegen.write_job(tmp_path / "job", tracegen.Settings(steps=2, layers=1, ranks=3))
    run("export", tmp_path / "job", "--to", "chrome", "--output", tmp_path / "export.json")
    assert totals(tmp_path / "export.json") == totals(tmp_path / "job")
    ends = defaultdict(list)
    for event in chrome(tmp_path / "job"):
        if event.get("cat") == "kernel" and "nccl" in event["name"]:
            ends[event["pid"]].append(event["ts"] + event["dur"])
    assert len(ends) == 3
    assert all(max(same) - min(same) < 50 for same in zip(*ends.values(), strict=True))


def test_folded_stacks_add_up_to_what_was_generated(generated):
    trace, truth = generated
    stacks = folded(trace)
    expected = [*truth.kernels.values(), *truth.transfers.values()]
    assert sum(stacks.values()) == sum(total.total_ns for total in expected)
    by_frame = Counter()
    for stack, weight in folded(trace, "--kernel", "re:.").items():
        by_frame.update(dict.fromkeys(stack.split(";"), weight))
    for name, total in truth.regions.items():
        assert name.startswith("ProfilerStep") or by_frame[name] == total.total_ns
    for path, total in truth.modules.items():
        assert by_frame[path.split("/")[-1]] == total.total_ns
    assert list(stacks) == sorted(stacks) and not any("ProfilerStep" in stack for stack in stacks)


def test_names_stay_text(tmp_path):
    name = 'a;b "c"\n\x1b[2J\\ é 12'
    trace = write_kernels(tmp_path / "t.json", [(name, 1, 2)])
    assert [event["name"] for event in chrome(trace) if event["ph"] == "X"] == [name]
    ((stack, weight),) = folded(trace).items()
    assert weight == 2000 and stack.isprintable() and ";" not in stack


def test_notes_stay_out_of_the_exported_text(tmp_path):
    trace = write_kernels(tmp_path / "t.json", [("k", 1, 2)])
    for output in ([], ["--output", "-"], ["--output", "/dev/stdout"]):
        done = run("export", trace, "--to", "folded", *output)
        assert done.stdout == "k 2000\n" and "note:" in done.stderr


def test_mistakes(generated):
    trace = generated[0]
    assert "--to chrome" in run("export", trace, status=2).stderr
    assert "chrome|folded" in run("export", trace, "--to", "svg", status=2).stderr
    assert "captures" in run("export", trace, "--to=chrome", "--output", trace, status=2).stderr
    assert "No space" in run("export", trace, "--to=chrome", "--output=/dev/full", status=1).stderr
