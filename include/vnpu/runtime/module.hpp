// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

#include <vnpu/runtime/context.hpp>

namespace vnpu {

// The value of a specialisation constant, such as {"taps", 5u}. Give it the constant's own type.
struct Specialization {
    template <typename T>
        requires std::is_trivially_copyable_v<T>
    Specialization(std::string constant, const T& value)
        : Specialization(std::move(constant), &value, sizeof value, type_kind<T>) {}

    Specialization(std::string constant, const void* data, size_t size,
                   vnpu_type_kind kind = VNPU_KIND_UNKNOWN)
        : name(std::move(constant)), bytes(static_cast<const char*>(data), size), type(kind) {}

    std::string name;
    std::string bytes;
    vnpu_type_kind type;
};

struct CompileOptions {
    std::string name{};  // of the source, for diagnostics and fault reports
    std::vector<std::string> flags{};
    std::vector<Specialization> specializations{};
};

class Module : public Handle<Module, vnpu_module, vnpu_module_unload> {
public:
    Module() = default;

    Module(vnpu_context context, const void* image, size_t size) {
        check(vnpu_module_load(context, image, size, receive()));
    }

    static Module load_file(vnpu_context context, const char* path) {
        return adopt(detail::get<vnpu_module>(vnpu_module_load_file, context, path));
    }

    Module(vnpu_context context, const void* image, size_t size,
           const std::vector<Specialization>& specializations) {
        vnpu_module_desc desc{};
        desc.image = image;
        desc.image_size = size;
        *this = create(context, desc, specializations);
    }

    static Module load_file(vnpu_context context, const char* path,
                            const std::vector<Specialization>& specializations) {
        vnpu_module_desc desc{};
        desc.path = path;
        return create(context, desc, specializations);
    }

    static Module compile(vnpu_context context, const std::string& source,
                          const CompileOptions& options = {}) {
        if (source.find('\0') != std::string::npos) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT,
                        "the source holds a null byte: it must be UTF-8");
        }
        std::vector<const char*> flags;
        flags.reserve(options.flags.size());
        for (const std::string& flag : options.flags) {
            flags.push_back(flag.c_str());
        }
        vnpu_module_desc desc{};
        desc.source = source.c_str();
        desc.source_name = options.name.c_str();
        desc.options = flags.data();
        desc.option_count = static_cast<uint32_t>(flags.size());
        return create(context, desc, options.specializations);
    }

    static Module load_static(vnpu_context context, const void* image, size_t size) {
        return borrow(detail::get<vnpu_module>(vnpu_module_load_static, context, image, size));
    }

    vnpu_module_properties properties() const {
        return detail::get<vnpu_module_properties>(vnpu_module_get_properties, get());
    }

    vnpu_kernel kernel(const char* name) const {
        return detail::get<vnpu_kernel>(vnpu_module_get_kernel, get(), name);
    }

    std::vector<vnpu_kernel> kernels() const {
        std::vector<vnpu_kernel> all(detail::get<uint32_t>(vnpu_module_get_kernel_count, get()));
        for (uint32_t index = 0; index < all.size(); ++index) {
            check(vnpu_module_get_kernel_at(get(), index, &all[index]));
        }
        return all;
    }

    template <typename T = void>
    T* global(const char* name) const {
        void* pointer = nullptr;
        check(vnpu_module_get_global(get(), name, &pointer, nullptr));
        return static_cast<T*>(pointer);
    }

private:
    static Module create(vnpu_context context, vnpu_module_desc desc,
                         const std::vector<Specialization>& specializations) {
        std::vector<vnpu_specialization> values;
        std::vector<vnpu_type_kind> types;
        for (const auto& [name, bytes, type] : specializations) {
            types.push_back(type);
            values.push_back({name.c_str(), bytes.data(), bytes.size()});
        }
        desc.struct_size = sizeof desc;
        desc.specializations = values.data();
        desc.specialization_types = types.data();
        desc.specialization_count = static_cast<uint32_t>(values.size());
        return adopt(detail::get<vnpu_module>(vnpu_module_create, context, &desc));
    }
};

}  // namespace vnpu
