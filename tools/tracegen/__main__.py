"""The command line: PYTHONPATH=tools python3 -m tracegen OUTPUT [OPTIONS]."""

import argparse
import dataclasses
import json
from pathlib import Path

from . import FAULTS, GPUS, LOOK_ALIKES, QUIRKS, Settings, sized, write, write_job


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        prog="tracegen",
        description="Writes the PyTorch trace of a simulated training run.",
        epilog="tools/tracegen/settings.py explains each option.",
    )
    result.add_argument("output", type=Path, help="a .json or .json.gz file, or a job's folder")
    result.add_argument("--job", action="store_true", help="write every rank into the folder")
    result.add_argument("--megabytes", type=float, help="choose --steps to reach this size")
    result.add_argument("--answers", action="store_true", help="print the known answers as JSON")
    result.add_argument("--fault", choices=FAULTS)
    result.add_argument("--look-alike", choices=LOOK_ALIKES)
    result.add_argument("--quirk", choices=QUIRKS)
    result.add_argument("--gpu", choices=GPUS, default=Settings.gpu)
    result.add_argument("--straggler", type=int, metavar="RANK")
    for field in dataclasses.fields(Settings):
        flag, default = "--" + field.name.replace("_", "-"), field.default
        if isinstance(default, bool):
            result.add_argument(flag, action=argparse.BooleanOptionalAction, default=default)
        elif default is not None and field.name != "gpu":
            result.add_argument(flag, type=type(default), default=default)
    return result


def main() -> None:
    options = vars(parser().parse_args())
    output, job, megabytes, show = map(options.pop, ("output", "job", "megabytes", "answers"))
    try:
        settings = Settings(**options)
        if megabytes:
            settings = sized(settings, megabytes)
        answers = write_job(output, settings) if job else [write(output, settings)]
    except (ValueError, OSError) as error:
        raise SystemExit(f"tracegen: {error}") from error
    if show:
        print(json.dumps(answers, default=vars, indent=1))


main()
