# SPDX-License-Identifier: MIT
"""Sixteen small models, each with inputs and with ONNX Runtime's outputs for them."""

import numpy as np
import onnx
import onnxruntime

from harness import make_model

COUNT = 16
SAMPLES = 3

# Nodes, the input's shape and the weights' shapes, for a width n.
_FAMILIES = (
    lambda n: (
        "h = Gemm(x, a, b) r = Relu(h) y = MatMul(r, c)",
        (4, n),
        {"a": (n, 4 * n), "b": (4 * n,), "c": (4 * n, 10)},
    ),
    lambda n: (
        "h = Conv<pads=[1,1,1,1]>(x, a) r = Relu(h) s = Conv<pads=[1,1,1,1]>(r, b) y = Add(s, r)",
        (1, 3, 28, 28),
        {"a": (n, 3, 3, 3), "b": (n, n, 3, 3)},
    ),
    lambda n: (
        f"d = Conv<group={n}, pads=[1,1,1,1]>(x, a) p = Conv(d, b) y = GlobalAveragePool(p)",
        (1, n, 14, 14),
        {"a": (n, 1, 3, 3), "b": (2 * n, n, 1, 1)},
    ),
    lambda n: (
        "q = MatMul(x, a) k = Transpose<perm=[0,1,3,2]>(x) s = MatMul(q, k) p = Softmax(s)"
        " y = MatMul(p, x)",
        (1, 4, 24, n),
        {"a": (n, n)},
    ),
    lambda n: (
        "l = LayerNormalization(x, a, b) h = MatMul(l, c) g = Gelu(h) y = Add(g, x)",
        (32, n),
        {"a": (n,), "b": (n,), "c": (n, n)},
    ),
    lambda n: (
        "c = Conv<strides=[2,2]>(x, a) p = MaxPool<kernel_shape=[3,3]>(c) y = Sigmoid(p)",
        (2, 3, 40, 40),
        {"a": (n, 3, 5, 5)},
    ),
    lambda n: (
        "i = ArgMax<axis=1, keepdims=0>(x) g = Gather(a, i) y = Tanh(g)",
        (50, n),
        {"a": (n, 64)},
    ),
    lambda n: (
        "t = Transpose(x) m = Mul(t, a) c = Concat<axis=0>(m, t) y = LogSoftmax(c)",
        (n, 200),
        {"a": (n,)},
    ),
)


def write(folder, number):
    """Fills a new folder as vnpu-soak-client reads it."""
    generator = np.random.default_rng(number)
    width = (32, 80)[number // len(_FAMILIES)]
    nodes, shape, weight_shapes = _FAMILIES[number % len(_FAMILIES)](width)
    inputs = generator.normal(size=(SAMPLES, *shape)).astype(np.float32)
    weights = {
        name: generator.normal(scale=width**-0.5, size=extents).astype(np.float32)
        for name, extents in weight_shapes.items()
    }
    folder.mkdir()
    onnx.save(make_model(nodes, {"x": inputs[0]}, weights), folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for sample, x in enumerate(inputs):
        np.save(folder / f"x{sample}.npy", x)
        np.save(folder / f"y{sample}.npy", session.run(None, {"x": x})[0])
