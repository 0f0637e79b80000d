"""devices, and through it each backend."""

import ctypes as c
import json
import os
import shutil
import struct

import pytest
from harness import ask, capture, check_expected_values, rows, run, warning_counts
from machines import (
    GIB,
    add_card,
    add_client,
    line_count,
    needs_no_real_gpu,
    nvidia,
    running,
    tree_of,
    wait_for,
    write_tree,
)

pytestmark = pytest.mark.threaded
HWMON = "hwmon/hwmon3/"


def gpus(env):
    return {row["gpu"]: row for row in rows("gpus", "devices", env=env)}


def has(row, **expected):
    assert {name: row[name] for name in expected} == expected


def test_expected_values():
    needs_no_real_gpu()
    check_expected_values("live")


def test_without_a_gpu_it_says_what_it_looked_for(tmp_path):
    env = {**nvidia(fault="nvmlInit_v2 0 9"), **tree_of(tmp_path)}
    add_card(tmp_path, 0, "ast", {})
    tables = ask("devices", env=env)["tables"]
    assert tables["gpus"] == []
    assert {row["vendor"]: row["problem"] for row in tables["backends"]} == {
        "nvidia": "NVML does not start: Driver Not Loaded",
        "amd": f"{tmp_path}/sys/class/drm has no such card",
        "intel": f"{tmp_path}/sys/class/drm has no such card",
    }
    text = run("devices", env=env).stdout
    assert "No GPU was found" in text and "libnvidia-ml.so.1" in text


def test_nvidia_readings_are_in_our_units():
    has(
        gpus(nvidia(sms=22, reasons=0x44))["nv0"],
        vendor="nvidia",
        util_pct=93,
        memory_util_pct=41,
        sm_active_pct=22,
        tensor_active_pct=7.5,
        memory_used_bytes=30 * GIB,
        memory_total_bytes=80 * GIB,
        temperature_c=61,
        power_w=312.5,
        power_limit_w=700,
        clock_mhz=1980,
        memory_clock_mhz=2619,
        throttles=["sw_power_cap", "hw_thermal_slowdown"],
        pci_address="0001:8a:02.0",
        driver="nvidia 590.48.01",
    )


def test_nvidia_traffic_errors_and_instant_power():
    answer = ask("devices", env=nvidia(sms=22, mig=1, ecc=2))
    whole, split, instance, _ = answer["tables"]["gpus"]
    has(whole, instant_power_w=450.25, ecc_corrected_errors=6, ecc_uncorrected_errors=2)
    has(whole, pcie_tx_bytes_per_s=100 << 20, pcie_rx_bytes_per_s=200 << 20)
    has(whole, nvlink_tx_bytes_per_s=3000 << 20, nvlink_rx_bytes_per_s=4000 << 20)
    has(split, ecc_corrected_errors=None, pcie_tx_bytes_per_s=100 << 20)
    has(instance, pcie_tx_bytes_per_s=None, instant_power_w=None)
    assert warning_counts(answer) == {"ecc_errors": 2}
    has(gpus(nvidia("old_nvml"))["nv0"], instant_power_w=None, pcie_tx_bytes_per_s=None)


def test_pcie_traffic_is_unknown_where_its_counter_may_have_wrapped_twice():
    row = gpus(nvidia(fault="nvmlDeviceGetFieldValues 0 slow"))["nv0"]
    has(row, pcie_rx_bytes_per_s=None, instant_power_w=450.25)


# From nvml.h.
REASONS = {
    0x103: [],
    0x4: ["sw_power_cap"],
    0x8: ["hw_slowdown"],
    0x10: ["sync_boost"],
    0x20: ["sw_thermal_slowdown"],
    0x40: ["hw_thermal_slowdown"],
    0x80: ["hw_power_brake_slowdown"],
}


