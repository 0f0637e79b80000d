"""Two ways to one answer agree. test_same_answers.py has fresh against cached and saved."""

import json
import random
import shlex
from collections import Counter

import pytest
import tracegen
from harness import ask, capture, check_expected_values, rows, run
from scene import Scene

TIMELINES = [
    "kineto/a100-ddp.json.gz",
    "kineto/h100-qwen.json.gz",
    "kineto/mi300-bert.json.gz",
    "kineto/two-ranks",
    "nsys/h100-2gpu-before.sqlite",
    "nsys/t4-cupy-nvtx.sqlite",
    "advice/graphs-before.json.gz",
]
FAULTS = [None, "blocking_sync", "host_bound", "one_off_stall"]


def generated(seed, tmp_path):
    path = tmp_path / f"{seed}.json"
    tracegen.write(path, tracegen.Settings(seed=seed, layers=2, fault=FAULTS[seed % len(FAULTS)]))
    return path


@pytest.fixture(params=[*range(len(FAULTS)), *TIMELINES])
def timeline(request, tmp_path):
    name = request.param
    return capture(name) if isinstance(name, str) else generated(name, tmp_path)


def total(table, column):
    return sum(row[column] or 0 for row in table)


def test_expected_values():
    check_expected_values("engine")


def loaded_together(job, question):
    line = shlex.join([*question, "--format", "json"])
    return json.loads(run("shell", job, stdin=line.encode()).stdout)


def assert_job_agrees(job, choose):
    kernel = choose(rows("kernels", "kernels", job))["short_name"]
    filters = [[], ["--kernel", kernel], ["--ignore", kernel], ["--comm", kernel], ["--step", "2"]]
    verbs = [
        "summary",
        "kernels",
        "kernels --by config",
        "ops",
        "ops --by module",
        "steps",
        "ranks",
    ]
    for verb in verbs:
        question = verb.split() + choose(filters)
        apart, together = ask(*question, job)["tables"], loaded_together(job, question)["tables"]
        for answer in apart, together:
            for row in answer.get("verdict", []):
                del row["command"]
        assert apart == together, question


@pytest.mark.parametrize("seed", range(4))
def test_a_generated_job_equals_its_ranks_loaded_together(seed, tmp_path):
    settings = tracegen.Settings(seed=seed, layers=2, ranks=3, straggler=seed % 3)
    tracegen.write_job(tmp_path / "job", settings)
    assert_job_agrees(tmp_path / "job", random.Random(seed).choice)


@pytest.mark.parametrize("seed", range(2))
def test_a_real_job_equals_its_ranks_loaded_together(seed):
    assert_job_agrees(capture("kineto/two-ranks"), random.Random(seed).choice)


def test_a_pattern_means_the_same_in_every_rank(tmp_path):
    held = [("load", ["sort<int>(int*)"]), ("reload", ["sort<int>(int*)", "sort<char>(char*)"])]
    held.append(("reload", ["resort(int*)"]))
    for rank, (region, names) in enumerate(held):
        scene = Scene(tmp_path / f"rank{rank}.json")
        scene.region(region, 0, 100)
        for at, name in enumerate(names):
            scene.kernel(f"void {name}", 10 * at + 5, 10 * at + 9, scene.launch(10 * at))
        scene.write()

    def launches(*filters):
        return total(rows("kernels", "kernels", tmp_path, *filters), "launches")

    name = rows("kernels", "kernels", tmp_path)[0]["short_name"]
    assert launches("--kernel", name) == 2
    assert launches("--kernel", name, "--rank", 0) == 1
    assert rows("kernel", "inspect", name, tmp_path, "--rank", 0)[0]["launches"] == 1
    assert launches("--region", "load") == 1
    assert launches("--region", "loa") == 4


