"""Scale: a job of 512 ranks, and one trace of 10 GB. The inputs take about 16 GB of disk."""

import os
import re
from pathlib import Path

from bench_reading import ours, trace_of
from harness import INPUTS, gzipped, measure, report, run_once

RANKS = 512


def job_of(trace: Path) -> Path:
    """Copies of one trace that differ in their rank. It is made once, and kept."""
    folder = INPUTS / f"job-{trace.stem}"
    if not folder.exists():
        text, partial = trace.read_bytes(), folder.with_suffix(".partial")
        text = re.sub(rb'"world_size": ?\d+', b'"world_size": %d' % RANKS, text, count=1)
        partial.mkdir(exist_ok=True)
        for rank in range(RANKS):
            own = re.sub(rb'"rank": ?\d+', b'"rank": %d' % rank, text, count=1)
            (partial / f"rank-{rank}.json").write_bytes(own)
        partial.rename(folder)
    return folder


def race_job(verb: str, job: Path) -> None:
    whole = measure(ours(verb, job), runs=3)
    alone = sum(run_once([*ours(verb, path), "--threads", "1"]).seconds for path in job.iterdir())
    cores = len(os.sched_getaffinity(0))
    what = f"`{verb}`, {RANKS} ranks of 10 MB"
    report(f"{what}, peak memory", whole.peak_mb, " MB", 300, most=True, detail=str(whole))
    detail = f"{whole.seconds:.3g} s; {alone:.3g} s ÷ {cores}"
    ratio = whole.seconds / (alone / cores)
    report(f"{what}, over one by one ÷ cores", ratio, "×", 1.3, most=True, detail=detail)


def race_large(what: str, large: Path, small: Path) -> None:
    ten, one = measure(ours("ops", large), runs=3), measure(ours("ops", small))
    report(f"`ops`, {what}, peak memory", ten.peak_mb, " MB", 1200, most=True, detail=large.name)
    ratio = ten.seconds / one.seconds / 10
    detail = f"{ten}; {one}"
    report(f"`ops`, {what}, time per byte over 1 GB's", ratio, "×", 1.1, most=True, detail=detail)


def main() -> None:
    job = job_of(trace_of(10))
    race_job("summary", job)
    race_job("ranks", job)
    large, small = trace_of(10_000), trace_of(1000)
    race_large("10 GB", large, small)
    race_large("10 GB gzipped", gzipped(large), gzipped(small))
