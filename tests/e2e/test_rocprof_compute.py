"""The workloads of rocprof-compute, and the bound that AMD's counters give."""

import csv
import gzip
from pathlib import Path
from typing import Any

import pytest
from harness import ask, capture, rows, run, warning_counts

SYSTEM = (
    "workload_name,command,gpu_model,gpu_arch,cu_per_gpu,max_sclk,total_l2_chan,hbm_bw,num_xcd\n"
)
SYSTEM += "w,./app --token SECRET,Generated,gfx942,100,2000,32,1000,2\n"
SHAPE = {
    "Kernel_Name": "k(int) [clone .kd]",
    "GPU_ID": 2,
    "Grid_Size": 256000,
    "Workgroup_Size": 256,
}
START = 2525411627077151
# In 100 µs: 200,000 cycles on each die, so 20,000,000 over the compute units; HBM can move 100 MB.
IDLE = {"GRBM_GUI_ACTIVE": 400_000, "SQ_ACTIVE_INST_VALU": 2_000_000, "SQ_LDS_IDX_ACTIVE": 0}
IDLE |= {"SQ_VALU_MFMA_BUSY_CYCLES": 0, "TCC_REQ_sum": 64_000, "TCC_BUBBLE_sum": 0}
IDLE |= {"TCC_EA0_RDREQ_sum": 0, "TCC_EA0_RDREQ_32B_sum": 0, "TCC_EA0_WRREQ_sum": 0}
IDLE |= {"TCC_EA0_WRREQ_64B_sum": 0}


