"""The PyTorch hook's bound on memory, over five minutes of real PyTorch with forked workers."""

import subprocess
import tempfile
from pathlib import Path

from harness import BINARY, ROOT, Command, peer, report

SECONDS, BOUND_MIB = 300, 4096


def peaks(folder: str, *before: str, seconds: int) -> list[int]:
    """In MiB. GNU time also sees what the program takes while it exits."""
    program: Command = [peer("pytorch-cpu/bin/python"), ROOT / "bench/loader_run.py", str(seconds)]
    timed: Command = [*before, "/usr/bin/time", "-o", "peak", "-f", "%M", *program]
    worker = subprocess.check_output(timed, cwd=folder)
    return [int(kib) >> 10 for kib in (Path(folder, "peak").read_bytes(), worker)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        alone = peaks(folder, seconds=5)
        recorded = peaks(
            folder, str(BINARY), "record", "--quiet", "--with=pytorch", "--", seconds=SECONDS
        )
    detail = "peaks of the program and its largest worker: {} and {} MiB, against {} and {} alone"
    added = max(with_us - without for with_us, without in zip(recorded, alone, strict=True))
    what = "PyTorch hook: added memory"
    report(what, added, " MiB", BOUND_MIB, most=True, detail=detail.format(*recorded, *alone))
