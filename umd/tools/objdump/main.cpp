// SPDX-License-Identifier: MIT
// vnpu-objdump: lists a fat binary's contents and disassembles it.
#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "common/text.h"
#include "compiler/jit/jit.h"
#include "compiler/toolchain/config.h"
#include "objdump/disassembly.h"
#include "objdump/extraction.h"
#include "objdump/listing.h"
#include "support/posix/files.h"

namespace vnpu::objdump {
namespace {

struct Options {
    std::vector<std::string> files;
    bool disassemble = false;
    Annotations annotations;
    bool ir = false;
    uint32_t generation = fatbin::any_generation;
    std::string extract_to;
};

void show_code(std::string_view elf, const Options& options) {
    fmt::print("{}", describe(fatbin::Image::from_elf(posix::bytes_of(elf))));
    if (options.disassemble || options.annotations.lines || options.annotations.source) {
        fmt::print("\n{}", disassemble(elf, options.annotations));
    }
}

void show_sections(const std::string& path, std::string_view file, const Options& options,
                   Extraction& extraction) {
    const std::vector<fatbin::Section> sections = fatbin::parse(posix::bytes_of(file));
    fmt::print("{}: fat binary, {} bytes\n", path, file.size());
    const posix::Paths parts =
        options.extract_to.empty() ? posix::Paths() : extraction.write_sections(path, sections);
    for (size_t i = 0; i < sections.size(); ++i) {
        const fatbin::Section& section = sections[i];
        const std::string_view data = posix::text_of(section.data);
        fmt::print("\nSection {}: {}\n", i, describe(section));
        if (!parts.empty()) {
            fmt::print("  written to {}\n", parts[i].string());
        }
        if (section.kind == fatbin::SectionKind::elf) {
            show_code(data, options);
        } else if (options.ir && std::string_view(file_suffix(section)) == ".bc") {
            fmt::print("\n{}", disassemble_bitcode(data));
        }
    }
}

void show_for_device(const std::string& path, std::string_view file, const Options& options,
                     Extraction& extraction) {
    const jit::Code code = jit::code_from_fatbin(posix::bytes_of(file), options.generation, {});
    fmt::print("{}: code for a gen {} device, {}\n", path, options.generation,
               code.origin == jit::Origin::prebuilt ? "prebuilt" : "compiled from IR");
    if (!options.extract_to.empty()) {
        fmt::print("  written to {}\n",
                   extraction.write_code(path, options.generation, code.bytes).string());
    }
    show_code(code.bytes, options);
}

std::string file_to_read(const std::string& path) {
    return path == "-" ? "/dev/stdin" : path;
}

bool show(const std::string& path, const Options& options, Extraction& extraction) {
    try {
        const std::string file = posix::read_file(file_to_read(path));
        if (options.generation == fatbin::any_generation) {
            show_sections(path, file, options, extraction);
        } else {
            show_for_device(path, file, options, extraction);
        }
        return true;
    } catch (const std::system_error& error) {  // it names its file
        std::fflush(stdout);
        fmt::print(stderr, "vnpu-objdump: {}\n", error.what());
    } catch (const std::exception& error) {
        std::fflush(stdout);
        fmt::print(stderr, "vnpu-objdump: {}: {}\n", path, tools::printable_lines(error.what()));
    }
    return false;
}

int run(int argc, char** argv) {
    Options options;
    CLI::App app("Lists what fat binaries hold, and disassembles them.", "vnpu-objdump");
    app.set_version_flag("--version", std::string("vnpu-objdump ") + toolchain::config::version);
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
        return std::string("vnpu-objdump: ") + error.what() + " (see --help)\n";
    });
    app.add_option("files", options.files, "Fat binaries")->required()->type_name("FILE");
    app.add_flag("-d,--disassemble", options.disassemble, "Disassemble the code");
    app.add_flag("-l,--line-numbers", options.annotations.lines, "Likewise, with files and lines");
    app.add_flag("-S,--source", options.annotations.source, "Likewise, with the source text");
    CLI::Option* ir = app.add_flag("--ir", options.ir, "Print the LLVM IR");
    app.add_option("--gen", options.generation,
                   "Show only the code that this generation would run, compiling IR if need be")
        ->check(CLI::IsMember({"1", "2"}))
        ->type_name("")
        ->excludes(ir);
    app.add_option("--extract", options.extract_to, "Write each section to a file in this folder")
        ->type_name("DIR");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }

    posix::Paths sources;
    std::ranges::transform(options.files, std::back_inserter(sources), file_to_read);
    Extraction extraction(options.extract_to, sources);
    bool succeeded = true;
    for (const std::string& path : options.files) {
        succeeded &= show(path, options, extraction);
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace vnpu::objdump

int main(int argc, char** argv) {
    try {
        const int status = vnpu::objdump::run(argc, argv);
        vnpu::posix::finish_standard_output();
        return status;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-objdump: {}\n", error.what());
        return EXIT_FAILURE;
    }
}
