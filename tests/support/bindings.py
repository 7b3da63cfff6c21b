# SPDX-License-Identifier: MIT
"""A pytest plugin for tests that import the vnpu package, on the in-process device."""

import itertools
import os
import subprocess
import sys
import textwrap

import onnx
import pytest

from devkit import build
from devkit.host import BUILD, ROOT
from devkit.vm.parts import PYTHON_PACKAGES
from harness import make_model, succeed

sys.path.insert(0, str(PYTHON_PACKAGES))


@pytest.fixture(scope="session", autouse=True)
def _in_process_device():
    build.targets(["vnpu_sim"])
    os.environ["VNPU_BACKEND"] = "sim"
    os.environ["PYTHONPATH"] = str(PYTHON_PACKAGES)


@pytest.fixture(scope="session")
def has_provider():
    return (BUILD / "lib/libonnxruntime_vnpu.so").exists()


@pytest.fixture(scope="session")
def needs_provider(has_provider):
    if not has_provider:
        pytest.skip("the provider is not built without ONNX Runtime's headers")


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "kernels.vnpubin"
    succeed("vnpu-cc", ROOT / "tests/frontends/python/kernels.cpp", "-o", path)
    return path


@pytest.fixture
def model_file(tmp_path):
    """Takes what make_model takes."""

    numbers = itertools.count()

    def write(*arguments, **options):
        path = tmp_path / f"{next(numbers)}.onnx"
        onnx.save(make_model(*arguments, **options), path)
        return path

    return write


@pytest.fixture
def new_process():
    """Runs a script that must end cleanly, and returns what it printed."""

    def run(script, *arguments, **environment):
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script), *arguments],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    return run