@pytest.mark.parametrize("bits", REASONS)
def test_nvidia_throttles_are_the_same_live_and_in_a_log(bits):
    assert gpus(nvidia(reasons=bits))["nv0"]["throttles"] == REASONS[bits]
    log = f"index, clocks_throttle_reasons.active\n0, 0x{bits:016X}\n".encode()
    assert rows("gpus", "monitor", "-", stdin=log)[0]["throttles"] == REASONS[bits]


def test_missing_symbols_cost_only_their_readings():
    has(
        gpus(nvidia("old_nvml", reasons=4))["nv0"],
        energy_j=None,
        sm_active_pct=None,
        memory_used_bytes=31 * GIB,
        temperature_c=61,
        throttles=["sw_power_cap"],
    )


@pytest.mark.parametrize(("fault", "state"), [("3", "ok"), ("hang", "stalled")])
def test_a_call_that_fails_or_hangs_costs_only_its_reading(fault, state):
    found = gpus(nvidia(fault=f"nvmlDeviceGetPowerUsage 0 {fault}"))
    has(found["nv0"], power_w=None, util_pct=93, clock_mhz=1980, state=state)
    has(found["nv1"], power_w=312.5, state="ok")


def test_a_gpu_that_cannot_be_opened_leaves_the_others_their_numbers():
    answer = ask("devices", env=nvidia(fault="nvmlDeviceGetHandleByIndex_v2 0 999"))
    assert [row["gpu"] for row in answer["tables"]["gpus"]] == ["nv1"]
    assert warning_counts(answer) == {"gpu_unreachable": 1}


def test_mig_instances():
    found = gpus(nvidia(mig=1))
    assert list(found) == ["nv0", "nv1", "nv1.mig0", "nv1.mig2"]
    has(found["nv1"], util_pct=None, power_w=312.5, parent=None)
    has(found["nv1.mig2"], util_pct=None, power_w=None, parent="nv1", memory_used_bytes=6 * GIB)
    has(gpus(nvidia(mig=1, sms=50))["nv1.mig2"], util_pct=86, sm_active_pct=50)


def test_nvidia_processes(tmp_path):
    write_tree(tmp_path, {"proc/4000069/comm": "py\x1b[2Jthon"})
    env = {**nvidia(), **tree_of(tmp_path)}
    found = rows("processes", "devices", env=env)
    assert len(found) == 71
    has(found[0], gpu="nv0", pid=4000069, name="py\x1b[2Jthon", memory_used_bytes=70 * 2**20)
    has(found[-2], pid=4000000, name=None, memory_used_bytes=2**20)
    has(found[-1], pid=3999999, memory_used_bytes=None)
    assert "\x1b" not in run("devices", env=env).stdout


def test_three_vendors_in_one_machine(tmp_path):
    add_card(tmp_path, 0, "amdgpu", {"gpu_busy_percent": 2}, address="0000:c0:00.0")
    add_card(tmp_path, 1, "i915", {"../gt_act_freq_mhz": 1300, HWMON + "temp1_input": 45000})
    add_card(tmp_path, 2, "amdgpu", {"gpu_busy_percent": 1, "product_name": '=MI300X, "OAM"'})
    add_card(tmp_path, "2-DP-1", "amdgpu", {})
    found = gpus({**nvidia(gpus=1), **tree_of(tmp_path)})
    assert list(found) == ["nv0", "amd0", "amd1", "intel0"]
    has(found["amd0"], util_pct=1, name="MI300X OAM")
    has(found["intel0"], clock_mhz=1300, temperature_c=45, util_pct=0, power_w=None)


