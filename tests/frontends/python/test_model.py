# SPDX-License-Identifier: MIT
"""vnpu.Model."""

import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest

import vnpu
from harness import assert_close, noise
from vnpu import _arrays

X, W = noise(4, 6), noise(6, 3)


@pytest.fixture
def path(model_file):
    return model_file("y = MatMul(x, w)", {"x": X}, {"w": W}, dynamic=[0])


@pytest.fixture
def model(path):
    return vnpu.Model(path)


def misaligned(array):
    memory = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


LAYOUTS = {
    "dense": X,
    "fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[0], X.shape),
    "big-endian": X.astype(">f4"),
    "read-only": np.frombuffer(X.tobytes(), np.float32).reshape(X.shape),
    "misaligned": misaligned(X),
    "list": X.tolist(),
    "memoryview": memoryview(X),
    "empty": X[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_right_result(model, layout):
    (y,) = model.run({"x": LAYOUTS[layout]})
    assert_close(y, np.array(LAYOUTS[layout], np.float32) @ W)


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQefd"])
def test_every_type_passes_through(model_file, dtype):
    x = np.array([[0, 1, 100], [7, 0, 3]]).astype(dtype)
    kind = np.dtype(x.dtype.name)
    (y,) = vnpu.Model(model_file("y = Transpose(x)", {"x": x.astype(kind)})).run({"x": x})
    np.testing.assert_array_equal(y, x.T, strict=True)


def test_a_scalar_keeps_having_no_axes(model_file):
    model = vnpu.Model(model_file("y = Neg(x)", {"x": 1.0}))
    for x in (2.5, np.float32(2.5), np.array(2.5, ">f4")):
        np.testing.assert_array_equal(model.run({"x": x})[0], np.float32(-2.5), strict=True)


def test_bfloat16_is_given_as_itself_or_as_float32(model_file):
    x = np.array([1.00390625, 1.01171875, -3e38, 3.4e38, np.nan, 0.1], np.float32)
    narrow = x.astype(ml_dtypes.bfloat16)
    model = vnpu.Model(model_file("y = Identity(x)", {"x": narrow}))
    for given in (x, narrow):
        (y,) = model.run({"x": given})
        np.testing.assert_array_equal(y, narrow.astype(np.float32), strict=True)


def test_float8_is_rounded_as_onnx_casts_it():
    name = "float8_e4m3fn"
    every_half = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        x = every_half.astype(np.float32)
        narrow = onnx.numpy_helper.saturate_cast(x, np.dtype(ml_dtypes.float8_e4m3fn))
    for given in (x, narrow):
        y = _arrays.from_elements(_arrays.to_elements(given, name, "x"), name)
        np.testing.assert_array_equal(y, narrow.astype(np.float32), strict=True)


def test_a_list_of_large_and_small_integers_is_not_rounded(model_file):
    model = vnpu.Model(model_file("y = Identity(x)", {"x": np.zeros(2, np.uint64)}))
    assert model.run({"x": [2**63 + 1, 1]})[0].tolist() == [2**63 + 1, 1]


def test_numbers_that_the_type_cannot_hold_are_refused(model_file):
    model = vnpu.Model(model_file("y = Identity(x)", {"x": np.zeros(1, np.uint8)}))
    assert model.run({"x": [255]})[0] == 255
    for number in (256, -1, 0.5):
        with pytest.raises(ValueError, match="'x' is uint8, which cannot hold"):
            model.run({"x": [number]})


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"x": X.astype(float)}, TypeError, r"'x' is float32, but .* float64\[4,6\].*astype"),
        ({"x": "text"}, TypeError, "'x' is float32, but"),
        ({"x": None}, TypeError, "'x' is float32, but"),
        ({"x": X.T}, ValueError, r'"x" is float32\[x0,6\], but .* float32\[6,4\]'),
        ({"x": X, "z": X}, LookupError, r"no input 'z'; the inputs are \['x'\]"),
        ({}, ValueError, r"input 'x', float32\[x0,6\], is missing"),
        (X, TypeError, r"dictionary with keys \['x'\]"),
    ],
)
def test_a_wrong_input_is_named_and_does_no_harm(model, inputs, error, message):
    model.run({"x": X})
    with pytest.raises(error, match=message):
        model.run(inputs)
    assert_close(model.run({"x": X})[0], X @ W)


def test_an_omitted_input_gets_its_default_not_its_last_value(model_file):
    model = vnpu.Model(model_file("y = Add(x, b)", {"x": [1.0], "b": [0.0]}, {"b": [10.0]}))
    assert [value.has_default for value in model.inputs] == [False, True]
    runs = [{"x": [1]}, {"x": [1], "b": [5]}, {"x": [1]}]
    assert [model.run(inputs)[0].item() for inputs in runs] == [11, 6, 11]


