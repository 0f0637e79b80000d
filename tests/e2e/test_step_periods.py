"""What is a step, what an engine says of it, and how long the user waits for it."""

import pytest
from harness import ask, capture, rows
from scene import Scene, pick


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "trace.json")


def steps_of(scene, columns, *options):
    return pick(rows("steps", "steps", scene.write(), *options), columns)


def test_a_host_that_runs_ahead_has_the_period_of_the_gpu(scene):
    scene.kernel("left_over", 0, 300)
    lengths = [900, 900, 900, 1800, 900, 900]
    for i, length in enumerate(lengths):
        scene.region(f"ProfilerStep#{i}", 100 * i, 100 * i + 90)
        start = 300 + sum(lengths[:i])
        scene.kernel("k", start, start + length, scene.launch(100 * i + 5))
    assert steps_of(scene, "period_ns duration_ns idle_ns outlier") == [
        (length, 90, 0, length > 900) for length in lengths
    ]
    periods = rows("result", "sql", "select period_ns from steps", scene.path)
    assert pick(periods, "period_ns") == [(length,) for length in lengths]


def test_a_period_holds_the_host_time_before_and_between_steps(scene):
    for i in range(3):
        scene.region(f"ProfilerStep#{i}", 1000 * i, 1000 * i + 800)
        scene.kernel("k", 1000 * i + 710, 1000 * i + 750, scene.launch(1000 * i + 700))
    assert steps_of(scene, "period_ns") == [(800,), (1000,), (1000,)]


def test_steps_that_the_schedule_skipped_are_in_no_period(scene):
    for number, start in [(3, 0), (4, 100), (8, 5000), (9, 5100)]:
        scene.region(f"ProfilerStep#{number}", start, start + 100)
        scene.kernel("k", start + 10, start + 50, scene.launch(start + 5))
    assert steps_of(scene, "period_ns") == [(100,)] * 4


@pytest.mark.parametrize("copy_ends, period", [(12, 500), (8999, 9500)])
def test_a_wait_behind_work_that_the_file_lacks_is_no_part_of_the_step(scene, copy_ends, period):
    """But a wait for the step's own copy on another stream is."""
    scene.region("ProfilerStep#1", 0, 100)
    scene.copy("HtoD", 10, copy_ends, 64, scene.launch(5), stream=9)
    for start in (9000, 9250):
        scene.kernel("k", start, start + 250, scene.launch(20))
    scene.kernel("k", 9500, 9500, scene.launch(30))
    ((found, idle),) = steps_of(scene, "period_ns idle_ns")
    assert found == period and idle <= 1


@pytest.mark.parametrize(
    "name, count",
    [("iteration", 3), ("cub::DeviceScan", 0), ("ncclAllReduce", 0), ("DecoderLayer", 0)],
)
def test_the_ranges_of_libraries_and_layers_are_no_steps(scene, name, count):
    for i in range(3):
        scene.region(name, 100 * i, 100 * i + 90)
        scene.kernel(f"k{i}", 100 * i + 10, 100 * i + 80, scene.launch(100 * i + 5))
    assert len(steps_of(scene, "step")) == count


@pytest.mark.parametrize("has_regions", [False, True])
@pytest.mark.parametrize("long_kernel, count", [(100, 4), (5000, 0)])
def test_steps_hold_most_of_the_time(scene, has_regions, long_kernel, count):
    scene.kernel("build", 5, 5 + long_kernel, scene.launch(0))
    for start in range(6000, 6400, 100):
        if has_regions:
            scene.region("sort", start, start + 90)
        scene.kernel("histogram", start + 10, start + 40, scene.launch(start + 1))
        scene.kernel("sweep", start + 40, start + 80, scene.launch(start + 3))
    assert len(steps_of(scene, "step")) == count


LAYER = ["rms_norm", "qkv_gemm", "flash_attention", "out_gemm", "rms_norm", "mlp_gemm"]
PASS = ["embedding", *LAYER * 8, "head_gemm"]


@pytest.mark.parametrize(
    "launch, passes, count",
    [("eager", 1, 0), ("eager", 4, 4), ("graph", 1, 0), ("graph", 2, 2), ("no call", 3, 3)],
)
def test_without_annotations_a_step_is_a_pass_and_never_a_layer(scene, launch, passes, count):
    for at in range(0, 1000 * passes, 1000):
        graph = scene.call("cudaGraphLaunch", at, at + 1) if launch == "graph" else 900 + at
        for i, name in enumerate(PASS):
            call = scene.launch(at + 10 * i) if launch == "eager" else graph
            scene.kernel(name, at + 10 * i + 5, at + 10 * i + 14, call)
    assert steps_of(scene, "launches") == [(len(PASS),)] * count


