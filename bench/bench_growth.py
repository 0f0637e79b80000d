"""Costs that could grow faster than their input: each at two sizes, ten times apart."""

import json
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BINARY, report, run_once

Maker = Callable[[Path, int], Path]
JOIN = (
    "select r.name, sum(l.duration_ns) from launches l join calls c on c.id = l.call_id "
    "join ranges r on r.tid = c.tid and c.start_ns between r.start_ns and r.end_ns group by 1"
)


def event(category: str, name: str, start: int, length: int, **arguments: Any) -> dict[str, Any]:
    where = {"pid": 0 if category == "kernel" else 100, "tid": 7, "args": arguments}
    return {"ph": "X", "cat": category, "name": name, "ts": 1000 + start, "dur": length, **where}


def launch(i: int, name: str = "gemm") -> list[dict[str, Any]]:
    return [
        event("cpu_op", "aten::mm", i * 20 + 2, 8),
        event("cuda_runtime", "cudaLaunchKernel", i * 20 + 3, 3, correlation=i + 1),
        event("kernel", name, i * 20 + 8, 5 + i % 7, correlation=i + 1, device=0, stream=7),
    ]


def ranges(stay_open: bool) -> Maker:
    def make(folder: Path, count: int) -> Path:
        events = []
        for i in range(count):
            length = (count - i) * 20 if stay_open else 19
            events += [event("user_annotation", f"request {i}", i * 20, length), *launch(i)]
        (folder / "trace.json").write_text(json.dumps({"traceEvents": events}))
        return folder / "trace.json"

    return make


def ranks(folder: Path, count: int) -> Path:
    events = [each for i in range(40) for each in launch(i, "ncclDevKernel_AllReduce")]
    for rank in range(count):
        trace = {"distributedInfo": {"rank": rank, "world_size": count}, "traceEvents": events}
        (folder / f"rank-{rank}.json").write_text(json.dumps(trace))
    return folder


def rocprof_ranks(folder: Path, count: int) -> Path:
    chance = random.Random(0)
    heading = "Kind,Agent_Id,Queue_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n"
    for rank in range(count):
        starts = [10**12 + i * 10**6 + chance.randrange(10**5) for i in range(40)]
        lines = [
            f"KERNEL_DISPATCH,{rank % 8},1,gemm,{i + 1},{start},{start + chance.randrange(10**5)}\n"
            for i, start in enumerate(starts)
        ]
        (folder / f"{50000 + rank}_kernel_trace.csv").write_text(heading + "".join(lines))
        (folder / f"{50000 + rank}_agent_info.csv").write_text("Node_Id,Agent_Type\n0,GPU\n")
    return folder


def late_collectives(folder: Path, count: int) -> Path:
    events = [launch(i, "ncclDevKernel_AllReduce")[-1] for i in range(count)]
    for rank in range(4):
        kept = [each for i, each in enumerate(events) if i >= rank * 17 and i % 1000 != rank]
        (folder / f"rank-{rank}.json").write_text(json.dumps({"traceEvents": kept}))
    return folder


def cpu_seconds(words: list[str], make: Maker, size: int, cached: bool) -> float:
    """The least of three runs, each with an empty cache."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "input").mkdir()
        capture = make(scratch / "input", size)
        env = {"XDG_CACHE_HOME": str(scratch / "cache")}
        env |= {"GPUSCOPE_CACHE_FROM_BYTES": "0" if cached else str(1 << 60)}
        command: list[str | Path] = [
            BINARY,
            *(word.replace("OUT", name) for word in words),
            capture,
        ]
        times = []
        for _ in range(3):
            shutil.rmtree(scratch / "cache", ignore_errors=True)
            times.append(run_once(command, env).cpu_seconds)
        return min(times)


def compare(what: str, words: list[str], make: Maker, size: int, cached: bool = False) -> None:
    small, large = (cpu_seconds(words, make, each, cached) for each in (size, 10 * size))
    detail = f"{small:.3g} s of CPU for {size:,}; {large:.3g} s for {10 * size:,}"
    report(
        f"{what}, ten times the input", large / max(small, 0.01), "×", 12, most=True, detail=detail
    )


def main() -> None:
    compare("`report`, open ranges", ["report", "--output", "OUT/page.html"], ranges(True), 20_000)
    compare(
        "folded stacks, open ranges",
        ["export", "--to", "folded", "--output", "OUT/a.folded"],
        ranges(True),
        20_000,
    )
    compare("`sql`, launches joined to ranges", ["sql", JOIN], ranges(False), 30_000)
    compare("`summary`, filling the cache, ranks", ["summary"], ranks, 500, cached=True)
    compare("`summary`, ranks of rocprof CSV", ["summary"], rocprof_ranks, 500)
    compare("`ranks`, collectives with gaps", ["ranks"], late_collectives, 30_000)
