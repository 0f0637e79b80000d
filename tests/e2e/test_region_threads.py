"""Regions that hold for other threads than their own."""

from harness import rows
from scene import Scene, pick
from test_nsys_export import KERNELS, on_gpu, on_host, write_export


def training_step(tmp_path, op):
    """Thread 2 launches twice under `op`, while thread 1 is inside the region `backward`."""
    scene = Scene(tmp_path / "trace.json")
    scene.region("forward", 0, 10)
    scene.op("aten::mm", 1, 5)
    scene.kernel("gemm", 5, 15, scene.launch(2))
    scene.region("backward", 10, 100)
    scene.op(op, 20, 60, tid=2)
    scene.kernel("gemm", 25, 45, scene.launch(21, tid=2))
    scene.region("hook", 40, 50, tid=2)
    scene.kernel("gemm", 45, 75, scene.launch(41, tid=2))
    return scene.write()


def test_a_region_owns_what_autograd_launches_meanwhile(tmp_path):
    trace = training_step(tmp_path, "autograd::engine::evaluate_function: MmBackward0")
    found = pick(rows("regions", "regions", trace), "name launches kernel_ns")
    assert found == [("backward", 2, 50), ("hook", 1, 30), ("forward", 1, 10)]
    tree = pick(rows("tree", "regions", trace, "--tree"), "depth name self_kernel_ns")
    assert tree == [(0, "backward", 20), (1, "hook", 30), (0, "forward", 10)]
    assert rows("kernels", "kernels", trace, "--region", "backward")[0]["launches"] == 2
    paths = rows("result", "sql", "SELECT regions FROM launches ORDER BY start_ns", trace)
    assert [row["regions"] for row in paths] == ["forward", "backward", "backward/hook"]


def test_a_region_does_not_own_what_another_thread_launches_by_itself(tmp_path):
    found = rows("regions", "regions", training_step(tmp_path, "aten::copy_"))
    assert pick(found, "name launches") == [("hook", 1), ("forward", 1), ("backward", 0)]


def test_a_start_end_range_holds_for_its_whole_process_and_no_other(tmp_path):
    launches = [(9, 1, 100), (9, 2, 200), (9, 2, 950), (8, 3, 300)]
    export = write_export(
        tmp_path / "run.sqlite",
        **{KERNELS: [on_gpu(at + 5, at + 15, p, 0, at, demangledName=0) for p, _, at in launches]},
        CUPTI_ACTIVITY_KIND_RUNTIME=[
            on_host(at, at + 1, correlationId=at, nameId=2) | {"globalTid": p << 24 | thread}
            for p, thread, at in launches
        ],
        NVTX_EVENTS=[
            on_host(50, 900, eventType=kind, text=text) | {"globalTid": 9 << 24 | 1}
            for kind, text in [(60, "start/end"), (59, "push/pop")]
        ],
    )
    found = pick(rows("regions", "regions", export), "name launches")
    assert found == [("start/end", 2), ("push/pop", 1)]
    assert rows("kernels", "kernels", export, "--region", "start/end")[0]["launches"] == 2
