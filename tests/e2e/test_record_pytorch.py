"""torch.profiler, started inside the user's interpreter. The slow tests use real CPU PyTorch."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from harness import ROOT, rows, tool
from machines import wait_for, write_tree
from recording import begin, launches, query, record

TRAIN = """\
import os, sys, time, torch
model = torch.nn.Linear(32, 4)
def train(steps):
    for _ in range(steps):
        model(torch.ones(8, 32)).sum().backward()
"""

# Replays a trace, and says what it was asked.
TORCH = """\
import shutil
from types import SimpleNamespace as Space
class profile:
    def __init__(self, **options): print(*sorted(name for name in options if options[name]))
    def start(self): pass
    def stop(self): pass
    def export_chrome_trace(self, path): shutil.copy(%r, path)
profiler, autograd, _C = Space(profile=profile), Space(profiler=Space()), Space()
version = Space(hip=None, cuda=None)
"""


@pytest.fixture
def python():
    return tool("pytorch-cpu/bin/python")


def train(folder, text):
    (folder / "train.py").write_text(TRAIN + text)
    return "train.py"


def calls(profile, name="aten::addmm"):
    return sum(row["calls"] for row in rows("ops", "ops", profile) if row["name"] == name)


def test_kernels_and_operators_come_from_one_run(tmp_path):
    trace = ROOT / "examples/training.json.gz"
    write_tree(tmp_path, {"torch.py": TORCH % str(trace)})
    done = record(tmp_path, "--memory", "--", sys.executable, "-c", "import torch")
    assert done.printed == "profile_memory record_shapes\n" and not done.warnings
    assert launches(tmp_path / "run.gpuscope") == launches(trace)
    assert rows("ops", "ops", tmp_path / "run.gpuscope") == rows("ops", "ops", trace)


def test_on_a_gpu_machine_it_waits_for_the_first_use_of_the_gpu(tmp_path):
    with_cuda = """
import os
version.cuda, queued = "13.0", []
cuda = Space(_lazy_call=queued.append, init=lambda: [call() for call in queued])
os.path.exists = lambda path, exists=os.path.exists: path == "/dev/nvidiactl" or exists(path)
"""
    write_tree(tmp_path, {"torch.py": TORCH % str(ROOT / "examples/training.json.gz") + with_cuda})
    program = "import torch; print('imported'); torch.cuda.init()"
    done = record(tmp_path, "--", sys.executable, "-c", program)
    assert done.printed == "imported\nrecord_shapes\n" and not done.warnings


@pytest.mark.parametrize("own", ["", "print('mine')", "import absent", "1 / 0"])
def test_python_starts_as_it_would_have_with_the_users_sitecustomize(tmp_path, own):
    if own:
        write_tree(tmp_path, {"site/sitecustomize.py": own})
    env = {"PYTHONPATH": str(tmp_path / "site")}
    program = [sys.executable, "-c", "import sys; print(sys.path, 'torch' in sys.modules)"]
    alone = subprocess.run(program, env={**os.environ, **env}, capture_output=True, text=True)
    done = record(tmp_path, "--with=pytorch", "--", *program, env=env)
    assert done.printed == alone.stdout and done.stderr.startswith(alone.stderr)


@pytest.mark.slow
def test_a_script_with_shapes_and_no_output_of_ours(tmp_path, python):
    program = train(tmp_path, "train(7); print(sys.argv[1:], __name__); sys.exit(3)")
    done = record(tmp_path, "--", python, program, "--lr", "1", status=3)
    assert done.printed == "['--lr', '1'] __main__\n"
    assert all(line.startswith("gpuscope: ") for line in done.stderr.splitlines())
    assert calls(tmp_path / "run.gpuscope") == 7
    sql = "select distinct shapes from ranges where name = 'aten::addmm'"
    [(shapes,)] = query(tmp_path / "run.gpuscope", sql)
    assert json.loads(shapes)[:3] == [[4], [8, 32], [32, 4]]
    assert query(tmp_path / "run.gpuscope", "select count(*) from allocations") == [(0,)]


@pytest.mark.slow
def test_a_module_with_stacks_and_memory(tmp_path, python):
    train(tmp_path, "train(2)")
    record(tmp_path, "--stacks", "--memory", "--", python, "-m", "train")
    profile = tmp_path / "run.gpuscope"
    assert calls(profile) == 2
    assert query(profile, "select count(*) from ranges where name like '%train.py(%): train'") == [
        (1,)
    ]
    assert query(profile, "select count(*) > 0 from allocations") == [(1,)]


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [["torchrun"], ["python", "-m", "torch.distributed.run"]])
def test_each_torchrun_worker_is_a_rank(tmp_path, python, launcher):
    program = train(tmp_path, "train(3 + int(os.environ['RANK']))")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    record(tmp_path, "--", python.parent / launcher[0], *launcher[1:], *options, program)
    traces = sorted((tmp_path / "run.raw/pytorch").iterdir())
    assert [(trace.name[:6], calls(trace)) for trace in traces] == [("rank-0", 3), ("rank-1", 4)]
    assert calls(tmp_path / "run.gpuscope") == 7


@pytest.mark.slow
def test_it_yields_to_the_programs_own_profiler(tmp_path, python):
    own = """
