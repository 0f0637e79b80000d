"""A small generated capture in each of the formats that hold a planted secret."""

from collections.abc import Callable

import amd_outputs as amd
import printed_reports as printed
import snapshots
import xla_files as xla
from rocm_files import generate_run

# By the name of a file; each takes a number of rounds.
SPECIMENS: dict[str, Callable[[int], bytes]] = {
    "host.xplane.pb": lambda rounds: xla.xplane(xla.generate(rounds)),
    "host.trace.json": lambda rounds: xla.trace_json(xla.generate(rounds)),
    "1_results.json": lambda rounds: amd.rocprofv3_json(generate_run(rounds=rounds)),
    "1_results.pftrace": lambda rounds: amd.pftrace(generate_run(rounds=rounds)),
    "results.json": lambda rounds: amd.rocprof_json(generate_run(rounds=rounds)),
    "trace.rpd": lambda rounds: amd.rpd(generate_run(rounds=rounds)),
    "cuda_gpu_trace.csv": lambda rounds: printed.gpu_trace(printed.generate(rounds)),
    "stats.csv": lambda rounds: printed.default_reports(printed.generate(rounds)),
    "timeline.txt": lambda rounds: printed.unitrace_timeline(printed.generate(rounds)),
    "timing.txt": lambda rounds: printed.unitrace_timing(printed.generate(rounds)),
    "memory.pickle": lambda rounds: snapshots.generate(15 * rounds),
}
