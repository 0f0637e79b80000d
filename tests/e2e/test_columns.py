"""--columns, row_counts, --format arrow and `gpuscope verbs`. pyarrow judges the Arrow streams."""

import csv
import io
import json
import random
import re
import subprocess

import pexpect
import pyarrow
import pytest
from harness import BINARY, ROOT, ask, rows, run, spread
from samples import every_question, write_samples
from scene import Scene

TRACE = ROOT / "examples/training.json.gz"


def stream(*words, status=0):
    done = subprocess.run([BINARY, "--format=arrow", *map(str, words)], capture_output=True)
    assert done.returncode == status and b"Sanitizer" not in done.stderr, done.stderr
    return done.stdout


def arrow(*words):
    table = pyarrow.ipc.open_stream(stream(*words)).read_all()
    table.validate(full=True)
    return table


def arrow_rows(table):
    mixed = [field.name for field in table.schema if field.metadata == {b"gpuscope": b"json"}]
    found = table.to_pylist()
    return [row | {name: json.loads(row[name] or "null") for name in mixed} for row in found]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """A question for each table that any verb gives, with its whole answer."""
    found = {}
    for capture in write_samples(tmp_path_factory.mktemp("samples")).values():
        for words in every_question(capture):
            done = run(*words, "--format=json", "--no-cache", status=None)
            answer = json.loads(done.stdout) if done.returncode == 0 else {"tables": {}}
            for name, table in answer["tables"].items():
                if len(table) > found.get((words[0], name), (0,))[0]:
                    found[words[0], name] = len(table), words, answer
    assert len(found) > 60
    return [(name, words, answer) for (_, name), (_, words, answer) in found.items()]


def test_arrow_holds_what_json_does_for_every_table(answers):
    for name, words, answer in answers:
        table = arrow(*words, "--table", name)
        assert arrow_rows(table) == answer["tables"][name], words
        about = json.loads(table.schema.metadata[b"gpuscope"])
        assert about["row_counts"] == {name: table.num_rows}
        assert (about["notes"], about["warnings"]) == (answer["notes"], answer["warnings"])


def test_row_counts_are_those_before_the_limit_for_every_verb(answers):
    for _, words, answer in answers:
        assert answer["row_counts"] == {name: len(t) for name, t in answer["tables"].items()}, words
        assert ask(*words, "--limit=1")["row_counts"] == answer["row_counts"], words


def test_verbs_describes_every_column_that_is_answered(answers):
    described = {(r["verb"], r["table"], r["name"]) for r in rows("columns", "verbs")}
    for name, words, answer in answers:
        given = {(words[0], name, column) for column in answer["tables"][name][0]}
        assert words[0] == "sql" or given <= described


def test_any_columns_can_be_picked_in_any_order(answers):
    chance = random.Random(1)
    for name, words, answer in spread(answers, 25):
        whole = answer["tables"][name]
        picked = chance.sample(list(whole[0]), chance.randint(1, len(whole[0])))
        asked = [*words, "--table", name, "--columns", ",".join(picked)]
        assert [list(row.items()) for row in rows(name, *asked)] == [
            [(column, row[column]) for column in picked] for row in whole
        ]
        assert run(*asked).stdout


def test_columns_holds_in_every_format_and_may_leave_out_the_sorted_one():
    words = ["kernels", TRACE, "--columns=launches,short_name", "--sort=max_ns:asc", "--limit=1"]
    first = min(rows("kernels", "kernels", TRACE), key=lambda row: row["max_ns"])
    expected = {"launches": first["launches"], "short_name": first["short_name"]}
    assert rows("kernels", *words) == arrow(*words).to_pylist() == [expected]
    as_text = [str(value) for value in expected.values()]
    assert [*csv.reader(io.StringIO(run(*words, "--format=csv").stdout))] == [[*expected], as_text]
    assert as_text in [line.split(None, 1) for line in run(*words).stdout.splitlines()]
    lines = run(*words, "--format=markdown").stdout.splitlines()
    assert [line.count("|") for line in lines if line.startswith("|")] == [3, 3, 3]


