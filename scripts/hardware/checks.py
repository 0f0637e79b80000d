"""Checks gpuscope against nvidia-smi, other profilers and real fixes on an NVIDIA GPU.

The status is 1 if a check failed, but not if a target was missed.
"""

import argparse
import csv
import importlib.util
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from runner import Runner, Skipped

PROGRAMS = Path(__file__).resolve().parents[2] / "tests" / "hardware"
CASES = "./cases"
FINDINGS = "host_bound blocking_sync pageable_copy allocator_churn low_occupancy fusable_chain"
MIB = 1 << 20
# Our column, nvidia-smi's field, its unit, and by how much two readings may differ.
READINGS = [
    ("memory_total_bytes", "memory.total", MIB, 1),
    ("memory_used_bytes", "memory.used", MIB, 64),
    ("temperature_c", "temperature.gpu", 1, 3),
    ("power_w", "power.draw", 1, 30),
    ("power_limit_w", "power.limit", 1, 1),
    ("memory_clock_mhz", "clocks.mem", 1, 1),
]


def query(*fields: str) -> list[str]:
    return ["nvidia-smi", "--query-gpu=" + ",".join(fields), "--format=csv,noheader,nounits"]


def cells(printed: str) -> list[list[str]]:
    return list(csv.reader(printed.splitlines(), skipinitialspace=True))


def number(cell: str) -> float | None:
    return None if cell.startswith(("[", "N/A")) else float(cell)


def check_devices(runner: Runner) -> None:
    ours = {gpu["uuid"]: gpu for gpu in runner.rows("gpus", "devices") if not gpu["parent"]}
    theirs = cells(runner.run(*query("uuid", "name", *(field for _, field, _, _ in READINGS))))
    runner.judge("devices", {row[0] for row in theirs} <= ours.keys(), f"{len(theirs)} listed")
    for uuid, name, *values in theirs:
        gpu = ours[uuid]
        agrees, details = gpu["name"] == name, [name]
        for (column, field, unit, slack), value in zip(READINGS, map(number, values), strict=True):
            own = None if gpu[column] is None else round(gpu[column] / unit, 1)
            agrees &= value is None or (own is not None and abs(own - value) <= slack)
            details.append(f"{field} {own} (nvidia-smi {value})")
        runner.judge(f"devices {gpu['gpu']}", agrees, "; ".join(details))


def check_monitor(runner: Runner, seconds: float) -> None:
    """Both watch the same busy program."""
    sampler = " ".join(query("utilization.gpu", "memory.used"))
    watched = f"{sampler} -lms 200 > smi.csv & {CASES} busy {seconds}; kill $!"
    words = ["monitor", "--interval=0.2", "--output=gpus.csv", "--", "sh", "-c", watched]
    gpus = runner.rows("gpus", *words)
    samples = [row for row in cells((runner.scratch / "smi.csv").read_text()) if len(row) == 2]
    for place, (column, unit, slack) in enumerate(
        [("peak_util_pct", 1, 5), ("peak_memory_bytes", MIB, 64)]
    ):
        ours = max(gpu[column] or 0 for gpu in gpus) / unit
        theirs = max(number(row[place]) or 0 for row in samples)
        detail = f"{ours:.0f} (nvidia-smi {theirs:.0f})"
        runner.judge(f"monitor {column}", abs(ours - theirs) <= slack, detail)
    runner.keep(runner.scratch / "gpus.csv", "monitor")


def kernels_of(runner: Runner, name: str, capture: Path) -> dict[str, Any]:
    warnings = [warning["message"] for warning in runner.ask("summary", capture)["warnings"]]
    kernels = {row["name"]: row for row in runner.rows("kernels", "kernels", capture)}
    detail = "; ".join([f"{total(kernels, 'launches')} launches", *warnings])
    runner.judge(name, bool(kernels) and not warnings, detail)
    return kernels


def total(kernels: dict[str, Any], column: str) -> int:
    return sum(row[column] for row in kernels.values())


def record_and_keep(runner: Runner, name: str, collector: str, *words: object) -> tuple[Path, Any]:
    if collector == "nsys":
        [nsys] = (row for row in runner.rows("checks", "doctor") if row["check"] == "nsys")
        if nsys["status"] != "ok":
            raise Skipped(f"nsys is {nsys['status']}; {nsys['found'] or 'it is not on PATH'}")
    profile = runner.scratch / f"{name}.gpuscope"
    try:
        return runner.record(name, f"--with={collector}", *words)
    finally:  # what a failure left matters most
        runner.keep(profile.with_suffix(".raw") / collector, name)
        if collector == "nsys" and profile.exists():
            runner.keep(profile, name)


