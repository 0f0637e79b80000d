"""monitor LOG."""

import gzip
import json
import random
import statistics
from datetime import UTC, datetime, timedelta

import pytest
from harness import ask, capture, rows, run, warning_counts

MIB = 2**20
HEADERLESS = (
    "timestamp,utilization.gpu,utilization.memory,memory.used,memory.free,"
    "temperature.gpu,power.draw"
)
HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"


def stamp(seconds):
    return f"{datetime(2026, 1, 31, 23, 59) + timedelta(seconds=seconds):%Y/%m/%d %H:%M:%S.%f}"[:-3]


def answer_to(log, *words):
    return ask("monitor", "-", *words, stdin=log.encode())


def gpus_of(log, *words):
    return answer_to(log, *words)["tables"]["gpus"]


def test_real_query_logs():
    (row,) = rows("gpus", "monitor", capture("telemetry/nvidia-smi-h200/query-gpu.csv"), "--strict")
    assert (row["name"], row["peak_util_pct"], row["verdict"]) == ("NVIDIA H200", 100, "busy")
    assert (row["peak_memory_bytes"], row["mean_power_w"]) == (32362 * MIB, 627.4)
    assert (row["throttles"], row["throttled_pct"]) == ([], 0)
    (row,) = rows("gpus", "monitor", capture("telemetry/nvidia-smi-h100-mig/query-gpu.csv"))
    assert (row["peak_util_pct"], row["verdict"]) == (None, "unknown")
    assert row["peak_memory_bytes"] == 11125 * MIB


def test_real_dmon_logs():
    log = capture("telemetry/nvidia-smi-h200/dmon.txt")
    (row,) = rows("gpus", "monitor", log, "--strict")
    assert (row["samples"], row["verdict"], row["energy_j"]) == (5, "idle", None)
    assert rows("gpus", "monitor", log, "--interval", "2")[0]["energy_j"] == 77 * 8
    (row,) = rows("gpus", "monitor", capture("telemetry/nvidia-smi-h100-mig/dmon.txt"))
    assert (row["verdict"], row["peak_temperature_c"]) == ("unknown", 56)


def test_a_real_log_with_no_header():
    log = capture("telemetry/nvidia-smi-no-header.csv")
    refusal = run("monitor", log, status=1).stderr
    assert str(log) in refusal and "no header" in refusal and "--columns" in refusal
    used = [int(line.split(",")[1].split()[0]) for line in log.read_text().splitlines()]
    (row,) = rows("gpus", "monitor", log, "--columns", HEADERLESS)
    assert (row["samples"], row["peak_util_pct"]) == (len(used), max(used))
    assert row["mean_util_pct"] == pytest.approx(statistics.mean(used))


@pytest.mark.parametrize(
    ("columns", "status", "says"),
    [
        ("timestamp,utilization.gpu", 1, "names 2 columns, but line 1 has 3"),
        ("timestamp,memory.used,utilization.gpu", 1, "does not fit"),
        ("timestamp,utilisation.gpu,memory.used", 2, "did you mean 'utilization.gpu'"),
        ("a,b,c", 2, "no reading"),
    ],
)
def test_columns_that_do_not_fit_are_refused(columns, status, says):
    log = f"{stamp(0)}, 50 %, 20 MiB\n".encode()
    assert says in run("monitor", "-", "--columns", columns, stdin=log, status=status).stderr


@pytest.mark.parametrize(
    ("peak", "verdict"),
    [(100, "busy"), (80, "busy"), (79, "moderate"), (30, "moderate"), (29, "idle")],
)
def test_the_verdict_goes_by_the_peak_of_the_busiest(peak, verdict):
    answer = answer_to(f"index, utilization.gpu [%]\n0, 9\n1, {peak}\n1, 0\n1, 0\n")
    (overall,) = answer["tables"]["verdict"]
    assert (overall["gpu"], overall["verdict"]) == ("nv1", verdict) and overall["next_step"]
    assert any("far below" in note for note in answer["notes"]) == (verdict != "idle")


