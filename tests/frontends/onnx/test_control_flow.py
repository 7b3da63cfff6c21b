# SPDX-License-Identifier: MIT
"""Branches, loops, and ranks that depend on the inputs."""

import numpy as np
import pytest

from harness import check, make_model, noise, refuse, save

CONSTANTS = {"zero": 0, "one": [1], "last": [-1], "pair": [2, 3], "yes": True, "before_last": -2}


@pytest.mark.parametrize(
    "fault",
    [
        "f = Gather(small, far)",
        "f = Gather(large, far)",
        "f = GatherElements(large, far)",
        "s = ScatterElements(large, far, x) f = ReduceSum(s)",
        "z = Neg(zero) q = Div(far, z) f = Cast<to=1>(q)",
        "q = Pow(zero, last) f = Cast<to=1>(q)",
    ],
)
def test_constants_fault_only_in_a_body_that_runs(tmp_path, fault):
    constants = {**CONSTANTS, "small": noise(3), "large": noise(100), "far": [100]}
    branch = f"""y = If(c) <then_branch = t () => (f) {{ {fault} }},
                            else_branch = e () => (n) {{ n = Neg(x) }}>"""
    loop = f"""y = Loop(n, "", x) <body = b (int64 i, bool c, float[1] v) => (bool d, f) {{
        d = Identity(c) {fault} }}>"""
    check(tmp_path, loop, {"n": 0, "x": [2.0]}, constants)
    check(tmp_path, branch, {"c": False, "x": [2.0]}, constants)
    inputs = {"c": True, "x": [2.0]}
    message = refuse("vnpu-run", *save(tmp_path, make_model(branch, inputs, constants), inputs))
    assert "zero" in message if "Cast" in fault else "100" in message


def stacking(parameters, results, nodes):
    return f"""s, y = Loop(n, yes, start) <body = b (int64 i, bool c, {parameters})
        => (bool d, {results}) {{ d = Identity(c) {nodes} }}>"""


@pytest.mark.parametrize(
    "successor",
    [
        "w = Identity(v)",
        # Only the declaration tells that this has two elements.
        "k = Unsqueeze(n, first) w = Slice(v, first, k)",
    ],
)
def test_a_carried_list_keeps_its_length(tmp_path, successor):
    body = stacking("int64[2] v", "int64[2] w, float[?,?] t", f"t = Reshape(x, v) {successor}")
    constants = {**CONSTANTS, "start": [2, 3], "first": [0]}
    check(tmp_path, body, {"n": 2, "x": noise(6)}, constants)


def test_a_stale_declaration_does_not_fix_the_shape_of_what_grows(tmp_path):
    body = stacking("float[2] v", "float[?] w, int64[1] t", "w = Concat<axis=0>(v, v) t = Shape(v)")
    check(tmp_path, body, {"n": 3, "start": noise(2)}, CONSTANTS)


@pytest.mark.parametrize("dynamic", [[], [0, 1]])
def test_no_iterations_stack_to_the_declared_shape(tmp_path, dynamic):
    body = stacking("float[2,3] v", "float[2,3] w, float[2,3] t", "w = Add(v, v) t = Neg(w)")
    check(tmp_path, body, {"n": 0, "start": noise(2, 3)}, CONSTANTS, dynamic=dynamic)


def test_a_counter_has_the_rank_that_the_body_declares(tmp_path):
    body = """y = Loop(n, go) <body = b (int64[1] i, bool[1] c) => (bool[1] d, int64[1] t) {
        d = Identity(c) t = Identity(i) }>"""
    check(tmp_path, body, {"n": [3]}, {"go": [True]})


def test_deeply_nested_loops_stay_within_the_limit_of_nodes(tmp_path):
    body = "w12 = Concat<axis=0>(v12, v12) " + " ".join(f"n{i} = Neg(v12)" for i in range(300))
    for level in range(12, 0, -1):
        body = f"""w{level - 1} = Loop(n, "", v{level - 1}) <body = b (int64 i{level},
            bool c{level}, float[?] v{level}) => (bool d{level}, float[?] w{level}) {{
            d{level} = Identity(c{level}) {body} }}>"""
    check(tmp_path, body + " y = Identity(w0)", {"n": 1, "v0": noise(2)})


