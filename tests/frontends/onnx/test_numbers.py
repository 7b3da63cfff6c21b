# SPDX-License-Identifier: MIT
"""Numbers at the edge of their types give ONNX Runtime's results, element by element."""

import itertools

import numpy as np
import pytest

import node_tests
from harness import array, in_guest, infer, make_model, noise, reference, save, tool

INF, NAN = np.inf, np.nan
QUERY, KEY, VALUE = noise(1, 2, 3, 4), noise(1, 2, 5, 4), noise(2, 5, 4)[None] + 3
HEADS = {"q": QUERY, "k": KEY, "v": VALUE}
SCORES = "t = Transpose<perm=[0, 1, 3, 2]>(k) s = MatMul(q, t) "
BYTES = np.arange(256).astype(np.uint8)
SUM_OF_BYTES = """a = DequantizeLinear(p, step) b = DequantizeLinear(q, step) s = Add(a, b)
    y = QuantizeLinear(s, coarse, zero)"""
PRODUCT_OF_BYTES = """a = DequantizeLinear<output_dtype=1>(x, s)
    b = DequantizeLinear<output_dtype=1>(w, t) y = MatMul(a, b)"""


def spoiled(values, index, number=NAN):
    values = values.copy()
    values[index] = number
    return values


def halves(size, *shape):
    return (size * (1 + np.abs(noise(*shape)) / 4)).astype(np.float16)


def convolution(image, filters=None):
    filters = np.abs(noise(64, 64, 3, 3)) if filters is None else filters
    return "y = Conv<pads=[1, 1, 1, 1]>(x, w)", {"x": image}, {"w": filters}


IMAGE = np.abs(noise(1, 64, 16, 16))

# The nodes, the inputs and the constants.
CASES = {
    "a query that sees no key gives zeros": (
        "y = Attention(q, k, v, m)",
        {**HEADS, "q": spoiled(QUERY, (0, 0, 1)), "m": spoiled(np.ones((3, 5), bool), 1, False)},
        {},
    ),
    "a query whose scores are all -infinity gives NaN": (
        "y = Attention(q, k, v)",
        {**HEADS, "q": spoiled(QUERY, (0, 0, 1), -INF), "k": np.abs(KEY)},
        {},
    ),
    "a static cache ends at its count": (
        'y = Attention<is_causal=1>(q, k, v, "", "", "", n)',
        {**HEADS, "k": spoiled(KEY, (0, 0, 4)), "n": [4]},
        {},
    ),
    "a window hides far keys": (
        "y = Attention<left_window_size=1, right_window_size=1>(q, k, v)",
        HEADS,
        {},
    ),
    "the NaN guard catches a NaN query": (
        SCORES + "p = Softmax(s) n = IsNaN(p) z = Where(n, zero, p) y = MatMul(z, v)",
        {**HEADS, "q": spoiled(QUERY, (0, 0, 1))},
        {"zero": 0.0},
    ),
    "a selecting mask hides a NaN key": (
        SCORES + "m = Where(keep, s, low) p = Softmax(m) y = MatMul(p, v)",
        {**HEADS, "k": spoiled(KEY, (0, 0, 4)), "keep": [True] * 4 + [False]},
        {"low": -INF},
    ),
    "an infinite factor meets no zero weight": (
        "p = MatMul(x, w) y = Mul(p, c)",
        {"x": [[1.0, 2.0]]},
        {"w": [[0.0, 1.0], [1.0, 1.0]], "c": [INF, 1.0]},
    ),
    "an infinite factor meets no bias": (
        "p = Gemm(x, w, b) y = Mul(p, c)",
        {"x": [[1.0, 2.0]]},
        {"w": [[1.0, 1.0], [1.0, 1.0]], "b": [-1.0, 0.0], "c": [INF, INF]},
    ),
    "a large factor does not overflow the weights": (
        "p = MatMul(x, w) y = Mul(p, c)",
        {"x": [[1e-20]]},
        {"w": [[1e20]], "c": 1e30},
    ),
    "an odd zero point is added after rounding": (
        SUM_OF_BYTES,
        {"p": BYTES[:, None], "q": BYTES},
        {"step": 0.25, "coarse": 0.5, "zero": np.uint8(3)},
    ),
    "fp16 scales are multiplied in fp32": (
        PRODUCT_OF_BYTES,
        {"x": BYTES.reshape(4, 64)},
        {"s": np.float16(2e-4), "t": np.float16(1e-4), "w": np.full((64, 4), 100, np.int8)},
    ),
    "a long sum of bytes does not wrap": (
        PRODUCT_OF_BYTES,
        {"x": np.full((1, 70000), 255, np.uint8)},
        {"s": 0.5, "t": 0.5, "w": np.full((70000, 1), -128, np.int8)},
    ),
    "fp16 LRN sums in fp32": ("y = LRN<size=5>(x)", {"x": halves(250, 1, 8, 2, 2)}, {}),
    "fp16 LpPool sums in fp32": (
        "y = LpPool<kernel_shape=[2, 2]>(x)",
        {"x": halves(300, 1, 2, 4, 4)},
        {},
    ),
    "fp16 LpNormalization sums in fp32": (
        "y = LpNormalization<p=1>(x)",
        {"x": halves(150, 2, 512)},
        {},
    ),
    "fp16 MeanVarianceNormalization sums in fp32": (
        "y = MeanVarianceNormalization(x)",
        {"x": halves(5000, 2, 2, 3, 3)},
        {},
    ),
    "fp16 Mean sums in fp32": ("y = Mean(x, x, x)", {"x": halves(30000, 4)}, {}),
    "an fp16 loss sums in fp32": (
        "y = SoftmaxCrossEntropyLoss(x, t)",
        {"x": (noise(1, 2, 4000) * 60).astype(np.float16), "t": np.zeros((1, 4000), np.int64)},
        {},
    ),
    "fp16 Einsum sums in fp32": (
        'y = Einsum<equation="ij,ik,k->k">(x, x, small)',
        {"x": halves(300, 4, 4)},
        {"small": halves(1e-3, 4)},
    ),
    "fp16 Gemm scales before it rounds": (
        "y = Gemm<alpha=0.001>(x, x)",
        {"x": halves(300, 4, 4)},
        {},
    ),
    "an fp16 cube is rounded once": ("y = Pow(x, n)", {"x": halves(1e-2, 50)}, {"n": 3}),
    "einsum broadcasts a summed axis": (
        'y = Einsum<equation="ij,jk->ik">(a, b)',
        {"a": noise(2, 1), "b": noise(3, 4)},
        {},
    ),
    "an integer to a real power is exact": (
        "y = Pow(a, b)",
        {"a": [3, 7, 2**31 + 1], "b": [30.0, 15.0, 1.0]},
        {},
    ),
    "a constant is cast to uint64 as an input is": (
        "k = Cast<to=13>(c) y = Add(x, k)",
        {"x": np.uint64([0, 1])},
        {"c": np.float64([1e19, 1.5e19])},
    ),
    "a constant integer is rounded once": (
        "k = Cast<to=1>(c) y = Sub(k, x)",
        {"x": [2.0**60]},
        {"c": [2**60 + 2**36 + 1]},
    ),
    "an omitted bound of Clip is finite": ('y = Clip(x, "", m)', {"x": [-INF, 7], "m": 6.0}, {}),
    "a share can be denormal": ("s = Softmax(x) y = Log(s)", {"x": [0.0, -90.0]}, {}),
    "a NaN stays in its windows": convolution(spoiled(IMAGE, (0, 3, 5, 6))),
    "a huge pixel stays in its windows": convolution(spoiled(IMAGE, (0, 3, 5, 6), 1e12)),
    "a convolved mask keeps its zeros": convolution(
        spoiled(np.zeros_like(IMAGE), np.s_[:, :, 5:7, 6:9], 1), np.ones((64, 64, 3, 3), "f")
    ),
}


