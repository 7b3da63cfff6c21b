// SPDX-License-Identifier: MIT
#include "compiler/jit/jit.h"

#include <fmt/core.h>
#include <vnpu/kernel/abi.h>

#include <algorithm>
#include <charconv>
#include <functional>

#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/jit/cache.h"
#include "compiler/jit/compilation.h"
#include "compiler/jit/config.h"
#include "compiler/jit/toolchain.h"

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds default_time_limit(300);
// Change it when the same inputs would give different code for a reason that keys leave out.
constexpr std::string_view recipe_version = "1";

std::chrono::seconds time_limit() {
    const char* value = secure_getenv("VNPU_JIT_TIMEOUT");
    if (!value || !*value) {
        return default_time_limit;
    }
    const std::string_view text = value;
    uint32_t seconds = 0;
    if (std::from_chars(text.begin(), text.end(), seconds).ptr != text.end() || seconds == 0) {
        throw BadRequest(fmt::format("VNPU_JIT_TIMEOUT is \"{}\"; give whole seconds", text));
    }
    return std::chrono::seconds(seconds);
}

// Sorts them too, so that their order does not change the key.
void check_form(std::vector<Constant>& constants) {
    constexpr std::string_view letters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    std::sort(constants.begin(), constants.end(),
              [](const Constant& a, const Constant& b) { return a.name < b.name; });
    for (size_t i = 0; i < constants.size(); ++i) {
        const auto& [name, value] = constants[i];
        if (name.empty() || name.find_first_not_of(letters) != std::string::npos) {
            throw BadRequest(fmt::format("\"{}\" cannot name a specialisation constant", name));
        }
        if (i > 0 && name == constants[i - 1].name) {
            throw BadRequest(fmt::format("specialisation constant \"{}\" is given twice", name));
        }
        if (value.empty() || value.size() > VNPU_SPECIALIZATION_MAX_SIZE) {
            throw BadRequest(
                fmt::format("specialisation constant \"{}\" is given {} bytes; 1 to {} are allowed",
                            name, value.size(), VNPU_SPECIALIZATION_MAX_SIZE));
        }
    }
}

void check_declared(const std::vector<Constant>& constants, const fatbin::Image& image) {
    for (const auto& [name, value] : constants) {
        const fatbin::Constant* declared = image.find_constant(name);
        if (!declared) {
            std::string names;
            for (const fatbin::Constant& other : image.constants()) {
                names += (names.empty() ? "" : ", ") + other.name;
            }
            throw BadRequest(
                fmt::format("the module has no specialisation constant \"{}\"; it has {}", name,
                            names.empty() ? "none" : names));
        }
        if (declared->size != value.size()) {
            throw BadRequest(fmt::format("specialisation constant \"{}\" takes {} bytes, not {}",
                                         name, declared->size, value.size()));
        }
    }
}

// Makes folders absolute too, so that the working directory need not be in the key.
void check_options(std::vector<std::string>& options) {
    constexpr std::string_view with_value[] = {"-D", "-U", "-I", "-O", "-W", "-f", "-g", "-std="};
    for (std::string& option : options) {
        const auto starts = [&](std::string_view flag) {
            return option.size() > flag.size() && option.starts_with(flag);
        };
        if (option != "-g" && option != "-w" &&
            std::none_of(std::begin(with_value), std::end(with_value), starts)) {
            throw BadRequest(
                fmt::format("\"{}\" is not an option for a source string: use -D, -U, -I, -O, -W, "
                            "-w, -f, -g or -std=, with any value in the same string",
                            option));
        }
        if (starts("-I")) {
            option = "-I" + fs::absolute(option.substr(2)).string();
        }
    }
}

// `key` covers what `add_inputs` gives the compilation.
Code find_or_compile(Digest key, uint32_t generation, const std::vector<Constant>& constants,
                     const char* what, const std::function<void(Compilation&)>& add_inputs) {
    key.add(recipe_version).add(config::version).add(config::linker_script);
    for (const char* flag : config::tile_flags) {
        key.add(flag);
    }
    key.add(std::to_string(generation)).add(definitions_of(constants));

    const Toolchain toolchain;
    const Cache cache = Cache::from_environment();
    const std::chrono::seconds limit = time_limit();
    // Without LLVM, what any version of it left is better than an error.
    const auto find = [&, producer = identify(toolchain)] {
        std::optional<CacheEntry> entry = cache.find(key);
        return entry && (producer.empty() || entry->producer == producer) ? entry : std::nullopt;
    };
    if (std::optional<CacheEntry> entry = find()) {
        return {std::move(entry->elf), Origin::cached, std::move(entry->log)};
    }
    const Cache::Claim claim = cache.claim(key, limit);
    if (std::optional<CacheEntry> entry = find()) {
        return {std::move(entry->elf), Origin::cached, std::move(entry->log)};
    }

    Compilation compilation(toolchain, generation, limit);
    add_inputs(compilation);
    if (!constants.empty()) {
        compilation.add_constants(constants);
    }
    CacheEntry entry = compilation.link(what);
    check_declared(constants, fatbin::Image::from_elf(posix::bytes_of(entry.elf)));
    if (!compilation.header_changed_meanwhile()) {
        cache.store(key, generation, entry);
    }
    return {std::move(entry.elf), Origin::compiled, std::move(entry.log)};
}

}  // namespace

Code code_from_fatbin(std::span<const std::byte> file, uint32_t generation,
                      std::vector<Constant> constants) {
    using fatbin::SectionKind;
    check_form(constants);
    const std::vector<fatbin::Section> sections = fatbin::parse(file);
    const std::vector<fatbin::Section> ir = fatbin::select(sections, SectionKind::ir, generation);
    if (ir.empty() || !fatbin::select(sections, SectionKind::elf, generation).empty()) {
        const fatbin::Section code = fatbin::select_code(sections, generation);
        if (constants.empty()) {
            return {std::string(posix::text_of(code.data)), Origin::prebuilt};
        }
        check_declared(constants, fatbin::Image::from_elf(code.data));
        if (ir.empty()) {
            throw fatbin::Unsupported(
                "the fat binary has no IR to specialise: compile it with --ir");
        }
    }

    Digest key;
    key.add("IR");
    for (const fatbin::Section& section : ir) {
        if (!is_linkable(posix::text_of(section.data))) {
            throw fatbin::Error("damaged fat binary: an IR section is not LLVM bitcode");
        }
        key.add(posix::text_of(section.data));
    }
    return find_or_compile(key, generation, constants, "the fat binary's IR",
                           [&](Compilation& compilation) {
                               for (const fatbin::Section& section : ir) {
                                   compilation.add_ir(posix::text_of(section.data));
                               }
                           });
}

Code code_from_source(Source source, uint32_t generation, std::vector<Constant> constants) {
    check_form(constants);
    check_options(source.options);
    source.name = fs::path(source.name).filename();
    if (source.name.find_first_not_of('.') == std::string::npos) {
        source.name = "source.cpp";
    }

    Digest key;
    key.add("source").add(source.name).add(source.text);
    for (const std::string& option : source.options) {
        key.add(option);
    }
    for_each_kernel_header([&](auto name, auto text) { key.add(name).add(text); });
    return find_or_compile(key, generation, constants, "the source", [&](Compilation& compilation) {
        compilation.add_source(source, !constants.empty());
    });
}

}  // namespace vnpu::jit
