// SPDX-License-Identifier: MIT
#include "runtime/api/entry.h"
#include "runtime/memory/reclaim.h"
#include "runtime/stream/stream.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

void check_freeable(const Region& region) {
    switch (region.origin) {
    case Origin::allocated:
    case Origin::pool:
        return;
    case Origin::registered:
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} is registered memory; unregister it", region.base);
    case Origin::command_list:
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} belongs to a command list", region.base);
    case Origin::module:
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{:#x} belongs to a module", region.base);
    }
}

}  // namespace

vnpu_status vnpu_memory_alloc(vnpu_context context, vnpu_memory_kind kind, size_t size,
                              uint32_t flags, void** pointer) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        if (kind > VNPU_MEMORY_CONSTANT) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "memory of kind {} cannot be allocated",
                 static_cast<uint32_t>(kind));
        }
        check_flags(flags, VNPU_MEMORY_SHAREABLE);
        required(pointer, "pointer");
        const auto allocate = [&] { return owner->memory().allocate(kind, size, flags); };
        *pointer = size ? pointer_to(allocate_or_reclaim(*owner, allocate)) : nullptr;
    });
}

vnpu_status vnpu_memory_free(vnpu_context context, void* pointer) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        if (!pointer) {
            return;
        }
        const Region region = owner->memory().at(address_of(pointer));
        check_freeable(region);
        const StalledWork stalled = owner->drain();
        if (region.origin == Origin::pool) {
            stalled.retain(owner->pool().release_when_dropped(region.base, owner));
        } else {
            owner->memory().remove(region.base);
            stalled.retain(region.allocation);
        }
    });
}

vnpu_status vnpu_memory_alloc_async(vnpu_stream stream, size_t size, void** pointer) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        required(pointer, "pointer");
        *pointer = size ? pointer_to(target->allocate(size)) : nullptr;
    });
}

vnpu_status vnpu_memory_free_async(vnpu_stream stream, void* pointer) {
    return api_call([&] {
        const auto target = handles::get<Stream>(stream);
        if (pointer) {
            target->release(address_of(pointer));
        }
    });
}

vnpu_status vnpu_memory_trim_pool(vnpu_context context) {
    return api_call([&] { handles::get<Context>(context)->trim(); });
}

vnpu_status vnpu_memory_add_cache(vnpu_context context, vnpu_memory_cache_trim trim,
                                  void* user_data) {
    return api_call(
        [&] { add_cache(handles::get<Context>(context), required(trim, "trim"), user_data); });
}

vnpu_status vnpu_memory_remove_cache(vnpu_memory_cache_trim trim, void* user_data) {
    return api_call([&] { remove_cache(trim, user_data); });
}

vnpu_status vnpu_memory_register(vnpu_context context, void* pointer, size_t size, uint32_t flags) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        check_flags(flags, VNPU_MEMORY_READ_ONLY);
        owner->pins().add(address_of(pointer), size, flags);
    });
}

vnpu_status vnpu_memory_unregister(vnpu_context context, void* pointer) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        owner->drain();
        owner->pins().remove(address_of(pointer));
    });
}

vnpu_status vnpu_memory_export(vnpu_context context, void* pointer, int* fd) {
    return api_call([&] {
        const Region region = handles::get<Context>(context)->memory().at(address_of(pointer));
        if (!(region.flags & VNPU_MEMORY_SHAREABLE)) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "{} was not allocated with VNPU_MEMORY_SHAREABLE",
                 pointer);
        }
        required(fd, "fd");
        *fd = region.allocation->buffer().export_dma_buf().release();
    });
}

vnpu_status vnpu_memory_import(vnpu_context context, int fd, uint32_t flags, void** pointer,
                               size_t* size) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        check_flags(flags, VNPU_MEMORY_READ_ONLY);
        required(pointer, "pointer");
        const Region region = owner->memory().at(owner->memory().import(fd, flags));
        *pointer = pointer_to(region.base);
        if (size) {
            *size = region.size;
        }
    });
}

vnpu_status vnpu_memory_get_info(vnpu_context context, const void* pointer,
                                 vnpu_memory_info* info) {
    return api_call([&] {
        const auto region =
            handles::get<Context>(context)->memory().containing(address_of(pointer));
        if (!region) {
            fail(VNPU_ERROR_NOT_FOUND, "{} is not memory of this context", pointer);
        }
        write_sized({.kind = region->kind,
                     .base = pointer_to(region->base),
                     .size = region->size,
                     .flags = region->flags,
                     .cpu_accessible = region->cpu_accessible()},
                    info, "info");
    });
}

vnpu_status vnpu_memory_set_label(vnpu_context context, const void* pointer, const char* label) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        owner->memory().set_label(address_of(pointer), required(label, "label"));
    });
}
