"""gpuscope-mcp: the verbs that only read, as tools of the Model Context Protocol."""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from .._errors import Error

_DEFAULT_CHARACTERS, _FEWEST_CHARACTERS = 20_000, 10_000


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="gpuscope-mcp",
        description="Answers an agent's questions about captures, on standard input and output.",
    )
    parser.add_argument(
        "--root",
        action="append",
        required=True,
        metavar="FOLDER",
        help="read only below this folder; may be repeated, and paths are relative to the first",
    )
    parser.add_argument(
        "--max-characters",
        type=int,
        default=_DEFAULT_CHARACTERS,
        metavar="N",
        help="keep each answer shorter than this (%(default)s)",
    )
    parser.add_argument("--nsys", metavar="PROGRAM", help="the nsys that converts .nsys-rep files")
    options = parser.parse_args()
    roots = [Path(os.path.realpath(os.path.expanduser(root))) for root in options.root]
    for root in roots:
        if not root.is_dir():
            parser.error(f"{root} is not a folder")
    if options.max_characters < _FEWEST_CHARACTERS:
        parser.error(f"--max-characters must be at least {_FEWEST_CHARACTERS}")
    if not importlib.util.find_spec("mcp"):
        sys.exit("gpuscope-mcp: this needs the MCP SDK: pip install 'gpuscope[mcp]'")
    from ._server import serve

    nsys = os.path.abspath(options.nsys) if "/" in (options.nsys or "") else options.nsys
    try:
        serve(roots, options.max_characters, nsys)
    except Error as error:
        sys.exit(f"gpuscope-mcp: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
