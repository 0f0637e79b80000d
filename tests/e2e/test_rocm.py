"""rocpd databases and the CSV files of rocprofv3 and rocprof."""

import csv
import gzip
import io
import random
import statistics
from dataclasses import replace

import pytest
from harness import ask, capture, check_expected_values, rows, run, warning_counts
from rocm_files import (
    BOOT,
    GEMM,
    GPU_AGENT,
    generate_run,
    with_counters,
    write_csv,
    write_csv_set,
    write_rocpd,
    write_v1_results,
)

RUN = generate_run()
WRITERS = {
    "rocpd": lambda folder, recorded: write_rocpd(folder / "4242_results.db", recorded),
    "csv": write_csv_set,
    "v1": lambda folder, recorded: write_v1_results(folder / "results.csv", recorded),
}
in_every_format = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
from_rocprofv3 = pytest.mark.parametrize(
    "write", [WRITERS["rocpd"], WRITERS["csv"]], ids=["rocpd", "csv"]
)


def totals(*words, **options):
    found = rows("kernels", "kernels", *words, **options)
    return {row["name"]: (row["launches"], row["total_ns"]) for row in found}


def expected_totals(recorded):
    names = {each.name for each in recorded.dispatches}
    return {name: (len(recorded.durations(name)), sum(recorded.durations(name))) for name in names}


def first_launch_metrics(path):
    found = rows("metrics", "metrics", path)
    return {row["metric"]: row["value"] for row in found if row["launch"] == 0}


def test_real_captures_give_their_expected_values():
    check_expected_values("more-formats")


def test_totals_equal_those_of_rocprof():
    with capture("rocm/v1-gunrock/results.stats.csv").open() as file:
        theirs = [(int(row["Calls"]), int(row["TotalDurationNs"])) for row in csv.DictReader(file)]
    assert sorted(totals(capture("rocm/v1-gunrock/results.csv")).values()) == sorted(theirs)


@in_every_format
def test_kernels(tmp_path, write):
    answer = ask("kernels", write(tmp_path, RUN))
    assert answer["warnings"] == []
    assert {row["name"] for row in answer["tables"]["kernels"]} == {GEMM, "scale"}
    for row in answer["tables"]["kernels"]:
        durations = RUN.durations(row["name"])
        assert (row["total_ns"], row["max_ns"]) == (sum(durations), max(durations))
        assert row["median_ns"] == pytest.approx(statistics.median(durations), abs=1)


@from_rocprofv3
def test_the_timeline_has_its_device_calls_markers_and_copies(tmp_path, write):
    path = write(tmp_path, RUN)
    answer = ask("summary", path)
    (device,) = answer["tables"]["devices"]
    assert answer["warnings"] == []
    assert (device["device"], device["name"]) == (GPU_AGENT, "Test GPU")
    assert device["span_ns"] == RUN.dispatches[-1].end - RUN.copies[0][1]
    assert device["compute_ns"] == sum(each.end - each.start for each in RUN.dispatches)
    assert device["exposed_transfer_ns"] == 4 * 5000
    (region,) = rows("regions", "regions", path)
    assert (region["name"], region["launches"]) == ("forward", 4)
    assert region["kernel_ns"] == sum(RUN.durations(GEMM))
    (kind,) = rows("kinds", "transfers", path)
    assert (kind["kind"], kind["count"], kind["total_ns"]) == ("HtoD", 4, 20_000)
    calls = {row["name"]: row["calls"] for row in rows("calls", "calls", path)}
    assert calls == {"hipLaunchKernel": 8, "hipMemcpyAsync": 4}
    assert {row["delay_ns"] for row in rows("launches", "launches", path)} == {5001}


@from_rocprofv3
def test_allocations_give_the_peak(tmp_path, write):
    (device,) = rows("pools", "memory", write(tmp_path, RUN))
    assert device["peak_bytes"] == 3 << 20


@from_rocprofv3
def test_grids_count_workgroups_and_a_partial_one_counts(tmp_path, write):
    ragged = replace(RUN.dispatches[0], grid=(1000, 9, 1), workgroup=(64, 4, 1))
    path = write(tmp_path, replace(RUN, dispatches=[ragged]))
    (launch,) = rows("launches", "launches", path)
    assert (launch["grid"], launch["block"]) == ("16x3x1", "64x4x1")


@pytest.mark.parametrize("vgpr_column", ["vgpr_count", "arch_vgpr_count", None])
def test_registers_are_found_in_each_release_of_the_views(tmp_path, vgpr_column):
    path = write_rocpd(tmp_path / "results.db", RUN, vgpr_column=vgpr_column)
    waves = {row["name"]: row for row in rows("waves", "occupancy", path)}
    # gfx942 has 512 VGPRs a SIMD, and 64 KiB of LDS for four SIMDs.
    assert (waves[GEMM]["vgpr_count"], waves[GEMM]["waves_per_simd"]) == (128, 4)
    assert (waves["scale"]["limit"], waves["scale"]["waves_per_simd"]) == ("LDS", 2)


