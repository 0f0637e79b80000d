"""Exploring a profile: `regions` against nsys, the cache, and answers at the shell's prompt."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import IO

from bench_reading import trace_of
from harness import BINARY, INPUTS, enlarged, measure, nsys, report, run_once

TIMELINE_COMMANDS = ["steps", "regions", "regions --tree", "gaps", "launches", "calls", "transfers"]
TIMELINE_COMMANDS += ["streams", "timeline", "timeline --busiest 10ms", "memory", "graphs"]
OTHER_COMMANDS = ["summary", "advise", "critical-path", "whatif --speedup gemm=2", "kernels", "ops"]
DONE = b"No filter is set.\n"  # what `focus` answers, without forking


def race_nsys() -> None:
    export = enlarged("nsys/h100-2gpu-before.sqlite", 100)
    mine = measure([BINARY, "regions", export, "--no-cache"])
    theirs = measure([nsys(), "stats", "-r", "nvtx_kern_sum", export], runs=1)
    what, ratio = "`regions`, 401,000 launches, against `nsys stats`", theirs.seconds / mine.seconds
    report(what, ratio, "×", 15, most=False, detail=f"{mine}; {theirs}")


def race_parsing(trace: Path) -> None:
    cached = measure([BINARY, "kernels", trace], runs=9)
    parsed = measure([BINARY, "kernels", trace, "--no-cache"])
    what, ratio = "`kernels`, 1 GB, cached against uncached", parsed.seconds / cached.seconds
    report(what, ratio, "×", 10, most=False, detail=f"{cached}; {parsed}")


def race_second_question(trace: Path) -> None:
    saved = INPUTS / f"{trace.stem}.gpuscope"
    run_once([BINARY, "save", trace, "--output", saved])
    reading = measure([BINARY, "ops", trace, "--no-cache"])
    for source, capture in ("the cache", trace), ("a saved profile", saved):
        shutil.rmtree(INPUTS / "cache", ignore_errors=True)
        first = run_once([BINARY, "summary", capture])
        again = measure([BINARY, "summary", capture], runs=9)
        what, ratio = f"`summary` again from {source}, over `ops`", again.seconds / reading.seconds
        report(what, ratio, "×", 0.1, most=True, detail=f"{again}; {reading}; at first {first}")


def milliseconds_for(command: str, to_shell: IO[bytes], from_shell: IO[bytes]) -> float:
    start = time.perf_counter()
    to_shell.write(f"{command}\nfocus\n".encode())
    to_shell.flush()
    while (line := from_shell.readline()) != DONE:
        if not line:
            raise RuntimeError(f"the shell ended during `{command}`")
    return (time.perf_counter() - start) * 1000


def report_slowest(kind: str, times: dict[str, float]) -> None:
    ranked = sorted(times.items(), key=lambda item: -item[1])
    detail = ", ".join(f"`{command}` {taken:.0f}" for command, taken in ranked)
    what = f"the slowest {kind} at the prompt, 1 GB"
    report(what, ranked[0][1], " ms", 100, most=True, detail=detail)


def time_prompt(trace: Path) -> None:
    environment = {**os.environ, "XDG_CACHE_HOME": str(INPUTS / "cache")}
    query = "SELECT name, op FROM launches WHERE op IS NOT NULL ORDER BY duration_ns DESC LIMIT 1"
    top = subprocess.check_output([BINARY, "sql", query, trace, "--format=json"], env=environment)
    (row,) = json.loads(top)["tables"]["result"]
    named = [["inspect", row["name"]], ["callers", row["name"]], ["trace", row["op"]]]
    commands = [*TIMELINE_COMMANDS, *OTHER_COMMANDS, *map(shlex.join, named)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [BINARY, "shell", trace], stdin=pipe, stdout=pipe, env=environment
    ) as shell:
        assert shell.stdin and shell.stdout
        milliseconds_for("", shell.stdin, shell.stdout)
        times = {
            command if len(command) < 24 else command.split()[0]: statistics.median(
                milliseconds_for(command, shell.stdin, shell.stdout) for _ in range(7)
            )
            for command in commands
        }
    if shell.returncode != 0:
        raise RuntimeError("a command failed at the prompt")
    own = {command: times.pop(command) for command in TIMELINE_COMMANDS}
    report_slowest("timeline verb", own)
    report_slowest("other verb", times)


def main() -> None:
    trace = trace_of(1000)
    race_parsing(trace)
    race_second_question(trace)
    time_prompt(trace)
    race_nsys()