def test_a_loop_that_must_pass_the_limit_is_refused_before_it_starts(tmp_path):
    body = """y = Loop(n, go, x) <body = b (int64 i, bool[1] c, float[1] v)
        => (bool[1] d, float[1] w) { d = Identity(c) w = Neg(v) }>"""
    inputs = {"n": 2_000_000, "x": [1.0]}
    model = make_model(body, inputs, {"go": [True]})
    assert "has 2000000 iterations" in refuse("vnpu-run", *save(tmp_path, model, inputs))


def test_one_node_may_read_many_values_whose_ranks_depend_on_the_inputs(tmp_path):
    heads = range(24)
    body = " ".join(f"s{i} = Squeeze(x) u{i} = Unsqueeze(s{i}, last)" for i in heads)
    body += f" y = Concat<axis=-1>({', '.join(f'u{i}' for i in heads)})"
    check(tmp_path, body, {"x": noise(3, 1)}, CONSTANTS, dynamic=[0])


def test_layers_with_weights_fuse_after_such_a_value(tmp_path):
    body = "s = Squeeze(x) p = MatMul(s, w) y = Relu(p)"
    assert check(tmp_path, body, {"x": noise(3, 8, 1)}, {"w": noise(8, 9)}, dynamic=[0]) == [
        "matmul"
    ]


# How PyTorch exports the squeezing of a dynamic axis.
SQUEEZE = """h = Shape(x) n = Gather(h, last) c = Equal(n, one)
    s = If(c) <then_branch = t () => (p) { p = Squeeze(x, last) },
               else_branch = e () => (r) { r = Identity(x) }> """


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("squeeze", [SQUEEZE, "s = Squeeze(x) "])
@pytest.mark.parametrize(
    "use",
    [
        "g = Shape(s) e = Gather(g, before_last) f = Cast<to=1>(e) y = Div(x, f)",
        "r2 = Relu(s) m = ReduceSum(r2, last) y = Flatten<axis=1>(m)",
        "g = Shape(s) z = ConstantOfShape(g) a = Add(z, s) y = Reshape(a, last)",
        """g = Shape(s) k = Size(g) flat = Equal(k, two)
        y = If(flat) <then_branch = t2 () => (u) { u = Unsqueeze(s, one) },
                      else_branch = e2 () => (v) { v = Neg(s) }>""",
    ],
)
def test_a_rank_may_depend_on_the_inputs(tmp_path, width, squeeze, use):
    inputs = {"x": noise(2, 5, width)}
    check(tmp_path, squeeze + use, inputs, {**CONSTANTS, "two": 2}, dynamic=[2])


@pytest.mark.parametrize(
    ("use", "works", "is_refused"),
    [
        ("y = Identity(s)", 4, 1),
        ("y = Gemm<transB=1>(s, s)", 1, 4),
        ("y = MatMul(weights, s)", 4, 1),
        # Nothing but the requirement is left of the branch.
        ("p2 = Transpose<perm=[1, 0, 2]>(s) y = Shape<end=1>(p2)", 4, 1),
    ],
)
def test_a_run_with_a_rank_that_does_not_fit_is_refused(tmp_path, use, works, is_refused):
    constants = {**CONSTANTS, "weights": noise(3, 5)}
    check(tmp_path, SQUEEZE + use, {"x": noise(5, 5, works)}, constants, dynamic=[2])
    inputs = {"x": noise(5, 5, is_refused)}
    model = make_model(SQUEEZE + use, inputs, constants, dynamic=[2])
    assert "number of axes depends on the inputs" in refuse(
        "vnpu-run", *save(tmp_path, model, inputs)
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a, y = Split(x, pair)", "do not add up"),
        (
            """y = Scan<num_scan_inputs=2, body = b (float p, float q) => (float r) {
                r = Add(p, q) }>(short, x)""",
            "differ in length",
        ),
    ],
)
def test_elements_are_not_silently_left_out(tmp_path, body, cause):
    inputs = {"x": np.arange(6, dtype=np.float32)}
    model = make_model(body, inputs, {**CONSTANTS, "short": noise(5)}, dynamic=[0])
    assert cause in refuse("vnpu-run", *save(tmp_path, model, inputs))
