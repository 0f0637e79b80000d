"""`record` with vendors' tools: the real ones where they run without a GPU, else stand-ins."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, capture, nsys, rows, tool
from machines import needs_no_real_gpu, nvidia, write_tree
from recording import (
    amd_machine,
    calls_of,
    cuda_program,
    launches,
    nsys_export,
    nvtx_program,
    path_with,
    query,
    record,
    script,
    stand_in,
)

GEMM = "void ns::gemm<ns::Tile<(int)64>, float>(float const *)"
TIMELINE = [
    ("ncclDevKernel_AllReduce(void *)", 1, 90000),
    (GEMM, 2, 1000),
    ("scale(float *)", 4, 5000),
    (GEMM, 2, 1000),
    (GEMM, 80, 9000),
    ("tiny(int)", 1, 10),
]
COUNTERS = (
    '"ID","Process ID","Kernel Name","Block Size","Grid Size","Device","CC",'
    '"gpu__time_duration.sum","sm__throughput.avg.pct_of_peak_sustained_elapsed"\n'
    '"","","","","","","","ns","%"\n'
    '"0","1","scale(float *)","(256, 1, 1)","(4, 1, 1)","0","8.0","7000","41.5"\n'
)
COUNTS_RUNS = ["sh", "-c", "echo ran"]


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A folder on PATH, with stand-ins for nsys and ncu that work."""
    folder = tmp_path / "bin"
    stand_in(folder, "nsys", replays=nsys_export(tmp_path / "timeline.sqlite", TIMELINE))
    (tmp_path / "counters.csv").write_text(COUNTERS)
    stand_in(folder, "ncu", replays=tmp_path / "counters.csv")
    monkeypatch.setenv("PATH", path_with(folder)["PATH"])
    return folder


def planned(folder, *words, **options):
    """The words of each phase of a dry run."""
    listed = rows("commands", "record", "--dry-run", *words, cwd=folder, **options)
    return {row["phase"]: shlex.split(row["command"]) for row in listed}


def kernel_id(ncu):
    [call] = calls_of(ncu)
    return next(word for word in call if word.startswith("--kernel-id="))


def test_an_nvidia_machine_gets_nsys_and_telemetry_and_one_run(tmp_path, tools):
    done = record(tmp_path, "--", "sh", "-c", "echo ran; sleep 0.5", env=nvidia())
    assert done.printed == "ran\n" and not done.warnings and not calls_of(tools / "ncu")
    assert launches(tmp_path / "run.gpuscope") == len(TIMELINE)
    assert ("nv0",) in query(tmp_path / "run.gpuscope", "select distinct gpu from telemetry")


def chosen(folder, *program, **env):
    words = planned(folder, "--", *program, env={**nvidia(), **env})["prepare"]
    return Path(words[2]).name


PROGRAMS = {
    "site/torch/__init__.py": "",
    "train.py": "import os\nfrom model import Net",
    "model.py": "import math, torch.nn as nn\ntry:\n    import jax\nexcept ImportError: pass",
    "flow.py": "import torch  # to load data\nimport jax.numpy as jnp",
    "arrays.py": "import cupy",
    "plot.py": "import csv",
    "train.sh": "#!/bin/bash\nset -e\npython train.py --lr 1 | tee log",
    "solve.sh": "#!/bin/sh\n./solver && python3 plot.py",
}


@pytest.mark.parametrize(
    ("command", "collector"),
    [
        ("PYTHON train.py", "pytorch"),
        ("PYTHON plot.py", "pytorch"),  # it may import anything later
        ("torchrun a.py", "pytorch"),
        ("srun python3 -m a", "pytorch"),
        ("vllm serve model", "pytorch"),
        ("pytest -x tests", "pytorch"),
        ("./train.sh", "pytorch"),
        ("bash -c 'cd . && python train.py'", "pytorch"),
        ("./solver", "nsys"),
        ("./solve.sh", "nsys"),
        ("PYTHON flow.py", "nsys"),
        ("PYTHON -m flow", "nsys"),
        ("pytest flow.py", "nsys"),
        ("PYTHON -c 'import jax'", "nsys"),
        ("PYTHON arrays.py", "nsys"),
        ("PYTHON -I train.py", "nsys"),
    ],
)
def test_the_collector_suits_the_program(tmp_path, tools, command, collector):
    write_tree(tmp_path, PROGRAMS)
    program = shlex.split(command.replace("PYTHON", sys.executable))
    assert chosen(tmp_path, *program, PYTHONPATH=tmp_path / "site") == collector