def test_amd_falls_back_where_a_file_is_missing_unreadable_or_all_ones(tmp_path):
    files = {
        "gpu_busy_percent": 65535,
        "mem_info_vram_used": 2**64 - 1,
        "mem_info_vram_total": 192 * GIB,
        HWMON + "temp2_label": "junction",
        HWMON + "temp2_input": 47500,
        HWMON + "power1_average/is-a-folder": "",
        HWMON + "power1_input": 141000000,
        HWMON + "freq1_input": 2**32 - 1,
        HWMON + "freq2_input": "busy",
    }
    add_card(tmp_path, 0, "amdgpu", files)
    has(
        gpus(tree_of(tmp_path))["amd0"],
        util_pct=None,
        memory_used_bytes=None,
        memory_total_bytes=192 * GIB,
        temperature_c=47.5,
        power_w=141,
        clock_mhz=None,
        memory_clock_mhz=None,
        throttles=None,
    )


@pytest.mark.parametrize(("status", "state"), [("suspended", "asleep"), ("active", "stalled")])
def test_a_sleeping_gpu_is_not_read_and_a_file_that_hangs_costs_only_itself(
    tmp_path, status, state
):
    device = add_card(
        tmp_path, 0, "amdgpu", {"power/runtime_status": status, HWMON + "temp1_input": 40000}
    )
    os.mkfifo(device / "gpu_busy_percent")
    temperature = 40 if status == "active" else None
    has(gpus(tree_of(tmp_path))["amd0"], state=state, util_pct=None, temperature_c=temperature)


def from_metrics(tmp_path, table):
    add_card(tmp_path, 0, "amdgpu", {"gpu_metrics": table})
    return gpus(tree_of(tmp_path))["amd0"]


def test_real_gpu_metrics_agree_with_the_same_cards_hwmon(tmp_path):
    tree = capture("telemetry/amd-rx9070")
    table = (tree / "class/drm/card1/device/gpu_metrics").read_bytes()
    shutil.copytree(tree, tmp_path / "copy", ignore=shutil.ignore_patterns("gpu_metrics"))
    hwmon = gpus({"GPUSCOPE_SYSFS": tmp_path / "copy"})["amd0"]
    names = ["util_pct", "temperature_c", "power_w", "clock_mhz", "memory_clock_mhz"]
    assert all(hwmon[name] for name in names)
    has(from_metrics(tmp_path, table), **{name: hwmon[name] for name in names})


@pytest.mark.parametrize(
    ("name", "temperature", "power", "clock", "throttles"),
    [  # read off the bytes by the kernel's structs
        ("rx6900xt", 56, 36, 500, []),
        ("rx7600s", 53, 1, 1200, []),
        ("phoenix", 25, 3.401, 800, None),
        ("mangohud-gpu_metrics_apu", 81.75, 18.844, 1040, ["sw_power_cap"]),
    ],
)
def test_real_gpu_metrics(tmp_path, name, temperature, power, clock, throttles):
    row = from_metrics(tmp_path, capture(f"telemetry/amdgpu-gpu_metrics/{name}.bin").read_bytes())
    has(row, temperature_c=temperature, power_w=power, clock_mhz=clock, throttles=throttles)


def test_real_gpu_metrics_of_format_3(tmp_path):
    row = from_metrics(
        tmp_path, capture("telemetry/amdgpu-gpu_metrics/strixpoint.bin").read_bytes()
    )
    has(row, temperature_c=38.12, util_pct=3, power_w=9.839, throttles=[])
    assert 400 <= row["clock_mhz"] <= 2900  # the range of a Radeon 890M