def test_each_table_keeps_the_picked_columns_that_it_has():
    tables = ask("summary", TRACE, "--columns=short_name,busy_ns")["tables"]
    assert {name: [*table[0]] for name, table in tables.items()} == {
        "devices": ["busy_ns"],
        "kernels": ["short_name"],
    }


def test_an_unknown_column_is_refused_with_those_that_exist():
    done = run("kernels", TRACE, "--columns=launches,totl", status=2)
    assert "'totl'" in done.stderr and "total_ns" in done.stderr and not done.stdout


def test_arrow_keeps_integers_exact_and_unknowns_null_and_names_as_categories():
    query = "VALUES (9007199254740993, 1, 'a', 1), (NULL, 0.5, NULL, 'x'), (-1, NULL, 'a', NULL)"
    table = arrow("sql", query, TRACE)
    assert [str(field.type) for field in table.schema] == [
        "int64",
        "double",
        "dictionary<values=large_string, indices=int32, ordered=0>",
        "large_string",
    ]
    assert [[*row.values()] for row in arrow_rows(table)] == [
        [2**53 + 1, 1.0, "a", 1],
        [None, 0.5, None, "x"],
        [-1, None, "a", None],
    ]


def test_an_empty_table_keeps_its_types():
    empty = arrow("launches", TRACE, "--from=100s")
    assert empty.num_rows == 0 and empty.schema.equals(arrow("launches", TRACE).schema)


@pytest.mark.parametrize("count", [1, 8, 9, 16384, 16385, 40000])
def test_arrow_at_the_edges_of_bytes_and_batches(count):
    query = (
        f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count}) "
        "SELECT nullif(i % 7, 3) a, iif(i % 5, 'k' || (i % 1000), NULL) b FROM n"
    )
    assert arrow("sql", query, TRACE).to_pydict() == {
        "a": [None if i % 7 == 3 else i % 7 for i in range(count)],
        "b": [f"k{i % 1000}" if i % 5 else None for i in range(count)],
    }


def test_a_name_that_is_not_utf8_is_mended_as_in_json(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for at, name in enumerate(["a#", "a$", "é"]):
        scene.kernel(name, at * 10, at * 10 + 5)
    path = scene.write()
    path.write_bytes(path.read_bytes().replace(b"a#", b"a\xff").replace(b"a$", b"a\xfe"))
    table = arrow("launches", path)
    assert table.to_pylist() == rows("launches", "launches", path)
    assert len(table.to_pandas()) == 3  # which refuses a category that occurs twice


@pytest.mark.slow
def test_polars_and_duckdb_read_the_stream(tmp_path):
    polars, duckdb = pytest.importorskip("polars"), pytest.importorskip("duckdb")
    expected = rows("launches", "launches", TRACE)
    assert polars.read_ipc_stream(stream("launches", TRACE)).to_dicts() == expected
    found = duckdb.from_arrow(pyarrow.ipc.open_stream(stream("launches", TRACE)))
    assert found.sum("duration_ns").fetchall() == [(sum(row["duration_ns"] for row in expected),)]


def test_arrow_is_not_sent_to_a_terminal():
    said, status = pexpect.run(f"{BINARY} kernels {TRACE} --format arrow", withexitstatus=True)
    assert status == 2 and b"a file or a pipe" in said


def test_verbs_agrees_with_the_help():
    tables = ask("verbs")["tables"]
    listed = re.findall(r"^  ([a-z][a-z-]+) ", run("--help").stdout, re.MULTILINE)
    assert {verb["name"] for verb in tables["verbs"]} == set(listed) - {"gpuscope"}
    for verb in tables["verbs"]:
        shown = re.findall(r"^  (--[a-z-]+)", run(verb["name"], "--help").stdout, re.MULTILINE)
        assert [row["name"] for row in tables["options"] if row["verb"] == verb["name"]] == shown
    assert "not a verb" in run("verbs", "kernel", status=2).stderr
