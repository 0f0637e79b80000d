"""A generated JAX profile, as an XPlane and as the JSON that XLA makes of it."""

import json
from dataclasses import dataclass, field
from typing import Any

from ncu_reports import message
from planted import SECRET

SHAPE = "regs:64 static_shared:1024 dynamic_shared:2048 grid:40,2,1 block:128,1,1 occ_pct:50"
# Each step runs these: the kernel, its HLO operator, that one's name in JAX, and its nanoseconds.
OPERATORS = [
    ("gemm_fusion_dot_6", "gemm_fusion_dot.6", "jit(step)/dense/dot_general", 7001),
    ("loop_tanh_fusion", "loop_tanh_fusion", "jit(step)/dense/tanh", 2003),
]
STEP_NS, COPY_NS = 100_000, 1500


@dataclass
class Event:
    name: str
    start: int
    duration: int
    stats: dict[str, int | str] = field(default_factory=dict)


# By plane, then by a line's id and name.
Planes = dict[str, dict[tuple[int, str], list[Event]]]


def generate(steps: int = 3, gpu: int = 1, seed: int = 0) -> Planes:
    host: list[Event] = []
    stream: list[Event] = []
    for step in range(steps):
        at = 1000 + step * STEP_NS
        host.append(Event("train", at, STEP_NS, {"step_num": step}))
        host.append(Event("$train.py:12 step", at + 10, STEP_NS - 20))
        host.append(Event("PjitFunction(step)", at + 100, 60_000))
        copy: dict[str, int | str] = {"correlation_id": len(stream) + 1}
        copy["memcpy_details"] = "kind_src:pageable kind_dst:device size:4096 dest:1 async:1"
        host.append(Event("MemcpyH2D", at + 200, 900, copy))
        stream.append(Event("MemcpyH2D", at + 2000, COPY_NS, copy))
        for i, (kernel, op, scope, duration) in enumerate(OPERATORS):
            call, ids = (
                at + 10_000 + 20_000 * i + 37 * seed * i,
                {"correlation_id": len(stream) + 1},
            )
            host.append(Event(kernel, call, 3000, {**ids}))
            stats = {"hlo_op": op, "hlo_module": "jit_step", "name": scope, "kernel_details": SHAPE}
            stream.append(Event(kernel, call + 4000, duration + seed, {**ids, **stats}))
    return {
        "/device:GPU:0": {},
        f"/device:GPU:{gpu}": {
            (13, "Stream #13(Compute,MemcpyH2D)"): stream,
            (99, "XLA Ops"): stream,
        },
        "/host:CPU": {(77, "python"): host},
    }


def plane(name: str, lines: dict[tuple[int, str], list[Event]], **own: int | str) -> bytes:
    """The lines start at a date, which overflows in picoseconds."""
    events: dict[str, int] = {}
    names: dict[str, int] = {}

    def number(table: dict[str, int], text: str) -> int:
        return table.setdefault(text, len(table))  # from 0, which protobuf leaves out

    def stat(key: str, value: int | str) -> bytes:
        typed = (4, value or None) if isinstance(value, int) else (5, value)
        if key == "hlo_op":
            typed = (7, number(names, str(value)))
        return bytes(message((1, number(names, key) or None), typed))

    def event(each: Event) -> bytes:
        times = (2, each.start * 1000), (3, each.duration * 1000)
        stats = [(4, stat(*pair)) for pair in each.stats.items()]
        return bytes(message((1, number(events, each.name) or None), *times, *stats))

    fields = [
        (3, message((1, tid), (2, title), (3, 17 * 10**17), *((4, event(each)) for each in line)))
        for (tid, title), line in lines.items()
    ]
    stats = [(6, stat(*pair)) for pair in own.items()]
    for place, table in ((4, events), (5, names)):
        fields += [
            (place, message((1, i or None), (2, message((2, key))))) for key, i in table.items()
        ]
    return bytes(message((1, message((2, name), *fields, *stats))))


def xplane_pieces(planes: Planes, host: str = SECRET) -> list[bytes]:
    pieces = [
        plane(name, lines, gpu_device_name="Generated H100") for name, lines in planes.items()
    ]
    environment = plane("Task Environment", {}, command_line_args=SECRET)
    return [*pieces, environment, message((3, f"cannot open {SECRET}")), message((4, host))]


def xplane(planes: Planes, host: str = SECRET) -> bytes:
    return b"".join(xplane_pieces(planes, host))


def trace_json(planes: Planes) -> bytes:
    labels: list[dict[str, Any]] = []
    slices: list[dict[str, Any]] = []
    for pid, (name, lines) in enumerate(planes.items(), 701):
        labels.append({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}})
        for (tid, title), line in lines.items():
            place = {"pid": pid, "tid": tid}
            labels.append({"ph": "M", **place, "name": "thread_name", "args": {"name": title}})
            slices += [
                {"ph": "X", **place, "ts": each.start / 1000, "dur": each.duration / 1000}
                | {"name": each.name, "args": {key: str(v) for key, v in each.stats.items()}}
                for each in line
            ]
    document = {"metadata": {"command": SECRET}, "traceEvents": [*labels, *slices, {}]}
    return json.dumps(document, separators=(",", ":")).encode()
