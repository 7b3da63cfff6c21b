// SPDX-License-Identifier: MIT
#include "runtime/kernel/module.h"

#include <system_error>

#include "runtime/api/compiler.h"
#include "runtime/api/entry.h"
#include "runtime/context.h"
#include "runtime/kernel/launch.h"
#include "support/posix/files.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

std::string read_fatbin(const char* path) {
    try {
        return posix::read_file(path);
    } catch (const std::system_error& error) {
        const int code = error.code().value();
        fail(code == ENOENT   ? VNPU_ERROR_NOT_FOUND
             : code == EACCES ? VNPU_ERROR_PERMISSION_DENIED
             : code == EFBIG  ? VNPU_ERROR_INVALID_FORMAT
                              : VNPU_ERROR_IO,
             "{}", error.code().message());
    }
}

std::vector<jit::Constant> constants_of(const vnpu_module_desc& desc) {
    std::vector<jit::Constant> constants;
    for (uint32_t i = 0; i < desc.specialization_count; ++i) {
        const auto& [name, data, size] = required(desc.specializations, "specializations")[i];
        constants.push_back(
            {required(name, "specializations[].name"),
             std::string(posix::text_of(required_bytes(data, size, "specializations[].data"))),
             desc.specialization_types ? desc.specialization_types[i] : VNPU_KIND_UNKNOWN});
    }
    return constants;
}

vnpu_module create_module(const std::shared_ptr<Context>& context, const vnpu_module_desc& desc) {
    const uint32_t generation = context->device().info().generation;
    std::vector<jit::Constant> constants = constants_of(desc);
    const auto load = [&](jit::Code code) {
        return Module::load(context, std::move(code), Module::Lifetime::until_unloaded);
    };
    if (desc.source) {
        jit::Source source = {desc.source_name ? desc.source_name : "", desc.source,
                              options_of(desc.options, desc.option_count)};
        return load(jit::code_from_source(std::move(source), generation, std::move(constants)));
    }
    if (!desc.path) {
        const auto image = required_bytes(desc.image, desc.image_size, "image");
        return load(jit::code_from_fatbin(image, generation, std::move(constants)));
    }
    try {
        const std::string file = read_fatbin(desc.path);
        return load(jit::code_from_fatbin(posix::bytes_of(file), generation, std::move(constants)));
    } catch (const std::runtime_error&) {
        const Error error = current_error();
        fail(error.status(), "cannot load {}: {}", desc.path, error.what());
    }
}

}  // namespace

vnpu_status vnpu_module_create(vnpu_context context, const vnpu_module_desc* desc,
                               vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        const vnpu_module_desc ours = read_sized(desc, "desc");
        required(module, "module");
        if ((ours.image != nullptr) + (ours.path != nullptr) + (ours.source != nullptr) != 1) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "set exactly one of `image`, `path` and `source`");
        }
        if (!ours.source && ours.option_count != 0) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "`options` are for a source, not a fat binary");
        }
        *module = create_module(owner, ours);
    });
}

vnpu_status vnpu_module_load(vnpu_context context, const void* image, size_t size,
                             vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(module, "module");
        *module = create_module(owner, {.image = image, .image_size = size});
    });
}

vnpu_status vnpu_module_load_file(vnpu_context context, const char* path, vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required(path, "path");
        required(module, "module");
        *module = create_module(owner, {.path = path});
    });
}

vnpu_status vnpu_module_load_static(vnpu_context context, const void* image, size_t size,
                                    vnpu_module* module) {
    return api_call([&] {
        const auto owner = handles::get<Context>(context);
        required_bytes(image, size, "image");
        *required(module, "module") = owner->static_module(image, size);
    });
}

vnpu_status vnpu_module_unload(vnpu_module module) {
    return api_call([&] { Module::unload(module); });
}

vnpu_status vnpu_module_get_properties(vnpu_module module, vnpu_module_properties* properties) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        write_sized(
            {.origin = public_origin(source->origin()), .log = source->compiler_log().c_str()},
            properties, "properties");
    });
}

vnpu_status vnpu_module_get_kernel(vnpu_module module, const char* name, vnpu_kernel* kernel) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        *required(kernel, "kernel") = source->kernel(required(name, "name")).handle;
    });
}

vnpu_status vnpu_module_get_kernel_count(vnpu_module module, uint32_t* count) {
    return api_call([&] {
        *required(count, "count") =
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
        *required(kernel, "kernel") = source->kernels()[index].handle;
    });
}

vnpu_status vnpu_module_get_global(vnpu_module module, const char* name, void** pointer,
                                   size_t* size) {
    return api_call([&] {
        const auto source = handles::get<Module>(module);
        const fatbin::Global* global = source->image().find_global(required(name, "name"));
        if (!global) {
            fail(VNPU_ERROR_NOT_FOUND, "the module has no variable \"{}\"", name);
        }
        *required(pointer, "pointer") = pointer_to(source->base() + global->offset);
        if (size) {
            *size = global->size;
        }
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
        *required(size, "size") = argument_of(*handles::get<Kernel>(kernel)->info, index).size;
    });
}

vnpu_status vnpu_kernel_get_argument_properties(vnpu_kernel kernel, uint32_t index,
                                                vnpu_argument_properties* properties) {
    return api_call([&] {
        const auto source = handles::get<Kernel>(kernel);
        const fatbin::Argument& argument = argument_of(*source->info, index);
        write_sized({.size = argument.size,
                     .name = argument.name.c_str(),
                     .type_name = argument.type_name.c_str(),
                     .type = argument.type,
                     .address_space = argument.address_space},
                    properties, "properties");
    });
}
