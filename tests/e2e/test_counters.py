"""`roofline`, `occupancy` and the counters of `inspect`, alone and beside a timeline."""

import contextlib
import math
import sqlite3

import pytest
from harness import ask, capture, rows, run
from ncu_reports import OF_PEAK, Launch, Rule, loads, resources, write_report, write_timeline
from PIL import Image


def stalls(**ratios):
    name = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
    return {name.format(reason): float(ratio) for reason, ratio in ratios.items()}


def conflicts(count):
    return {
        "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": 1000,
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum": count,
    }


# Per cycle of 1 GHz: 100 FMAs, 30 additions and 20 products, of a possible 5,000 FMAs.
ARITHMETIC = {
    "sm__cycles_elapsed.avg.per_second": 1e9,
    "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum.per_cycle_elapsed": 100.0,
    "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum.per_cycle_elapsed": 30.0,
    "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum.per_cycle_elapsed": 20.0,
    "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained": 5000.0,
    "dram__bytes.sum.per_second": 500e9,
    "dram__bytes.sum.peak_sustained": 500.0,
    "dram__cycles_elapsed.avg.per_second": 2e9,
}
WAVES = "launch__waves_per_multiprocessor"


@pytest.mark.parametrize(
    ("metrics", "bound", "limiter"),
    [
        (loads(85, 5, sm__pipe_fp64_cycles_active=85), "compute", "FP64 pipe"),
        (
            loads(92, 70, sm__pipe_tensor_cycles_active=92, lts__throughput=70),
            "compute",
            "tensor cores",
        ),
        (loads(30, 88, gpu__dram_throughput=88, lts__throughput=50), "memory", "DRAM"),
        (
            loads(20, 90, l1tex__throughput=90) | conflicts(900),
            "memory",
            "shared-memory bank conflicts",
        ),
        (loads(20, 90, l1tex__throughput=90) | conflicts(10), "memory", "L1 and shared memory"),
        (loads(20, 90, gpu__dram_throughput=90) | conflicts(900), "memory", "DRAM"),
        (loads(20, 90, gpu__dram_throughput=10), "memory", "memory system"),
        (loads(10, 10) | {WAVES: 0.2} | stalls(barrier=9), "latency", "too few blocks"),
        (loads(59, 40) | {WAVES: 8.0} | stalls(barrier=9, wait=2), "latency", "barriers"),
        ({"sm__throughput" + OF_PEAK: 10.0}, None, None),
    ],
)
def test_the_busiest_unit_is_the_limit(tmp_path, metrics, bound, limiter):
    [kernel] = rows("kernels", "roofline", write_report(tmp_path, Launch(metrics=metrics)))
    assert (kernel["bound"], kernel["limiter"]) == (bound, limiter)


def test_no_verdict_tells_a_failed_pass_from_a_missing_section(tmp_path):
    failed = write_report(tmp_path, Launch(metrics=loads(math.nan, math.nan)))
    assert any("failed" in note for note in ask("roofline", failed)["notes"])
    assert any(
        "--set full" in note for note in ask("roofline", write_report(tmp_path, Launch()))["notes"]
    )


def test_a_rounded_wave_count_is_not_called_zero(tmp_path):
    report = write_report(tmp_path, Launch(metrics=loads(1, 1) | {WAVES: 0.0}))
    assert "under 1% of one wave" in rows("explanations", "roofline", report)[0]["why"]


def test_intensity_is_operations_over_dram_bytes(tmp_path):
    [kernel] = rows("kernels", "roofline", write_report(tmp_path, Launch(metrics=ARITHMETIC)))
    assert (kernel["pipe"], kernel["flops_per_s"], kernel["peak_flops_per_s"]) == (
        "FP32",
        250e9,
        1e13,
    )
    assert (kernel["flops_per_byte"], kernel["peak_dram_bytes_per_s"]) == (0.5, 1e12)


