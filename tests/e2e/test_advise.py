"""advise, and the verdict of summary."""

import shlex
from dataclasses import replace

import code_objects
import ncu_reports
import pytest
import tracegen
from harness import ask, capture, check_expected_values, rows, run
from scene import US, Scene


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "trace.json")


def findings(*words):
    return rows("findings", "advise", *words)


def kinds(*words):
    return [finding["kind"] for finding in findings(*words)]


def varied(seed, fault):
    """Another program, GPU and set of records for each seed."""
    return tracegen.Settings(
        seed=seed,
        fault=fault,
        gpu=("a100", "h100")[seed % 2],
        layers=2 + seed % 3,
        steps=4 + seed // 2 % 2,
        sync_records=seed % 3 != 2,
        stacks=seed % 4 != 3,
        ranks=8 if seed % 5 == 4 else 1,
        gpu_clock_offset_ns=-100_000 * (seed % 6 == 5),
        noise=0.05 if seed % 7 == 6 else 0.01,
    )


def is_diagnosed(path, settings):
    """Whether the planted fault ranks first, with its true saving in the range that is given."""
    slow, fast = (
        max(run.span_ns, sum(step.duration_ns for step in run.steps))
        for run in (
            tracegen.write(path, settings),
            tracegen.simulate(replace(settings, fault=None)),
        )
    )
    saving = slow - fast
    return [
        (f["kind"], 0.9 * f["saving_ns"] <= saving <= 1.1 * f["saving_high_ns"])
        for f in findings(path, "--no-cache")[:1]
    ] == [(settings.fault, True)]


@pytest.mark.parametrize("fault", tracegen.FAULTS)
def test_a_planted_fault_is_ranked_placed_and_followed_up(tmp_path, fault):
    path = tmp_path / "trace.json"
    assert is_diagnosed(path, varied(0, fault))
    first = findings(path)[0]
    assert tracegen.FAULTS[fault] in f"{first['place']} {first['evidence']}"
    assert first["fix"]
    assert run(*shlex.split(first["command"])[1:]).stdout
    (verdict,) = rows("verdict", "summary", path)
    assert (verdict["kind"], verdict["saving_ns"]) == (fault, first["saving_ns"])
    assert verdict["command"] == f"gpuscope advise {path}"


@pytest.mark.slow
@pytest.mark.parametrize("fault", tracegen.FAULTS)
def test_planted_faults_rank_first_in_95_percent_of_seeded_cases(tmp_path, fault):
    path = tmp_path / "trace.json"
    missed = [seed for seed in range(1, 21) if not is_diagnosed(path, varied(seed, fault))]
    assert len(missed) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_a_healthy_run_gets_no_finding(tmp_path, seed):
    path = tmp_path / "trace.json"
    tracegen.write(path, varied(seed, None))
    assert findings(path) == []
    (verdict,) = rows("verdict", "summary", path)
    assert verdict["kind"] is None
    assert verdict["verdict"].startswith("No known fault. The time is set by kernels")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", [*tracegen.LOOK_ALIKES, *tracegen.QUIRKS])
def test_a_healthy_look_alike_gets_no_finding(tmp_path, name, seed):
    change = {"quirk" if name in tracegen.QUIRKS else "look_alike": name}
    tracegen.write(tmp_path / "trace.json", replace(varied(seed, None), **change))
    assert findings(tmp_path / "trace.json") == []


@pytest.mark.parametrize("stacks", [True, False])
def test_stacks_are_said_to_inflate_host_time(tmp_path, stacks):
    path = tmp_path / "trace.json"
    tracegen.write(path, tracegen.Settings(fault="host_bound", layers=2, stacks=stacks))
    assert any("inflates host time" in note for note in ask("advise", path)["notes"]) == stacks


@pytest.mark.threaded
def test_a_fault_of_every_rank_is_one_finding(tmp_path):
    settings = tracegen.Settings(fault="blocking_sync", layers=2, ranks=4, clock_skew_ns=10**6)
    faulty = tracegen.write_job(tmp_path / "job", settings)
    healthy = tracegen.write_job(tmp_path / "healthy", replace(settings, fault=None))
    (finding,) = findings(tmp_path / "job")
    assert (finding["kind"], finding["ranks"]) == ("blocking_sync", 4)
    assert finding["saving_ns"] == pytest.approx(faulty[0].span_ns - healthy[0].span_ns, rel=0.1)
    assert finding["command"].endswith(f"--rank {finding['rank']}")
    assert findings(tmp_path / "healthy") == []


