"""`layers` at two sizes, and `flops` with the origins of a real graph."""

import json
import subprocess
import sys
from pathlib import Path

from bench_reading import ours
from harness import INPUTS, ROOT, measure, real_capture, report


def served(requests: int) -> Path:
    """Without annotations or graphs, all of it is one sequence: the hardest case."""
    folder = INPUTS / f"serving-{requests}"
    if not (folder / "done").exists():
        options = ["--requests", str(requests), "--layers=32", "--engine=none", "--graphs=none"]
        command = [sys.executable, "-m", "tracegen.serving", str(folder), *options]
        subprocess.run(command, check=True, cwd=ROOT / "tools")
        (folder / "done").touch()
    return folder / "run.json"


def answer(command: list[str | Path], table: str) -> list[dict[str, float]]:
    output = subprocess.check_output([*command, "--format", "json"])
    return list(json.loads(output)["tables"][table])


def main() -> None:
    costs, details = [], []
    for trace in (served(40), served(320)):
        launches = sum(row["launches"] for row in answer([*ours("kernels", trace)], "kernels"))
        layers, ops = measure(ours("layers", trace)), measure(ours("ops", trace))
        costs.append(layers.cpu_seconds / launches)
        details.append(
            f"{launches:,} launches: {layers.cpu_seconds:.2f} CPU s, `ops` {ops.cpu_seconds:.2f}"
        )
    what = "`layers`, CPU time a launch, large over small"
    report(what, costs[1] / costs[0], "×", 1.25, most=True, detail="; ".join(details))

    origins = real_capture("serving/vllm-decode-capture.json.gz")
    command = [*ours("flops", real_capture("kineto/mi300-vllm-decode-graph.json.gz"))]
    command += ["--origins", origins]
    timing, covered = measure(command), answer(command, "devices")[0]["covered_pct"]
    report("`flops --origins`, real pair", timing.seconds, " s", 1, most=True, detail=str(timing))
    report("its kernel time with a formula", covered, "%", 85, most=False, detail=origins.name)
