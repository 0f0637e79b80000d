"""What the tests of `record` share."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import BINARY, BUILD, ROOT, nsys, rows, run
from machines import add_card, tree_of


def record(folder, *words, **options):
    """Runs `gpuscope record` in a folder. The program's output is `.printed`, ours `.answer`."""
    done = run("record", "--format", "json", *words, cwd=folder, **options)
    start = done.stdout.rfind('{"schema"')
    done.printed = done.stdout if start < 0 else done.stdout[:start]
    done.answer = None if start < 0 else json.loads(done.stdout[start:])
    done.warnings = {w["code"]: w["message"] for w in (done.answer or {}).get("warnings", [])}
    return done


def begin(folder, *words, env=None, stdin=None):
    """Starts `gpuscope record`, and returns once the program has printed a line."""
    process = subprocess.Popen(
        [BINARY, "record", *map(str, words)],
        cwd=folder,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    )
    process.first_line = process.stdout.readline().strip()
    return process


def query(capture, sql):
    return [tuple(row.values()) for row in rows("result", "sql", sql, capture)]


def waits(profile: Path) -> list[tuple]:
    """Of each wait in a saved profile, the call that recorded its event."""
    with closing(sqlite3.connect(profile)) as database:
        return database.execute("select record_correlation from model_syncs").fetchall()


def launches(capture):
    return sum(row["launches"] for row in rows("kernels", "kernels", capture))


def built(name):
    if not (BUILD / name).exists():
        pytest.skip(f"{name} is not built, for lack of OpenCL's development files")
    return BUILD / name


def cuda_program(major: int) -> Path:
    """tests/standins/cupti/program.c, beside the stand-ins for that version of CUDA."""
    path = BUILD / f"standins/cuda{major}/program"
    if not path.exists():
        pytest.skip("the stand-in for CUDA is not built; it needs CUPTI from scripts/setup.sh test")
    return path


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\n" + text + "\n")
    path.chmod(0o755)
    return path


def path_with(*folders):
    return {"PATH": ":".join([*map(str, folders), os.environ["PATH"]])}


def ends_soon(pid, seconds=10):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.02)
    return False


def amd_machine(root):
    """The variables that make a machine seem to have one busy AMD GPU."""
    add_card(root, 0, "amdgpu", {"gpu_busy_percent": 93})
    return tree_of(root)


def stand_in(folder, name, **settings):
    """Installs tests/standins/collectors.py as a vendor's tool, and returns its path."""
    program = [
        sys.executable,
        ROOT / "tests/standins/collectors.py",
        name,
        json.dumps(settings, default=str),
    ]
    logged = f'printf "%s\\n" "$*" >> {shlex.quote(str(folder / name))}.calls'
    return script(folder / name, f'{logged}\nexec {shlex.join(map(str, program))} "$@"')


def calls_of(tool):
    """The arguments of each run of a stand-in."""
    log = Path(f"{tool}.calls")
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def nsys_export(path, launches):
    """Writes an export in which each (kernel's name, blocks, nanoseconds) ran in turn."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table StringIds (id integer primary key, value)")
        database.execute(
            "create table CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, deviceId, streamId, "
            "demangledName, gridX, gridY, gridZ, blockX, blockY, blockZ)"
        )
        now = 1000
        for row, (name, blocks, duration) in enumerate(launches):
            database.execute("insert into StringIds values (?, ?)", (row, name))
            database.execute(
                "insert into CUPTI_ACTIVITY_KIND_KERNEL "
                "values (?, ?, 1 << 24, 0, 7, ?, ?, 1, 1, 256, 1, 1)",
                (now, now + duration, row, blocks),
            )
            now += duration + 1000
    return path


def nvtx_program(folder):
    """Builds a CPU program that opens as many NVTX ranges of 0.1 s as its argument says."""
    source = ROOT / "tests/standins/nvtx_ranges.c"
    headers = nsys().parent / "nvtx/include"
    subprocess.run(["cc", "-I", headers, source, "-o", folder / "ranges", "-ldl"], check=True)
    return folder / "ranges"