def instinct_table(revision, power_residency=0):
    """gpu_metrics 1.4 to 1.8, with the kernel's members laid out by C's rules."""
    u16, u32, u64 = c.c_uint16, c.c_uint32, c.c_uint64
    members = [
        ("size", u16, True),
        ("version", c.c_uint8 * 2, True),
        ("temperatures", u16 * 3, True),
        ("power", u16, True),
        ("activities", u16 * 2, True),
        ("video", u16 * 4, revision <= 5),
        ("jpeg", u16 * 32, revision == 5),
        ("bandwidth", u64, revision >= 7),
        ("energy", u64, True),
        ("time", u64, True),
        ("throttle", u32, revision <= 5),
        ("cycles_and_residencies", u32 * 6, revision >= 6),
        ("lock", u32, True),
        ("links", u16 * 4, True),
        ("activity_sums", u32 * 2, True),
        ("pcie", u64 * 5, True),
        ("naks", u32 * 2, revision >= 5),
        ("xgmi", u64 * 16, True),
        ("xgmi_status_and_padding", u16 * 9, revision >= 7),
        ("firmware_time", u64, True),
        ("clocks", u16 * 20, True),
        ("memory_clock", u16, True),
    ]

    class Table(c.Structure):
        _fields_ = [(name, kind) for name, kind, present in members if present]

    table = Table(c.sizeof(Table), (1, revision), (71, 50, 40), 650, (99, 33), energy=5 << 16)
    table.clocks[0], table.memory_clock = 2100, 1300
    if revision >= 6:
        table.cycles_and_residencies[2] = power_residency
    return bytes(table)


@pytest.mark.parametrize("revision", range(4, 9))
def test_instinct_gpu_metrics(tmp_path, revision):
    row = from_metrics(tmp_path, instinct_table(revision))
    has(row, temperature_c=71, power_w=650, util_pct=99, memory_util_pct=33, energy_j=5)
    has(row, clock_mhz=2100, memory_clock_mhz=1300)


def tagged_table(*entries):
    """gpu_metrics 1.9, from an id, a struct code and the values of each entry."""
    body = struct.pack("<I", len(entries))
    for number, code, *values in entries:
        tag = 1 << 24 | "BbHhIiQq".index(code) << 20 | number << 10 | len(values)
        body += struct.pack(f"<Q{len(values)}{code}", tag, *values)
    return struct.pack("<HBB", len(body) + 4, 1, 9) + body


def test_tagged_gpu_metrics(tmp_path):
    table = tagged_table(
        (900, "B", 1, 2, 3),
        (3, "H", 650),
        (1, "H", 50),
        (0, "H", 71),
        (7, "Q", 5 << 16),
        (4, "I", 99),
        (5, "H", 0xFFFF),
        (33, "H", 2100, 2000),
        (37, "H", 1300),
    )
    row = from_metrics(tmp_path, table)
    has(row, temperature_c=71, power_w=650, util_pct=99, memory_util_pct=None, energy_j=5)
    has(row, clock_mhz=2100, memory_clock_mhz=1300)
    has(from_metrics(tmp_path, table[:-1]), clock_mhz=2100, memory_clock_mhz=None)


@pytest.mark.parametrize(("label", "used", "total"), [("vddnb", 21, 68), ("vddmem", 1, 4)])
def test_only_an_apus_memory_includes_its_share_of_the_systems(tmp_path, label, used, total):
    sizes = {"vram_used": 1, "vram_total": 4, "gtt_used": 20, "gtt_total": 64}
    files = {f"mem_info_{name}": size * GIB for name, size in sizes.items()}
    add_card(tmp_path, 0, "amdgpu", {**files, HWMON + "in1_label": label})
    lines = {"pdev": "0000:00:00.0", "client-id": 1, "memory-vram": "1024 MiB"}
    add_client(tmp_path, 10, 3, {**lines, "memory-gtt": "20480 MiB"})
    tables = ask("devices", env={**nvidia(gpus=0), **tree_of(tmp_path)})["tables"]
    has(tables["gpus"][0], memory_used_bytes=used * GIB, memory_total_bytes=total * GIB)
    has(tables["processes"][0], memory_used_bytes=used * GIB)


def add_kfd(root, nodes, processes):
    """Each node is a gpu_id, a PCI bus and a partition's number, with 4 XCCs."""
    files = {}
    for place, (gpu_id, bus, number) in enumerate([(0, 0, 0), *nodes]):
        folder = f"topology/nodes/{place}/"
        files[folder + "gpu_id"] = gpu_id
        files[folder + "properties"] = f"location_id {bus << 8 | number}\ndomain 0\nnum_xcc 4"
        files[folder + "mem_banks/0/properties"] = f"heap_type 1\nsize_in_bytes {96 * GIB}"
    files |= {f"proc/{pid}/vram_{gpu_id}": size for pid, gpu_id, size in processes}
    write_tree(root / "sys/class/kfd/kfd", files)


