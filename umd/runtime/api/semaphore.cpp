// SPDX-License-Identifier: MIT
#include "runtime/stream/semaphore.h"

#include <vnpu/runtime/semaphore.h>

#include "runtime/api/entry.h"
#include "runtime/stream/callbacks.h"
#include "runtime/stream/event.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

// What the handle stands for. Whoever signals holds it, so nothing signals once it is gone.
struct OwnedSemaphore {
    using Handle = vnpu_semaphore;
    static constexpr char handle_name[] = "semaphore";

    OwnedSemaphore(std::shared_ptr<Context> owner, uint64_t initial_value)
        : context(std::move(owner)),
          timeline(std::make_shared<Semaphore>(Semaphore::Signaller::program, initial_value)) {}
    ~OwnedSemaphore() { timeline->abandon(); }

    const std::shared_ptr<Context> context;
    const std::shared_ptr<Semaphore> timeline;
    Callbacks callbacks{timeline};
};

// Waiting on it does not keep the semaphore from being abandoned.
Marker marker_of(vnpu_semaphore semaphore, uint64_t value) {
    return {handles::get<OwnedSemaphore>(semaphore)->timeline, value};
}

}  // namespace

vnpu_status vnpu_semaphore_create(vnpu_context context, const vnpu_semaphore_desc* desc,
                                  vnpu_semaphore* semaphore) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        const uint64_t initial_value = read_sized_or_default(desc, "desc").initial_value;
        required(semaphore, "semaphore");
        *semaphore =
            handles::add(std::make_shared<OwnedSemaphore>(owner, initial_value), owner.get());
    });
}

vnpu_status vnpu_semaphore_destroy(vnpu_semaphore semaphore) {
    return api_call([&] { handles::take<OwnedSemaphore>(semaphore); });
}

vnpu_status vnpu_semaphore_get_value(vnpu_semaphore semaphore, uint64_t* value) {
    return api_call([&] {
        *required(value, "value") = handles::get<OwnedSemaphore>(semaphore)->timeline->value();
    });
}

vnpu_status vnpu_semaphore_signal(vnpu_semaphore semaphore, uint64_t value) {
    return api_call([&] { handles::get<OwnedSemaphore>(semaphore)->timeline->signal(value); });
}

vnpu_status vnpu_semaphore_fail(vnpu_semaphore semaphore, vnpu_status status, const char* message) {
    return api_call([&] {
        const auto target = handles::get<OwnedSemaphore>(semaphore);
        if (status == VNPU_SUCCESS || status == VNPU_NOT_READY) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "{} is not an error", vnpu_status_name(status));
        }
        target->timeline->fail({status, message ? message : "the program failed the semaphore"});
    });
}

vnpu_status vnpu_semaphore_wait(vnpu_semaphore semaphore, uint64_t value, uint64_t timeout_ns) {
    return api_call([&] { return marker_of(semaphore, value).synchronize(timeout_ns); });
}

vnpu_status vnpu_semaphore_add_callback(vnpu_semaphore semaphore, uint64_t value,
                                        vnpu_stream_callback callback, void* user_data) {
    return api_call([&] {
        const auto source = handles::get<OwnedSemaphore>(semaphore);
        source->callbacks.add(value, required(callback, "callback"), user_data);
    });
}

vnpu_status vnpu_stream_signal_semaphore(vnpu_stream stream, vnpu_semaphore semaphore,
                                         uint64_t value) {
    return api_call([&] {
        const auto source = QueueStream::get(stream, "signal a semaphore");
        const auto target = handles::get<OwnedSemaphore>(semaphore);
        target->timeline->signal(value, source->mark());
    });
}

vnpu_status vnpu_stream_wait_semaphore(vnpu_stream stream, vnpu_semaphore semaphore,
                                       uint64_t value) {
    return api_call([&] {
        QueueStream::get(stream, "wait for a semaphore")->wait_for(marker_of(semaphore, value));
    });
}

vnpu_status vnpu_semaphore_create_event(vnpu_semaphore semaphore, uint64_t value,
                                        vnpu_event* event) {
    return api_call([&] {
        const auto source = handles::get<OwnedSemaphore>(semaphore);
        required(event, "event");
        const Marker marker{source->timeline, value};
        *event = handles::add(std::make_shared<Event>(source->context, false, marker),
                              source->context.get());
    });
}