def test_busy_tensor_cores_have_their_own_roof_or_no_point(tmp_path):
    busy = ARITHMETIC | loads(80, 50, sm__pipe_tensor_cycles_active=80)
    counter = "sm__ops_path_tensor_src_bf16_dst_fp32.sum"
    counted = busy | {counter + ".per_second": 2e14, counter + ".peak_sustained": 250_000.0}
    report = write_report(tmp_path, Launch("a()", 2, counted), Launch("b()", 1, busy))
    found = [(k["pipe"], k["flops_per_s"]) for k in rows("kernels", "roofline", report)]
    assert found == [("BF16 tensor", 2e14), (None, None)]


def test_each_shape_is_shown_by_its_median_launch(tmp_path):
    launches = [
        Launch(duration=30),
        Launch(duration=10),
        Launch(duration=20),
        Launch(duration=5, grid=(1, 1, 1)),
    ]
    found = rows("kernels", "roofline", write_report(tmp_path, *launches))
    assert [(kernel["launch"], kernel["launches"]) for kernel in found] == [(2, 3), (3, 1)]


def test_the_roofline_picture_puts_a_kernel_at_its_intensity_and_rate(tmp_path):
    def centre_of_marker(**changes):
        metrics = ARITHMETIC | {"dram__bytes.sum.per_second": changes["bandwidth"]}
        run(
            "roofline",
            write_report(tmp_path, Launch(metrics=metrics)),
            "--output",
            tmp_path / "r.png",
        )
        below_the_roof = Image.open(tmp_path / "r.png").convert("RGB").crop((0, 700, 1460, 1100))
        left, top, right, bottom = below_the_roof.getchannel("R").point(lambda r: r == 0).getbbox()
        return (left + right) / 2, (top + bottom) / 2

    (x1, y1), (x2, y2), (x4, _) = [centre_of_marker(bandwidth=b) for b in (1e12, 5e11, 2.5e11)]
    assert y1 == y2 and x2 > x1 and x4 - x2 == pytest.approx(x2 - x1, abs=2)


def test_a_roofline_with_no_point_is_not_drawn(tmp_path):
    done = run(
        "roofline", write_report(tmp_path, Launch()), "--output", tmp_path / "r.png", status=1
    )
    assert "nothing to draw" in done.stderr and not (tmp_path / "r.png").exists()


def test_inspect_gives_the_figures_stalls_and_capped_findings(tmp_path):
    metrics = loads(30, 88, gpu__dram_throughput=88, lts__throughput=57) | ARITHMETIC
    metrics |= resources(64, static=512, dynamic=2048) | stalls(
        long_scoreboard=6, wait=3, selected=1
    )
    metrics |= {"l1tex__t_sector_hit_rate.pct": 63.5, "lts__t_sector_hit_rate.pct": 66.0}
    metrics |= {"sm__warps_active.avg.pct_of_peak_sustained_active": 41.5}
    rules = [
        Rule("Small", "See @section:Occupancy:the section@ and @url:the guide:https://x.test@.", 4),
        Rule("UncoalescedGlobalAccess", "Coalesce.", 65),
    ]
    tables = ask("inspect", "add", write_report(tmp_path, Launch(metrics=metrics, rules=rules)))[
        "tables"
    ]
    expected = {
        "bound": "memory",
        "compute_pct": 30,
        "memory_pct": 88,
        "dram_bytes_per_s": 500e9,
        "peak_dram_bytes_per_s": 1e12,
        "l1_hit_pct": 63.5,
        "l2_hit_pct": 66,
        "achieved_occupancy_pct": 41.5,
        "theoretical_occupancy_pct": 50,
        "registers": 64,
        "static_shared_bytes": 512,
        "dynamic_shared_bytes": 2048,
    }
    assert {name: tables["counters"][0][name] for name in expected} == expected
    assert [(s["reason"], s["share_pct"]) for s in tables["stalls"]] == [
        ("long_scoreboard", 60),
        ("wait", 30),
    ]
    assert [(f["gain_pct"], f["capped_by"], f["message"]) for f in tables["counter_findings"]] == [
        (12, "DRAM", "Coalesce."),
        (4, None, "See the section and the guide."),
    ]


