"""The CUPTI recorder, under a stand-in driver. The real libcupti walks its buffers."""

import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, ask, rows, run, tool, warning_counts
from machines import wait_for
from recording import begin, cuda_program, launches, query, record, waits

RECORD = ("--with=cupti", "--")


@pytest.fixture
def program(monkeypatch: pytest.MonkeyPatch) -> Path:
    path = cuda_program(13)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(path.parent))
    return path


def unharmed(folder: Path, program: Path, actions: str, *options: str, **env: object) -> dict:
    """Records, checks that output and status are as without us, and returns the warnings."""
    alone = subprocess.run([program, *actions.split()], capture_output=True, text=True)
    status = alone.returncode if alone.returncode >= 0 else 128 - alone.returncode
    done = record(folder, *options, *RECORD, program, *actions.split(), env=env, status=status)
    assert done.printed == alone.stdout
    assert all(line.startswith(("gpuscope: ", " ")) for line in done.stderr.splitlines())
    return done.warnings


@pytest.mark.parametrize("major", [12, 13])
def test_the_layouts_are_those_of_the_real_headers(major: int) -> None:
    headers = tool(f"cupti-{major}/targets/*/include")
    oracle = ROOT / "tests/oracles/cupti_layouts.c"
    subprocess.run(["cc", "-fsyntax-only", "-I", ROOT / "src", "-I", headers, oracle], check=True)


@pytest.mark.parametrize("major", [12, 13])
def test_one_of_each_kind_arrives_whole(tmp_path: Path, major: int) -> None:
    program = cuda_program(major)
    assert not unharmed(tmp_path, program, "each", "--memory", LD_LIBRARY_PATH=program.parent)
    saved = tmp_path / "run.gpuscope"
    kernels = rows("kernels", "kernels", saved)
    assert [(row["launches"], row["total_ns"]) for row in kernels] == [(2, 40000), (1, 20000)]
    assert kernels[0]["name"] == "gemm(float*)" and "GeluCUDAKernelImpl" in kernels[1]["name"]
    moved = {row["kind"]: row["total_ns"] for row in rows("kinds", "transfers", saved)}
    assert moved == {"HtoD": 10001, "DtoH": 51, "PtoP": 71, "memset": 31}
    regions = {row["name"]: row["launches"] for row in rows("regions", "regions", saved)}
    assert regions == {"request": 3, "für 😀": 1, "graph": 2}
    calls = Counter(name for (name,) in query(saved, "select name from calls"))
    assert calls["cudaLaunchKernel"] == 3 and calls["cudaGraphLaunch"] == 1
    assert not calls.keys() & {"cuLaunchKernel", "cudaGetLastError", "cuDriverGetVersion"}
    shape = "select distinct grid_x, grid_y, block_x, registers, shared_bytes from launches"
    assert query(saved, shape) == [(80, 2, 128, 40, 3072)]
    assert query(saved, "select count(*) from launches where graph = 3") == [(2,)]
    recorded = query(saved, "select correlation from calls where name = 'cudaEventRecord'")
    assert waits(saved) == [*recorded, (None,)]
    assert query(saved, "select change_bytes from allocations") == [(4096,)]
    assert query(saved, "select name, multiprocessors from devices") == [("Stand-in H100", 132)]


def test_threads_lose_nothing(tmp_path: Path, program: Path) -> None:
    assert not unharmed(tmp_path, program, "threads=3000", STANDIN_KERNEL_NS=100)
    [work] = rows("regions", "regions", tmp_path / "run.gpuscope")
    assert work["launches"] == launches(tmp_path / "run.gpuscope") == 12000


def test_each_forked_or_started_process_has_a_log(tmp_path: Path, program: Path) -> None:
    assert not unharmed(tmp_path, program, "fork=3 launch=5 fork=0 launch=2 exit=0")
    assert launches(tmp_path / "run.gpuscope") == 10
    job = 'for r in 1 0; do RANK=$r WORLD_SIZE=2 "$0" launch=$((r + 4)) & done; wait'
    assert not record(tmp_path, "--force", *RECORD, "sh", "-c", job, program).warnings
    assert [
        rows("kernels", "kernels", tmp_path / "run.gpuscope", "--rank", rank)[0]["launches"]
        for rank in (0, 1)
    ] == [4, 5]