@pytest.mark.threaded
def test_a_fault_of_one_rank_names_it(tmp_path):
    tracegen.write_job(tmp_path, tracegen.Settings(layers=2, ranks=4, straggler=2))
    finding = next(f for f in findings(tmp_path) if f["kind"] == "host_bound")
    assert (finding["rank"], finding["ranks"]) == (2, 1)
    assert finding["place"] == tracegen.FAULTS["host_bound"]


def test_savings_that_overlap_say_so(scene):
    for at in range(0, 4000, 40):
        name = "gemm" if at % 400 == 0 else "elementwise_kernel"
        scene.kernel(name, at + 5, at + 7, scene.launch(at))
    path = scene.write()
    overlaps = [(finding["kind"], finding["overlaps"]) for finding in findings(path)]
    assert overlaps == [("host_bound", ["fusable_chain"]), ("fusable_chain", ["host_bound"])]
    assert "they do not add up" in run("advise", path).stdout


def test_wide_gaps_between_queued_kernels_count_as_launch_cost(scene):
    for index in range(200):
        scene.kernel("tiny", 5 + 10 * index, 7 + 10 * index, scene.launch(2 * index))
    (finding,) = findings(scene.write())
    assert finding["kind"] == "host_bound"
    assert finding["saving_ns"] == pytest.approx(199 * (8 - 1) * US, rel=0.03)


def test_host_time_that_is_spread_out_blames_no_one_operator(scene):
    for index, at in enumerate(range(0, 4000, 100)):
        scene.op(f"aten::op{index % 10}", at, at + 100)
        scene.kernel("gemm", at + 55, at + 60, scene.launch(at + 50))
    assert findings(scene.write())[0]["place"].startswith("many places; with_stack=True")


def busy_with_pauses(scene, pauses, call=None):
    """Twenty kernels of 1 ms, with the host away for so long before some of them."""
    at = 0
    for index in range(20):
        if pause := pauses.get(index, 0):
            if call:
                scene.call(call, at, at + pause)
            at += pause
        scene.kernel("gemm", at + 5, at + 1003, scene.launch(at))
        at += 1000
    return scene.write()


@pytest.mark.parametrize("call", [None, "cudaMalloc", "cuModuleLoad"])
def test_one_long_gap_is_a_stall_whatever_call_it_is_in(scene, call):
    (finding,) = findings(busy_with_pauses(scene, {10: 8000}, call))
    assert finding["kind"] == "one_off_stall"
    assert finding["saving_ns"] == pytest.approx(8000 * US, rel=0.01)
    assert (call or "untraced") in finding["evidence"]


@pytest.mark.parametrize("pauses", [{10: 4000}, {5: 9000, 15: 9000}])
def test_a_short_or_recurring_gap_is_no_stall(scene, pauses):
    assert kinds(busy_with_pauses(scene, pauses)) == ["host_bound"]


def test_an_operator_that_is_slow_only_at_first_is_warm_up(scene):
    at = 0
    for index in range(40):
        length = 2000 if index in (1, 2, 3) else 100
        scene.op("aten::conv2d", at, at + length)
        at += length
        scene.kernel(f"conv{index % 4}", at + 1, at + 99, scene.launch(at - 4))
    (finding,) = findings(scene.write())
    assert finding["kind"] == "warmup"
    assert finding["saving_ns"] == pytest.approx(3 * 1900 * US, rel=0.02)


@pytest.mark.parametrize("in_pytorch", [True, False])
def test_the_fix_for_a_wait_suits_its_cause(scene, in_pytorch):
    for at in range(0, 6500, 1300):
        if in_pytorch:
            scene.op("aten::copy_", at + 9, at + 1011)
        scene.kernel("gemm", at + 5, at + 1005, scene.launch(at))
        call = scene.call("cudaMemcpyAsync", at + 10, at + 15)
        scene.copy("HtoD (Pageable -> Device)", at + 1006, at + 1007, 8, call)
        scene.call("cudaStreamSynchronize", at + 16, at + 1010)
    (finding,) = findings(scene.write())
    assert finding["kind"] == "blocking_sync"
    assert ("non_blocking=True" in finding["fix"]) == in_pytorch


def test_filters_choose_what_is_judged(tmp_path):
    path = tmp_path / "trace.json"
    tracegen.write(path, tracegen.Settings(fault="warmup", layers=2))
    assert kinds(path) == ["warmup"]
    assert kinds(path, "--step", "2-4") == []
    assert kinds(path, "--step", 99) == []


