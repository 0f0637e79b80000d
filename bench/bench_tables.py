"""`kernels` against DuckDB and Polars, which must give the same launches and total."""

import sys

from bench_reading import PEERS, check_same_totals, ours, trace_of
from harness import Command, enlarged, measure, report


def main() -> None:
    inputs = {
        "100 MB trace": trace_of(100),
        "401,000 launches": enlarged("nsys/h100-2gpu-before.sqlite", 100),
    }
    for what, capture in inputs.items():
        mine = measure(ours("kernels", capture), runs=9)
        for tool in ("DuckDB", "Polars"):
            peer: Command = [sys.executable, PEERS / "tables.py", tool.lower(), capture]
            check_same_totals(peer, capture)
            theirs = measure(peer, runs=3)
            ratio = mine.cpu_seconds / theirs.cpu_seconds
            title = f"`kernels`, {what}, CPU time over {tool}'s"
            report(title, ratio, "×", 1, most=True, detail=f"{mine}; {theirs}")