def without_padding():
    body, inputs, _ = CASES["a static cache ends at its count"]
    clean = {**inputs, "k": KEY}
    return reference(make_model(body, clean, opset=25), clean)


# ONNX Runtime's exponential is not exact for denormals, and it sometimes reads a cache's padding.
EXACT = {
    "a share can be denormal": np.float32([0, -90]),
    "a static cache ends at its count": without_padding(),
}

COORDINATES = ["asymmetric", "half_pixel", "half_pixel_symmetric", "align_corners"]
ROUNDINGS = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
for coordinates, rounding in itertools.product(COORDINATES, [*ROUNDINGS, "linear"]):
    mode = 'mode="linear"' if rounding == "linear" else f'nearest_mode="{rounding}"'
    resize = f'y = Resize<coordinate_transformation_mode="{coordinates}", {mode}>'
    for width, scale in [(30, 1 / 3), (5, 1.5), (20, 0.6), (7, 3.3)]:
        CASES[f"resize {coordinates} {rounding} {width} by {scale:.2}"] = (
            resize + '(x, "", s)',
            {"x": np.arange(1, width + 1, dtype="f")[None]},
            {"s": [1, scale]},
        )
    for width, size in [(14, 18), (20, 6), (26, 64)]:
        CASES[f"resize {coordinates} {rounding} {width} to {size}"] = (
            resize + '(x, "", "", s)',
            {"x": np.arange(1, width + 1, dtype="f")[None]},
            {"s": [1, size]},
        )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    for name, (body, inputs, constants) in CASES.items():
        model = make_model(body, inputs, constants, opset=25)
        expected = EXACT[name] if name in EXACT else reference(model, inputs)
        node_tests.write_case(folder / name, model, [(map(array, inputs.values()), [expected])])
    return folder


@pytest.mark.parametrize("options", [[], ["--no-passes"]])
def test_every_case_holds(folder, options):
    result = tool("vnpu-run", "--check", *options, *CASES, cwd=folder)
    assert result.stdout.splitlines() == [f"PASS {name}" for name in CASES], result.stderr


def test_every_case_holds_in_the_guest(folder):
    assert set(in_guest("vnpu-run --check *", folder).splitlines()) == {f"PASS {n}" for n in CASES}


@pytest.mark.parametrize(("weight", "x"), [(1e5, 1.0), (-1e5, 1.0), (1e-9, 1e9)])
@pytest.mark.parametrize("operator", ["MatMul", "Conv"])
def test_weights_that_fp16_cannot_hold_stay_fp32(tmp_path, operator, weight, x):
    shape = (1, 1) if operator == "MatMul" else (1, 1, 1)
    inputs = {"x": np.full(shape, x, "f")}
    model = make_model(f"y = {operator}(x, w)", inputs, {"w": np.full(shape, weight, "f")})
    output, _ = infer(tmp_path, [*save(tmp_path, model, inputs), "--precision", "fp16"])
    assert output.item() == np.float32(weight) * np.float32(x)
