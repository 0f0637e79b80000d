"""`record` around a program: what passes through, what is kept and what is refused."""

import os
import pty
import shutil
import signal
import subprocess

import pytest
from harness import BINARY, nsys, rows, run
from recording import amd_machine, begin, built, ends_soon, launches, query, record


@pytest.fixture(params=["injected", pytest.param("nsys", marks=pytest.mark.slow)])
def how(request):
    """nsys is the collector that stands between us and the program."""
    return ["--with", "nsys", "--nsys", nsys()] if request.param == "nsys" else []


def test_arguments_input_output_and_status_pass_through(tmp_path, how):
    words = ["", "a b", "--help", "$HOME", "%p", "é'\"\\"]
    program = ["sh", "-c", 'printf "[%s]" "$@"; cat; echo oops >&2; exit 7', "sh", *words]
    done = run("record", "--quiet", *how, "--", *program, cwd=tmp_path, stdin=b"in", status=7)
    assert done.stdout == "".join(f"[{word}]" for word in words) + "in"
    assert done.stderr.startswith("oops\n") and "exited with status 7" in done.stderr


def test_a_crash_is_named(tmp_path, how):
    done = record(tmp_path, *how, "--", "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
    assert "Segmentation fault" in done.warnings["program_failed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_as_it_is(tmp_path, how, number):
    program = f'trap "echo got it; exit 5" {int(number)}; echo ready; while :; do sleep 0.05; done'
    process = begin(tmp_path, *how, "--", "sh", "-c", program)
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 5 and out.count("got it") == 1 and "[interrupted]" in err
    assert (tmp_path / "run.gpuscope").exists() == bool(how)


def test_the_program_has_the_terminal_and_its_ctrl_c(tmp_path, how):
    program = (
        '[ -t 0 ] && [ -t 1 ] && read -r word; trap "echo stopped; exit 5" INT; '
        'echo "heard $word"; while :; do sleep 0.05; done'
    )
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(tmp_path)
        os.execv(BINARY, [BINARY, "record", *map(str, how), "--", "sh", "-c", program])
    seen = b""
    for typed, awaited in [(b"hello\n", b"heard"), (b"\x03", b"[interrupted]")]:
        os.write(terminal, typed)
        while awaited not in seen:
            seen += os.read(terminal, 4096)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    assert b"heard hello" in seen and seen.count(b"stopped") == 1
    os.close(terminal)


def test_no_process_is_left_behind(tmp_path, how):
    done = record(tmp_path, *how, "--", "sh", "-c", "setsid sleep 300 & echo $!")
    assert ends_soon(int(done.printed), 0.1) and "left 1 process" in done.stderr


def test_the_program_does_not_outlive_a_killed_recorder(tmp_path, how):
    family = "sleep 300 & child=$!; setsid sleep 300 & echo $$ $child $!; exec sleep 300"
    process = begin(tmp_path, *how, "--", "sh", "-c", family)
    process.kill()
    assert all(ends_soon(int(pid)) for pid in process.first_line.split())
    process.communicate(timeout=60)


def test_a_program_that_cannot_run_gets_a_shells_status(tmp_path):
    (tmp_path / "notes").write_text("")
    assert "cannot run" in record(tmp_path, "--", "no-such-program", status=127).stderr
    assert "Permission denied" in record(tmp_path, "--", "./notes", status=126).stderr
    assert os.listdir(tmp_path) == ["notes"]


def test_with_nothing_to_record_it_says_why_and_leaves_nothing(tmp_path):
    assert "imports torch" in record(tmp_path, "--", "true").warnings["nothing_recorded"]
    assert not os.listdir(tmp_path)


def test_nothing_is_replaced_without_force(tmp_path):
    profile, program = tmp_path / "run.gpuscope", built("opencl_driver")
    record(tmp_path, "--", program)
    assert "--force" in record(tmp_path, "--", "touch", "ran", status=1).stderr
    profile.unlink()
    assert "another recording" in record(tmp_path, "--", "touch", "ran", status=1).stderr
    assert not (tmp_path / "ran").exists()
    record(tmp_path, "--force", "--", program)
    assert launches(profile) == launches(tmp_path / "run.raw") == 1


def test_an_earlier_profile_that_stays_is_no_success(tmp_path):
    (tmp_path / "run.gpuscope").write_text("earlier")
    done = record(tmp_path, "--force", "--", "true", status=1)
    assert "earlier recording" in done.warnings["save_failed"]
    assert (tmp_path / "run.gpuscope").read_text() == "earlier"
    record(tmp_path, "--quiet", "--strict", "--output=new", "--", "true", status=3)


def test_force_spares_a_folder_that_is_not_ours(tmp_path):
    (tmp_path / "run.raw/data").mkdir(parents=True)
    assert "in the way" in record(tmp_path, "--force", "--", "true", status=1).stderr
    assert (tmp_path / "run.raw/data").exists()


def test_a_profile_that_appears_meanwhile_is_spared(tmp_path):
    program = ["sh", "-c", 'echo mine > run.gpuscope; "$0"', built("opencl_driver")]
    assert "save_failed" in record(tmp_path, "--", *program, status=1).warnings
    assert (tmp_path / "run.gpuscope").read_text() == "mine\n"
    assert launches(tmp_path / "run.raw") == 1


@pytest.mark.threaded
def test_telemetry_is_saved_beside_the_timeline(tmp_path):
    program = ["sh", "-c", '"$0"; sleep 0.6', built("opencl_driver")]
    done = record(tmp_path, "--with=opencl", "--", *program, env=amd_machine(tmp_path))
    assert not done.warnings and launches(tmp_path / "run.gpuscope") == 1
    sql = "select distinct gpu, util_pct from telemetry"
    assert query(tmp_path / "run.gpuscope", sql) == [("amd0", 93)]


def test_a_dry_run_runs_nothing_and_its_script_works(tmp_path):
    folder = tmp_path / "it's here"
    folder.mkdir()
    words = ["record", "--dry-run", "--", built("opencl_driver")]
    commands = run(*words, cwd=folder).stdout
    assert not os.listdir(folder)
    subprocess.run(["sh", "-ec", commands], check=True)
    assert launches(folder / "run.raw") == 1
    listed = rows("commands", "record", "--dry-run", "--", "true", cwd=folder)
    assert [row["phase"] for row in listed] == ["prepare", "record"]


def test_a_lone_executable_with_no_home_carries_all_it_needs(tmp_path):
    copy = shutil.copy(BINARY, tmp_path)
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path)}
    subprocess.run(
        [copy, "record", "--", built("opencl_driver")], cwd=tmp_path, env=env, check=True
    )
    assert launches(tmp_path / "run.gpuscope") == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("true", "after --"),
        ("--", "after --"),
        ("--with perf -- true", "pytorch, nsys"),
        ("--with= -- true", "no collector"),
        ("--with nsys,pytorch -- true", "together"),
        ("--with opencl --stacks -- true", "--stacks needs"),
        ("--with opencl --counters -- true", "CUDA kernels"),
        ("--counters=0 -- true", "from 1"),
        ("--duration 0 -- true", "more than 0"),
        ("--steps 5-3 -- true", "such as 10-15"),
        ("--steps 0 -- true", "from 1"),
        ("--steps 1-2 --duration 1 -- true", "no --duration"),
        ("--signal USR1 --delay 1 -- true", "only one"),
        ("--signal KILL -- true", "USR1"),
        ("--with cupti --steps 2 -- true", "--steps needs `--with pytorch`"),
        ("--max-size 500 -- true", "such as 500M"),
        ("--with nsys --max-size 1G -- true", "--max-size needs"),
        ("--lock-clocks -- true", "--counters"),
        ("--delay soon -- true", "--delay"),
        ("--output . -- true", "name a file"),
    ],
)
def test_wrong_usage(tmp_path, words, complaint):
    assert complaint in run("record", *words.split(), cwd=tmp_path, status=2).stderr
    assert not os.listdir(tmp_path)