@pytest.mark.parametrize("seed", range(8))
def test_generated_logs_in_every_form(seed):
    chance = random.Random(seed)
    count, rounds = chance.randint(1, 8), chance.choice([2, 40, 1500])
    samples = [
        (
            t + gpu * 0.004,
            gpu,
            chance.randint(0, 100),
            chance.randint(1, 80000),
            chance.randint(50, 700),
        )
        for t in range(rounds)
        for gpu in range(count)
    ]
    query = "".join(f"{stamp(t)}, {g}, {u} %, {m} MiB, {w}.00 W\n" for t, g, u, m, w in samples)
    own = [
        {
            "time": stamp(t).replace("/", "-") + "+05:30",
            "gpu": f"nv{g}",
            "util_pct": u,
            "memory_used_bytes": m * MIB,
            "power_w": w,
        }
        for t, g, u, m, w in samples
    ]
    forms = [
        HEADER + query,
        "A title\r\n\r\n"
        + (HEADER + query).replace(", ", ";").replace(".00 W", ",00").replace("\n", "\r\n"),
        HEADER.replace("index", "uuid")
        + "".join(f"{stamp(t)}, GPU-{9 - g}, {u}, {m}, {w}\n" for t, g, u, m, w in samples),
        HEADER.replace("index, ", "")
        + "".join(f"{stamp(t)}, {u}, {m}, {w}\n" for t, _, u, m, w in samples),
        "#Time gpu pwr sm fb\n#HH:MM:SS Idx W % MB\n"
        + "".join(f" {stamp(t)[11:19]} {g} {w} {u} {m}\n" for t, g, u, m, w in samples),
        "#Date Time gpu pwr sm fb\n"
        + "".join(
            f"{stamp(t)[:19].replace('/', '')} {g} {w} {u} {m}\n" for t, g, u, m, w in samples
        ),
        "".join(json.dumps(row) + "\n" for row in own),
    ]
    for form in forms:
        found = gpus_of(form, "--strict")
        assert [row["gpu"] for row in found] == [f"nv{gpu}" for gpu in range(count)]
        for gpu, row in enumerate(found):
            _, _, used, memory, watts = zip(*samples[gpu::count], strict=True)
            assert (row["samples"], row["peak_util_pct"]) == (rounds, max(used))
            assert row["mean_util_pct"] == pytest.approx(statistics.mean(used))
            assert row["peak_memory_bytes"] == max(memory) * MIB
            assert row["energy_j"] == pytest.approx(sum(watts) - (watts[0] + watts[-1]) / 2)
            assert row["duration_ns"] == (rounds - 1) * 10**9


def test_throttles_and_their_share():
    names = "gpu_idle", "sw_power_cap", "hw_thermal_slowdown"
    log = "index, " + ", ".join(f"clocks_event_reasons.{name}" for name in names) + "\n"
    log += "0, Active, Not Active, Not Active\n" * 2
    log += (
        "0, Not Active, Active, Not Active\n0, Not Active, Active, Active\n0, [N/A], [N/A], [N/A]\n"
    )
    shares = {row["reason"]: row["time_pct"] for row in answer_to(log)["tables"]["throttles"]}
    assert shares == {"sw_power_cap": 50, "hw_thermal_slowdown": 25}


def test_appended_runs_and_a_counter_that_starts_again():
    runs = [
        HEADER + "".join(f"{stamp(start + t)}, 0, 1, 1, 100\n" for t in range(3))
        for start in (0, 9000)
    ]
    assert gpus_of("".join(runs), "--strict")[0]["energy_j"] == 400
    log = "gpu,energy_j\n" + "".join(f"amd0,{joules}\n" for joules in (500, 520, "", 560, 5, 15))
    assert gpus_of(log)[0]["energy_j"] == 70


def test_a_counter_that_never_moves_is_not_believed():
    assert gpus_of("gpu,energy_j\nintel0,500\nintel0,500\n")[0]["energy_j"] is None
    (row,) = gpus_of("gpu,energy_j,power_w\namd0,0,30\namd0,0,30\n", "--interval=2")
    assert (row["energy_j"], row["energy_is_estimated"]) == (60, True)


@pytest.mark.parametrize(
    "log",
    [
        '"index"," utilization.gpu [%]"," clocks_event_reasons.active"\n"0"," 50 %"," 0x4"\n',
        "Index,Utilization.Gpu [%],Clocks Throttle Reasons.Active\n0,50,0x4\n",
        "Gpu,Util Pct,Throttles\nnv0,50,sw_power_cap\n",
        "  index  ,  utilization.gpu [%]  ,\tclocks_event_reasons.active \n 0 , 50 % , 0x4 \n",
        "index,\xa0utilization.gpu\xa0[%],\xa0clocks_event_reasons.active\n0,\xa050\xa0%,\xa00x4\n",
        '"gpu "," util_pct ","throttles  "\n"nv0 "," 50 ","sw_power_cap "\n',
    ],
)
def test_logs_that_a_spreadsheet_saved_again(log):
    (row,) = gpus_of(log, "--strict")
    assert (row["gpu"], row["peak_util_pct"], row["throttles"]) == ("nv0", 50, ["sw_power_cap"])


