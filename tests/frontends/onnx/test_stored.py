# SPDX-License-Identifier: MIT
"""Compiled models of other releases: earlier ones run, and later ones are refused."""

import ctypes
import struct

import numpy as np
import onnxruntime
import pytest

from devkit import host
from harness import assert_close, make_model, noise, refuse, save, succeed

STORED = host.ROOT / "tests/stored"


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("form", ["1", "2", "1 saved again"])
def test_a_stored_model_gives_the_results_of_its_source(tmp_path, form, flag):
    path = STORED / form[0] / "operations.vnpu"
    if form.endswith("again"):
        succeed("vnpu-compile", path, "-o", tmp_path / "again.vnpu")
        path = tmp_path / "again.vnpu"
    inputs = {
        "image": noise(1, 4, 9, 9),
        "x": noise(2, 4, 32),
        "flag": np.array(flag),
        "trips": np.array(3),
    }
    arguments = []
    for name, value in inputs.items():
        np.save(tmp_path / f"{name}.npy", value)
        arguments += ["-i", f"{name}={name}.npy"]
    succeed("vnpu-run", path, *arguments, "-o", "out", cwd=tmp_path)

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(STORED / "1/operations.onnx", options).run(None, inputs)
    assert len(expected) == 21
    for index, values in enumerate(expected):
        assert_close(np.load(tmp_path / f"out/output_{index}.npy"), values)


def sealed(header, graph):
    """Returns a file that ends with this graph, with its size and checksum."""
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.restype = ctypes.c_uint64
    xxh64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    checksum = xxh64(graph, len(graph), 0)
    return header[:24] + struct.pack("<QQ", len(graph), checksum) + header[40:] + graph


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<I", value) + data[offset + 4 :]


def test_what_a_later_release_may_add_is_refused_not_ignored(tmp_path):
    inputs = {"x": noise(3)}
    source, *arguments = save(tmp_path, make_model("y = Neg(x)", inputs), inputs)
    path = tmp_path / "model.vnpu"
    succeed("vnpu-compile", source, "-o", path)
    good = path.read_bytes()
    (start,) = struct.unpack_from("<Q", good, 16)
    header, graph = good[:start], good[start:]
    assert sealed(header, graph) == good

    function = graph.index(b"function") + len("function")  # its kind, its size, its value
    for later, cause in [
        (with_word(good, 8, 3), "version 3"),
        (with_word(good, 12, 1), "header"),
        (sealed(header, graph.replace(b"elementwise", b"elementwide")), 'operation "elementwide"'),
        (sealed(header, graph.replace(b"function", b"junction")), 'attribute "junction"'),
        (sealed(header, with_word(graph, function, 99)), "unknown kind"),
        (sealed(header, with_word(graph, function + 8, 63)), "function 63"),
        (sealed(header, with_word(graph, 8, 31)), "type 31"),  # that of the input
        (sealed(header, graph + b"more"), "4 more bytes"),
    ]:
        path.write_bytes(later)
        message = refuse("vnpu-run", path, *arguments)
        assert cause in message
        assert "needs a later release" in message