def test_processes_that_run_in_turn_are_one_recording(tmp_path: Path, program: Path) -> None:
    job = '"$0" launch=4; "$0" launch=5'
    assert not record(tmp_path, *RECORD, "sh", "-c", job, program).warnings
    assert launches(tmp_path / "run.gpuscope") == launches(tmp_path / "run.raw") == 9
    record(tmp_path, "--output=again", *RECORD, program, "launch=1")
    assert "runs, not one" in run("kernels", "run.raw", "again.raw", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("ending", ["signal=9", "signal=11", "_exit=3"])
def test_a_sudden_end_keeps_the_past_and_owns_up_to_the_rest(
    tmp_path: Path, program: Path, ending: str
) -> None:
    warnings = unharmed(tmp_path, program, f"launch=300 rest=700 running=2 {ending}")
    kept = launches(tmp_path / "run.gpuscope")
    assert kept == 302 or (kept == 300 and "unfinished" in warnings)


def test_exit_does_not_wait_for_the_gpu(tmp_path: Path, program: Path) -> None:
    unharmed(tmp_path, program, "running=2", STANDIN_KERNEL_NS=1000 * 10**9)
    assert warning_counts(ask("summary", tmp_path / "run.gpuscope"))["untimed"] == 2


def test_dropped_records_are_counted_and_fail_a_quiet_strict_run(
    tmp_path: Path, program: Path
) -> None:
    how = ["--quiet", "--strict", "--force", *RECORD, program, "launch=100"]
    assert not run("record", *how, cwd=tmp_path).stderr
    assert (
        "10 records" in run("record", *how, cwd=tmp_path, env={"STANDIN_DROP": 10}, status=3).stderr
    )
    assert launches(tmp_path / "run.gpuscope") == 90


def lost_and_kept(saved: Path) -> int:
    [(calls,)] = query(saved, "select count(*) from calls")
    return warning_counts(ask("summary", saved))["log_full"] + calls + launches(saved)


def test_the_log_keeps_to_its_bound(tmp_path: Path, program: Path) -> None:
    assert "log_full" in unharmed(tmp_path, program, "launch=2000", "--max-size=100K")
    [log] = (tmp_path / "run.raw/cupti").iterdir()
    assert log.stat().st_size == 100 << 10 and lost_and_kept(tmp_path / "run.gpuscope") >= 4020


@pytest.mark.parametrize(("room", "warning"), [(0, "no room"), (300 << 10, "filled the disk")])
def test_a_full_disk_harms_nothing(tmp_path: Path, program: Path, room: int, warning: str) -> None:
    full = {"STANDIN_DISK_BYTES": room}
    assert warning in " ".join(unharmed(tmp_path, program, "launch=3000", **full).values())


def test_a_limit_on_the_size_of_files_does_not_kill(tmp_path: Path, program: Path) -> None:
    limited = 'ulimit -f 100; exec "$0" launch=2000'
    assert "log_full" in record(tmp_path, *RECORD, "sh", "-c", limited, program).warnings


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"STANDIN_HELD": 1}, "another profiler holds CUPTI"),
        ({"STANDIN_VERSION": 140000}, "not version 140000"),
        ({"STANDIN_VERSION": 17}, "not version 17"),
        ({"STANDIN_REFUSE": 10}, "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
        ({"GPUSCOPE_RECORD_LIBCUPTI": "/nonexistent"}, "no libcupti was found"),
        ({"CUDA_INJECTION64_PATH": "/nonexistent/tool.so"}, "names another profiler"),
    ],
)
def test_it_stands_down_and_says_why(
    tmp_path: Path, program: Path, setting: dict, cause: str
) -> None:
    assert cause in " ".join(unharmed(tmp_path, program, "launch=3", **setting).values())
    run(
        "record",
        "--force",
        "--quiet",
        "--strict",
        "--output=b",
        *RECORD,
        program,
        "launch=1",
        env=setting,
        cwd=tmp_path,
        status=3,
    )


def test_a_libcupti_too_new_for_the_driver_is_passed_over(tmp_path: Path) -> None:
    old, new = cuda_program(12), cuda_program(13)
    both = f"{new.parent}/libcupti.so.13:{old.parent}/libcupti.so.12"
    assert not unharmed(tmp_path, old, "launch=3", GPUSCOPE_RECORD_LIBCUPTI=both)
    assert query(tmp_path / "run.gpuscope", "select tool like '%18' from captures") == [(1,)]


def test_the_libcupti_of_a_wheel_is_found(tmp_path: Path, program: Path) -> None:
    site = tmp_path / "site-packages"
    for name, folder in [("libcuda.so.1", "torch/lib"), ("libcupti.so.13", "nvidia/cu13/lib")]:
        (site / folder).mkdir(parents=True)
        shutil.copy(program.parent / name, site / folder)
    env = {"LD_LIBRARY_PATH": site / "torch/lib", "GPUSCOPE_RECORD_LIBCUPTI": ""}
    assert not unharmed(tmp_path, program, "launch=3", **env)
    assert launches(tmp_path / "run.gpuscope") == 3


@pytest.mark.parametrize("before", ["launch=5", "launch=5 rest=400"])
def test_the_programs_own_profiler_gets_cupti(tmp_path: Path, program: Path, before: str) -> None:
    warnings = unharmed(tmp_path, program, f"{before} profile=7 launch=2")
    assert "a profiler of its own" in warnings["stood_down"]


def test_a_signal_opens_and_closes_the_window(tmp_path: Path, program: Path) -> None:
    actions = ["launch=1", "listen", "rest=600", "launch=20", "listen", "rest=600", "launch=300"]
    process = begin(tmp_path, "--signal=USR1", *RECORD, program, *actions, stdin=subprocess.PIPE)
    for _ in range(2):
        while not process.stdout.readline().strip().isdecimal():
            continue
        process.send_signal(signal.SIGUSR1)
        print(file=process.stdin, flush=True)
    _, said = process.communicate(timeout=60)
    assert f"kill -USR1 {process.pid}" in said and "warning" not in said
    assert process.returncode == 0 and launches(tmp_path / "run.gpuscope") == 20


def test_a_window_that_is_open_at_exit_ends_before_cupti_does(
    tmp_path: Path, program: Path
) -> None:
    """The program is held back until the window is open, so that CUPTI is loaded late."""
    actions = ["launch=1", "listen", "launch=20"]
    process = begin(tmp_path, "--signal=USR2", *RECORD, program, *actions, stdin=subprocess.PIPE)
    process.send_signal(signal.SIGUSR2)
    wait_for(lambda: list((tmp_path / "run.raw/cupti").iterdir()))
    time.sleep(0.5)
    process.communicate("\n", timeout=60)
    assert process.returncode == 0 and launches(tmp_path / "run.gpuscope") == 20


def test_a_signal_that_never_comes_is_named(tmp_path: Path, program: Path) -> None:
    assert (
        "no signal came" in unharmed(tmp_path, program, "each", "--signal=USR1")["nothing_recorded"]
    )
