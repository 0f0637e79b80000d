"""PyTorch's memory snapshots, against the allocator that wrote them."""

import os
import pickle
from pathlib import Path
from typing import Any

import pytest
import snapshots
from harness import ask, capture, run, warning_counts
from snapshots import MIB, Allocator

BASE = 4096 * MIB


def memory(snapshot: Any, protocol: int = 4) -> Any:
    return ask("memory", "-", stdin=pickle.dumps(snapshot, protocol))


def moments(answer: Any) -> dict[str, dict[str, Any]]:
    return {row["moment"]: row for row in answer["tables"]["fragmentation"]}


@pytest.mark.parametrize("seed", range(12))
def test_levels_and_fragmentation_follow_from_a_trace_that_starts_late(seed: int) -> None:
    allocator, layouts = snapshots.wander(120, seed)
    layouts = layouts[7 * seed :]
    answer = memory(allocator.snapshot(since=layouts[0][0]), protocol=2 + seed % 4)
    states = [layout for _, layout in layouts]
    peak = max(states, key=lambda state: state["allocated_bytes"])
    (pool,) = answer["tables"]["pools"]
    assert (pool["device"], answer["warnings"]) == (1, [])
    assert [pool[f"{when}_bytes"] for when in ("initial", "peak", "final")] == [
        state["allocated_bytes"] for state in (states[0], peak, states[-1])
    ]
    assert pool["peak_reserved_bytes"] == max(state["reserved_bytes"] for state in states)
    assert sum(row["size_bytes"] for row in answer["tables"]["holders"]) == pool["peak_bytes"]
    assert states[-1].items() <= moments(answer)["end"].items()
    at_peak = [state for state in states if state["allocated_bytes"] == pool["peak_bytes"]]
    assert any(state.items() <= moments(answer)["peak"].items() for state in at_peak)


def training() -> Allocator:
    allocator = Allocator()
    allocator.reserve(BASE, 8 * MIB)
    allocator.allocate(BASE, MIB, line=11)
    allocator.allocate(BASE + 4 * MIB, 3 * MIB, line=12)
    allocator.log("oom", 0, 5 * MIB)
    allocator.free(BASE + 4 * MIB)
    return allocator


def test_the_peak_is_held_by_the_users_lines_even_from_before_the_trace() -> None:
    holders = memory(training().snapshot(since=2))["tables"]["holders"]
    assert [(r["size_bytes"], r["op"], r["source"], r["before_capture"]) for r in holders] == [
        (3 * MIB, "aten::mul", "/src/model.py(12): forward", False),
        (MIB, "aten::mul", "/src/model.py(11): forward", True),
    ]


def test_running_out_of_memory_shows_what_did_not_fit() -> None:
    row = moments(memory(training().snapshot()))["out of memory"]
    sizes = [row[f"{name}_bytes"] for name in ("refused", "fragmented", "largest_free")]
    assert sizes == [5 * MIB, 4 * MIB, 3 * MIB]


def test_the_parts_of_an_expandable_segment_are_one() -> None:
    allocator = training()
    allocator.segments[BASE] += 2 * MIB
    allocator.log("segment_map", BASE + 8 * MIB, 2 * MIB)
    allocator.events[0]["action"] = "segment_map"
    snapshot = allocator.snapshot()
    snapshot["segments"][0]["is_expandable"] = True
    found = moments(memory(snapshot))
    assert (found["peak"]["reserved_bytes"], found["end"]["largest_free_bytes"]) == (
        8 * MIB,
        9 * MIB,
    )


def test_a_state_without_history_says_so() -> None:
    snapshot = training().snapshot(since=99)
    for answer in (memory(snapshot), memory(snapshot["segments"])):
        assert answer["tables"]["holders"][0]["source"] == "/src/model.py(11): forward"
        assert moments(answer)["end"]["fragmented_bytes"] == 7 * MIB
        assert any("_record_memory_history" in note for note in answer["notes"])


def test_events_that_do_not_lead_to_the_state_are_warned_about() -> None:
    answer = memory(training().snapshot() | {"segments": []})
    assert warning_counts(answer) == {"repaired": 1}
    assert answer["tables"]["pools"][0]["peak_bytes"] == 4 * MIB


def test_summary_points_to_the_verb() -> None:
    assert "gpuscope memory" in run("summary", "-", stdin=snapshots.generate()).stdout


@pytest.mark.parametrize(("protocol", "opcode"), [(2, "GLOBAL"), (4, "STACK_GLOBAL")])
def test_nothing_in_a_pickle_is_run(protocol: int, opcode: str, tmp_path: Path) -> None:
    class MakesAFolder:
        def __reduce__(self) -> tuple[Any, ...]:
            return os.mkdir, (str(tmp_path / "ran"),)

    content = pickle.dumps({"segments": [MakesAFolder()]}, protocol)
    assert f"opcode {opcode}," in run("memory", "-", stdin=content, status=1).stderr
    assert not (tmp_path / "ran").exists()


def test_shared_and_circular_values_cost_no_more_than_their_bytes() -> None:
    snapshot = training().snapshot()
    event = snapshot["device_traces"][1][1]
    event["frames"] = [snapshot, *event["frames"] * 5000]
    snapshot["device_traces"] = [[event] * 20_000] * 20_000
    assert warning_counts(memory(snapshot))["repaired"] >= 19_999


def test_other_pickles_are_named() -> None:
    assert "no memory snapshot" in run("memory", "-", stdin=pickle.dumps([1]), status=1).stderr


@pytest.mark.parametrize("name", ["linux-cpp-frames", "live-at-end", "windows-python-frames"])
def test_the_end_of_a_real_snapshot_is_what_its_segments_state(name: str) -> None:
    class DataOnly(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> None:
            raise pickle.UnpicklingError(name)

    path = capture(f"memory-snapshot/{name}.pickle")
    with path.open("rb") as file:
        segments = DataOnly(file).load()["segments"]
    end = moments(ask("memory", path))["end"]
    assert end["reserved_bytes"] == sum(each["total_size"] for each in segments)
    assert end["allocated_bytes"] == sum(each["requested_size"] for each in segments)
    assert end["unused_bytes"] == sum(e["total_size"] for e in segments if not e["active_size"])
