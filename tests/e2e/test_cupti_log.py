"""The reader of the CUPTI recorder's logs, on logs that are built here from known events."""

import random
from pathlib import Path

import cupti_logs as logs
import pytest
from harness import ask, rows, run, warning_counts
from recording import launches, query, waits


def saved(folder: Path, *records: bytes, **about: object) -> Path:
    path = folder / "cupti.log"
    path.write_bytes(logs.log(*records, **about))
    return path


def test_the_time_is_split_as_the_events_say(tmp_path: Path) -> None:
    answer = ask("summary", saved(tmp_path, *logs.one_of_each()))
    [device] = answer["tables"]["devices"]
    assert not answer["warnings"] and device["name"] == "A GPU"
    assert (device["span_ns"], device["compute_ns"], device["exposed_transfer_ns"]) == (160, 74, 25)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_buffers_changes_nothing(tmp_path: Path, seed: int) -> None:
    records = logs.one_of_each()
    marks = [record for record in records if record[0] >= logs.PUSH]
    others = [record for record in records if record[0] < logs.PUSH]
    random.Random(seed).shuffle(others)
    for verb in ("kernels", "regions", "gaps", "critical-path"):
        expected = ask(verb, saved(tmp_path, *records), "--no-cache")["tables"]
        assert ask(verb, saved(tmp_path, *others, *marks), "--no-cache")["tables"] == expected


def test_a_wait_is_for_the_last_recording_of_its_event(tmp_path: Path) -> None:
    recordings = [
        logs.event(2, 7, 5),
        logs.event(4, 9, 5),
        logs.event(5, 9, 6),
        logs.event(8, 7, 5),
    ]
    calls = [logs.call(i, 10 * i, 10 * i + 5, "cudaEventRecord") for i in (2, 4, 5, 8)]
    path = saved(
        tmp_path, logs.kernel(1, 30, 90), *calls, *recordings, logs.sync(6, 60, 65, 2, 8, 5)
    )
    run("save", path, "--output", tmp_path / "saved.gpuscope")
    assert waits(tmp_path / "saved.gpuscope") == [(4,)]


def test_ranges_pair_by_thread_and_domain(tmp_path: Path) -> None:
    marks = [
        logs.mark(logs.POP, 1),  # its push came before the window
        logs.mark(logs.PUSH, 10, "a"),
        logs.mark(logs.PUSH, 20, "b", domain="other"),
        logs.mark(logs.PUSH, 25, "c", thread=2),
        logs.mark(logs.POP, 30),
        logs.mark(logs.POP, 70, domain="other"),
    ]
    found = query(
        saved(tmp_path, *marks, logs.kernel(1, 90, 100)), "select name, duration_ns from ranges"
    )
    assert sorted(found) == [("a", 20), ("b", 50), ("c", 75)]


@pytest.mark.parametrize(
    ("about", "code", "count"),
    [
        ({"dropped": 12}, "dropped_records", 12),
        ({"buffers_out": 2}, "unfinished", 2),
        ({"trouble": b"x" * 256, "buffers_out": 1}, "stood_down", 1),
    ],
)
def test_each_loss_is_counted(tmp_path: Path, about: dict, code: str, count: int) -> None:
    path = saved(tmp_path, *logs.one_of_each(), **about)
    assert warning_counts(ask("summary", path)) == {code: count}
    run("kernels", "--strict", path, status=3)


def test_a_cut_log_gives_what_came_before(tmp_path: Path) -> None:
    whole = logs.log(*(logs.kernel(i, 100 * i, 100 * i + 9) for i in range(1, 5)))
    size = len(logs.kernel(1, 1, 2))
    for cut in (1, size, size + 8, 2 * size + 3):
        (path := tmp_path / f"{cut}.log").write_bytes(whole[:-cut])
        assert "truncated" in warning_counts(ask("kernels", path))
        assert launches(path) == 4 + -cut // size


def test_a_stated_rank_holds(tmp_path: Path) -> None:
    path = saved(tmp_path, *logs.one_of_each(), rank=3, size=4)
    assert [row["rank"] for row in rows("devices", "summary", path)] == [3]