def test_a_python_without_torch_gets_nsys(tmp_path, tools):
    assert chosen(tmp_path, sys.executable, "a.py") == "nsys"


def test_an_nsys_that_cannot_make_reports_is_passed_over(tmp_path, tools):
    stand_in(tools, "nsys", ending=".qdstrm")
    [check] = (row for row in rows("checks", "doctor") if row["check"] == "nsys")
    assert check["status"] == "blocked" and "only a .qdstrm" in check["found"]
    program, env = cuda_program(13), nvidia()
    env["LD_LIBRARY_PATH"] += f":{program.parent}"
    done = record(tmp_path, "--", program, "launch=4", env=env)
    assert "so cupti records instead" in done.warnings["collector_skipped"]
    assert launches(tmp_path / "run.gpuscope") == 4


def test_a_qdstrm_is_imported_or_else_kept(tmp_path, tools):
    stand_in(tools, "nsys", ending=".qdstrm", replays=tmp_path / "timeline.sqlite")
    done = record(tmp_path, "--with=nsys", "--", "true", status=1)
    assert "QdstrmImporter was not found" in done.warnings["collector_failed"]
    assert (tmp_path / "run.raw/nsys/timeline.qdstrm").exists()
    script(tmp_path / "host-linux-x64/QdstrmImporter", '[ $# = 1 ] || cp "$2" "${2%.*}.nsys-rep"')
    assert not record(tmp_path, "--force", "--with=nsys", "--", "true").warnings
    assert launches(tmp_path / "run.gpuscope") == len(TIMELINE)


def test_ncu_leaves_the_clocks_alone_and_replays_few_launches(tmp_path, tools):
    usual = planned(tmp_path, "--counters=3", "--with=nsys", "--", "true")["counters"]
    assert {"--clock-control=none", "--launch-count=60"} <= set(usual)
    locked = planned(tmp_path, "--counters", "--lock-clocks", "--with=nsys", "--", "true")
    assert "--clock-control=none" not in locked["counters"]


@pytest.mark.parametrize("output", ["run.gpuscope", "100%p.gpuscope"])
def test_counters_measure_the_hottest_kernels_and_join_the_timeline(tmp_path, tools, output):
    done = record(tmp_path, "--with=nsys", "--counters=2", "--output", output, "--", *COUNTS_RUNS)
    assert done.printed == "ran\nran\n" and not done.warnings
    expression = r".*(\bgemm\b.*\bTile\b|\bscale\b).*"
    assert kernel_id(tools / "ncu") == f"--kernel-id=::regex:{expression}:^(1|3)$"
    totals = {row["name"]: row["total_ns"] for row in rows("kernels", "kernels", tmp_path / output)}
    assert totals["scale(float *)"] == 5000  # the timeline's, and not ncu's
    assert 41.5 in [row["value"] for row in rows("metrics", "metrics", tmp_path / output)]


def test_the_second_run_reads_a_file_from_the_same_place(tmp_path, tools):
    (tmp_path / "input").write_text("words\n")
    command = '"$0" record --quiet --with nsys --counters -- cat < input'
    assert subprocess.check_output(["sh", "-c", command, BINARY], cwd=tmp_path) == b"words\n" * 2


def test_a_refused_permission_gets_its_remedy_and_keeps_the_timeline(tmp_path, tools):
    stand_in(tools, "ncu", fails="==ERROR== ERR_NVGPUCTRPERM - The user does not have permission")
    done = record(tmp_path, "--with=nsys", "--counters", "--", "true", status=1)
    assert "NVreg_RestrictProfilingToAdminUsers=0" in done.warnings["counters_failed"]
    assert launches(tmp_path / "run.gpuscope") == len(TIMELINE)
    assert (tmp_path / "run.raw/ncu.log").exists()


def test_a_program_that_failed_does_not_run_again(tmp_path, tools):
    record(tmp_path, "--with=nsys", "--counters", "--", "sh", "-c", "exit 4", status=4)
    assert not calls_of(tools / "ncu") and launches(tmp_path / "run.gpuscope") == len(TIMELINE)


