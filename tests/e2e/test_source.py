"""`source`, and what `diff`, the report and `resources` make of NVIDIA's code."""

import random
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
import specimens
from code_objects import elf
from cubins import (
    CODE,
    ROWS,
    Kernel,
    cubin,
    entry,
    fatbin,
    listed_launch,
    lz4_literals,
    per_instruction,
    sampled_launch,
)
from harness import ask, check_expected_values, rows, run, spread, warning_counts
from ncu_reports import Launch, write_report
from pages import report


def test_expected_values() -> None:
    check_expected_values("kernel")


def picked(table: list[dict[str, Any]], *names: str) -> list[tuple[Any, ...]]:
    return [tuple(row[name] for name in names) for row in table]


def test_inlined_code_counts_for_the_line_that_calls_it(tmp_path: Path) -> None:
    tables = ask("source", write_report(tmp_path, sampled_launch()))["tables"]
    assert picked(tables["lines"], "file", "line", "samples", "executed", "wasted_sectors") == [
        ("/src/k.cu", 11, 800, 200, 2800),
        ("/src/k.cu", 12, 150, 100, 0),
        ("/src/k.cu", 10, 50, 200, 0),
    ]
    top = tables["lines"][0]
    assert (top["stall"], top["stall_pct"], top["second_stall"]) == ("long_scoreboard", 75, "wait")
    assert top["code"] == "float x = helper(in, i);" and top["bank_conflicts"] is None
    assert picked(tables["listing"], "depth", "function", "line")[:2] == [
        (0, None, 11),
        (1, "helper", 2),
    ]
    by_offset = {row["offset"]: (row["samples"], row["executed"]) for row in tables["instructions"]}
    assert by_offset[0x30] == (650, 100) and by_offset[0x50] == (50, None)


def test_code_comes_from_a_folder_but_never_from_outside_it(tmp_path: Path) -> None:
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "helper.h").write_text("\r\nreturn \x1b[31min[i * 8];\r\n")
    path = write_report(tmp_path, sampled_launch())
    assert "--source-dir" in run("source", path).stdout
    text = run("source", path, "--source-dir", folder).stdout
    assert "in[i * 8];" in text and "\x1b" not in text and "8× sectors" in text
    (tmp_path / "private").write_text("secret\n" * 20)
    code = cubin(Kernel(rows=ROWS), files=("../private", "../../private"))
    path = write_report(tmp_path, replace(sampled_launch(), cubin=code))
    assert "secret" not in run("source", path, "--source-dir", folder).stdout
    assert "not a folder" in run("source", path, "--source-dir", path, status=None).stderr


def test_without_lines_or_counts_it_says_what_to_do(tmp_path: Path) -> None:
    answer = ask("source", write_report(tmp_path, replace(sampled_launch(), cubin=cubin(Kernel()))))
    assert answer["tables"]["lines"] == [] and answer["tables"]["instructions"][0]["offset"] == 0x30
    assert "-lineinfo" in " ".join(answer["notes"])
    answer = ask("source", write_report(tmp_path, Launch()))
    assert answer["tables"]["instructions"] == [] and "--set full" in answer["notes"][0]


def test_a_saved_profile_keeps_lines_and_code(tmp_path: Path) -> None:
    path, saved = write_report(tmp_path, sampled_launch()), tmp_path / "run.gpuscope"
    run("save", path, "--output", saved)
    assert ask("source", saved)["tables"] == ask("source", path)["tables"]


def test_the_report_has_an_annotated_listing(tmp_path: Path) -> None:
    listing = report(tmp_path, write_report(tmp_path, sampled_launch())).rows(
        "source", "annotated", "k"
    )
    assert picked(listing, "line", "samples", "code")[2:5] == [
        (9, None, ""),
        (10, 50, "int i = index();"),
        (11, 800, "  float x = helper(in, i);"),
    ]


