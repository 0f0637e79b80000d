"""monitor, on live stand-in GPUs."""

import csv
import fcntl
import json
import os
import pty
import signal
import struct
import sys
import termios
from datetime import datetime
from pathlib import Path

import pyte
import pytest
from harness import ask, rows, run, warning_counts
from machines import GIB, add_card, line_count, nvidia, running, tree_of, wait_for

pytestmark = pytest.mark.threaded
QUICK = ("monitor", "--interval", "20ms")


def until_logged(log, lines):
    """A command that ends once the log has that many lines, however slow the machine is."""
    return (
        "--output",
        log,
        "--",
        "sh",
        "-c",
        f'until [ $(wc -l < "$0") -ge {lines} ]; do sleep 0.02; done',
        log,
    )


def test_the_summary_is_that_of_the_samples(tmp_path):
    log = tmp_path / "log.csv"
    env = nvidia(util="100,0,0,0,90,0", reasons="0x40,4,4,1")  # the first comes before the run
    tables = ask(*QUICK, *until_logged(log, 21), env=env)["tables"]
    first, second = tables["gpus"]
    count = first["samples"]
    assert (first["peak_util_pct"], first["verdict"], second["verdict"]) == (90, "busy", "idle")
    assert first["mean_util_pct"] == pytest.approx(90 / count, rel=0.2)
    assert first["peak_memory_bytes"] == 30 * GIB
    assert (first["throttles"], second["throttles"]) == (["sw_power_cap"], [])
    assert tables["throttles"][0]["time_pct"] == pytest.approx(200 / count, rel=0.2)
    assert first["energy_j"] == pytest.approx(400 * first["duration_ns"] / 1e9, rel=0.3)
    assert not first["energy_is_estimated"]
    (verdict,) = tables["verdict"]
    assert (verdict["verdict"], verdict["gpu"]) == ("busy", "nv0") and "gaps" in verdict[
        "next_step"
    ]


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_log_gives_the_summary_of_its_run(tmp_path, name):
    env = nvidia(util="1,20,75,33", reasons="0,0x24,0", sms=12)
    live = rows("gpus", *QUICK, *until_logged(tmp_path / name, 24), env=env)
    again = ask("monitor", tmp_path / name)
    assert again["warnings"] == [] or set(warning_counts(again)) == {"gpu_stalled"}
    for row in live + again["tables"]["gpus"]:
        del row["energy_j"], row["duration_ns"]  # a live run also reads at its very start and end
    assert again["tables"]["gpus"] == live


def test_a_log_survives_a_kill(tmp_path):
    log = tmp_path / "log.csv"
    with running(*QUICK, "--output", log, env=nvidia()):
        wait_for(lambda: line_count(log) > 6)
    samples = list(csv.DictReader(log.open()))
    assert log.read_text().endswith("\n") and samples[0]["power_w"] == "312.5"
    assert (
        abs(
            datetime.fromisoformat(samples[0]["time"].replace("Z", "+00:00")).timestamp()
            - log.stat().st_mtime
        )
        < 60
    )
    assert rows("gpus", "monitor", log, "--strict")[0]["samples"] == len(samples) // 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_the_summary(tmp_path, ending):
    log = tmp_path / "log.csv"
    with running(*QUICK, "--output", log, env=nvidia()) as process:
        wait_for(lambda: line_count(log))
        process.send_signal(ending)
        assert "Verdict: busy" in process.communicate()[0] and process.returncode == 0


def test_every_tick_of_the_duration_is_taken_or_counted():
    answer = ask("monitor", "--interval", "0.2", "--duration", "0.6", env=nvidia())
    assert answer["tables"]["gpus"][0]["samples"] + warning_counts(answer).get(
        "missed_samples", 0
    ) in (3, 4)


def test_a_gpu_lost_in_mid_run_keeps_its_earlier_samples(tmp_path):
    answer = ask(*QUICK, *until_logged(tmp_path / "log", 17), env=nvidia(fault="* 0 15 4"))
    lost, other = answer["tables"]["gpus"]
    assert (lost["samples"], lost["peak_util_pct"]) == (3, 93) and other["samples"] >= 8
    assert (lost["verdict"], lost["is_lost"], other["is_lost"]) == ("unknown", True, False)
    assert answer["tables"]["verdict"][0]["summary"] == "Verdict: unknown. nv0 was lost."
    assert warning_counts(answer)["gpu_lost"] >= 5


