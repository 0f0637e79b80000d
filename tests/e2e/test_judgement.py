"""Small timelines, laid out by hand, whose right answer can be worked out on paper."""

import sqlite3
from contextlib import closing

import pytest
from code_objects import code_object, kernel
from harness import ask, rows, run
from ncu_reports import Launch, loads, resources, series, write_report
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


def notes(*words):
    return " ".join(ask(*words)["notes"])


def stepped(path, durations, launches=None):
    scene, at = Scene(path), 0
    for number, duration in enumerate(durations):
        scene.region(f"ProfilerStep#{number}", at, at + duration)
        for index in range(launches[number] if launches else 1):
            start = at + 10 * index
            scene.kernel("k", start + 3, start + 8, scene.launch(start))
        at += duration
    return scene.write()


def test_only_a_first_or_last_step_with_little_work_is_partial(tmp_path):
    trace = stepped(tmp_path / "trace.json", [100] * 5, [1, 4, 1, 4, 4])
    assert [row["partial"] for row in rows("steps", "steps", trace)] == [True] + [False] * 4


@pytest.mark.parametrize(("last", "is_outlier"), [(1700, False), (1800, True)])
def test_an_outlier_is_five_median_deviations_above_the_median(last, is_outlier, tmp_path):
    # The median is 1000. The deviations are 0, 0, 100, 200, 200 and more, so theirs is 150.
    trace = stepped(tmp_path / "trace.json", [1000, 800, 900, 1000, 1200, last])
    assert [row["outlier"] for row in rows("steps", "steps", trace)] == [False] * 5 + [is_outlier]