def write_csv(path: Path, table: list[dict[str, Any]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
    return path


def times(duration: int, start: int = START) -> dict[str, Any]:
    return {"Start_Timestamp": start, "End_Timestamp": start + duration}


def write_wide(folder: Path, **counters: int) -> Path:
    row = {"Dispatch_ID": 0} | SHAPE | IDLE | counters | {"obj_1": "0x7f", "wave_size_1": 64}
    (folder / "sysinfo.csv").write_text(SYSTEM)
    write_csv(folder / "pmc_perf.csv", [row | {k: f"{v}.5" for k, v in times(100_000).items()}])
    return folder


def metrics(path: Path) -> dict[str, float]:
    return {row["metric"]: row["value"] for row in rows("metrics", "metrics", path)}


@pytest.mark.parametrize(
    ("counters", "bound", "unit", "percent"),
    [
        ({}, "latency", "stalls", 10),
        ({"SQ_ACTIVE_INST_VALU": 16_000_000}, "compute", "vector ALU", 80),
        ({"SQ_VALU_MFMA_BUSY_CYCLES": 56_000_000}, "compute", "matrix cores", 70),
        ({"SQ_LDS_IDX_ACTIVE": 18_000_000}, "memory", "LDS", 90),
        ({"TCC_REQ_sum": 4_800_000}, "memory", "L2 cache", 75),
        ({"TCC_EA0_RDREQ_sum": 500_000, "TCC_BUBBLE_sum": 500_000}, "memory", "DRAM", 64),
    ],
)
def test_the_busiest_unit_decides(
    tmp_path: Path, counters: dict[str, int], bound: str, unit: str, percent: int
) -> None:
    write_wide(tmp_path, **counters)
    (row,) = rows("kernels", "roofline", tmp_path)
    assert (row["bound"], row["limiter"]) == (bound, unit)
    assert max(row["compute_pct"], row["memory_pct"]) == pytest.approx(percent)
    assert rows("counters", "inspect", "k", tmp_path)[0]["limiter"] == unit
    assert f"{bound} bound ({unit})" in " ".join(ask("advise", tmp_path)["notes"])


def test_findings_and_a_roof(tmp_path: Path) -> None:
    operations = {f"SQ_INSTS_VALU_{op}_F32": 1000 for op in ("ADD", "MUL", "FMA", "TRANS")}
    write_wide(tmp_path, SQ_LDS_IDX_ACTIVE=18_000_000, SQ_LDS_BANK_CONFLICT=9_000_000, **operations)
    first = rows("findings", "advise", tmp_path)[0]
    assert (first["kind"], first["saving_ns"]) == ("bank_conflicts", 50_000)
    (row,) = rows("kernels", "roofline", tmp_path)
    assert (row["pipe"], row["flops_per_s"], row["peak_flops_per_s"]) == ("FP32", 3.2e9, 25.6e12)


def test_the_other_files_of_a_folder_are_not_added(tmp_path: Path) -> None:
    write_wide(tmp_path)
    for name in ("timestamps.csv", "pmc_perf_0.csv", "SQ_LEVEL_WAVES.csv"):
        write_csv(tmp_path / name, [{"Dispatch_ID": 0} | SHAPE | times(777) | {"SQ_WAVES": 1}])
    packed = gzip.compress((tmp_path / "pmc_perf.csv").read_bytes())
    for path in (tmp_path, tmp_path / "pmc_perf.csv", tmp_path / "sysinfo.csv"):
        answer = ask("kernels", path)
        (row,) = answer["tables"]["kernels"]
        assert (row["name"], row["launches"], row["total_ns"]) == ("k(int)", 1, 100_000)
        assert answer["warnings"] == []
    (tmp_path / "pmc_perf.csv").unlink()
    (tmp_path / "pmc_perf.csv.gz").write_bytes(packed)
    assert not {"obj_1", "wave_size_1", "SQ_WAVES"} & metrics(tmp_path).keys()
    assert rows("devices", "summary", tmp_path)[0]["span_ns"] is None
    run("save", tmp_path, "--output", tmp_path / "saved")
    assert b"SECRET" not in (tmp_path / "saved").read_bytes()


def test_long_form_counts_a_dispatch_and_a_counter_once(tmp_path: Path) -> None:
    passes = [
        (900, "SQ_WAVES", 8),
        (1000, "SQ_WAVES", 8),
        (5000, "TCC_HIT", 1),
        (5000, "TCC_HIT", 2),
    ]
    table = [
        {"Dispatch_ID": 1, "Kernel_ID": 3} | SHAPE | times(duration, START + duration)
        | {"Counter_Name": name, "Counter_Value": value}
        for duration, name, value in [*passes, (1100, "SQ_INSTS", 4)]
    ]  # fmt: skip
    path = write_csv(tmp_path / "renamed.csv", table)
    assert metrics(path) == {"SQ_WAVES": 8, "TCC_HIT": 3, "SQ_INSTS": 4}
    assert [(r["launches"], r["total_ns"]) for r in rows("kernels", "kernels", path)] == [(1, 1100)]


def test_without_peaks_or_some_counters_latency_is_not_claimed(tmp_path: Path) -> None:
    write_wide(tmp_path)
    (tmp_path / "sysinfo.csv").write_text(SYSTEM.replace(",1000,", ",0,"))
    assert rows("kernels", "roofline", tmp_path)[0]["bound"] is None
    (tmp_path / "sysinfo.csv").write_text("")
    answer = ask("roofline", tmp_path / "pmc_perf.csv")
    assert answer["tables"]["kernels"][0]["bound"] is None
    assert warning_counts(answer) == {"unreadable_file": 1}


@pytest.mark.parametrize(
    ("counters", "bound"),
    [
        ({"FETCH_SIZE": 400_000}, "memory"),
        ({"FETCH_SIZE": 40_000, "VALUBusy": 5}, None),
        ({"FETCH_SIZE": 40_000, "WRITE_SIZE": 0, "VALUBusy": 5, "MfmaUtil": 0}, "latency"),
        ({"GRBM_GUI_ACTIVE": 8 * 200_000, "SQ_ACTIVE_INST_VALU": 304 * 150_000}, "compute"),
    ],
)
def test_a_bound_from_rocprofv3(
    tmp_path: Path, counters: dict[str, int], bound: str | None
) -> None:
    gpu = {"Node_Id": 2, "Agent_Type": "GPU", "Cu_Count": 304, "Name": "gfx942"}
    write_csv(tmp_path / "7_agent_info.csv", [gpu | {"Product_Name": "AMD Instinct MI300X"}])
    launch = {"Dispatch_Id": 1, "Agent_Id": 2, "Kernel_Name": "k"} | times(100_000)
    table = [launch | {"Counter_Name": k, "Counter_Value": v} for k, v in counters.items()]
    write_csv(tmp_path / "7_counter_collection.csv", table)
    assert rows("kernels", "roofline", tmp_path)[0]["bound"] == bound


def test_derived_figures_equal_amds_own() -> None:
    folder = capture("rocprof-compute/mi300x-copy")
    with (folder / "analyze/2.1_Speed-of-Light.csv").open() as file:
        theirs = {row["Metric"]: row for row in csv.DictReader(file)}
    ours = metrics(folder)
    for metric, name, column, scale in [
        ("valu_busy", "VALU Utilization", "Avg", 1),
        ("active_threads", "VALU Active Threads", "Pct of Peak", 1),
        ("l1_hit_rate", "vL1D Cache Hit Rate", "Avg", 1),
        ("l1_bandwidth", "vL1D Cache BW", "Avg", 1e9),
        ("l2_hit_rate", "L2 Cache Hit Rate", "Avg", 1),
        ("l2_bandwidth", "L2 Cache BW", "Avg", 1e9),
        ("l2_busy", "L2 Cache BW", "Pct of Peak", 1),
        ("read_bandwidth", "L2-Fabric Read BW", "Avg", 1e9),
        ("write_bandwidth", "L2-Fabric Write BW", "Avg", 1e9),
    ]:
        expected = float(theirs[name][column])
        assert ours[f"derived_{metric}"] / scale == pytest.approx(expected, abs=0.005)
