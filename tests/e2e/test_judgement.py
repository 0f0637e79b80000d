"""Small timelines, laid out by hand, whose right answer can be worked out on paper."""

from harness import rows
from scene import Scene, pick


def causes(scene):
    return dict(pick(rows("causes", "gaps", scene.write()), "cause idle_ns"))


def test_a_wait_explains_later_gaps_until_the_time_lost_in_it_is_used_up(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("first", 3, 103, scene.launch(0))
    scene.call("cudaDeviceSynchronize", 5, 105)
    for name, at in [("second", 162), ("third", 234), ("fourth", 306)]:
        scene.kernel(name, at + 3, at + 13, scene.launch(at))
    # Each gap is 60 µs up to its launch, and 2 µs after it. The wait cost the host 100 µs.
    assert causes(scene) == {"sync": 100, "host": 80, "launch_latency": 6}


def test_a_wait_that_finds_the_gpu_idle_explains_nothing(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("first", 3, 13, scene.launch(0))
    scene.call("cudaDeviceSynchronize", 20, 22)
    scene.kernel("second", 75, 85, scene.launch(72))
    assert causes(scene) == {"host": 60, "launch_latency": 2}
