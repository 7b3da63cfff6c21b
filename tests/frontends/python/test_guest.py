# SPDX-License-Identifier: MIT
"""Both bindings on the driver. Python starts slowly in the guest, so one process does it all."""

import os
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from devkit.host import ROOT
from harness import assert_close, make_model, noise, reference

INPUTS = {"x": noise(5, 3, 3)}
# The NPU has no Det.
SPLIT = make_model("a = MatMul(x, w) b = Det(a) y = Tanh(b)", INPUTS, {"w": noise(3, 3)})

SCRIPT = """
import runpy, sys
import numpy as np
import vnpu

samples, kernels, with_provider = sys.argv[1:]

values = vnpu.Buffer.from_array(np.load("x.npy"), device=1)
vnpu.Module(kernels, device=1).kernel("scale").launch(values, np.float32(3), grid=5, block=9)
np.save("scaled.npy", values.read())

models = [vnpu.Model("negate.onnx") for _ in range(130)]
apart = vnpu.Model("negate.onnx", device=vnpu.Context())
for model, mebibytes in [(models[0], 90), (models[0], 91), (apart, 91), (models[-1], 1)]:
    (y,) = model.run({"x": np.ones(mebibytes << 18, np.float32)})
    print(f"{mebibytes} MiB gives {y[0]:g} to {y[-1]:g}")
del models, model, apart

def sample(name, *arguments):
    sys.argv[1:] = arguments
    runpy.run_path(f"{samples}/{name}", run_name="__main__")

sample("classify.py", "--count=300")
if with_provider:
    import onnxruntime
    sample("onnxruntime_provider.py", "split.onnx", "--compare")
    providers = [(vnpu.ort.PROVIDER, {"device_id": "1"})]
    free = [device.available_memory for device in vnpu.devices()]
    session = onnxruntime.InferenceSession("split.onnx", providers=providers, enable_fallback=False)
    np.save("y.npy", session.run(None, {"x": np.load("x.npy")})[0])
    print("used:", [d.index for d in vnpu.devices() if d.available_memory < free[d.index]])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("guest")


@pytest.fixture(scope="module")
def printed(folder, kernels, has_provider):
    onnx.save(SPLIT, folder / "split.onnx")
    onnx.save(make_model("y = Neg(x)", {"x": [1.0]}, dynamic=[0]), folder / "negate.onnx")
    np.save(folder / "x.npy", INPUTS["x"])
    vm = [ROOT / "scripts/vnpu-vm", "--timeout=900", "--cpus=1", "--devices=2"]
    vm += ["--device-opts=vram=256M", "--"]
    arguments = [ROOT / "samples/python", kernels, "yes" if has_provider else ""]
    return subprocess.check_output(
        [*vm, sys.executable, "-c", SCRIPT, *arguments],
        cwd=folder,
        env=os.environ | {"VNPU_BACKEND": "drm"},
        stdin=subprocess.DEVNULL,
        text=True,
    )


def test_a_kernel_runs_on_the_second_device(printed, folder):
    np.testing.assert_array_equal(np.load(folder / "scaled.npy"), 3 * INPUTS["x"])


def test_what_fits_alone_runs_whatever_many_other_models_ran_before(printed):
    assert re.findall(r"(\d+) MiB gives -1 to -1", printed) == ["90", "91", "91", "1"]


def test_the_sample_classifies_images(printed):
    assert int(re.search(r"(\d+) of 300 right", printed)[1]) > 260


def test_onnx_runtime_lists_each_npu_and_uses_the_chosen_one(needs_provider, printed):
    assert printed.count("NPU: VnpuExecutionProvider\n") == 2
    assert "used: [1]\n" in printed


def test_a_model_with_a_missing_operator_is_split_and_correct(needs_provider, printed, folder):
    assert sorted(re.findall(r"(\w+)ExecutionProvider runs 1 (\w+)\n", printed)) == [
        ("CPU", "Det"),
        ("Vnpu", "MatMul"),
        ("Vnpu", "Tanh"),
    ]
    assert_close(np.load(folder / "y.npy"), reference(SPLIT, INPUTS))
