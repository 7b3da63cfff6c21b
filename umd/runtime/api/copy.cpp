// SPDX-License-Identifier: MIT
#include <bit>
#include <cstring>

#include "runtime/api/entry.h"
#include "runtime/context.h"
#include "runtime/memory/transfer.h"
#include "runtime/threads.h"

using namespace vnpu;
using namespace vnpu::runtime;

vnpu_status vnpu_memory_copy(vnpu_context context, void* destination, const void* source,
                             size_t size) {
    return api_call([&] {
        const auto stream = handles::get<Context>(context)->default_stream();
        refuse_wait_in_callback();
        copy(*stream, {.destination = destination, .source = source, .width = size});
        stream->mark().synchronize();
    });
}

vnpu_status vnpu_memory_copy_async(vnpu_stream stream, void* destination, const void* source,
                                   size_t size) {
    return api_call([&] {
        copy(*handles::get<Stream>(stream),
             {.destination = destination, .source = source, .width = size});
    });
}

vnpu_status vnpu_memory_copy_strided_async(vnpu_stream stream, const vnpu_strided_copy* copy) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        runtime::copy(*target, read_sized(copy, "copy"));
    });
}

vnpu_status vnpu_memory_fill_async(vnpu_stream stream, void* destination, const void* pattern,
                                   size_t pattern_size, size_t size) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        vnpu_command_fill fill{.header = header_of<vnpu_command_fill>(VNPU_COMMAND_FILL),
                               .size = size};
        if (!std::has_single_bit(pattern_size) || pattern_size > sizeof fill.pattern ||
            size % pattern_size != 0) {
            fail(VNPU_ERROR_INVALID_ARGUMENT,
                 "cannot fill {} bytes with a pattern of {}: it must be 1, 2, 4 or 8 bytes and "
                 "divide the size",
                 size, pattern_size);
        }
        std::memcpy(&fill.pattern, required_bytes(pattern, pattern_size, "pattern").data(),
                    pattern_size);
        for (size_t bits = pattern_size * 8; bits < 64; bits *= 2) {
            fill.pattern |= fill.pattern << bits;
        }
        if (size == 0) {
            target->append({});
            return;
        }
        fill.destination =
            target->context().memory().device_address(destination, size, true, "destination");
        target->append({bytes_of(fill)});
    });
}

vnpu_status vnpu_memory_write_async(vnpu_stream stream, void* destination, const void* data,
                                    size_t size) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        write(*target, destination, required_bytes(data, size, "data"));
    });
}
