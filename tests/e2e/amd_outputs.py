"""A generated ROCm run as rocprofv3's JSON and Perfetto output, rocprof's JSON, and an rpd file."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from ncu_reports import message
from planted import SECRET
from rocm_files import GPU_DETAILS, HOST_AGENT, Dispatch, Run, volume
from specimens import database_from

KINDS = [
    {"kind": "NONE", "operations": []},
    {"kind": "HIP_RUNTIME_API", "operations": ["hipFree", "hipMemcpyAsync", "hipLaunchKernel"]},
    {"kind": "MARKER_CORE_API", "operations": ["roctxMarkA", "roctxRangePushA"]},
    {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_DEVICE"]},
    {"kind": "MEMORY_ALLOCATION", "operations": ["MEMORY_ALLOCATION_ALLOCATE", "MEMORY_FREE"]},
]
MARKER_IDS = 10**9


def rocprofv3_process(run: Run, traced: bool = True) -> dict[str, Any]:
    """Without `traced`, the run only collected counters."""
    kernels = {each.name: each for each in run.dispatches}
    counters = sorted({name for each in run.dispatches for name in each.counters})

    def agent(node: int) -> dict[str, int]:
        return {"handle": 500 + node}

    def record(start: int, end: int, call: int, **more: Any) -> dict[str, Any]:
        ids = {"thread_id": run.pid, "correlation_id": {"internal": call, "external": 0}}
        return {"size": 184, **ids, "start_timestamp": start, "end_timestamp": end, **more}

    def dispatch(each: Dispatch) -> dict[str, Any]:
        info = {
            "agent_id": agent(run.agent),
            "queue_id": {"handle": 9},
            "kernel_id": list(kernels).index(each.name) + 1,
            "dispatch_id": each.call,
            "private_segment_size": 0,
            "group_segment_size": each.lds,
            "workgroup_size": dict(zip("xyz", each.workgroup, strict=True)),
            "grid_size": dict(zip("xyz", each.grid, strict=True)),
        }
        stream = {"handle": each.stream}
        return record(each.start, each.end, each.call, dispatch_info=info, stream_id=stream)

    ends = {"src_agent_id": agent(HOST_AGENT), "dst_agent_id": agent(run.agent)}
    records = {
        "kernel_dispatch": [dispatch(each) for each in run.dispatches],
        "hip_api": [
            record(start, end, call, kind=1, operation=KINDS[1]["operations"].index(name))
            for name, start, end, call in run.calls
        ],
        "marker_api": [
            record(start, end, MARKER_IDS + i, kind=2, operation=1)
            for i, (_, start, end) in enumerate(run.markers)
        ],
        "memory_copy": [
            record(start, end, call, kind=3, operation=1, bytes=size, **ends)
            | {"stream_id": {"handle": 1}}
            for _, start, end, call, size in run.copies
        ],
        "memory_allocation": [
            record(time, time + 1, 0, kind=4, operation=int(what == "FREE"), address=hex(address))
            | {"allocation_size": size, "agent_id": agent(run.agent)}
            for what, time, address, size in run.allocations
        ],
    }
    gpu = {"type": 2, "name": run.target, "product_name": "Generated MI300X", **GPU_DETAILS}
    texts = [{"key": MARKER_IDS + i, "value": each[0]} for i, each in enumerate(run.markers)]
    return {
        "metadata": {"pid": run.pid, "command": ["train", f"--token={SECRET}"]}
        | {"node": {"hostname": SECRET}, "environment": {"TOKEN": SECRET}},
        "agents": [
            {"id": agent(HOST_AGENT), "node_id": HOST_AGENT, "type": 1},
            {"id": agent(run.agent), "node_id": run.agent, **gpu},
        ],
        "counters": [{"id": {"handle": 70 + i}, "name": name} for i, name in enumerate(counters)],
        "strings": {"buffer_records": KINDS, "marker_api": texts},
        "code_objects": [{"uri": f"file:///{SECRET}"}],
        "kernel_symbols": [
            {"kernel_id": i + 1, "formatted_kernel_name": name, "sgpr_count": 48}
            | {"arch_vgpr_count": each.vgprs, "accum_vgpr_count": each.agprs}
            for i, (name, each) in enumerate(kernels.items())
        ],
        "callback_records": {
            "counter_collection": [
                {
                    "thread_id": run.pid,
                    "dispatch_data": dispatch(each),
                    "records": [
                        {"counter_id": {"handle": 70 + counters.index(name)}, "value": value / 2}
                        for name, value in [*each.counters.items()] * 2  # two instances
                    ],
                }
                for each in run.dispatches
                if each.counters
            ]
        },
        "buffer_records": records if traced else {},
    }


def rocprofv3_json(*runs: Run, traced: bool = True, **layout: Any) -> bytes:
    document = {"rocprofiler-sdk-tool": [rocprofv3_process(run, traced) for run in runs]}
    return json.dumps(document, **{"separators": (",", ":"), **layout}).encode()


class Sequence:
    """Perfetto's packets of one writer, which names each text once."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.tables: dict[int, dict[str, int]] = {}

    def packet(self, *fields: tuple[int, Any]) -> bytes:
        return bytes(message((1, message(*fields, (10, self.number)))))

    def slice(self, category: str, name: str, **annotations: int | str) -> bytes:
        is_first, new = not self.tables, []

        def intern(table: int, text: str) -> int:
            known = self.tables.setdefault(table, {})
            if text not in known:
                known[text] = len(known) + 1
                new.append((table, message((1, known[text]), (2, text))))
            return known[text]

        fields = [
            (4, message((1, intern(3, key)), (6 if isinstance(value, str) else 3, value)))
            for key, value in annotations.items()
        ]
        event = message((9, 1), (3, intern(1, category)), (10, intern(2, name)), *fields)
        begin = self.packet((13, 2 + is_first), (11, event), (12, message(*new) or None))
        return begin + self.packet((13, 2), (11, message((9, 2))))


