"""Waits that a capture only hints at, delays that are not the program's, and the time of steps."""

import statistics
from dataclasses import replace

import pytest
import tracegen
from harness import ask, capture, check_expected_values, rows
from scene import US, Scene, pick
from test_nsys_export import KERNELS, on_gpu, on_host, write_export
from test_whatif import parts_us, prediction, saving_us

CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
H100 = {"id": 0, "name": "NVIDIA H100", "smCount": 132}


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "trace.json")


def kinds(*words):
    return [finding["kind"] for finding in rows("findings", "advise", *words)]


def causes(*words):
    return dict(pick(rows("causes", "gaps", *words), "cause idle_ns"))


@pytest.mark.parametrize("quirk", tracegen.QUIRKS)
@pytest.mark.parametrize("kernel", ["gemm", "layer_norm"])
def test_a_prediction_holds_however_the_waits_are_recorded(tmp_path, quirk, kernel):
    settings = tracegen.Settings(seed=2, layers=2, quirk=quirk, fault="blocking_sync")
    recorded = tracegen.write(tmp_path / "trace.json", settings)
    faster = tracegen.simulate(replace(settings, slowdown=0.5, slowdown_kernel=kernel))
    saving = prediction(tmp_path / "trace.json", "--speedup", f"{kernel}=2")["saving_ns"]
    # A poll notices the end up to 20 us late, by an amount that a change shifts.
    slack = 0.2 if quirk == "polling" else 0.1
    assert saving == pytest.approx(recorded.span_ns - faster.span_ns, rel=slack)
    assert kinds(tmp_path / "trace.json") == ["blocking_sync"]


@pytest.mark.parametrize(("last_poll", "saving"), [(1010, 500), (300, 0)])
def test_polls_are_a_wait_only_if_they_last_until_the_work_ends(scene, last_poll, saving):
    scene.kernel("first", 5, 1005, scene.launch(0))
    for at in range(10, last_poll + 1, 10):
        scene.call("cudaEventQuery", at, at + 2)
    scene.kernel("second", 1025, 1125, scene.launch(1020))
    assert saving_us(scene.write(), "--speedup", "first=2") == saving


@pytest.mark.parametrize(("stream", "saving"), [(0, 600), (9, 0)])
def test_a_copy_under_stream_zero_is_in_order_with_its_neighbours(scene, stream, saving):
    scene.kernel("gemm", 5, 1205, scene.launch(0))
    call = scene.call("hipMemcpyAsync", 1300 * (stream != 0) + 2, 1300 * (stream != 0) + 3)
    start = 1305 if stream else 1207
    scene.copy("DtoD", start, start + 500, 1 << 20, call, stream=stream)
    assert saving_us(scene.write(), "--speedup", "gemm=2") == saving


def test_the_profilers_own_gap_is_named_and_is_no_finding(tmp_path):
    path = tmp_path / "trace.json"
    tracegen.write(path, tracegen.Settings(look_alike="profiler_stall", layers=2))
    first = rows("culprits", "gaps", path)[0]
    assert (first["cause"], first["culprit"]) == ("profiler", "Activity Buffer Request")
    assert any("no fault of the program" in note for note in ask("advise", path)["notes"])


def taking_turns(tmp_path, gpus):
    """Two processes that each queue ten kernels at once, which then run alternately."""
    turns = [(pid, 100 * US * (2 * i + pid - 7), 10 * i + 1) for pid in (8, 9) for i in range(10)]
    return write_export(
        tmp_path / "run.sqlite",
        **{
            KERNELS: [on_gpu(at, at + 100 * US, p, 0, id, demangledName=0) for p, at, id in turns],
            CALLS: [
                on_host(id * US, id * US + 900, p, correlationId=id, nameId=2) for p, _, id in turns
            ],
        },
        TARGET_INFO_CUDA_DEVICE=[
            {"pid": p, "cudaId": 0, "gpuId": g} for p, g in zip((8, 9), gpus, strict=True)
        ],
    )


def test_a_gpu_that_another_process_uses_is_not_idle(tmp_path):
    export = taking_turns(tmp_path, (0, 0))
    assert causes(export) == {"other_process": 2 * 900}
    assert parts_us(export)["other_process"] == 900
    assert kinds(export) == []


def test_processes_on_gpus_of_their_own_do_not_explain_each_other(tmp_path):
    assert "other_process" not in causes(taking_turns(tmp_path, (0, 1)))