def processes_of(root):
    found = rows("processes", "devices", env={**nvidia(gpus=0), **tree_of(root)})
    return [(row["gpu"], row["pid"], row["memory_used_bytes"]) for row in found]


def test_compute_processes_are_listed_once_where_they_hold_memory(tmp_path):
    for bus in (1, 2):
        add_card(tmp_path, bus, "amdgpu", {"current_compute_partition": "SPX"})
    held = [(10, 501, 3 * GIB), (10, 777, 0), (11, 777, GIB)]
    add_kfd(tmp_path, [(777, 2, 0), (501, 1, 0)], held)
    add_client(tmp_path, 10, 3, {"pdev": "0000:01:00.0", "client-id": 1, "memory-vram": "3072 MiB"})
    assert processes_of(tmp_path) == [("amd0", 10, 3 * GIB), ("amd1", 11, GIB)]


def partitioned_table(revision):
    """The first of two partitions has XCCs at 100%, and the second at 10% to 40%."""
    busy, clocks = [100] * 4 + [10, 20, 30, 40], [2100] * 4 + [900] * 4
    if revision == 9:
        return tagged_table((4, "H", 62), (33, "H", *clocks), (40, "I", *busy))

    class Partition(c.Structure):
        _fields_ = [
            ("busy", c.c_uint32 * 8),
            ("jpeg_and_video", c.c_uint16 * (44 if revision == 8 else 36)),
            ("sums", c.c_uint64 * {6: 8, 7: 16, 8: 40}[revision]),
        ]

    table = bytearray(instinct_table(revision))
    struct.pack_into("<8H", table, table.index(struct.pack("<H", 2100)), *clocks)
    table += b"".join(bytes(Partition((*part, *[2**32 - 1] * 4))) for part in (busy[:4], busy[4:]))
    return struct.pack("<H", len(table)) + table[2:]


@pytest.mark.parametrize("revision", range(6, 10))
def test_mi300_partitions(tmp_path, revision):
    files = {"current_compute_partition": "DPX", "gpu_metrics": partitioned_table(revision)}
    add_card(tmp_path, 1, "amdgpu", files)
    add_card(tmp_path, 2, "amdgpu", {})
    add_kfd(
        tmp_path, [(502, 1, 1), (501, 1, 0)], [(10, 501, 2 * GIB), (11, 501, GIB), (11, 502, 0)]
    )
    found = gpus({**nvidia(gpus=0), **tree_of(tmp_path)})
    assert list(found) == ["amd0", "amd0.xcp0", "amd0.xcp1", "amd1"]
    has(found["amd0.xcp0"], util_pct=100, clock_mhz=2100, memory_used_bytes=3 * GIB, parent="amd0")
    has(found["amd0.xcp1"], util_pct=25, clock_mhz=900, memory_used_bytes=0, power_w=None)
    has(found["amd0.xcp1"], memory_total_bytes=96 * GIB)
    assert processes_of(tmp_path) == [("amd0.xcp0", 10, 2 * GIB), ("amd0.xcp0", 11, GIB)]


def test_gpu_metrics_are_trusted_only_as_far_as_their_header_goes(tmp_path):
    table = instinct_table(7)
    has(from_metrics(tmp_path, b"\x0c\x00" + table[2:]), power_w=650, util_pct=None)
    has(from_metrics(tmp_path, table[:3] + b"\x63" + table[4:]), power_w=None, state="ok")


