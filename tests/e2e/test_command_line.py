"""What all verbs share: help, mistakes, output formats and failed writes."""

import csv
import io
import os
import re
import subprocess

import pytest
from harness import BINARY, ROOT, ask, run
from scene import Scene

EXAMPLE = ROOT / "examples" / "training.json.gz"


def test_every_verb_has_help_with_an_example():
    verbs = re.findall(r"^  ([a-z-]+) ", run("--help").stdout, re.MULTILINE)
    assert len(verbs) > 30
    for verb in verbs:
        assert re.search(
            rf"^ +(.* )?gpuscope {verb}\b", run(verb, "--help").stdout, re.MULTILINE
        ), verb


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["kernles", EXAMPLE], "kernels"),
        (["kernels", EXAMPLE, "--limt", 3], "--limit"),
        (["kernels", EXAMPLE, "--by", "famly"], "family"),
        (["kernels", EXAMPLE, "--sort", "speed"], "total_ns"),
        (["kernels", EXAMPLE, "--table", "nope"], "kernels"),
        (["kernels", EXAMPLE, "--from", "soon"], "ms"),
        (["kernels", EXAMPLE, "--limit"], "--limit"),
        (["kernels"], "CAPTURE"),
    ],
)
def test_a_mistake_is_a_usage_error_with_a_way_out(words, hint):
    assert hint in run(*words, status=2).stderr


def test_options_stand_anywhere_and_a_capture_alone_means_summary():
    assert ask("--limit=2", EXAMPLE, "--step", 2) == ask(
        "summary", "--step", 2, EXAMPLE, "--limit", 2
    )


def test_the_formats_hold_the_same_rows_and_only_text_is_cut():
    answer = ask("launches", EXAMPLE)
    assert list(answer) == ["schema", "verb", "tables", "row_counts", "notes", "warnings"]
    durations = [row["duration_ns"] for row in answer["tables"]["launches"]]
    table = csv.DictReader(io.StringIO(run("launches", EXAMPLE, "--format", "csv").stdout))
    assert [int(row["duration_ns"]) for row in table] == durations
    assert run("launches", EXAMPLE, "--format", "markdown").stdout.count("\n|") > len(durations)
    assert "--limit 0" in run("launches", EXAMPLE).stdout


def test_sorting_comes_before_the_limit():
    kernels = ask("kernels", EXAMPLE)["tables"]["kernels"]
    [least] = ask("kernels", EXAMPLE, "--sort", "mean_ns:asc", "--limit", 1)["tables"]["kernels"]
    assert least["mean_ns"] == min(row["mean_ns"] for row in kernels)


@pytest.mark.parametrize("width", [60, 80, 100, 160])
@pytest.mark.parametrize("verb", ["summary", "kernels", "ops"])
def test_text_fits_the_terminal(verb, width):
    shown = run(verb, EXAMPLE.name, env={"COLUMNS": width}, cwd=EXAMPLE.parent).stdout
    assert max(map(len, shown.splitlines())) <= width and "\033" not in shown


def test_a_name_stays_text_in_every_format(tmp_path):
    name = "=cmd|\033[2J<b>`x`\u202e"
    scene = Scene(tmp_path / "trace.json")
    scene.kernel(name, 0, 1)
    path = scene.write()
    assert ask("kernels", path)["tables"]["kernels"][0]["name"] == name
    assert not {"\033", "\u202e"} & set(run("kernels", path).stdout)
    assert not re.search(r"(?<!\\)<b>|cmd\|", run("kernels", path, "--format", "markdown").stdout)
    [row] = csv.DictReader(io.StringIO(run("kernels", path, "--format", "csv").stdout))
    assert row["name"].startswith("'=")


def write_to(descriptor):
    words = [BINARY, "launches", EXAMPLE, "--limit", "0"]
    done = subprocess.run(words, stdout=descriptor, stderr=subprocess.PIPE, text=True)
    os.close(descriptor)
    return done.returncode, done.stderr


def test_a_full_disk_is_one_line_and_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    said = "gpuscope: cannot write the answer: "
    assert write_to(writer) == (0, "")
    assert write_to(os.open("/dev/full", os.O_WRONLY)) == (1, said + "No space left on device\n")
