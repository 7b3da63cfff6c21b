// SPDX-License-Identifier: MIT
// A point of a stream or of a semaphore, which others can wait for.
#pragma once

#include <cstring>
#include <mutex>

#include <vnpu/runtime/event.h>

#include "runtime/context.h"
#include "runtime/stream/stream.h"

namespace vnpu::runtime {

class Event {
public:
    using Handle = vnpu_event;
    static constexpr char handle_name[] = "event";

    Event(std::shared_ptr<Context> context, bool timed, Marker marker = {})
        : context_(std::move(context)), timed_(timed), latest_{std::move(marker)} {}

    Context& context() const { return *context_; }
    Marker marker() { return latest().marker; }

    void record(QueueStream& stream) {
        if (&stream.context() != context_.get()) {
            fail(VNPU_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
        }
        Recorded recorded = timed_ ? take_timestamp(stream) : Recorded{stream.mark()};
        const std::lock_guard lock(mutex_);
        std::swap(latest_, recorded);
    }

    uint64_t timestamp() {
        if (!timed_) {
            fail(VNPU_ERROR_INVALID_STATE, "the event was created without VNPU_EVENT_TIMING");
        }
        const Recorded recorded = latest();
        if (!recorded.marker.synchronize(0)) {
            fail(VNPU_NOT_READY, "the event is not complete");
        }
        if (!recorded.timestamp) {
            fail(VNPU_ERROR_INVALID_STATE, "the event was never recorded");
        }
        uint64_t time = 0;
        std::memcpy(&time, recorded.timestamp->data, sizeof time);
        return time;
    }

private:
    struct Recorded {
        Marker marker;
        std::shared_ptr<Block> timestamp;
    };

    Recorded latest() {
        const std::lock_guard lock(mutex_);
        return latest_;
    }

    // Recording succeeds after a fault too, so that the event passes the fault on.
    Recorded take_timestamp(QueueStream& stream) {
        try {
            const std::shared_ptr<Block> slot = context_->host_blocks().acquire(sizeof(uint64_t));
            const vnpu_command_timestamp command{
                header_of<vnpu_command_timestamp>(VNPU_COMMAND_TIMESTAMP), slot->address()};
            return {stream.append({bytes_of(command)}, {slot}), slot};
        } catch (const std::runtime_error&) {
            if (!stream.jobs().faulted() && !stream.jobs().refuses_jobs()) {
                throw;
            }
            return {stream.mark()};
        }
    }

    const std::shared_ptr<Context> context_;
    const bool timed_;
    std::mutex mutex_;
    Recorded latest_;
};

}  // namespace vnpu::runtime