@pytest.mark.parametrize(("green", "expected"), [(2, []), (0, ["low_occupancy"])])
def test_a_green_context_is_full_with_fewer_blocks(tmp_path, green, expected):
    shape = {"gridX": 32, "gridY": 1, "gridZ": 1, "greenContextId": green}
    context = {"processId": 9, "contextId": 2, "isGreenContext": 1, "numMultiprocessors": 16}
    export = write_export(
        tmp_path / "run.sqlite",
        **{
            KERNELS: [on_gpu(5 * US, 900 * US, correlation=1, demangledName=0, **shape)],
            CALLS: [on_host(0, US, correlationId=1, nameId=2)],
        },
        TARGET_INFO_GPU=[H100],
        TARGET_INFO_CUDA_CONTEXT_INFO=[context],
    )
    assert kinds(export) == expected


@pytest.mark.parametrize(("cause", "hidden", "expected"), [(2, 0, ["page_faults"]), (1, 400, [])])
def test_page_faults_stall_their_kernel_and_prefetches_do_not(tmp_path, cause, hidden, expected):
    moved = {"bytes": 24_000, "copyKind": 11, "migrationCause": cause, "streamId": 0}
    export = write_export(
        tmp_path / "run.sqlite",
        **{
            KERNELS: [on_gpu(5 * US, 1005 * US, correlation=1, demangledName=0)],
            CALLS: [on_host(0, US, correlationId=1, nameId=2)],
        },
        CUPTI_ACTIVITY_KIND_MEMCPY=[
            on_gpu(at * US, (at + 40) * US, **moved) for at in range(10, 510, 50)
        ],
    )
    assert rows("kinds", "transfers", export)[0]["hidden_ns"] == hidden * US
    found = [f for f in rows("findings", "advise", export) if f["saving_ns"]]
    assert [finding["kind"] for finding in found] == expected
    for finding in found:  # each migration would still take 1 us at 24 GB/s
        assert pick([finding], "saving_ns saving_high_ns") == [(390, 480)]


def test_rocms_copy_kernels_are_transfers(scene):
    scene.kernel("gemm", 5, 105, scene.launch(0))
    scene.kernel("__amd_rocclr_copyBuffer", 105, 135, scene.call("hipMemcpyAsync", 2, 3))
    devices = rows("devices", "summary", scene.write())
    assert pick(devices, "compute_ns exposed_transfer_ns") == [(100, 30)]


def test_the_time_has_the_host_work_before_the_first_kernel(scene):
    scene.region("ProfilerStep#1", 0, 10000)
    scene.frame("pipeline.py(9): preprocess", 0, 6000)
    scene.kernel("gemm", 6005, 10000, scene.launch(6000))
    path = scene.write()
    assert prediction(path)["recorded_ns"] == 10000 * US
    assert prediction(path, "--from", 0)["recorded_ns"] == 3995 * US
    found = pick(rows("findings", "advise", path), "kind saving_high_ns place")
    assert found == [("input_pipeline", 6000, "pipeline.py(9): preprocess")]
    assert any("the first step spends 6.0" in note for note in ask("gaps", path)["notes"])


@pytest.mark.parametrize("fault", [None, "blocking_sync", "input_pipeline", "warmup"])
def test_the_simulation_and_steps_agree_on_each_period(tmp_path, fault):
    tracegen.write(path := tmp_path / "trace.json", tracegen.Settings(layers=1, fault=fault))
    simulated, linked = (
        [row["period_ns"] for row in rows("steps", verb, path)]
        for verb in ("critical-path", "steps")
    )
    assert simulated == linked
    assert prediction(path)["recorded_ns"] == sum(linked)


def test_the_expected_values_of_advice():
    check_expected_values("advice")


def test_work_left_from_before_the_first_step_is_not_its_time(scene):
    scene.region("ProfilerStep#1", 0, 100)
    scene.kernel("earlier", 1, 3000)
    scene.kernel("gemm", 3001, 4000, scene.launch(10))
    assert prediction(scene.write())["recorded_ns"] == 1000 * US


def test_a_wait_for_work_that_was_cut_from_the_file_is_no_stall(scene):
    scene.region("ProfilerStep#1", 0, 100)
    for at in range(0, 50, 10):
        scene.kernel("tiny", at + 5, at + 7, scene.launch(at), stream=2)
    scene.kernel("gemm", 50000, 90000, scene.launch(60))
    answer = ask("advise", scene.write())
    assert answer["tables"]["findings"] == []
    assert any("queued behind work that is not in the capture" in n for n in answer["notes"])


def eager_steps(scene, inside=None, grid=lambda step: 1):
    """Steps of 1,000 us, with 20 kernels of 10 us that are launched 50 us apart."""
    for step in range(6):
        scene.region(f"ProfilerStep#{step}", 1000 * step, 1000 * step + 1000)
        for at in range(1000 * step, 1000 * step + 1000, 50):
            scene.kernel("gemm", at + 5, at + 15, scene.launch(at), grid=[grid(step), 1, 1])
        if inside:
            scene.call(inside, 1000 * step + 502, 1000 * step + 518)
    return scene.write()