train(2)
with torch.profiler.profile() as mine:
    train(5)
print(sum(event.name == "aten::addmm" for event in mine.events()))
"""
    done = record(tmp_path, "--", python, train(tmp_path, own))
    assert done.printed == "5\n" and "its own" in done.warnings["recording_cut_short"]
    assert calls(tmp_path / "run.gpuscope") == 2


@pytest.mark.slow
def test_spawned_ranks_and_an_import_on_another_thread(tmp_path, python):
    program = """
import multiprocessing, threading, time
def work():
    importer = threading.Thread(target=__import__, args=["torch"])
    importer.start(); importer.join(); time.sleep(1)
    import train
if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=work)
    worker.start(); worker.join()
"""
    train(tmp_path, "train(3)")
    (tmp_path / "main.py").write_text(program)
    record(tmp_path, "--", python, "main.py")
    assert calls(tmp_path / "run.gpuscope") == 3


@pytest.mark.slow
def test_threads_are_recorded_and_forked_workers_are_not(tmp_path, python):
    loading = """
import resource, threading
def growth_in_kib(_):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    one = torch.ones(1)
    for _ in range(60000):
        one.add_(1)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
options = dict(num_workers=2, multiprocessing_context="fork", collate_fn=growth_in_kib)
for growth in torch.utils.data.DataLoader(range(2), **options):
    print(growth)
    train(1)
thread = threading.Thread(target=train, args=[3])
thread.start(); thread.join()
"""
    done = record(tmp_path, "--", python, train(tmp_path, loading))
    assert max(map(int, done.printed.split())) < 10000  # 60,000 events would take twice that
    assert list(done.warnings) == ["no_gpu_activity"] and calls(tmp_path / "run.gpuscope") == 5


@pytest.mark.slow
def test_at_its_bound_it_saves_and_the_program_runs_on(tmp_path, python):
    endless = """
import glob
while not glob.glob("run.raw/pytorch/*.remark"):
    train(10); time.sleep(0.002)
train(10); print("ran on")
"""
    how = ["--max-size=40M", "--strict", "--", python, train(tmp_path, endless)]
    done = record(tmp_path, *how, status=3)
    assert done.printed == "ran on\n" and "bound of 40 MiB" in done.warnings["recording_cut_short"]
    assert 10 < calls(tmp_path / "run.gpuscope") < 1000


@pytest.mark.slow
def test_steps_are_those_of_the_first_optimizer(tmp_path, python):
    stepping = """
first, second = (torch.optim.SGD([each], lr=0.1) for each in model.parameters())
for step in range(1, 8):
    train(step); first.step(); second.step()
