"""Ranges that stay open, and joins by time: the shortcuts give the same answers."""

import random
import sqlite3

import pytest
from harness import ask, rows, run, warning_counts
from scene import Scene


def write_leaks(path, count):
    scene = Scene(path)
    scene.region("main", 0, count * 10 + 10)
    for i in range(count):
        scene.region(f"request {i}", i * 10 + 1, count * 10 + 5)
        scene.region("forward", i * 10 + 2, i * 10 + 8)
        scene.op("aten::mm", i * 10 + 3, i * 10 + 7)
        scene.kernel("gemm", i * 10 + 6, i * 10 + 9, scene.launch(i * 10 + 4))
    return scene.write()


def test_a_crowded_stack_keeps_its_ends_and_filters_see_all(tmp_path):
    path = write_leaks(tmp_path / "trace.json", 400)
    answer = ask("sql", "select regions, op from launches order by start_ns", path)
    assert "crowded_ranges" in warning_counts(answer)
    for i, row in enumerate(answer["tables"]["result"]):
        names = row["regions"].split("/")
        assert (names[0], names[-2:], row["op"]) == (
            "main",
            [f"request {i}", "forward"],
            "aten::mm",
        )
        assert len(names) < 70
    assert rows("kernels", "kernels", path, "--region", "request 200")[0]["launches"] == 200
    regions = {row["name"]: row["launches"] for row in rows("regions", "regions", path)}
    assert all(regions[f"request {i}"] == 400 - i for i in range(400))
    run("export", path, "--to", "folded", "--output", tmp_path / "stacks.folded")
    stacks = (tmp_path / "stacks.folded").read_text().splitlines()
    assert sum(int(line.rsplit(" ", 1)[1]) for line in stacks) == 400 * 3000


def test_deep_or_overlapping_ranges_are_no_crowd(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for depth in range(300):
        scene.frame(f"model.py({depth}): f", depth, 20000 - depth)
    for i in range(1000):
        scene.region(f"r{i}", 400 + i * 10, 425 + i * 10, tid=2)
    scene.kernel("gemm", 6000, 6009, scene.launch(5402, tid=2))
    answer = ask("sql", "select regions from launches", scene.write())
    assert answer["tables"]["result"] == [{"regions": "r498/r499/r500"}]
    assert answer["warnings"] == []


JOINS = [
    "ranges r join calls c on c.tid = r.tid and c.start_ns >= r.start_ns and c.start_ns < r.end_ns",
    "calls c left join ranges r on c.start_ns between r.start_ns and r.end_ns",
    "ranges r cross join calls c on c.start_ns > r.start_ns - 0.5 and c.end_ns <= r.end_ns + 1e3",
    "calls c cross join ranges r using (tid) where r.start_ns < c.end_ns and r.end_ns > c.start_ns",
    "calls c cross join ranges r on r.end_ns between c.start_ns and c.start_ns + 20000.5",
    "calls c cross join ranges r on r.start_ns between '5000' and nullif(c.start_ns, c.id * 1000)",
]


@pytest.mark.parametrize("seed", range(2))
def test_joins_by_time_agree_with_sqlite_on_plain_tables(tmp_path, seed):
    chance, scene = random.Random(seed), Scene(tmp_path / "trace.json")
    for _ in range(80):
        start, at = chance.randrange(500), chance.randrange(500)
        scene.region("r", start, start + chance.choice([0, 3, 20, 300]), tid=chance.randint(1, 2))
        scene.kernel("k", at + 2, at + 3, scene.launch(at, tid=chance.randint(1, 2)))
    path, plain = scene.write(), sqlite3.connect(":memory:")
    for table in "calls", "ranges":
        plain.execute(f"create table {table}(id int, tid int, start_ns int, end_ns int)")
        found = rows("result", "sql", f"select id, tid, start_ns, end_ns from {table}", path)
        plain.executemany(f"insert into {table} values (:id, :tid, :start_ns, :end_ns)", found)
    for join in JOINS:
        query = f"select c.id call, r.id range from {join} order by 1, 2"
        found = [tuple(row.values()) for row in rows("result", "sql", query, path)]
        assert found and found == plain.execute(query).fetchall()
    plain.close()
