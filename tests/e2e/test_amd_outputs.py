"""rocprofv3's JSON and Perfetto output, rocprof's JSON and rpd files, against the run in them."""

import json
from collections.abc import Callable
from pathlib import Path

import amd_outputs as amd
import pytest
from harness import ask, rows, run, warning_counts
from ncu_reports import message
from rocm_files import GEMM, GPU_AGENT, Run, generate_run, with_counters, write_csv_set

RUN = generate_run()
Writer = Callable[[Run], bytes]


def sorted_json(run: Run) -> bytes:
    """As `jq -S` leaves it, with the records before the tables that name them."""
    return amd.rocprofv3_json(run, sort_keys=True, indent=2, separators=None)


WRITERS = [amd.rocprofv3_json, sorted_json, amd.pftrace, amd.rocprof_json, amd.rpd]
in_every_format = pytest.mark.parametrize("write", WRITERS)


def select(query: str, content: bytes) -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in rows("result", "sql", query, "-", stdin=content)]


@in_every_format
def test_each_launch_keeps_its_nanoseconds_and_finds_its_call(write: Writer) -> None:
    query = "SELECT name, start_ns, duration_ns, device, stream, regions, call_id IS NOT NULL"
    origin = RUN.calls[0][1]
    assert select(f"{query} FROM launches ORDER BY start_ns", write(RUN)) == [
        (d.name, d.start - origin, d.end - d.start, GPU_AGENT, 1, region, True)
        for d in RUN.dispatches
        for region in ["forward" if d.name == GEMM else None]
    ]


@in_every_format
def test_copies_and_calls(write: Writer) -> None:
    (copies,) = rows("kinds", "transfers", "-", stdin=write(RUN))
    assert (copies["kind"], copies["count"], copies["total_ns"]) == ("HtoD", 4, 4 * 5000)
    assert select("SELECT name, count(*) FROM calls GROUP BY 1", write(RUN)) == [
        ("hipLaunchKernel", 8),
        ("hipMemcpyAsync", 4),
    ]


@pytest.mark.parametrize(
    ("write", "registers"), [(amd.rocprofv3_json, 128), (amd.pftrace, 128), (amd.rpd, None)]
)
def test_grids_count_blocks(write: Writer, registers: int | None) -> None:
    query = "SELECT grid_x * grid_y * grid_z, block_x, registers FROM launches LIMIT 1"
    assert select(query, write(RUN)) == [(32, 256, registers)]


def test_rpd_counts_work_items_after_one_kind_of_call() -> None:
    script = "UPDATE rocpd_api SET apiName = 'hipExtModuleLaunchKernel' WHERE id = 2;"
    script += "UPDATE rocpd_kernelapi SET gridX = 1024 WHERE api_ptr_id = 2;"
    assert select("SELECT DISTINCT grid_x FROM launches", amd.rpd(RUN, script)) == [(4,)]


@pytest.mark.parametrize(
    ("kind", "warnings"), [("FillBuffer", {}), ("Marker", {}), ("Dispatch", {"unread_gpu_work": 4})]
)
def test_rpd_ops_of_other_types(kind: str, warnings: dict[str, int]) -> None:
    content = amd.rpd(RUN, f"UPDATE rocpd_op SET opType = '{kind}' WHERE description = ''")
    answer = ask("transfers", "-", stdin=content)
    assert warning_counts(answer) == warnings
    assert [row["kind"] for row in answer["tables"]["kinds"]] == ["memset"] * (kind == "FillBuffer")


def test_each_process_of_a_json_file_is_a_rank() -> None:
    other = generate_run(seed=2, pid=4243, agent=3)
    devices = rows("devices", "summary", "-", stdin=amd.rocprofv3_json(RUN, other))
    assert [(row["rank"], row["device"], row["compute_ns"]) for row in devices] == [
        (rank, each.agent, sum(each.durations(GEMM) + each.durations("scale")))
        for rank, each in enumerate((RUN, other))
    ]


def test_json_has_counters_and_memory() -> None:
    counted = amd.rocprofv3_json(with_counters(RUN, SQ_WAVES=65), traced=False)
    answer = ask("metrics", "-", stdin=counted)
    assert answer["warnings"] == []
    found = [(row["metric"], row["value"]) for row in answer["tables"]["metrics"]]
    assert found == [("SQ_WAVES", 65)] * 8
    (pool,) = rows("pools", "memory", "-", stdin=amd.rocprofv3_json(RUN))
    assert (pool["peak_bytes"], pool["final_bytes"]) == (3 << 20, 2 << 20)


def test_json_records_of_other_kinds_get_a_note() -> None:
    process = amd.rocprofv3_process(RUN)
    process["buffer_records"]["scratch_memory"] = [{}, {}]
    answer = ask("summary", "-", stdin=json.dumps({"rocprofiler-sdk-tool": [process]}).encode())
    assert any("(2): scratch_memory" in note for note in answer["notes"])


@pytest.mark.parametrize(
    "packet",
    [
        amd.Sequence(2).slice("toplevel", "RunTask", posted_from="main.cc"),
        amd.Sequence(2).packet((1, message((1, 0)))),  # the kernel's ftrace
    ],
)
def test_the_perfetto_traces_of_other_programs_are_refused(packet: bytes) -> None:
    assert "not rocprofv3's" in run("kernels", "-", stdin=packet, status=1).stderr


def test_all_outputs_of_one_run_are_one_capture(tmp_path: Path) -> None:
    write_csv_set(tmp_path, RUN)
    (tmp_path / "4242_results.json").write_bytes(amd.rocprofv3_json(RUN))
    (tmp_path / "4242_results.pftrace").write_bytes(amd.pftrace(RUN))
    assert [row["launches"] for row in rows("kernels", "kernels", tmp_path)] == [4, 4]
