"""Configuring the build on machines that lack an optional part."""

import subprocess

import pytest
from harness import ROOT


@pytest.mark.slow
def test_an_mpicc_without_headers_leaves_mpi_out(tmp_path):
    mpicc = tmp_path / "mpicc"
    mpicc.write_text('#!/bin/sh\nexec cc "$@"\n')
    mpicc.chmod(0o755)
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DMPI_C_COMPILER={mpicc}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "gpuscope-mpi is not built" in done.stdout
