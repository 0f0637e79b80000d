"""The verb `pm`: labels, the common axis of time, and the picture."""

import csv
import math
import sqlite3
import xml.etree.ElementTree
from contextlib import closing

import pytest
from harness import SHARED, ask, capture, rows, run, warning_counts
from ncu_reports import OF_PEAK, Instances, Launch, series, write_report
from PIL import Image

SM = "pmsampling:sm__inst_executed_realtime" + OF_PEAK
DRAM = "pmsampling:dramc__read_throughput" + OF_PEAK
CYCLES = "pmsampling:sm__cycles_active.avg"
SECOND = 10**9


def marks(number, start, end):
    name = "profiler__timestamp_workload_{}_" + str(number)
    return {name.format("start"): series(start, 0, [0]), name.format("end"): series(end, 0, [0])}


def switches(*passes):
    """Each pass is its metrics, then the times at which the program gets and loses the GPU."""
    groups = Instances([(number, names) for number, (names, *_) in enumerate(passes)])
    return {"profiler__pmsampler_pass_groups": groups} | {
        f"profiler__pmsampler_ctxsw_{number}": Instances(
            [(t, float(i % 2 == 0)) for i, t in enumerate(times)]
        )
        for number, (_, *times) in enumerate(passes)
    }


def sampled(name="add()", **more):
    return Launch(name, metrics={SM: series(SECOND, 1000, [0, 50, 50, 0])}, **more)


def busy_samples(report):
    found = rows("samples", "pm", report, "--samples")
    return [(row["metric"], row["time_ns"], row["value"]) for row in found if row["value"]]


def notes(report, *words):
    return " ".join(ask("pm", report, *words)["notes"])


@pytest.mark.parametrize(
    "name",
    [
        "FBSP.TriageCompute.dram__",
        "FBSP.TriageSCG.dramc__",
        "FBSP.TriageAC.dramc__",
        "pmsampling:dramc__",
    ],
)
def test_every_chips_name_gets_the_same_label(tmp_path, name):
    metric = name + "read_throughput" + OF_PEAK
    report = write_report(tmp_path, Launch(metrics={metric: series(5, 10, [1, math.nan, 7.5])}))
    [row] = rows("series", "pm", report)
    found = [row[column] for column in ("metric", "label", "category", "unit", "samples", "peak")]
    assert found == [metric, "DRAM Read Throughput", "DRAM", "%", 3, 7.5]


def test_every_listed_metric_is_drawn_under_its_label_in_order(tmp_path):
    capture("ncu")
    with (SHARED / "pm-metrics.tsv").open() as table:
        listed = list(csv.reader(table, delimiter="\t"))[1:]
    for choice in (0, -1):
        names = [
            ((other if choice else "") or name) + ends.split()[choice]
            for _, _, name, ends, other in listed
        ]
        report = write_report(
            tmp_path, Launch(metrics={name: series(5, 10, [1]) for name in reversed(names)})
        )
        tables = ask("pm", report)["tables"]
        assert [[row["category"], row["label"]] for row in tables["series"]] == [
            row[:2] for row in listed
        ]
        assert [row["metric"] for row in tables["series"]] == names and tables["missing"] == []


def test_unlisted_series_are_kept_and_undrawn_ones_are_named(tmp_path):
    line = series(5, 10, [1, 2])
    metrics = {"pmsampling:new__thing.sum": line, "pmsampling:lts__new.sum": line, SM: line}
    report = write_report(tmp_path, Launch(metrics=metrics | {CYCLES: series(0, 0, [])}))
    tables = ask("pm", report)["tables"]
    assert [row["category"] for row in tables["series"]] == ["SM", "L2", "Other"]
    reasons = {row["label"]: row["reason"] for row in tables["missing"]}
    assert (reasons["SM Active Cycles"], reasons["L2 Hit Rate"]) == (
        "no series",
        "not in the report",
    )
    assert "44 of the 45 listed metrics could not be drawn: 43 not in the report, 1 with" in notes(
        report
    )


def test_the_launch_is_the_first_with_samples_unless_one_is_asked_for(tmp_path):
    report = write_report(tmp_path, Launch("plain()"), sampled("first()"), sampled("second()"))
    assert "This is launch 1, the first of 2" in notes(report, "--chip", "gb200")
    for words in (["--launch", 2], ["--kernel", "second"]):
        assert rows("series", "pm", report, *words)[0]["launch"] == 2
    assert "launch 1 is the first" in run("pm", report, "--launch", 0, status=1).stderr


def test_no_sampling_is_an_error_with_the_flags_that_record_it(tmp_path):
    assert "--section PmSampling" in run("pm", write_report(tmp_path, Launch()), status=1).stderr