def pftrace_packets(run: Run) -> list[bytes]:
    """The two writers give the same ids to other texts, and one forgets its own midway."""
    host, gpu = Sequence(2), Sequence(3)
    process = message((3, message((1, run.pid), (2, f"--token={SECRET}"))))
    packets = [Sequence(1).packet((45, message((1, SECRET)))), host.packet((60, process))]

    def times(start: int, end: int, call: int) -> dict[str, int]:
        return {"begin_ns": start, "end_ns": end, "delta_ns": end - start, "corr_id": call}

    for _, start, end, call, size in run.copies:
        ends = {"src_agent": f"Agent-{HOST_AGENT}", "dst_agent": f"Agent-{run.agent}"}
        facts = {**times(start, end, call), **ends, "copy_bytes": size, "stream_ID": 1}
        packets.append(gpu.slice("memory_copy", "MEMORY_COPY_HOST_TO_DEVICE", tid=run.pid, **facts))
    for name, start, end, call in run.calls:
        packets.append(host.slice("hip_api", name, tid=run.pid, **times(start, end, call)))
    gpu.tables.clear()
    for each in run.dispatches:
        facts = {**times(each.start, each.end, each.call), "agent": f"Agent-{run.agent}"}
        facts |= {"stream_ID": each.stream, "queue": 9, "LDS_Block_Size": each.lds}
        facts |= {"VGPR_Count": each.vgprs, "Accum_VGPR_Count": each.agprs}
        facts |= {"grid_size": volume(each.grid), "workgroup_size": volume(each.workgroup)}
        packets.append(gpu.slice("kernel_dispatch", each.name, tid=run.pid, **facts))
    for text, start, end in run.markers:
        packets.append(host.slice("marker_api", text, tid=run.pid, **times(start, end, 0)))
    return packets


def pftrace(run: Run) -> bytes:
    return b"".join(pftrace_packets(run))


