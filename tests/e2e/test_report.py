"""What the HTML pages hold, and how they are written. test_report_browser.py uses them."""

import os
import shutil
import time

import pytest
import tracegen
from harness import ROOT, ask, capture, rows, run
from ncu_reports import OF_PEAK, Launch, series, write_report
from pages import (
    MARKUP,
    Page,
    generated,
    long_trace,
    report,
    trace_with_markup,
    trace_with_telemetry,
)
from scene import US, Scene

EXAMPLE = ROOT / "examples" / "training.json.gz"
SM = "pmsampling:sm__inst_executed_realtime" + OF_PEAK
NO_DESKTOP = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}


def assert_same_rows(held, printed):
    assert printed
    assert [{name: row[name] for name in printed[0]} for row in held] == printed


@pytest.mark.parametrize("filters", [(), ("--step", 2, "--ignore", "gemm")])
def test_the_tables_are_those_of_the_verbs(tmp_path, filters):
    page = report(tmp_path, EXAMPLE, *filters)
    for section, table, *words in [
        ("summary", "devices", "summary"),
        ("findings", "findings", "advise"),
        ("kernels", "kernels", "kernels"),
        ("families", "families", "kernels", "--by", "family"),
        ("ops", "ops", "ops"),
        ("steps", "steps", "steps"),
        ("roofline", "kernels", "roofline"),
        ("memory", "pools", "memory"),
    ]:
        assert_same_rows(page.rows(section, table), rows(table, *words, EXAMPLE, *filters))
    assert page.section("scope")["introduction"] == ["only --ignore gemm --step 2"] * bool(filters)


@pytest.mark.parametrize("seed", range(3))
def test_the_pictures_hold_what_the_generator_made(tmp_path, seed):
    trace, truth = generated(tmp_path, seed=seed, ranks=1 + seed)
    page = report(tmp_path, trace)
    names, work = page.rows("timeline", "names"), page.rows("timeline", "work")
    kernels = [row for row in work if names[row["name"]]["kind"] != "transfer"]
    kernel_ns = sum(total.total_ns for total in truth.kernels.values())
    assert len(kernels) == sum(total.count for total in truth.kernels.values())
    assert sum(row["duration_ns"] for row in kernels) == kernel_ns

    origins, by_op = page.rows("timeline", "origins"), dict.fromkeys(truth.ops, 0)
    for row in kernels:
        by_op[origins[row["origin"]]["op"]] += row["duration_ns"]
    assert by_op == {op: total.total_ns for op, total in truth.ops.items()}
    on_path = sum(row["duration_ns"] for row in page.rows("timeline", "path"))
    assert on_path == pytest.approx(sum(step.duration_ns for step in truth.steps), rel=0.001)
    assert page.section("levels")["chart"]["series"][0]["peak"] == truth.peak_allocated_bytes

    stacks, paths = page.rows("stacks", "stacks"), []
    for node in stacks:
        paths.append("" if node["parent"] is None else f"{paths[node['parent']]}/{node['name']}")
    flame = {
        p[1:]: n["kernel_ns"] for p, n in zip(paths, stacks, strict=True) if n["kind"] == "module"
    }
    modules = rows("modules", "ops", trace, "--by", "module")
    assert stacks[0]["kernel_ns"] == kernel_ns
    assert flame == {m["module"]: m["inclusive_kernel_ns"] for m in modules if m["module"]}