def test_a_filters_rows_equal_the_same_rows_unfiltered(timeline):
    choose = random.Random(timeline.name).choice

    def figures(table):
        return [{key: value for key, value in row.items() if key != "share_pct"} for row in table]

    kernels = figures(rows("kernels", "kernels", timeline))
    for row in (choose(kernels) for _ in range(3)):
        name = row["short_name"]
        assert figures(rows("kernels", "kernels", timeline, "--kernel", name)) == [row]
        rest = figures(rows("kernels", "kernels", timeline, "--ignore", name))
        assert rest == [other for other in kernels if other is not row]
    steps = rows("steps", "steps", timeline)
    for number in {choose(steps)["step"] for _ in steps[:2]}:
        own = [step for step in steps if step["step"] == number]
        assert rows("steps", "steps", timeline, "--step", number) == own
        in_step = rows("kernels", "kernels", timeline, "--step", number)
        assert total(in_step, "launches") == total(own, "launches")
        assert total(in_step, "total_ns") == total(own, "kernel_ns")


def test_sql_equals_the_verbs(timeline):
    def sql(query):
        return Counter(tuple(row.values()) for row in rows("result", "sql", query, timeline))

    def verb(name, *columns):
        table = rows(name, name, timeline)
        return Counter(tuple(row[key] for key in columns) for row in table if row["launches"])

    for name, keys, columns in [
        ("kernels", "name, short_name", ["name", "short_name", "launches", "total_ns"]),
        ("ops", "op", ["name", "launches", "self_kernel_ns"]),
    ]:
        query = f"SELECT {keys}, count(*), sum(duration_ns) FROM launches GROUP BY {keys}"
        assert sql(query) == verb(name, *columns)
    by_step = """SELECT rank, step, s.start_ns, s.duration_ns, count(*)
        FROM launches JOIN steps s USING (rank, step) GROUP BY 1, 2"""
    assert sql(by_step) == verb("steps", "rank", "step", "start_ns", "duration_ns", "launches")


def test_all_verbs_agree_on_idle_time(timeline):
    devices = rows("devices", "summary", timeline)
    assert total(rows("causes", "gaps", timeline), "idle_ns") == total(devices, "idle_ns")

    for finding in rows("findings", "advise", timeline):
        cause = {"blocking_sync": "sync", "host_bound": "host"}.get(finding["kind"])
        own = ["gaps", timeline, "--rank", finding["rank"]]
        if cause:
            idle = {row["cause"]: row["idle_ns"] for row in rows("causes", *own)}
            assert finding["idle_ns"] == idle.get(cause, 0)
        if finding["kind"] == "one_off_stall":
            assert finding["idle_ns"] == rows("gaps", *own)[0]["duration_ns"]

    steps = rows("steps", "steps", timeline)
    totals = {row["measure"]: row for row in rows("totals", "diff", timeline, timeline)}
    if not steps:
        assert totals["idle"]["before_ns"] == pytest.approx(
            total(devices, "idle_ns") / len(devices)
        )
        return
    number = steps[len(steps) // 2]["step"]
    own = [step for step in steps if step["step"] == number]
    idle = total(own, "idle_ns")
    assert total(rows("devices", "summary", timeline, "--step", number), "idle_ns") == idle
    assert total(rows("causes", "gaps", timeline, "--step", number), "idle_ns") == idle
    # diff counts the idle time before and after a step's own work too.
    totals = rows("totals", "diff", timeline, timeline, "--step", number)
    totals = {row["measure"]: row["before_ns"] for row in totals}
    expected = totals["step"] - total(own, "busy_ns") / len(own)
    assert totals.get("idle", 0) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("seed", range(len(FAULTS)))
def test_the_name_of_a_steps_range_changes_nothing(seed, tmp_path):
    marked, named = generated(seed, tmp_path), tmp_path / "named.json"
    named.write_text(marked.read_text().replace("ProfilerStep#", "iteration "))

    def answers(path):
        findings = rows("findings", "advise", path)
        steps = rows("result", "sql", "SELECT step, count(*) FROM launches GROUP BY 1", path)
        gaps = ask("gaps", path)["tables"]
        return [(row["kind"], row["saving_ns"]) for row in findings], steps, gaps["causes"]

    assert answers(named) == answers(marked)
