// SPDX-License-Identifier: MIT
// Host functions that wait for points of one timeline.
#pragma once

#include <functional>
#include <memory>

#include <vnpu/runtime/stream.h>

#include "runtime/stream/timeline.h"

namespace vnpu::runtime {

// Thread-safe. A thread, started by the first callback, runs them all in the order of their points,
// even after this object is gone.
class Callbacks {
public:
    explicit Callbacks(std::shared_ptr<Timeline> timeline);
    Callbacks(const Callbacks&) = delete;
    ~Callbacks();

    // `then` runs once the callback has returned.
    void add(uint64_t point, vnpu_stream_callback callback, void* user_data,
             std::function<void()> then = {});

private:
    struct Queue;

    const std::shared_ptr<Queue> queue_;
};

}  // namespace vnpu::runtime
