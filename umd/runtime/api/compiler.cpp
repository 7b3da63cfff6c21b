// SPDX-License-Identifier: MIT
#include "runtime/api/compiler.h"

#include <vnpu/runtime/compiler.h>

#include "runtime/api/entry.h"
#include "support/posix/files.h"

using namespace vnpu;
using namespace vnpu::runtime;

namespace {

constexpr HandleKind<vnpu_binary, const jit::Code> binaries("binary");

vnpu_binary add(jit::Code code) {
    return binaries.add(std::make_shared<jit::Code>(std::move(code)));
}

toolchain::Language language_of(const vnpu_compile_desc& desc) {
    using toolchain::Language;
    constexpr Language languages[] = {Language::cpp, Language::c, Language::assembly,
                                      Language::llvm_ir};
    const auto number = static_cast<uint32_t>(desc.language);
    if (number >= std::size(languages)) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "there is no language {}", number);
    }
    return languages[number];
}

jit::Source source_of(const vnpu_compile_desc& desc) {
    const auto* text = static_cast<const char*>(required(desc.source, "source"));
    jit::Source source = {desc.source_name ? desc.source_name : "",
                          desc.source_size != 0 ? std::string(text, desc.source_size) : text,
                          options_of(desc.options, desc.option_count), language_of(desc)};
    for (uint32_t i = 0; i < desc.header_count; ++i) {
        source.headers.push_back(
            {required(required(desc.header_names, "header_names")[i], "header_names[]"),
             required(required(desc.header_texts, "header_texts")[i], "header_texts[]")});
    }
    return source;
}

}  // namespace

std::vector<std::string> runtime::options_of(const char* const* options, uint32_t count) {
    std::vector<std::string> words;
    for (const char* option : required_array(options, count, "options")) {
        words.emplace_back(required(option, "options[]"));
    }
    return words;
}

vnpu_module_origin runtime::public_origin(jit::Origin origin) {
    if (origin == jit::Origin::prebuilt) {
        return VNPU_MODULE_ORIGIN_PREBUILT;
    }
    return origin == jit::Origin::cached ? VNPU_MODULE_ORIGIN_CACHED : VNPU_MODULE_ORIGIN_COMPILED;
}

vnpu_status vnpu_compiler_compile(const vnpu_compile_desc* desc, vnpu_binary* object) {
    return api_call([&] {
        const vnpu_compile_desc ours = read_sized(desc, "desc");
        required(object, "object");
        *object = add(jit::compile_object(source_of(ours), ours.generation));
    });
}

vnpu_status vnpu_compiler_link(const vnpu_link_desc* desc, vnpu_binary* product) {
    return api_call([&] {
        const vnpu_link_desc ours = read_sized(desc, "desc");
        required(product, "product");
        std::vector<std::shared_ptr<const jit::Code>> held;
        std::vector<std::string_view> inputs;
        for (const vnpu_binary input : required_array(ours.inputs, ours.input_count, "inputs")) {
            inputs.emplace_back(held.emplace_back(binaries.get(input))->bytes);
        }
        if (ours.product == VNPU_LINK_FAT_BINARY) {
            *product = add(jit::link_fatbin(inputs, ours.generation));
        } else if (ours.product != VNPU_LINK_LIBRARY) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "there is no product {}",
                 static_cast<uint32_t>(ours.product));
        } else if (ours.generation != 0) {
            fail(VNPU_ERROR_INVALID_ARGUMENT, "`generation` is for a fat binary, not a library");
        } else {
            *product = add(jit::link_library(inputs));
        }
    });
}

vnpu_status vnpu_binary_create(const void* data, size_t size, vnpu_binary* binary) {
    return api_call([&] {
        const std::string_view bytes = posix::text_of(required_bytes(data, size, "data"));
        required(binary, "binary");
        *binary = add({std::string(bytes), jit::Origin::prebuilt});
    });
}

vnpu_status vnpu_binary_get_properties(vnpu_binary binary, vnpu_binary_properties* properties) {
    return api_call([&] {
        const auto code = binaries.get(binary);
        write_sized({.origin = public_origin(code->origin),
                     .data = code->bytes.data(),
                     .size = code->bytes.size(),
                     .log = code->log.c_str()},
                    properties, "properties");
    });
}

vnpu_status vnpu_binary_destroy(vnpu_binary binary) {
    return api_call([&] { binaries.take(binary); });
}
