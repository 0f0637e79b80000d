"""From Python: the rows of a large export into pandas, and the cost of a second question."""

import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

from harness import BINARY, INPUTS, ROOT, enlarged, measure, report

ENVIRONMENT = {"PYTHONPATH": str(ROOT / "python"), "GPUSCOPE_PROGRAM": str(BINARY)}
START = "import gpuscope, pandas, sys; "
BY_ROWS = START + "frame = pandas.DataFrame(gpuscope.run('launches', sys.argv[1])['launches'])"
BY_COLUMNS = START + "frame = gpuscope.open(sys.argv[1]).to_pandas('launches')"
QUESTIONS = ["kernels", "ops", "regions", "steps", "calls", "transfers", "gaps", "summary"]


def proportional_bytes(pid: int) -> int:
    """Of a process and its descendants, with the pages that they share counted once."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    own = sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))
    return own + sum(proportional_bytes(int(child)) for child in children)


def peak_together_mb(command: list[str]) -> float:
    peak = 0
    with subprocess.Popen(command) as python:
        while python.poll() is None:
            peak = max(peak, proportional_bytes(python.pid))
            time.sleep(0.002)
    return peak / 1e6


def time_questions(export: Path) -> None:
    sys.path.insert(0, ENVIRONMENT["PYTHONPATH"])
    import gpuscope

    warnings.simplefilter("ignore", gpuscope.AnswerWarning)

    def milliseconds_for(verb: str) -> float:
        start = time.perf_counter()
        profile.run(verb, limit=20)
        return (time.perf_counter() - start) * 1000

    with gpuscope.open(export) as profile:
        for verb in QUESTIONS:
            taken = statistics.median(milliseconds_for(verb) for _ in range(7))
            report(f"a second question: `{verb}`", taken, " ms", 100, most=True, detail="20 rows")


def main() -> None:
    export = enlarged("nsys/h100-2gpu-before.sqlite", 100)
    os.environ.update(ENVIRONMENT, PYTHONWARNINGS="ignore", XDG_CACHE_HOME=str(INPUTS / "cache"))
    command = [sys.executable, "-c", BY_COLUMNS, str(export)]
    columns, rows = measure(command), measure([sys.executable, "-c", BY_ROWS, export], runs=3)
    what = "`to_pandas`, 401,000 launches"
    detail = f"{columns}; {rows}; by CPU time {rows.cpu_seconds / columns.cpu_seconds:.3g}×"
    ratio = rows.seconds / columns.seconds
    report(f"{what}, against `DataFrame(run())`", ratio, "×", 5, most=False, detail=detail)
    report(f"{what}: Python", columns.peak_mb, " MB", 300, most=True, detail="by GNU time")
    together, detail = peak_together_mb(command), "PSS, with the pages of the mapped cache"
    report(f"{what}: Python and its child", together, " MB", 300, most=True, detail=detail)
    time_questions(export)