def test_a_failed_nsys_is_quoted(tmp_path, tools):
    stand_in(tools, "nsys", fails="Error: the disk is full")
    done = record(tmp_path, "--with=nsys", "--", *COUNTS_RUNS, status=1)
    assert done.printed == "ran\n" and "the disk is full" in done.warnings["collector_failed"]
    assert (tmp_path / "run.raw/nsys.log").exists()
    stand_in(tools, "nsys", fails="unrecognised option '--kill'", early=True)
    done = record(tmp_path, "--force", "--with=nsys", "--", *COUNTS_RUNS, status=1)
    assert "before it started the program: unrecognised option '--kill'" in done.stderr


@pytest.mark.parametrize(
    ("words", "name"),
    [("--with=nsys", "nsys"), ("--with=rocprofv3", "rocprofv3"), ("--counters", "ncu")],
)
def test_a_missing_tool_is_named_before_anything_runs(tmp_path, words, name):
    env = {"PATH": "/nonexistent", "HOME": "/nonexistent"}
    if any(row["check"] == name and row["found"] for row in rows("checks", "doctor", env=env)):
        pytest.skip(f"this machine has {name} in a usual folder")
    done = record(tmp_path, words, "--", "/bin/touch", "ran", env=env, status=1)
    assert name in done.stderr and "not found" in done.stderr and not os.listdir(tmp_path)


def test_a_cuda_source_is_compiled_once_and_gets_its_arguments(tmp_path, tools):
    stand_in(tools, "nvcc")
    script(tmp_path / "gemm.cu", 'echo "size $1"').chmod(0o644)
    done = record(tmp_path, "--counters", "--", "gemm.cu", 4096)
    assert done.printed == "size 4096\n" * 2 and not done.warnings
    assert len(calls_of(tools / "nvcc")) == 1
    stand_in(tools, "nvcc", fails="gemm.cu(3): error: expected a ;")
    done = record(tmp_path, "--output=bad.gpuscope", "--", "gemm.cu", status=1)
    assert "expected a ;" in done.stderr and "compiling gemm.cu failed" in done.stderr


def test_an_amd_machine_gets_rocprofv3(tmp_path):
    needs_no_real_gpu()
    trace = (
        '"Kind","Agent_Id","Queue_Id","Kernel_Name","Correlation_Id","Start_Timestamp",'
        '"End_Timestamp"\n"KERNEL_DISPATCH",2,1,"saxpy",1,1000,1700'
    )
    write_tree(tmp_path, {"replayed/41_kernel_trace.csv": trace})
    rocprofv3 = stand_in(tmp_path / "bin", "rocprofv3", replays=tmp_path / "replayed")
    env = {**amd_machine(tmp_path), **path_with(rocprofv3.parent)}
    done = record(tmp_path, "--delay=1.5", "--duration=2ms", "--", *COUNTS_RUNS, env=env)
    assert done.printed == "ran\n" and not done.warnings
    assert query(tmp_path / "run.gpuscope", "select duration_ns from launches") == [(700,)]
    [call] = calls_of(rocprofv3)
    traces = {"--kernel-trace", "--hip-runtime-trace", "--memory-copy-trace", "--marker-trace"}
    assert traces | {"msec", "1500:2:1"} <= set(call)
    assert "expand" in record(tmp_path, "--output=%p", "--", "true", env=env, status=1).stderr


def test_real_captures_survive_the_round_trip(tmp_path, tools):
    for name, replayed in [
        ("nsys", "nsys/t4-cupy-nvtx.sqlite"),
        ("rocprofv3", "rocm/v3-llama-decode"),
    ]:
        stand_in(tools, name, replays=capture(replayed))
        record(tmp_path, "--force", "--with", name, "--", "true")
        saved = rows("kernels", "kernels", tmp_path / "run.gpuscope")
        assert saved and saved == rows("kernels", "kernels", capture(replayed))


PROTON = """\
import json
def start(name=None, *, context="shadow", data="tree", backend=None, mode=None, hook=None):
    global path
    path = name
    print("proton", context, hook)
    return 0
def finalize(session=None, output_format=""):
    open(path + ".hatchet", "w").write(json.dumps(TREE))
TREE = %s
"""