def test_outputs_are_described_chosen_and_the_callers_own(model):
    assert model.inputs == (vnpu.ValueInfo("x", "float32", ("x0", 6), False),)
    assert model.outputs == (vnpu.ValueInfo("y", "float32", (None, 3), False),)
    first, again = model.run({"x": X}, ["y", "y"])
    again[:] = 0
    model.run({"x": -X})
    assert_close(first, X @ W)
    with pytest.raises(vnpu.NotFoundError, match="no output 'q'"):
        model.run({"x": X}, ["q"])


def test_a_buffer_is_read_in_place_after_the_work_on_it(model, kernels):
    x = vnpu.Buffer.from_array(X)
    scale, stream = vnpu.Module(kernels).kernel("scale"), vnpu.Stream()
    scale.launch(x, np.float32(2), block=X.size, stream=stream)
    assert_close(model.run({"x": x[1:]})[0], 2 * X[1:] @ W)
    with pytest.raises(ValueError, match="another context"):
        model.run({"x": vnpu.Buffer.from_array(X, device=vnpu.Context())})


def test_models_outlive_a_fault_unless_given_a_context(path, kernels):
    shared, apart = vnpu.Model(path), vnpu.Model(path, device=vnpu.Context())
    for context in (shared.context, apart.context):
        vnpu.Module(kernels, device=context).kernel("scale").launch(None, np.float32(2))
        with pytest.raises(vnpu.FaultError):
            context.synchronize()
    assert_close(shared.run({"x": X})[0], X @ W)
    with pytest.raises(vnpu.FaultError):
        apart.run({"x": X})


def test_a_bad_index_fails_its_run_and_nothing_else(model_file):
    gather = vnpu.Model(model_file("y = Gather(w, i)", {"i": [0]}, {"w": W}))
    unrelated = vnpu.Buffer.from_array(X)

    def run(index):
        np.testing.assert_array_equal(unrelated.read(), X)
        if index < len(W):
            assert_close(gather.run({"i": [index]})[0], W[index : index + 1])
            return
        with pytest.raises(vnpu.InvalidArgumentError, match=f"Gather.* {index} .*-6 to 5"):
            gather.run({"i": [index]})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [n % 12 for n in range(120)]))


def test_a_model_between_runs_leaves_its_memory_to_others(model_file):
    path = model_file("y = Neg(x)", {"x": [1.0]}, dynamic=[0])
    context = vnpu.Context(memory_limit=16 << 20)
    first, second = vnpu.Model(path, device=context), vnpu.Model(path, device=context)
    for model, mebibytes in [(first, 6), (first, 7), (second, 7), (first, 5)]:
        assert model.run({"x": np.ones(mebibytes << 18, np.float32)})[0][-1] == -1
    assert vnpu.Buffer(15 << 18, device=context).read().sum() == 0


def test_a_process_has_more_models_than_streams(path):
    models = [vnpu.Model(path) for _ in range(300)]
    for model in models:
        assert_close(model.run({"x": X})[0], X @ W)


def test_threads_share_a_model(model):
    inputs = [noise(1 + n % 3, 6) + n for n in range(60)]
    with ThreadPoolExecutor(4) as pool:
        for x, (y,) in zip(inputs, pool.map(lambda x: model.run({"x": x}), inputs), strict=True):
            assert_close(y, x @ W)


def test_a_model_is_saved_under_any_name_with_its_precision(path, tmp_path):
    saved = tmp_path / os.fsdecode(b"caf\xe9 model.vnpu")
    vnpu.Model(path, precision="bf16").save(saved)
    (y,) = vnpu.Model(saved).run({"x": X})
    assert 1e-5 < np.abs(y - X @ W).max() < 0.1


def test_a_model_that_cannot_be_loaded_says_why(model_file, tmp_path):
    with pytest.raises(vnpu.UnsupportedError, match="operator Unique is not supported") as raised:
        vnpu.Model(model_file("y = Unique(x)", {"x": X}))
    assert raised.value.status == "VNPU_ERROR_UNSUPPORTED"
    with pytest.raises(vnpu.NotFoundError, match=r"absent\\xff"):
        vnpu.Model(tmp_path / os.fsdecode(b"absent\xff"))
    with pytest.raises(ValueError, match="not an ONNX model"):
        vnpu.Model(__file__)
    with pytest.raises(ValueError, match="precision is 'fp8'"):
        vnpu.Model(__file__, precision="fp8")