def test_errors_are_those_of_the_run_live_and_in_its_log(tmp_path):
    env = nvidia(xids="13,0,0,48,0,0,63,48,0", ecc="5,5,7")  # each first comes before the run
    words = ("monitor", "--interval=100ms", *until_logged(tmp_path / "log.csv", 53))
    for answer in (ask(*words, env=env), ask("monitor", tmp_path / "log.csv")):
        sick, healthy = answer["tables"]["gpus"]
        assert (sick["xid_errors"], sick["xids"]) == (3, ["48", "63"])
        assert (sick["ecc_corrected_errors"], sick["ecc_uncorrected_errors"]) == (6, 2)
        assert (healthy["xids"], healthy["ecc_uncorrected_errors"]) == ([], None)
        assert {"xid_errors": 3, "ecc_errors": 2}.items() <= warning_counts(answer).items()


def test_traffic_is_right_though_its_counters_wrap_between_samples(tmp_path):
    words = ("monitor", "--interval=400ms", *until_logged(tmp_path / "log.jsonl", 4))
    live = rows("traffic", *words, env=nvidia(gpus=1))
    for pcie, nvlink in (live, rows("traffic", "monitor", tmp_path / "log.jsonl")):
        found = [row[f"mean_{way}_bytes_per_s"] for row in (pcie, nvlink) for way in ("tx", "rx")]
        assert found == pytest.approx([3e9, 24e9, 100e9, 50e9], rel=0.2)


@pytest.mark.parametrize(("watts", "peak", "dropped"), [(1400, 1400, None), (9000, 300, 1)])
def test_a_live_reading_far_beyond_the_limit_is_none(tmp_path, watts, peak, dropped):
    env = nvidia(power=f"300,300,{watts},300")
    answer = ask(*QUICK, *until_logged(tmp_path / "log", 11), env=env)
    assert answer["tables"]["gpus"][0]["peak_power_w"] == peak
    assert warning_counts(answer).get("impossible_readings") == dropped


def test_a_gpu_that_hangs_altogether_leaves_the_other_alone(tmp_path):
    answer = ask(*QUICK, *until_logged(tmp_path / "log", 21), env=nvidia(fault="* 0 hang 3"))
    stuck, other = answer["tables"]["gpus"]
    assert stuck["samples"] == 2 and other["samples"] >= 10 and other["mean_power_w"] == 312.5
    assert warning_counts(answer)["gpu_stalled"] >= 8


def test_a_call_slower_than_the_interval_still_gives_readings(tmp_path):
    env = nvidia(fault="nvmlDeviceGetPowerUsage 0 slow")
    assert (
        rows("gpus", *QUICK, *until_logged(tmp_path / "log", 25), env=env)[0]["mean_power_w"]
        == 312.5
    )


def test_low_sm_activity_is_pointed_out(tmp_path):
    for sms in (12, 80):
        answer = ask(*QUICK, *until_logged(tmp_path / f"{sms}", 25), env=nvidia(sms=sms))
        assert any("low SM activity on nv0:" in note for note in answer["notes"]) == (sms == 12)


def test_a_sleeping_gpu_is_idle(tmp_path):
    add_card(tmp_path, 0, "amdgpu", {"power/runtime_status": "suspended", "gpu_busy_percent": 99})
    env = {**nvidia(gpus=0), **tree_of(tmp_path)}
    (row,) = rows("gpus", *QUICK, *until_logged(tmp_path / "log", 3), env=env)
    assert (row["verdict"], row["peak_util_pct"], row["mean_power_w"]) == ("idle", 0, None)


def test_a_run_too_short_to_sample_says_so():
    answer = ask("monitor", "--interval", "1m", "--", "true", env=nvidia())
    assert [(row["samples"], row["verdict"]) for row in answer["tables"]["gpus"]] == [
        (0, "unknown")
    ] * 2
    assert any("too short" in note for note in answer["notes"])


def test_the_commands_status_and_streams_are_passed_on():
    done = run("monitor", "--", "sh", "-c", "cat; exit 7", stdin=b"typed\n", status=7, env=nvidia())
    assert done.stdout.startswith("typed\n") and "exit status 7" in done.stdout
    run("monitor", "--", "sh", "-c", "kill -9 $$", status=137, env=nvidia())


