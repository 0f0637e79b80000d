"""Includes follow the table of layers in docs/architecture.md."""

import re

from harness import ROOT

SOURCE = ROOT / "src"
SHARED_BY_WRITER_AND_READER = "records.h"


def allowed_layers():
    table = re.findall(
        r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    direct = {name: re.findall(r"`(\w+)`", cell) for name, cell in table}
    direct["cli"] = [name for name in direct if name != "cli"]

    def reach(name):
        return {name}.union(*map(reach, direct[name]))

    return {name: reach(name) for name in direct}


def includes():
    for path in SOURCE.rglob("*.[ch]"):
        for header in re.findall(r'^#include "(\w+/[^"]+)"', path.read_text(), re.MULTILINE):
            if (SOURCE / header).exists() and not header.endswith(SHARED_BY_WRITER_AND_READER):
                yield path.relative_to(SOURCE).parts, tuple(header.split("/"))


def test_no_layer_includes_one_that_it_may_not_use():
    allowed = allowed_layers()
    assert set(allowed) == {path.name for path in SOURCE.iterdir()}
    assert [
        (file, header) for file, header in includes() if header[0] not in allowed[file[0]]
    ] == []


# What the readers of one maker's formats share.
SHARED_BY_READERS = {"read/rocm/builder.h", "read/ncu/launches.h"}


def test_no_reader_includes_another():
    of_formats = [
        pair for pair in includes() if pair[0][0] == pair[1][0] == "read" and len(pair[1]) > 2
    ]
    of_formats = [pair for pair in of_formats if "/".join(pair[1]) not in SHARED_BY_READERS]
    assert of_formats
    assert [(file, header) for file, header in of_formats if file[:2] != header[:2]] == []