@from_rocprofv3
@pytest.mark.parametrize(
    ("target", "reported", "true"),
    [
        ("gfx950", [120, 12], [240, 24]),
        ("gfx950", [240, 24], [240, 24]),
        ("gfx942", [120, 12], [120, 12]),
    ],
)
def test_halved_registers_of_gfx950_are_doubled(tmp_path, write, target, reported, true):
    pairs = zip(RUN.dispatches, reported, strict=False)
    dispatches = [replace(each, vgprs=vgprs, agprs=0) for each, vgprs in pairs]
    answer = ask("occupancy", write(tmp_path, replace(RUN, dispatches=dispatches, target=target)))
    assert sorted((row["vgpr_count"] for row in answer["tables"]["waves"]), reverse=True) == true
    assert any("doubled" in note for note in answer["notes"]) == (reported != true)


@in_every_format
def test_hit_rate_and_bandwidth_are_derived(tmp_path, write):
    counters = {"TCC_HIT_sum": 300, "TCC_MISS_sum": 100, "FETCH_SIZE": 1500.5, "WRITE_SIZE": 500}
    path = write(tmp_path, with_counters(RUN, **counters))
    metrics = first_launch_metrics(path)
    assert (metrics["TCC_HIT_sum"], metrics["FETCH_SIZE"]) == (300, 1500.5 * 1024)
    assert metrics["derived_l2_hit_rate"] == 75
    seconds = RUN.durations(GEMM)[0] / 1e9
    assert metrics["derived_bandwidth"] == pytest.approx(2000.5 * 1024 / seconds)
    (inspected,) = rows("counters", "inspect", "gemm", path)
    assert inspected["l2_hit_pct"] == 75 and inspected["dram_bytes_per_s"] > 0
    assert totals(path) == expected_totals(RUN)


@pytest.mark.parametrize(
    ("counters", "read_bytes"),
    [
        ({"TCC_EA_RDREQ_sum": 10, "TCC_EA_RDREQ_32B_sum": 4}, 4 * 32 + 6 * 64),
        ({"TCC_EA0_RDREQ": 10, "TCC_EA0_RDREQ_32B": 4, "TCC_BUBBLE": 5}, 4 * 32 + 64 + 5 * 128),
        ({"TCC_EA0_RDREQ": 10, "TCC_EA0_RDREQ_32B": 4}, None),
        ({"TCC_HIT_sum": 10}, None),
    ],
)
def test_nothing_is_derived_without_all_its_inputs(tmp_path, counters, read_bytes):
    metrics = first_launch_metrics(write_csv_set(tmp_path, with_counters(RUN, **counters)))
    derived = {name: value for name, value in metrics.items() if name not in counters}
    rate = read_bytes and pytest.approx(read_bytes / RUN.durations(GEMM)[0] * 1e9)
    assert derived == ({"derived_read_bandwidth": rate} if read_bytes else {})


def test_counters_without_times_leave_durations_unknown(tmp_path):
    path = write_v1_results(tmp_path / "input.csv", with_counters(RUN, SQ_WAVES=64), timed=False)
    assert first_launch_metrics(path) == {"SQ_WAVES": 64}
    assert rows("counters", "inspect", "gemm", path)[0]["duration_ns"] is None
    bare = write_v1_results(tmp_path / "bare.csv", RUN, timed=False)
    assert "neither timestamps" in run("kernels", bare, status=1).stderr


@from_rocprofv3
def test_counters_of_a_second_run_join_the_timeline(tmp_path, write):
    timeline = write_rocpd(tmp_path / "timeline.db", RUN)
    again = with_counters(generate_run(seed=2, start=BOOT + 10**10), TCC_HIT=1, TCC_MISS=3)
    (counters := tmp_path / "counters").mkdir()
    write(counters, replace(again, calls=[], markers=[], copies=[], allocations=[]))
    (counters / "4242_kernel_trace.csv").unlink(missing_ok=True)
    assert totals(counters) == expected_totals(again)
    assert totals(timeline, counters) == expected_totals(RUN)
    (inspected,) = rows("counters", "inspect", "gemm", timeline, counters)
    assert (inspected["join"], inspected["l2_hit_pct"]) == ("exact", 25)


def test_any_file_of_a_set_gives_the_whole_run(tmp_path):
    write_csv_set(tmp_path, with_counters(RUN, SQ_WAVES=64))
    whole = ask("summary", tmp_path)["tables"]["devices"]
    for path in tmp_path.iterdir():
        assert ask("summary", path)["tables"]["devices"] == whole, path.name
    assert totals(*tmp_path.iterdir()) == expected_totals(RUN)