def test_proton_starts_when_triton_is_imported(tmp_path):
    metrics = {"count": 3, "time (ns)": 900, "device_id": "0", "device_type": "CUDA"}
    leaf = {"frame": {"name": "add", "type": "function"}, "metrics": metrics, "children": []}
    root = {"frame": {"name": "ROOT", "type": "function"}, "metrics": {}, "children": [leaf]}
    write_tree(
        tmp_path, {"triton/__init__.py": "", "triton/profiler.py": PROTON % json.dumps([root])}
    )
    program = ["--", sys.executable, "-c", "import triton"]
    assert (
        record(tmp_path, "--with=proton", "--stacks", *program).printed == "proton python triton\n"
    )
    assert launches(tmp_path / "run.gpuscope") == 3
    write_tree(tmp_path, {"triton/profiler.py": "raise RuntimeError('0 active drivers')"})
    done = record(tmp_path, "--force", "--with=proton", *program, status=1)
    assert "0 active drivers" in done.warnings["collector_failed"]


@pytest.mark.slow
def test_the_real_nsys_records_nvtx_ranges(tmp_path):
    how = ["--with=nsys", "--nsys", nsys(), "--output=100%p.gpuscope"]
    done = record(tmp_path, *how, "--", nvtx_program(tmp_path), 3)
    assert list(done.warnings) == ["no_gpu_activity"] and not done.printed
    found = query(tmp_path / "100%p.gpuscope", "select name, duration_ns >= 1e8 from ranges")
    assert found == [("rest", 1)] * 3


@pytest.mark.slow
def test_the_real_nsys_keeps_to_the_window_and_the_program_runs_on(tmp_path):
    how = ["--with=nsys", "--nsys", nsys(), "--delay=500ms", "--duration=1.5"]
    done = record(tmp_path, *how, "--", "sh", "-c", '"$0" 60; echo end', nvtx_program(tmp_path))
    [(count,)] = query(tmp_path / "run.gpuscope", "select count(*) from ranges")
    assert done.printed == "end\n" and 0 < count < 50


@pytest.mark.slow
def test_the_real_ncu_takes_our_options(tmp_path, tools):
    needs_no_real_gpu()
    script(tools / "ncu", f'exec "{tool("nsight-compute/bin/ncu")}" "$@"')
    done = record(tmp_path, "--with=nsys", "--counters", "--output=5%p", "--", "true", status=1)
    # It opens its log only after it has accepted the options, and then finds no GPU.
    assert "ncu wrote no report (==" in done.warnings["counters_failed"]
    assert "option" not in (tmp_path / "5%p.raw/ncu.log").read_text() + done.stdout
    sets = subprocess.check_output([tools / "ncu", "--list-sets"], text=True)
    assert "PmSampling" in sets[sets.index("\nfull") : sets.index("\nnvlink")]


@pytest.mark.slow
@pytest.mark.parametrize("report", ["a100-2024-cutlass", "h800-2023-pm", "gtx1660ti-2022"])
def test_the_real_ncu_picks_the_kernel_that_we_mean(tmp_path, tools, report):
    """ncu applies --kernel-id to a report too. Our demangler spells these names differently."""
    ncu, report = tool("nsight-compute/bin/ncu"), capture(f"ncu/{report}.ncu-rep")
    [(name,)] = query(report, "select name from launches limit 1")
    stand_in(tools, "nsys", replays=nsys_export(tmp_path / "one.sqlite", [(name, 1, 1000)]))
    record(tmp_path, "--with=nsys", "--counters", "--", "true")
    options = ["--kernel-name-base=demangled", kernel_id(tools / "ncu"), "--csv", "--page=raw"]
    listed = subprocess.check_output([ncu, "--import", report, *options], text=True)
    assert [row[0] for row in csv.reader(listed.splitlines())][2:] == ["0"]


@pytest.mark.slow
def test_the_real_nvcc_takes_our_options(tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    (tmp_path / "hello.cu").write_text(
        "#include <cstdio>\n__global__ void idle() {}\nint main(int, char **v) { puts(v[1]); }\n"
    )
    done = record(tmp_path, "--nsys", nsys(), "--", "hello.cu", "compiled")
    assert done.printed == "compiled\n" and (tmp_path / "run.gpuscope").exists()
