# SPDX-License-Identifier: MIT
"""The execution provider, in stock ONNX Runtime."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import node_tests
import vnpu.ort
from harness import array, assert_close, make_model, noise, reference

pytestmark = pytest.mark.usefixtures("needs_provider")

X, W = noise(4, 40), noise(40, 40)


def open_session(model, *, log_level=3, on_npu=True, **provider_options):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = log_level
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if on_npu:
        options.add_provider_for_devices(vnpu.ort.register(), provider_options)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def groups_on_npu(session):
    return sorted(
        sorted(node.op_type for node in group.get_nodes())
        for group in session.get_provider_graph_assignment_info()
        if group.ep_name == vnpu.ort.PROVIDER
    )


def check(body, inputs, constants=None, **options):
    """Compares with ONNX Runtime alone, and returns the operators of each group on the NPU."""
    model = make_model(body, inputs, constants, **options)
    session = open_session(model)
    (y,) = session.run(None, {name: array(value) for name, value in inputs.items()})
    assert_close(y, reference(model, inputs))
    return groups_on_npu(session)


def test_the_npu_is_listed_once():
    vnpu.ort.register()
    (listed,) = vnpu.ort.register()
    assert listed.device.type == onnxruntime.OrtHardwareDeviceType.NPU
    assert listed.device.metadata["pci_bus_id"] == vnpu.devices()[0].pci_address


def test_the_provider_can_be_chosen_by_name_or_by_policy():
    vnpu.ort.register()
    model = make_model("y = Neg(x)", {"x": X}).SerializeToString()
    by_name, by_policy = options = onnxruntime.SessionOptions(), onnxruntime.SessionOptions()
    for each in options:
        each.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    by_policy.set_provider_selection_policy(onnxruntime.OrtExecutionProviderDevicePolicy.PREFER_NPU)
    for session in (
        onnxruntime.InferenceSession(model, by_name, providers=[vnpu.ort.PROVIDER]),
        onnxruntime.InferenceSession(model, by_policy),
    ):
        np.testing.assert_array_equal(session.run(None, {"x": X})[0], -X)


def test_a_supported_model_is_one_group_for_all_shapes_and_threads():
    session = open_session(
        make_model("p = MatMul(x, w) y = Relu(p)", {"x": X}, {"w": W}, dynamic=[0])
    )
    assert groups_on_npu(session) == [["MatMul", "Relu"]]
    inputs = [noise(n % 5, 40) + n for n in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: session.run(None, {"x": x}), inputs)
        for x, (y,) in zip(inputs, results, strict=True):
            assert_close(y, np.maximum(x @ W, 0))


def test_a_missing_operator_splits_the_model_and_a_path_around_it_does_not_join_it():
    body = "a = Tanh(x) b = Det(a) c = Exp(a) y = Mul(b, c)"
    assert check(body, {"x": noise(3, 3)}) == [["Exp", "Tanh"], ["Mul"]]


def test_a_limit_of_a_supported_operator_splits_the_model_and_is_logged(capfd):
    body = "a = Neg(x) b = Abs(a) c = Exp(b) d = Conv(c, w) e = Sin(d) y = Cos(e)"
    inputs, constants = {"x": noise(1, 1, 2, 2, 2, 2)}, {"w": noise(1, 1, 1, 1, 1, 1)}
    assert check(body, inputs, constants) == [["Abs", "Exp", "Neg"], ["Cos", "Sin"]]
    open_session(make_model(body, inputs, constants), log_level=1)
    assert re.search(
        r"(?s)Conv .* does not run on the NPU: .* spatial axes", capfd.readouterr().err
    )


def test_types_that_the_device_lacks_stay_with_onnx_runtime():
    body = "a = Floor(x) s = Cast<to=8>(a) b = Cast<to=1>(s) y = Neg(b)"
    assert check(body, {"x": X}) == [["Floor"], ["Neg"]]


def test_a_value_of_unknown_rank_stays_with_onnx_runtime():
    body = "a = Abs(x) b = Squeeze(a) c = Neg(b) y = Exp(c)"
    assert check(body, {"x": noise(1, 3)}, dynamic=[0]) == [["Abs"]]


def test_a_weight_is_dequantised_in_the_group_that_uses_it():
    body = "w = DequantizeLinear(q, s) a = Tanh(x) d = Det(a) y = Mul(d, w)"
    constants = {"q": noise(40, 40, dtype=np.int8), "s": 0.5}
    assert check(body, {"x": noise(3, 3)}, constants) == [["DequantizeLinear", "Mul"], ["Tanh"]]


@pytest.mark.parametrize("condition", [True, False])
def test_bodies_run_on_the_npu_with_what_they_capture(condition):
    body = """a = Tanh(x)
        b = If(c) <then_branch = yes () => (float[4,40] p) { p = MatMul(a, w) },
                   else_branch = no () => (float[4,40] q) { q = Sub(a, x) }>
        y = Add(a, b)"""
    groups = check(body, {"x": X, "c": condition}, {"w": W})
    assert groups == [["Add"], ["MatMul"], ["Sub"], ["Tanh"]]


def test_every_kind_of_attribute_is_passed_on():
    body = """h = RNN<hidden_size=3, activations=["Relu"], direction="forward">(x, w, r)
        s = Shape(h) k = ConstantOfShape<value=float[1] {2.5}>(s)
        a = Mul(h, k) t = Transpose<perm=[3, 2, 1, 0]>(a) y = Elu<alpha=0.5>(t)"""
    constants = {"w": noise(1, 3, 4), "r": noise(1, 3, 3)}
    (group,) = check(body, {"x": noise(2, 1, 4)}, constants, dynamic=[0])
    assert {"RNN", "ConstantOfShape", "Transpose", "Elu"} <= set(group)


def test_an_initializer_can_be_overridden():
    session = open_session(make_model("y = Add(x, b)", {"x": [1.0], "b": [0.0]}, {"b": [10.0]}))
    one = array([1.0])
    runs = [{"x": one}, {"x": one, "b": one}, {"x": one}]
    assert [session.run(None, inputs)[0].item() for inputs in runs] == [11, 2, 11]


def test_precision_is_an_option_and_a_wrong_option_is_refused():
    model = make_model("y = MatMul(x, w)", {"x": X}, {"w": W})
    (y,) = open_session(model, precision="bf16").run(None, {"x": X})
    assert 1e-4 < np.abs(y - X @ W).max() < 0.2
    with pytest.raises(Exception, match='precision is "fp8", but must be'):
        open_session(model, precision="fp8")
    with pytest.raises(Exception, match='no option "precison"'):
        open_session(model, precison="bf16")


def test_a_run_that_fails_says_why_and_the_session_goes_on():
    session = open_session(make_model("y = Add(x, z)", {"x": X, "z": X}, dynamic=[0]))
    with pytest.raises(Exception, match=r"\[4,40\].*\[3,40\]"):
        session.run(None, {"x": X, "z": X[:3]})
    assert_close(session.run(None, {"x": X, "z": X})[0], 2 * X)


def test_a_bad_index_is_named_and_the_session_goes_on():
    body = "a = Gather(w, i) d = Det(a) y = Neg(d)"
    model, good = make_model(body, {"i": [0, 1]}, {"w": noise(9, 2)}), {"i": array([3, 8])}
    session = open_session(model)
    with pytest.raises(Exception, match=r"Gather.* 77 .*-9 to 8"):
        session.run(None, {"i": array([0, 77])})
    assert_close(session.run(None, good)[0], reference(model, good))


def test_a_process_has_more_sessions_than_contexts():
    model = make_model("y = Neg(x)", {"x": X})
    for session in [open_session(model) for _ in range(260)]:
        np.testing.assert_array_equal(session.run(None, {"x": X})[0], -X)


@pytest.mark.parametrize(
    ("body", "stale"),
    [
        ("d = Det(x) y = Add(d, w)", [1]),
        ("d = Det(x) e = Squeeze(d) y = Add(e, w)", [2]),
        ("e = Det(x) s = Shape(e) k = Compress(s, yes) d = Reshape(e, k) y = Add(d, w)", [1, 1]),
    ],
    ids=["extent", "squeezed", "axes"],
)
def test_a_stale_shape_at_a_groups_edge_does_no_harm(body, stale):
    constants = {"w": noise(2000, 1), "yes": [True]}
    model = make_model(body, {"x": noise(1, 3, 3)}, constants, dynamic=[0])
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("d", 1, stale))
    session = open_session(model)
    assert any("Add" in group for group in groups_on_npu(session))
    for batch in (1, 4, 2, 1, 5):
        inputs = {"x": noise(batch, 3, 3)}
        assert_close(session.run(None, inputs)[0], reference(model, inputs))


def test_many_refusals_leave_the_other_nodes_on_the_npu():
    # Only the importer knows that it takes no four spatial axes.
    steps = 300
    body = " ".join(
        f"t{n + 1} = Tanh(t{n}) c{n} = Conv(t{n + 1}, w) s{n + 1} = Add(s{n}, c{n})"
        for n in range(steps)
    )
    x, w = noise(1, 1, 2, 2, 2, 2), noise(1, 1, 1, 1, 1, 1)
    groups = check(f"{body} y = Neg(s{steps})", {"t0": x, "s0": x}, {"w": w})
    assert groups == [["Add"] * steps + ["Neg"], ["Tanh"] * steps]


def test_generation_1_is_not_given_bfloat16(new_process, model_file):
    script = """
        import sys, numpy, onnxruntime, vnpu.ort
        vnpu.ort.register()
        providers = [vnpu.ort.PROVIDER, "CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(sys.argv[1], None, providers, enable_fallback=False)
        print(session.get_providers()[0], *session.run(None, {"x": numpy.float32([-257])}))
    """
    path = model_file("a = Neg(x) b = Cast<to=16>(a) y = Cast<to=6>(b)", {"x": [1.0]})
    assert "VnpuExecutionProvider [256]" in new_process(script, path, VNPU_SIM_OPTIONS="gen=1")


def test_the_plugin_can_be_unregistered_and_registered_again(new_process, model_file):
    script = """
        import sys, numpy, onnxruntime, vnpu.ort
        for _ in range(2):
            vnpu.ort.register()
            session = onnxruntime.InferenceSession(sys.argv[1], providers=[vnpu.ort.PROVIDER])
            print(session.get_providers()[0], *session.run(None, {"x": numpy.float32([2])}))
            del session
            onnxruntime.unregister_execution_provider_library(vnpu.ort.PROVIDER)
    """
    printed = new_process(script, model_file("y = Neg(x)", {"x": [1.0]}))
    assert printed.count("VnpuExecutionProvider [-2.]") == 2


def test_without_an_npu_the_plugin_loads_and_says_what_is_missing(new_process):
    script = """
        import sys, onnxruntime
        onnxruntime.register_execution_provider_library("vnpu", sys.argv[1])
        print([device.ep_name for device in onnxruntime.get_ep_devices()])
    """
    printed = new_process(script, vnpu.ort.library_path(), VNPU_VISIBLE_DEVICES="")
    assert "VNPU_VISIBLE_DEVICES" in printed
    assert printed.endswith("['CPUExecutionProvider']\n")


def run_node_test(folder, *, on_npu):
    """Returns the session if it gives the expected outputs."""

    def load(side):
        files = folder.glob(f"test_data_set_0/{side}_*.pb")
        ordered = sorted(files, key=lambda file: (len(file.name), file.name))
        return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in ordered]

    try:
        session = open_session(onnx.load(folder / "model.onnx"), log_level=4, on_npu=on_npu)
        inputs = dict(
            zip((value.name for value in session.get_inputs()), load("input"), strict=True)
        )
        for actual, expected in zip(session.run(None, inputs), load("output"), strict=True):
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, 1e-3, 1e-7, strict=True)
            else:
                np.testing.assert_array_equal(actual, expected, strict=True)
    except Exception:
        return None
    return session


@pytest.mark.slow
def test_no_node_test_that_onnx_runtime_passes_fails_with_the_provider():
    broken, used_npu = [], 0
    for folder in node_tests.folder().iterdir():
        if session := run_node_test(folder, on_npu=True):
            used_npu += bool(groups_on_npu(session))
        elif run_node_test(folder, on_npu=False):
            broken.append(folder.name)
    print(f"{used_npu} pass with nodes on the NPU")
    assert broken == []
    assert used_npu >= 1556
