// SPDX-License-Identifier: MIT
// vnpu-objdump: lists a fat binary's contents and disassembles it.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "common/text.h"
#include "jit/config.h"
#include "jit/jit.h"
#include "objdump/disassembly.h"
#include "objdump/listing.h"
#include "posix/files.h"

namespace vnpu::objdump {
namespace {

namespace fs = std::filesystem;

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
    if (options.disassemble || options.annotations.lines || options.annotations.source)
        fmt::print("\n{}", disassemble(elf, options.annotations));
}

void extract(const fs::path& file, const std::string& ending, std::string_view data,
             const Options& options) {
    if (options.extract_to.empty())
        return;
    fs::create_directories(options.extract_to);
    const fs::path path = fs::path(options.extract_to) / (file.stem().string() + ending);
    posix::write_file(path, data);
    fmt::print("  written to {}\n", path.string());
}

void show_sections(const std::string& path, std::string_view file, const Options& options) {
    const std::vector<fatbin::Section> sections = fatbin::parse(posix::bytes_of(file));
    fmt::print("{}: fat binary, {} bytes\n", path, file.size());
    for (size_t i = 0; i < sections.size(); ++i) {
        const fatbin::Section& section = sections[i];
        const std::string_view data = posix::text_of(section.data);
        fmt::print("\nSection {}: {}\n", i, describe(section));
        extract(path, fmt::format(".{}{}", i, file_suffix(section)), data, options);
        if (section.kind == fatbin::SectionKind::elf)
            show_code(data, options);
        else if (options.ir && std::string_view(file_suffix(section)) == ".bc")
            fmt::print("\n{}", disassemble_bitcode(data));
    }
}

void show_for_device(const std::string& path, std::string_view file, const Options& options) {
    const jit::Code code = jit::code_from_fatbin(posix::bytes_of(file), options.generation, {});
    fmt::print("{}: code for a gen {} device, {}\n", path, options.generation,
               code.origin == jit::Origin::prebuilt ? "prebuilt" : "compiled from IR");
    extract(path, fmt::format(".gen{}.elf", options.generation), code.elf, options);
    show_code(code.elf, options);
}

bool show(const std::string& path, const Options& options) {
    try {
        const std::string file = posix::read_file(path == "-" ? "/dev/stdin" : path);
        if (options.generation == fatbin::any_generation)
            show_sections(path, file, options);
        else
            show_for_device(path, file, options);
        if (std::fflush(stdout) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot write the output");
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

}  // namespace
}  // namespace vnpu::objdump

int main(int argc, char** argv) {
    using namespace vnpu::objdump;
    Options options;
    CLI::App app("Lists what fat binaries hold, and disassembles them.", "vnpu-objdump");
    app.set_version_flag("--version", std::string("vnpu-objdump ") + vnpu::jit::config::version);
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

    bool succeeded = true;
    for (const std::string& path : options.files)
        succeeded &= show(path, options);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