def test_what_changes_between_samples(tmp_path):
    amd = add_card(tmp_path, 0, "amdgpu", {"gpu_metrics": instinct_table(7)})
    throttle = "tile0/gt0/freq0/throttle/"
    files = {HWMON + "energy1_input": 0, throttle + "status": 1, throttle + "reason_pl2": 1}
    intel = add_card(tmp_path, 1, "xe", files)

    def client(busy, total):
        lines = {"client-id": 7, "pdev": "0000:01:00.0", "cycles-ccs": busy}
        add_client(tmp_path, 10, 3, {**lines, "total-cycles-ccs": total})

    client(0, 0)
    log = tmp_path / "log.jsonl"
    with running("monitor", "--interval=50ms", "--output", log, env=tree_of(tmp_path)):
        wait_for(lambda: line_count(log))
        write_tree(amd, {"gpu_metrics": instinct_table(7, power_residency=9)})
        write_tree(intel, {HWMON + "energy1_input": 3000000})
        client(600, 1000)
        seen = line_count(log)
        wait_for(lambda: line_count(log) > seen + 8)
        shutil.rmtree(amd)
        wait_for(lambda: '"lost"' in log.read_text())
    samples = [json.loads(line) for line in log.read_text().splitlines()]
    amds, intels = ([row for row in samples if row["gpu"] == gpu] for gpu in ("amd0", "intel0"))
    assert [row["throttles"] for row in amds].count(["sw_power_cap"]) == 1
    assert {row["util_pct"] for row in intels} == {None, 60}
    assert intels[-1]["energy_j"] == 3 and intels[-1]["throttles"] == ["sw_power_cap"]
    assert 0.1 < max(row["power_w"] or 0 for row in intels) <= 3 / 0.02


def test_drm_clients_count_once(tmp_path):
    add_card(tmp_path, 0, "amdgpu", {})
    mine = {"pdev": "0000:00:00.0", "memory-gtt": "7 KiB"}
    add_client(tmp_path, 10, 3, {**mine, "client-id": 1, "memory-vram": "100 KiB"})
    add_client(tmp_path, 10, 4, {**mine, "client-id": 1, "memory-vram": "100 KiB"})
    add_client(tmp_path, 10, 5, {**mine, "client-id": 2, "memory-vram": "2 MiB"})
    add_client(tmp_path, 11, 3, {**mine, "client-id": 1, "memory-vram": "100 KiB"})
    add_client(tmp_path, 12, 3, {"pdev": "0000:07:00.0", "client-id": 3, "memory-vram": "1 MiB"})
    found = [
        row for row in rows("processes", "devices", env=tree_of(tmp_path)) if "amd" in row["gpu"]
    ]
    assert found == [
        {"gpu": "amd0", "pid": 10, "name": "trainer", "memory_used_bytes": 2148 * 1024}
    ]


def test_intel_memory_is_that_of_its_clients(tmp_path):
    add_card(tmp_path, 0, "xe", {"tile0/physical_vram_size_bytes": 12 * GIB})
    has(gpus(tree_of(tmp_path))["intel0"], memory_used_bytes=None, memory_total_bytes=12 * GIB)
    for pid, size in ((10, "3 MiB"), (11, "1024 KiB")):
        lines = {"pdev": "0000:00:00.0", "client-id": pid, "resident-gtt": "9 MiB"}
        add_client(tmp_path, pid, 3, {**lines, "resident-vram0": size})
    has(gpus(tree_of(tmp_path))["intel0"], memory_used_bytes=4 * 2**20)


def test_many_gpus_that_hang_at_once_still_give_their_other_readings(tmp_path):
    for number in range(9):
        device = add_card(tmp_path, number, "amdgpu", {HWMON + "temp1_input": 1000 * number})
        os.mkfifo(device / "gpu_busy_percent")
    found = gpus({**nvidia(gpus=0), **tree_of(tmp_path)}).values()
    assert [(row["state"], row["temperature_c"]) for row in found] == [
        ("stalled", number) for number in range(9)
    ]
