"""A small generated job, and the forms in which people leave one. Times are microseconds."""

import gzip
import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Event = dict[str, Any]
EPOCH = 1_760_000_000_000_000
PAUSE = 3_000_000  # between two windows


@dataclass
class Rank:
    number: int
    pid: int
    device: int
    windows: list[list[Event]]

    def kernels(self) -> list[Event]:
        return [event for window in self.windows for event in window if event["cat"] == "kernel"]


def _event(category: str, name: str, start: int, length: int, pid: int, **arguments: Any) -> Event:
    where = {"pid": pid, "tid": 7 if category == "kernel" else pid, "args": arguments}
    return {"ph": "X", "cat": category, "name": name, "ts": EPOCH + start, "dur": length, **where}


def make_job(seed: int, ranks: int = 3, windows: int = 2, start: int = 0) -> list[Rank]:
    """Each window has two steps of twelve launches."""
    chance = random.Random(seed)
    job = []
    for number in range(ranks):
        rank, launches = Rank(number, 4000 + 7 * number + start % 997, number, []), 0
        for window in range(windows):
            now, events = start + window * PAUSE + chance.randrange(50), []
            events.append(_event("Trace", "PyTorch Profiler (0)", now, 5000, rank.pid))
            for step in range(2):
                name = f"ProfilerStep#{window * 2 + step + 1}"
                events.append(_event("user_annotation", name, now, 2400, rank.pid))
                for kind in "abc" * 4:
                    launches += 1
                    ids = {"correlation": launches}
                    events += [
                        _event("cpu_op", f"aten::{kind}", now + 1, 15, rank.pid),
                        _event("cuda_runtime", "cudaLaunchKernel", now + 5, 4, rank.pid, **ids),
                        _event(
                            "kernel",
                            f"kernel_{kind}",
                            now + 14,
                            chance.randrange(150, 190),
                            rank.device,
                            device=rank.device,
                            stream=7,
                            **ids,
                        ),
                    ]
                    now += 200
            rank.windows.append(events)
        job.append(rank)
    return job


def write_trace(path: Path, events: list[Event], rank: int | None = None, world: int = 0) -> Path:
    header = {} if rank is None else {"distributedInfo": {"rank": rank, "world_size": world}}
    text = json.dumps({"schemaVersion": 1, **header, "traceEvents": events}).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    return path


def write_rank(path: Path, rank: Rank, world: int, windows: slice = slice(None)) -> Path:
    events = [event for window in rank.windows[windows] for event in window]
    return write_trace(path, events, rank.number, world)


def write_merged(path: Path, job: list[Rank]) -> Path:
    """As SGLang merges its ranks: each pid gains a label."""
    events = [
        {**event, "pid": f"[TP{rank.number:02}] {event['pid']}"}
        for rank in job
        for window in rank.windows
        for event in window
    ]
    return write_trace(path, events, 0, len(job))


def write_front_end(path: Path) -> Path:
    return write_trace(path, [_event("cpu_op", "aten::empty", 10, 5, 3999)])
