"""Writes each fuzz target's seeds and dictionary: seed.py FOLDER TARGET..."""

import gzip
import hashlib
import json
import re
import sys
import tempfile
from pathlib import Path

import code_objects
import cubins
import cupti_logs
import ncu_reports
import rocm_files
import specimens
import test_ncu_csv
import test_proton
import test_rocprof_compute
import test_source
import test_stages
import tracegen
from format_specimens import SPECIMENS
from harness import ROOT, SHARED

PIECE_BYTES = 6000
# The string constants in these sources make a target's dictionary.
READERS = {
    "kineto": "kineto",
    "json": "kineto",
    "ncu_csv": "ncu",
    "rocm_csv": "rocm",
    "rocpd": "rocm",
    "nsys": "nsys",
    "proton": "proton",
    "code_object": "code_object",
    "stage_log": "stage_log",
    "telemetry": "telemetry",
    "xplane": "xla",
    "xla_json": "xla",
    **{name: name for name in ("rocprofv3_json", "pftrace", "rocprof_json", "rpd")},
    **{name: name for name in ("nsys_stats", "unitrace", "memory_snapshot")},
}
NUMBERS = ["9223372036854775807", "-9223372036854775808", "4611686018427387903", "1e308", "nan"]


def real(*patterns):
    """The starts of real captures, where there are any."""
    paths = [path for pattern in patterns for path in sorted(SHARED.glob(f"captures/{pattern}"))]
    return [path.read_bytes()[:PIECE_BYTES] for path in paths if path.is_file()]


def written_by(write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        return [path.read_bytes() for path in sorted(Path(folder).iterdir())]


def windows(trace, length=24, count=5):
    """Short traces, each of events that lie near each other in time."""
    header = json.loads(trace)
    events = sorted(header.pop("traceEvents"), key=lambda event: float(event.get("ts", 0)))
    header = {"deviceProperties": header.get("deviceProperties", [])[:1]}
    events = [event for event in events if event["ph"] in "Xi"]
    starts = range(0, len(events), len(events) // count + 1)
    return [specimens.as_trace(events[start : start + length], **header) for start in starts]


def timeline():
    settings = tracegen.Settings(steps=1, layers=1, ranks=2, stacks=False, memory=False)
    traces = written_by(lambda folder: tracegen.write(folder / "trace.json", settings))
    names = ("a100-event-sync", "mi250-rocm6", "mi300-torch-compile")
    paths = [SHARED / f"captures/kineto/{name}.json.gz" for name in names]
    traces += [gzip.decompress(path.read_bytes()) for path in paths if path.exists()]
    return [
        specimens.trace(1),
        specimens.trace(4),
        *(part for each in traces for part in windows(each)),
    ]


def kineto():
    plain = specimens.trace(1)
    return [plain, gzip.compress(plain), specimens.zstd(plain), *real("damaged/*.json*")]


def rocm_csv():
    def write(folder):
        rocm_files.write_csv_set(folder, specimens.rocm_run())
        rocm_files.write_v1_results(folder / "results.csv", specimens.rocm_run())

    return written_by(write) + real("rocm/*/*.csv")


def ncu_csv():
    launch = [("gpu__time_duration.sum", "us", "1,234.50"), ("launch__grid_size", "", "128")]
    pages = [test_ncu_csv.details_page(launch), test_ncu_csv.raw_page(launch, launch)]
    return [page.encode() for page in pages] + real("ncu/*.csv")


def code_object():
    notes = code_objects.notes_text([code_objects.kernel("scale")]).encode()
    return [*specimens.code_objects().values(), notes, *real("d4r/metadata/*")]


def stage_log():
    log = test_stages.launch() + test_stages.stage("upload", 1.5) + test_stages.launch(phase="prep")
    return [log.encode(), *real("d4r/logs/*")]


def telemetry():
    logs = real("telemetry/nvidia-smi*", "telemetry/nvidia-smi*/*", "telemetry/*/*.bin")
    return [(ROOT / "examples/gpus.csv").read_bytes()[:PIECE_BYTES], *logs]


def btree():
    long_record = "insert into StringIds values (99, printf('%.2000c', 'x'))"
    return [specimens.nsys_export(60, long_record), specimens.rocpd()]


def generated(*names):
    return lambda: [SPECIMENS[name](rounds) for name in names for rounds in (1, 2)]


SEEDS = {
    "btree": btree,
    "code_object": code_object,
    "cubin": lambda: [cubins.sampled_launch().cubin, *(f() for f in test_source.FATBINS.values())],
    "rocprof_compute": lambda: written_by(test_rocprof_compute.write_wide) + real("*/*/pmc_perf.*"),
    "csv": lambda: rocm_csv() + ncu_csv(),
    "cupti_log": lambda: [cupti_logs.log(*cupti_logs.one_of_each())],
    "json": lambda: [specimens.trace(1), test_proton.TREE, *real("damaged/*.json")],
    "kernel_spelling": lambda: [b"void a::(anonymous namespace)::k<float, (bool)1, 4u>(T1 *)"],
    "kineto": kineto,
    "ncu_csv": ncu_csv,
    "ncu_report": lambda: [
        b"".join(specimens.ncu_pieces()),
        b"".join(ncu_reports.pieces(cubins.sampled_launch())),
        *real("ncu/*.ncu-rep*"),
    ],
    "nsys": lambda: [specimens.nsys_export()],
    "opencl_log": lambda: [specimens.opencl_log()],
    "proton": lambda: [test_proton.TREE, *real("proton/*")],
    "repeats": lambda: [b"xy" + b"abcde" * 8 + b"z", (b"x" + b"abcd" * 7 + b"yz") * 4],
    "rocm_csv": rocm_csv,
    "rocpd": lambda: [specimens.rocpd()],
    "saved": lambda: [bytes(range(start, start + 60)) for start in range(0, 190, 19)],
    "stage_log": stage_log,
    "telemetry": telemetry,
    "timeline": timeline,
    "xplane": generated("host.xplane.pb"),
    "xla_json": generated("host.trace.json"),
    "rocprofv3_json": generated("1_results.json"),
    "pftrace": generated("1_results.pftrace"),
    "rocprof_json": generated("results.json"),
    "rpd": generated("trace.rpd"),
    "nsys_stats": generated("cuda_gpu_trace.csv", "stats.csv"),
    "unitrace": generated("timeline.txt", "timing.txt"),
    "memory_snapshot": generated("memory.pickle"),
}


def dictionary(target):
    words = set(NUMBERS)
    for source in ROOT.glob(f"src/read/{READERS[target]}/*") if target in READERS else ():
        code = re.sub(r"#include.*", "", source.read_text())
        words.update(re.findall(r'"([\w.][\w .:()\[\]-]{1,38})"', code, re.ASCII))
    return "".join(f'"{word}"\n' for word in sorted(words))


def main(folder, *targets):
    for target in targets:
        corpus = Path(folder) / target / "corpus"
        corpus.mkdir(parents=True, exist_ok=True)
        for seed in SEEDS[target]():
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        corpus.with_name("dictionary").write_text(dictionary(target))


if __name__ == "__main__":
    main(*sys.argv[1:])
