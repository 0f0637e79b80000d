"""The CUPTI recorder's own work, under the stand-in driver: CPU time in its buffer callback."""

import os
import statistics
import subprocess
import tempfile

from harness import BINARY, BUILD, Unavailable, peer, report

LAUNCHES, RUNS = 300_000, 5


def microseconds_a_record(folder: str) -> float:
    standins = BUILD / "standins" / "cuda13"
    settings = {"LD_LIBRARY_PATH": str(standins), "STANDIN_TIMED": "1", "STANDIN_KERNEL_NS": "1"}
    how = ["record", "--quiet", "--strict", "--force", "--with=cupti", "--"]
    printed = subprocess.check_output(
        [BINARY, *how, standins / "program", f"launch={LAUNCHES}"],
        cwd=folder,
        env={**os.environ, **settings},
    )
    nanoseconds, records = map(int, printed.split()[-2:])
    # The stand-in makes one call a launch that the recorder only has to pass over.
    return nanoseconds / (records - LAUNCHES) / 1000


def main() -> None:
    peer("cupti-13/targets/*/include/cupti.h")
    build = ["cmake", "--build", str(BUILD), "--target", "cuda13_program"]
    if subprocess.run(build, capture_output=True).returncode != 0:
        raise Unavailable("the stand-in for CUDA does not build; configure the build again")
    with tempfile.TemporaryDirectory() as folder:
        cost = statistics.median(microseconds_a_record(folder) for _ in range(RUNS))
    detail = f"{LAUNCHES:,} launches of a kernel with a name of 190 characters, and their calls"
    report("CUPTI recorder: own work a record", cost, " µs", 0.3, most=True, detail=detail)
