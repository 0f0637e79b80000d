"""Runs commands within one time limit, and keeps what they say and what the checks find."""

import json
import os
import shlex
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LONGEST_COMMAND_SECONDS = 90
LARGEST_CAPTURE_BYTES = 4 << 20


class Skipped(Exception):
    """The machine lacks something, or the time is up."""


class Runner:
    def __init__(self, gpuscope: Path, scratch: Path, seconds: float) -> None:
        self.gpuscope, self.scratch = gpuscope, scratch
        self.deadline = time.monotonic() + seconds
        self.kept = scratch / "gpuscope-results"
        (self.kept / "captures").mkdir(parents=True)
        self.results: list[dict[str, str]] = []

    def run(self, *command: object) -> str:
        """Returns the output of a command that succeeds."""
        words, began = list(map(str, command)), time.monotonic()
        if began >= self.deadline:
            raise Skipped("the time is up")
        # Files, since a pipe stays open for as long as any descendant lives.
        out, err = self.scratch / "stdout", self.scratch / "stderr"
        with out.open("w") as stdout, err.open("w") as stderr:
            try:
                status: int | str = subprocess.run(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self.scratch,
                    env={**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")},
                    timeout=min(self.deadline - began, LONGEST_COMMAND_SECONDS),
                ).returncode
            except subprocess.TimeoutExpired:
                status = "none, as it took too long"
        printed, said = (path.read_text(errors="replace") for path in (out, err))
        with (self.kept / "commands.log").open("a") as log:
            log.write(f"$ {shlex.join(words)}\n{printed[:20000]}{said[-20000:]}")
            log.write(f"[status {status}, {time.monotonic() - began:.1f} s]\n\n")
        if status != 0:
            raise RuntimeError(f"{Path(words[0]).name} ended with status {status}: {said[-300:]}")
        return printed

    def ask(self, *words: object) -> Any:
        printed = self.run(self.gpuscope, "--format=json", *words)
        return json.loads(printed[printed.rindex('{"schema"') :])

    def rows(self, table: str, *words: object) -> Any:
        return self.ask(*words)["tables"][table]

    def program(self, *command: object) -> Any:
        """What one of our programs says of itself, in its last line."""
        return json.loads(self.run(*command).splitlines()[-1])

    def record(self, name: str, *words: object) -> tuple[Path, Any]:
        """Returns the profile, and what the program says of itself."""
        profile = self.scratch / f"{name}.gpuscope"
        how = ["record", "--quiet", "--force", "--output", profile]
        return profile, self.program(self.gpuscope, *how, *words)

    def keep(self, capture: Path, name: str) -> None:
        """Not Nsight's reports, which hold the environment's variables."""
        for path in sorted(capture.rglob("*")) if capture.is_dir() else [capture]:
            is_wanted = path.suffix in (".log", ".json", ".pb", ".csv", ".gpuscope")
            if is_wanted and 0 < path.stat().st_size <= LARGEST_CAPTURE_BYTES:
                (self.kept / "captures" / name).mkdir(exist_ok=True)
                shutil.copy(path, self.kept / "captures" / name)

    def note(self, check: str, verdict: str, detail: str) -> None:
        detail = " ".join(detail.split())
        self.results.append({"check": check, "verdict": verdict, "detail": detail})
        print(f"{verdict:8}{check}: {detail}", flush=True)

    def judge(self, check: str, holds: bool, detail: str) -> None:
        self.note(check, "ok" if holds else "FAILED", detail)

    def aim(self, check: str, is_met: bool, detail: str) -> None:
        """For a target, which a correct gpuscope can miss."""
        self.note(check, "ok" if is_met else "MISSED", detail)

    def attempt(self, check: str, action: Callable[..., object], *arguments: object) -> None:
        """One failure must not cost the other checks their turn on the GPU."""
        try:
            action(self, *arguments)
        except Skipped as reason:
            self.note(check, "skipped", str(reason))
        except Exception as error:
            self.note(check, "FAILED", f"{type(error).__name__}: {error}")

    def pack(self, archive: Path) -> None:
        (self.kept / "results.json").write_text(json.dumps(self.results, indent=1) + "\n")
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(self.kept, self.kept.name)
