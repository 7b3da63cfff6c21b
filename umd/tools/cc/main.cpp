// SPDX-License-Identifier: MIT
// vnpu-cc: compiles and links the sources for each generation, and packs the results.
#include <fmt/core.h>

#include <cstdlib>
#include <exception>

#include "cc/config.h"
#include "cc/options.h"
#include "cc/system.h"
#include "fatbin/container.h"
#include "fatbin/image.h"

namespace vnpu::cc {
namespace {

namespace fs = std::filesystem;

// The tool that failed has printed why.
struct ToolFailed {};

std::span<const std::byte> bytes_of(std::string_view text) {
    return std::as_bytes(std::span(text));
}

// Both the build tree and an installation have bin/ and include/vnpu side by side.
fs::path sdk_include_directory() {
    const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    const fs::path headers = prefix / "include" / "vnpu";
    if (!fs::exists(headers / "kernel")) {
        throw std::runtime_error(fmt::format("the kernel headers are not in {}", headers.string()));
    }
    return fs::canonical(headers).parent_path();
}

// Tools would read "-name" as an option and "@name" as a file of options.
std::string as_operand(const std::string& path) {
    return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

// One make rule for all compilations, since Ninja accepts no more.
class Dependencies {
public:
    void add(const std::string& rule) {
        const size_t colon = rule.find(": ");
        if (colon != std::string::npos) {
            target_ = rule.substr(0, colon + 1);
            files_ += " \\\n" + rule.substr(colon + 1, rule.find_last_not_of('\n') - colon);
        }
    }

    std::string rule() const { return target_ + files_ + "\n"; }

private:
    std::string target_;  // as clang quotes it
    std::string files_;
};

class Driver {
public:
    explicit Driver(Options options) : options_(std::move(options)) {}

    void build() {
        refuse_to_overwrite_sources();
        write_file(scratch_file("kernel.ld"), bytes_of(linker_script));

        const std::string producer = fmt::format("vnpu-cc {}", version);
        std::vector<std::string> code(options_.generations.size());
        std::vector<fatbin::Section> sections;
        for (size_t i = 0; i < code.size(); ++i) {
            const uint32_t generation = options_.generations[i];
            code[i] = build_elf(generation);
            sections.push_back({fatbin::SectionKind::elf, generation, producer, bytes_of(code[i])});
        }
        if (!options_.dependency_file.empty()) {
            write_file(options_.dependency_file, bytes_of(dependencies_.rule()));
        }
        write_file(options_.output, fatbin::serialize(sections));
    }

private:
    std::string scratch_file(const std::string& name) const { return scratch_.path() / name; }

    void refuse_to_overwrite_sources() const {
        for (const std::string& source : options_.sources) {
            std::error_code absent;
            if (fs::equivalent(source, options_.output, absent) ||
                fs::equivalent(source, options_.dependency_file, absent)) {
                throw std::runtime_error(fmt::format("{} is both a source and an output", source));
            }
        }
    }

    void run(const std::vector<std::string>& command) const {
        if (options_.verbose) {
            for (const std::string& word : command) {
                fmt::print(stderr, "{}{}", word, &word == &command.back() ? '\n' : ' ');
            }
        }
        if (!run_program(command)) {
            throw ToolFailed{};
        }
    }

    std::string compile(size_t index, uint32_t generation) {
        const std::string source = as_operand(options_.sources[index]);
        const fs::path suffix = fs::path(source).extension();
        std::string object =
            scratch_file(fmt::format("{}-{}.o", index, fs::path(source).stem().string()));

        std::vector<std::string> command = {options_.compiler};
        command.insert(command.end(), std::begin(tile_flags), std::end(tile_flags));
        if (suffix == ".c") {
            command.insert(command.end(), {"-xc", "-std=c17"});
        } else if (suffix == ".S" || suffix == ".s") {
            command.insert(command.end(), {"-xassembler-with-cpp", "-std=c17"});
        } else {
            command.emplace_back("-xc++");
        }
        if (generation != fatbin::any_generation) {
            command.push_back(fmt::format("-DVNPU_GENERATION={}", generation));
        }
        command.insert(command.end(), options_.compiler_flags.begin(),
                       options_.compiler_flags.end());
        command.insert(command.end(),
                       {"-I" + sdk_include_directory().string(), "-MD", "-MF", scratch_file("rule"),
                        "-MQ", options_.output, "-c", source, "-o", object});
        run(command);
        dependencies_.add(read_file(scratch_file("rule")));
        return object;
    }

    std::string build_elf(uint32_t generation) {
        const std::string output = scratch_file("kernels.elf");
        std::vector<std::string> command = {
            options_.linker,     "-pie",          "--no-dynamic-linker",
            "--entry=0",         "--gc-sections", "--hash-style=sysv",
            "-znorelro",         "--nmagic",      "--script=" + scratch_file("kernel.ld"),
            "--output=" + output};
        // By default a dropped function's DWARF claims address 0, where there is live code.
        command.emplace_back("-zdead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff");
        for (size_t i = 0; i < options_.sources.size(); ++i) {
            command.push_back(compile(i, generation));
        }
        run(command);

        // Whatever the runtime would refuse is reported now.
        std::string elf = read_file(output);
        if (fatbin::Image::from_elf(bytes_of(elf)).kernels().empty()) {
            throw std::runtime_error("the sources define no kernel: declare one with VNPU_KERNEL");
        }
        return elf;
    }

    Options options_;
    TemporaryDirectory scratch_;
    Dependencies dependencies_;
};

}  // namespace
}  // namespace vnpu::cc

int main(int argc, char** argv) {
    using namespace vnpu::cc;
    try {
        auto parsed = parse_options(argc, argv);
        if (const int* status = std::get_if<int>(&parsed)) {
            return *status;
        }
        Driver(std::get<Options>(std::move(parsed))).build();
        return EXIT_SUCCESS;
    } catch (const ToolFailed&) {
        return EXIT_FAILURE;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-cc: {}\n", error.what());
        return EXIT_FAILURE;
    }
}
