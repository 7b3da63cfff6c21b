// SPDX-License-Identifier: MIT
#include "vnpu/runtime/event.h"

#include <cstring>

#include "runtime/api/entry.h"
#include "runtime/context.h"
#include "runtime/stream.h"
#include "runtime/threads.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

class Event {
public:
    using Handle = vnpu_event;
    static constexpr char handle_name[] = "event";

    Event(std::shared_ptr<Context> context, bool timed, Marker marker = {})
        : context_(std::move(context)), timed_(timed), latest_{std::move(marker)} {}

    Context& context() const { return *context_; }
    Marker marker() { return latest().marker; }

    void record(QueueStream& stream) {
        if (&stream.context() != context_.get())
            fail(VNPU_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
        Recorded recorded = timed_ ? take_timestamp(stream) : Recorded{stream.mark()};
        const std::lock_guard lock(mutex_);
        std::swap(latest_, recorded);
    }

    uint64_t timestamp() {
        if (!timed_)
            fail(VNPU_ERROR_INVALID_STATE, "the event was created without VNPU_EVENT_TIMING");
        const Recorded recorded = latest();
        if (!recorded.marker.synchronize(0))
            fail(VNPU_NOT_READY, "the event is not complete");
        if (!recorded.timestamp)
            fail(VNPU_ERROR_INVALID_STATE, "the event was never recorded");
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
            if (!stream.jobs().faulted())
                throw;
            return {stream.mark()};
        }
    }

    const std::shared_ptr<Context> context_;
    const bool timed_;
    std::mutex mutex_;
    Recorded latest_;
};

}  // namespace

vnpu_status vnpu_event_create(vnpu_context context, uint32_t flags, vnpu_event* event) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        check_flags(flags, VNPU_EVENT_TIMING);
        required(event, "event");
        *event =
            handles::add(std::make_shared<Event>(owner, flags & VNPU_EVENT_TIMING), owner.get());
    });
}

vnpu_status vnpu_event_destroy(vnpu_event event) {
    return api_call([&] { handles::take<Event>(event); });
}

vnpu_status vnpu_event_record(vnpu_event event, vnpu_stream stream) {
    return api_call(
        [&] { handles::get<Event>(event)->record(*QueueStream::get(stream, "record an event")); });
}

vnpu_status vnpu_stream_wait_event(vnpu_stream stream, vnpu_event event) {
    return api_call([&] {
        QueueStream::get(stream, "wait for an event")
            ->wait_for(handles::get<Event>(event)->marker());
    });
}

vnpu_status vnpu_event_synchronize_for(vnpu_event event, uint64_t timeout_ns) {
    return api_call([&] { return handles::get<Event>(event)->marker().synchronize(timeout_ns); });
}

vnpu_status vnpu_event_query(vnpu_event event) {
    return api_call([&] { return handles::get<Event>(event)->marker().synchronize(0); });
}

vnpu_status vnpu_event_synchronize(vnpu_event event) {
    return api_call([&] { return handles::get<Event>(event)->marker().synchronize(); });
}

vnpu_status vnpu_event_get_timestamp(vnpu_event event, uint64_t* device_ns) {
    return api_call(
        [&] { required(device_ns, "device_ns") = handles::get<Event>(event)->timestamp(); });
}

vnpu_status vnpu_event_get_elapsed(vnpu_event start, vnpu_event end, int64_t* elapsed_ns) {
    return api_call([&] {
        const auto first = handles::get<Event>(start);
        const auto second = handles::get<Event>(end);
        if (&first->context().device() != &second->context().device())
            fail(VNPU_ERROR_INVALID_HANDLE, "the events are of different devices");
        required(elapsed_ns, "elapsed_ns") =
            static_cast<int64_t>(second->timestamp() - first->timestamp());
    });
}

vnpu_status vnpu_event_get_poll_fd(vnpu_event event, int* fd) {
    return api_call([&] {
        const auto source = handles::get<Event>(event);
        required(fd, "fd");
        *fd = source->marker().poll_fd(source->context().device().info().has_fences).release();
    });
}

vnpu_status vnpu_event_export(vnpu_event event, int* fd) {
    return api_call([&] {
        const auto source = handles::get<Event>(event);
        required(fd, "fd");
        const Marker marker = source->marker();
        if (!marker.issued())
            refuse_wait_in_callback();
        const std::optional<hal::Fence> pending = marker.fence();
        posix::UniqueFd file = pending ? pending->timeline->export_fence(pending->point)
                                       : source->context().hal()->export_completed_fence();
        // The file of work that is already over does not say how it ended.
        marker.synchronize(0);
        *fd = file.release();
    });
}

vnpu_status vnpu_event_import(vnpu_context context, int fd, vnpu_event* event) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(event, "event");
        const Marker marker = imported_marker(owner->hal()->import_fence(fd));
        *event = handles::add(std::make_shared<Event>(owner, false, marker), owner.get());
    });
}