@pytest.mark.parametrize(
    ("column", "figure", "usual", "high", "impossible"),
    [
        ("power.draw", "peak_power_w", 200, 900, 2500),
        ("power.draw.instant", "peak_instant_power_w", 200, 900, 2500),
        ("temperature.gpu", "peak_temperature_c", 60, 115, 511),
        ("memory.used", "peak_memory_bytes", 1, 80000, 17592186044415 // 4096),
    ],
)
def test_a_reading_far_beyond_the_limit_is_none(column, figure, usual, high, impossible):
    scale = MIB if "bytes" in figure else 1
    for value, peak, warnings in (
        (high, high, {}),
        (impossible, usual, {"impossible_readings": 1}),
    ):
        log = f"index, {column}, power.limit, memory.total\n"
        answer = answer_to(log + "".join(f"0, {v}, 300, 80000\n" for v in (usual, value, usual)))
        assert answer["tables"]["gpus"][0][figure] == peak * scale
        assert warning_counts(answer) == warnings


def test_a_leap_of_the_energy_counter_is_bridged_by_the_power():
    joules = [0, 100, 200, 9e6, 9e6 + 100]
    answer = answer_to(
        "gpu,power_w,energy_j\n" + "".join(f"amd0,100,{j}\n" for j in joules), "--interval=1"
    )
    assert answer["tables"]["gpus"][0]["energy_j"] == 400
    assert warning_counts(answer) == {"impossible_readings": 1}


def log_of(samples):
    """From times and GPUs. GPU 1 is busy, and the others are idle."""
    return HEADER + "".join(f"{stamp(t)}, {g}, {99 if g == 1 else 0}, 1, 100\n" for t, g in samples)


def lost_in(log):
    answer = answer_to(log)
    lost = [row["gpu"] for row in answer["tables"]["gpus"] if row["is_lost"]]
    return lost, answer["tables"]["verdict"][0]["verdict"], "gpu_lost" in warning_counts(answer)


@pytest.mark.parametrize("seed", range(6))
def test_a_gpu_that_drops_out_is_lost_and_nothing_else_is(seed):
    chance = random.Random(seed)
    count, rounds = chance.randint(2, 8), 600 if seed == 0 else 12
    gone = chance.randint(3, rounds - 6)
    whole = [(t, g) for t in range(rounds) for g in range(count)]
    early = [(t, g) for t, g in whole if g != 1 or t < gone]
    late = [(t, g) for t, g in whole if g != 1 or t >= gone]
    assert lost_in(log_of(early)) == (["nv1"], "unknown", True)
    assert lost_in(log_of(early + whole[-count:])) == ([], "busy", True)
    healthy = [
        whole[: -chance.randint(1, count - 1)],
        sorted(whole, key=lambda sample: sample[1]),
        late,
        late[::-1],
        whole + [(t + 9000, 0) for t in range(rounds)],
    ]
    for samples in healthy:
        assert lost_in(log_of(samples)) == ([], "busy", False)


@pytest.mark.parametrize(
    "line",
    [
        f"{stamp(3)}, 1, [GPU is lost], [GPU is lost], [GPU is lost]",
        f"{stamp(3)}, 1, [Unknown Error], [Unknown Error], [N/A]",
        "Unable to determine the device handle for GPU1: 0000:0A:00.0: Unknown Error",
    ],
)
def test_what_nvidia_smi_says_of_a_lost_gpu(line):
    log = log_of((t, g) for t in range(3) for g in range(2))
    assert lost_in(f"{log}{line}\n") == (["nv1"], "unknown", True)
    assert lost_in(f"{log}{stamp(3)}, 1, 99, 1, [Unknown Error]\n") == ([], "busy", False)


def test_a_gpu_that_moves_up_into_a_lost_ones_index_stays_itself():
    log = "index, uuid, utilization.gpu\n" + "0, GPU-a, 99\n1, GPU-b, 0\n" * 3 + "0, GPU-b, 0\n" * 5
    assert [(row["samples"], row["is_lost"]) for row in gpus_of(log)] == [(3, True), (8, False)]


@pytest.mark.parametrize("zone", ["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "EST5EDT,M3.2.0,M11.1.0"])
@pytest.mark.parametrize(("day", "hours"), [((3, 29), (1, 2)), ((10, 25), (2, 1))])
@pytest.mark.parametrize("step", [1, 60])
def test_a_change_of_daylight_saving_adds_no_time(zone, day, hours, step):
    change = datetime(2026, *day, 1, tzinfo=UTC)  # Europe's
    times = [
        change + timedelta(seconds=n * step + 0.5, hours=hours[n >= 0]) for n in range(-90, 90)
    ]
    query = "".join(f"{t:%Y/%m/%d %X}.500, {g}, 1, 1, 100\n" for t in times for g in range(2))
    dmon = "#Time gpu pwr sm\n" + "".join(f"{t:%X} 0 100 1\n" for t in times)
    for log in (HEADER + query, dmon):
        row = rows("gpus", "monitor", "-", "--strict", stdin=log.encode(), env={"TZ": zone})[0]
        assert (row["duration_ns"], row["energy_j"]) == (179 * step * 10**9, 17900 * step)


def test_an_hours_pause_is_no_change_of_the_clock():
    for start in (12 * 3600 + 50, 2 * 3600 + 900):  # up to noon, and within an hour of the night
        log = log_of((start + t + 3600 * (t >= 10), 0) for t in range(20))
        assert gpus_of(log)[0]["duration_ns"] == 3619 * 10**9


def test_traffic_and_errors_in_nvidia_smis_logs():
    log = "# gpu sm sbecc dbecc rxpci txpci\n 0 50 4 0 100 10\n 0 50 9 0 300 30\n"
    answer = answer_to(log, "--strict")
    (link,) = answer["tables"]["traffic"]
    assert (link["mean_rx_bytes_per_s"], link["peak_tx_bytes_per_s"]) == (200 * MIB, 30 * MIB)
    assert answer["tables"]["gpus"][0]["ecc_corrected_errors"] == 5


@pytest.mark.parametrize(
    "cells", ['"1,200.5 W","32,362 MiB"', "1.200,5 W;32.362,0 MiB", "1 200,5;32 362"]
)
def test_numbers_with_thousands_separators(cells):
    header = "power.draw;memory.used" if ";" in cells else "power.draw,memory.used"
    (row,) = gpus_of(f"{header}\n{cells}\n", "--strict")
    assert (row["peak_power_w"], row["peak_memory_bytes"]) == (1200.5, 32362 * MIB)


def test_damage_is_counted():
    log = HEADER + (
        f"{stamp(0)}, 0, 50 %, 1 MiB, 9 W\n"
        "A stray line\n"
        f"{stamp(1)}, 0, [GPU is lost], [GPU is lost], [GPU is lost]\n"
        f"{stamp(2)}, 0, 250 %, 2 MiB, 9 W\n"
        "1/2/26 10:00, 0, 10 %, 1 MiB, 9 W\n"
        f"{stamp(4)}, 0, 9"
    )
    answer = answer_to(log)
    assert warning_counts(answer) == {"gpu_lost": 1, "repaired": 2, "untimed": 1, "truncated": 1}
    assert [(row["samples"], row["mean_util_pct"]) for row in answer["tables"]["gpus"]] == [(3, 30)]
    run("monitor", "-", "--strict", stdin=log.encode(), status=3)


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("gpu,util_pct,state\n", "nv0,75,ok"),
        ("", '{"gpu":"nv0","util_pct":75,"throttles":[]}'),
    ],
)
def test_our_own_log_cut_anywhere_is_never_misread(head, line):
    for length in range(1, len(line)):
        answer = answer_to(f"{head}{line}\n{line[:length]}")
        assert [(row["gpu"], row["samples"]) for row in answer["tables"]["gpus"]] == [("nv0", 1)]
        assert warning_counts(answer) == {"truncated": 1}


def test_several_logs_and_folders_keep_their_gpus_apart(tmp_path):
    (tmp_path / "a.csv").write_text("index, utilization.gpu\n0, 10\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"index, utilization.gpu\n0, 90\n"))
    for words in (["a.csv", "b.csv.gz"], ["."]):
        found = rows("gpus", "monitor", *words, cwd=tmp_path)
        assert [(row["gpu"].split("/")[-1], row["verdict"]) for row in found] == [
            ("a.csv:nv0", "idle"),
            ("b.csv.gz:nv0", "busy"),
        ]


@pytest.mark.parametrize(
    "text",
    ["name,size\nx,1\n", "# gpu pid type sm mem command\n 0 12 C 50 10 python\n", HEADER + "x\n"],
)
def test_other_files_are_refused(text):
    assert run("monitor", "-", stdin=text.encode(), status=1).stdout == ""
