// SPDX-License-Identifier: MIT
// Calling the runtime from Python: the GIL, lifetimes, arrays and text.
#pragma once

#include <unistd.h>

#include <memory>
#include <string_view>

#include <pybind11/pybind11.h>

#include <vnpu/vnpu.hpp>

namespace vnpu::python {

namespace py = pybind11;

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// would abort in this destructor as it does in py::gil_scoped_release. The thread sleeps instead.
class WithoutGil {
public:
    WithoutGil() = default;
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;

    ~WithoutGil() {
        try {
            PyEval_RestoreThread(thread_);
        } catch (...) {
            for (;;) {
                pause();
            }
        }
    }

private:
    PyThreadState* thread_ = PyEval_SaveThread();
};

template <typename Call>
auto without_gil(Call call) {
    const WithoutGil released;
    return call();
}

// An object of a context. The share in the context is held here, where the garbage collector
// cannot reorder it, so the context goes last. Destroying either may wait for the device.
template <typename Object>
struct Owned {
    Owned(std::shared_ptr<const Context> owner, Object created)
        : context(std::move(owner)), object(std::move(created)) {}
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;

    ~Owned() {
        const WithoutGil released;
        object.reset();
        context.reset();
    }

    std::shared_ptr<const Context> context;
    Object object;
};

// The memory of a C-contiguous array. pybind11 2.10's own NumPy support misreads NumPy 2's types.
class Bytes {
public:
    explicit Bytes(const py::handle& object, int flags = PyBUF_SIMPLE) {
        if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) {
            throw py::error_already_set();
        }
    }
    Bytes(const Bytes&) = delete;
    Bytes& operator=(const Bytes&) = delete;
    ~Bytes() { PyBuffer_Release(&view_); }

    void* data() const { return view_.buf; }
    size_t size() const { return static_cast<size_t>(view_.len); }

private:
    Py_buffer view_{};
};

// Names in a model and paths in messages need not be UTF-8.
inline py::object text(std::string_view bytes) {
    PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
    if (!decoded) {
        throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(decoded);
}

}  // namespace vnpu::python
