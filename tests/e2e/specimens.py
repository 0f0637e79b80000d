"""A small generated capture in each format: what is cut, starved of memory, and fuzzed."""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import code_objects as objects
import ncu_reports as ncu
import rocm_files as rocm
import test_opencl_log as opencl
from scene import Scene

GEMM = "_Z4gemmPf"


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


def as_trace(events, **header):
    """With an event a line and no spaces, as fuzz_timeline.c needs."""
    lines = [json.dumps(part, separators=(",", ":")) for part in (header, *events)]
    start = lines[0][:-1] + "," * bool(header) + '"traceEvents":[\n'
    return (start + ",\n".join(lines[1:]) + "\n]}").encode()


def add_step(scene, number):
    at = 400 * number
    shape = {"grid": [64, 2, 1], "block": [256, 1, 1], "registers per thread": 96}
    shape |= {"shared memory": 4096}
    product = {"Input Dims": [[512, 64], [64, 128]], "Input type": ["float", "float"]}
    reduction = {"Collective name": "allreduce", "Group size": 2, "In msg nelems": 4096}
    reduction |= {"Out msg nelems": 4096, "dtype": "Float", "Process Group Name": "0"}

    def wait(kind, name, start, end, **arguments):
        call = scene.call(name, at + start, at + end)
        scene.work("cuda_sync", kind, at + start, at + end, call, **arguments)

    scene.region(f"ProfilerStep#{number}", at, at + 400)
    scene.frame("train.py(7): step", at + 1, at + 390)
    scene.frame("nn.Module: Linear_0", at + 2, at + 60)
    scene.region("forward", at + 3, at + 50)
    scene.add("cpu_op", "aten::mm", at + 5, at + 30, **product, **{"Sequence number": number})
    scene.memory(at + 6, 4096, 512, 512)
    scene.kernel(GEMM, at + 20, at + 90, scene.launch(at + 10), **shape)
    record = scene.call("cudaEventRecord", at + 62, at + 63)
    awaited = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": record}
    wait("Stream Wait Event", "cudaStreamWaitEvent", 64, 66, stream=9, **awaited)
    call = scene.launch(at + 70)
    scene.kernel("ncclDevKernel_AllReduce", at + 91, at + 150, call, stream=9, **reduction)
    call = scene.call("cudaMemcpyAsync", at + 80, at + 170)
    scene.copy("HtoD (Pageable -> Device)", at + 155, at + 168, 1 << 20, call)
    call = scene.call("cudaGraphLaunch", at + 200, at + 205)
    for start in (210, 215):
        scene.kernel("elementwise_kernel", at + start, at + start + 3, call, **{"graph id": 1})
    wait("Stream Sync", "cudaStreamSynchronize", 206, 220)
    scene.call("cudaFree", at + 230, at + 300)
    scene.memory(at + 231, 4096, -512, 0)


def trace(steps=3, rank=0):
    """Training steps that hold one of each kind of event."""
    scene = Scene(None)
    for number in range(steps):
        add_step(scene, number)
    gpu = {"id": 0, "name": "NVIDIA A100-SXM4-40GB", "computeMajor": 8, "computeMinor": 0}
    gpu |= {"numSms": 108, "warpSize": 32, "maxThreadsPerMultiprocessor": 2048}
    gpu |= {"regsPerMultiprocessor": 65536, "sharedMemPerMultiprocessor": 167936}
    return as_trace(scene.events, deviceProperties=[gpu], distributedInfo={"rank": rank})


def database_from(write):
    """The bytes of the database that `write(path)` makes, in the smallest pages."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "database"
        write(path)
        with closing(sqlite3.connect(path)) as database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA page_size = 512; VACUUM")
        return path.read_bytes()


NSYS_EXPORT = """
PRAGMA synchronous = OFF;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
INSERT INTO StringIds VALUES (1, 'gemm(float*)'), (2, 'cudaLaunchKernel_v7000'), (3, 'main');
CREATE TEMP TABLE e AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {})
  SELECT i * 100000 AS start, i * 100000 + 7000 AS end, 9 << 24 AS globalPid, 0 AS deviceId,
         7 AS streamId, i AS correlationId FROM n;