@pytest.mark.parametrize(
    "name, batch",
    [
        ("execute_context_2(700)_generation_0(0)", ("prefill", 700, 2)),
        ("execute_context_0(0)_generation_8(8_1)", ("decode", 8, 8)),
        ("execute_context_1(100)_generation_3(3)", ("mixed", 103, 4)),
        (
            "execute_9_context_1(sq6sk10sqsq36sqsk60)_generation_3(sq3sk90sqsq3sqsk90)",
            ("mixed", 9, 4),
        ),
        ("execute_new_2_cached_0", ("prefill", None, 2)),
        ("execute_new_1_cached_5", ("mixed", None, 6)),
        ("step[EXTEND bs=3 toks=900]", ("prefill", 900, 3)),
        ("step[DECODE bs=16]", ("decode", 16, 16)),
        ("step[DECODE bs=16 g_sq=32 g_sqsk=4096]", ("decode", 32, 16)),
        ("step[TARGET_VERIFY bs=4]", ("decode", None, 4)),
        ("step[MIXED bs=5]", ("mixed", None, 5)),
        ("step[MIXED bs=2 c=1 g=1 c_sq=5 c_sk=8 g_sq=1 g_sk=12]", ("mixed", 6, 2)),
        ("[Executor] _forward_step 7: 0 ctx reqs, 12 gen reqs", ("decode", 12, 12)),
        ("[Executor] _forward_step 7: 2 ctx reqs, 0 gen reqs", ("prefill", None, 2)),
        ("[Executor] _forward_step 7: 2 ctx reqs, 300 ctx tokens, 4 gen reqs", ("mixed", 304, 6)),
        ("execute_context_0(0)_generation_0(0)", None),
        ("step[IDLE bs=0]", None),
        ("execute_model", None),
        ("execute_context_99999999999999999999(1)_generation_1(1)", None),
    ],
)
def test_what_engines_say_of_a_batch(scene, name, batch):
    scene.region(name, 0, 100)
    scene.kernel("k", 10, 50, scene.launch(5))
    assert steps_of(scene, "phase tokens requests") == ([batch] if batch else [])


def test_an_engines_step_takes_what_follows_it_until_the_next_annotation(scene):
    scene.region("execute_context_1(64)_generation_0(0)", 0, 100)
    scene.region("step[EXTEND bs=1 toks=64]", 10, 90)
    scene.region("execute_context_0(0)_generation_1(1)", 200, 250)
    scene.region("execute_context_0(0)_generation_0(0)", 300, 310)
    scene.region("execute_context_0(0)_generation_1(1)", 900, 950)
    for at in (20, 150, 210, 400, 910, 990):
        scene.kernel(f"k{at}", at + 5, at + 10, scene.launch(at))
    assert steps_of(scene, "step duration_ns period_ns launches") == [
        (1, 100, 160, 2),
        (2, 50, 90, 1),
        (3, 50, 100, 2),
    ]
    assert steps_of(scene, "step", "--phase", "decode") == [(2,), (3,)]
    kernels = rows("kernels", "kernels", scene.path, "--phase", "prefill")
    assert {row["name"] for row in kernels} == {"k20", "k150"}


def test_a_profilers_step_takes_the_batch_of_the_one_annotation_inside_it(scene):
    scene.region("ProfilerStep#4", 0, 100)
    scene.region("step[DECODE bs=2]", 10, 90)
    scene.region("ProfilerStep#5", 100, 200)
    scene.region("step[DECODE bs=2]", 110, 140)
    scene.region("step[DECODE bs=3]", 150, 190)
    scene.kernel("k", 30, 40, scene.launch(20))
    assert steps_of(scene, "step phase tokens") == [(4, "decode", 2), (5, None, None)]


def test_a_larger_batch_is_no_outlier(scene):
    batches = [(4, 50)] * 4 + [(64, 400)] + [(4, 50), (4, 300), (4, 50)]
    at = 0
    for size, length in batches:
        scene.region(f"step[DECODE bs={size}]", at, at + length)
        scene.kernel("k", at + 5, at + length, scene.launch(at))
        at += length
    assert [step for step, slow in steps_of(scene, "step outlier") if slow] == [7]


def test_real_graph_replays_have_the_pace_of_the_gpu():
    steps = ask("steps", capture("advice/graphs-after.json.gz"))["tables"]["steps"]
    for period, duration in pick(steps[:4], "period_ns duration_ns"):
        assert 895 < period < 910 and duration < 300
    assert rows("steps", "steps", capture("reported/phantom-steps.sqlite")) == []
