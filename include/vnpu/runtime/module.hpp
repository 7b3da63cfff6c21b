// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/runtime/context.hpp>

namespace vnpu {

class Module : public Handle<Module, vnpu_module, vnpu_module_unload> {
public:
    Module() = default;

    Module(vnpu_context context, const void* image, size_t size) {
        check(vnpu_module_load(context, image, size, receive()));
    }

    static Module load_file(vnpu_context context, const char* path) {
        return adopt(detail::get<vnpu_module>(vnpu_module_load_file, context, path));
    }

    static Module load_static(vnpu_context context, const void* image, size_t size) {
        return borrow(detail::get<vnpu_module>(vnpu_module_load_static, context, image, size));
    }

    vnpu_kernel kernel(const char* name) const {
        return detail::get<vnpu_kernel>(vnpu_module_get_kernel, get(), name);
    }

    template <typename T = void>
    T* global(const char* name) const {
        void* pointer = nullptr;
        check(vnpu_module_get_global(get(), name, &pointer, nullptr));
        return static_cast<T*>(pointer);
    }
};

}  // namespace vnpu
