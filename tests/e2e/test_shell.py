"""The shell, with piped commands and in a real terminal."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pexpect
import pyte
import pytest
import tracegen
from harness import BINARY, FIXTURES, ask, rows, run

ENDLESS = "sql 'WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n'"
UP, CTRL_C, CTRL_D, CTRL_U = "\x1b[A", "\x03", "\x04", "\x15"


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    tracegen.write_job(folder, tracegen.Settings(layers=1, ranks=2))
    return sorted(folder.iterdir())


@pytest.fixture
def trace(ranks):
    return ranks[0]


def piped(script, *words, **options):
    return run("shell", *words, stdin=script.encode(), **options)


@pytest.mark.parametrize(
    ("commands", "own", "same"),
    [
        ("focus gemm", "", ["--kernel", "gemm"]),
        ("focus gemm\nfocus nccl elementwise", "", ["--kernel=nccl", "--kernel=elementwise"]),
        ("focus gemm", "--kernel nccl", ["--kernel", "nccl"]),
        ("ignore gemm\nignore nccl", "--ignore norm", ["--ignore", "re:gemm|nccl|norm"]),
        ("region Optimizer", "", ["--region", "Optimizer"]),
        ("focus --step 1\nfocus gemm --step 2", "", ["--kernel", "gemm", "--step", "2"]),
        ("focus --step 1 --to 1s", "--step 3", ["--step", "3"]),
        ("focus gemm --step 1\nignore nccl\nreset", "", []),
    ],
)
def test_filters_last_until_they_are_reset(trace, commands, own, same):
    answer = json.loads(piped(f"{commands}\nkernels {own} --format json", trace).stdout)
    assert answer["tables"] == ask("kernels", trace, *same)["tables"]
    assert answer["tables"]["kernels"]


def test_text_is_that_of_the_command_line(trace):
    script = "# a comment\n\ngpuscope kernels --limit 3\r\nquit\nops\n"
    expected = run("kernels", trace, "--limit", 3, "--step", 2).stdout
    assert piped(script, trace, "--step", 2).stdout == expected


def test_a_failure_does_not_end_a_script_but_shows_in_its_status(trace):
    script = "focus gemm\nfocus 're:('\nkernles\nkernels 'open\nshell\nreset now\nfocus\n"
    done = piped(script, trace, status=2)
    assert done.stdout == "focus gemm\n" and len(done.stderr.splitlines()) == 5
    assert "did you mean 'kernels'" in done.stderr


def test_a_script_from_a_file_runs_each_line_once(ranks, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"sql 'SELECT 1 one'\nload absent\nload {ranks[1]}\nsql 'SELECT 2 two'\n")
    with script.open() as lines:
        done = subprocess.run([BINARY, "shell", ranks[0]], stdin=lines, capture_output=True)
    assert (done.returncode, done.stdout.split()) == (1, [b"one", b"1", b"two", b"2"])


def test_load_adds_a_rank_or_changes_nothing(ranks):
    script = f"kernels\nload {ranks[0]}\nload {ranks[1]} absent\nload {ranks[0]}\nload {ranks[1]}\n"
    done = piped(script + "summary --format json", status=1)
    assert "nothing is loaded" in done.stderr and "as a copy" in done.stdout
    assert json.loads(done.stdout)["tables"]["devices"] == rows("devices", "summary", *ranks)


def test_it_saves_what_is_loaded_but_not_over_it(trace, tmp_path):
    saved = tmp_path / "run.gpuscope"
    piped(f"focus gemm\nsave --output {saved}", trace)
    assert rows("kernels", "kernels", saved) == rows("kernels", "kernels", trace)
    assert "one of the captures" in piped(f"save --output {saved}", saved, status=2).stderr


def test_help_and_bad_starts(trace):
    assert "reset" in piped("help", trace).stdout
    assert piped("help ops", trace).stdout == run("ops", "--help").stdout
    assert "standard input" in piped("", "-", status=2).stderr
    assert "absent" in piped("kernels", "absent", status=1).stderr


class Terminal:
    """The shell on a pseudo-terminal, and the screen that a user would see."""

    def __init__(self, *words, cwd=None):
        environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "EDITRC": os.devnull}
        environment["LSAN_OPTIONS"] = f"suppressions={FIXTURES}/libedit.leaks:print_suppressions=0"
        self.screen = pyte.Screen(100, 60)
        self.stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(
            str(BINARY), ["shell", *map(str, words)], env=environment, dimensions=(60, 100), cwd=cwd
        )
        self.child.delaybeforesend = None
        self.wait_for_line("gpuscope>")

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text()
            try:
                self.stream.feed(self.child.read_nonblocking(1 << 16, 0.02))
            except pexpect.TIMEOUT:
                continue

    def wait_for_line(self, line):
        """And until the shell sleeps in its read, as it does long before a person types."""
        self.wait_until(lambda: self.line() == line and state_of(self.processes()[-1]) == "S")

    def processes(self):
        """The shell, its child, that one's child and so on."""
        chain = [self.child.pid]
        while children := children_of(chain[-1]):
            chain.append(children[0])
        return chain

    def type(self, keys, line="gpuscope>", showing=""):
        self.screen.reset()
        self.screen.draw("gpuscope> ")
        self.child.send(keys)
        self.wait_until(lambda: showing in self.text())
        self.wait_for_line(line)

    def leave(self, keys=CTRL_D):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        assert b"Sanitizer" not in self.child.before
        self.child.close()
        return self.child.exitstatus


