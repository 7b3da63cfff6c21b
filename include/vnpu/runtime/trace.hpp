// SPDX-License-Identifier: MIT
// Subscribing to the trace, and adding to it.
#pragma once

#include <functional>
#include <utility>

#include <vnpu/runtime/error.hpp>
#include <vnpu/runtime/trace.h>

namespace vnpu {

// Calls `consume`, which must not throw, with each record. Its destructor flushes.
class TraceSubscription {
public:
    using Consumer = std::function<void(const vnpu_trace_record&)>;

    explicit TraceSubscription(Consumer consume, uint32_t kinds = 0)
        : consume_(std::move(consume)) {
        const vnpu_trace_desc desc{sizeof desc, kinds, deliver, this};
        check(vnpu_trace_subscribe(&desc, &handle_));
    }
    TraceSubscription(const TraceSubscription&) = delete;
    TraceSubscription& operator=(const TraceSubscription&) = delete;
    ~TraceSubscription() { vnpu_trace_unsubscribe(handle_); }

private:
    static void deliver(const vnpu_trace_record* const* records, size_t count,
                        void* self) noexcept {
        for (size_t index = 0; index < count; ++index) {
            static_cast<TraceSubscription*>(self)->consume_(*records[index]);
        }
    }

    Consumer consume_;
    vnpu_trace_subscription handle_ = nullptr;
};

// Labels the kernels and copies that this thread queues while it lives.
class TraceRange {
public:
    explicit TraceRange(const char* name) { check(vnpu_trace_begin(VNPU_TRACE_RANGE, name, &id_)); }
    TraceRange(const TraceRange&) = delete;
    TraceRange& operator=(const TraceRange&) = delete;
    ~TraceRange() { vnpu_trace_end(id_, VNPU_SUCCESS); }

private:
    uint64_t id_ = 0;
};

// Like guard(), for an entry point that shows in the trace.
template <typename Body>
vnpu_status traced_guard(const char* name, Body&& body) noexcept {
    uint64_t id = 0;
    if (vnpu_trace_is_active()) {
        vnpu_trace_begin(VNPU_TRACE_CALL, name, &id);
    }
    const vnpu_status status = guard(std::forward<Body>(body));
    if (id != 0) {
        vnpu_trace_end(id, status);
    }
    return status;
}

}  // namespace vnpu
