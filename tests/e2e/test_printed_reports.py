"""What `nsys stats` and unitrace print, against the launches that it was made of."""

import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import printed_reports as printed
import pytest
from harness import ask, capture, nsys, rows, run, warning_counts
from printed_reports import COPY_BYTES, GEMM, Launches

LAUNCHES = printed.generate(5)
DURATIONS = printed.durations(LAUNCHES)
Writer = Callable[[Launches], bytes]


def in_microseconds(launches: Launches) -> bytes:
    return printed.default_reports(launches, "us")


def as_a_german_spreadsheet(launches: Launches) -> bytes:
    text = in_microseconds(launches).decode().replace(", ", "\0").replace(",", ";")
    return text.replace(".", ",").replace("\0", ", ").replace("\n", "\r\n").encode("utf-16")


def both_of_nsys(launches: Launches) -> bytes:
    return printed.default_reports(launches) + printed.gpu_trace(launches)


def both_of_unitrace(launches: Launches) -> bytes:
    return printed.unitrace_timeline(launches) + printed.unitrace_timing(launches)


TIMELINES = [printed.gpu_trace, printed.unitrace_timeline, both_of_nsys, both_of_unitrace]
TOTALS = [printed.default_reports, in_microseconds, as_a_german_spreadsheet]


@pytest.mark.parametrize("write", [*TIMELINES, *TOTALS, printed.unitrace_timing])
def test_kernels_and_copies_count_once(write: Writer) -> None:
    answer = ask("kernels", "-", stdin=write(LAUNCHES))
    assert answer["warnings"] == []
    assert {row["name"] for row in answer["tables"]["kernels"]} == {GEMM, "scale"}
    for row in answer["tables"]["kernels"]:
        each = DURATIONS[row["name"]]
        median = None if write is printed.unitrace_timing else statistics.median(each)
        assert (row["launches"], row["total_ns"]) == (5, sum(each))
        assert (row["min_ns"], row["median_ns"], row["max_ns"]) == (min(each), median, max(each))
        assert (row["p95_ns"] is None) == (write not in TIMELINES)
    (copies,) = rows("kinds", "transfers", "-", stdin=write(LAUNCHES))
    assert (copies["kind"], copies["total_ns"]) == ("HtoD", sum(DURATIONS["copy"]))


@pytest.mark.parametrize("write", TIMELINES)
def test_timelines_have_starts_shapes_and_sizes(write: Writer) -> None:
    query = "SELECT start_ns, grid_x, grid_y, block_x FROM launches ORDER BY 1"
    assert [
        tuple(row.values()) for row in rows("result", "sql", query, "-", stdin=write(LAUNCHES))
    ] == [(start - LAUNCHES[0][1], 40, 2, 128) for name, start, _ in LAUNCHES if name != "copy"]
    query = "SELECT DISTINCT size_bytes FROM transfers"
    assert rows("result", "sql", query, "-", stdin=write(LAUNCHES)) == [{"size_bytes": COPY_BYTES}]


@pytest.mark.parametrize("write", [printed.default_reports, printed.unitrace_timing])
def test_a_table_pasted_in_part_is_warned_about(write: Writer) -> None:
    lines = [line for line in write(LAUNCHES).splitlines(True) if b"scale" not in line]
    assert "truncated" in warning_counts(ask("kernels", "-", stdin=b"".join(lines)))


def test_the_report_of_a_second_capture_is_warned_about() -> None:
    answer = ask("kernels", "-", stdin=printed.gpu_trace(LAUNCHES) * 2)
    assert warning_counts(answer) == {"unread_gpu_work": len(LAUNCHES)}


def test_a_row_of_units_costs_no_launch() -> None:
    content = printed.gpu_trace(LAUNCHES).replace(b"Name\n", b"Name\nns,ns,id\n")
    assert [row["launches"] for row in rows("kernels", "kernels", "-", stdin=content)] == [5, 5]


def test_unitrace_may_print_dates() -> None:
    content = printed.unitrace_timeline([("scale", 17 * 10**17 + 1, 71)])
    assert rows("kernels", "kernels", "-", stdin=content)[0]["total_ns"] == 71


def test_a_time_that_a_spreadsheet_rounded_is_refused() -> None:
    content = printed.gpu_trace(LAUNCHES).replace(b"792573162,", b"7.93E+08,")
    assert "line 3: 7.93E+08" in run("kernels", "-", stdin=content, status=1).stderr


def test_lines_that_two_threads_printed_at_once_are_counted() -> None:
    content = printed.unitrace_timeline(LAUNCHES).replace(b"(end)\n", b"", 1)
    answer = ask("kernels", "-", stdin=content)
    assert warning_counts(answer) == {"repaired": 1}
    assert [row["launches"] for row in answer["tables"]["kernels"]] == [4, 4]


def test_a_sycl_kernel_is_named_after_its_type() -> None:
    content = printed.unitrace_timeline([("_ZTSN2at6native4FillIfEE", 5000, 70)])
    assert rows("kernels", "kernels", "-", stdin=content)[0]["name"] == "at::native::Fill<float>"


def test_a_real_report_has_the_sizes_of_its_export() -> None:
    query = "SELECT duration_ns, size_bytes FROM transfers ORDER BY start_ns"
    report, export = "nsys-csv/jax_cuda_gpu_trace.csv", "nsys-extras/jax-samples-osrt.sqlite.gz"
    stated, real = (rows("result", "sql", query, capture(name)) for name in (report, export))
    assert stated == real


def test_each_report_of_the_real_nsys_agrees_with_its_export(tmp_path: Path) -> None:
    export = tmp_path / "run.sqlite"
    export.write_bytes(capture("nsys/gb200-graph-nodes.sqlite").read_bytes())
    reports = ["cuda_gpu_trace", "cuda_gpu_kern_sum", "cuda_gpu_kern_gb_sum", "cuda_gpu_sum"]
    command = [
        nsys(),
        "stats",
        "-f",
        "csv",
        "-r",
        ",".join(reports),
        "-o",
        tmp_path / "run",
        export,
    ]
    subprocess.run(command, check=True, capture_output=True)

    def totals(path: Path) -> list[tuple[object, ...]]:
        columns = ("total_ns", "launches", "min_ns", "max_ns")
        return [tuple(map(row.get, columns)) for row in rows("kernels", "kernels", path)]

    for path in (tmp_path, *(tmp_path / f"run_{report}.csv" for report in reports)):
        assert totals(path) == totals(export)
