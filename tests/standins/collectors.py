"""Stands in for a vendor's tool: collectors.py TOOL SETTINGS-AS-JSON ARGUMENT...

Each runs the program, and then puts the file `replays` where the real tool would put its own.
With `ending`, nsys names its file so.
With `fails` it prints that and writes nothing, and with `early` too it does not run the program.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
name, settings, words = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]


def joined_option(option):
    return next(word.split("=", 1)[1] for word in words if word.startswith(option + "="))


def expanded(path):
    return path.replace("%%", "%")


def after(option):
    return words[words.index(option) + 1]


def run(program, log=sys.stderr):
    status = 1 if settings.get("early") else subprocess.call(program, close_fds=False)
    if "fails" in settings:
        print(settings["fails"], file=log, flush=True)
        sys.exit(1)
    return status


def first_operand(start):
    return next(at for at in range(start, len(words)) if not words[at].startswith("--"))


def nsys():
    """Its report is the magic words, and then the export."""
    if words[0] == "export":
        Path(after("--output")).write_bytes(Path(words[-1]).read_bytes()[len(REPORT_MAGIC) :])
        return run(["true"])
    status = run(words[first_operand(1) :])
    report = REPORT_MAGIC + (
        Path(settings["replays"]).read_bytes() if "replays" in settings else b""
    )
    ending = settings.get("ending", ".nsys-rep")
    Path(expanded(joined_option("--output")) + ending).write_bytes(report)
    return status


def ncu():
    with open(joined_option("--log-file"), "w") as log:
        status = run(words[first_operand(0) :], log)
    shutil.copy(settings["replays"], expanded(joined_option("--export")) + ".ncu-rep")
    return status


def rocprofv3():
    status = run(words[words.index("--") + 1 :])
    shutil.copytree(settings["replays"], Path(after("--output-directory")) / "hostname")
    return status


def nvcc():
    """Its source language is the shell's."""
    status = run(["true"])
    shutil.copy(words[-1], after("-o"))
    Path(after("-o")).chmod(0o755)
    return status


if words == ["--version"]:
    print(settings.get("fails", f"{name} version 12.34.5"))
    sys.exit("fails" in settings)
sys.exit({"nsys": nsys, "ncu": ncu, "rocprofv3": rocprofv3, "nvcc": nvcc}[name]())