def test_a_changed_sibling_is_not_hidden_by_the_cache(tmp_path):
    trace = write_csv_set(tmp_path, generate_run(rounds=12_000))
    assert rows("regions", "regions", trace)[0]["launches"] == 12_000
    (tmp_path / "4242_marker_api_trace.csv").unlink()
    assert rows("regions", "regions", trace) == []


def test_a_run_in_both_formats_counts_once(tmp_path):
    write_csv_set(tmp_path / "node", RUN)
    write_rocpd(tmp_path / "node" / "4242_results.db", RUN)
    assert totals(tmp_path) == expected_totals(RUN)


def test_compressed_and_piped_files(tmp_path):
    packed = gzip.compress(write_csv_set(tmp_path, RUN).read_bytes())
    assert totals("-", stdin=packed) == expected_totals(RUN)
    database = write_rocpd(tmp_path / "results.db", RUN).read_bytes()
    assert totals("-", stdin=gzip.compress(database)) == expected_totals(RUN)


def test_statistics_alone_give_totals(tmp_path):
    row = {"Name": "scale", "Calls": 7, "TotalDurationNs": 7700, "AverageNs": 1100.0}
    (kernel,) = rows("kernels", "kernels", write_csv(tmp_path / "1_kernel_stats.csv", [row]))
    assert (kernel["launches"], kernel["total_ns"], kernel["p95_ns"]) == (7, 7700, None)
    calls = write_csv(tmp_path / "2_hip_api_stats.csv", [row])
    assert "kernel_stats.csv" in run("kernels", calls, status=1).stderr


def test_a_folder_of_several_runs_lists_them(tmp_path):
    write_csv_set(tmp_path, RUN, "first_")
    later = generate_run(seed=2, start=BOOT + 10**10, pid=5000)
    write_rocpd(tmp_path / "second_results.db", later)
    message = run("kernels", tmp_path, status=1).stderr
    assert "2 runs" in message and "first_" in message and "second_results.db" in message
    assert totals(tmp_path / "first_hip_api_trace.csv") == expected_totals(RUN)


def test_processes_that_ran_together_on_their_own_gpus_are_ranks(tmp_path):
    write_csv_set(tmp_path, RUN)
    write_csv_set(tmp_path, generate_run(seed=2, pid=4243, agent=3), "4243_")
    devices = rows("devices", "summary", tmp_path)
    assert [(row["rank"], row["device"]) for row in devices] == [(0, 2), (1, 3)]


@in_every_format
def test_a_dispatch_that_never_ended_is_counted(tmp_path, write):
    lost = replace(RUN.dispatches[0], start=0, end=0)
    path = write(tmp_path, replace(RUN, dispatches=[*RUN.dispatches, lost]))
    assert warning_counts(ask("kernels", path)) == {"untimed": 1}
    assert totals(path) == expected_totals(RUN)
    run("kernels", path, "--strict", status=3)


def test_a_cut_never_changes_a_duration(tmp_path):
    whole = write_v1_results(tmp_path / "results.csv", RUN).read_bytes()
    without_last = expected_totals(replace(RUN, dispatches=RUN.dispatches[:-1]))
    for cut in (2, 9, 17, 18, 30, 70):
        answer = ask("kernels", "-", stdin=whole[:-cut])
        assert warning_counts(answer) == {"truncated": 1}, cut
        assert totals("-", stdin=whole[:-cut]) == without_last
    assert totals("-", stdin=whole[:-1]) == expected_totals(RUN)


def test_a_counter_that_may_be_cut_is_pointed_out(tmp_path):
    whole = write_v1_results(tmp_path / "in.csv", with_counters(RUN, SQ_WAVES=640), timed=False)
    assert ask("metrics", whole)["notes"] == []
    assert "may be cut off" in ask("metrics", "-", stdin=whole.read_bytes()[:-2])["notes"][0]


def test_a_garbled_row_costs_only_itself(tmp_path):
    path = write_csv_set(tmp_path, RUN)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:3], '"KERNEL_DISPATCH",1,"Agent\n', *lines[3:]]))
    (warning,) = ask("kernels", path)["warnings"]
    assert warning["code"] == "repaired" and "line 4" in warning["message"]
    assert totals(path) == expected_totals(RUN)


def test_a_row_of_sums_is_no_launch_but_a_kernel_without_a_name_is(tmp_path):
    recorded = replace(RUN, dispatches=[replace(RUN.dispatches[0], name="")])
    path = write_csv_set(tmp_path, recorded)
    last = path.read_text().splitlines(keepends=True)[-1]
    path.write_text(path.read_text() + last.replace("KERNEL_DISPATCH", "Total"))
    assert warning_counts(ask("kernels", path)) == {"repaired": 1}
    assert totals(path) == {"(unnamed)": expected_totals(recorded)[""]}


