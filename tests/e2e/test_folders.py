"""Folders as people leave them: nothing is doubled, dropped or invented."""

import gzip
import json
import lzma
import os
import random
import shutil
import sqlite3
import subprocess
import tarfile

import jobs
import pytest
from harness import BINARY, ask, check_expected_values, rows, run, spread, warning_counts
from scene import Scene


def test_expected_values():
    check_expected_values("folders")


def leave_job(folder, job, chance):
    """Splits, compresses, copies, merges and renames at random. Returns the files of each part."""

    def new_path():
        stem = "".join(chance.choices("abcxyz0123", k=8))
        return folder / (stem + chance.choice([".json", ".json.gz", ".pt.trace.json", ""]))

    parts = []
    for rank in job:
        count = len(rank.windows)
        cuts = [slice(i, i + 1) for i in range(count)] if chance.random() < 0.6 else [slice(None)]
        for cut in cuts:
            copies = range(chance.choice([1, 1, 2, 3]))
            parts.append([jobs.write_rank(new_path(), rank, len(job), cut) for _ in copies])
    if chance.random() < 0.4:
        jobs.write_merged(new_path(), job)
        for path in [path for part in parts for path in part] if chance.random() < 0.3 else []:
            path.unlink()
    if chance.random() < 0.4:
        jobs.write_front_end(new_path())
    (folder / "notes.txt").write_text("lr 3e-4\n")


def totals(folder):
    summary = ask("summary", folder)
    kernels = rows("kernels", "kernels", folder)
    query = "select rank, op, count(*) n, sum(duration_ns) ns from launches group by 1, 2"
    return (
        sorted((row["rank"], row["busy_ns"]) for row in summary["tables"]["devices"]),
        sorted((row["name"], row["launches"], row["total_ns"]) for row in kernels),
        rows("result", "sql", query, folder),
        sorted(
            (row["rank"], row["step"], row["launches"]) for row in rows("steps", "steps", folder)
        ),
        summary["warnings"],
    )


@pytest.mark.parametrize("seed", spread(range(300), 25))
def test_the_totals_do_not_depend_on_how_a_job_was_left(tmp_path, seed):
    chance = random.Random(seed)
    job = jobs.make_job(seed, chance.randint(1, 4), chance.randint(1, 3))
    for rank in job:
        jobs.write_rank(tmp_path / "clean" / f"rank-{rank.number}.json", rank, len(job))
    leave_job(tmp_path / "left", job, chance)
    found = totals(tmp_path / "left")
    assert found == totals(tmp_path / "clean")
    assert found[0] == [(r.number, sum(k["dur"] for k in r.kernels()) * 1000) for r in job]


@pytest.mark.parametrize("seed", spread(range(60), 4))
def test_removing_any_file_is_told(tmp_path, seed):
    chance = random.Random(seed)
    job = jobs.make_job(seed, chance.randint(3, 4), chance.randint(1, 3))
    for rank in job:
        for i in range(len(rank.windows)):
            path = tmp_path / f"box_{rank.pid}.{i}.pt.trace.json"
            jobs.write_rank(path, rank, len(job), slice(i, i + 1))
    assert ask("kernels", tmp_path)["warnings"] == []
    for path in sorted(tmp_path.iterdir()):
        hidden = path.rename(path.with_name("." + path.name))
        missing = "missing_windows" if len(job[0].windows) > 1 else "missing_ranks"
        assert warning_counts(ask("kernels", tmp_path)) == {missing: 1}
        hidden.rename(path)


def test_a_lost_window_is_told_where_the_other_ranks_are_whole(tmp_path):
    job = jobs.make_job(1, 3, 3)
    for rank in job[1:]:
        jobs.write_rank(tmp_path / f"{rank.pid}.json", rank, 3)
    for i in 0, 2:
        jobs.write_rank(tmp_path / f"part{i}.json", job[0], 3, slice(i, i + 1))
    assert warning_counts(ask("kernels", tmp_path)) == {"missing_windows": 1}


def test_launches_at_the_very_end_are_no_loss(tmp_path):
    (rank,) = jobs.make_job(4, 1, 20)
    gone = rank.kernels()[-8:]
    events = [e for window in rank.windows for e in window if e["cat"] != "kernel" or e not in gone]
    assert ask("summary", jobs.write_trace(tmp_path / "a.json", events))["warnings"] == []


def roles(*words):
    return {
        os.path.basename(row["path"]): row["role"] for row in rows("captures", "summary", *words)
    }


