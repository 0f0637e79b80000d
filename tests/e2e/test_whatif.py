"""The dependency graph, through critical-path and whatif."""

import gzip
import json
import random
from dataclasses import replace

import pytest
import tracegen
from harness import ask, capture, rows, run
from scene import PID, US, Scene

REAL_TIMELINES = [
    *(
        f"kineto/{name}.json.gz"
        for name in (
            "a100-alexnet-syncs",
            "a100-ddp",
            "a100-event-sync",
            "a100-train",
            "h100-bert",
            "h100-qwen",
            "mi250-rocm6",
            "mi300-bert",
            "mi300-torch-compile",
            "mi300-vllm-decode-graph",
            "resnet50-2021",
            "v100-large-timestamps",
            "v100-train-graphs",
        )
    ),
    "kineto/b200-memory.json",
    "kineto/two-ranks",
    "nsys/a100-2022.sqlite",
    "nsys/gb200-graph-nodes.sqlite",
    "nsys/gb200-whole-graphs.sqlite",
    "nsys/h100-2gpu-after.sqlite",
    "nsys/h100-2gpu-before.sqlite",
    "nsys/t4-cupy-nvtx.sqlite",
    "rocm/v1-gunrock/results.csv",
    "rocm/v3-kernel-trace",
    "rocm/v3-llama-decode",
]


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "trace.json")


def parts_us(path, *options):
    return {r["part"]: r["time_ns"] / US for r in rows("parts", "critical-path", path, *options)}


def prediction(path, *options):
    return rows("prediction", "whatif", path, *options)[0]


def saving_us(path, *options):
    return prediction(path, *options)["saving_ns"] / US


def assert_replay_matches(path, tolerance=0.01):
    def by_device(verb, column):
        return {(r["rank"], r["device"]): r[column] for r in rows("devices", verb, path)}

    spans = by_device("summary", "span_ns")
    assert spans
    assert by_device("whatif", "predicted_ns") == pytest.approx(spans, rel=tolerance)
    tables = ask("critical-path", path)["tables"]
    length = sum(row["time_ns"] for row in tables["parts"])
    assert length == prediction(path)["recorded_ns"]
    assert sum(row["time_ns"] for row in tables["contributors"]) == length
    for step in tables["steps"]:
        times = [value for name, value in step.items() if name.endswith("_ns")]
        assert sum(times) - step["duration_ns"] == 2 * step["period_ns"]


@pytest.mark.parametrize("name", REAL_TIMELINES)
def test_an_unchanged_replay_reproduces_each_real_span(name):
    assert_replay_matches(capture(name))


@pytest.mark.parametrize("offset_us", [-5000, -40, 40, 5000])
def test_the_replay_survives_a_clock_offset_in_a_real_trace(tmp_path, offset_us):
    trace = json.loads(gzip.decompress(capture("kineto/h100-bert.json.gz").read_bytes()))
    for event in trace["traceEvents"]:
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
            event["ts"] += offset_us
    path = tmp_path / "shifted.json"
    path.write_text(json.dumps(trace))
    assert_replay_matches(path)


@pytest.mark.parametrize("name", ["before", "after"])
@pytest.mark.parametrize("rank", [0, 1])
def test_time_in_a_synchronization_is_not_host_code(name, rank):
    path = capture(f"nsys/h100-2gpu-{name}.sqlite")
    calls = rows("calls", "calls", path, "--rank", rank)
    waited = next(row["total_ns"] for row in calls if row["name"] == "cudaStreamSynchronize")
    parts = parts_us(path, "--rank", rank)
    assert parts["host"] <= sum(parts.values()) - 0.9 * waited / US


