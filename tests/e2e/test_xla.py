"""JAX's and TensorFlow's profiles, in both of their forms."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
import xla_files as xla
from harness import ask, capture, rows, run, warning_counts
from ncu_reports import message
from xla_files import OPERATORS, STEP_NS, Event, Planes

Writer = Callable[[Planes], bytes]
in_both_forms = pytest.mark.parametrize("write", [xla.xplane, xla.trace_json])
STREAM = (13, "Stream #13(Compute,MemcpyH2D)")


@in_both_forms
def test_launches_have_their_operator_its_jax_name_a_source_line_and_a_step(write: Writer) -> None:
    query = "SELECT name, op, module, source, step, duration_ns, device, stream, grid_x, "
    query += "registers, shared_bytes FROM launches ORDER BY start_ns"
    found = rows("result", "sql", query, "-", stdin=write(xla.generate()))
    assert [tuple(row.values()) for row in found] == [
        (kernel, op, scope, "train.py(12): step", step, duration, 1, 13, 40, 64, 3072)
        for step in range(3)
        for kernel, op, scope, duration in OPERATORS
    ]


@in_both_forms
def test_steps_and_copies(write: Writer) -> None:
    data = write(xla.generate())
    steps = rows("steps", "steps", "-", stdin=data)
    assert [(row["duration_ns"], row["launches"]) for row in steps] == [(STEP_NS, 2)] * 3
    (copies,) = rows("kinds", "transfers", "-", stdin=data)
    assert (copies["kind"], copies["count"], copies["total_ns"]) == ("HtoD", 3, 3 * xla.COPY_NS)


@in_both_forms
def test_the_kernels_of_one_graph_launch_keep_their_own_operators(write: Writer) -> None:
    planes = xla.generate(steps=1)
    for event in planes["/device:GPU:1"][STREAM][1:]:
        event.stats["correlation_id"] = 50
    host = [Event("cuGraphLaunch", 5000, 900, {"correlation_id": 50})]
    planes["/host:CPU"] = {(77, "python"): host}
    found = rows("ops", "ops", "-", stdin=write(planes))
    assert {row["name"]: row["self_kernel_ns"] for row in found if row["launches"]} == {
        op: duration for _, op, _, duration in OPERATORS
    }


@in_both_forms
def test_tensorflow_nodes_are_operators_of_their_type(write: Writer) -> None:
    node, ids = "dense/MatMul:MatMul", {"correlation_id": 1}
    host = [Event(node, 100, 900), Event("gemm", 200, 50, {**ids}), Event("a/b:Reshape", 2000, 10)]
    host.append(Event("data/load: all", 0, 5000))
    planes = {
        "/device:GPU:0": {STREAM: [Event("gemm", 400, 700, {**ids, "level 0": node})]},
        "/host:CPU": {(77, "python"): host},
    }
    query = "SELECT kind, name FROM ranges ORDER BY name"
    found = rows("result", "sql", query, "-", stdin=write(planes))
    assert [tuple(row.values()) for row in found] == [
        ("operator", "MatMul"),
        ("operator", "Reshape"),
        ("region", "data/load: all"),
        ("module", "dense/MatMul"),
    ]


@in_both_forms
def test_what_is_left_unread_is_counted(write: Writer) -> None:
    events = [Event("something", 10, 20)] * 2
    answer = ask("summary", "-", stdin=write(xla.generate() | {"/host:NIC": {(1, "rx"): events}}))
    assert answer["warnings"] == []
    assert any("(2): /host:NIC" in note for note in answer["notes"])
    renamed = write({"/device:GPU:0": {(1, "Queue 1"): events}})
    assert warning_counts(ask("summary", "-", stdin=renamed)) == {"unread_gpu_work": 2}
    of_tpus = write({"/device:TPU:0": {(1, "XLA Ops"): events}})
    assert "TPUs" in run("summary", "-", stdin=of_tpus, status=1).stderr


def test_dropped_events_are_warned_about() -> None:
    data = xla.xplane(xla.generate()) + message((3, "Too many activity events, 70 dropped"))
    assert "missing_gpu_work" in warning_counts(ask("kernels", "-", stdin=data))


def write_profile(folder: Path, hosts: int) -> None:
    """As jax.profiler.trace leaves it."""
    session = folder / "plugins/profile/2025_01_02_03_04_05"
    session.mkdir(parents=True)
    for host in range(hosts):
        planes = xla.generate(seed=50 * host)
        (session / f"node{host}.xplane.pb").write_bytes(xla.xplane(planes, f"node{host}"))
        (session / f"node{host}.trace.json.gz").write_bytes(gzip.compress(xla.trace_json(planes)))
    (session / "perfetto_trace.json.gz").write_bytes(gzip.compress(xla.trace_json(planes)))


@pytest.mark.parametrize("hosts", [1, 2])
def test_a_profile_folder_opens_as_it_is(hosts: int, tmp_path: Path) -> None:
    write_profile(tmp_path, hosts)
    answer = ask("summary", tmp_path)
    assert answer["warnings"] == []
    assert [row["rank"] for row in answer["tables"]["devices"]] == list(range(hosts))
    assert [row["format"] for row in answer["tables"]["recorded"]] == ["XPlane profile"] * hosts


@pytest.mark.parametrize("name", ["gtx1080ti-xla", "mi300-jax-8gpu"])
def test_a_real_xplane_beside_its_json_is_one_capture(name: str, tmp_path: Path) -> None:
    xplane = capture(f"xplane/{name}.xplane.pb")
    for path in (xplane, capture(f"xla-json/{name}.trace.json.gz")):
        shutil.copy(path, tmp_path)
    assert rows("devices", "summary", tmp_path) == rows("devices", "summary", xplane)
