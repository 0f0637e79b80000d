"""Writes Nsight Compute reports with known contents, and timelines to put beside them.

test_ncu_peers.py checks that NVIDIA's own reader finds the same contents in them.
"""

import json
import struct
from dataclasses import dataclass, field

OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
THREAD, PROCESS = 77, 4242


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """A protobuf message of (number, value) pairs. Bytes are an inner message."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [varint(number << 3), varint(value)]
        elif isinstance(value, float):
            parts += [varint(number << 3 | 1), struct.pack("<d", value)]
        elif value is not None:
            data = value.encode() if isinstance(value, str) else value
            parts += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(parts)


def sized(data):
    return struct.pack("<I", len(data)) + data


@dataclass
class Instances:
    """A metric with (key, value) parts. Those of a sampled one are keyed by their time."""

    parts: list
    total: object = None
    is_sampled: bool = False


def series(start, step, values):
    return Instances([(start + i * step, float(v)) for i, v in enumerate(values)], is_sampled=True)


@dataclass
class Rule:
    identifier: str
    text: str
    gain: float | None = None
    is_global: bool = True


@dataclass
class Launch:
    name: str = "add(float *)"
    duration: int | float | None = 1000
    metrics: dict = field(default_factory=dict)
    grid: tuple = (1080, 1, 1)
    block: tuple = (256, 1, 1)
    kind: str = "kernel"
    symbol: str = ""
    stream: int = 7
    pushed: tuple = ()
    spans: tuple = ()
    other_threads_pushed: tuple = ()
    pushes_are_process_wide: bool = False
    rules: tuple = ()
    cubin: bytes = b""
    files: dict = field(default_factory=dict)

    def all_metrics(self):
        duration = {} if self.duration is None else {"gpu__time_duration.sum": float(self.duration)}
        return A100 | duration | self.metrics


A100 = {
    "device__attribute_display_name": "Generated A100",
    "device__attribute_device_index": 0,
    "device__attribute_compute_capability_major": 8,
    "device__attribute_compute_capability_minor": 0,
    "device__attribute_multiprocessor_count": 108,
}


def loads(compute, memory, **units):
    """ncu's two throughputs, and the share of its peak that each named counter reached."""
    named = {"sm__throughput": compute, "gpu__compute_memory_throughput": memory} | units
    return {name + OF_PEAK: float(percent) for name, percent in named.items()}


def resources(registers, static=0, dynamic=0):
    return {
        "launch__registers_per_thread": registers,
        "launch__shared_mem_per_block_static": static,
        "launch__shared_mem_per_block_dynamic": dynamic,
    }


def typed(value):
    return None if value is None else message(({str: 1, float: 3, int: 5}[type(value)], value))


def metric(name_index, value):
    if not isinstance(value, Instances):
        return message((1, name_index), (2, typed(value)))
    parts = [(3, message((1, typed(key)), (2, typed(part)))) for key, part in value.parts]
    return message((1, name_index), (2, typed(value.total)), *parts, (4, int(value.is_sampled)))


def rule_result(rule):
    gain = None if rule.gain is None else message((1, 1 + rule.is_global), (2, float(rule.gain)))
    item = message((1, message((1, rule.text), (2, 4))), (10, gain))
    return message((1, rule.identifier), (2, f"About {rule.identifier}"), (3, message((1, item))))


def nvtx_state(launch):
    def thread(tid, names):
        domain = message((1, 0), *[(3, message((1, name))) for name in names])
        return 2, message((1, tid), (2, domain))

    spans = [(3, message((1, i), (2, name))) for i, name in enumerate(launch.spans)]
    return message(
        (1, message((1, 0), (2, "<default domain>"))),
        thread(THREAD + 1, launch.other_threads_pushed),
        thread(THREAD, launch.pushed),
        (3, message((1, 0), *spans)),
        (5, int(launch.pushes_are_process_wide)),
    )


# The fields of: a block's count of this kind; a result's metrics, rules, NVTX state and stream.
KINDS = {
    "kernel": (2, 13, 19, 21, 23),
    "range": (7, 4, 20, 10, None),
    "cmdlist": (8, 4, 21, 10, 12),
    "graph": (9, 4, 22, 10, 12),
}


def module(launch: Launch) -> bytes:
    files = message(*[(1, message((1, path), (2, text))) for path, text in launch.files.items()])
    return message((1, 1), (4, launch.cubin), (8, files)) if launch.cubin else b""


def result(launch, names):
    _, metrics, rules, nvtx, stream = KINDS[launch.kind]
    fields = [(1, THREAD), (2, 1), (nvtx, nvtx_state(launch))]
    fields += [(stream, launch.stream)] if stream else []
    if launch.kind == "kernel":
        sizes = [message(*enumerate(size, 1)) for size in ((0, 0, 0), launch.grid, launch.block)]
        fields += [(3, 1), (4, 1), (5, launch.symbol), (6, launch.name.split("(")[0])]
        fields += [(7, launch.name), (8, 3), *enumerate(sizes, 9), (15, module(launch))]
    for name, value in launch.all_metrics().items():
        fields.append((metrics, metric(names.setdefault(name, len(names)), value)))
    return message(*fields, *[(rules, rule_result(rule)) for rule in launch.rules])


def block(entries=(), counted_by=2, strings=(), session=None):
    payload = b"".join(map(sized, entries))
    table = message(*[(1, string) for string in strings]) if strings else None
    process = message((1, PROCESS), (2, "host"), (3, "app"))
    fields = (counted_by, len(entries)), (3, session), (4, table), (5, len(payload)), (6, process)
    return sized(message(*fields)) + payload


def pieces(*launches, version=7, names_come_last=False):
    """The start of a report, then a block for each launch."""
    names = {}
    session = message((1, PROCESS), (8, message((1, "Nsight Compute"), (2, "2025.1.0 (x)"))))
    made = [b"NVR\0" + sized(message((1, version))) + block(session=session)]
    for launch in launches:
        known = len(names)
        entry = result(launch, names)
        new = [] if names_come_last else list(names)[known:]
        made.append(block([entry], KINDS[launch.kind][0], new))
    return [*made, block(strings=list(names))] if names_come_last else made


def write_report(folder, *launches, name="run.ncu-rep", **options):
    path = folder / name
    path.write_bytes(b"".join(pieces(*launches, **options)))
    return path


def write_timeline(folder, *kernels):
    """A PyTorch trace of an A100, with a 50 us launch for each (name, arguments) pair."""
    usual = {"device": 0, "stream": 7, "grid": [1080, 1, 1], "block": [256, 1, 1]}
    usual |= {"registers per thread": 32, "shared memory": 0}
    events = [
        {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 100 * i, "dur": 50}
        | {"args": usual | arguments}
        for i, (name, arguments) in enumerate(kernels, 1)
    ]
    gpu = {"id": 0, "name": "Generated A100", "computeMajor": 8, "computeMinor": 0, "numSms": 108}
    path = folder / "trace.json"
    path.write_text(json.dumps({"deviceProperties": [gpu], "traceEvents": events}))
    return path