def test_a_gain_is_not_capped_by_the_unit_that_it_relieves(tmp_path):
    metrics = loads(20, 90, l1tex__throughput=90, gpu__dram_throughput=62)
    report = write_report(
        tmp_path, Launch(metrics=metrics, rules=[Rule("SharedMemoryConflicts", "Pad.", 80)])
    )
    [finding] = rows("counter_findings", "inspect", "add", report)
    assert (finding["gain_pct"], finding["capped_by"]) == (38, "DRAM")


@pytest.mark.parametrize(
    ("arguments", "percent", "limit", "change", "then"),
    [
        ({"registers per thread": 32}, 100, None, None, None),
        ({"registers per thread": 65}, 37.5, "registers", "64 registers, not 65", 50),
        ({"shared memory": 41 * 1024}, 37.5, "shared memory", "less shared memory", 50),
        (
            {"block": [32, 1, 1], "grid": [9000, 1, 1]},
            50,
            "blocks",
            "blocks of 64 threads, not 32",
            100,
        ),
        ({"block": [768, 1, 1]}, 75, "warps", "blocks of 800 threads, not 768", 78.125),
    ],
)
def test_theoretical_occupancy_needs_only_a_timeline(
    tmp_path, arguments, percent, limit, change, then
):
    [row] = rows("kernels", "occupancy", write_timeline(tmp_path, ("k", arguments)))
    assert (row["theoretical_pct"], row["limit"], row["achieved_pct"]) == (percent, limit, None)
    assert row["changed_pct"] == then and (change or "") in (row["change"] or "")


def test_achieved_occupancy_and_the_tail_stand_beside_the_timelines_time(tmp_path):
    achieved = {"sm__warps_active.avg.pct_of_peak_sustained_active": 71.0}
    report = write_report(tmp_path, Launch("k", metrics=resources(32) | achieved))
    [row] = rows("kernels", "occupancy", write_timeline(tmp_path, ("k", {})), report)
    assert (row["achieved_pct"], row["total_ns"]) == (71, 50_000)
    assert (row["waves"], row["tail_pct"]) == (1080 / (108 * 8), 37.5)


def test_a_limit_that_only_ncu_knows_takes_precedence(tmp_path):
    stated = {"sm__maximum_warps_per_active_cycle_pct": 25.0, "launch__occupancy_limit_barriers": 2}
    [row] = rows(
        "kernels", "occupancy", write_report(tmp_path, Launch(metrics=resources(32) | stated))
    )
    assert (row["theoretical_pct"], row["limit"], row["change"]) == (25, "barriers", None)


PYTORCH = "void ns::(anonymous namespace)::add<4, true>(float const*, ns::Op)"
NSYS = "void ns::<unnamed>::add<(int)4, (bool)1>(const float *, T3)"
NCU = "void unnamed>::add<4, 1>(const float *, T3)"
OTHER = PYTORCH.replace("4", "8")
GEMV = "std::enable_if<!(false), void>::type x::y::gemv<int, false>(int)"
SMALL = {"grid": [2, 1, 1]}


