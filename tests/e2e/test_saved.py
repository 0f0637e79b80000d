"""Saved profiles: the file itself, its safety, and what later releases make of it."""

import gzip
import os
import random
import resource
import shlex
import signal
import sqlite3
import struct
import subprocess
import time
from contextlib import closing

import pytest
import tracegen
from harness import BINARY, FIXTURES, ask, capture, rows, run, warning_counts
from questions import outcome, questions

MASK = (1 << 64) - 1


@pytest.fixture
def trace(tmp_path):
    path = tmp_path / "trace.json"
    tracegen.write(path, tracegen.Settings(seed=1, steps=2, layers=1))
    return path


@pytest.fixture
def saved(trace):
    path = trace.with_name("run.gpuscope")
    run("save", trace, "--output", path)
    return path


def checksum(cursor):
    """As docs/sql.md defines it."""
    total = 0
    for value in [column[0] for column in cursor.description] + [v for row in cursor for v in row]:
        if isinstance(value, str):
            words = [*value.encode(), len(value.encode())]
        elif isinstance(value, float):
            words = struct.unpack("<Q", struct.pack("<d", value + 0.0))
        else:
            words = [1 << 63 if value is None else value & MASK]
        for word in words:
            total = (((total << 23 | total >> 41) & MASK) ^ word) * 0x9E3779B97F4A7C15 & MASK
    return f"{total:016x}"


