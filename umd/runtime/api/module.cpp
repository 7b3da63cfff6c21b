// SPDX-License-Identifier: MIT
#include "runtime/module.h"

#include <fcntl.h>

#include <cstring>

#include "runtime/api/entry.h"
#include "runtime/context.h"
#include "runtime/launch.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

[[noreturn]] void fail_to_read() {
    const int code = errno;
    fail(code == ENOENT   ? VNPU_ERROR_NOT_FOUND
         : code == EACCES ? VNPU_ERROR_PERMISSION_DENIED
                          : VNPU_ERROR_IO,
         "{}", std::strerror(code));
}

// Reads to the end rather than trust a size, so that a pipe works too.
std::vector<std::byte> read_file(const char* path) {
    constexpr size_t step = 64 << 10;
    const hal::UniqueFd file(open(path, O_RDONLY | O_CLOEXEC));
    if (!file)
        fail_to_read();
    std::vector<std::byte> contents;
    for (size_t size = 0; size <= fatbin::max_image_size;) {
        contents.resize(size + step);
        const ssize_t count = read(file.get(), &contents[size], step);
        if (count < 0 && errno != EINTR)
            fail_to_read();
        if (count == 0) {
            contents.resize(size);
            return contents;
        }
        size += std::max<ssize_t>(count, 0);
    }
    fail(VNPU_ERROR_INVALID_FORMAT, "too large to be a fat binary");
}

}  // namespace

vnpu_status vnpu_module_load(vnpu_context context, const void* image, size_t size,
                             vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(module, "module");
        *module = Module::load(owner, required_bytes(image, size, "image"),
                               Module::Lifetime::until_unloaded);
    });
}

vnpu_status vnpu_module_load_file(vnpu_context context, const char* path, vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(path, "path");
        required(module, "module");
        try {
            *module = Module::load(owner, read_file(path), Module::Lifetime::until_unloaded);
        } catch (const std::runtime_error&) {
            const Error error = current_error();
            fail(error.status(), "cannot load {}: {}", path, error.what());
        }
    });
}

vnpu_status vnpu_module_load_static(vnpu_context context, const void* image, size_t size,
                                    vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required_bytes(image, size, "image");
        required(module, "module") = owner->static_module(image, size);
    });
}

vnpu_status vnpu_module_unload(vnpu_module module) {
    return api_call([&] { Module::unload(module); });
}

vnpu_status vnpu_module_get_kernel(vnpu_module module, const char* name, vnpu_kernel* kernel) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        required(kernel, "kernel") = source->kernel(&required(name, "name")).handle;
    });
}

vnpu_status vnpu_module_get_kernel_count(vnpu_module module, uint32_t* count) {
    return api_call([&] {
        required(count, "count") =
            static_cast<uint32_t>(handles::get<Module>(module)->kernels().size());
    });
}

vnpu_status vnpu_module_get_kernel_at(vnpu_module module, uint32_t index, vnpu_kernel* kernel) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        if (index >= source->kernels().size()) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "there is no kernel {}: the module has {}", index,
                 source->kernels().size());
        }
        required(kernel, "kernel") = source->kernels()[index].handle;
    });
}

vnpu_status vnpu_module_get_global(vnpu_module module, const char* name, void** pointer,
                                   size_t* size) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        const fatbin::Global* global = source->image().find_global(&required(name, "name"));
        if (!global)
            fail(VNPU_ERROR_NOT_FOUND, "the module has no variable \"{}\"", name);
        required(pointer, "pointer") = pointer_to(source->base() + global->offset);
        if (size)
            *size = global->size;
    });
}

vnpu_status vnpu_kernel_get_properties(vnpu_kernel kernel, vnpu_kernel_properties* properties) {
    return api_call([&] {
        const auto source = handles::get<Kernel>(kernel);
        write_sized({.argument_count = static_cast<uint32_t>(source->info->arguments.size()),
                     .name = source->info->name.c_str(),
                     .static_shared_size = source->info->static_shared_size,
                     .default_stack_size = default_stack_size},
                    properties, "properties");
    });
}

vnpu_status vnpu_kernel_get_argument_size(vnpu_kernel kernel, uint32_t index, size_t* size) {
    return api_call([&] {
        required(size, "size") = argument_of(*handles::get<Kernel>(kernel)->info, index).size;
    });
}
