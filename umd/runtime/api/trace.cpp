// SPDX-License-Identifier: MIT
// These calls are not traced themselves.
#include <vnpu/runtime/trace.h>

#include "runtime/api/entry.h"
#include "runtime/trace/tracer.h"

using namespace vnpu;
using namespace vnpu::runtime;
using namespace vnpu::runtime::trace;

vnpu_status vnpu_trace_subscribe(const vnpu_trace_desc* desc,
                                 vnpu_trace_subscription* subscription) {
    return untraced_call([&] {
        vnpu_trace_desc ours = read_sized(desc, "desc");
        required(subscription, "subscription");
        required(ours.callback, "callback");
        if (ours.kinds & ~all_kinds) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is no kind of record",
                 ours.kinds & ~all_kinds);
        }
        if (ours.kinds == 0) {
            ours.kinds = all_kinds;
        }

        const auto created = std::make_shared<Subscription>(Subscription{ours});
        const vnpu_trace_subscription handle = handles::add(created, nullptr);
        try {
            Tracer::get().subscribe(created);
        } catch (...) {
            handles::remove(handle);
            throw;
        }
        *subscription = handle;
    });
}

vnpu_status vnpu_trace_unsubscribe(vnpu_trace_subscription subscription) {
    return untraced_call([&] {
        Tracer::get().unsubscribe(handles::get<Subscription>(subscription));
        handles::remove(subscription);
    });
}

vnpu_status vnpu_trace_flush() {
    return untraced_call([] { Tracer::get().flush(); });
}

bool vnpu_trace_is_active() {
    return is_active();
}

vnpu_status vnpu_trace_begin(vnpu_trace_kind kind, const char* name, uint64_t* id) {
    return vnpu::guard([&] {
        if (kind != VNPU_TRACE_CALL && kind != VNPU_TRACE_RANGE) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "only a call or a range can be begun");
        }
        required(id, "id");
        *id = Scope::begin(kind, required(name, "name"));
    });
}

vnpu_status vnpu_trace_end(uint64_t id, vnpu_status status) {
    return id == 0 ? VNPU_SUCCESS : vnpu::guard([&] { Scope::end(id, status); });
}
