// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <vnpu/vnpu.hpp>

#include "kernel_types.h"

namespace vnpu::test {

using Words = std::vector<uint32_t>;

inline constexpr uint64_t millisecond = 1'000'000;
inline constexpr vnpu_launch_config once{.grid = {1}};

// A context with the tests' kernels and a stream.
struct Rig {
    explicit Rig(vnpu_context_desc desc = {}, uint32_t device = 0);

    template <typename... Arguments>
    void run(const Stream& on, const char* kernel, const Arguments&... arguments) const {
        on.launch(module.kernel(kernel), once, arguments...);
    }

    Buffer<uint32_t> words(size_t count, vnpu_memory_kind kind = VNPU_MEMORY_UNIFIED,
                           uint32_t flags = 0) const;

    // Waits for all streams first.
    Words read(const Buffer<uint32_t>& buffer) const;

    // Whether a kernel runs and gives the right result.
    bool works() const;

    Context context;
    Module module;
    Stream stream;
};

// Stops a stream until open() or its own end. Declare it after what waits when destroyed.
class Gate {
public:
    explicit Gate(const Stream& stream);
    ~Gate() { open(); }

    void open();

private:
    struct State;
    std::shared_ptr<State> state_;
};

// Like a Gate, but it is a running kernel that stops the stream.
class DeviceGate {
public:
    DeviceGate(const Rig& rig, const Stream& stream) : released_(rig.words(1, VNPU_MEMORY_HOST)) {
        rig.run(stream, "hold", released_.data());
    }
    ~DeviceGate() { open(); }

    void open() { __atomic_store_n(released_.data(), 1, __ATOMIC_RELEASE); }

private:
    Buffer<uint32_t> released_;
};

// Compares with a status, and prints with its message.
struct Outcome {
    vnpu_status status;
    std::string message;

    bool operator==(vnpu_status other) const { return status == other; }
    bool operator==(const Outcome& expected) const {
        return status == expected.status && message.find(expected.message) != std::string::npos;
    }
};
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

Outcome outcome(vnpu_status status);
Outcome outcome(const std::function<void()>& call);

// An outcome whose message contains `text`.
inline Outcome fails(vnpu_status status, const char* text) {
    return {status, text};
}
inline Outcome invalid(const char* text) {
    return {VNPU_ERROR_INVALID_ARGUMENT, text};
}

Words random_words(size_t count, uint32_t seed);
bool contains(const std::string& text, const std::string& part);
bool readable(int fd, int timeout_ms);

struct Finished {
    int status;
    std::string output;  // both streams
};

// A shell command, with the build's programs on its PATH.
Finished run_command(const std::string& command);

}  // namespace vnpu::test
