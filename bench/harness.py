"""What benchmarks share: inputs, timing of whole processes, and results beside their targets."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("GPUSCOPE_SHARED", ROOT.parent / "shared"))
TOOLS = Path(os.environ.get("GPUSCOPE_TOOLS", Path.home() / ".cache" / "gpuscope-dev"))
BUILD = Path(os.environ.get("GPUSCOPE_BUILD", ROOT / "build" / "release")).resolve()
BINARY = BUILD / "gpuscope"
INPUTS = TOOLS / "bench-inputs"

Command = Sequence[str | Path]


class Unavailable(Exception):
    """A benchmark lacks its input or its peer."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak_mb:.0f} MB"


def run_once(command: Command, env: Mapping[str, str] | None = None) -> Timing:
    # GNU time is the child's parent, because a child of Python would inherit Python's peak.
    INPUTS.mkdir(parents=True, exist_ok=True)
    usage = INPUTS / f"usage-{os.getpid()}"
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-o", usage, "-f", "%M %U %S", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "XDG_CACHE_HOME": str(INPUTS / "cache"), **(env or {})},
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {done.stderr.decode()[-500:]}")
    peak_kib, user, system = map(float, usage.read_text().split())
    usage.unlink()
    return Timing(seconds, peak_kib * 1024 / 1e6, user + system)


def measure_in_turn(
    commands: Sequence[Command], runs: int = 9, env: Mapping[str, str] | None = None
) -> list[Timing]:
    """Each one's median time and highest peak. With several runs, one more warms the caches first.

    They take turns, so that a busy spell of the machine slows both sides of a ratio.
    """
    rounds = [[run_once(command, env) for command in commands] for _ in range(runs + (runs > 1))]
    return [
        Timing(
            statistics.median(timing.seconds for timing in timings),
            max(timing.peak_mb for timing in timings),
            statistics.median(timing.cpu_seconds for timing in timings),
        )
        for timings in zip(*rounds[-runs:], strict=True)
    ]


def measure(command: Command, runs: int = 5, env: Mapping[str, str] | None = None) -> Timing:
    return measure_in_turn([command], runs, env)[0]


def report(what: str, value: float, unit: str, target: float, *, most: bool, detail: str) -> None:
    """Prints a figure beside its target, which is an upper bound if `most` and else a lower one."""
    met = value <= target if most else value >= target
    bound = "at most" if most else "at least"
    verdict = "met" if met else "MISSED"
    print(f"| {what} | {value:.3g}{unit} | {bound} {target:g}{unit}: {verdict} | {detail} |")
    sys.stdout.flush()


def real_capture(name: str) -> Path:
    path = SHARED / "captures" / name
    if not path.exists():
        raise Unavailable(f"the real capture {name} is absent")
    return path


def enlarged(name: str, copies: int) -> Path:
    """A real capture repeated end to end. It is made once, and kept."""
    source = real_capture(name)
    kind = ".sqlite" if source.suffix == ".sqlite" else ".json"
    target = INPUTS / f"{source.name.split('.')[0]}-x{copies}{kind}"
    if not target.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        enlarge = [sys.executable, str(SHARED / "enlarge"), str(source), str(copies), str(partial)]
        subprocess.run(enlarge, check=True)
        partial.rename(target)
    return target


def generated(megabytes: int) -> Path:
    """A generated trace of about that size. It is made once, and kept."""
    target = INPUTS / f"generated-{megabytes}.json"
    if not target.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        command = [sys.executable, "-m", "tracegen", str(partial), "--megabytes", str(megabytes)]
        subprocess.run(command, check=True, cwd=ROOT / "tools", stdout=subprocess.DEVNULL)
        partial.rename(target)
    return target


def gzipped(source: Path) -> Path:
    target = INPUTS / f"{source.name}.gz"
    if not target.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        with partial.open("wb") as out:
            subprocess.run(["gzip", "--stdout", source], stdout=out, check=True)
        partial.rename(target)
    return target


def peer(pattern: str) -> Path:
    """A file among the installed tools, such as "nsight-compute/bin/ncu"."""
    found = sorted(TOOLS.glob(pattern))
    if not found:
        raise Unavailable(f"{pattern} is not installed")
    return found[-1]


def nsys() -> Path:
    return peer("nsight-compute/nsight-compute*/host/target-linux-x64/nsys")
