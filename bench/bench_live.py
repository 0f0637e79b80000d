"""What `monitor` costs, on stand-in GPUs: so it is our own cost, without any driver's."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from harness import BINARY, ROOT, measure, peer, report

GPUS, INTERVAL, SECONDS = 8, 0.1, 15
SAMPLES = 1_000_000

# The files of one card, from its device folder.
HWMON = "hwmon/hwmon0/"
AMD_FILES = {
    "gpu_metrics": "\x78\x01\x01\x07" + "\x01" * 372,
    "gpu_busy_percent": "90",
    "mem_busy_percent": "40",
    "mem_info_vram_used": "1000000000",
    "mem_info_vram_total": "8000000000",
    HWMON + "temp1_input": "60000",
    HWMON + "power1_average": "300000000",
    HWMON + "power1_cap": "700000000",
    HWMON + "freq1_input": "2100000000",
    HWMON + "freq2_input": "1300000000",
}
XE_FILES = {
    "tile0/gt0/freq0/act_freq": "2400",
    "tile0/gt0/freq0/throttle/status": "0",
    HWMON + "temp2_input": "60000",
    HWMON + "energy1_input": "300000000",
    HWMON + "power1_max": "200000000",
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


def nvidia_machine(root: Path, gpus: int) -> dict[str, str]:
    headers = peer("cuda-nvml-dev/targets/*/include")
    flags = ["-O2", "-shared", "-fPIC", f"-I{headers}", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    source = ROOT / "tests" / "live" / "standin_nvml.c"
    subprocess.run(["cc", *flags, source, "-o", root / "libnvidia-ml.so.1"], check=True)
    return {
        "LD_LIBRARY_PATH": str(root),
        "GPUSCOPE_SYSFS": str(root),
        "STANDIN_GPUS": str(gpus),
        "STANDIN_SMS": "60",
    }


def drm_machine(root: Path, driver: str, files: Mapping[str, str]) -> dict[str, str]:
    """Each card has one client, among 300 processes of 20 descriptors."""
    for card in range(GPUS):
        uevent = f"DRIVER={driver}\nPCI_SLOT_NAME=0000:0{card}:00.0"
        for name, text in {"uevent": uevent, "power/runtime_status": "active", **files}.items():
            write(root / f"sys/class/drm/card{card}/device" / name, text)
    for number in range(300):
        process = root / "proc" / str(5_000_000 + number)
        (process / "fd").mkdir(parents=True)
        for descriptor in range(20):
            is_client = number < GPUS and descriptor == 3
            client = (
                f"drm-client-id:\t{number}\ndrm-pdev:\t0000:0{number}:00.0\n"
                "drm-resident-vram0:\t9 MiB\ndrm-cycles-ccs:\t1\ndrm-total-cycles-ccs:\t2"
            )
            write(process / f"fdinfo/{descriptor}", client if is_client else "pos:\t0")
            target = "/dev/dri/renderD128" if is_client else "/dev/null"
            (process / f"fd/{descriptor}").symlink_to(target)
    return {"GPUSCOPE_SYSFS": str(root / "sys"), "GPUSCOPE_PROCFS": str(root / "proc")}


@contextmanager
def monitoring(env: Mapping[str, str], interval: float, log: Path) -> Iterator[Path]:
    """Gives the /proc folder of a monitor that has taken its first samples."""
    words = ["monitor", "--interval", str(interval), "--duration", "30m", "--output", str(log)]
    with subprocess.Popen(
        [BINARY, *words],
        env={**os.environ, **env},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            while not log.exists() or log.stat().st_size == 0:
                if process.poll() is not None:
                    raise RuntimeError(f"monitor ended with status {process.returncode}")
                time.sleep(0.05)
            yield Path("/proc", str(process.pid))
        finally:
            process.terminate()


def cpu_seconds(process: Path) -> float:
    threads = process.glob("task/*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def peak_mb(process: Path) -> float:
    return int((process / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def drift_ms(log: Path) -> float:
    """How much later the last samples are than the first, against a grid of intervals."""
    stamps = sorted({line.split("Z,")[0] for line in log.read_text().splitlines()[1:]})
    times = [datetime.fromisoformat(stamp).timestamp() for stamp in stamps]
    lateness = [moment - tick * INTERVAL for tick, moment in enumerate(times)]
    return abs(statistics.median(lateness[-20:]) - statistics.median(lateness[:20])) * 1000


def steady_cost(vendor: str, env: Mapping[str, str], log: Path) -> None:
    with monitoring(env, INTERVAL, log) as process:
        before = cpu_seconds(process)
        time.sleep(SECONDS)
        share, memory = (cpu_seconds(process) - before) / SECONDS * 100, peak_mb(process)
    what = f"monitor, {GPUS} stand-in {vendor} GPUs at {1 / INTERVAL:g} Hz"
    detail = f"over {SECONDS} s, writing a log"
    report(f"{what}: share of a core", share, "%", 0.5, most=True, detail=detail)
    report(f"{what}: memory", memory, " MB", 10, most=True, detail=detail)


def memory_growth(env: Mapping[str, str], log: Path) -> None:
    peaks = []
    with monitoring(env, 0.001, log) as process, log.open("rb") as stream:
        samples = -1
        for goal in (SAMPLES // 20, SAMPLES):
            while samples < goal:
                time.sleep(0.1)
                samples += stream.read().count(b"\n")
            peaks.append(peak_mb(process))
    detail = f"{peaks[0]:.2f} MB after the first twentieth, {peaks[1]:.2f} MB at the end"
    what = "monitor: growth of memory over a million samples"
    report(what, peaks[1] - peaks[0], " MB", 0.5, most=True, detail=detail)
    reading = measure([BINARY, "monitor", log], runs=1)
    what = "monitor LOG: memory for a million samples"
    detail = f"{log.stat().st_size / 1e6:.0f} MB of CSV in {reading.seconds:.2g} s"
    report(what, reading.peak_mb, " MB", 10, most=True, detail=detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        hopper = nvidia_machine(root, GPUS)
        steady_cost("NVIDIA", hopper, root / "nvidia.csv")
        steady_cost("NVIDIA (no GPM)", {**hopper, "STANDIN_SMS": "-1"}, root / "older.csv")
        steady_cost("AMD", drm_machine(root / "amd", "amdgpu", AMD_FILES), root / "amd.csv")
        steady_cost("Intel", drm_machine(root / "intel", "xe", XE_FILES), root / "intel.csv")
        detail = f"the last samples against the first, over {SECONDS} s"
        report("monitor: drift", drift_ms(root / "nvidia.csv"), " ms", 1, most=True, detail=detail)
        memory_growth(nvidia_machine(root, 64), root / "million.csv")
