// SPDX-License-Identifier: MIT
// A context and a stream on each of several devices.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include <vnpu/runtime/device_pool.h>

#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/stream/stream.h"

namespace vnpu::runtime {

class DevicePool {
public:
    using Handle = vnpu_device_pool;
    static constexpr char handle_name[] = "device pool";

    void add(Device& device) {
        contexts_.push_back(Context::create(device, {}));
        streams_.push_back(contexts_.back()->default_stream());
    }

    // The user may have destroyed some of the contexts already.
    void destroy() {
        for (const std::shared_ptr<Context>& context : contexts_) {
            context->finish_or_cancel();
            if (handles::remove(context->handle())) {
                context->destroy();
            }
        }
    }

    uint32_t size() const { return static_cast<uint32_t>(streams_.size()); }

    vnpu_stream stream(uint32_t member) const {
        if (member >= size()) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "no member {}: the pool has {}", member, size());
        }
        return streams_[member]->handle();
    }

    uint32_t pick() {
        const std::lock_guard lock(mutex_);
        std::optional<uint32_t> best;
        uint64_t least = UINT64_MAX;
        for (uint32_t i = 0; i < size(); ++i) {
            const uint32_t member = (next_ + i) % size();
            const uint64_t backlog = streams_[member]->jobs().backlog();
            if (backlog < least && contexts_[member]->usable()) {
                best = member;
                least = backlog;
            }
        }
        if (!best) {
            synchronize();
            fail(VNPU_ERROR_INVALID_STATE, "every context of the pool was destroyed");
        }
        next_ = *best + 1;
        return *best;
    }

    void synchronize() const {
        for (const std::shared_ptr<Context>& context : contexts_) {
            context->drain();
        }
        for (const std::shared_ptr<Context>& context : contexts_) {
            context->synchronize();
        }
    }

private:
    std::vector<std::shared_ptr<Context>> contexts_;
    std::vector<std::shared_ptr<QueueStream>> streams_;
    std::mutex mutex_;
    uint32_t next_ = 0;
};

}  // namespace vnpu::runtime
