"""Comparisons with NVIDIA's own tools and samples."""

import functools
import importlib
import json
import math
import multiprocessing
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from harness import ROOT, ask, capture, rows, tool
from ncu_reports import Instances, Launch, Rule, write_report

pytestmark = pytest.mark.filterwarnings("ignore:builtin type [Ss]wig")

EXTRAS = "nsight-compute/nsight-compute*/extras"
SAMPLES = ["sobelDouble", "sobelFloat", "transposeCoalesced", "transposeNoBankConflicts"]
SAMPLES += ["addConstDouble3", "addConstDouble"]
REAL = ["rtx3070-2020.ncu-rep", "gtx1660ti-2022.ncu-rep", "h800-2023-pm.ncu-rep"]
REAL += ["a100-2024-cutlass.ncu-rep", "gb200-2025-pm.ncu-rep", "gb200-2025-pm-zstd.ncu-repz"]
# NVIDIA's tools give each of these two units, by report and by what was asked for before.
TWO_UNITS = {
    r"derived__memory_l2_.*_excessive": {"sector", "byte"},
    r"derived__.*_pred_on_x\d": {"inst", "thread"},
    r"breakdown:.*": {"%", "byte"},
}


def find_report(name):
    return capture(f"ncu/{name}") if name in REAL else tool(f"{EXTRAS}/samples/*/{name}.ncu-rep")


def nvidia_module(name):
    sys.path.append(str(tool(f"{EXTRAS}/python")))
    return importlib.import_module(name)


def in_own_process(test):
    """NVIDIA's modules hold their own libstdc++, and crash beside the one that pyarrow loads."""

    @functools.wraps(test)
    def wrapper(**arguments):
        if not multiprocessing.parent_process():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                if reason := pool.submit(wrapper, **arguments).result():
                    pytest.skip(reason)
            return None
        try:
            return test(**arguments)
        except pytest.skip.Exception as skipped:
            return skipped.msg

    return wrapper


def plain(value):
    return None if isinstance(value, float) and not math.isfinite(value) else value


def units_agree(name, ours, theirs):
    return ours == theirs or any(
        re.fullmatch(pattern, name) and {ours, theirs} == pair
        for pattern, pair in TWO_UNITS.items()
    )


def their_instances(metric):
    keys = metric.correlation_ids() if metric.has_correlation_ids() else None
    return [(keys and keys.value(i), plain(metric.value(i))) for i in range(metric.num_instances())]


def their_regions(action):
    state = action.nvtx_state()
    domains = [state.domain_by_id(number) for number in state.domains()] if state else []
    spans = [name for domain in domains for name in domain.start_end_ranges()]
    return spans + [name for domain in domains for name in domain.push_pop_ranges()]


def compare_with_ncu_report(path, has_units=True):
    context = nvidia_module("ncu_report").load_report(str(path))
    actions = [action for stream in context for action in stream]
    tables = ask("metrics", path, "--instances")["tables"]
    ours = {(row["launch"], row["metric"]): row for row in tables["metrics"]}
    instances = {key: [] for key in ours}
    for row in tables["instances"]:
        instances[row["launch"], row["metric"]].append((row["key"], row["value"]))
    theirs = {(i, name): a[name] for i, a in enumerate(actions) for name in a.metric_names()}
    assert ours.keys() == theirs.keys() and ours
    for key, metric in theirs.items():
        assert ours[key]["value"] == (plain(metric.value()) if metric.has_value() else None), key
        assert not has_units or units_agree(key[1], ours[key]["unit"], metric.unit() or None), key
        assert instances[key] == their_instances(metric), key
    assert [row["regions"] or [] for row in tables["launches"]] == [*map(their_regions, actions)]
    return actions


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES + REAL)
@in_own_process
def test_every_metric_unit_and_instance_is_what_ncu_report_finds(name):
    compare_with_ncu_report(find_report(name))


@in_own_process
def test_ncu_report_reads_the_generated_reports_too(tmp_path):
    metrics = {"sass__inst_executed_per_opcode": Instances([("FADD", 5)], 5)}
    first = Launch(metrics=metrics, pushed=["a", "b"], spans=["c"], rules=[Rule("R", "Do.", 5)])
    others = [Launch(kind=kind, pushed=["a"]) for kind in ("range", "cmdlist", "graph")]
    # It finds units in its own tables for the report's chip, and these reports name none.
    report = write_report(tmp_path, first, *others)
    actions = compare_with_ncu_report(report, has_units=False)
    assert len({action.workload_type() for action in actions}) == 4
    assert their_regions(actions[0]) == ["c", "a", "b"]
    assert actions[0].rule_results_as_dicts()[0]["speedup_estimation"]["speedup"] == 5


