"""Generated launches, as `nsys stats` and unitrace print them."""

import random
import statistics
from collections import defaultdict

from planted import SECRET

GEMM = "void gemm<float, 128>(const float *, float *)"
COPY_BYTES = 6912
# A name, a start and a duration. "copy" goes to the device.
Launches = list[tuple[str, int, int]]


def generate(rounds: int = 4, seed: int = 1) -> Launches:
    chance, now, launches = random.Random(seed), 792_573_162, []
    for name in ["copy", GEMM, "scale"] * rounds:
        launches.append((name, now, chance.randrange(1500, 90_000)))
        now += launches[-1][2] + chance.randrange(500, 5000)
    return launches


def durations(launches: Launches) -> dict[str, list[int]]:
    by_name = defaultdict(list)
    for name, _, duration in launches:
        by_name[name].append(duration)
    return by_name


def progress(report: str) -> str:
    return f"Processing [{SECRET}.sqlite] with [reports/{report}.py]... \n"


def gpu_trace(launches: Launches) -> bytes:
    lines = [
        progress("cuda_gpu_trace") + "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,"
        "BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,"
        "Device,Ctx,GreenCtx,Strm,Name\n"
    ]
    for i, (name, start, duration) in enumerate(launches):
        facts, label = "40,2,1,128,1,1,64,0.000,0.082,,,,", f'"{name}"'
        if name == "copy":
            rate = COPY_BYTES * (10**9 // duration)
            facts = f",,,,,,,,,{COPY_BYTES / 1e6:.3f},{rate / 1e6:.3f},Pinned,Device"
            label = "[CUDA memcpy Host-to-Device]"
        lines.append(f"{start},{duration},{i},{facts},Generated A100 (SXM) (3),1,,7,{label}\n")
    return "".join(lines).encode()


def totals(report: str, by_name: dict[str, list[int]], count: str, last: str, unit: str) -> str:
    size, whole = {"ns": 1, "us": 1000}[unit], sum(map(sum, by_name.values()))
    times = ",".join(f"{name} ({unit})" for name in ("Avg", "Med", "Min", "Max", "StdDev"))
    text = f"\n{progress(report)}Time (%),Total Time ({unit}),{count},{times},{last}\n"
    for name, each in by_name.items():
        figures = sum(each), statistics.mean(each), statistics.median(each), min(each), max(each), 0
        total, *spread = (f"{figure / size:.{0 if size == 1 else 3}f}" for figure in figures)
        text += f'{100 * sum(each) / whole:.1f},{total},{len(each)},{",".join(spread)},"{name}"\n'
    return text


def default_reports(launches: Launches, unit: str = "ns") -> bytes:
    """Those of the host come first, and look much the same."""
    kernels = durations(launches)
    copies = {"[CUDA memcpy Host-to-Device]": kernels.pop("copy")}
    return (
        totals("nvtx_sum", {"forward": [10**6]}, "Instances", "Range", unit)
        + totals("cuda_api_sum", {"cudaMalloc": [10**6]}, "Num Calls", "Name", unit)
        + totals("cuda_gpu_kern_sum", kernels, "Instances", "Name", unit)
        + totals("cuda_gpu_mem_time_sum", copies, "Count", "Operation", unit)
    ).encode()


def intel_name(name: str) -> str:
    if name == "copy":
        return f'"zeCommandListAppendMemoryCopy(M2D)[{COPY_BYTES}]"'
    return f'"{name}[SIMD32 {{40; 2; 1}} {{128; 1; 1}}]"'


def unitrace_timeline(launches: Launches) -> bytes:
    """Not in order of time, and with a barrier that lasts as long as all of them."""
    named = [(intel_name(name), start, duration) for name, start, duration in reversed(launches)]
    named.append(('"zeCommandListAppendBarrier"', launches[0][1], launches[-1][1]))
    lines = [
        f"Thread 46879 Device 57759440 : {name} [ns] {start - 900} (append) {start - 400} (submit) "
        f"{start} (start) {start + duration} (end)\n"
        for name, start, duration in named
    ]
    return (f"the program says: TOKEN={SECRET}\n" + "".join(lines)).encode()


def unitrace_timing(launches: Launches) -> bytes:
    """Between the host's table and one of properties, which repeats the names."""
    by_name = durations(launches)
    columns = "Calls,  Time (ns),  Time (%),  Average (ns),  Min (ns),  Max (ns)"
    text = f"TOKEN={SECRET}\n=== API Timing Summary ===\n\n== L0 Backend ==\n\n"
    text += f"  Function,  {columns}\n  zeInit,  1,  9000,  100.0,  9000,  9000,  9000\n\n"
    text += "=== Device Timing Summary ===\n\n    Total Execution Time (ns):  6475366100\n"
    text += f"    Total Device Time for L0 backend (ns):  {sum(each[2] for each in launches)}\n\n"
    text += f"== L0 Backend ==\n\n{'Kernel':>90},  {columns}\n"
    for name, each in by_name.items():
        figures = len(each), sum(each), 33.3, sum(each) // len(each), min(each), max(each)
        text += f"{intel_name(name):>90}" + "".join(f",{figure:>12}" for figure in figures) + "\n"
    text += (
        "\n=== Kernel Properties ===\n\n  Kernel, Compiled, SIMD, Number of Arguments, A, B, C\n"
    )
    return (text + "".join(f'  "{name}", AOT, 32, 5, 0, 0, 0\n' for name in by_name)).encode()