def edit(path, script, seal=True):
    """With `seal`, the checksums follow, as if another program had written the file."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
        listed = database.execute("SELECT name FROM gpuscope_tables").fetchall() if seal else []
        for (name,) in listed:
            database.execute(
                "UPDATE gpuscope_tables SET checksum = ?,"
                f" row_count = (SELECT count(*) FROM {name}) WHERE name = ?",
                (checksum(database.execute(f"SELECT * FROM {name} ORDER BY rowid")), name),
            )
        database.commit()


def test_any_client_gets_the_totals_that_were_generated(tmp_path):
    truth = tracegen.write(tmp_path / "t.json", tracegen.Settings(seed=2, layers=2))
    run("save", tmp_path / "t.json", "--output", tmp_path / "t.gpuscope")
    with closing(sqlite3.connect(tmp_path / "t.gpuscope")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        found = database.execute("SELECT op, count(*), sum(duration_ns) FROM launches GROUP BY 1")
        assert {op: (count, total) for op, count, total in found} == {
            op: (total.count, total.total_ns) for op, total in truth.ops.items()
        }


def test_a_count_of_launches_stops_at_the_largest_integer(saved):
    first = "SELECT min(id) FROM model_work WHERE kind = 'kernel'"
    edit(saved, f"UPDATE model_work SET repeats = {2**63 - 1} WHERE id = ({first})")
    counts = [row["launches"] for row in rows("kernels", "kernels", saved)]
    assert min(counts) > 0 and max(counts) == 2**63 - 1


def test_it_is_recognised_by_content_even_compressed_or_piped(trace, saved):
    expected = rows("ops", "ops", trace)
    assert rows("ops", "ops", "-", stdin=gzip.compress(saved.read_bytes())) == expected
    assert rows("ops", "ops", saved.rename(saved.with_name("no suffix?"))) == expected


def test_saving_a_saved_profile_changes_nothing(saved):
    again = saved.with_name("again.gpuscope")
    run("save", saved, "--output", again)
    assert again.read_bytes() == saved.read_bytes()


def test_a_saved_layer_joins_a_timeline_as_its_capture_would(trace, tmp_path):
    counters = capture("ncu/gtx1660ti-2022.ncu-rep")
    run("save", counters, "--output", tmp_path / "counters.gpuscope")
    for verb in ("kernels", "metrics"):
        with_saved = ask(verb, trace, tmp_path / "counters.gpuscope")
        assert with_saved["tables"] == ask(verb, trace, counters)["tables"]


def test_losses_stay_with_the_profile(trace, saved):
    trace.write_bytes(trace.read_bytes()[:-9000])
    run("save", trace, "--output", saved)
    assert "truncated" in warning_counts(ask("kernels", saved))
    run("kernels", saved, "--strict", status=3)


def test_only_text_that_the_profile_uses_is_saved(tmp_path):
    export = tmp_path / "run.sqlite"
    export.write_bytes(capture("nsys/a100-2022.sqlite").read_bytes())
    edit(export, "INSERT INTO StringIds VALUES (999999, 'TOKEN=private-words')", seal=False)
    run("save", export, "--output", tmp_path / "run.gpuscope")
    assert b"private-words" not in (tmp_path / "run.gpuscope").read_bytes()


def test_bad_outputs_are_refused(trace, tmp_path):
    before = trace.read_bytes()
    (tmp_path / "link").symlink_to(trace)
    assert "--output" in run("save", trace, status=2).stderr
    assert (
        "one of the captures" in run("save", trace, "--output", tmp_path / "link", status=2).stderr
    )
    assert "regular file" in run("save", trace, "--output", "/dev/null", status=1).stderr
    assert "cannot write" in run("save", trace, "--output", tmp_path / "no/x", status=1).stderr
    assert trace.read_bytes() == before


@pytest.mark.parametrize("share", [0, 0.5, 0.95])
def test_a_full_disk_leaves_the_earlier_file(trace, saved, share):
    before = saved.read_bytes()
    room = int(len(before) * share)
    done = subprocess.run(
        [BINARY, "save", trace, "--output", saved],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and f"{saved}: cannot write" in done.stderr
    assert saved.read_bytes() == before
    assert sorted(saved.parent.iterdir()) == sorted([trace, saved])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_leaves_the_earlier_file(trace, saved, ending):
    before = saved.read_bytes()
    tracegen.write(trace, tracegen.Settings(steps=60))
    with subprocess.Popen([BINARY, "save", trace, "--output", saved]) as process:
        while process.poll() is None and not list(saved.parent.glob(".gpuscope-*")):
            time.sleep(0.0005)
        process.send_signal(ending)
    if saved.read_bytes() != before:  # it was faster than the signal
        assert len(rows("steps", "steps", saved)) == 60
    assert ending == signal.SIGKILL or not list(saved.parent.glob(".gpuscope-*"))


def test_a_newer_version_is_refused_by_name(saved):
    edit(saved, "PRAGMA user_version = 2; UPDATE gpuscope_about SET value = 'gpuscope 7.1.0'")
    message = run("kernels", saved, status=1).stderr
    assert "version 2" in message and "gpuscope 7.1.0" in message and str(saved) in message


def test_a_kind_from_a_later_release_is_refused_and_not_misread(saved):
    edit(saved, "UPDATE model_work SET kind = 'teleport' WHERE id = 3")
    assert "upgrade" in run("kernels", saved, status=1).stderr


def test_columns_are_found_by_name(trace, saved):
    """A column or table that the file lacks is unknown; one that the program lacks is counted."""
    with closing(sqlite3.connect(saved)) as database:
        names = [row[1] for row in database.execute("PRAGMA table_info(model_ranges)")]
    kept = ", ".join(f'"{name}"' for name in reversed(names) if name not in ("parent", "below"))
    edit(
        saved,
        f"""CREATE TABLE copy AS SELECT {kept}, 1.5 AS later FROM model_ranges;
        DROP TABLE model_ranges; CREATE TABLE model_ranges AS SELECT * FROM copy;
        DROP TABLE model_telemetry; DELETE FROM gpuscope_tables WHERE name = 'model_telemetry';
        CREATE TABLE model_later (id); INSERT INTO gpuscope_tables VALUES ('model_later', 0, '')""",
    )
    answer = ask("ops", saved)
    assert answer["tables"] == ask("ops", trace)["tables"]
    assert warning_counts(answer) == {"later_release": 2}


def test_tables_and_indexes_of_the_users_own_do_no_harm(trace, saved):
    edit(saved, "CREATE TABLE mine (x); CREATE INDEX quick ON model_work(name); VACUUM", seal=False)
    assert ask("ops", saved)["tables"] == ask("ops", trace)["tables"]


@pytest.mark.parametrize(
    "change",
    [
        'UPDATE model_work SET "end" = "end" + 1 WHERE id = 5',
        "DELETE FROM model_calls WHERE id = (SELECT max(id) FROM model_calls)",
        "UPDATE model_strings SET text = 'other' WHERE id = 9",
        "DROP TABLE model_syncs",
        "DELETE FROM gpuscope_tables",
        "UPDATE gpuscope_tables SET row_count = 1e18",
        "PRAGMA user_version = 0",
    ],
)
def test_an_edit_is_noticed(saved, change):
    edit(saved, change, seal=False)
    assert "damaged or was edited" in run("summary", saved, status=1).stderr


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE model_work SET stream = 99 WHERE id = 1",
        "UPDATE model_work SET stream = NULL WHERE id = 1",
        "UPDATE model_work SET name = 999999 WHERE id = 1",
        "UPDATE model_work SET start = 'soon' WHERE id = 1",
        'UPDATE model_work SET "end" = start - 1 WHERE id = 1',
        'UPDATE model_ranges SET start = 0, "end" = 1 WHERE id = 7',
        "UPDATE model_calls SET thread = -1",
        "UPDATE model_sources SET first_event = NULL",
        "UPDATE model_sources SET ids_are_per_process = 9",
    ],
)
def test_an_impossible_profile_is_refused_even_with_right_checksums(saved, change):
    edit(saved, change)
    assert "row " in run("summary", saved, status=1).stderr


def test_links_between_ranges_are_derived_again(trace, saved):
    edit(saved, "UPDATE model_ranges SET parent = id, below = id, forward = id")
    assert ask("ops", saved)["tables"] == ask("ops", trace)["tables"]


def test_a_damaged_file_gives_an_error_or_the_right_answer(saved):
    whole, chance = saved.read_bytes(), random.Random(5)
    expected = ask("summary", saved)
    damaged = [whole[: chance.randrange(len(whole))] for _ in range(40)]
    damaged += [whole[:length] for length in (16, 72, 100, 4096, len(whole) - 1)]
    for _ in range(120):
        flipped = bytearray(whole)
        flipped[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        damaged.append(flipped)
    refused = 0
    for content in damaged:
        saved.write_bytes(content)
        done = run("summary", saved, "--format", "json", status=None)
        refused += done.returncode == 1
        if done.returncode == 1:
            assert str(saved) in done.stderr
        else:
            assert ask("summary", saved) == expected
    assert refused > 45


@pytest.mark.parametrize("version", [1])
def test_a_file_of_each_version_is_read_for_good(version, tmp_path):
    """Its own views say what its release made of it. Release 43de246 writes version1's bytes."""
    fixture, plain = FIXTURES / f"version{version}.gpuscope.gz", tmp_path / "plain"
    plain.write_bytes(gzip.decompress(fixture.read_bytes()))
    may_improve = {"short_name", "family"}
    with closing(sqlite3.connect(plain)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (version,)
        views = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
        for (view,) in views:
            names = [row[1] for row in database.execute(f"PRAGMA table_info({view})")]
            query = (
                f"SELECT {', '.join(name for name in names if name not in may_improve)} FROM {view}"
            )
            found = [tuple(row.values()) for row in rows("result", "sql", query, fixture)]
            assert found == database.execute(query).fetchall() != [], view
    assert len(views) >= 16
    assert set(warning_counts(ask("summary", fixture))) == {"truncated"}
    for question in questions(fixture):
        assert "tables" in outcome(question, fixture), question


def test_no_verb_crashes_on_odd_values_with_right_checksums(tmp_path):
    """A sample of all single edits; GPUSCOPE_TEST_EDITS=9999 tries each of them."""
    fixture, path = FIXTURES / "version1.gpuscope.gz", tmp_path / "odd"
    whole = gzip.decompress(fixture.read_bytes())
    script = "\n".join(map(shlex.join, questions(fixture))).encode()
    path.write_bytes(whole)
    with closing(sqlite3.connect(path)) as database:
        listing = (
            "SELECT t.name, c.name FROM gpuscope_tables t, pragma_table_info(t.name) c WHERE NOT pk"
        )
        changes = [
            f'UPDATE {table} SET "{column}" = {value}'
            for table, column in database.execute(listing)
            for value in ("NULL", 0, -1, 2**63 - 1)
        ]
    random.Random(1).shuffle(changes)
    once_crashed = ["UPDATE model_work SET kind = 'copy'", "UPDATE model_measured SET work = 0"]
    crashes = {}
    for change in once_crashed + changes[: int(os.environ.get("GPUSCOPE_TEST_EDITS", 12))]:
        path.write_bytes(whole)
        edit(path, change)
        done = run("shell", path, stdin=script, status=None)
        if done.returncode not in (0, 1) or "the command ended" in done.stderr:
            crashes[change] = done.stderr[-200:]
    assert crashes == {}
