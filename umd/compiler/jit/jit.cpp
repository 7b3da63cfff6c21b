// SPDX-License-Identifier: MIT
#include "compiler/jit/jit.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "compiler/fatbin/container.h"
#include "compiler/jit/cache.h"
#include "compiler/jit/compilation.h"
#include "compiler/toolchain/helper.h"
#include "compiler/toolchain/target.h"
#include "support/posix/files.h"

namespace vnpu::jit {
namespace {

namespace fs = std::filesystem;
using fatbin::SectionKind;
using toolchain::BadRequest;
using toolchain::Named;

constexpr std::chrono::seconds default_time_limit(300);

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

// Puts it in the form that is compiled, and returns the start of a key.
Digest prepare(Source& source) {
    check_options(source.options);
    source.name = fs::path(source.name).filename();
    if (source.name.find_first_not_of('.') == std::string::npos) {
        source.name = "source.cpp";
    }
    Digest key = kernel_headers_digest();
    key.add(source.name).add(source.text).add(std::to_string(static_cast<int>(source.language)));
    for (const std::string& option : source.options) {
        key.add(option);
    }
    std::set<fs::path> names = {source.name};
    for (const auto& [name, text] : source.headers) {
        const fs::path path = fs::path(name).lexically_normal();
        if (!path.has_filename() || path.is_absolute() || *path.begin() == ".." || path == ".") {
            throw BadRequest(
                fmt::format("\"{}\" cannot name a header: give a relative path", name));
        }
        if (!names.insert(path).second) {
            throw BadRequest(fmt::format("two files are named \"{}\"", name));
        }
        key.add("header").add(name).add(text);
    }
    return key;
}

Digest digest_of(const std::vector<Named>& inputs) {
    Digest key;
    for (const Named& input : inputs) {
        key.add(input.contents);
    }
    return key;
}

Digest& add_constants(Digest& key, const std::vector<Constant>& constants) {
    for (const auto& [name, value, type] : constants) {
        key.add(name).add(value).add(std::to_string(type));
    }
    return key;
}

std::vector<Named> named(const std::vector<std::string_view>& inputs) {
    if (inputs.empty()) {
        throw BadRequest("there is nothing to link");
    }
    std::vector<Named> files;
    for (const std::string_view input : inputs) {
        files.push_back({fmt::format("input {}", files.size()), std::string(input)});
        if (!toolchain::is_linkable(input)) {
            throw BadRequest(files.back().name + " is not an object or a device library");
        }
    }
    return files;
}

struct Job {
    SectionKind product;
    Digest key;  // of all that `make` gives the compilation
    uint32_t generation;
    const char* what;
};

Code find_or_make(Job job, const std::function<std::string(Compilation&)>& make) {
    const Digest& key = job.key.add(toolchain::config::version)
                            .add(std::to_string(static_cast<int>(job.product)))
                            .add(std::to_string(toolchain::target_for(job.generation).generation));
    const Cache cache = Cache::from_environment();
    const std::chrono::seconds limit = time_limit();
    const std::string program = toolchain::helper_program();
    const std::string producer = toolchain::identify(program);
    // Without LLVM, what any version of it left is better than an error.
    const auto find = [&] {
        std::optional<CacheEntry> entry = cache.find(key);
        return entry && (producer.empty() || entry->producer == producer) ? entry : std::nullopt;
    };
    if (std::optional<CacheEntry> entry = find()) {
        return {std::move(entry->bytes), Origin::cached, std::move(entry->log)};
    }
    const Cache::Claim claim = cache.claim(key, limit);
    if (std::optional<CacheEntry> entry = find()) {
        return {std::move(entry->bytes), Origin::cached, std::move(entry->log)};
    }

    Compilation compilation({program, producer}, job.generation, limit, job.what);
    CacheEntry entry = {make(compilation), compilation.log(), producer, compilation.files()};
    if (compilation.can_be_cached()) {
        cache.store(key, job.product, job.generation, entry);
    }
    return {std::move(entry.bytes), Origin::compiled, std::move(entry.log)};
}

Code link_code(const std::vector<Named>& inputs, uint32_t generation,
               const std::vector<Constant>& constants, const char* what) {
    Digest key = digest_of(inputs);
    return find_or_make(
        {SectionKind::elf, add_constants(key, constants), generation, what},
        [&](Compilation& compilation) { return compilation.link(inputs, constants); });
}

}  // namespace

Code code_from_fatbin(std::span<const std::byte> file, uint32_t generation,
                      std::vector<Constant> constants) {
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

    std::vector<Named> inputs;
    for (const fatbin::Section& section : ir) {
        inputs.push_back(
            {fmt::format("ir-{}", inputs.size()), std::string(posix::text_of(section.data))});
        if (!toolchain::is_linkable(inputs.back().contents)) {
            throw fatbin::Error("damaged fat binary: an IR section is not LLVM bitcode");
        }
    }
    return link_code(inputs, generation, constants, "the fat binary's IR");
}

// One entry for both steps, since storing one takes longer than the object is worth.
Code code_from_source(Source source, uint32_t generation, std::vector<Constant> constants) {
    check_form(constants);
    Digest key = prepare(source);
    return find_or_make(
        {SectionKind::elf, add_constants(key, constants), generation, "the source"},
        [&](Compilation& compilation) {
            return compilation.link({{source.name, compilation.compile(source)}}, constants);
        });
}

Code compile_object(Source source, uint32_t generation) {
    return find_or_make({SectionKind::ir, prepare(source), generation, "the source"},
                        [&](Compilation& compilation) { return compilation.compile(source); });
}

Code link_library(const std::vector<std::string_view>& inputs) {
    const std::vector<Named> members = named(inputs);
    return find_or_make(
        {SectionKind::ir, digest_of(members), fatbin::any_generation, "the library"},
        [&](Compilation& compilation) { return compilation.archive(members); });
}

Code link_fatbin(const std::vector<std::string_view>& inputs, uint32_t generation) {
    Code code = link_code(named(inputs), generation, {}, "the objects");
    const std::string producer = std::string("libvnpu ") + toolchain::config::version;
    std::vector<fatbin::Section> sections = {
        {SectionKind::elf, generation, producer, posix::bytes_of(code.bytes)}};
    if (!fatbin::Image::from_elf(sections[0].data).constants().empty()) {
        for (const std::string_view input : inputs) {
            sections.push_back({SectionKind::ir, generation, producer, posix::bytes_of(input)});
        }
    }
    code.bytes = posix::text_of(fatbin::serialize(sections));
    return code;
}

}  // namespace vnpu::jit