@pytest.mark.parametrize("seed", range(25))
def test_a_senseless_timeline_still_replays_and_adds_up(scene, seed):
    """Calls and work at random times, so that any order of cause and effect occurs."""
    chance = random.Random(seed)
    others = ["cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaEventSynchronize", "cudaFree"]
    others += ["cudaEventRecord", "cudaStreamWaitEvent", "cudaMalloc", *["cudaEventQuery"] * 4]
    free_at = dict.fromkeys(range(3), 0)
    for step in range(3):
        scene.region(f"ProfilerStep#{step}", 3000 * step, 3000 * step + 2990)
    for _ in range(80):
        at, tid, stream = chance.randrange(9000), chance.choice((1, 1, 2)), chance.randrange(3)
        end = at + chance.choice((0, 3, 400))
        if chance.random() < 0.3:
            scene.call(chance.choice(others), at, end, tid)
            continue
        scene.op(chance.choice(("aten::mm", "aten::add")), at, end + 1, tid)
        start = free_at[stream] + chance.choice((0, 1, 20, 700))
        free_at[stream] = stop = start + chance.choice((1, 5, 300))
        if chance.random() < 0.2:
            call = scene.call("cudaMemcpyAsync", at, end, tid)
            scene.copy("HtoD (Pageable -> Device)", start, stop, 1 << 20, call, stream=stream)
        else:
            call = scene.call("cudaLaunchKernel", at, end, tid) if chance.random() < 0.9 else None
            name = chance.choice(("gemm", "elementwise_kernel", "ncclKernel"))
            scene.kernel(name, start, stop, call, stream=stream)
    path = scene.write()
    assert_replay_matches(path, tolerance=0)
    changes = (
        "--speedup",
        "gemm=3",
        "--remove",
        "aten::add",
        "--no-sync",
        "--no-launch-overhead",
        "--graphs",
    )
    assert prediction(path, *changes)["predicted_ns"] > 0
    for row in rows("findings", "advise", path):
        if row["kind"] != "missing_data":
            assert 0 <= row["saving_low_ns"] <= row["saving_ns"] <= row["saving_high_ns"]
            assert row["saving_pct"] <= 100


@pytest.mark.parametrize(
    ("fault", "kernel", "factor"),
    [
        (None, "gemm", 2),
        (None, "flash", 0.25),
        (None, "gemm", 50),  # so fast that the host becomes the limit
        ("blocking_sync", "gemm", 2),
        ("exposed_communication", "nccl", 4),
        ("pageable_copy", "gemm", 3),
    ],
)
@pytest.mark.parametrize("sync_records", [True, False])
def test_a_prediction_matches_the_simulated_faster_program(
    tmp_path, fault, kernel, factor, sync_records
):
    settings = tracegen.Settings(seed=5, layers=2, fault=fault, sync_records=sync_records)
    tracegen.write(tmp_path / "trace.json", settings)
    faster = tracegen.simulate(replace(settings, slowdown=1 / factor, slowdown_kernel=kernel))
    predicted = prediction(tmp_path / "trace.json", "--speedup", f"{kernel}={factor}")
    assert predicted["predicted_ns"] == pytest.approx(faster.span_ns, rel=0.02)


def host_bound(scene):
    """Ten operators of 100 us, each with a kernel of 10 us."""
    for at in range(0, 1000, 100):
        scene.op("aten::mm", at, at + 100)
        scene.kernel("gemm", at + 95, at + 105, scene.call("cudaLaunchKernel", at + 70, at + 90))
    return scene.write()


def with_a_sync(scene):
    """A kernel, a wait for it, 300 us of host code, and another kernel."""
    scene.region("ProfilerStep#1", 0, 2000)
    scene.kernel("first", 5, 1005, scene.launch(0))
    scene.call("cudaStreamSynchronize", 10, 1008)
    scene.frame("train.py(7): log", 1008, 1308)
    scene.kernel("second", 1313, 1813, scene.launch(1308))
    scene.call("cudaStreamSynchronize", 1310, 1816)
    return scene.write()


def test_the_parts_of_a_path(scene):
    path = with_a_sync(scene)
    assert parts_us(path) == {"host": 486, "launch_latency": 8, "kernels": 1500, "sync_latency": 6}
    costs = {r["name"]: r["time_ns"] / US for r in rows("contributors", "critical-path", path)}
    assert (costs["first"], costs["second"], costs["train.py(7): log"]) == (1000, 500, 300)


def test_the_path_of_a_step_adds_up_to_its_duration(scene):
    assert sum(parts_us(with_a_sync(scene), "--step", 1).values()) == 2000