def test_passes_are_aligned_by_their_marks(tmp_path):
    metrics = {
        SM: series(SECOND, 1000, [0, 0, 40, 80, 0]),
        DRAM: series(2 * SECOND, 500, [0, 9, 0, 0, 0, 0, 0]),
    }
    metrics |= marks(0, SECOND + 2000, SECOND + 4000) | marks(
        1, 2 * SECOND + 500, 2 * SECOND + 2500
    )
    report = write_report(tmp_path, Launch(metrics=metrics))
    assert busy_samples(report) == [(SM, 0, 40), (SM, 1000, 80), (DRAM, 0, 9)]
    assert rows("series", "pm", report)[0]["kernel_mean"] == 60
    assert "the kernel from 0 to 2.00 µs." in notes(report)


def test_passes_with_nothing_else_to_go_by_are_aligned_by_their_ends(tmp_path):
    metrics = {SM: series(SECOND, 1000, [0, 0, 0, 40, 0]), DRAM: series(2 * SECOND, 1000, [9, 0])}
    report = write_report(tmp_path, Launch(metrics=metrics))
    assert busy_samples(report) == [(SM, 0, 40), (DRAM, 0, 9)]
    assert "does not mark it" in notes(report)


@pytest.mark.parametrize("names_come_last", [False, True])
def test_samples_of_other_processes_are_left_out(tmp_path, names_come_last):
    metrics = {
        SM: series(SECOND, 1000, [99, 99, 0, 40, 99, 30, 99]),
        DRAM: series(2 * SECOND, 1000, [99, 0, 9, 0, 0, 0, 0, 0, 0]),
        CYCLES: series(3 * SECOND, 1000, [500, 500]),
    } | switches(
        (f"other,{SM}", SECOND + 2000, SECOND + 4000, SECOND + 5000, SECOND + 6000),
        (DRAM, 2 * SECOND + 1000),
        (CYCLES, 3 * SECOND + 90_000),
    )
    report = write_report(tmp_path, Launch(metrics=metrics), names_come_last=names_come_last)
    assert busy_samples(report) == [(SM, 0, 40), (SM, 2000, 30), (DRAM, 0, 9)]
    peaks = [(row["peak"], row["own_peak"]) for row in rows("series", "pm", report)]
    assert peaks == [(500, None), (99, 40), (99, 9)]
    assert "In 1 series sampling stopped before" in notes(report)
    run("save", report, "--output", tmp_path / "run.gpuscope")
    assert busy_samples(tmp_path / "run.gpuscope") == busy_samples(report)


@pytest.mark.parametrize(("launch", "duration_ns"), [(0, 16448), (1, 3232), (2, 33504)])
def test_on_a_real_shared_gpu_activity_lasts_as_long_as_ncu_timed_it(launch, duration_ns):
    found = rows(
        "samples", "pm", capture("ncu/h800-2023-pm.ncu-rep"), "--launch", launch, "--samples"
    )
    busy = [row["time_ns"] for row in found if row["value"] and "DRAM" not in row["label"]]
    assert max(busy) - min(busy) == pytest.approx(duration_ns, abs=4000)


def test_series_that_all_failed_are_said_to(tmp_path):
    report = write_report(tmp_path, Launch(metrics={SM: series(5, 10, [math.nan] * 3)}))
    assert rows("series", "pm", report)[0]["peak"] is None
    assert "every sample failed" in run("pm", report).stdout


@pytest.mark.parametrize("width", [80, 100, 120])
def test_text_has_sparklines_that_fit_and_saves_the_picture_beside_the_report(tmp_path, width):
    text = run("pm", write_report(tmp_path, sampled()), env={"COLUMNS": width}).stdout
    [line] = [line for line in text.splitlines() if line.startswith("SM ") and "▁" in line]
    assert (
        line.endswith(" 50%") and len(line) <= width and set(line) & set("▄▅") and "█" not in line
    )
    assert Image.open(tmp_path / "run.pm_sampling.png").width > 2000


@pytest.mark.parametrize("form", ["json", "csv", "markdown"])
def test_other_formats_write_no_picture_unless_asked(tmp_path, form):
    report = write_report(tmp_path, sampled())
    run("pm", report, "--format", form)
    assert list(tmp_path.iterdir()) == [report]
    run("pm", report, "--format", form, "--output", tmp_path / "asked.png")
    assert {path.name for path in tmp_path.iterdir()} == {report.name, "asked.png"}


