"""A .nsys-rep file is converted once, by the user's nsys."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pexpect
import pytest
from harness import BINARY, nsys, rows, run
from recording import calls_of, nsys_export, nvtx_program, query, script, stand_in

MAGIC = b"NVIDIA Tegra Profiler Report"


def report_of(path, *kernels):
    export = nsys_export(path.with_suffix(".export"), [(name, 1, 500) for name in kernels])
    path.write_bytes(MAGIC + export.read_bytes())
    export.unlink()
    return path


def kernels(report, *options, **settings):
    return sorted(row["name"] for row in rows("kernels", "kernels", report, *options, **settings))


def converted():
    return list(Path(os.environ["XDG_CACHE_HOME"]).glob("gpuscope/nsys/*"))


@pytest.fixture
def bare(tmp_path):
    """An environment in which no nsys is found."""
    for name in ("sh", "true"):
        (tmp_path / "path").mkdir(exist_ok=True)
        (tmp_path / "path" / name).symlink_to(shutil.which(name))
    env = {"PATH": tmp_path / "path", "HOME": tmp_path / "home"}
    if any(row["check"] == "nsys" and row["found"] for row in rows("checks", "doctor", env=env)):
        pytest.skip("this machine has nsys in a usual folder")
    return env


def test_it_is_converted_once_and_again_when_it_changes(tmp_path):
    tool, report = stand_in(tmp_path / "bin", "nsys"), report_of(tmp_path / "a.nsys-rep", "k")
    assert kernels(report, "--nsys", tool) == ["k"]
    run("summary", report, "--nsys", tool)
    assert len(calls_of(tool)) == len(converted()) == 1
    assert sorted(os.listdir(tmp_path)) == ["a.nsys-rep", "bin"]
    assert kernels(report_of(report, "m"), "--nsys", tool) == ["m"]


def test_two_reports_that_start_alike_are_told_apart(tmp_path):
    """Reports of one job have the same head, and an archive gives them the same date."""
    tool = stand_in(tmp_path / "bin", "nsys")
    for name in "km":
        report = report_of(tmp_path / f"{name}.nsys-rep", *["pad" * 3000] * 30, name)
        os.utime(report, (1, 1))
        assert name in kernels(report, "--nsys", tool)
        assert name in kernels("-", "--nsys", tool, stdin=report.read_bytes())


def test_the_option_beats_the_path_which_beats_the_newest_usual_folder(tmp_path, bare):
    stand_in(tmp_path / "home/nsight-systems-2024.9/bin", "nsys", fails="too old")
    usual = stand_in(tmp_path / "home/nsight-systems-2024.10/bin", "nsys")
    assert kernels(report_of(tmp_path / "1.nsys-rep", "a"), env=bare) == ["a"]
    on_path = stand_in(tmp_path / "path", "nsys")
    assert kernels(report_of(tmp_path / "2.nsys-rep", "b"), env=bare) == ["b"]
    named = stand_in(tmp_path / "elsewhere", "nsys")
    assert kernels(report_of(tmp_path / "3.nsys-rep", "c"), "--nsys", named, env=bare) == ["c"]
    assert [len(calls_of(tool)) for tool in (usual, on_path, named)] == [1, 1, 1]


@pytest.mark.threaded
def test_several_reports_are_converted_at_once(tmp_path):
    """Each conversion fails unless the other one starts while it runs."""
    converter, started = stand_in(tmp_path / "bin", "nsys"), tmp_path / "started"
    tool = script(
        tmp_path / "nsys",
        f"echo >> {started}\n"
        f"for turn in $(seq 600); do\n"
        f'  [ $(wc -l < {started}) = 2 ] && exec {converter} "$@"; sleep 0.05\n'
        "done; exit 1",
    )
    reports = [report_of(tmp_path / f"rank{rank}.nsys-rep", name) for rank, name in enumerate("km")]
    run("ranks", *reports, "--nsys", tool, "--threads", 2)
    assert len(converted()) == 2


def test_a_long_conversion_shows_its_progress(tmp_path):
    tool = tmp_path / "nsys"
    tool.write_text(
        "#!/bin/sh\nprintf '[=5%% ]'; sleep 1.2; printf '\\r[===42%% ]'; sleep 0.2; exit 1\n"
    )
    tool.chmod(0o755)
    words = ["kernels", str(report_of(tmp_path / "a.nsys-rep", "k")), "--nsys", str(tool)]
    screen = pexpect.run(shlex.join([str(BINARY), *words]), env={**os.environ, "TERM": "xterm"})
    assert "reading a.nsys-rep… 42%" in screen.decode()


def test_without_nsys_it_gives_the_command_to_run_elsewhere(tmp_path, bare):
    done = run("kernels", report_of(tmp_path / "a.nsys-rep", "k"), env=bare, status=1)
    assert "--nsys" in done.stderr and "nsys export -t sqlite a.nsys-rep" in done.stderr


def test_a_failed_conversion_leaves_nothing(tmp_path):
    tool = stand_in(tmp_path / "bin", "nsys", fails="Report was created in a newer version")
    report = report_of(tmp_path / "a.nsys-rep", "k")
    assert "created in a newer version" in run("kernels", report, "--nsys", tool, status=1).stderr
    assert "cannot run" in run("kernels", report, "--nsys", tmp_path / "none", status=1).stderr
    assert not converted()


@pytest.mark.slow
def test_with_the_real_nsys(tmp_path):
    options = ["--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--output=a"]
    subprocess.run(
        [nsys(), "profile", *options, nvtx_program(tmp_path), "2"], cwd=tmp_path, check=True
    )
    counted = script(tmp_path / "nsys", f'echo "$1" >> "$0.calls"; exec "{nsys()}" "$@"')
    report = tmp_path / "a.nsys-rep"
    run("summary", report, "--nsys", counted)
    assert query(report, "select name from ranges") == [("rest",)] * 2
    assert calls_of(counted) == [["export"]] and len(converted()) == 1
    report.write_bytes(report.read_bytes()[:2000])
    assert "could not convert it" in run("summary", report, "--nsys", counted, status=1).stderr
    assert len(converted()) == 1