"""
    record(tmp_path, "--steps=3-5", "--", python, train(tmp_path, stepping))
    assert calls(tmp_path / "run.gpuscope") == 3 + 4 + 5
    assert [row["step"] for row in rows("steps", "steps", tmp_path / "run.gpuscope")] == [3, 4, 5]


@pytest.mark.slow
def test_graph_replays_are_steps_and_captures_are_kept(tmp_path, python):
    """PyTorch for the CPU has no graphs, so a stand-in takes the class's place as it is defined."""
    standing_in = """
import builtins
def build(body, name, *bases, real=builtins.__build_class__, **options):
    return Graph if name == "CUDAGraph" else real(body, name, *bases, **options)
class Graph:
    def capture_begin(self): pass
    def capture_end(self): pass
    def replay(self): torch.ones(1).neg()
builtins.__build_class__ = build
"""
    replaying = """
graphs = [torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()]
for graph in graphs:
    graph.capture_begin(); train(3); graph.capture_end()
for step in range(6):
    for graph in graphs:
        graph.replay()
"""
    (tmp_path / "train.py").write_text(standing_in + TRAIN + replaying)
    record(tmp_path, "--steps=2-4", "--", python, "train.py")
    captures, window = sorted((tmp_path / "run.raw/pytorch").iterdir())
    assert (calls(captures), calls(window), calls(window, "aten::neg")) == (6, 0, 6)


@pytest.mark.slow
def test_a_signal_opens_and_closes_the_window_of_an_idle_server(tmp_path, python):
    serving = """
import selectors
selector = selectors.DefaultSelector()
selector.register(sys.stdin, selectors.EVENT_READ)
print("ready", flush=True)
while selector.select() and (request := os.read(0, 1)):
    train(int(request)); print("served", flush=True)
"""
    how = ["--signal=USR1", "--", python, train(tmp_path, serving)]
    process, folder = begin(tmp_path, *how, stdin=subprocess.PIPE), tmp_path / "run.raw/pytorch"

    def serve(steps):
        print(steps, end="", file=process.stdin, flush=True)
        assert process.stdout.readline() == "served\n"

    serve(1)
    process.send_signal(signal.SIGUSR1)
    wait_for(lambda: list(folder.glob("*.trouble")))  # there for as long as a trace is unsaved
    serve(2)
    process.send_signal(signal.SIGUSR1)
    wait_for(lambda: not list(folder.glob("*.trouble")))
    serve(4)
    process.communicate(timeout=60)
    assert process.returncode == 0 and calls(tmp_path / "run.gpuscope") == 2


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [("1 / 0", 1), ("os._exit(4)", 4)])
def test_a_failed_program_keeps_its_trace(tmp_path, python, ending, status):
    done = record(tmp_path, "--", python, train(tmp_path, f"train(2); {ending}"), status=status)
    assert "program_failed" in done.warnings and calls(tmp_path / "run.gpuscope") == 2


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_program_keeps_its_trace(tmp_path, python, number):
    program = train(tmp_path, "train(2); print('ready', flush=True); time.sleep(100)")
    process = begin(tmp_path, "--", python, program)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == 128 + number and calls(tmp_path / "run.gpuscope") == 2


@pytest.mark.slow
def test_a_hard_crash_says_what_was_lost(tmp_path, python):
    done = record(tmp_path, "--", python, train(tmp_path, "os.kill(os.getpid(), 9)"), status=137)
    assert "--duration" in done.warnings["collector_failed"]


@pytest.mark.slow
def test_the_window_opens_and_closes_and_outlives_a_crash(tmp_path, python):
    timed = """
def wait_until(seconds):
    while time.time() < int(os.environ["GPUSCOPE_RECORD_START_NS"]) / 1e9 + seconds:
        time.sleep(0.01)
train(1); wait_until(13); train(2); wait_until(19); train(4); os.kill(os.getpid(), 9)
"""
    record(tmp_path, "--delay=12", "--duration=6", "--", python, train(tmp_path, timed), status=137)
    assert calls(tmp_path / "run.gpuscope") == 2