def test_run_is_split_but_no_shell_runs_it_and_json_stays_clean():
    done = run("monitor", "--format=json", "--run", "printf '<%s>' 'a b' $HOME; *", env=nvidia())
    assert done.stderr == "<a b><$HOME;><*>" and json.loads(done.stdout)["verb"] == "monitor"


def test_a_duration_stops_the_command_and_its_children(tmp_path):
    script = f"sleep 100 & echo $! $$ > {tmp_path}/pids; wait"
    done = run("monitor", "--duration", "1", "--", "sh", "-c", script, env=nvidia(), timeout=30)
    assert "was stopped" in done.stdout
    assert not any(Path("/proc", pid).exists() for pid in (tmp_path / "pids").read_text().split())


def test_what_a_command_leaves_running_stays(tmp_path):
    os.mkfifo(tmp_path / "go")
    script = "(read word < go; echo $word > heard) > /dev/null 2>&1 &"
    run("monitor", "--", "sh", "-c", script, env=nvidia(), cwd=tmp_path)
    with (tmp_path / "go").open("r+b", buffering=0) as pipe:
        pipe.write(b"alive\n")
        wait_for(lambda: line_count(tmp_path / "heard"), seconds=10)


def test_a_command_that_cannot_run_costs_no_log(tmp_path):
    (tmp_path / "old.csv").write_text("precious")
    for log in ("old.csv", "new.csv"):
        done = run(
            "monitor", "--output", tmp_path / log, "--", "/nonexistent", status=127, env=nvidia()
        )
        assert "cannot run /nonexistent" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_log_that_cannot_be_written_is_a_failure():
    done = run(*QUICK, "--output", "/dev/full", status=1, env=nvidia(), timeout=10)
    assert "No space left" in done.stderr


def test_a_log_on_stdout_has_it_to_itself():
    done = run(*QUICK, "--duration=0.1", "--output", "-", "--format=json", env=nvidia())
    assert {json.loads(line)["gpu"] for line in done.stdout.splitlines()} == {"nv0", "nv1"}


def test_without_a_gpu_only_a_command_is_run():
    assert "NVML sees no GPU" in run("monitor", status=1, env=nvidia(gpus=0)).stderr
    done = run("monitor", "--", "sh", "-c", "exit 5", status=5, env=nvidia(gpus=0))
    assert "unwatched" in done.stderr and "No GPU was found" in done.stdout


@pytest.mark.parametrize(
    "words",
    [
        "--interval=0",
        "--duration=0",
        "--interval=soon",
        "--run=",
        "--run='open",
        "--run=true -- true",
        "log.csv --duration=1",
        "log.csv -- true",
        "--columns=utilization.gpu",
        "--dcgm-names",
        "--listen=:99999",
        "--listen=::1:80",
    ],
)
def test_wrong_usage(words):
    run("monitor", *words.split(), status=2, env=nvidia())


def test_on_a_terminal_the_panel_leaves_the_commands_output_alone():
    screen = pyte.Screen(80, 12)
    stream = pyte.ByteStream(screen)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 12, 80, 0, 0))
    program = (
        "import time\n"
        "for n in range(30): print('line', end='', flush=True); time.sleep(0.02); print('', n)\n"
        "input('more? ')"
    )
    words = (*QUICK, "--table", "verdict", "--", sys.executable, "-c", program)

    def shown():
        stream.feed(os.read(ours, 65536))
        return [line.rstrip() for line in screen.display]

    env = {**nvidia(), "TERM": "xterm", "COLUMNS": "200"}
    with running(*words, env=env, stdin=theirs, stderr=theirs, stdout=theirs) as process:
        wait_for(lambda: shown()[8] == "more?" and "nv1" in screen.display[11])
        lines = [line.rstrip() for line in screen.display]
        assert lines[:8] == [f"line {n}" for n in range(22, 30)]
        assert "GPU utilization" in lines[9] and "████  93.0%  30.0 GiB  312 W  61 °C" in lines[10]
        os.write(ours, b"no\n")
        wait_for(lambda: any("Verdict" in line for line in shown()))
        assert process.wait() == 0
    assert screen.margins in (None, (0, 11)) and not any("█" in line for line in screen.display)
    os.close(ours)
    os.close(theirs)
