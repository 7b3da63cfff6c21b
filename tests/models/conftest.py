# SPDX-License-Identifier: MIT
import subprocess

import numpy as np
import pytest

from devkit import build, host


@pytest.fixture(scope="session")
def probe():
    """Runs probe.cpp, and returns the finished process."""
    build.targets(["vnpu-sample-probe"])

    def run(*arguments, stdin=b""):
        command = [host.BUILD / "tests/vnpu-sample-probe", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=False)

    return run


@pytest.fixture
def guest(tmp_path):
    """Runs a command that must succeed in a new VM, in tmp_path, and returns its output."""

    def run(*command):
        vm = [host.ROOT / "scripts/vnpu-vm", "--timeout", "900", "--", *command]
        result = subprocess.run(
            vm, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        assert result.returncode == 0, result.stderr.decode(errors="replace")
        return result.stdout.decode(errors="replace")

    return run


@pytest.fixture
def infer(guest, tmp_path):
    """Runs a model in the guest, and returns its first output."""

    def run(model, inputs, *options):
        arguments = []
        for name, values in inputs.items():
            np.save(tmp_path / f"{name}.npy", values)
            arguments += ["-i", f"{name}={name}.npy"]
        guest("vnpu-run", model, *arguments, *options, "-o", "out")
        return np.load(tmp_path / "out/output_0.npy")

    return run