def compare(runner: Runner, name: str, ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Medians, since a first launch or a clock that ramps up can take any time."""
    counts = total(ours, "launches"), total(theirs, "launches")
    times = [sum(k["median_ns"] * k["launches"] for k in each.values()) for each in (ours, theirs)]
    runner.judge(f"{name}: launches", counts[0] == counts[1], "{} and {}".format(*counts))
    detail = f"{times[0] / 1e6:.3f} and {times[1] / 1e6:.3f} ms"
    runner.judge(f"{name}: kernel time", abs(times[0] - times[1]) <= 0.1 * times[1], detail)


def check_what_is_known(runner: Runner, name: str, profile: Path, stated: Any) -> None:
    """`cases mixed` counts its launches, makes 11 passes, and has a kernel of 1 ms."""
    kernels = runner.rows("kernels", "kernels", profile)
    found = sum(row["launches"] for row in kernels)
    runner.judge(
        f"{name}: every launch", found == stated["launches"], f"{found} of {stated['launches']}"
    )
    [held] = (row["median_ns"] for row in kernels if row["name"].startswith("hold"))
    runner.judge(f"{name}: a kernel of 1 ms", abs(held - 1e6) <= 5e4, f"{held / 1e6:.4f} ms")
    moved = {row["kind"]: row["count"] for row in runner.rows("kinds", "transfers", profile)}
    runner.judge(f"{name}: transfers", moved == {"HtoD": 11, "DtoH": 11, "memset": 11}, str(moved))
    regions = {row["name"]: row["launches"] for row in runner.rows("regions", "regions", profile)}
    runner.judge(f"{name}: NVTX ranges", regions == {"step": 70}, str(regions))


def check_collectors(runner: Runner, program: str, collectors: str, *command: object) -> None:
    if program != "cuda" and not importlib.util.find_spec(program):
        raise Skipped(f"{sys.executable} has no {program}")
    found: dict[str, dict[str, Any]] = {}

    def record(runner: Runner, collector: str) -> None:
        name = f"{program}-{collector}"
        if collector == "own":
            capture = runner.scratch / name
            stated = runner.run(*command, capture)
            capture = next(capture.rglob("*.xplane.pb"))
            runner.keep(capture, name)
        else:
            capture, stated = record_and_keep(runner, name, collector, "--", *command)
        if kernels := kernels_of(runner, name, capture):
            found[collector] = kernels
        if program == "cuda":
            check_what_is_known(runner, name, capture, stated)

    for collector in collectors.split():
        runner.attempt(f"{program}-{collector}", record, collector)
    for other in sorted(found.keys() - {"cupti"}) if "cupti" in found else ():
        compare(runner, f"{program}, cupti against {other}", found["cupti"], found[other])


def check_steps(runner: Runner, mode: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise Skipped(f"{sys.executable} has no torch")
    command = ["--steps=5-8", "--", sys.executable, PROGRAMS / "train.py", mode]
    profile, _ = record_and_keep(runner, f"torch-{mode}", "pytorch", *command)
    steps = [(row["step"], row["launches"]) for row in runner.rows("steps", "steps", profile)]
    is_even = len({count for _, count in steps}) == 1 and steps[0][1] > 0
    holds = [step for step, _ in steps] == [5, 6, 7, 8] and is_even
    runner.judge(f"--steps 5-8, {mode}", holds, f"steps and their launches: {steps}")
    operators = [row["name"] for row in runner.rows("ops", "ops", profile) if row["launches"]]
    runner.judge(f"operators, {mode}", "aten::addmm" in operators, str(operators))


def check_overhead(runner: Runner, runs: int, launches: int) -> None:
    """By the program's own clock, in runs that alternate."""
    command = [CASES, "launch_bound", launches]
    alone, recorded = [], []
    for _ in range(runs):
        alone.append(runner.program(*command)["seconds"] / launches * 1e6)
        profile, stated = runner.record("overhead", "--with=cupti", "--", *command)
        recorded.append(stated["seconds"] / launches * 1e6)
    found = sum(row["launches"] for row in runner.rows("kernels", "kernels", profile))
    runner.judge(
        "launch-bound: every launch",
        found == stated["launches"],
        f"{found} of {stated['launches']}",
    )
    before, after = statistics.median(alone), statistics.median(recorded)
    detail = f"{after / before - 1:+.1%}: {after:.2f} µs a launch, against {before:.2f} µs alone"
    runner.aim("launch-bound: overhead under 3%", after < 1.03 * before, detail)


def check_finding(runner: Runner, kind: str, runs: int) -> None:
    """The measured saving is that of the unrecorded program, which is what a user gains."""
    profiles, recorded, alone = [], [], []
    for version in ("slow", "fixed"):
        command = [CASES, kind, version]
        profile, stated = record_and_keep(runner, f"{kind}-{version}", "cupti", "--", *command)
        profiles.append(profile)
        recorded.append(stated["seconds"] * 1e3)
        alone.append(
            statistics.median(runner.program(*command)["seconds"] * 1e3 for _ in range(runs))
        )
    before, after = (runner.rows("findings", "advise", profile) for profile in profiles)
    savings = [row["saving_ns"] / 1e6 for row in before if row["kind"] == kind]
    measured = alone[0] - alone[1]
    predicted = f"{savings[0]:.1f} ms" if savings else "nothing"
    kinds = [", ".join(row["kind"] for row in each) or "none" for each in (before, after)]
    detail = (
        f"predicted {predicted}, measured {measured:.1f} ms of {alone[0]:.1f} "
        f"({recorded[0] - recorded[1]:.1f} of {recorded[0]:.1f} while recorded); "
        f"findings before: {kinds[0]}; after: {kinds[1]}"
    )
    is_near = bool(savings) and abs(savings[0] - measured) <= 0.25 * measured
    runner.aim(f"{kind}: saving within 25%", is_near, detail)


def check_counters(runner: Runner) -> None:
    checks = {row["check"]: row["status"] for row in runner.rows("checks", "doctor")}
    if (checks["ncu"], checks["counter permission"]) != ("ok", "ok"):
        raise Skipped("ncu or its permission is missing")
    profile, _ = runner.record("counters", "--with=cupti", "--counters=1", "--", CASES, "mixed")
    metrics = runner.rows("metrics", "metrics", profile)
    runner.judge("--counters", bool(metrics), f"{len(metrics)} values")
    runner.keep(profile, "counters")


def prepare(runner: Runner) -> None:
    runner.run(runner.gpuscope, "--version")
    runner.ask("doctor")
    nvcc = shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin") or "nvcc"
    runner.run(nvcc, "-O2", "-lineinfo", "-arch=native", "-o", CASES, PROGRAMS / "cases.cu", "-ldl")


def check_all(runner: Runner, only: list[str], is_quick: bool) -> None:
    """The checks that say the most go first, in case the time runs out."""
    runs, python = 1 if is_quick else 3, sys.executable
    checks: list[tuple[Any, ...]] = [
        ("devices", check_devices),
        ("cuda", check_collectors, "cuda", "cupti nsys", CASES, "mixed"),
        ("overhead", check_overhead, 2 * runs - 1, 2000 if is_quick else 200_000),
        (
            "torch",
            check_collectors,
            "torch",
            "cupti pytorch nsys",
            python,
            PROGRAMS / "train.py",
            "eager",
        ),
        ("jax", check_collectors, "jax", "cupti own nsys", python, PROGRAMS / "descend.py"),
        *((kind, check_finding, kind, runs) for kind in FINDINGS.split()),
        ("monitor", check_monitor, 0.3 if is_quick else 4),
        ("steps", check_steps, "eager"),
        ("graphs", check_steps, "graph"),
        ("counters", check_counters),
    ]
    if unknown := set(only) - {name for name, *_ in checks}:
        raise ValueError(f"{sorted(unknown)} are not among {[name for name, *_ in checks]}")
    prepare(runner)
    for name, check, *arguments in checks:
        if not only or name in only:
            runner.attempt(name, check, *arguments)


def main() -> int:
    parser = argparse.ArgumentParser("hardware.sh", description=__doc__)
    parser.add_argument("--gpuscope", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--output", type=Path, default="gpuscope-results.tar.gz", help="the archive"
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="CHECK", help="run just these")
    parser.add_argument("--seconds", type=float, default=450, help="when to stop (450)")
    parser.add_argument("--quick", action="store_true", help="short single runs, to try the script")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(options.gpuscope.resolve(), Path(scratch), options.seconds)
        try:
            runner.attempt("preparing", check_all, options.only, options.quick)
        finally:
            runner.pack(options.output)
    print(f"The results, the commands' output and the captures are in {options.output}.")
    return any(result["verdict"] == "FAILED" for result in runner.results)


if __name__ == "__main__":
    sys.exit(main())