@pytest.mark.parametrize(
    ("timeline", "launch", "join", "joined"),
    [
        ([(OTHER, {}), (PYTORCH, {})], Launch(NCU), "exact", PYTORCH),
        ([(NSYS, {})], Launch(NCU), "exact", NSYS),
        ([(PYTORCH, SMALL), (OTHER, {})], Launch(NCU), "by name", PYTORCH),
        ([(OTHER, {})], Launch(NCU), "unmatched", NCU),
        ([(PYTORCH, SMALL), (OTHER, {})], Launch("add"), "exact", OTHER),
        ([(PYTORCH, {}), (OTHER, {})], Launch("add"), "ambiguous", "add"),
        ([("a::f(int)", {}), ("b::f(int)", {})], Launch("f(int)"), "ambiguous", "f(int)"),
        (
            [("a::f(int)", {}), ("b::f(int)", {})],
            Launch("f(int)", symbol="_ZN1b1fEi"),
            "exact",
            "b::f(int)",
        ),
        ([("b::f(int)", {})], Launch("f(int)", symbol="_ZN1a1fEi"), "unmatched", "f(int)"),
        ([("b::f(int)", {})], Launch("a::f(int)"), "unmatched", "a::f(int)"),
        ([("z::a::f(int)", {}), ("b::f(int)", {})], Launch("a::f(int)"), "exact", "z::a::f(int)"),
        ([(GEMV, {})], Launch("enable_if<!T2, void>::type x::gemv<int, 0>(T1)"), "exact", GEMV),
        ([(GEMV, {})], Launch("gemv"), "exact", GEMV),
        ([("f(int)", {})], Launch("a::f(int)"), "unmatched", "a::f(int)"),
        ([("f", {})], Launch("a::f(int)"), "exact", "f"),
        ([("f(float*)", {})], Launch("f(double *)"), "unmatched", "f(double *)"),
        ([("graph", {})], Launch(kind="graph"), "unmatched", "graph"),
    ],
)
def test_counters_join_one_kernel_or_none(tmp_path, timeline, launch, join, joined):
    [found] = rows(
        "launches", "metrics", write_timeline(tmp_path, *timeline), write_report(tmp_path, launch)
    )
    assert (found["join"], found["name"]) == (join, joined)


def test_counters_never_add_to_a_timelines_totals(tmp_path):
    timeline = write_timeline(tmp_path, (PYTORCH, {}))
    report = write_report(tmp_path, Launch(NCU, 999, loads(90, 5)), Launch("absent()"))
    assert rows("kernels", "kernels", report, timeline) == rows("kernels", "kernels", timeline)
    [counters] = rows("counters", "inspect", "add", timeline, report)
    assert (counters["join"], counters["duration_ns"], counters["bound"]) == (
        "exact",
        999,
        "compute",
    )


def test_inspect_says_why_it_has_no_counters_or_doubts_them(tmp_path):
    def notes(*captures):
        return " ".join(ask("inspect", PYTORCH, *captures)["notes"])

    timeline = write_timeline(tmp_path, (PYTORCH, {}), (OTHER, {}))
    assert "ncu --set full -k add" in notes(timeline)
    assert "fits several kernels" in notes(timeline, write_report(tmp_path, Launch("add")))
    assert "by name alone" in notes(timeline, write_report(tmp_path, Launch(NCU, grid=(3, 1, 1))))


def test_a_real_nsys_capture_takes_counters_under_ncus_spelling(tmp_path):
    timeline = capture("nsys/t4-cupy-nvtx.sqlite")
    [row] = rows("kernels", "occupancy", timeline, "--kernel", "splitKreduce")
    name = row["name"].replace("(int)", "").replace("(bool)", "")
    shape = [tuple(map(int, row[size].split("x"))) for size in ("grid", "block")]
    report = write_report(tmp_path, Launch(name, 5, loads(1, 95), *shape))
    assert name != row["name"]
    assert rows("counters", "inspect", "splitKreduce", timeline, report)[0]["join"] == "exact"


@pytest.mark.parametrize("name", ["t4-cupy-nvtx", "h100-2gpu-before", "gb200-graph-nodes"])
def test_real_symbols_join_the_names_that_nsys_made_of_them(tmp_path, name):
    timeline = capture(f"nsys/{name}.sqlite")
    with contextlib.closing(sqlite3.connect(f"file:{timeline}?immutable=1", uri=True)) as database:
        kernels = database.execute(
            "SELECT symbol.value, name.value, gridX, gridY, gridZ, blockX, blockY, blockZ "
            "FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds symbol ON symbol.id = mangledName "
            "JOIN StringIds name ON name.id = demangledName GROUP BY symbol.id"
        ).fetchall()
    launches = [Launch(row[0], grid=row[2:5], block=row[5:]) for row in kernels]
    found = rows("launches", "metrics", timeline, write_report(tmp_path, *launches))
    assert [(row["join"], row["name"]) for row in found] == [("exact", row[1]) for row in kernels]
