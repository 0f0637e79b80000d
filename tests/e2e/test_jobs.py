"""A folder of per-rank captures as one job, in one process and in several."""

import json
import os
import re
import shutil
import statistics
import subprocess
from collections import Counter
from dataclasses import replace

import pytest
import tracegen
from harness import BINARY, BUILD, SANITIZED, ask, rows, run, warning_counts

VERBS = ["summary", "kernels", "ops", "steps", "advise", "ranks"]
SETTINGS = tracegen.Settings(ranks=5, steps=3, layers=1, straggler=3, clock_skew_ns=10**9)
TOO_DEEP = '{"traceEvents": [{"args": ' + "[" * 2000 + "]" * 2000 + "}]}"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    return folder, tracegen.write_job(folder, SETTINGS)


@pytest.fixture
def job(generated, tmp_path):
    return shutil.copytree(generated[0], tmp_path / "job")


def ranks_of(answer):
    return [row["rank"] for row in answer["tables"]["devices"]]


def write_kernels(path, durations, after=None):
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": "k",
            "pid": 0,
            "tid": 7,
            "ts": 10**6 * i,
            "dur": ns / 1000,
        }
        for i, ns in enumerate(durations)
    ]
    path.write_text(json.dumps({"traceEvents": events, **(after or {})}))


def test_totals_are_the_sum_of_the_ranks(generated):
    folder, truths = generated
    expected = Counter()
    for truth in truths:
        expected.update({name: total.total_ns for name, total in truth.kernels.items()})
    assert {row["name"]: row["total_ns"] for row in rows("kernels", "kernels", folder)} == expected
    answer = ask(folder)
    assert [row["idle_ns"] for row in answer["tables"]["devices"]] == [t.idle_ns for t in truths]
    assert answer["warnings"] == []


@pytest.mark.threaded
@pytest.mark.parametrize("verb", VERBS)
def test_neither_threads_nor_order_nor_loading_whole_change_the_answer(generated, verb, tmp_path):
    folder = generated[0]
    answer = ask(verb, folder, "--threads", 1)
    assert ask(verb, folder, "--threads", 4) == answer

    def figures(tables):
        return re.sub(r'"gpuscope [^"]*"', "", json.dumps(tables))

    assert figures(ask(verb, *sorted(folder.iterdir(), reverse=True))["tables"]) == figures(
        answer["tables"]
    )
    run("save", folder, "--output", tmp_path / "whole.gpuscope")
    assert figures(ask(verb, tmp_path / "whole.gpuscope")["tables"]) == figures(answer["tables"])


def test_diff_compares_two_jobs(generated, job):
    (job / "rank-4.json").unlink()
    totals = rows("kernels", "diff", generated[0], job)
    expected = [sum(k.total_ns for k in truth.kernels.values()) for truth in generated[1]]
    assert sum(row["before_ns"] for row in totals) == sum(expected)
    assert sum(row["after_ns"] for row in totals) == sum(expected[:4])


def test_an_approximate_quantile_says_so_and_keeps_its_bound(tmp_path):
    durations = [1000 + i * i % 700_001 for i in range(20_000)]
    for rank in range(2):
        write_kernels(tmp_path / f"rank{rank}.json", durations[rank::2])
    answer = ask("kernels", tmp_path)
    [row] = answer["tables"]["kernels"]
    assert (row["launches"], row["total_ns"]) == (len(durations), sum(durations))
    assert (row["min_ns"], row["max_ns"]) == (min(durations), max(durations))
    assert row["median_ns"] == pytest.approx(statistics.median(durations), rel=0.004)
    assert any("0.4%" in note for note in answer["notes"])


@pytest.mark.parametrize("verb", ["summary", "gaps"])
@pytest.mark.parametrize("content", [b"", TOO_DEEP.encode(), b"\0" * 100])
def test_a_damaged_rank_is_named_and_the_rest_answer(job, verb, content):
    (job / "rank-2.json").write_bytes(content)
    (job / "config.json").write_text("{}")
    answer = ask(verb, job)
    [warning] = answer["warnings"]
    assert warning["code"] == "damaged_ranks" and "rank-2.json" in warning["message"]
    assert verb != "summary" or ranks_of(answer) == [0, 1, 3, 4]
    run(verb, job, "--strict", status=3)


def test_cut_off_ranks_give_one_warning_that_names_each(job):
    for path in job.iterdir():
        path.write_bytes(path.read_bytes()[:-2000])
    [warning] = [each for each in ask("kernels", job)["warnings"] if each["code"] == "truncated"]
    assert warning["count"] == 5
    assert all(f"rank-{rank}.json" in warning["message"] for rank in range(5))


@pytest.mark.parametrize("verb", ["summary", "gaps"])
def test_missing_and_repeated_ranks_are_named(job, verb):
    (job / "rank-1.json").unlink()
    (job / "rank-4.json").unlink()
    tables = ask(verb, job)["tables"]
    tracegen.write_job(job.parent / "again", replace(SETTINGS, noise_seed=1))
    shutil.copy(job.parent / "again" / "rank-2.json", job / "rerun.json")
    answer = ask(verb, job)
    assert answer["tables"] | {"captures": []} == tables | {"captures": []}
    assert warning_counts(answer) == {"missing_ranks": 2, "repeated_ranks": 1}
    messages = " ".join(warning["message"] for warning in answer["warnings"])
    assert ": 1, 4" in messages and "rerun.json is left out" in messages


