# SPDX-License-Identifier: MIT
"""Each fusion happens, gives ONNX Runtime's result, and leaves near misses alone."""

import json

import numpy as np
import pytest

from harness import assert_close, check, infer, make_model, noise, reference, save, succeed

X = noise(2, 5, 16)
NUMBERS = {"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "tiny": 1e-5}
LAYER = {"w": noise(16, 16), "b": noise(16), "g": noise(16) + 2, **NUMBERS}


def test_a_residual_block_is_one_launch_a_layer_and_stays_channels_last(tmp_path):
    body = """p = Pad(x, pads) a = Conv(p, w) n = BatchNormalization(a, g, b, b, v) r = Relu(n)
        c = Conv<pads=[1, 1, 1, 1]>(r, w2, b) s = Add(r, c) t = Clip(s, zero, three)
        m = MaxPool<kernel_shape=[2, 2]>(t) y = GlobalAveragePool(m)"""
    constants = {
        **LAYER,
        "pads": [0, 0, 1, 0, 0, 0, 2, 1],
        "w": noise(16, 3, 3, 3),
        "w2": noise(16, 16, 3, 3),
        "v": noise(16) ** 2,
    }
    plan = check(tmp_path, body, {"x": noise(2, 3, 8, 8)}, constants, dynamic=[0, 2, 3])
    assert plan == ["convolution", "convolution", "pool", "reduce"]


def test_a_residual_may_turn_out_larger_than_the_product(tmp_path):
    inputs = {"x": noise(1, 1, 16), "r": X}
    check(tmp_path, "p = MatMul(x, w) s = Add(p, r) y = Relu(s)", inputs, LAYER, dynamic=[0, 1])


def test_a_gemm_between_reshapes_takes_its_activation(tmp_path):
    body = """f = Reshape(x, flat) p = Gemm<transB=1, alpha=0.5>(f, w, b)
        r = Reshape(p, back) y = Tanh(r)"""
    constants = {**LAYER, "flat": [-1, 16], "back": [2, -1, 16]}
    assert check(tmp_path, body, {"x": X}, constants, dynamic=[1]) == ["matmul"]


ERF = "d = Div(p, root) e = Erf(d) s = Add(e, one) "
TANH = """c = Pow(p, three) k = Mul(c, cubic) u = Add(p, k) v = Mul(u, slope) t = Tanh(v)
    s = Add(one, t) """
GELU = {**LAYER, "root": 2**0.5, "cubic": 0.044715, "slope": (2 / np.pi) ** 0.5}


@pytest.mark.parametrize(
    "tail",
    [
        ERF + "m = Mul(p, s) y = Mul(m, half)",
        ERF + "m = Mul(half, s) y = Mul(m, p)",
        TANH + "m = Mul(p, half) y = Mul(m, s)",
        "s = Sigmoid(p) y = Mul(p, s)",
        "k = Mul(p, root) s = Sigmoid(k) y = Mul(s, p)",
        "s = HardSigmoid<alpha=0.16666667>(p) y = Mul(p, s)",
    ],
)
def test_a_spelled_out_activation_joins_its_product(tmp_path, tail):
    assert check(tmp_path, "p = MatMul(x, w) " + tail, {"x": X}, GELU) == ["matmul"]


@pytest.mark.parametrize("change", [{"cubic": 0.05}, {"one": 1.01}, {"half": 0.6}, {"three": 2.0}])
def test_what_is_nearly_gelu_keeps_its_own_values(tmp_path, change):
    check(tmp_path, TANH + "m = Mul(p, half) y = Mul(m, s)", {"p": X}, GELU | change)


SPREAD = "q = Pow(d, two) v = ReduceMean(q, axes) e = Add(v, tiny) r = Sqrt(e) "
LAYER_NORM = (
    "m = ReduceMean(x, centre) d = Sub(x, m) "
    + SPREAD
    + "n = Div(d, r) s = Mul(n, g) y = Add(s, b)"
)
RMS_NORM = "d = Identity(x) " + SPREAD + "i = Reciprocal(r) n = Mul(d, i) y = Mul(g, n)"


@pytest.mark.parametrize(
    ("body", "centre", "plan"),
    [
        (LAYER_NORM, 2, ["normalize"]),
        (RMS_NORM, 2, ["normalize"]),
        (LAYER_NORM, 1, ["reduce", "elementwise", "normalize"]),
    ],
)
def test_a_spelled_out_normalisation_is_one_launch(tmp_path, body, centre, plan):
    constants = {**LAYER, "axes": [-1], "centre": [centre]}
    assert check(tmp_path, body, {"x": X}, constants, dynamic=[0, 1]) == plan


def heads(key_heads=4):
    mask = np.where(noise(2, 1, 3, 6) > 0.5, -np.inf, 0).astype(np.float32)
    mask[1, 0, 2] = -np.inf
    key = noise(2, key_heads, 6, 8)
    return {"q": noise(2, 4, 3, 8), "k": key, "v": key[:, :, ::-1] + 1, "mask": mask}


SWAP = "t = Transpose<perm=[0, 1, 3, 2]>(k) "
SCORES = "a = Mul(q, half) c = Mul(t, half) s = MatMul(a, c) m = Add(s, mask) p = Softmax(m) "
GUARDED = SCORES + "n = IsNaN(p) z = Where(n, zero, p) y = MatMul(z, v)"


@pytest.mark.parametrize("tail", [GUARDED, SCORES + "y = MatMul(p, v)"])
def test_a_fully_masked_row_keeps_its_value_in_fused_attention(tmp_path, tail):
    assert check(tmp_path, SWAP + tail, heads(), NUMBERS, dynamic=[0, 2]) == ["attention"]


def test_attention_with_a_selecting_mask_and_three_axes_fuses(tmp_path):
    body = """t = Transpose<perm=[0, 2, 1]>(x) s = MatMul(x, t) d = Div(s, three)
        m = Where(keep, d, least) p = Softmax(m) y = MatMul(p, x)"""
    constants = {**NUMBERS, "keep": np.tri(5, k=-1, dtype=bool), "least": np.finfo("f4").min}
    assert check(tmp_path, body, {"x": X}, constants) == ["attention", "output"]


@pytest.mark.parametrize("dynamic", [[], [2, 3]])
@pytest.mark.parametrize(("keys", "size"), [(3, 20000), (200000, 2)])
@pytest.mark.parametrize(
    "body",
    [
        "y = Attention<softcap=2.0>(q, k, k, keep)",
        SWAP + "s = MatMul(q, t) m = Where(keep, s, least) p = Softmax(m) n = IsNaN(p) "
        "z = Where(n, zero, p) y = MatMul(z, k)",
    ],
)
def test_attention_runs_past_the_limits_of_the_fused_operator(tmp_path, body, keys, size, dynamic):
    keep = noise(2, keys) > -0.5
    keep[1] = False
    key = noise(1, 2 if "Attention" in body else 4, keys, size) / 10 + 0.1
    inputs = {"q": noise(1, 4, 2, size) / 10, "k": key, "keep": keep}
    constants = {"zero": 0.0, "least": -np.inf}
    check(tmp_path, body, inputs, constants, opset=23, dynamic=dynamic, tolerance=1e-4)


def test_causal_attention_stores_no_square_mask(tmp_path):
    inputs = {"x": noise(1, 1, 2048, 4)}
    model = make_model("y = Attention<is_causal=1>(x, x, x)", inputs, opset=23)
    report = json.loads(succeed("vnpu-run", *save(tmp_path, model, inputs), "--repeat=1", "--json"))
    assert sum(report["device_bytes"].values()) < 2048 * 2048


def test_a_reshape_that_fixes_an_extent_is_kept(tmp_path):
    body = "t = Reshape(s, two) y = ConstantOfShape(t)"
    check(tmp_path, body, {"s": np.array([3, 4])}, {"two": [2]}, dynamic=[0])


def test_grouped_heads_are_not_copied(tmp_path):
    repeat = """n{0} = Shape<end=1>({0}0) l{0} = Shape<start=2, end=3>({0}0)
        u{0} = Unsqueeze({0}0, i2) e{0} = Concat<axis=0>(n{0}, i2, i2, l{0}, i8)
        x{0} = Expand(u{0}, e{0}) f{0} = Concat<axis=0>(n{0}, i4, l{0}, i8)
        {0} = Reshape(x{0}, f{0}) """
    # How PyTorch writes the transposition.
    swap = """f3 = Concat<axis=0>(any, lk, i8) k3 = Reshape(k, f3)
        t3 = Transpose<perm=[0, 2, 1]>(k3)
        f4 = Concat<axis=0>(nk, i4, i8, lk) t = Reshape(t3, f4) """
    inputs = heads(2)
    inputs["k0"], inputs["v0"] = inputs.pop("k"), inputs.pop("v")
    constants = {**NUMBERS, "i2": [2], "i4": [4], "i8": [8], "any": [-1]}
    body = repeat.format("k") + repeat.format("v") + swap + GUARDED
    assert check(tmp_path, body, inputs, constants, dynamic=[0, 2]) == ["attention"]


@pytest.mark.parametrize(("second", "fuses"), [("f", True), ("other", False)])
def test_rotary_embedding_fuses_only_if_its_halves_share_their_angles(tmp_path, second, fuses):
    body = f"""a = Concat<axis=-1>(f, {second}) c = Cos(a) s = Sin(a)
        l, h = Split<axis=-1, num_outputs=2>(x)
        n = Neg(h) r = Concat<axis=-1>(n, l) u = Mul(x, c) v = Mul(r, s) y = Add(u, v)"""
    inputs = {"x": X, "f": noise(5, 8), "other": -noise(5, 8)}
    assert ("rope" in check(tmp_path, body, inputs)) == fuses


def test_dynamic_quantisation_scales_in_the_epilogue(tmp_path):
    body = """q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, w, z) f = Cast<to=1>(i)
        k = Mul(s, g) m = Mul(f, k) y = Add(m, b)"""
    constants = {**LAYER, "w": noise(16, 16, dtype=np.int8) // 2}
    assert check(tmp_path, body, {"x": X}, constants, dynamic=[0]) == ["dynamic_quantize", "matmul"]


@pytest.mark.parametrize("groups", [1, 4])
def test_a_qdq_network_runs_on_bytes(tmp_path, groups):
    body = f"""a = DequantizeLinear(x, step, z)
        f = DequantizeLinear<axis=0>(w, steps, zeros)
        c = Conv<group={groups}, pads=[1, 1, 1, 1]>(a, f, b) q = QuantizeLinear(c, one, z)
        d = DequantizeLinear(q, one, z)
        p = MaxPool<kernel_shape=[2, 2]>(d) r = QuantizeLinear(p, one, z)
        y = DequantizeLinear(r, one, z)"""
    # Powers of two, so that both sides compute exactly and round alike.
    constants = {
        "step": 2.0**-5,
        "z": np.uint8(100),
        "w": noise(4, 4 // groups, 3, 3, dtype=np.int8),
        "steps": [2.0**-5, 2.0**-6, 2.0**-7, 2.0**-4],
        "zeros": np.zeros(4, np.int8),
        "b": [0.25, -3.0, 7.0, 0.0],
        "one": 1.0,
    }
    plan = check(tmp_path, body, {"x": noise(2, 4, 6, 6, dtype=np.uint8)}, constants)
    assert plan == ["convolution", "pool", "elementwise"]


@pytest.mark.parametrize("activation", ["Identity", "Relu"])
@pytest.mark.parametrize("zero", [np.uint8(100), np.int8(-20)])
def test_a_qdq_sum_is_one_pass_over_bytes(tmp_path, activation, zero):
    body = f"""a = DequantizeLinear(p, fine, zp) b = DequantizeLinear(q, coarse, zq)
        s = Add(a, b) r = {activation}(s) y = QuantizeLinear(r, step, zero)"""
    constants = {"fine": 0.125, "coarse": 0.5, "step": 0.25, "zero": zero}
    constants |= {"zp": np.uint8(131), "zq": np.int8(-7)}
    # Every pair of bytes.
    inputs = {"p": np.arange(256).astype(np.uint8)[:, None], "q": np.arange(256).astype(np.int8)}
    assert check(tmp_path, body, inputs, constants) == ["elementwise"]


@pytest.mark.parametrize(("precision", "error"), [("fp16", 2e-3), ("bf16", 2e-2), ("int8", 4e-2)])
def test_reduced_precision_is_close_but_not_equal(tmp_path, precision, error):
    inputs = {"x": noise(4, 3, 8, 8)}
    body = """c = Conv(x, f, b) r = Relu(c) d = Conv(r, f2) s = Add(d, r)
        l = Flatten(s) y = MatMul(l, w)"""
    constants = {
        "f": noise(16, 3, 3, 3),
        "f2": noise(16, 16, 1, 1),
        "b": noise(16),
        "w": noise(576, 10),
    }
    model = make_model(body, inputs, constants, dynamic=[0])
    options = ["--precision", precision]
    if precision == "int8":
        options += ["--calibrate", tmp_path / "x.npy"]
    output, _ = infer(tmp_path, [*save(tmp_path, model, inputs), *options])
    expected = reference(model, inputs)
    assert_close(output, expected, error)
    assert np.abs(output - expected).max() > error / 100 * np.abs(expected).max()