def rocprof_json(run: Run) -> bytes:
    """Drawn in microseconds from the first call on, with every number of an argument quoted."""
    copy, hip, markers, gpu = 1, 2, 0, 6 + run.agent
    names = {markers: "Markers and Ranges", hip: "CPU HIP API", copy: "COPY"}
    names |= {gpu: f"GPU{run.agent}", gpu + 512: f"GPU Barriers{run.agent}"}
    events: list[dict[str, Any]] = [{}]
    events += [
        {"args": {"name": name}, "ph": "M", "pid": pid, "name": "process_name"}
        for pid, name in names.items()
    ]
    origin, flows = run.calls[0][1], []

    def add(pid: int, name: str, start: int, end: int, call: int = 0) -> None:
        drawn, tid = (start - origin) // 1000, 1 if call else run.pid
        facts = {"BeginNs": start, "EndNs": end, "pid": run.pid, "tid": run.pid}
        facts |= {"dev-id": run.agent, "queue-id": 9, "stream-id": 1} if call else {}
        arguments = {key: str(value) for key, value in facts.items()}
        arguments |= {"args": f"token={SECRET}", "DurationNs": str(end - start)}
        events.append(
            {"ph": "X", "name": name, "pid": str(pid), "tid": str(tid), "ts": str(drawn)}
            | {"dur": str((end - start) // 1000), "args": arguments}
        )
        if call:
            middle = (run.calls[call - 1][1] - origin) // 1000 + 1
            flow = {"cat": "DataFlow", "id": call, "name": "dep"}
            flows.append({"ts": middle, "ph": "s", "pid": hip, "tid": run.pid, **flow})
            flows.append({"ts": drawn, "ph": "t", "pid": pid, "tid": tid, **flow})

    for text, start, end in run.markers:
        add(markers, text, start, end)
    for _, start, end, call, _ in run.copies:
        add(copy, "CopyHostToDevice", start, end, call)
    for name, start, end, _ in run.calls:
        add(hip, name, start, end)
    for each in run.dispatches:
        add(gpu, each.name + " [clone .kd]", each.start, each.end, each.call)
    add(gpu + 512, "<barrier packet>", origin, origin + 10**9)
    return json.dumps({"traceEvents": events + flows, "otherData": {"TOKEN": SECRET}}).encode()


RPD_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE rocpd_metadata (tag, value);
CREATE TABLE rocpd_api (id, pid, tid, start, end, apiName, args);
CREATE TABLE rocpd_op (id, gpuId, queueId, start, end, description, opType);
CREATE TABLE rocpd_api_ops (api_id, op_id);
CREATE TABLE rocpd_copyapi (api_ptr_id, size);
CREATE TABLE rocpd_kernelapi
  (api_ptr_id, gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ, groupSegmentSize);
CREATE VIEW api AS SELECT * FROM rocpd_api;
CREATE VIEW op AS SELECT * FROM rocpd_op;
"""


def rpd(run: Run, script: str = "") -> bytes:
    """Its views stand on simpler tables than the tool's."""
    ids, origin = (run.pid, run.pid), run.calls[0][1]
    calls = [(call, *ids, start, end, name, SECRET) for name, start, end, call in run.calls]
    calls += [(None, *ids, start, end, "UserMarker", text) for text, start, end in run.markers]
    calls.append((None, *ids, origin, origin + 5, "OpTable::writeRows", "count=1"))
    work = [(call, start, end, "", "CopyHostToDevice") for _, start, end, call, _ in run.copies]
    work += [(d.call, d.start, d.end, d.name, "KernelExecution") for d in run.dispatches]
    tables: dict[str, list[Any]] = {
        "metadata": [("command", SECRET)],
        "api": calls,
        "op": [(i, run.agent, 1, *each[1:]) for i, each in enumerate(work)],
        "api_ops": [(each[0], i) for i, each in enumerate(work)],
        "copyapi": [each[3:] for each in run.copies],
        "kernelapi": [
            (d.call, *(a // b for a, b in zip(d.grid, d.workgroup, strict=True)), *d.workgroup, 0)
            for d in run.dispatches
        ],
    }

    def write(path: Path) -> None:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(RPD_SCHEMA)
            for name, rows in tables.items():
                marks = ", ".join("?" * len(rows[0]))
                database.executemany(f"INSERT INTO rocpd_{name} VALUES ({marks})", rows)
            database.executescript(script)

    return bytes(database_from(write))
