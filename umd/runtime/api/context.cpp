// SPDX-License-Identifier: MIT
#include "runtime/context.h"

#include "runtime/api/entry.h"
#include "runtime/stream/stream.h"

using namespace vnpu;
using namespace vnpu::runtime;

vnpu_status vnpu_context_create(vnpu_device device, const vnpu_context_desc* desc,
                                vnpu_context* context) {
    return api_call([&] {
        const auto owner = handles::get<Device>(device);
        const vnpu_context_desc options = read_sized_or_default(desc, "desc");
        if (options.wait_mode > VNPU_WAIT_POLL) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "{} is not a wait mode",
                 static_cast<uint32_t>(options.wait_mode));
        }
        required(context, "context");
        *context = Context::create(*owner, options)->handle();
    });
}

vnpu_status vnpu_context_destroy(vnpu_context context) {
    return api_call([&] {
        // Callbacks that are still to run may use the context's handles.
        handles::get<Context>(context)->finish_or_cancel();
        handles::take<Context>(context)->destroy();
    });
}

vnpu_status vnpu_device_get_default_context(vnpu_device device, vnpu_context* context) {
    return api_call(
        [&] { *required(context, "context") = handles::get<Device>(device)->default_context(); });
}

vnpu_status vnpu_context_get_device(vnpu_context context, vnpu_device* device) {
    return api_call(
        [&] { *required(device, "device") = handles::get<Context>(context)->device().handle(); });
}

vnpu_status vnpu_context_get_default_stream(vnpu_context context, vnpu_stream* stream) {
    return api_call([&] {
        *required(stream, "stream") = handles::get<Context>(context)->default_stream()->handle();
    });
}

vnpu_status vnpu_context_synchronize(vnpu_context context) {
    return api_call([&] { handles::get<Context>(context)->synchronize(); });
}

vnpu_status vnpu_context_get_statistics(vnpu_context context, vnpu_context_statistics* statistics) {
    return api_call([&] {
        const auto source = handles::get<Context>(context);
        write_sized({.memory_used = source->memory().used(),
                     .memory_peak = source->memory().peak(),
                     .pool_size = source->pool().size(),
                     .pool_used = source->pool().used(),
                     .submissions = source->submissions(),
                     .driver_calls = source->hal()->driver_calls()},
                    statistics, "statistics");
    });
}

vnpu_status vnpu_context_get_fault(vnpu_context context, vnpu_fault_info* fault) {
    return api_call([&] {
        write_sized(handles::get<Context>(context)->fault().value_or(vnpu_fault_info{}), fault,
                    "fault");
    });
}
