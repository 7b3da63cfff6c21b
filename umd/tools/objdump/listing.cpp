// SPDX-License-Identifier: MIT
#include "objdump/listing.h"

#include <fmt/core.h>

#include <vnpu/kernel/abi.h>

#include "common/text.h"
#include "support/posix/files.h"

namespace vnpu::objdump {
namespace {

using fatbin::SectionKind;

struct Kind {
    std::string name;
    const char* suffix;
};

Kind kind_of(const fatbin::Section& section) {
    const std::string_view data = posix::text_of(section.data);
    switch (section.kind) {
    case SectionKind::elf:
        return {"code", ".elf"};
    case SectionKind::ir:
        if (data.starts_with("!<arch>")) {
            return {"IR (library)", ".a"};
        }
        return data.starts_with("BC") ? Kind{"IR (LLVM bitcode)", ".bc"}
                                      : Kind{"IR (object)", ".o"};
    case SectionKind::log:
        return {"compiler log", ".log"};
    case SectionKind::inputs:
        return {"cache inputs", ".bin"};
    }
    return {fmt::format("unknown kind {}", static_cast<uint32_t>(section.kind)), ".bin"};
}

std::string describe(const fatbin::Argument& argument) {
    constexpr const char* address_spaces[] = {"", "global ", "constant ", "shared "};
    std::string text = address_spaces[argument.address_space];
    if (!argument.type_name.empty()) {
        text += argument.type_name;
    } else {
        text += argument.type == VNPU_KIND_POINTER ? "pointer"
                                                   : fmt::format("{}-byte value", argument.size);
    }
    return tools::printable(argument.name.empty() ? text : text + ' ' + argument.name);
}

std::string describe(const fatbin::Kernel& kernel) {
    std::string parameters;
    for (const fatbin::Argument& argument : kernel.arguments) {
        parameters += parameters.empty() ? "" : ", ";
        parameters += describe(argument);
    }
    return fmt::format("  kernel    {:#010x}  {}({}), {} bytes of static shared memory\n",
                       kernel.entry, tools::printable(kernel.name), parameters,
                       kernel.static_shared_size);
}

}  // namespace

std::string describe(const fatbin::Section& section) {
    const std::string generation = section.generation == fatbin::any_generation
                                       ? "any generation"
                                       : fmt::format("gen {}", section.generation);
    return fmt::format("{} for {}, {} bytes, from {}", kind_of(section).name, generation,
                       section.data.size(), tools::printable(section.producer));
}

const char* file_suffix(const fatbin::Section& section) {
    return kind_of(section).suffix;
}

std::string describe(const fatbin::Image& image) {
    std::string text;
    for (const fatbin::Segment& segment : image.segments()) {
        text +=
            fmt::format("  segment   {:#010x}  r{}{}, {} bytes\n", segment.offset,
                        segment.writable ? 'w' : '-', segment.executable ? 'x' : '-', segment.size);
    }
    for (const fatbin::Kernel& kernel : image.kernels()) {
        text += describe(kernel);
    }
    for (const fatbin::Global& global : image.globals()) {
        if (!global.name.starts_with(VNPU_SPECIALIZATION_PREFIX) &&
            !global.name.starts_with("_ZN4vnpu6kernel")) {
            text += fmt::format("  variable  {:#010x}  {}, {} bytes\n", global.offset,
                                tools::printable(global.name), global.size);
        }
    }
    for (const fatbin::Constant& constant : image.constants()) {
        text += fmt::format(
            "  specialisation constant  {}{}{}, {} bytes\n", tools::printable(constant.type_name),
            constant.type_name.empty() ? "" : " ", tools::printable(constant.name), constant.size);
    }
    return text;
}

}  // namespace vnpu::objdump