def test_graphs_leave_the_kernels_and_the_gaps_between_them(scene):
    answer = ask("whatif", eager_steps(scene), "--graphs")
    assert answer["tables"]["obstacles"] == []
    assert answer["tables"]["changes"][0]["count"] == 120
    predicted = answer["tables"]["prediction"][0]["predicted_ns"]
    assert predicted == pytest.approx(120 * (10 + 1) * US, rel=0.03)


@pytest.mark.parametrize(
    ("options", "obstacle"),
    [
        ({"inside": "cudaStreamSynchronize"}, ("synchronization", 6)),
        ({"inside": "cudaMalloc"}, ("allocation", 6)),
        ({"grid": lambda step: 1 + step // 2}, ("changing shapes", 2)),
    ],
)
def test_what_prevents_a_capture_is_listed(scene, options, obstacle):
    path = eager_steps(scene, **options)
    assert pick(rows("obstacles", "whatif", path, "--graphs"), "obstacle count") == [obstacle]
    (finding,) = [f for f in rows("findings", "advise", path) if f["kind"] == "host_bound"]
    assert obstacle[0] in finding["fix"]


@pytest.mark.parametrize(
    ("frame", "kind", "words"),
    [
        ("torch/_dynamo/convert_frame.py(9): _compile", "host_bound", "compilation"),
        ("metrics.py(3): score", "host_bound", "slow host code"),
        ("torch/utils/data/dataloader.py(7): __next__", "input_pipeline", "its input"),
    ],
)
def test_the_causes_of_a_slow_host_are_told_apart(scene, frame, kind, words):
    for step, at in enumerate(range(0, 40000, 10000)):
        scene.region(f"ProfilerStep#{step}", at, at + 10000)
        scene.frame(frame, at, at + 6000)
        scene.kernel("gemm", at + 6005, at + 9990, scene.launch(at + 6000))
        scene.call("cudaStreamSynchronize", at + 6002, at + 9993)
    (finding,) = rows("findings", "advise", scene.write())
    assert (finding["kind"], finding["place"]) == (kind, frame)
    assert words in finding["headline"] and "Replay" not in finding["fix"]
    assert finding["saving_high_ns"] == pytest.approx(24000 * US, rel=0.35)


def test_a_sure_saving_comes_before_a_larger_upper_bound(scene):
    at = 0
    for index in range(40):
        pause = 14000 if index == 20 else 1200 * (index % 2)
        scene.kernel("gemm", at + pause + 5, at + pause + 505, scene.launch(at + pause))
        at += pause + 501
    first, second = rows("findings", "advise", scene.write(), "--from", 0)
    assert pick([first, second], "kind upper_bound") == [
        ("one_off_stall", False),
        ("host_bound", True),
    ]
    assert first["saving_ns"] < second["saving_ns"]


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("advice/graphs-before.json.gz", "advice/graphs-after.json.gz", "host_bound"),
        ("advice/resnet50-no-workers.json.gz", "kineto/resnet50-2021.json.gz", "input_pipeline"),
    ],
)
def test_a_prediction_is_within_five_points_of_the_measured_fix(before, after, kind):
    slow, fast = (
        statistics.median(row["period_ns"] for row in rows("steps", "critical-path", capture(name)))
        for name in (before, after)
    )
    first = rows("findings", "advise", capture(before))[0]
    assert (first["kind"], first["saving_pct"]) == (
        kind,
        pytest.approx(100 - 100 * fast / slow, abs=5),
    )


def op_with_stack(scene, name, start, end, *frames):
    scene.add("cpu_op", name, start, end, **{"Call stack": ";".join(frames)})


def test_a_line_that_several_stacks_reach_costs_their_sum(scene):
    stacks = [("a.py(1): f", f"main.py({line}): run") for line in (7, 8)] + [("b.py(2): g",)]
    scene.kernel("k", 3, 4, scene.launch(0))
    for at, length, stack in zip((10, 110, 210), (60, 60, 90), stacks, strict=True):
        op_with_stack(scene, "aten::empty", at, at + length, *stack)
    scene.kernel("k", 313, 314, scene.launch(310))
    first = rows("contributors", "critical-path", scene.write())[:1]
    assert pick(first, "name time_ns source") == [("aten::empty", 210, "a.py(1): f")]


def test_a_wait_that_several_stacks_reach_is_one_place(scene):
    for turn, at in enumerate(range(0, 12_000, 1000)):
        scene.kernel("gemm", at + 5, at + 600, scene.launch(at))
        frames = "a.py(1): f", f"main.py({turn % 3}): run"
        op_with_stack(scene, "aten::item", at + 10, at + 610, *frames)
        scene.call("cudaStreamSynchronize", at + 11, at + 605)
    findings = rows("findings", "advise", scene.write())
    (evidence,) = (each["evidence"] for each in findings if each["kind"] == "blocking_sync")
    assert "blocks the host 12 times" in evidence and "more place" not in evidence
