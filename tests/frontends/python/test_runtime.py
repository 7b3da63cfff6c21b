# SPDX-License-Identifier: MIT
"""Devices, buffers, streams and kernels, and how long each lives."""

import gc
import itertools
import signal
import threading

import numpy as np
import pytest

import vnpu
from harness import noise

LINE = np.dtype([("slope", np.float32), ("intercept", np.int32)])


@pytest.fixture
def module(kernels):
    return vnpu.Module(kernels, device=vnpu.Context())


def hold(module, stream=None):
    """Starts a kernel that runs until the returned function is called."""
    released = vnpu.Buffer(1, np.uint32, kind="host", device=module.context)
    module.kernel("hold").launch(released, stream=stream)
    return lambda: released.array.fill(1)


def test_devices_are_described():
    (device,) = vnpu.devices()
    assert (device.index, device.generation) == (0, 2)
    assert "bf16" in device.extensions
    assert 0 < device.available_memory <= device.memory_size
    assert vnpu.default_context(device) is vnpu.default_context(0)
    for index in (1, -1):
        with pytest.raises(vnpu.NotFoundError, match=f"no device {index}: there are 1"):
            vnpu.Context(index)


@pytest.mark.parametrize("kind", ["device", "host", "unified", "constant"])
@pytest.mark.parametrize(
    "array",
    [noise(5, 7).astype(">f8").T[::2], np.array([(0.5, -3)], LINE), np.float16(3), noise(0, 4)],
)
def test_a_buffer_returns_what_it_was_given(kind, array):
    copy = vnpu.Buffer.from_array(array, kind=kind).read()
    np.testing.assert_array_equal(copy, array.astype(array.dtype.newbyteorder("=")), strict=True)


def test_rows_are_views():
    buffer = vnpu.Buffer((4, 2), np.int16, kind="unified")
    buffer[1:3].fill(7)
    buffer[-1].write([1, 2])
    buffer[0].write(buffer[3])
    buffer[2:2].fill(9)
    assert buffer.array.tolist() == [[1, 2], [7, 7], [7, 7], [1, 2]]
    for rows in (4, slice(None, None, 2)):
        with pytest.raises(IndexError):
            buffer[rows]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: vnpu.Buffer(2).write(np.zeros(2)), TypeError, "is float32, but .* float64"),
        (lambda: vnpu.Buffer(2).write([1, 2, 3]), ValueError, r"source is float32\[3\]"),
        (lambda: vnpu.Buffer(2).array, ValueError, "cannot touch device memory"),
        (lambda: vnpu.Buffer(2, object), TypeError, "cannot hold"),
        (lambda: vnpu.Context(time_limit=np.inf), ValueError, "positive and finite"),
        (lambda: vnpu.Buffer(-2), ValueError, "extent is -2"),
        (lambda: vnpu.Buffer((1 << 40, 1 << 40)), ValueError, "size in bytes"),
        (lambda: vnpu.Buffer(1 << 36), MemoryError, "no room"),
        (lambda: vnpu.Buffer(2, kind="fast"), ValueError, "kind is 'fast'"),
        (lambda: vnpu.Buffer(2).read(vnpu.Stream(vnpu.Context())), ValueError, "another context"),
        (lambda: vnpu.Buffer(1 << 22, device=vnpu.Context(memory_limit=1)), vnpu.Error, "limit"),
        (lambda: vnpu.Module(b"not a module"), ValueError, "fat binary"),
    ],
)
def test_misuse_is_explained(action, error, message):
    with pytest.raises(error, match=message):
        action()


@pytest.mark.parametrize("kind", ["device", "host", "unified", "constant"])
def test_numpy_takes_a_buffer_for_its_values(kind):
    values = noise(3, 4)
    buffer, stream = vnpu.Buffer((3, 4), kind=kind), vnpu.Stream()
    buffer.write(values, stream)
    np.testing.assert_array_equal(np.asarray(buffer), values, strict=True)
    np.testing.assert_array_equal(np.asarray(buffer[1][2], float), float(values[1, 2]), strict=True)
    np.testing.assert_array_equal(np.stack([buffer[2], buffer[0]]), values[[2, 0]])
    np.testing.assert_array_equal(vnpu.Buffer.from_array(buffer).read(), values)
    np.array(buffer)[:] = 0
    assert np.sum(buffer) == values.sum()
    if kind in ("host", "unified"):
        assert np.shares_memory(np.asarray(buffer, copy=False), buffer.array)
    else:
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(buffer, copy=False)


def test_a_kernel_covers_its_grid(module):
    values = vnpu.Buffer.from_array(noise(3, 8), device=module.context)
    scale = module.kernel("scale")
    scale.launch(values, np.float32(2), grid=(2, 3), block=4)
    scale.launch(values, np.float32(2), grid=(2, 0), block=4)
    np.testing.assert_array_equal(values.read(), 2 * noise(3, 8))