@pytest.mark.parametrize("name", SAMPLES)
@in_own_process
def test_promised_gains_are_what_ncu_report_finds(name):
    context = nvidia_module("ncu_report").load_report(str(find_report(name)))
    theirs = [
        (rule["rule_identifier"], rule["speedup_estimation"]["speedup"])
        for rule in context[0][0].rule_results_as_dicts()
        if "speedup_estimation" in rule
    ]
    found = rows("counter_findings", "inspect", "re:.", find_report(name))
    ours = [(row["rule"], row["promised_pct"]) for row in found if row["promised_pct"] is not None]
    assert sorted(ours) == sorted(theirs) != []


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C", "de_DE", "fr_FR", "en_IN"])
def test_ncus_csv_says_what_its_report_does(tmp_path, locale):
    report = find_report("transposeCoalesced")
    if locale != "C":
        subprocess.run(["localedef", "-i", locale, "-f", "UTF-8", tmp_path / locale], check=True)
    stored = {row["metric"]: row for row in rows("metrics", "metrics", report)}
    for page, fewest in (("raw", 700), ("details", 40)):
        command = [
            tool("nsight-compute/nsight-compute*/ncu"),
            "--import",
            report,
            "--csv",
            "--page",
            page,
        ]
        env = {
            "LC_ALL": locale,
            "LOCPATH": str(tmp_path),
            "HOME": str(tmp_path),
            "PATH": "/usr/bin:/bin",
        }
        text = subprocess.run(command, env=env, capture_output=True, check=True).stdout
        assert bool(re.search(rb'\d,\d\d"', text)) == (locale in ("de_DE", "fr_FR"))
        pairs = [
            (row, stored.get(row["metric"])) for row in rows("metrics", "metrics", "-", stdin=text)
        ]
        pairs = [(a, b) for a, b in pairs if b and isinstance(b["value"], int | float)]
        assert len(pairs) >= fewest
        for printed, exact in pairs:
            assert printed["value"] == pytest.approx(exact["value"], rel=0.006, abs=0.006), printed
            assert units_agree(exact["metric"], exact["unit"], printed["unit"]), printed
        assert rows("kernels", "roofline", "-", stdin=text)[0]["bound"] == "memory"


@pytest.mark.parametrize(
    ("name", "bound", "limiter", "words"),
    [
        ("sobelDouble", "compute", "FP64 pipe", "single precision"),
        ("sobelFloat", "compute", "instruction issue", "fewer instructions"),
        ("transposeCoalesced", "memory", "shared-memory bank conflicts", "Pad"),
        ("transposeNoBankConflicts", "memory", "DRAM", "fewer bytes"),
        ("addConstDouble3", "memory", "DRAM", "uncoalesced"),
        ("addConstDouble", "memory", "DRAM", "fewer bytes"),
    ],
)
def test_each_sample_is_explained_by_the_fault_it_was_written_to_show(name, bound, limiter, words):
    [counters] = rows("counters", "inspect", "re:.", find_report(name))
    assert (counters["bound"], counters["limiter"]) == (bound, limiter) and words in counters["why"]
    assert name != "addConstDouble" or "uncoalesced" not in counters["why"]


@pytest.mark.parametrize(
    ("before", "after", "rule"),
    [
        ("sobelDouble", "sobelFloat", "SOLFPRoofline"),
        ("transposeCoalesced", "transposeNoBankConflicts", "SharedMemoryConflicts"),
        ("addConstDouble3", "addConstDouble", "UncoalescedGlobalAccess"),
    ],
)
def test_a_capped_gain_is_near_what_the_samples_fix_really_gained(before, after, rule):
    slow, fast = [ask("inspect", "re:.", find_report(name))["tables"] for name in (before, after)]
    gained = 100 * (1 - fast["counters"][0]["duration_ns"] / slow["counters"][0]["duration_ns"])
    capped = max(row["gain_pct"] or 0 for row in slow["counter_findings"] if row["rule"] == rule)
    assert capped == pytest.approx(gained, abs=15)


@pytest.fixture(scope="module")
def occupancy_oracle(tmp_path_factory):
    header = tool("cuda-cudart-dev_linux-64/targets/*/include/cuda_occupancy.h")
    program = tmp_path_factory.mktemp("oracle") / "occupancy"
    source = ROOT / "tests" / "oracles" / "occupancy.cpp"
    subprocess.run(["g++", "-isystem", header.parent, source, "-o", program], check=True)
    return program


@pytest.mark.parametrize("capability", [70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121])
@in_own_process
def test_occupancy_is_that_of_cuda_occupancy_h(tmp_path, occupancy_oracle, capability):
    major, minor = divmod(capability, 10)
    gpu = nvidia_module("ncu_occupancy").get_gpu_data(major, minor)
    command = [occupancy_oracle, major, minor, gpu["max_threads_per_sm"], gpu["smem_per_sm"]]
    lines = subprocess.check_output(list(map(str, command)), text=True).splitlines()
    cases = {tuple(case[:3]): case[3:] for case in ([*map(int, line.split())] for line in lines)}
    events = [
        {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 2 * i + 1, "dur": 1}
        | {
            "args": {
                "grid": [9, 1, 1],
                "block": [threads, 1, 1],
                "registers per thread": registers,
                "shared memory": shared,
            }
        }
        for i, (threads, registers, shared) in enumerate(cases)
    ]
    # The trace names only the capability, so every limit comes from gpuscope's own table.
    device = {"id": 0, "computeMajor": major, "computeMinor": minor}
    (tmp_path / "t.json").write_text(
        json.dumps({"deviceProperties": [device], "traceEvents": events})
    )
    found = rows("kernels", "occupancy", tmp_path / "t.json")
    assert len(found) == len(cases) > 1900
    for row in found:
        blocks, *allowed = cases[row["threads_per_block"], row["registers"], row["shared_bytes"]]
        warps = blocks * math.ceil(row["threads_per_block"] / 32)
        limits = dict(zip(["warps", "registers", "shared memory", "blocks"], allowed, strict=True))
        assert row["blocks_per_sm"] == blocks == limits.get(row["limit"], blocks), row
        assert row["theoretical_pct"] == pytest.approx(100 * warps / gpu["max_warps_per_sm"])
        assert row["change"] is None or row["changed_pct"] > row["theoretical_pct"]
