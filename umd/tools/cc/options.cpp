// SPDX-License-Identifier: MIT
#include "cc/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cc/config.h"
#include "fatbin/container.h"

namespace vnpu::cc {
namespace {

// Passes each `-Xvalue` on to the compiler, in the order given.
void forward(CLI::App& app, Options& options, const std::string& flag, const std::string& value,
             const std::string& description) {
    app.add_option_function<std::string>(
           flag,
           [&options, flag](const std::string& text) {
               options.compiler_flags.push_back(flag + text);
           },
           description)
        ->type_name(value)
        ->trigger_on_parse();
}

}  // namespace

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    Options options = {.compiler = default_compiler, .linker = default_linker};
    std::string level = "2";
    bool debug = false;

    CLI::App app("Compiles tile kernels into a fat binary.", "vnpu-cc");
    app.set_version_flag("--version", std::string("vnpu-cc ") + version);
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
        return std::string("vnpu-cc: ") + error.what() + " (see --help)\n";
    });
    app.add_option("sources", options.sources, "C++, C or assembly sources")
        ->required()
        ->check(CLI::ExistingFile.description(""))
        ->type_name("FILE");
    app.add_option("-o", options.output, "The fat binary to write")->required()->type_name("FILE");
    forward(app, options, "-I", "DIR", "Search DIR for headers");
    forward(app, options, "-D", "NAME[=VALUE]", "Define a macro");
    forward(app, options, "-U", "NAME", "Undefine a macro");
    forward(app, options, "-W", "WARNING", "Control a warning, as in clang");
    forward(app, options, "-f", "FEATURE", "Control a compiler feature, as in clang");
    app.add_option("-O", level, "Optimisation level (default 2)")
        ->check(CLI::IsMember({"0", "1", "2", "3", "s", "z", "g"}))
        ->type_name("")
        ->take_last();
    app.add_flag("-g", debug, "Include DWARF debugging information");
    app.add_option("--gen", options.generations,
                   "Compile once for each of these generations, with VNPU_GENERATION defined "
                   "(default: once, for any)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({"1", "2"}))
        ->type_name("");
    app.add_option("--depfile", options.dependency_file, "Write the files read, as a make rule")
        ->type_name("FILE");
    app.add_option("--clang", options.compiler, "The compiler to run")
        ->envname("VNPU_CLANG")
        ->type_name("PROGRAM");
    app.add_option("--lld", options.linker, "The linker to run")
        ->envname("VNPU_LLD")
        ->type_name("PROGRAM");
    app.add_flag("-v,--verbose", options.verbose, "Print each command before running it");

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }

    options.compiler_flags.push_back("-O" + level);
    if (debug) {
        options.compiler_flags.emplace_back("-g");
    }
    auto& generations = options.generations;
    std::sort(generations.begin(), generations.end());
    generations.erase(std::unique(generations.begin(), generations.end()), generations.end());
    if (generations.empty()) {
        generations.push_back(fatbin::any_generation);
    }
    return options;
}

}  // namespace vnpu::cc
