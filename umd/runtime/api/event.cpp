// SPDX-License-Identifier: MIT
#include "runtime/stream/event.h"

#include <vnpu/runtime/event.h>

#include "runtime/api/entry.h"
#include "runtime/threads.h"

using namespace vnpu;
using namespace vnpu::runtime;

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
        [&] { *required(device_ns, "device_ns") = handles::get<Event>(event)->timestamp(); });
}

vnpu_status vnpu_event_get_elapsed(vnpu_event start, vnpu_event end, int64_t* elapsed_ns) {
    return api_call([&] {
        const auto first = handles::get<Event>(start);
        const auto second = handles::get<Event>(end);
        if (&first->context().device() != &second->context().device()) {
            fail(VNPU_ERROR_INVALID_HANDLE, "the events are of different devices");
        }
        *required(elapsed_ns, "elapsed_ns") =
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
        if (!marker.issued()) {
            refuse_wait_in_callback();
        }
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