def test_the_ending_picks_the_kind_of_picture(tmp_path):
    report = write_report(tmp_path, sampled("<b>&\x1b\uffff" + "long" * 500))
    for name in ("p.svg", "p.PDF"):
        run("pm", report, "--output", tmp_path / name)
    assert xml.etree.ElementTree.parse(tmp_path / "p.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "p.PDF").read_bytes().startswith(b"%PDF")
    assert (
        ".png, .svg or .pdf" in run("pm", report, "--output", tmp_path / "p.gif", status=2).stderr
    )
    assert "absent" in run("pm", report, "--output", tmp_path / "absent" / "p.png", status=1).stderr


def test_a_picture_that_cannot_be_saved_unasked_leaves_the_answer(tmp_path):
    (tmp_path / "run.pm_sampling.png").mkdir()
    done = run("pm", write_report(tmp_path, sampled()))
    assert "SM Throughput" in done.stdout and "no_picture" in done.stderr
    assert warning_counts(ask("pm", tmp_path / "run.ncu-rep")) == {}


def test_the_picture_has_a_colour_per_group_and_percentages_on_one_scale(tmp_path):
    metrics = {SM: series(5, 1000, [100] * 4), DRAM: series(5, 1000, [25] * 4)}
    run("pm", write_report(tmp_path, Launch(metrics=metrics)))
    picture = Image.open(tmp_path / "run.pm_sampling.png").convert("RGB")
    column = [picture.getpixel((picture.width * 3 // 5, y)) for y in range(picture.height)]
    blue = sum(b - r > 80 for r, _, b in column)
    orange = sum(r - b > 80 for r, _, b in column)
    assert blue > 80 and orange / blue == pytest.approx(0.25, abs=0.03)


def test_text_leads_with_a_few_series_and_others_can_be_picked(tmp_path):
    name = "pmsampling:{}".format
    loads = {"sm__pipe_alu_cycles_active": 5, "sm__pipe_fma_cycles_active": 9, "lts__throughput": 7}
    loads |= {"sm__pipe_tensor_cycles_active": 80, "sm__inst_executed": 30, "pcie__throughput": 0}
    loads |= {"dram__throughput": 40, "dram__read_throughput": 30, "l1tex__t_sector_hit_rate": 99}
    metrics = {name(key + OF_PEAK): series(0, 1000, [value] * 4) for key, value in loads.items()}
    report = write_report(tmp_path, Launch(metrics=metrics))
    tables = ask("pm", report)["tables"]
    assert len(tables["series"]) == len(loads)
    assert [row["mean"] for row in tables["highlights"]] == [30, 9, 80, 7, 40]
    assert "ALU" not in run("pm", report).stdout
    assert "ALU" in run("pm", report, "--series", "alu").stdout
    picked = rows("series", "pm", report, "--series", "dram read", "--series", "lts__")
    assert [row["label"] for row in picked] == ["L2 Throughput", "DRAM Read Throughput"]
    assert "matches none of the 9" in run("pm", report, "--series", "nothing", status=1).stderr


def test_phases_follow_the_active_warps(tmp_path):
    warps = [0, 8, 24, 60, 64, 40, 64, 60, 30, 20, 4, 0]
    metrics = {"pmsampling:tpc__warps_active.avg.per_cycle_elapsed": series(SECOND, 1000, warps)}
    metrics |= {DRAM: series(SECOND, 1000, [0, 5, 5, 80, 80, 80, 80, 80, 9, 9, 9, 0])}
    metrics |= marks(0, SECOND + 500, SECOND + 10_500)
    tables = ask("pm", write_report(tmp_path, Launch(metrics=metrics)))["tables"]
    ramp, steady, tail = tables["phases"]
    assert [row["phase"] for row in tables["phases"]] == ["ramp", "steady", "tail"]
    assert (ramp["from_ns"], steady["duration_ns"], tail["to_ns"]) == (0, 5000, 10_000)
    assert (tables["series"][1]["steady_mean"], steady["share_pct"]) == (80, 50)
    assert ask("pm", write_report(tmp_path, sampled()))["tables"]["phases"] == []


def test_gpu_metrics_of_an_nsys_export(tmp_path):
    path = tmp_path / "run.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE StringIds (id, value);
            INSERT INTO StringIds VALUES (1, 'k');
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, demangledName);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1000, 3000, 1);
            CREATE TABLE TARGET_INFO_GPU_METRICS (typeId, metricId, metricName);
            INSERT INTO TARGET_INFO_GPU_METRICS VALUES (256, 0, 'SMs Active [Throughput %]'),
                (257, 0, 'SMs Active [Throughput %]'), (256, 1, 'GPC Clock Frequency [MHz]');
            CREATE TABLE GPU_METRICS (timestamp, typeId, metricId, value);
            INSERT INTO GPU_METRICS VALUES (1000, 256, 0, 90), (-1000, 256, 0, 0),
                (3000, 256, 0, 30), (0, 257, 0, 5), (0, 256, 1, -7), (2000, 256, 1, 1410000000);""")
    table = rows("series", "pm", path)
    assert [(row["label"], row["unit"], row["samples"], row["peak"]) for row in table] == [
        ("GPC Clock Frequency, GPU 0", "hz", 2, 1.41e9),
        ("SMs Active, GPU 0", "%", 3, 90),
        ("SMs Active, GPU 1", "%", 1, 5),
    ]
    assert (table[1]["metric"], table[1]["mean"]) == ("SMs Active [Throughput %]", 40)
    late = rows("samples", "pm", path, "--samples", "--series", "SMs", "--from", "1us")
    assert [(row["time_ns"], row["value"]) for row in late] == [(2000, 30)]
    assert "SMs Active, GPU 1" in run("pm", path).stdout
    assert (tmp_path / "run.pm_sampling.png").exists()
    assert "whole capture" in run("pm", path, "--launch", 0, status=1).stderr