def test_a_device_synchronization_waits_for_every_stream(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("long", 3, 103, scene.launch(0), stream=1)
    scene.kernel("other", 13, 93, scene.launch(10), stream=2)
    scene.call("cudaDeviceSynchronize", 20, 106)
    scene.kernel("after", 110, 120, scene.launch(107), stream=3)
    answer = ask("whatif", scene.write(), "--speedup", "long=10")["tables"]
    assert pick(answer["prediction"], "recorded_ns predicted_ns") == [(117, 107)]


def test_whatif_counts_only_what_it_changes(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for name, at in [("wanted", 0), ("other", 100), ("wanted", 200)]:
        scene.op(name, at, at + 50)
        scene.kernel("k", at + 13, at + 33, scene.launch(at + 10))
    changes = rows("changes", "whatif", scene.write(), "--speedup", "wanted=2")
    assert pick(changes, "count gpu_ns host_ns") == [(2, 40, 100)]
    assert "This cuts 30.0 µs of GPU work but saves 10.0 µs" in notes(
        "whatif", scene.path, "--speedup", "k=2"
    )


def test_the_path_changes_thread_where_the_first_one_last_did_something(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.op("forward", 0, 40)
    scene.kernel("a", 3, 10, scene.launch(0))
    scene.op("backward", 90, 110, tid=2)
    scene.kernel("b", 103, 110, scene.launch(100, tid=2))
    chain = rows("chain", "critical-path", scene.write(), "--chain")
    host = [row for row in chain if row["part"] == "host"]
    assert pick(host, "thread start_ns time_ns") == [(1, 3, 37), (2, 40, 61)]


def test_a_rank_waits_in_each_of_a_steps_collectives(tmp_path):
    for rank, arrivals in enumerate([(10, 110), (40, 130)]):
        scene = Scene(tmp_path / f"rank{rank}.json")
        scene.region("ProfilerStep#1", 0, 200)
        for arrival, end in zip(arrivals, (50, 150), strict=True):
            scene.kernel("ncclKernel_AllReduce", arrival, end, scene.launch(arrival - 3))
        scene.write()
    assert pick(rows("steps", "ranks", tmp_path), "rank wait_ns") == [(0, 50), (1, 0)]
    assert "passes the filters" not in notes("kernels", tmp_path)
    assert "No GPU work passes the filters." in notes("kernels", tmp_path, "--stream", 9)


def test_a_job_counts_the_ranks_that_stand_out_in_a_step(tmp_path):
    for rank in range(5):
        scene = Scene(tmp_path / f"rank{rank}.json")
        scene.region("ProfilerStep#1", 0, 200)
        scene.kernel("k", 3 + rank, rank + (150 if rank == 3 else 50), scene.launch(0))
        scene.write()
    assert pick(rows("job_steps", "ranks", tmp_path), "ranks compute_ns outliers") == [(5, 47, 1)]


def test_what_is_unknown_sorts_after_what_is_known(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for at, shape in enumerate([{}, {"registers per thread": 8}, {}, {"registers per thread": 8}]):
        scene.kernel("k", 10 * at, 10 * at + 5, **shape)
    for order in (1, -1):
        scene.events = scene.events[::order]
        for at, event in enumerate(scene.events):
            event["ts"] = 1000 + 10 * at
        configs = rows("configs", "kernels", scene.write(), "--by", "config")
        assert [row["registers"] for row in configs] == [8, None]


def test_summary_lists_the_operators_that_launch_most(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.op("launches nothing", 0, 5)
    for index in range(1, 8):
        at = 100 * index
        scene.op(f"op{index}", at, at + 5)
        scene.kernel("k", at + 3, at + 3 + index, scene.launch(at))
    names = [row["name"] for row in rows("ops", "summary", scene.write())]
    assert names == ["op7", "op6", "op5", "op4", "op3"]


def test_a_function_called_kernel_goes_by_its_innermost_namespace(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("void internal::gemvx::kernel<int>(int)", 0, 9)
    scene.kernel("kernel(int)", 10, 15)
    names = [row["short_name"] for row in rows("kernels", "kernels", scene.write())]
    assert names == ["gemvx::kernel", "kernel"]


def test_a_graph_has_the_id_that_the_capture_gives_it(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for at, arguments in [(0, {"graph id": 42}), (100, {})]:
        call = scene.call("cudaGraphLaunch", at, at + 2)
        scene.kernel("a", at + 5, at + 20, call, **arguments)
        scene.kernel("b", at + 21, at + 30 - at // 50, call, **arguments)
    assert [row["graph_id"] for row in rows("graphs", "graphs", scene.write())] == [42, None]


def test_allocations_with_no_thread_pass_by_their_time(tmp_path):
    path = tmp_path / "run.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (0, 5000, 0);
            CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS
                (start, deviceId, address, bytes, memKind, memoryOperationType);
            INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES
                (1000, 0, 16, 100, 2, 0), (3000, 0, 32, 200, 2, 0);""")

    def sizes(*filters):
        return sorted(row["size_bytes"] for row in rows("allocations", "memory", path, *filters))

    assert (sizes(), sizes("--to", "2us"), sizes("--from", "2us")) == ([100, 200], [100], [200])


@pytest.mark.parametrize(
    ("targets", "wavefront", "waves"),
    [
        ("gfx90a gfx940 gfx941 gfx942", 64, 2),  # 2 groups of 4 waves in 64 KiB, on 4 SIMDs
        ("gfx950", 64, 5),  # 5 in 160 KiB
        ("gfx1030 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201", 32, 8),
    ],
)
def test_waves_that_the_lds_allows(targets, wavefront, waves, tmp_path):
    needs = {"group_segment_fixed_size": 32768, "max_flat_workgroup_size": 256, "vgpr_count": 16}
    needs |= {"wavefront_size": wavefront, "workgroup_processor_mode": 1}
    for target in targets.split():
        (tmp_path / target).write_bytes(code_object([kernel("k", **needs)], target))
        assert rows("kernels", "resources", tmp_path / target)[0]["waves_per_simd"] == waves


def test_a_grid_smaller_than_the_device_is_named(tmp_path):
    metrics = loads(5, 5) | resources(32) | {"launch__waves_per_multiprocessor": 0.01}
    report = write_report(tmp_path, Launch(metrics=metrics, grid=(8, 1, 1)))
    text = " ".join(run("inspect", "add", report).stdout.split())
    assert "The grid has 8 blocks for 108 multiprocessors." in text
    # 8 blocks of 256 threads fit on each, and ncu rounds its own figure.
    assert rows("kernels", "occupancy", report)[0]["waves"] == pytest.approx(8 / (8 * 108))


def test_the_picture_of_pm_sampling_says_how_long_the_launch_took(tmp_path):
    metrics = {"pmsampling:sm__cycles_active.avg": series(5, 10, [1, 2])}
    report = write_report(tmp_path, Launch(metrics=metrics, duration=1500))
    run("pm", report, "--output", tmp_path / "pm.html")
    assert "1.50 µs under ncu" in (tmp_path / "pm.html").read_text()
