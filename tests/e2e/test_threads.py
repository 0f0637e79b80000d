"""A capture so large that linking and the analyses divide it between threads."""

import pytest
from harness import ask
from scene import US, Scene, pick

pytestmark = pytest.mark.threaded
STEPS, LAUNCHES_A_STEP, PACE = 10, 4000, 20
LAUNCHES = STEPS * LAUNCHES_A_STEP


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Each launch is in two operators, and its kernel takes 4 of its 20 microseconds."""
    scene = Scene(tmp_path_factory.mktemp("threads") / "trace.json")
    step_time = LAUNCHES_A_STEP * PACE
    for step in range(STEPS):
        scene.region(f"ProfilerStep#{step}", step * step_time, (step + 1) * step_time)
    for at in reversed(range(0, LAUNCHES * PACE, PACE)):
        scene.op("aten::addmm", at + 2, at + 12)
        scene.op("aten::linear", at, at + 16)
        scene.kernel("elementwise_kernel", at + 8, at + 12, scene.launch(at + 4))
    return scene.write()


def tables(trace, *words):
    one, several = (ask(*words, trace, "--no-cache", "--threads", count) for count in (1, 5))
    assert one == several
    return several["tables"]


def test_operators(trace):
    columns = "name calls launches inclusive_kernel_ns cpu_ns self_cpu_ns"
    assert pick(tables(trace, "ops")["ops"], columns) == [
        ("aten::addmm", LAUNCHES, LAUNCHES, 4 * LAUNCHES, 10 * LAUNCHES, 10 * LAUNCHES),
        ("aten::linear", LAUNCHES, 0, 4 * LAUNCHES, 16 * LAUNCHES, 6 * LAUNCHES),
    ]


def test_gaps(trace):
    culprits = tables(trace, "gaps", "--limit", 5)["culprits"]
    assert sum(row["idle_ns"] for row in culprits) == 16 * US * (LAUNCHES - 1)
    assert {row["gaps"] for row in culprits} == {LAUNCHES - 1}


def test_the_critical_path(trace):
    answer = tables(trace, "critical-path")
    costs = dict(pick(answer["contributors"], "name time_ns"))
    assert (costs["aten::addmm"], costs["aten::linear"]) == (10 * LAUNCHES, 6 * LAUNCHES)
    assert pick(answer["steps"], "period_ns") == [(LAUNCHES_A_STEP * PACE,)] * STEPS


def test_a_prediction(trace):
    (prediction,) = tables(trace, "whatif", "--speedup", "elementwise=2")["prediction"]
    assert (prediction["recorded_ns"], prediction["saving_ns"]) == (LAUNCHES * PACE * US, 0)


def test_advice(trace):
    first = tables(trace, "advise")["findings"][0]
    assert first["kind"] == "host_bound" and f"{LAUNCHES:,} launches" in first["evidence"]