@pytest.mark.parametrize("verb", ["summary", "gaps"])
def test_two_runs_of_one_rank_are_no_job(job, tmp_path, verb):
    tracegen.write_job(tmp_path / "again", replace(SETTINGS, noise_seed=1))
    other = tmp_path / "again" / "rank-0.json"
    assert "gpuscope diff" in run(verb, job / "rank-0.json", other, status=1).stderr


def test_a_job_with_no_readable_rank_is_an_error(tmp_path):
    for rank in range(2):
        (tmp_path / f"rank{rank}.json").write_text(TOO_DEEP)
    assert "rank0.json" in run(tmp_path, status=1).stderr


def test_a_bad_pattern_is_a_usage_error(generated):
    assert "regular expression" in run("kernels", generated[0], "--kernel", "re:(", status=2).stderr


def test_one_rank_is_read_alone(job):
    alone = ask("launches", job / "rank-3.json")["tables"]
    (job / "rank-1.json").write_text(TOO_DEEP)
    answer = ask("launches", job, "--rank", 3)
    assert (answer["tables"], answer["warnings"]) == (alone, [])
    assert ranks_of(ask(job, "--rank", "2-3")) == [2, 3]
    assert ranks_of(ask(job, "--rank", 9)) == []


def test_unnamed_ranks_count_the_processes_with_gpu_work(tmp_path):
    for name, durations in {"a": [1000], "b": [], "c": [3000], "d": [4000]}.items():
        write_kernels(tmp_path / f"{name}.json", durations)
    devices = rows("devices", tmp_path)
    assert [(row["rank"], row["busy_ns"]) for row in devices] == [(0, 1000), (1, 3000), (2, 4000)]
    assert [row["duration_ns"] for row in rows("launches", "launches", tmp_path, "--rank", 2)] == [
        4000
    ]


def test_a_rank_stated_at_the_end_of_a_file_beats_its_name(tmp_path):
    for named, stated in enumerate([1, 0]):
        write_kernels(
            tmp_path / f"rank{named}.json", [1000 + stated], {"distributedInfo": {"rank": stated}}
        )
    assert [row["total_ns"] for row in rows("kernels", "kernels", tmp_path, "--rank", 1)] == [1001]


@pytest.mark.skipif(SANITIZED, reason="sanitizers reserve more address space than any cap")
def test_too_little_memory_is_a_clear_error(tmp_path):
    for rank in range(2):
        write_kernels(tmp_path / f"rank{rank}.json", range(1000, 101_000))
    statuses = set()
    for megabytes in (24, 32, 48, 64, 96, 2000):
        capped = f'ulimit -v {megabytes * 1024}; exec "$@"'
        done = subprocess.run(
            ["sh", "-c", capped, "-", BINARY, tmp_path], capture_output=True, text=True
        )
        statuses.add(done.returncode)
        assert done.returncode == 0 or done.stderr.startswith("gpuscope: out of memory")
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job/step", "memory/job/step/memory.limit_in_bytes"),
    ],
)
def test_a_control_groups_cap_is_a_clear_error_too(tmp_path, line, file):
    write_kernels(tmp_path / "trace.json", range(1000, 201_000))
    cap, groups = tmp_path / "sys/fs/cgroup" / file, tmp_path / "proc/self/cgroup"
    for path in (cap, groups):
        path.parent.mkdir(parents=True)
    groups.write_text(f"7:cpu:/\n{line}\n")
    roots = {"GPUSCOPE_SYSFS": tmp_path / "sys", "GPUSCOPE_PROCFS": tmp_path / "proc"}
    for limit, status in [("max", 0), (64 << 30, 0), (4 << 20, 1)]:
        cap.write_text(f"{limit}\n")
        done = run(tmp_path / "trace.json", "--no-cache", env=roots, status=status)
        assert done.stderr.startswith("gpuscope: out of memory") == bool(status)


def run_mpi(processes, *words):
    if not (shutil.which("mpirun") and (BUILD / "gpuscope-mpi").exists()):
        pytest.skip("gpuscope-mpi is not built, or mpirun is absent")
    # Shared memory alone, so that nothing listens beyond this machine.
    local = ["--oversubscribe", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = ["mpirun", *local, "-n", str(processes), BUILD / "gpuscope-mpi", *words]
    environment = {**os.environ, **as_root}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


@pytest.mark.parametrize(("verb", "processes"), list(zip(VERBS, [1, 2, 3, 7, 2, 3], strict=True)))
def test_mpi_prints_what_one_process_does(generated, verb, processes):
    words = [verb, generated[0], "--format", "json"]
    done = run_mpi(processes, *words)
    assert (done.returncode, done.stdout) == (0, run(*words).stdout)


def test_mpi_workers_that_meet_bad_files_name_them(generated, job):
    for rank in (1, 2):
        (job / f"rank-{rank}.json").write_text(TOO_DEEP)
    shutil.copy(job / "rank-0.json", job / "rerun.json")
    for words in (["ranks", job], ["diff", generated[0], job]):
        done, alone = run_mpi(3, *words), run(*words)
        assert (done.returncode, done.stdout) == (0, alone.stdout)
        assert alone.stderr in done.stderr and "rank-2.json" in alone.stderr


def test_mpi_reports_a_mistake_once(generated):
    done = run_mpi(3, "kernels", generated[0], "--no-such-option")
    assert done.returncode == 2 and done.stderr.count("--no-such-option") == 1