def status_fields(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["gone", "0"]


def state_of(pid):
    return status_fields(pid)[0]


def children_of(pid):
    others = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [other for other in others if status_fields(other)[1] == str(pid)]


@pytest.fixture
def open_terminal():
    opened = []

    def start(*words, **options):
        opened.append(Terminal(*words, **options))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.child.close(force=True)


@pytest.fixture
def editing_terminal(open_terminal, trace, tmp_path):
    terminal = open_terminal(trace, cwd=tmp_path)
    if "without libedit" in terminal.text():
        pytest.skip("this build has no libedit")
    return terminal


def test_the_prompt_shows_the_filters(open_terminal, trace):
    terminal = open_terminal(trace)
    assert "1 capture:" in terminal.text()
    terminal.type("focus gemm --step 2-3\r", "gpuscope [focus gemm, step 2-3]>")
    terminal.type("ignore nccl\r", "gpuscope [focus gemm, ignore nccl, step 2-3]>")
    terminal.type("reset\r", showing="reset\n")
    terminal.type("kernels --limit 2\r", showing="more; --limit 0")
    terminal.type("export --to chrome\r", showing="too long for a terminal")
    assert terminal.leave() == 0


def test_ctrl_c_cancels_a_command_or_a_line_but_not_the_shell(open_terminal, trace):
    terminal = open_terminal(trace)
    for _ in range(2):
        terminal.child.send(ENDLESS + "\r")
        terminal.wait_until(lambda: len(terminal.processes()) == 2)
        terminal.type(CTRL_C, showing="cancelled")
    terminal.type("half a line", "gpuscope> half a line")
    terminal.type(CTRL_C, showing="\n")
    terminal.type("sql 'SELECT 6 * 7'\r", showing="42")
    assert terminal.leave("exit\r") == 0


def test_ctrl_c_cancels_a_load_and_the_shell_keeps_what_it_had(open_terminal, ranks, tmp_path):
    os.mkfifo(tmp_path / "slow")
    terminal = open_terminal(ranks[0])
    terminal.child.send(f"load {tmp_path}/slow\r")
    terminal.wait_until(lambda: len(terminal.processes()) == 2)
    terminal.type(CTRL_C, showing="cancelled")
    terminal.type(f"load {ranks[1]}\r", showing="2 captures")
    terminal.child.send(ENDLESS + "\r")
    terminal.wait_until(lambda: len(terminal.processes()) == 3)
    terminal.type(CTRL_C, showing="cancelled")
    terminal.type("sql 'SELECT 40 + count(*) FROM captures'\r", showing="42")
    assert terminal.leave() == 0


def test_a_killed_shell_leaves_no_process(open_terminal, trace):
    terminal = open_terminal(trace)
    terminal.child.send(ENDLESS + "\r")
    terminal.wait_until(lambda: len(terminal.processes()) == 2)
    shell, worker = terminal.processes()
    os.kill(shell, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while state_of(worker) not in ("gone", "Z"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("summ", "summary"),
        ("kernels --form", "kernels --format"),
        ("kernels --format j", "kernels --format json"),
        ("trace aten::add", None),
        ("trace _layer_norm_back", "trace aten::native_layer_norm_backward"),
        ("region Optimizer.s", "region Optimizer.step#AdamW.step"),
        ("load ./é", "load ./é\\ b.json"),
    ],
)
def test_tab_completes(editing_terminal, trace, tmp_path, typed, completed):
    shutil.copy(trace, tmp_path / "é b.json")
    listed = "" if completed else "aten::addmm"
    editing_terminal.type(typed + "\t", f"gpuscope> {completed or typed}", showing=listed)


def test_a_completed_kernel_can_be_run(editing_terminal, trace):
    (name,) = [row["short_name"] for row in rows("kernels", "kernels", trace, "--kernel", "nccl")]
    editing_terminal.type("inspect allreduce\t", f"gpuscope> inspect {name}")
    editing_terminal.type("\r", showing="launches")


def test_history_outlives_the_shell(editing_terminal, open_terminal, trace):
    editing_terminal.type("sql 'SELECT 6 * 7'\r", showing="42")
    editing_terminal.type(UP, "gpuscope> sql 'SELECT 6 * 7'")
    editing_terminal.child.send(CTRL_U)
    assert editing_terminal.leave("quit\r") == 0
    open_terminal(trace).type(UP * 2, "gpuscope> sql 'SELECT 6 * 7'")
