"""Findings, roofs and levels from counters. Each planted fault has a healthy look-alike."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from cubins import listed_launch, per_instruction
from harness import ask, capture, rows, tool
from ncu_reports import OF_PEAK, Instances, Launch, loads, resources, write_report, write_timeline

SECTORS, IDEAL = (f"memory_l2_theoretical_sectors_global{end}" for end in ("", "_ideal"))
WAVES, THREADS = (
    "launch__waves_per_multiprocessor",
    "smsp__thread_inst_executed_per_inst_executed.ratio",
)
RATIO = "device__attribute_single_to_double_precision_perf_ratio"
L1_BOUND = loads(10, 90, l1tex__throughput=90, gpu__dram_throughput=30)
DRAM_BOUND = loads(10, 90, l1tex__throughput=20, gpu__dram_throughput=90)
ISSUE_BOUND = loads(80, 30, sm__issue_active=80, gpu__dram_throughput=30)
FP64_BOUND = loads(85, 30, sm__pipe_fp64_cycles_active=85, gpu__dram_throughput=30)
FMA_BOUND = loads(
    80, 30, sm__pipe_fma_cycles_active=80, sm__pipe_tensor_cycles_active=0, gpu__dram_throughput=30
)
WAITING = loads(20, 30, sm__issue_active=20, gpu__dram_throughput=30)


def local(share: int) -> dict[str, float]:
    name = "l1tex__t_sectors_pipe_lsu_mem_{}_op_{}.sum".format
    sectors = {"local": share, "global": 100 - share}
    return {name(space, op): float(n) for space, n in sectors.items() for op in ("ld", "st")}


def passes(count: int) -> dict[str, int]:
    return {"memory_l1_wavefronts_shared": count, "memory_l1_wavefronts_shared_ideal": 100}


def findings(*paths: Path) -> list[dict[str, Any]]:
    return [row for row in rows("findings", "advise", *paths) if row["kind"] != "missing_data"]


def advise(folder: Path, metrics: dict[str, Any], name: str = "sgemm()") -> list[dict[str, Any]]:
    return findings(write_report(folder, Launch(name, 1_000_000, metrics)))


SPILLED = "sass__inst_executed_register_spilling"
# Metrics with the fault, what the healthy look-alike has instead, and the saving by hand.
PLANTED: dict[str, tuple[dict[str, Any], dict[str, Any], float]] = {
    "uncoalesced_access": (L1_BOUND | {SECTORS: 800, IDEAL: 100}, {IDEAL: 700}, 70),
    "bank_conflicts": (L1_BOUND | passes(200), passes(110), 50),
    "register_spills": (L1_BOUND | local(40) | resources(255) | {SPILLED: 9}, local(2), 40),
    "local_array": (L1_BOUND | local(40) | {SPILLED: 0}, local(0), 40),
    "tail_effect": (WAITING | {WAVES: 1.2}, {WAVES: 1.9}, 40),
    "divergence": (ISSUE_BOUND | {THREADS: 16.0}, {THREADS: 30.0}, 50),
    "fp64_math": (FP64_BOUND | {RATIO: 64}, {RATIO: 2}, 70),
    "unused_tensor_cores": (FMA_BOUND, {"sm__pipe_tensor_cycles_active" + OF_PEAK: 40.0}, 70),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_fault_and_its_look_alike(tmp_path: Path, kind: str) -> None:
    faulty, cure, saving = PLANTED[kind]
    (finding,) = advise(tmp_path, faulty)
    assert (finding["kind"], finding["upper_bound"]) == (kind, True)
    assert finding["saving_pct"] == pytest.approx(saving, abs=0.01)
    assert advise(tmp_path, faulty | cure) == []


def test_arithmetic_behind_another_limit_is_no_fault(tmp_path: Path) -> None:
    hidden = DRAM_BOUND | {"sm__pipe_fp64_cycles_active" + OF_PEAK: 30.0, RATIO: 64, THREADS: 16.0}
    assert advise(tmp_path, hidden) == []
    assert advise(tmp_path, FMA_BOUND, "nbody()") == advise(tmp_path, FMA_BOUND, "gemv()") == []


def test_wasted_sectors_count_at_dram_only_if_they_reach_it(tmp_path: Path) -> None:
    wasteful = DRAM_BOUND | {SECTORS: 8000, IDEAL: 1000}
    for sectors, low, most in ((8000, 43.75, 87.5), (1000, 0, 10)):
        (finding,) = advise(tmp_path, wasteful | {"dram__bytes.sum": 32.0 * sectors})
        assert finding["saving_pct"] == pytest.approx(most, abs=0.01)
        assert finding["saving_low_ns"] == pytest.approx(low * 10_000, abs=10)
        (explanation,) = rows("explanations", "roofline", tmp_path / "run.ncu-rep")
        assert ("fewer bytes" in explanation["why"]) == (low == 0)


def test_place_is_the_line_with_the_waste_and_marks_tell_spills(tmp_path: Path) -> None:
    lists = per_instruction(
        long_scoreboard={0x40: 900}, memory_l2_theoretical_sectors_local={0x20: 70, 0: 10}
    )
    for spills, words in ((2, "marked spills"), (0, "does not tell")):
        launch = listed_launch(L1_BOUND | local(40) | lists, spills)
        (finding,) = findings(write_report(tmp_path, launch))
        assert finding["place"] == "k.cu:11, in helper at helper.h:2"
        assert words in finding["evidence"] and " source " in finding["command"]


def test_beside_a_timeline_the_saving_is_the_kernels_part_of_it(tmp_path: Path) -> None:
    trace = write_timeline(tmp_path, ("tile()", {}), ("rest()", {}), ("tile()", {}))
    report = write_report(tmp_path, Launch("tile()", 9_000_000, L1_BOUND | passes(200)))
    (finding,) = [row for row in findings(trace, report) if row["kind"] == "bank_conflicts"]
    assert 25_000 <= finding["saving_ns"] <= 50_000


def test_no_saving_passes_a_limit_that_its_fix_leaves(tmp_path: Path) -> None:
    chance = random.Random(2)
    for _ in range(12):
        dram = chance.uniform(1, 95)
        metrics = loads(50, 96, l1tex__throughput=96, gpu__dram_throughput=dram)
        metrics |= passes(chance.randrange(140, 3200)) | {"dram__bytes.sum": 32.0}
        metrics |= {SECTORS: chance.randrange(140, 3200), IDEAL: 100}
        answer = ask("advise", write_report(tmp_path, Launch("k()", 1_000_000, metrics)))
        found = answer["tables"]["findings"][:-1]
        assert len(found) == 2 and not any("together" in note for note in answer["notes"])
        assert all(row["saving_pct"] <= 100.01 - dram and row["overlaps"] for row in found)


def test_an_asynchronous_pipelines_waits_are_not_ordinary_stalls(tmp_path: Path) -> None:
    stalled = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio".format
    metrics = WAITING | {stalled("barrier"): 8.0, stalled("wait"): 1.0, THREADS: 12.0, WAVES: 4.0}
    for gmma, limiter in ((0.0, "barriers"), (0.01, "its asynchronous pipeline")):
        path = write_report(tmp_path, Launch("k()", 1_000_000, metrics | {stalled("gmma"): gmma}))
        assert rows("kernels", "roofline", path)[0]["limiter"] == limiter
        assert ("divergence" in [row["kind"] for row in findings(path)]) == (gmma == 0)


def test_occupancy_suggests_nothing_for_a_grid_that_fits(tmp_path: Path) -> None:
    for blocks, suggests in ((108, False), (109, True)):
        path = write_report(tmp_path, Launch(metrics=resources(168), grid=(blocks, 1, 1)))
        assert (rows("kernels", "occupancy", path)[0]["change"] is not None) == suggests


@pytest.mark.parametrize(
    ("opcode", "operations", "pipe"),
    [
        ("HMMA.16816.F32.BF16", 2 * 16 * 8 * 16, "BF16 tensor"),
        ("HMMA.1688.F32.TF32", 2 * 16 * 8 * 8, "TF32 tensor"),
        ("DMMA.884", 2 * 8 * 8 * 4, "FP64 tensor"),
        ("HGMMA.64x256x16.F32", 2 * 64 * 256 * 16 / 4, "FP16 tensor"),
        ("UTCHMMA", None, None),
    ],
)
def test_tensor_roof_from_opcodes(
    tmp_path: Path, opcode: str, operations: float | None, pipe: str | None
) -> None:
    counts = Instances([(opcode, 1000), ("HFMA2.MMA", 77)])
    metrics = loads(50, 10, sm__pipe_tensor_cycles_active=50)
    metrics["sass__inst_executed_per_opcode_with_modifier_all"] = counts
    (row,) = rows("kernels", "roofline", write_report(tmp_path, Launch("k()", 1000, metrics)))
    assert row["pipe"] == pipe and row["flops_per_s"] == (operations and operations * 1e9)
    assert row["peak_flops_per_s"] == (operations and operations * 2e9)


def test_a_real_tensor_roof_is_the_data_sheets() -> None:
    path = capture("ncu/a100-2024-cutlass.ncu-rep")
    clocks = rows("metrics", "metrics", path, "--metric", "sm__cycles_elapsed.avg.per_second")
    for row in rows("kernels", "roofline", path):
        # 624 dense INT8 TOP/s at 1,410 MHz
        expected = 624e12 * clocks[row["launch"]]["value"] / 1410e6
        assert row["peak_flops_per_s"] == pytest.approx(expected, rel=0.02)


def test_levels(tmp_path: Path) -> None:
    metrics = L1_BOUND | local(40) | {"lts__t_sectors.sum": 50.0, "dram__bytes.sum": 320.0}
    launch = Launch(metrics=metrics | {"lts__t_sector_hit_rate.pct": 80.0})
    table = rows(
        "levels", "roofline", write_report(tmp_path, launch, replace(launch, metrics={}, name="b"))
    )
    assert [(r["level"], r["traffic_bytes"], r["hit_pct"], r["busy_pct"]) for r in table] == [
        ("L1", 6400, None, 90),
        ("L2", 1600, 80, None),
        ("DRAM", 320, None, 30),
    ]


@pytest.mark.parametrize(
    ("faulty", "fixed", "kind", "code"),
    [
        ("sobelDouble", "sobelFloat", "fp64_math", "luminance"),
        ("transposeCoalesced", "transposeNoBankConflicts", "bank_conflicts", "tile[threadIdx.x]"),
        ("addConstDouble3", "addConstDouble", "uncoalesced_access", "d_in[index]"),
    ],
)
def test_ncus_sample_pairs(faulty: str, fixed: str, kind: str, code: str) -> None:
    before, after = (
        tool(f"nsight-compute/nsight-compute*/extras/samples/*/{name}.ncu-rep")
        for name in (faulty, fixed)
    )
    first = findings(before)[0]
    name, line = first["place"].split(",")[0].split(":")
    assert first["kind"] == kind
    assert code in (before.parent / name).read_text().splitlines()[int(line) - 1]
    assert kind not in [row["kind"] for row in findings(after)]
    old, new = (rows("kernels", "kernels", path)[0]["total_ns"] for path in (before, after))
    assert first["saving_low_ns"] <= old - new <= first["saving_high_ns"]
