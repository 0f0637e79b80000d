"""A small generated capture of each kind, and questions that bring out every table."""

import gzip

import snapshots
import tracegen
from code_objects import code_object, kernel
from cubins import sampled_launch
from harness import ROOT
from ncu_reports import OF_PEAK, Instances, Launch, Rule, loads, resources, series, write_report
from questions import questions
from rocm_files import GEMM, generate_run, with_counters, write_csv_set, write_rocpd
from scene import Scene
from test_proton import TREE
from test_stages import launch, stage
from tracegen.serving import Serving, write_run

EXAMPLES = ROOT / "examples"
VARIANTS = [
    *(["kernels", "--by", by] for by in ("family", "config")),
    *(["ops", "--by", by] for by in ("shape", "module", "source")),
    ["regions", "--tree"],
    ["gaps", "--after", "re:.", "--before", "re:."],
    ["graphs", "--graph", "1"],
    ["timeline", "--busiest", "1ms"],
    ["inspect", "re:."],
    ["inspect", "re:.", "--pick", "1"],
    ["metrics", "--instances"],
    ["pm", "--samples"],
    ["critical-path", "--chain"],
    ["whatif", "--no-sync", "--graphs"],
]


def write_counters(folder):
    stall = "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio"
    metrics = loads(20, 80, dram__throughput=80) | resources(128) | {stall: 4.0}
    metrics["pmsampling:dramc__read_throughput" + OF_PEAK] = series(10**9, 1000, [0, 50, 50, 0])
    metrics["sass__inst_executed_per_opcode"] = Instances([("FADD", 3)], 3)
    rule = Rule("Occupancy", "Use fewer registers.", 20)
    return write_report(folder, Launch(metrics=metrics, rules=(rule,)))


def write_graphs(folder):
    scene = Scene(folder / "graphs.json")
    for start in range(0, 300, 100):
        call = scene.call("cudaGraphLaunch", start, start + 5)
        scene.kernel("gemm", start + 10, start + 30, call)
        scene.kernel("softmax", start + 40, start + 50, call)
    return scene.write()


def write_stages(folder):
    folder.mkdir()
    (folder / "a.log").write_text(launch() * 3 + stage("copy", 1) * 3)
    (folder / "a.hsaco").write_bytes(code_object([kernel("blur")]))
    return folder


def write_samples(folder):
    """Each capture's path by its kind."""
    run = with_counters(generate_run(), TCC_HIT_sum=3, TCC_MISS_sum=1)
    for name in ("rocm", "amd"):
        (folder / name).mkdir()
    write_csv_set(folder / "rocm", run)
    write_rocpd(folder / "amd/results.db", run)
    (folder / "amd/a.hsaco").write_bytes(code_object([kernel(GEMM)]))
    (folder / "a.hatchet").write_bytes(TREE)
    job = tracegen.Settings(layers=1, ranks=3, straggler=1, fault="allocator_churn")
    tracegen.write_job(folder / "job", job)
    whole = gzip.decompress((EXAMPLES / "training.json.gz").read_bytes())
    (folder / "cut.json").write_bytes(whole[: len(whole) // 2])
    write_run(folder / "serving.json", Serving(layers=4, requests=2, new_tokens=3))
    (folder / "memory.pickle").write_bytes(snapshots.generate())
    return {
        "serving": folder / "serving.json",
        "snapshot": folder / "memory.pickle",
        "source": write_report(folder, sampled_launch(), name="source.ncu-rep"),
        "trace": EXAMPLES / "training.json.gz",
        "cut": folder / "cut.json",
        "job": folder / "job",
        "graphs": write_graphs(folder),
        "counters": write_counters(folder),
        "rocm": folder / "rocm",
        "amd": folder / "amd",
        "proton": folder / "a.hatchet",
        "stages": write_stages(folder / "stages"),
    }


def every_question(capture):
    """Whole command lines. A verb may refuse a capture that lacks what it needs."""
    asked = [*questions(capture), *VARIANTS, ["stages"], ["resources"]]
    asked.append(["diff", "--fail-above", "5%", "--metric", "re:.", capture])
    return [[*question, capture] for question in asked]
