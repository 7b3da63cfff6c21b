// SPDX-License-Identifier: MIT
#include "runtime/stream/stream.h"

#include <vnpu/hw/isa.h>

#include "runtime/api/entry.h"
#include "runtime/kernel/launch.h"
#include "runtime/memory/reclaim.h"
#include "runtime/threads.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

bool synchronize(vnpu_stream stream, uint64_t timeout_ns) {
    return QueueStream::get(stream, "be waited for")->mark().synchronize(timeout_ns);
}

}  // namespace

vnpu_status vnpu_stream_create(vnpu_context context, const vnpu_stream_desc* desc,
                               vnpu_stream* stream) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(stream, "stream");
        const vnpu_stream_priority priority = read_sized_or_default(desc, "desc").priority;
        // A queue takes device memory, for the state of work that is preempted.
        *stream =
            allocate_or_reclaim(*owner, [&] { return owner->create_stream(priority)->handle(); });
    });
}

vnpu_status vnpu_stream_destroy(vnpu_stream stream) {
    return api_call([&] {
        const auto doomed = QueueStream::get(stream, "be destroyed; end its command list");
        refuse_wait_in_callback();
        doomed->context().destroy_stream(doomed);
    });
}

vnpu_status vnpu_stream_get_context(vnpu_stream stream, vnpu_context* context) {
    return api_call(
        [&] { *required(context, "context") = handles::get<Stream>(stream)->context().handle(); });
}

vnpu_status vnpu_stream_get_priority(vnpu_stream stream, vnpu_stream_priority* priority) {
    return api_call([&] {
        *required(priority, "priority") = QueueStream::get(stream, "have a priority")->priority();
    });
}

vnpu_status vnpu_stream_is_recording(vnpu_stream stream, bool* recording) {
    return api_call(
        [&] { *required(recording, "recording") = handles::get<Stream>(stream)->is_recording(); });
}

vnpu_status vnpu_stream_synchronize_for(vnpu_stream stream, uint64_t timeout_ns) {
    return api_call([&] { return synchronize(stream, timeout_ns); });
}

vnpu_status vnpu_stream_query(vnpu_stream stream) {
    return api_call([&] { return synchronize(stream, 0); });
}

vnpu_status vnpu_stream_synchronize(vnpu_stream stream) {
    return api_call([&] { return synchronize(stream, VNPU_WAIT_FOREVER); });
}

vnpu_status vnpu_stream_barrier(const vnpu_stream* streams, uint32_t count) {
    return api_call([&] {
        std::vector<std::shared_ptr<QueueStream>> members;
        for (vnpu_stream stream : required_array(streams, count, "streams")) {
            members.push_back(QueueStream::get(stream, "join a barrier"));
        }
        std::vector<Marker> markers;
        markers.reserve(count);
        for (const std::shared_ptr<QueueStream>& member : members) {
            markers.push_back(member->mark());
        }
        for (const std::shared_ptr<QueueStream>& member : members) {
            for (const Marker& marker : markers) {
                member->wait_for(marker);
            }
        }
    });
}

vnpu_status vnpu_stream_add_callback(vnpu_stream stream, vnpu_stream_callback callback,
                                     void* user_data) {
    return api_call([&] {
        const auto target = QueueStream::get(stream, "take a callback");
        target->add_callback(required(callback, "callback"), user_data);
    });
}

vnpu_status vnpu_stream_add_check(vnpu_stream stream, const vnpu_stream_check* check) {
    return api_call([&] {
        const auto target = QueueStream::get(stream, "take a check");
        const vnpu_stream_check given = read_sized(check, "check");
        required(given.verdict, "verdict");
        target->jobs().add_check(given);
    });
}

vnpu_status vnpu_stream_set_constants(vnpu_stream stream, size_t offset, const void* data,
                                      size_t size) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        if (offset > VNPU_TILE_CONSTANTS_SIZE || size > VNPU_TILE_CONSTANTS_SIZE - offset) {
            fail(VNPU_ERROR_INVALID_ARGUMENT,
                 "cannot set {} bytes at offset {}: push constants have {} bytes", size, offset,
                 VNPU_TILE_CONSTANTS_SIZE);
        }
        target->set_constants(offset, required_bytes(data, size, "data"));
    });
}

vnpu_status vnpu_stream_write_timestamp(vnpu_stream stream, uint64_t* destination) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        const uint64_t address = target->context().memory().device_address(
            destination, sizeof *destination, true, "destination");
        if (address % sizeof *destination != 0) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "a timestamp must be aligned to 8 bytes");
        }
        const vnpu_command_timestamp command{
            header_of<vnpu_command_timestamp>(VNPU_COMMAND_TIMESTAMP), address};
        target->append({bytes_of(command)});
    });
}

vnpu_status vnpu_launch(vnpu_stream stream, vnpu_kernel kernel, const vnpu_launch_config* config,
                        const vnpu_argument* arguments, uint32_t argument_count) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        auto code = handles::get<Kernel>(kernel);
        launch(*target, std::move(code), read_sized(config, "config"),
               required_array(arguments, argument_count, "arguments"));
    });
}
