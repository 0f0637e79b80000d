"""Reading timelines: against Holistic Trace Analysis, simdjson and nsys."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness import (
    BINARY,
    INPUTS,
    ROOT,
    Command,
    Timing,
    Unavailable,
    enlarged,
    generated,
    gzipped,
    measure,
    measure_in_turn,
    nsys,
    report,
)

PEERS = ROOT / "bench" / "peers"


def ours(verb: str, capture: Path) -> Command:
    return [BINARY, verb, capture, "--no-cache"]


def race_hta(trace: Path, what: str) -> None:
    mine = measure(ours("kernels", trace), runs=9)
    theirs = measure([sys.executable, PEERS / "hta_kernels.py", trace], runs=1)
    ratio = theirs.seconds / mine.seconds
    report(
        f"`kernels`, {what}, against HTA", ratio, "×", 100, most=False, detail=f"{mine}; {theirs}"
    )


def simdjson_pass() -> Path:
    program = INPUTS / "simdjson_pass"
    source = PEERS / "simdjson_pass.cpp"
    INPUTS.mkdir(parents=True, exist_ok=True)
    flags = ["-O3", "-march=native", "-std=c++17", "-DNDEBUG"]
    subprocess.run(["g++", *flags, source, "-o", program, "-lsimdjson"], check=True)
    return program


def check_same_totals(peer: Command, trace: Path) -> None:
    theirs = [int(word) for word in subprocess.check_output(peer).split()[:2]]
    answer = subprocess.check_output([*ours("kernels", trace), "--format", "json"])
    kernels = json.loads(answer)["tables"]["kernels"]
    mine = [sum(kernel[column] for kernel in kernels) for column in ("launches", "total_ns")]
    if theirs[0] > 0 and mine != theirs:
        raise RuntimeError(f"launches and total differ: {mine} here, {theirs} by the peer")


def race_simdjson(trace: Path, what: str) -> Timing:
    peer = simdjson_pass()
    check_same_totals([peer, trace], trace)
    mine, theirs = measure_in_turn([ours("ops", trace), [peer, trace]], runs=5)
    ratio = mine.seconds / theirs.seconds
    report(
        f"`ops`, {what}, time over simdjson's",
        ratio,
        "×",
        0.5,
        most=True,
        detail=f"{mine}; {theirs}",
    )
    return mine


def race_nsys(export: Path, what: str) -> None:
    stats: Command = [nsys(), "stats", "-r", "cuda_gpu_kern_sum", export]
    mine, whole, theirs = measure_in_turn([ours("kernels", export), ours("summary", export), stats])
    ratio = theirs.seconds / mine.seconds
    detail = f"{mine}; {theirs}"
    report(f"`kernels`, {what}, against `nsys stats`", ratio, "×", 10, most=False, detail=detail)
    ratio, detail = whole.seconds / theirs.seconds, f"{whole}; {theirs}"
    report(f"`summary`, {what}, time over `nsys stats`", ratio, "×", 0.5, most=True, detail=detail)
    report(f"`summary`, {what}, peak memory", whole.peak_mb, " MB", 200, most=True, detail="")


def race_on(capture: Path) -> None:
    """Any trace or nsys export."""
    with capture.open("rb") as file:
        magic = file.read(6)
    if magic == b"SQLite":
        race_nsys(capture, capture.name)
        return
    plain = capture
    if magic.startswith(b"\x1f\x8b"):
        INPUTS.mkdir(parents=True, exist_ok=True)
        plain = INPUTS / "given.json"
        with gzip.open(capture) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    race_hta(plain, capture.name)
    race_simdjson(plain, capture.name)


def trace_of(megabytes: int) -> Path:
    """A real trace enlarged, or a generated one where that is absent."""
    try:
        return enlarged("kineto/a100-ddp.json.gz", megabytes // 10)
    except Unavailable:
        return generated(megabytes)


def main() -> None:
    small, large = trace_of(100), trace_of(1000)
    race_hta(small, "100 MB")
    plain = race_simdjson(large, "1 GB")
    report("`ops`, 1 GB, peak memory", plain.peak_mb, " MB", 250, most=True, detail=large.name)
    tenth = measure(ours("ops", small), runs=9)
    growth = plain.seconds / tenth.seconds
    report("`ops`, 1 GB over 100 MB", growth, "×", 12, most=True, detail=f"{plain}; {tenth}")
    plain, packed = measure_in_turn([ours("ops", large), ours("ops", gzipped(large))], runs=5)
    cost = packed.seconds / plain.seconds
    report("`ops`, 1 GB gzipped over plain", cost, "×", 1.5, most=True, detail=f"{packed}; {plain}")
    race_nsys(enlarged("nsys/h100-2gpu-before.sqlite", 100), "401,000 launches")