CREATE TABLE NVTX_EVENTS AS SELECT start - 9000 AS start, end, 9 << 24 | 9 AS globalTid,
  59 AS eventType, 'aten::mm, seq = 1, sizes = [[8, 4], [4, 2]]' AS text FROM e;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT start - 5000 AS start, start AS end,
  9 << 24 | 9 AS globalTid, correlationId, 2 AS nameId FROM e;
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS SELECT *, 4096 AS bytes, 1 AS copyKind FROM e LIMIT 1;
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT AS SELECT *, 1 AS eventId FROM e LIMIT 1;
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS SELECT *, 1 AS eventId, 2 AS syncType
  FROM e LIMIT 1;
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS AS SELECT *, 64 AS address, 512 AS bytes, 2 AS memKind,
  correlationId % 2 AS memoryOperationType FROM e LIMIT 3;
CREATE TABLE ThreadNames AS SELECT 9 << 24 | 9 AS globalTid, 3 AS nameId;
CREATE TABLE TARGET_INFO_GPU AS SELECT 0 AS id, 'Generated A100' AS name, 8 AS computeMajor,
  0 AS computeMinor, 108 AS smCount, 32 AS threadsPerWarp, 64 AS maxWarpsPerSm,
  32 AS maxBlocksPerSm, 65536 AS maxRegistersPerSm, 167936 AS maxShmemPerSm;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT *, 1 AS demangledName, 640 AS gridX, 1 AS gridY,
  1 AS gridZ, 256 AS blockX, 1 AS blockY, 1 AS blockZ, 96 AS registersPerThread,
  1024 AS staticSharedMemory, 0 AS dynamicSharedMemory FROM e;
"""


def nsys_export(launches=6, more_sql=""):
    def write(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(NSYS_EXPORT.format(launches) + more_sql)

    return database_from(write)


def rocm_run():
    return rocm.with_counters(rocm.generate_run(rounds=2), SQ_WAVES=64, GRBM_GUI_ACTIVE=9000)


def rocpd():
    return database_from(lambda path: rocm.write_rocpd(path, rocm_run()))


def ncu_pieces():
    """A report's start, and then a block for each of three launches."""
    metrics = ncu.loads(30, 80) | ncu.resources(64, 1024)
    metrics["pmsampling:dram__read_throughput" + ncu.OF_PEAK] = ncu.series(1000, 100, [1, 50, 9])
    rules = (ncu.Rule("Bottleneck", "Memory is busier.", 12.5),)
    return ncu.pieces(
        ncu.Launch(metrics=metrics, pushed=("forward",), spans=("epoch",), rules=rules),
        ncu.Launch("scale(float *)", 2000, ncu.loads(90, 10)),
        ncu.Launch(kind="range"),
    )


def opencl_log():
    pairs = [opencl.launch(1000 * i, 1000 * i + 10) + opencl.done(i, 1, 5, 9) for i in range(3)]
    return opencl.log(*pairs)


def code_objects():
    """By name: a code object, and each way to pack it."""
    kernels = [objects.kernel(GEMM, vgpr_spill_count=3), objects.kernel("scale")]
    code = objects.code_object(kernels)
    bundle = objects.bundle(gfx942=code, gfx1201=objects.code_object(kernels, "gfx1201"))
    return {
        "code_object": code,
        "bundle": bundle,
        "zlib_bundle": objects.compressed(bundle, 1, "zlib"),
        "zstd_bundle": objects.compressed(bundle, 3, "zstd"),
        "linux_program": objects.linux_program(bundle),
        "windows_program": objects.windows_program(bundle),
    }


def saved_profile():
    fixture = Path(__file__).parents[1] / "fixtures" / "version1.gpuscope.gz"
    return gzip.decompress(fixture.read_bytes())