def test_the_critical_path_marks_only_the_work_that_sets_the_time(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    scene.kernel("long", 10, 1000, scene.launch(0))
    scene.kernel("beside", 20, 100, scene.launch(5), stream=8)
    scene.kernel("after", 1001, 1100, scene.launch(8))
    page = report(tmp_path, scene.write())
    names = page.rows("timeline", "names")
    marked = {
        names[row["name"]]["name"] for row in page.rows("timeline", "work") if row["critical"]
    }
    assert marked == {"long", "after"}


def test_a_large_capture_is_summarised_around_two_whole_steps(tmp_path):
    steps, kernels = 560, 200
    page = report(tmp_path, long_trace(tmp_path, steps, slow_step=123, kernels=kernels))
    whole, typical, slowest, *_ = page.rows("timeline", "windows")
    work, host = page.rows("timeline", "work"), page.rows("timeline", "host")
    assert whole["resolution_ns"] > 0 and len(work) < steps * kernels / 4
    assert (typical["purpose"], slowest["purpose"], slowest["number"]) == (
        "typical",
        "slowest",
        123,
    )
    assert sum(row["events"] for row in work) == steps * kernels
    assert sum(row["events"] for row in host) == steps * (2 * kernels + 1)
    assert sum(row["busy_ns"] or row["duration_ns"] for row in work) == steps * kernels * 4 * US
    for window in typical, slowest:
        inside = [row for row in work if window["from_ns"] <= row["start_ns"] < window["to_ns"]]
        assert window["resolution_ns"] == 0
        assert [row["events"] for row in inside] == [1] * kernels
        assert all(row["call"] is not None for row in inside)


def test_threads_beyond_the_limit_are_counted(tmp_path):
    scene = Scene(tmp_path / "trace.json")
    for thread in range(1, 101):
        scene.op("aten::add", 0, 10, tid=thread)
    scene.kernel("add", 20, 30, scene.launch(2, tid=100))
    page = report(tmp_path, scene.write())
    threads = [row["number"] for row in page.rows("timeline", "tracks") if row["kind"] == "thread"]
    assert len(threads) == 64 and 100 in threads
    assert "leaves out 36 with 36 events" in page.section("timeline")["notes"][0]


@pytest.mark.parametrize("late, section", [(0, "timeline_telemetry"), (3600, "telemetry")])
def test_telemetry_joins_the_timeline_only_where_their_dates_agree(tmp_path, late, section):
    page = report(tmp_path, *trace_with_telemetry(tmp_path, late), env={"TZ": "UTC"})
    _, power = page.section(section)["chart"]["series"]
    assert power["values"] == list(range(100, 200, 10))
    assert power["intervals"] == [0] + [10**9] * 10


def test_no_name_can_end_the_data(tmp_path):
    page = report(tmp_path, trace_with_markup(tmp_path))
    assert page.rows("kernels", "kernels")[0]["name"] == MARKUP
    assert "<img" not in page.path.read_text() and "<b>" not in page.path.read_text()


@pytest.mark.threaded
def test_threads_never_change_the_page(tmp_path):
    pages = [run("report", EXAMPLE, "--output", "-", "--threads", n).stdout for n in (1, 6)]
    assert pages[0] == pages[1] and pages[0].endswith("</html>\n")


@pytest.mark.threaded
def test_a_job_has_the_tables_of_all_ranks_and_the_timeline_of_one(tmp_path):
    job = tmp_path / "job"
    tracegen.write_job(job, tracegen.Settings(ranks=4, straggler=2, layers=2))
    page = report(tmp_path, job)
    for section, table, verb in [
        ("summary", "devices", "summary"),
        ("kernels", "kernels", "kernels"),
        ("ops", "ops", "ops"),
        ("findings", "findings", "advise"),
        ("ranks", "steps", "ranks"),
    ]:
        assert_same_rows(page.rows(section, table, "job"), rows(table, verb, job))
    first = page.rows("findings", "findings", "job")[0]
    assert (first["kind"], first["rank"]) == ("straggler", 2)
    assert {row["rank"] for row in page.rows("timeline", "tracks")} == {2, None}
    alone = report(tmp_path, job, "--rank", 3)
    assert {row["rank"] for row in alone.rows("timeline", "tracks")} == {3, None}


def test_a_job_with_a_layer_beside_it_is_still_a_job(tmp_path):
    tracegen.write_job(tmp_path / "job", tracegen.Settings(ranks=2, layers=1))
    page = report(tmp_path, tmp_path / "job", write_report(tmp_path, Launch()))
    assert [row["rank"] for row in page.rows("summary", "devices", "job")][:2] == [0, 1]
    assert len({row["rank"] for row in page.rows("timeline", "tracks")} - {None}) == 1


def test_the_page_is_named_after_the_capture(tmp_path):
    (row,) = rows("report", "report", EXAMPLE, cwd=tmp_path)
    assert row == {
        "path": "training.report.html",
        "size_bytes": (tmp_path / row["path"]).stat().st_size,
    }
    run("report", "-", stdin=EXAMPLE.read_bytes(), cwd=tmp_path)
    run("shell", EXAMPLE, stdin=b"report --output shell.html\n", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == [
        "gpuscope.report.html",
        "shell.html",
        "training.report.html",
    ]


def test_no_other_file_is_replaced(tmp_path):
    other, disguised = (
        shutil.copy(EXAMPLE, tmp_path / "other.json.gz"),
        shutil.copy(EXAMPLE, tmp_path / "trace.html"),
    )
    assert "is no page" in run("report", EXAMPLE, "--output", other, status=2).stderr
    assert "one of the captures" in run("report", disguised, "--output", disguised, status=2).stderr
    assert (
        "one of the captures"
        in run("diff", EXAMPLE, disguised, "--output", disguised, status=2).stderr
    )
    assert "must end in .html" in run("diff", EXAMPLE, EXAMPLE, "--output", other, status=2).stderr
    assert other.read_bytes() == disguised.read_bytes() == EXAMPLE.read_bytes()
    assert (
        "none/a.html"
        in run("report", EXAMPLE, "--output", tmp_path / "none/a.html", status=1).stderr
    )


def stand_in_browser(path):
    """It notes its arguments, and keeps running while the file that holds them exists."""
    path.write_text(
        '#!/bin/sh\nprintf "%s\\n" "$@" > "$0.partial"; mv "$0.partial" "$0.seen"\n'
        'for i in $(seq 300); do [ -e "$0.seen" ] && sleep 0.1; done\n'
    )
    path.chmod(0o755)


def arguments_seen_by(browser):
    seen = browser.with_suffix(".seen")
    deadline = time.monotonic() + 30
    while not seen.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    arguments = seen.read_text().splitlines()
    seen.unlink()
    return arguments


@pytest.mark.parametrize("name", ["my browser", "xdg-open"])
def test_open_starts_the_browser_and_does_not_wait_for_it(tmp_path, name):
    stand_in_browser(tmp_path / name)
    chosen = {"DISPLAY": ":99"} if name == "xdg-open" else {"BROWSER": f"absent:{tmp_path / name}"}
    env = NO_DESKTOP | chosen | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = run(
        "report", EXAMPLE, "--open", "--output=-a $(b).html", env=env, cwd=tmp_path, timeout=25
    )
    assert "Opened" in done.stdout
    assert arguments_seen_by(tmp_path / name) == [str(tmp_path / "-a $(b).html")]


def test_without_a_browser_the_path_is_printed(tmp_path):
    notes = ask("report", EXAMPLE, "--open", env=NO_DESKTOP, cwd=tmp_path)["notes"]
    assert f"There is no browser here. The page is {tmp_path}/training.report.html" in notes


def test_pm_interactive_writes_a_page_beside_the_report(tmp_path):
    sampled = write_report(tmp_path, Launch(metrics={SM: series(10**9, 1000, [0, 25, 50, 0])}))
    notes = ask("pm", sampled, "--interactive", env=NO_DESKTOP)["notes"]
    assert notes[-1].endswith(f"{tmp_path}/run.pm_sampling.html")
    assert sorted(os.listdir(tmp_path)) == ["run.ncu-rep", "run.pm_sampling.html"]
    (line,) = Page(tmp_path / "run.pm_sampling.html").section("pm")["chart"]["series"]
    assert line["values"] == [0, 25, 50, 0]
    assert ".html" in run("pm", sampled, "--interactive", "--output", "a.png", status=2).stderr


def test_diff_still_prints_and_gates_when_it_writes_a_page(tmp_path):
    before, _ = generated(tmp_path, "before.json", steps=8, layers=1)
    after, _ = generated(
        tmp_path, "after.json", steps=8, layers=1, slowdown=1.5, slowdown_kernel="gemm"
    )
    gate, output = ("--fail-above", "5%"), tmp_path / "diff.html"
    plain = ask("diff", before, after, *gate, status=3)
    drawn = ask("diff", "-", after, *gate, "--output", output, stdin=before.read_bytes(), status=3)
    assert drawn["tables"] == plain["tables"]
    page = Page(output)
    assert_same_rows(page.rows("diff", "kernels"), plain["tables"]["kernels"])
    for side, trace in ("before", before), ("after", after):
        assert_same_rows(page.rows("steps", "steps", side), rows("steps", "steps", trace))


def test_diff_of_jobs_draws_their_first_rank(tmp_path):
    tracegen.write_job(tmp_path / "job", tracegen.Settings(ranks=3, layers=1))
    sides = [tmp_path / "job"] * 2
    drawn = ask("diff", *sides, "--output", tmp_path / "diff.html")
    assert drawn["tables"] == ask("diff", *sides)["tables"]
    assert Page(tmp_path / "diff.html").section("side", "after")["notes"][0].endswith("rank 0")


def test_real_and_damaged_captures_give_a_page_or_an_error(tmp_path):
    found = [
        path
        for folder in capture("").iterdir()
        if folder.is_dir() and folder.name != "expected"
        for path in folder.iterdir()
    ]
    for path in sorted(path for path in found if path.suffix != ".nsys-rep"):
        done = run("report", path, "--output", tmp_path / "real.html", status=None)
        assert done.returncode == run("summary", path, status=None).returncode, done.stderr
        assert done.returncode == 1 or Page(tmp_path / "real.html").section("timeline")