def test_a_counter_that_is_no_number_is_counted(tmp_path):
    write_csv_set(tmp_path, with_counters(RUN, SQ_WAVES=64, BROKEN="#REF!", RATIO="-nan"))
    assert first_launch_metrics(tmp_path) == {"SQ_WAVES": 64, "RATIO": None}
    assert warning_counts(ask("metrics", tmp_path)) == {"repaired": len(RUN.dispatches)}


def save_again(path, delimiter=",", cell=str, heading=str, title="", encoding="utf-8", **style):
    header, *body = csv.reader(io.StringIO(path.read_text()))
    with path.open("w", newline="", encoding=encoding) as file:
        file.write(title)
        writer = csv.writer(file, delimiter=delimiter, **style)
        writer.writerow(map(heading, header))
        writer.writerows(
            [cell(text) if text[:1].isdigit() else text for text in row] for row in body
        )


def with_thousands(text):
    return f"{int(text):,}" if text.isdigit() else text


SPREADSHEETS = {
    "german": {"delimiter": ";", "cell": lambda text: text.replace(".", ",")},
    "bom": {"encoding": "utf-8-sig"},
    "unicode text": {"delimiter": "\t", "encoding": "utf-16"},
    "title": {"title": "Run of Tuesday, second try,,\r\n,,\r\n"},
    "excel hint": {"delimiter": ";", "title": "sep=;\r\n"},
    "upper case": {"heading": str.upper},
    "padded": {"heading": lambda text: f" {text} ", "quoting": csv.QUOTE_ALL},
    "thousands": {"cell": with_thousands},
}


@pytest.mark.parametrize("form", SPREADSHEETS.values(), ids=SPREADSHEETS)
def test_a_spreadsheet_changes_nothing(tmp_path, form):
    write_csv_set(tmp_path, with_counters(RUN, FETCH_SIZE=1500.25, SQ_WAVES=16384))
    verbs = ("summary", "launches", "regions", "metrics", "occupancy")
    before = [ask(verb, tmp_path) for verb in verbs]
    for path in tmp_path.iterdir():
        save_again(path, **form)
    assert [ask(verb, tmp_path) for verb in verbs] == before


@pytest.mark.parametrize(
    "rounded",
    [
        lambda text: f"{int(text):.5E}",
        lambda text: f"{int(text):.14E}".replace(".", ","),
        lambda text: text[:15] + "0",
    ],
    ids=["exponent", "long exponent", "fifteen digits"],
)
def test_rounded_timestamps_are_refused(tmp_path, rounded):
    path = write_csv_set(tmp_path, RUN)
    save_again(path, ";", lambda text: rounded(text) if len(text) == 16 else text)
    message = run("kernels", tmp_path, status=1).stderr
    assert "spreadsheet" in message and "rounded" in message and "kernel_trace.csv" in message


@pytest.mark.parametrize("simd", ["scalar", "baseline", "avx2"])
def test_random_names_and_shapes_survive(tmp_path, simd):
    chance = random.Random(5)
    names = ["k" * 40 + "".join(chance.choices('ab,;"<> ', k=n)) + "x" for n in range(0, 300, 7)]
    recorded = generate_run(rounds=150)
    for each in recorded.dispatches:
        each.name, each.grid = chance.choice(names), (256 * chance.randint(1, 9), 1, 1)
    path, env = write_csv_set(tmp_path, recorded), {"GPUSCOPE_SIMD": simd}
    assert totals(path, env=env) == expected_totals(recorded)
    grids = [row["grid"] for row in rows("launches", "launches", path, env=env)]
    assert grids == [f"{each.grid[0] // 256}x1x1" for each in recorded.dispatches]


def test_an_unknown_schema_is_refused_by_name(tmp_path):
    path = write_rocpd(tmp_path / "results.db", RUN, version="4")
    assert "schema version is 4" in run("kernels", path, status=1).stderr
    path = write_rocpd(tmp_path / "killed.db", replace(RUN, dispatches=[]))
    assert "no view `kernels`" in run("kernels", path, status=1).stderr


def test_a_database_that_is_cut_off_is_refused(tmp_path):
    path = write_rocpd(tmp_path / "results.db", generate_run(rounds=200))
    path.write_bytes(path.read_bytes()[:40_000])
    assert "cut off" in run("kernels", path, status=1).stderr


def test_a_csv_that_lacks_a_column_is_named():
    content = b"Kind,Agent_Id,Start_Timestamp,End_Timestamp\n"
    assert "a column removed" in run("kernels", "-", stdin=content, status=1).stderr


@in_every_format
def test_hints_name_the_tools_of_amd(tmp_path, write):
    path = write(tmp_path, RUN)
    for words in (["inspect", "gemm"], ["occupancy"]):
        assert "ncu" not in " ".join(ask(*words, path)["notes"])