def test_structures_flags_null_and_variables_reach_a_kernel(kernels):
    module, y = vnpu.Module(kernels.read_bytes()), vnpu.Buffer(())
    assert sorted(module.kernel_names) == ["evaluate", "hold", "scale"]
    table = module.variable("table", np.int32)
    assert table.read().tolist() == [10, 20, 30]
    table[1].write(100)
    line = np.array((0.5, 3), LINE.newbyteorder(">"))[()]
    module.kernel("evaluate").launch(y, line, True, None)
    assert y.read() == -103.5


def test_a_source_is_compiled_with_its_flags_and_constants(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = """#include <vnpu/kernel/kernel.h>
        #warning look here
        VNPU_SPECIALIZATION_CONSTANT(int32_t, factor, 1);
        VNPU_KERNEL(answer, int32_t* y) { *y = BASE * factor; }"""
    module = vnpu.Module.compile(
        source, flags=["-DBASE=6"], specializations={"factor": np.int32(7)}
    )
    y = vnpu.Buffer((), np.int32)
    module.kernel("answer").launch(y)
    assert y.read() == 42
    assert "look here" in module.log
    with pytest.raises(vnpu.CompilationError, match=r"mine\.cpp:4:.*BASE"):
        vnpu.Module.compile(source, name="mine.cpp")
    with pytest.raises(vnpu.InvalidArgumentError, match="factor"):
        vnpu.Module.compile(source, flags=["-DBASE=6"], specializations={"factor": np.float32(7)})


def test_wrong_arguments_are_refused(module):
    scale, values = module.kernel("scale"), vnpu.Buffer(1, device=module.context)
    for arguments, error, message in [
        ((values, 2), TypeError, r"argument 1 .* int; .*numpy\.float32"),
        ((noise(1), np.float32(2)), TypeError, "Buffer.from_array"),
        ((values, np.float64(2)), ValueError, "4 bytes"),
        ((values,), ValueError, "2 arguments"),
        ((vnpu.Buffer(1), np.float32(2)), ValueError, "argument 0 belongs to another context"),
    ]:
        with pytest.raises(error, match=message):
            scale.launch(*arguments)
    with pytest.raises(vnpu.NotFoundError, match=r"no kernel 'scael'; .*'scale'"):
        module.kernel("scael")


def test_an_event_orders_two_streams(module):
    first, second = vnpu.Stream(module.context), vnpu.Stream(module.context, priority="low")
    value = vnpu.Buffer(1, kind="unified", device=module.context)
    start = first.record(timing=True)
    release = hold(module, first)
    end = first.record(timing=True)
    second.wait(end)
    value.fill(5, second)
    assert not second.synchronize(timeout=0.02)
    assert (end.done, value.array[0]) == (False, 0)
    release()
    assert value.read(second) == 5
    assert end.seconds_since(start) > 0


def test_a_fault_ends_the_default_context_and_another_takes_over(kernels):
    module = vnpu.Module(kernels)
    module.kernel("scale").launch(None, np.float32(1))
    with pytest.raises(vnpu.FaultError, match='kernel "scale"'):
        module.context.synchronize()
    assert module.context.failed
    assert vnpu.Buffer.from_array([1, 2]).read().tolist() == [1, 2]


def test_a_destructor_that_waits_lets_other_threads_run(module):
    doomed = [vnpu.Buffer(1, device=module.context)]
    timer = threading.Timer(0.05, hold(module))
    timer.start()
    # With the GIL held this would last until the time limit, which ends the context.
    doomed.clear()
    module.context.synchronize()
    timer.join()
    assert not module.context.failed


def test_waiting_lets_other_threads_run(module):
    stream = vnpu.Stream(module.context)
    timer = threading.Timer(0.05, hold(module, stream))
    timer.start()
    # One native call, for between two of them the interpreter would switch threads anyway.
    assert stream._native.synchronize_for(60 * 10**9)
    timer.join()


def test_ctrl_c_ends_a_wait(module):
    release = hold(module)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        module.context.synchronize()
    signal.signal(signal.SIGALRM, handler)
    release()
    module.context.synchronize()


def test_objects_can_go_in_any_order_and_free_their_memory(kernels):
    gc.collect()
    available = vnpu.devices()[0].available_memory
    for order in itertools.permutations(range(4)):
        context = vnpu.Context()
        buffer = vnpu.Buffer.from_array([3.0], kind="unified", device=context)
        stream = vnpu.Stream(context)
        table = vnpu.Module(kernels, device=context).variable("table", np.int32)
        objects = dict(enumerate([context, buffer, stream, table]))
        view, event = buffer.array, stream.record()
        del context, buffer, stream, table
        for index in order:
            if index == 3:
                assert objects[index].read()[0] == 10
            del objects[index]
        assert event.synchronize()
        assert view[0] == 3
    cycle = [view, event]
    cycle.append(cycle)
    del view, event, cycle
    gc.collect()
    assert vnpu.devices()[0].available_memory == available


def test_the_interpreter_exits_cleanly_while_daemon_threads_use_the_device(new_process, kernels):
    script = """
        import sys, threading, numpy, vnpu
        kernel = vnpu.Module(sys.argv[1]).kernel("scale")
        started = threading.Event()
        def work():
            while True:
                kernel.launch(vnpu.Buffer(64), numpy.float32(2), block=64)
                started.set()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    assert new_process(script, kernels) == ""
