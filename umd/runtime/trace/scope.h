// SPDX-License-Identifier: MIT
// The calls and ranges that a thread is in. With no subscriber, a call costs one load.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include <vnpu/runtime/status.h>

namespace vnpu::runtime::trace {

using Label = std::shared_ptr<const std::string>;

// Set until the first call, which takes the slow path and looks at the environment.
inline constexpr uint32_t not_started = 1u << 31;

// The kinds of record that some subscriber wants.
inline std::atomic<uint32_t> wanted = not_started;

inline bool may_be_active() {
    return wanted.load(std::memory_order_relaxed) != 0;
}

bool is_active();

class Scope {
public:
    // An API call. `name` is static.
    explicit Scope(const char* name) {
        if (may_be_active()) [[unlikely]] {
            open_call(name);
        }
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    vnpu_status close(vnpu_status status) {
        if (id_ != 0) [[unlikely]] {
            record(status);
        }
        return status;
    }

    // For vnpu_trace_begin and vnpu_trace_end.
    static uint64_t begin(uint32_t kind, const char* name);
    static void end(uint64_t id, vnpu_status status);

    // Of this thread; 0 and null if there is none.
    static uint64_t innermost_id();
    static Label innermost_range();

private:
    Scope() = default;

    void open_call(const char* name) noexcept;
    void open(uint32_t kind, const char* name) noexcept;
    void record(vnpu_status status) noexcept;

    uint64_t id_ = 0;  // unless this is set, the rest means nothing
    Label text_;       // holds the name of one from begin(), which is on the heap
    uint32_t kind_;
    const char* name_;
    uint64_t start_ns_;
    Scope* outer_;
};

}  // namespace vnpu::runtime::trace
