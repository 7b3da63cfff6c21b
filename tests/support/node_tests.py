# SPDX-License-Identifier: MIT
"""The node tests of the onnx package, as test-case folders. The package has only their makers."""

import warnings

import numpy as np
import onnx
from onnx.backend.test.case import node

from devkit import cache


def write_case(folder, model, data_sets):
    """`data_sets` holds pairs of lists: the inputs, and the outputs that they must give."""
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    for number, (inputs, outputs) in enumerate(data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for side, values in (("input", inputs), ("output", outputs)):
            for index, value in enumerate(values):
                path = data / f"{side}_{index}.pb"
                # Sequences and optionals get no file. Their models are refused before it matters.
                if isinstance(value, np.ndarray | np.generic):
                    onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(value)), path)
                elif isinstance(value, onnx.TensorProto):
                    onnx.save_tensor(value, path)


def _write_all(folder):
    (folder / "node").mkdir()
    with warnings.catch_warnings(action="ignore"):
        cases = node.collect_testcases()
    for case in cases:
        write_case(folder / "node" / case.name, case.model, case.data_sets)


def folder():
    return cache.entry(f"onnx-{onnx.__version__}-node-tests", _write_all) / "node"