def test_summary_says_what_each_file_is(tmp_path):
    job = jobs.make_job(1, 2)
    jobs.write_rank(tmp_path / "a.json", job[0], 2, slice(0, 1))
    jobs.write_rank(tmp_path / "a2.json", job[0], 2, slice(1, 2))
    jobs.write_rank(tmp_path / "b.json", job[1], 2)
    jobs.write_rank(tmp_path / "b.json.gz", job[1], 2)
    jobs.write_front_end(tmp_path / "server.json")
    (tmp_path / "old.json.xz").write_bytes(lzma.compress((tmp_path / "b.json").read_bytes()))
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(tmp_path / "b.json", "b.json")
    jobs.write_rank(tmp_path / "earlier" / "x.pt.trace.json", job[0], 2)
    assert roles(tmp_path) == {
        "a.json": "rank",
        "a2.json": "window",
        "b.json": "rank",
        "b.json.gz": "copy",
        "server.json": "bystander",
        "old.json.xz": "unread",
        "all.tar": "unread",
        "x.pt.trace.json": "unread",
    }
    done = run("summary", tmp_path)
    assert (
        "8 files, read as 2 ranks, 1 further window, 1 copy, 1 bystander, 3 unread" in done.stdout
    )


def test_separate_runs_are_refused_with_a_command_that_works(tmp_path):
    hour = 3_600_000_000
    for name, start in ("before", 0), ("after", hour):
        for rank in jobs.make_job(start, 2, 1, start):
            jobs.write_rank(tmp_path / name / f"rank-{rank.number}.json", rank, 2)
    message = run("kernels", tmp_path, status=1).stderr
    assert f"gpuscope diff {tmp_path}/before {tmp_path}/after" in message
    run("diff", tmp_path / "before", tmp_path / "after")


def test_replicas_are_ranks(tmp_path):
    for rank in jobs.make_job(2, 3, 1):
        jobs.write_trace(tmp_path / f"TP-0-DP-{rank.number}.json", rank.windows[0], 0, 1)
    answer = ask("ranks", tmp_path)
    assert sorted(row["rank"] for row in answer["tables"]["ranks"]) == [0, 1, 2]
    assert answer["warnings"] == []
    assert any("No rank has a communication kernel" in note for note in answer["notes"])


@pytest.mark.parametrize("has_steps", [True, False])
def test_the_time_between_windows_is_not_idle(tmp_path, has_steps):
    (rank,) = jobs.make_job(3, 1, 3)
    paths = [
        jobs.write_trace(
            tmp_path / f"{i}.json", [e for e in events if has_steps or "#" not in e["name"]]
        )
        for i, events in enumerate(rank.windows)
    ]
    alone = [rows("devices", "summary", path)[0] for path in paths]
    (joined,) = rows("devices", "summary", tmp_path)
    for column in "span_ns", "idle_ns":
        assert joined[column] == sum(each[column] for each in alone)
    parts = {row["part"]: row["time_ns"] for row in rows("parts", "critical-path", tmp_path)}
    each = [rows("parts", "critical-path", path) for path in paths]
    for part, time in parts.items():
        apart = sum(row["time_ns"] for table in each for row in table if row["part"] == part)
        assert time == pytest.approx(apart, abs=200_000)
    longest = 3 * 4900 * 1000
    assert max(row["period_ns"] for row in rows("steps", "steps", tmp_path)) < longest / 5
    for verb in ["gaps"], ["critical-path"], ["advise"], ["whatif", "--no-launch-overhead"]:
        for table in ask(*verb, tmp_path)["tables"].values():
            for name, value in [cell for row in table for cell in row.items()]:
                is_length = name.endswith("_ns") and name not in ("start_ns", "end_ns")
                assert not is_length or (value or 0) <= longest, (verb, name)


@pytest.mark.parametrize("lost", [0, 2, 8])
def test_a_stretch_of_lost_records_is_not_idle(tmp_path, lost):
    (rank,) = jobs.make_job(4, 1, 1)
    whole = rows("devices", "summary", jobs.write_trace(tmp_path / "a.json", rank.windows[0]))[0]
    gone = rank.kernels()[14 : 14 + lost]
    path = jobs.write_trace(tmp_path / "a.json", [e for e in rank.windows[0] if e not in gone])
    answer = ask("summary", path)
    assert ("missing_gpu_work" in warning_counts(answer)) == (lost == 8)
    if lost == 8:
        assert answer["tables"]["devices"][0]["idle_ns"] < whole["idle_ns"]
        assert {row["kind"] for row in rows("findings", "advise", path)} == {"missing_data"}


