"""The OpenCL layer, on the real PoCL."""

import os
import re
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import BINARY, BUILD, ROOT, rows, warning_counts
from recording import built, launches, query, record


@pytest.fixture(autouse=True)
def pocl(tmp_path_factory, monkeypatch):
    """Compiled kernels are shared between the tests."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))
    if not os.path.exists("/etc/OpenCL/vendors/pocl.icd"):
        pytest.skip("PoCL is not installed")


def play(folder, *scene, **options):
    return record(folder, "--", built("opencl_program"), *scene, **options)


def test_every_way_to_make_a_queue_is_timed_and_none_shows_it(tmp_path):
    alone = subprocess.check_output([built("opencl_program"), "queues"], text=True)
    done = play(tmp_path, "queues")
    assert done.printed == alone and not done.warnings
    by_stream = "select count(*) from launches group by stream"
    assert query(tmp_path / "run.gpuscope", by_stream) == [(10,)] * 6


def test_sizes_become_grids_and_an_error_passes_through(tmp_path):
    done = play(tmp_path, "shapes")
    assert done.printed == "-53\n"  # CL_INVALID_WORK_DIMENSION
    found = rows("configs", "kernels", tmp_path / "run.gpuscope", "--by", "config")
    assert {(row["name"], row["grid"], row["block"]) for row in found} == {
        ("touch", "4x3x1", "16x2x1"),
        ("touch", "64 items", None),
    }
    assert "1 OpenCL call returned an error." in done.answer["notes"]


def test_copies_have_their_direction_and_size(tmp_path):
    assert play(tmp_path, "copies").printed == "x\n"
    kinds = rows("kinds", "transfers", tmp_path / "run.gpuscope")
    assert {row["kind"]: (row["count"], row["total_bytes"]) for row in kinds} == {
        "memset": (1, 4096),
        "HtoD": (2, 100 + 8 * 4 * 16),
        "DtoD": (1, 200),
        "DtoH": (1, 8 * 4),
        "other": (2, 200),
    }


def test_no_wait_is_added_and_waits_between_queues_are_kept(tmp_path):
    assert not play(tmp_path, "gated", 500, timeout=60).warnings
    assert launches(tmp_path / "run.gpuscope") == 502
    with closing(sqlite3.connect(tmp_path / "run.gpuscope")) as saved:
        assert saved.execute("select count(*) from model_syncs").fetchall() == [(3,)]


def test_a_command_that_never_ends_is_counted_and_does_not_hold_the_exit(tmp_path):
    done = play(tmp_path, "abandoned", timeout=60)
    assert warning_counts(done.answer) == {"unfinished": 1}
    assert launches(tmp_path / "run.gpuscope") == 10


def test_the_log_survives_a_kill(tmp_path):
    done = play(tmp_path, "killed", 5000, status=128 + 9)
    assert list(done.warnings) == ["program_failed"]
    assert launches(tmp_path / "run.gpuscope") == 5000


def test_a_forked_child_has_its_own_log(tmp_path):
    play(tmp_path, "forked")
    logs = (tmp_path / "run.raw/opencl").iterdir()
    assert sorted(launches(log) for log in logs) == [0, 20]


def test_threads_lose_nothing(tmp_path):
    assert not play(tmp_path, "threads", 3000).warnings
    assert launches(tmp_path / "run.gpuscope") == 12000


def test_each_process_is_a_rank(tmp_path):
    record(tmp_path, "--", "sh", "-c", '"$0" launches 3; "$0" launches 4', built("opencl_program"))
    by_rank = "select rank, count(*) from launches group by rank"
    assert query(tmp_path / "run.gpuscope", by_rank) == [(0, 3), (1, 4)]


def test_the_log_is_bounded(tmp_path):
    done = play(tmp_path, "paced", 30, env={"GPUSCOPE_RECORD_LIMIT_BYTES": 2000})
    [log] = (tmp_path / "run.raw/opencl").iterdir()
    assert log.stat().st_size == 2000 and "log_full" in done.warnings
    assert 5 < launches(log) < 30


def test_a_limit_on_file_size_does_not_kill_the_program(tmp_path):
    play(tmp_path, "launches")  # fills the driver's cache
    done = subprocess.run(
        [BINARY, "record", "--force", "--", built("opencl_program"), "launches", "30000"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
    )
    assert "[log_full]" in done.stderr and "program_failed" not in done.stderr


def test_the_window_bounds_the_calls(tmp_path):
    program = [built("opencl_program"), "paced", 3]
    done = record(tmp_path, "--delay", "10m", "--", *program)
    assert "within the window" in done.warnings["nothing_recorded"]
    thrice = '"$@"; sleep 3; "$@"'
    record(tmp_path, "--delay", "2.9", "--", "sh", "-c", thrice, "sh", *program)
    assert 3 <= launches(tmp_path / "run.gpuscope") <= 6
    late = 'sleep 0.2; "$@"'
    done = record(tmp_path, "--output=b", "--duration=0.1", "--", "sh", "-c", late, "sh", *program)
    assert "nothing_recorded" in done.warnings


def test_extensions_and_long_names_with_a_stand_in_driver(tmp_path):
    done = record(tmp_path, "--", built("opencl_driver"))
    assert done.printed == "references 1 0; fill absent\n" and not done.warnings
    [kernel] = rows("kernels", "kernels", tmp_path / "run.gpuscope")
    assert (kernel["name"], kernel["total_ns"]) == ("k" * 1000, 1234)
    assert rows("kinds", "transfers", tmp_path / "run.gpuscope")[0]["total_bytes"] == 77


def test_the_layer_needs_only_libc_and_exports_only_its_entry_points():
    def read(option):
        return subprocess.check_output(["readelf", "-W", option, built("libgpuscope-opencl.so")])

    needed = re.findall(rb"NEEDED.*\[(\w+)", read("--dynamic"))
    assert set(needed) <= {b"libc", b"libpthread", b"ld"}
    defined = re.findall(rb"GLOBAL +DEFAULT +\d+ (\w+)", read("--dyn-syms"))
    assert sorted(defined) == [b"clGetLayerInfo", b"clInitLayer"]


@pytest.mark.slow
def test_all_launches_of_clpeak(tmp_path):
    if not shutil.which("clpeak"):
        pytest.skip("clpeak is not installed")
    assert not record(tmp_path, "--", "clpeak", "--kernel-latency").warnings
    assert launches(tmp_path / "run.gpuscope") == 20002


@pytest.mark.slow
def test_the_demo_names_the_fault_and_compares_the_fix():
    built("opencl_frames")
    env = {**os.environ, "GPUSCOPE_BUILD": str(BUILD)}
    shown = subprocess.check_output([ROOT / "scripts/demo.sh"], env=env, text=True)
    advice, comparison = shown.split("$ gpuscope advise slow.gpuscope")[1].split("$ gpuscope diff")
    assert "blocking_sync" in advice and "clEnqueueReadBuffer blocks the host 200 times" in advice
    assert "smooth" in comparison
    slow, fixed = re.findall("checksum .*", shown)
    assert slow == fixed
