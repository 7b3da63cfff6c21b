// SPDX-License-Identifier: MIT
#include "runtime/stream/command_list.h"

#include <vnpu/runtime/command_list.h>

#include "runtime/api/entry.h"
#include "runtime/context.h"

using namespace vnpu;
using namespace vnpu::runtime;

vnpu_status vnpu_command_list_create(vnpu_context context, vnpu_command_list* list) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(list, "list");
        *list = handles::add(std::make_shared<CommandList>(owner), owner.get());
    });
}

vnpu_status vnpu_command_list_destroy(vnpu_command_list list) {
    return api_call([&] { handles::take<CommandList>(list)->abandon(); });
}

vnpu_status vnpu_command_list_begin(vnpu_command_list list, vnpu_stream* recorder) {
    return api_call([&] {
        const auto target = handles::get<CommandList>(list);
        required(recorder, "recorder");
        *recorder = target->begin();
    });
}

vnpu_status vnpu_command_list_begin_replace(vnpu_command_list list, uint32_t first, uint32_t count,
                                            vnpu_stream* recorder) {
    return api_call([&] {
        const auto target = handles::get<CommandList>(list);
        required(recorder, "recorder");
        *recorder = target->begin_replace(first, count);
    });
}

vnpu_status vnpu_command_list_end(vnpu_command_list list) {
    return api_call([&] { handles::get<CommandList>(list)->end(); });
}

vnpu_status vnpu_command_list_get_position(vnpu_command_list list, uint32_t* position) {
    return api_call(
        [&] { *required(position, "position") = handles::get<CommandList>(list)->position(); });
}

vnpu_status vnpu_command_list_submit(vnpu_command_list list, vnpu_stream stream) {
    return api_call([&] {
        const auto source = handles::get<CommandList>(list);
        const auto target = handles::get<Stream>(stream);
        if (&source->context() != &target->context()) {
            fail(VNPU_ERROR_INVALID_HANDLE,
                 "the command list and the stream are of different contexts");
        }
        target->replay(source->program(target->is_recording() || trace::may_be_active()));
    });
}

vnpu_status vnpu_command_list_update_argument(vnpu_command_list list, uint32_t command,
                                              uint32_t argument, size_t offset, const void* data,
                                              size_t size) {
    return api_call([&] {
        const auto target = handles::get<CommandList>(list);
        target->update_argument(command, argument, offset, required_bytes(data, size, "data"));
    });
}

vnpu_status vnpu_command_list_update_grid(vnpu_command_list list, uint32_t command,
                                          vnpu_dim3 grid) {
    return api_call([&] { handles::get<CommandList>(list)->update_grid(command, grid); });
}