def test_the_chain_has_no_holes(scene):
    chain = rows("chain", "critical-path", with_a_sync(scene), "--chain")
    launch = ["host", "launch_latency", "kernels"]
    order = [*launch, "sync_latency", *launch, "sync_latency", "host"]
    assert [piece["part"] for piece in chain] == order
    ends = [piece["start_ns"] + piece["time_ns"] for piece in chain]
    assert [piece["start_ns"] for piece in chain] == [0, *ends[:-1]]


def test_without_the_sync_host_code_is_hidden(scene):
    # The kernels then run back to back, and the host's 486 us fit beside them.
    assert saving_us(with_a_sync(scene), "--no-sync") == pytest.approx(2000 - 1506, abs=2)


def test_a_faster_kernel_gains_nothing_in_a_host_bound_run(scene):
    answer = ask("whatif", host_bound(scene), "--speedup", "gemm=2")
    (predicted,) = answer["tables"]["prediction"]
    assert (predicted["saving_ns"], predicted["limit"]) == (5 * US, "host")
    assert any("only waits longer for the host" in note for note in answer["notes"])


def test_a_faster_operator_shortens_its_host_time_too(scene):
    assert saving_us(host_bound(scene), "--speedup", "aten::mm=2") == 9 * 50 + 5


def test_launch_overhead_is_the_time_in_launch_calls(scene):
    assert saving_us(host_bound(scene), "--no-launch-overhead") == 9 * 20


def test_changes_combine(scene):
    path = with_a_sync(scene)
    assert saving_us(path, "--speedup", "first=2", "--speedup", "second=0.5") == 0
    assert saving_us(path, "--remove", "second") == pytest.approx(505, abs=1)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_wait_between_streams_is_followed_or_said_to_be_assumed(scene, is_recorded):
    scene.kernel("producer", 5, 1005, scene.launch(0))
    record, wait = scene.call("cudaEventRecord", 2, 3), scene.call("cudaStreamWaitEvent", 4, 6)
    if is_recorded:
        event = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": record}
        kind = "Stream Wait Event"
        scene.work("cuda_sync", kind, 4, 5, wait, stream=8, cuda_sync_kind=kind, **event)
    scene.kernel("consumer", 1006, 1506, scene.launch(10), stream=8)
    scene.kernel("bystander", 25, 425, scene.launch(20), stream=9)
    path = scene.write()
    answer = ask("whatif", path, "--speedup", "producer=2")
    assert answer["tables"]["prediction"][0]["saving_ns"] == 500 * US
    assert any("1 wait between streams" in note for note in answer["notes"]) != is_recorded
    assert saving_us(path, "--remove", "bystander") == 0


def test_a_sync_waits_for_work_launched_before_the_capture(scene):
    scene.add("user_annotation", "start", 0, 1, PID)
    scene.kernel("earlier", 1, 1001)
    scene.call("cudaDeviceSynchronize", 2, 1004)
    scene.kernel("later", 1015, 1115, scene.launch(1010))
    assert parts_us(scene.write())["kernels"] == 1100


def test_a_wait_recorded_on_another_device_is_matched_by_its_stream(scene):
    scene.kernel("first", 5, 1005, scene.launch(0), device=1)
    wait = scene.call("cudaStreamSynchronize", 10, 1008)
    scene.work("cuda_sync", "Stream Sync", 11, 1007, wait, device=0, cuda_sync_kind="Stream Sync")
    scene.kernel("second", 1015, 1115, scene.launch(1010), device=1)
    assert parts_us(scene.write())["kernels"] == 1100


@pytest.mark.parametrize("value", ["gemm", "gemm=0", "gemm=-1", "=2", "gemm=fast"])
def test_a_bad_speedup_is_a_usage_error(scene, value):
    done = run("whatif", host_bound(scene), "--speedup", value, status=2)
    assert "PATTERN=FACTOR" in done.stderr


def test_a_pattern_that_names_nothing_is_an_error(scene):
    assert "'conv'" in run("whatif", host_bound(scene), "--remove", "conv", status=1).stderr


@pytest.mark.parametrize("verb", ["critical-path", "whatif"])
def test_without_gpu_work_the_answer_says_how_to_record_some(scene, verb):
    scene.op("aten::mm", 0, 10)
    answer = ask(verb, scene.write())
    assert answer["tables"]["parts"] == []
    assert any("gpuscope record" in note for note in answer["notes"])
