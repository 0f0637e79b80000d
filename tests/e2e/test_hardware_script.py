"""scripts/hardware.sh from its bundle, with the real nvcc and stand-ins for the GPU."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED
from machines import needs_no_real_gpu, nvidia
from recording import cuda_program, launches, path_with, script

# It agrees with the stand-in for NVML, but for the temperature of the second GPU.
NVIDIA_SMI = """
case "$*" in
*-lms*) echo "93, 30720"; exec sleep 60 ;;
*) echo "GPU-0-0, Stand-in H100, 81920, 30720, 61, 312.50, 700.00, [N/A]"
   echo "GPU-1-0, Stand-in H100, 81920, 30720, 80, 312.50, 700.00, 2619" ;;
esac
"""


@pytest.mark.slow
def test_the_bundle_runs_and_tells_right_from_wrong(tmp_path: Path) -> None:
    needs_no_real_gpu()
    if SANITIZED or not shutil.which("nvcc"):
        pytest.skip("this needs nvcc, and a build without sanitizers")
    cuda, env = cuda_program(13).parent, {**os.environ, **nvidia(), "GPUSCOPE_BUILD": str(BUILD)}
    subprocess.run(
        [ROOT / "scripts/hardware.sh", "bundle", tmp_path / "b.tgz"], env=env, check=True
    )
    subprocess.run(["tar", "-xf", "b.tgz"], cwd=tmp_path, check=True)
    env |= path_with(script(tmp_path / "bin/nvidia-smi", NVIDIA_SMI).parent)
    env["LD_LIBRARY_PATH"] += f":{cuda}"
    env["NVCC_APPEND_FLAGS"] = f"--cudart=none --cudadevrt=none -L{cuda} -lcuda"
    only = ["devices", "monitor", "cuda", "overhead", "blocking_sync"]
    command = [tmp_path / "gpuscope-hardware/scripts/hardware.sh", "--quick", "--only", *only]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    with tarfile.open(tmp_path / "gpuscope-results.tar.gz") as archive:
        files = {
            member.name: archive.extractfile(member).read() for member in archive if member.isfile()
        }
    results = {row["check"]: row for row in json.loads(files["gpuscope-results/results.json"])}
    failed = {name for name, row in results.items() if row["verdict"] == "FAILED"}
    # Every kernel of the stand-in takes 20 µs. A real nsys sees nothing of it.
    assert {name for name in failed if "nsys" not in name} == {
        "devices nv1",
        "cuda-cupti: a kernel of 1 ms",
    }, done.stdout
    assert results["cuda-cupti: every launch"]["detail"] == "77 of 77"
    assert "predicted" in results["blocking_sync: saving within 25%"]["detail"]
    [log] = (data for name, data in files.items() if "/cuda-cupti/" in name)
    (tmp_path / "kept.log").write_bytes(log)
    assert launches(tmp_path / "kept.log") == 77