def test_no_gpu_work_is_missing_data(scene):
    scene.op("aten::mm", 0, 10)
    (finding,) = findings(scene.write())
    assert (finding["kind"], finding["saving_ns"]) == ("missing_data", None)
    assert finding["command"].startswith("gpuscope record")


def test_gaps_without_launch_calls_are_missing_data(scene):
    for at in range(0, 1000, 100):
        scene.kernel("gemm", at, at + 10)
    assert [f["headline"] for f in findings(scene.write())] == [
        "the host's launches were not recorded"
    ]


def test_lost_work_is_not_taken_for_idle_time(scene):
    for at in range(0, 4000, 100):
        call = scene.launch(at)
        if at % 200 == 0:
            scene.kernel("gemm", at + 5, at + 100, call)
    answer = ask("advise", scene.write())
    assert [finding["kind"] for finding in answer["tables"]["findings"]] == ["missing_data"]
    assert not any("host code" in note for note in answer["notes"])


@pytest.mark.parametrize(
    ("loads", "grid", "expected"),
    [
        ((10, 12), 1080, ["low_efficiency"]),
        ((10, 12), 4, ["low_occupancy"]),
        ((20, 90), 1080, []),
    ],
)
def test_counters_alone_judge_the_kernels(tmp_path, loads, grid, expected):
    metrics = ncu_reports.loads(*loads)
    launch = ncu_reports.Launch(duration=10**6, metrics=metrics, grid=(grid, 1, 1))
    assert kinds(ncu_reports.write_report(tmp_path, launch)) == [*expected, "missing_data"]


def test_a_code_object_shows_which_kernel_spills(scene, tmp_path):
    scene.kernel("tight", 5, 1005, scene.launch(0))
    scene.kernel("roomy", 1006, 2006, scene.launch(2))
    kernels = [code_objects.kernel("tight", vgpr_spill_count=31), code_objects.kernel("roomy")]
    (tmp_path / "code.hsaco").write_bytes(code_objects.code_object(kernels))
    (finding,) = findings(scene.write(), tmp_path / "code.hsaco")
    assert finding["kind"] == "register_spills"
    assert finding["evidence"].startswith("tight") and "31 spilled" in finding["evidence"]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("kineto/h100-bert.json.gz", "host_bound"),  # the GPU is idle for over 70% of the span
        ("kineto/a100-ddp.json.gz", "host_bound"),
        ("kineto/a100-alexnet-syncs.json.gz", "one_off_stall"),  # 10 s of 13 in one gap
        ("nsys/t4-cupy-nvtx.sqlite", "blocking_sync"),  # it copies and saves between iterations
        ("nsys/h100-2gpu-before.sqlite", "blocking_sync"),
        ("nsys/a100-2026-no-kernels.sqlite", "missing_data"),
        ("kineto/mi300-torch-compile.json.gz", "low_efficiency"),  # attention at half mm's rate
        ("advice/resnet50-no-workers.json.gz", "input_pipeline"),  # its fix was measured
        ("advice/mi300-owlv2.json.gz", "input_pipeline"),  # SciPy resizes each image
        ("kineto/v100-large-timestamps.json.gz", "fp32_math"),
        ("kineto/two-ranks", "missing_data"),  # its waits were trimmed away
        ("advice/graphs-after.json.gz", None),
        ("kineto/mi300-vllm-decode-graph.json.gz", "fusable_chain"),  # rotary, then the cache
    ],
)
def test_the_first_finding_on_real_captures(name, first):
    assert kinds(capture(name))[:1] == [first] * bool(first)


def test_whole_graphs_are_missing_data():
    assert (
        "--cuda-graph-trace=node" in findings(capture("nsys/gb200-whole-graphs.sqlite"))[-1]["fix"]
    )


def test_the_expected_values_of_the_real_captures():
    check_expected_values("explain")


@pytest.mark.threaded
def test_the_ranks_of_one_file_are_judged_alike_on_any_number_of_threads(tmp_path):
    settings = tracegen.Settings(steps=3, layers=1, ranks=4, fault="blocking_sync")
    tracegen.write_job(tmp_path / "job", settings)
    run("save", tmp_path / "job", "--output", saved := tmp_path / "job.gpuscope")
    one, four = (findings(saved, "--threads", threads) for threads in (1, 4))
    assert one == four and (one[0]["kind"], one[0]["ranks"]) == ("blocking_sync", 4)
