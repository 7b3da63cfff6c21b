# SPDX-License-Identifier: MIT
"""What ONNX's node tests leave out, against ONNX Runtime."""

import numpy as np
import pytest

from harness import assert_close, check, infer, make_model, noise, refuse, save, succeed

IMAGE = noise(2, 4, 7, 6)
BLOCK = noise(2, 3, 4)

# The nodes, the inputs, the constants and, if it is not 20, the opset.
CASES = {
    "an omitted output does not become an omitted input": (
        'd, "" = Dropout(x) y = Clip(d, "", top)',
        {"x": BLOCK},
        {"top": 0.5},
    ),
    "clip takes bounds that are lists of one": (
        "y = Clip(x, low, high)",
        {"x": BLOCK, "low": [-0.2]},
        {"high": [0.4]},
    ),
    "an empty cache joins": (
        "y = Concat<axis=-2>(past, x)",
        {"past": noise(2, 0, 4), "x": BLOCK},
        {},
    ),
    "an empty batch passes through a network": (
        "c = Conv(x, w) p = GlobalAveragePool(c) y = Flatten(p)",
        {"x": noise(0, 4, 7, 6)},
        {"w": noise(5, 4, 3, 3)},
    ),
    "an empty inner axis multiplies to the bias": (
        "p = MatMul(x, w) y = Add(p, b)",
        {"x": noise(3, 0)},
        {"w": noise(0, 5), "b": noise(5)},
    ),
    "same_lower pads more before": (
        'y = Conv<auto_pad="SAME_LOWER", strides=[2, 3]>(x, w)',
        {"x": IMAGE},
        {"w": noise(3, 4, 2, 4)},
    ),
    "same_upper pads more after": (
        'y = Conv<auto_pad="SAME_UPPER", strides=[2, 3]>(x, w)',
        {"x": IMAGE},
        {"w": noise(3, 4, 2, 4)},
    ),
    "a stride and a kernel can be long": (
        "y = Conv<strides=[160]>(x, w)",
        {"x": noise(1, 2, 2000)},
        {"w": noise(3, 2, 400)},
    ),
    "a transposed convolution has groups and a bias": (
        "y = ConvTranspose<group=2, strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2]>"
        "(x, w, b)",
        {"x": IMAGE},
        {"w": noise(4, 3, 3, 3), "b": noise(6)},
    ),
    "ceil_mode drops a window that starts in the padding": (
        "y = MaxPool<ceil_mode=1, kernel_shape=[2, 3], pads=[1, 1, 1, 1], strides=[2, 2]>(x)",
        {"x": IMAGE},
        {},
        22,
    ),
    "automatic padding overrides the pads of a pool": (
        'y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x)',
        {"x": IMAGE},
        {},
    ),
    "pooling indices count through batches and channels": (
        "m, y = MaxPool<kernel_shape=[3, 2], strides=[2, 2], storage_order=1>(x)",
        {"x": IMAGE},
        {},
    ),
    "negative indices count from the end": (
        "y = Gather<axis=-2>(x, i)",
        {"x": BLOCK, "i": [[-1, 0], [-3, 2]]},
        {},
    ),
    "softmax flattens before opset 13": ("y = Softmax<axis=1>(x)", {"x": BLOCK}, {}, 11),
    "softmax takes one axis from opset 13": ("y = Softmax<axis=1>(x)", {"x": BLOCK}, {}, 13),
    "hardmax flattens before opset 13": ("y = Hardmax(x)", {"x": BLOCK}, {}, 11),
    "a fully masked row is NaN": (
        "s = Softmax(x) n = IsNaN(s) y = Where(n, zero, s)",
        {"x": [[1.0, -np.inf, 2.0], [-np.inf] * 3]},
        {"zero": 0.0},
    ),
    "large integers stay exact": ("y = Add(x, one)", {"x": [2**62 + 1, -(2**53)]}, {"one": 1}),
    "a slice runs backwards to the start": (
        "y = Slice(x, start, end, axes, steps)",
        {"x": BLOCK},
        {"start": [2**63 - 1, 1], "end": [-(2**63), -9], "axes": [-1, 1], "steps": [-2, -1]},
    ),
    "a split has more parts than the CPU computes with": (
        f"{', '.join(f'p{i}' for i in range(99))}, y = Split(x, sizes)",
        {"x": noise(200)},
        {"sizes": [2] * 100},
    ),
    "resize shrinks to the next pixel in opset 10": (
        "y = Resize(x, scales)",
        {"x": IMAGE},
        {"scales": [1, 1, 0.6, 0.7]},
        10,
    ),
    "a local response has more channels than images": (
        "y = LRN<size=3, alpha=0.5>(x)",
        {"x": IMAGE},
        {},
    ),
    "group normalisation follows a convolution": (
        "c = Conv(x, w) y = GroupNormalization<num_groups=2>(c, s, b)",
        {"x": IMAGE},
        {"w": noise(6, 4, 3, 3), "s": noise(6), "b": noise(6) + 1},
        21,
    ),
    "einsum takes three operands and an ellipsis": (
        'y = Einsum<equation="...ij,jkk,ki->k...">(a, b, c)',
        {"a": BLOCK, "b": noise(4, 5, 5), "c": noise(5, 3)},
        {},
    ),
    "an LSTM runs both ways over ragged sequences": (
        'y = LSTM<hidden_size=5, direction="bidirectional">(x, w, r, b, n)',
        {"x": noise(4, 3, 2), "n": np.int32([4, 1, 3])},
        {"w": noise(2, 20, 2), "r": noise(2, 20, 5), "b": noise(2, 40)},
    ),
    "a GRU resets after its product": (
        's, y = GRU<hidden_size=5, linear_before_reset=1, direction="reverse">(x, w, r, b)',
        {"x": noise(4, 3, 2)},
        {"w": noise(1, 15, 2), "r": noise(1, 15, 5), "b": noise(1, 30)},
    ),
    "a shape can come from the device": (
        "m = Greater(x, zero) i = NonZero(m) t = Transpose(i) y = GatherND(x, t)",
        {"x": IMAGE},
        {"zero": 0.0},
    ),
    "a branch follows what the device computes": (
        """s = ReduceL1<keepdims=0>(x) c = Greater(s, zero)
        y = If(c) <then_branch = a () => (float[?,?,?] t) { t = MatMul(x, w) },
                   else_branch = b () => (float[?,?,?] e) { e = Neg(x) }>""",
        {"x": BLOCK},
        {"zero": 0.0, "w": noise(4, 70)},
    ),
    "a loop grows a value until the device says stop": (
        """y = Loop("", yes, x) <body = b (int64 i, bool c, float[?] v) => (bool more, float[?] w) {
            a = Abs(v) w = Concat<axis=0>(v, a) s = ReduceSum<keepdims=0>(w) more = Less(s, limit)
        }>""",
        {"x": [0.5, -0.25]},
        {"yes": True, "limit": 100.0},
    ),
    "a loop of no iterations returns its state": (
        """y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c) w = Neg(v)
        }>""",
        {"x": [0.5, -0.25], "n": 0},
        {},
    ),
    "4-bit weights have a ragged last block and packed zero points": (
        "y = com.microsoft.MatMulNBits<K=75, N=20, bits=4, block_size=32>(x, w, s, z)",
        {"x": noise(2, 3, 75)},
        {"w": noise(20, 3, 16, dtype=np.uint8), "s": noise(60), "z": noise(40, dtype=np.uint8)},
    ),
    "4-bit weights are centred without zero points": (
        'y = com.microsoft.MatMulNBits<K=64, N=70, bits=4, block_size=16>(x, w, s, "", "", b)',
        {"x": noise(1, 64)},
        {"w": noise(70, 4, 8, dtype=np.uint8), "s": noise(280), "b": noise(70)},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(tmp_path, name):
    body, inputs, constants, *opset = CASES[name]
    check(tmp_path, body, inputs, constants, opset=opset[0] if opset else 20, dynamic=range(4))


def test_functions_nest_and_pass_attributes_with_defaults(tmp_path):
    header = '<domain: "local", opset_import: ["": 20, "local": 1]>'
    functions = f"""
        {header} Leak <slope: float = 0.25> (a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
        {header} Both <k> (a, top) => (b) {{
            c = local.Leak<slope: float = @k>(a) d = local.Leak(c) b = Clip(d, "", top)
        }}"""
    model = make_model("y = local.Both<k=0.5>(x)", {"x": BLOCK}, functions=functions)
    output, _ = infer(tmp_path, save(tmp_path, model, {"x": BLOCK}))
    assert_close(output, np.where(BLOCK < 0, BLOCK / 8, BLOCK))


def test_nodes_may_come_in_any_order(tmp_path):
    check(tmp_path, "y = Add(b, a) b = Exp(a) a = Neg(x)", {"x": BLOCK})


def test_an_initializer_that_is_an_input_is_a_default(tmp_path):
    inputs = {"x": BLOCK, "w": noise(4, 70)}
    model = make_model("y = MatMul(x, w)", inputs, {"w": -inputs["w"]})
    assert_close(infer(tmp_path, save(tmp_path, model, {"x": BLOCK}))[0], BLOCK @ -inputs["w"])
    assert_close(infer(tmp_path, save(tmp_path, model, inputs))[0], BLOCK @ inputs["w"])


@pytest.mark.parametrize("index", [4, -5, 2**40])
def test_an_index_out_of_range_is_an_error_and_writes_nothing(tmp_path, index):
    inputs = {"x": noise(4), "i": [0, index]}
    arguments = save(tmp_path, make_model("y = Gather(x, i)", inputs), inputs)
    message = refuse("vnpu-run", *arguments, "-o", tmp_path / "out")
    assert "out of range" in message
    assert str(index) in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Relu<leak=0.1>(x)", 'the attribute "leak" is not supported here: Relu "y"'),
        ("y = Conv<output_padding=[1]>(x, x)", 'the attribute "output_padding"'),
        ("y = ScatterND<axis=1>(x, i, x)", 'the attribute "axis"'),
        ("y = Relu(x, x)", "input 1 is not supported"),
        ("y = ReduceSum<axes=[0]>(x, i)", "input 1 is not supported"),
        ("y = ReduceSum<keepdims=2>(x)", "keepdims 2 is not supported"),
        ("y = Conv<kernel_shape=[2]>(x, x)", '"kernel_shape" is [2], but the filter'),
        ('y = Conv<auto_pad="VALID", pads=[1, 1]>(x, x)', "only one can hold"),
        ("y = local.Twice<k=1>(x)", 'the function has no attribute "k"'),
    ],
)
def test_what_the_importer_does_not_read_is_refused(tmp_path, body, cause):
    twice = '<domain: "local", opset_import: ["": 20]> Twice (a) => (b) { b = Add(a, a) }'
    model = make_model(body, {"x": noise(1, 1, 1)}, {"i": [[0]]}, functions=twice)
    assert cause in refuse("vnpu-run", *save(tmp_path, model, {}))


def test_a_refusal_lists_every_unsupported_node(tmp_path):
    body = """a = Mystery(x) b = Relu(a) c = Mystery(b) d = Pad<mode="mirror">(x, pads)
        y = If(x) <then_branch = t () => (float t) { t = local.Riddle(c) },
                   else_branch = e () => (float e) { e = Add(c, d) }>"""
    model = make_model(body, {"x": [1.0]}, {"pads": [1, 1]})
    assert refuse("vnpu-run", *save(tmp_path, model, {})).splitlines()[1:] == [
        '  mode "mirror" is not supported: Pad "d"',
        '  the operator Mystery is not supported: Mystery "a", Mystery "c"',
        '  the operator local.Riddle is not supported: Riddle "t"',
    ]


def test_an_unsupported_node_that_no_output_needs_is_dropped(tmp_path):
    model = make_model("unused = Mystery(x) y = Neg(x)", {"x": [1.0]})
    assert succeed("vnpu-run", *save(tmp_path, model, {"x": [1.0]})).endswith(": -1\n")