def test_a_damaged_line_table_costs_the_lines_but_not_the_counters(tmp_path: Path) -> None:
    launch = sampled_launch()
    at = launch.cubin.index(bytes([1, 1, 251, 14])) - 10
    launch.cubin = launch.cubin[:at] + struct.pack("<I", 1 << 30) + launch.cubin[at + 4 :]
    answer = ask("source", write_report(tmp_path, launch))
    assert warning_counts(answer) == {"repaired": 1}
    assert "a length in it is wrong" in answer["warnings"][0]["message"]
    assert sum(row["samples"] for row in answer["tables"]["instructions"]) == 1000


def test_no_damage_to_a_cubin_loses_a_sample(tmp_path: Path) -> None:
    chance, launch, launches = random.Random(1), sampled_launch(), []
    for _ in range(40):
        code = bytearray(launch.cubin)
        for _ in range(3):
            code[chance.randrange(len(code))] = chance.choice([0, 1, 127, 255])
        launches.append(replace(launch, cubin=bytes(code)))
    path = write_report(tmp_path, *launches)
    for number in spread(range(40), 15):
        tables = ask("source", path, "--launch", number)["tables"]
        assert sum(row["samples"] for row in tables["instructions"]) == 1000
        assert sum(row["samples"] for row in tables["lines"]) in (0, 1000)


def test_diff_pairs_lines_by_their_code_and_weighs_them_by_time(tmp_path: Path) -> None:
    before = listed_launch({**per_instruction(long_scoreboard={0x30: 800}, wait={0x40: 200})})
    after = listed_launch(
        {**per_instruction(long_scoreboard={0x30: 500}, wait={0x40: 500})}, duration=40_000
    )
    moved = [replace(row, line=row.line + 1) for row in ROWS]
    after.cubin = cubin(Kernel(rows=moved), files=("k.cu", "helper.h"))
    after.files = {"/src/k.cu": "\n" + CODE}
    paths = write_report(tmp_path, before), write_report(tmp_path, after, name="after.ncu-rep")
    tables = ask("diff", *paths)["tables"]
    # The share of `wait` grew, but its time did not.
    assert picked(tables["stalls"], "reason", "before_ns", "after_ns") == [
        ("long_scoreboard", 80_000, 20_000)
    ]
    assert picked(tables["lines"], "before_line", "after_line", "change_ns") == [(11, 12, -60_000)]


PLAIN = cubin(Kernel("a", 40, 4096), Kernel("b", 255, 0, 88, spills=3))
FATBINS = {
    "cubin": lambda: PLAIN,
    "plain": lambda: fatbin(entry(b"ptx\0", kind=1), entry(PLAIN)),
    "lz4": lambda: fatbin(entry(lz4_literals(PLAIN), 2, 0x2000, len(PLAIN))),
    "zstd": lambda: fatbin(entry(specimens.zstd(PLAIN), 2, 0x8000, len(PLAIN))),
    "program": lambda: elf(62, b".nv_fatbin", 1, fatbin(entry(PLAIN)) + bytes(8)),
}


@pytest.mark.parametrize("form", FATBINS)
def test_resources_in_each_container(tmp_path: Path, form: str) -> None:
    (tmp_path / "code").write_bytes(FATBINS[form]())
    table = rows("kernels", "resources", tmp_path / "code")
    assert picked(table, "name", "registers", "shared_bytes", "local_bytes") == [
        ("b", 255, 0, 88),
        ("a", 40, 4096, 0),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (fatbin(entry(PLAIN, 2, 0x4000, 9)), "compression is unknown (flags 0x4011)"),
        (fatbin(entry(PLAIN))[:-9], "a length in it is wrong"),
        (fatbin(entry(lz4_literals(PLAIN), 2, 0x2000, 1 << 40)), "a length in it is wrong"),
        (fatbin(entry(lz4_literals(PLAIN), 2, 0x2000, 100)), "cut off or damaged"),
        (PLAIN[:-70], "cut off or damaged"),
        (PLAIN[:-40] + struct.pack("<Q", 1 << 40) + PLAIN[-32:], "reaches past its end"),
    ],
    ids=["compression", "cut", "huge", "short", "cut cubin", "offset"],
)
def test_bad_code_is_refused_by_name(tmp_path: Path, data: bytes, cause: str) -> None:
    (tmp_path / "code").write_bytes(data)
    assert cause in run("resources", tmp_path / "code", status=1).stderr
