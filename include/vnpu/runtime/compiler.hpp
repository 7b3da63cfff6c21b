// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <string>
#include <vector>

#include <vnpu/runtime/compiler.h>
#include <vnpu/runtime/handle.hpp>

namespace vnpu {

struct ObjectOptions {
    std::string name{};  // of the source, for diagnostics and fault reports
    std::vector<std::string> flags{};
    std::map<std::string, std::string> headers{};  // each text by its name
    vnpu_language language = VNPU_LANGUAGE_CPP;
    uint32_t generation = 0;
};

class Binary : public Handle<Binary, vnpu_binary, vnpu_binary_destroy> {
public:
    Binary() = default;

    Binary(const void* data, size_t size) { check(vnpu_binary_create(data, size, receive())); }

    static Binary compile(const std::string& source, const ObjectOptions& options = {}) {
        std::vector<const char*> flags, names, texts;
        flags.reserve(options.flags.size());
        for (const std::string& flag : options.flags) {
            flags.push_back(flag.c_str());
        }
        for (const auto& [name, text] : options.headers) {
            names.push_back(name.c_str());
            texts.push_back(text.c_str());
        }
        vnpu_compile_desc desc{};
        desc.struct_size = sizeof desc;
        desc.language = options.language;
        desc.source = source.c_str();
        desc.source_size = source.size();
        desc.source_name = options.name.c_str();
        desc.options = flags.data();
        desc.option_count = static_cast<uint32_t>(flags.size());
        desc.header_count = static_cast<uint32_t>(names.size());
        desc.header_names = names.data();
        desc.header_texts = texts.data();
        desc.generation = options.generation;
        return adopt(detail::get<vnpu_binary>(vnpu_compiler_compile, &desc));
    }

    static Binary link(const std::vector<vnpu_binary>& inputs,
                       vnpu_link_product product = VNPU_LINK_FAT_BINARY, uint32_t generation = 0) {
        const vnpu_link_desc desc = {sizeof desc, static_cast<uint32_t>(inputs.size()),
                                     inputs.data(), product, generation};
        return adopt(detail::get<vnpu_binary>(vnpu_compiler_link, &desc));
    }

    vnpu_binary_properties properties() const {
        return detail::get<vnpu_binary_properties>(vnpu_binary_get_properties, get());
    }

    const void* data() const { return properties().data; }
    size_t size() const { return properties().size; }
};

}  // namespace vnpu