def test_a_copy_that_was_cut_short_is_a_copy(tmp_path):
    (rank,) = jobs.make_job(5, 1, 1)
    text = jobs.write_rank(tmp_path / "whole.json", rank, 1).read_bytes()
    (tmp_path / "cut.json.gz").write_bytes(gzip.compress(text[: len(text) // 2]))
    assert roles(tmp_path) == {"whole.json": "rank", "cut.json.gz": "copy"}


def test_parts_beside_the_whole_are_copies_and_an_overlap_is_refused(tmp_path):
    (rank,) = jobs.make_job(5, 1, 4)
    jobs.write_rank(tmp_path / "a.json", rank, 1, slice(0, 3))
    jobs.write_rank(tmp_path / "b.json", rank, 1, slice(1, 4))
    assert "some of the same GPU work" in run("kernels", tmp_path, status=1).stderr
    jobs.write_rank(tmp_path / "c.json", rank, 1)
    assert roles(tmp_path) == {"a.json": "copy", "b.json": "copy", "c.json": "rank"}


@pytest.mark.parametrize("name", ["all.json", "z.json"])
def test_traces_that_were_put_into_one_file_count_once(tmp_path, name):
    job = jobs.make_job(8)
    jobs.write_trace(tmp_path / name, [e for r in job for w in r.windows for e in w], 0, 3)
    for rank in job:
        jobs.write_rank(tmp_path / f"part{rank.number}.json", rank, 3)
    assert roles(tmp_path)[name] == "copy" and launches(tmp_path) == 3 * 48


@pytest.mark.parametrize("rank", [0, None])
@pytest.mark.parametrize("kept", [96, 90])
def test_two_runs_that_begin_alike_are_no_copies(tmp_path, rank, kept):
    (run_one,) = jobs.make_job(5, 1, 4)
    jobs.write_trace(tmp_path / "a.json", sum(run_one.windows, []), rank, 1)
    for kernel in run_one.kernels()[24:]:
        kernel["dur"] -= 7
    last = run_one.kernels()[kept - 1]["ts"]
    jobs.write_trace(
        tmp_path / "b.json", [e for e in sum(run_one.windows, []) if e["ts"] <= last], rank, 1
    )
    assert "gpuscope diff" in run("kernels", tmp_path, status=1).stderr


def test_a_front_end_does_not_hide_the_ranks_below_it(tmp_path):
    jobs.write_front_end(tmp_path / "server.json")
    for rank in jobs.make_job(9):
        jobs.write_rank(tmp_path / "workers" / f"{rank.pid}.json", rank, 3)
    assert launches(tmp_path) == 3 * 48 and ask("summary", tmp_path)["warnings"] == []


def test_a_process_that_starts_again_with_its_old_pid_is_another_run(tmp_path):
    for start in 0, 997 * 20_000:
        jobs.write_rank(tmp_path / f"{start}.json", jobs.make_job(start, 1, 1, start)[0], 1)
    assert "gpuscope diff" in run("kernels", tmp_path, status=1).stderr


def test_a_saved_profile_or_an_export_beside_its_capture_is_a_copy(tmp_path):
    trace = jobs.write_rank(tmp_path / "a.json", jobs.make_job(6, 1, 1)[0], 1)
    before = rows("kernels", "kernels", trace)
    run("save", trace, "--output", tmp_path / "b.gpuscope")
    run("export", trace, "--to", "chrome", "--output", tmp_path / "c.json")
    assert rows("kernels", "kernels", tmp_path) == before


def test_unquoted_names_and_padded_headings(tmp_path):
    path = tmp_path / "results.stats.csv"
    path.write_text(
        '"Name ", " Calls","TotalDurationNs" ,"AverageNs","Percentage"\n'
        '"fill(int, int)",1,10,10,1\n'
        "void solve<float, 4>(float*, int) [clone .kd],2,540,270,98\n"
        "shifted,1,2,3,4,5\n"
    )
    answer = ask("kernels", path)
    assert [(row["name"], row["total_ns"]) for row in answer["tables"]["kernels"]] == [
        ("void solve<float, 4>(float*, int)", 540),
        ("fill(int, int)", 10),
    ]
    assert warning_counts(answer) == {"repaired": 1}


@pytest.mark.parametrize("shapes", [[["8", "16"], ["16", "4"]], "[[8, 16], [16, 4]]"])
def test_quoted_numbers_in_shapes(tmp_path, shapes):
    scene = Scene(tmp_path / "trace.json")
    scene.add("cpu_op", "aten::mm", 0, 9, **{"Input Dims": shapes, "Input type": ["float"] * 2})
    scene.kernel("gemm", 5, 9, scene.launch(1))
    assert rows("ops", "flops", scene.write())[0]["flops_per_call"] == 2 * 8 * 16 * 4


def test_nan_in_a_proton_profile(tmp_path):
    metrics = {"count": 2, "time (ns)": 900, "flops": float("nan"), "bytes": float("inf")}
    kernel = {"frame": {"name": "NaN_check"}, "metrics": metrics, "children": []}
    path = tmp_path / "run.hatchet"
    path.write_text(json.dumps([{"children": [kernel], "frame": {"name": "ROOT"}, "metrics": {}}]))
    (row,) = rows("kernels", "kernels", path)
    assert (row["name"], row["launches"], row["total_ns"]) == ("NaN_check", 2, 900)
    path.write_text(path.read_text()[:-30])
    assert "cut off" in run("kernels", path, status=1).stderr


def test_a_counter_report_without_durations_holds_kernels(tmp_path):
    path = tmp_path / "report.csv"
    heading = "ID,Process ID,Kernel Name,Section Name,Metric Name,Metric Unit,Metric Value\n"
    path.write_text(heading + "".join(f"{i},7,k(),S,dram__bytes.sum,byte,64\n" for i in range(3)))
    for answer in ask("kernels", path), ask("summary", path):
        (row,) = answer["tables"]["kernels"]
        assert (row["name"], row["launches"], row["total_ns"]) == ("k()", 3, None)


KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"


def make_export(path, mode="delete"):
    """An open database of two kernels, as Nsight Systems exports it."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        f"""pragma journal_mode = {mode};
        create table StringIds(id integer primary key, value);
        insert into StringIds values (1, 'k');
        create table {KERNELS}(start, end, deviceId, streamId, demangledName);
        insert into {KERNELS} values (10, 20, 0, 7, 1), (30, 40, 0, 7, 1);"""
    )
    return database


def launches(path):
    return sum(row["launches"] for row in rows("kernels", "kernels", path))


def test_a_database_is_read_with_its_log_or_refused(tmp_path):
    writer = make_export(tmp_path / "live.sqlite", "wal")
    writer.execute("pragma wal_checkpoint(truncate)")
    writer.execute(f"insert into {KERNELS} values (50, 60, 0, 7, 1)")
    (tmp_path / "link.sqlite").symlink_to("live.sqlite")
    copy = tmp_path / "copy"
    copy.mkdir()
    for name in "live.sqlite", "live.sqlite-wal":
        shutil.copy(tmp_path / name, copy)
    before = {path: path.read_bytes() for path in copy.iterdir()}
    for path in tmp_path / "live.sqlite", tmp_path / "link.sqlite", copy / "live.sqlite", copy:
        assert launches(path) == 3
    assert {path: path.read_bytes() for path in copy.iterdir()} == before
    writer.close()
    (copy / "live.sqlite").rename(copy / "blob")
    (copy / "live.sqlite").symlink_to("blob")
    assert "live.sqlite-wal" in run("kernels", copy / "live.sqlite", status=1).stderr


def test_a_database_in_mid_transaction_is_refused(tmp_path):
    path = tmp_path / "run.sqlite"
    writer = make_export(path, "persist")
    assert launches(path) == 2
    writer.executescript("pragma cache_size = 1; begin; create table filler(x);")
    writer.executemany("insert into filler values (?)", [("x" * 2000,)] * 100)
    assert "run.sqlite-journal" in run("kernels", path, status=1).stderr
    writer.close()


@pytest.mark.parametrize(
    "source",
    [
        "n a, n b, n c, n d, n e, n f where a.x + b.x + c.x + d.x + e.x + f.x < 0",
        "n a, n b, n c, n d, n e, n f",
        "n a, n b, n c where length(randomblob(100000 + c.x)) = 0",
        "(with recursive r(x) as (select 1 union all select x from r) select x from r)",
    ],
)
def test_a_view_cannot_stall_a_reader(tmp_path, source):
    path = tmp_path / "run.sqlite"
    database = make_export(path)
    database.executescript(f"alter table {KERNELS} rename to k; create table n(x);")
    database.execute(f"insert into n values {', '.join(f'({i})' for i in range(100))}")
    database.execute(f"create view {KERNELS} as select * from k")
    assert launches(path) == 2
    database.execute(f"drop view {KERNELS}")
    database.execute(f"create view {KERNELS} as select k.* from k, {source}")
    database.close()
    assert KERNELS in run("kernels", path, status=1).stderr


@pytest.mark.parametrize(
    "words",
    [["kernels"], ["sql", "select * from calls", "--format", "csv"], ["export", "--to", "chrome"]],
)
def test_a_reader_that_leaves_is_no_error(tmp_path, words):
    trace = jobs.write_rank(tmp_path / "a.json", jobs.make_job(7, 1, 20)[0], 1)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([BINARY, *words, trace], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0 and "pipe" not in done.stderr


def test_a_report_beside_its_export_is_not_converted(tmp_path):
    (tmp_path / "run.nsys-rep").write_text("NVIDIA Tegra Profiler Report 1\n")
    make_export(tmp_path / "run.sqlite").close()
    assert roles(tmp_path) == {"run.nsys-rep": "copy", "run.sqlite": "rank"}
