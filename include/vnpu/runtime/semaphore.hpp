// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/runtime/stream.hpp>

namespace vnpu {

// Streams use it through Stream::signal and Stream::wait.
class Semaphore : public Handle<Semaphore, vnpu_semaphore, vnpu_semaphore_destroy> {
public:
    Semaphore() = default;

    explicit Semaphore(vnpu_context context, uint64_t initial_value = 0) {
        const vnpu_semaphore_desc desc{sizeof desc, 0, initial_value};
        check(vnpu_semaphore_create(context, &desc, receive()));
    }

    uint64_t value() const { return detail::get<uint64_t>(vnpu_semaphore_get_value, get()); }

    void signal(uint64_t value) const { check(vnpu_semaphore_signal(get(), value)); }
    void fail(vnpu_status status, const char* message = nullptr) const {
        check(vnpu_semaphore_fail(get(), status, message));
    }

    void wait(uint64_t value) const { check(vnpu_semaphore_wait(get(), value, VNPU_WAIT_FOREVER)); }
    bool wait_for(uint64_t value, uint64_t timeout_ns) const {
        return check_ready(vnpu_semaphore_wait(get(), value, timeout_ns));
    }

    // `function` takes a vnpu_status and must not throw.
    template <typename Function>
    void add_callback(uint64_t value, Function function) const {
        detail::add_callback(std::move(function), vnpu_semaphore_add_callback, get(), value);
    }

    Event event(uint64_t value) const {
        return Event::adopt(detail::get<vnpu_event>(vnpu_semaphore_create_event, get(), value));
    }
};

}  // namespace vnpu
