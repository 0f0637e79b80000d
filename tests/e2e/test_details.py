"""The parts of a capture that are loaded only on request."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import rows, run
from scene import Scene


@pytest.fixture(params=["capture", "saved", "shell"])
def query(request, tmp_path):
    def ask(text, path):
        if request.param == "saved":
            run("save", path, "--output", tmp_path / "saved")
            path = tmp_path / "saved"
        if request.param == "shell":
            printed = run("shell", path, stdin=f'sql "{text}" --format json'.encode()).stdout
            return [tuple(row.values()) for row in json.loads(printed)["tables"]["result"]]
        return [tuple(row.values()) for row in rows("result", "sql", text, path)]

    return ask


def test_arguments_that_no_column_holds(query, tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("late", 30, 40, queued=2, **{"External id": 5, "blocks per SM": [1, {"a": "}"}]})
    scene.kernel("early", 10, 20, scene.launch(1))
    scene.add("user_annotation", "batch", 0, 50, tokens=7)
    scene.add("cuda_runtime", "cudaMalloc", 3, 4, pool="big")
    text = """SELECT coalesce(w.name, c.name, r.name), json FROM arguments
        LEFT JOIN work w ON w.id = work_id LEFT JOIN calls c ON c.id = arguments.call_id
        LEFT JOIN ranges r ON r.id = arguments.range_id ORDER BY 1""".replace("\n", "")
    assert query(text, scene.write()) == [
        ("batch", '{"tokens":7}'),
        ("cudaMalloc", '{"pool":"big"}'),
        ("late", '{"queued":2,"blocks per SM":[1,{"a":"}"}]}'),
    ]


def test_series_stacks_and_graph_nodes_of_an_nsys_export(query, tmp_path):
    path = tmp_path / "run.sqlite"
    thread = 5 << 24 | 6
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            CREATE TABLE StringIds (id, value);
            INSERT INTO StringIds VALUES (1, 'k'), (2, 'read'), (3, 'main');
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, demangledName, graphNodeId);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (300, 400, 1, {2 << 32 | 9}),
                (100, 200, 1, NULL);
            CREATE TABLE TARGET_INFO_GPU_METRICS (typeId, metricId, metricName);
            INSERT INTO TARGET_INFO_GPU_METRICS VALUES (7, 0, 'SM Active'), (8, 0, 'SM Active');
            CREATE TABLE GPU_METRICS (timestamp, typeId, metricId, value);
            INSERT INTO GPU_METRICS VALUES (150, 8, 0, 90), (50, 7, 0, 10);
            CREATE TABLE COMPOSITE_EVENTS (id, start, globalTid, cpuCycles);
            INSERT INTO COMPOSITE_EVENTS VALUES (1, 250, {thread}, 1), (2, 260, {thread}, 0);
            CREATE TABLE SAMPLING_CALLCHAINS (id, symbol, stackDepth);
            INSERT INTO SAMPLING_CALLCHAINS VALUES (1, 2, 0), (1, 3, 1), (2, 3, 0);""")
    assert query("SELECT name, instance, time_ns, value FROM series", path) == [
        ("SM Active", 8, 50, 90),
        ("SM Active", 7, -50, 10),
    ]
    assert query("SELECT time_ns, pid, tid, stack FROM stack_samples", path) == [
        (150, 5, 6, "read;main")
    ]
    assert query("SELECT work_id, graph, node FROM graph_nodes", path) == [(1, 2, 9)]
