# SPDX-License-Identifier: MIT
"""Writes small ONNX models, and runs them with the tools on the in-process device."""

import os
import re
import subprocess

import numpy as np
import onnx
import onnxruntime

from devkit import host


def tool(name, *arguments, cwd=None):
    return subprocess.run(
        [host.BUILD / "bin" / name, *arguments],
        cwd=cwd,
        env={**os.environ, "VNPU_BACKEND": "sim"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )


def succeed(name, *arguments, cwd=None):
    result = tool(name, *arguments, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refuse(name, *arguments):
    """Returns the message of a tool that must fail without crashing."""
    result = tool(name, *arguments)
    assert result.returncode > 0, result.stdout
    return result.stderr


def in_guest(script, folder):
    """Returns what a shell script prints, which must succeed."""
    vm = [host.ROOT / "scripts/vnpu-vm", "--cpus=1", "--timeout=1500", "--", "sh", "-c", script]
    return subprocess.check_output(vm, cwd=folder, stdin=subprocess.DEVNULL, text=True)


def noise(*shape, dtype=np.float32):
    """The same values for the same shape: normal, or over the whole range of an integer type."""
    generator = np.random.default_rng([7, *shape])
    if np.issubdtype(dtype, np.integer):
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    return generator.normal(size=shape).astype(dtype)


def array(value):
    """Python's numbers become float32 or int64."""
    result = np.asarray(value)
    is_plain = not isinstance(value, np.ndarray | np.generic)
    return result.astype(np.float32) if is_plain and result.dtype == np.float64 else result


def make_model(body, inputs, constants=None, *, opset=20, dynamic=(), functions=""):
    """`body` is nodes in ONNX's text format. The output is y; `dynamic` lists symbolic axes."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
        f"main () => (float y) {{ {body} }} {functions}"
    )
    model.graph.output[0].ClearField("type")
    for name, value in inputs.items():
        shape = [f"{name}{i}" if i in dynamic else n for i, n in enumerate(array(value).shape)]
        kind = onnx.helper.np_dtype_to_tensor_dtype(array(value).dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, shape))
    for name, value in (constants or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array(value), name))
    return model


def save(folder, model, inputs, **options):
    """Returns the arguments that make vnpu-run run it."""
    arguments = [folder / "model.onnx"]
    onnx.save(model, arguments[0], **options)
    for name, value in inputs.items():
        np.save(folder / f"{name}.npy", array(value))
        arguments += ["-i", f"{name}={folder / name}.npy"]
    return arguments


def infer(folder, arguments):
    """Returns the first output, and the operations that the device worked on."""
    report = succeed("vnpu-run", *arguments, "-o", folder / "out", "--explain")
    plan = report[report.index("\nPlan (") : report.index("\nDevice memory")]
    return np.load(folder / "out/output_0.npy"), re.findall(r"^  (\w+)", plan, re.MULTILINE)


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def reference(model, inputs):
    return session(model).run(None, {name: array(value) for name, value in inputs.items()})[0]


def assert_close(actual, expected, tolerance=1e-5):
    """The tolerance is a share of the largest value."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if not np.issubdtype(expected.dtype, np.floating):
        np.testing.assert_array_equal(actual, expected)
        return
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


def check(folder, body, inputs, constants=None, *, tolerance=1e-5, **options):
    """Compares a model and its .vnpu file with ONNX Runtime, and returns the plan's operations."""
    model = make_model(body, inputs, constants, **options)
    path, *arguments = save(folder, model, inputs)
    output, operations = infer(folder, [path, *arguments])
    assert_close(output, reference(model, inputs), tolerance)

    succeed("vnpu-compile", path, "-o", folder / "model.vnpu")
    from_file, operations_from_file = infer(folder, [folder / "model.vnpu", *arguments])
    np.testing.assert_array_equal(from_file, output)
    assert operations_from_file == operations
    return operations
