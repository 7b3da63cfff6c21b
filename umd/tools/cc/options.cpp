// SPDX-License-Identifier: MIT
// Parsed by hand, since option libraries do not know a compiler's -std=, -isystem or -Wl,a,b.
#include "cc/options.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "compiler/toolchain/target.h"

namespace vnpu::cc {
namespace {

namespace fs = std::filesystem;
using toolchain::Language;

constexpr const char* help = R"(Usage: vnpu-cc [OPTIONS] FILE...

Compiles tile kernels into a fat binary. A file is C (.c), assembly (.S, .s), an object (.o), a
device library (.a) or else C++. "-" is standard input.

What to make:
  -o FILE             The output; by default it is named after the first file
  --gen 1,2           Code for each of these generations, with VNPU_GENERATION defined
                      (default: one copy for any generation)
  --ir                LLVM IR too, which the runtime compiles for a device that has no code
  --ir-only           LLVM IR and no code
  -c                  An object, from one source
  --lib               A static device library
  -S, -E              Assembly or preprocessed text, from one source

Compiling, as in clang:
  -I DIR, -isystem DIR, -iquote DIR, -include FILE, -D NAME[=VALUE], -U NAME
  -O0 to -O3, -Os, -Oz, -Og   (default: -O2)
  -g, -g0             All debugging information, or none (default: line tables)
  -std=, -W..., -w, -pedantic, -f..., -R..., -x c++|c|assembler|none
  -Xcompiler FLAG     Give clang any other flag

Linking:
  -L DIR, -l NAME     Use libNAME.a from one of these folders
  -Wl,FLAG, -Xlinker FLAG

Dependencies, as a make rule:
  -MD, -MMD           Write them beside the output, with or without the compiler's own headers
  -MF FILE, --depfile FILE    Write them to FILE
  -MT TARGET, -MP     Name the rule's target; add an empty rule for each header

Other:
  -v, --verbose       Print each step, with its flags
  -h, --help, --version
)";

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

std::vector<std::string> split_at_commas(const std::string& text) {
    std::vector<std::string> parts(1);
    for (const char letter : text) {
        if (letter == ',') {
            parts.emplace_back();
        } else {
            parts.back() += letter;
        }
    }
    return parts;
}

std::optional<Language> language_of(const fs::path& path) {
    const fs::path suffix = path.extension();
    if (suffix == ".o" || suffix == ".a" || suffix == ".bc") {
        return std::nullopt;
    }
    if (suffix == ".S" || suffix == ".s") {
        return Language::assembly;
    }
    return suffix == ".c" ? Language::c : Language::cpp;
}

class Parser {
public:
    explicit Parser(std::span<const char* const> words) : words_(words) {}

    std::optional<Options> parse() && {
        for (bool only_files = false; !words_.empty();) {
            word_ = take();
            if (only_files || word_ == "-" || !word_.starts_with('-')) {
                add_file(word_);
            } else if (word_ == "--") {
                only_files = true;
            } else if (word_ == "-h" || word_ == "--help") {
                fmt::print("{}", help);
                return std::nullopt;
            } else if (word_ == "--version") {
                fmt::print("vnpu-cc {}\n", toolchain::config::version);
                return std::nullopt;
            } else if (word_ == "-v" || word_ == "--verbose") {
                options_.verbose = true;
            } else if (word_.starts_with("--clang") || word_.starts_with("--lld")) {
                refuse("{} is gone: VNPU_COMPILER_HELPER names the program that runs LLVM", word_);
            } else if (!product_option() && !linker_option() && !dependency_option() &&
                       !compiler_option()) {
                refuse("unknown option {} (see --help)", word_);
            }
        }
        find_libraries();
        check_product();
        choose_defaults();
        return std::move(options_);
    }

private:
    std::string take() {
        std::string word = words_.front();
        words_ = words_.subspan(1);
        return word;
    }

    // Matches "-Xvalue", "--name=value", or the flag with the value in the next word.
    bool with_value(const std::string& flag) {
        const std::string joined = flag.starts_with("--") ? flag + "=" : flag;
        if (word_ == flag) {
            value_ = words_.empty() ? "" : take();
        } else if (word_.starts_with(joined)) {
            value_ = word_.substr(joined.size());
        } else {
            return false;
        }
        if (value_.empty()) {
            refuse("{} needs a value (see --help)", flag);
        }
        return true;
    }

    void add_file(const std::string& path) {
        std::error_code error;
        if (path != "-" && fs::is_directory(path, error)) {
            refuse("{} is a folder", path);
        }
        if (error) {
            refuse("cannot read {}: {}", path, error.message());
        }
        options_.inputs.push_back({path, forced_language_ ? forced_language_ : language_of(path)});
    }

    void set_product(Product product) {
        if (options_.product != Product::fat_binary && options_.product != product) {
            refuse("give only one of -c, -S, -E and --lib");
        }
        options_.product = product;
    }

    bool product_option() {
        if (word_ == "-c") {
            set_product(Product::object);
        } else if (word_ == "-S") {
            set_product(Product::assembly);
        } else if (word_ == "-E") {
            set_product(Product::preprocessed);
        } else if (word_ == "--lib") {
            set_product(Product::library);
        } else if (word_ == "--ir") {
            options_.ir = true;
        } else if (word_ == "--ir-only") {
            options_.ir = ir_only_ = true;
        } else if (with_value("--gen")) {
            add_generations();
        } else if (with_value("-o")) {
            options_.output = value_;
        } else {
            return false;
        }
        return true;
    }

    void add_generations() {
        for (const std::string& number : split_at_commas(value_)) {
            const auto is_meant = [&](const toolchain::Target& target) {
                return target.generation != fatbin::any_generation &&
                       number == std::to_string(target.generation);
            };
            if (std::ranges::none_of(toolchain::targets, is_meant)) {
                refuse("--gen takes generations from 1 to {}, with commas between, not \"{}\"",
                       std::rbegin(toolchain::targets)->generation, value_);
            }
            options_.generations.push_back(std::stoul(number));
        }
    }

    bool linker_option() {
        if (with_value("-Wl,")) {
            for (const std::string& flag : split_at_commas(value_)) {
                options_.linker_flags.push_back(flag);
            }
        } else if (with_value("-Xlinker")) {
            options_.linker_flags.push_back(value_);
        } else if (with_value("-L")) {
            library_folders_.emplace_back(value_);
        } else if (with_value("-l")) {
            libraries_.push_back(value_);
        } else {
            return false;
        }
        return true;
    }

    bool dependency_option() {
        DependencyOptions& dependencies = options_.dependencies;
        if (word_ == "-MD" || word_ == "-MMD") {
            wants_dependencies_ = true;
            dependencies.system_headers = word_ == "-MD";
        } else if (word_ == "-MP") {
            dependencies.phony_targets = true;
        } else if (with_value("-MF") || with_value("--depfile")) {
            dependencies.file = value_;
        } else if (with_value("-MT")) {
            dependencies.target += (dependencies.target.empty() ? "" : " ") + value_;
        } else {
            return false;
        }
        return true;
    }

    bool compiler_option() {
        std::vector<std::string>& flags = options_.compiler_flags;
        for (const char* flag : {"-I", "-isystem", "-iquote", "-include", "-D", "-U"}) {
            if (with_value(flag)) {
                flags.insert(flags.end(), {flag, value_});
                return true;
            }
        }
        constexpr std::string_view passed[] = {"-O", "-g", "-W", "-f", "-R", "-std=", "-pedantic"};
        const auto starts_word = [&](std::string_view flag) { return word_.starts_with(flag); };
        if (word_ == "-w" || std::any_of(std::begin(passed), std::end(passed), starts_word)) {
            flags.push_back(word_);
        } else if (with_value("-Xcompiler")) {
            flags.push_back(value_);
        } else if (with_value("-x")) {
            force_language();
        } else {
            return false;
        }
        return true;
    }

    void force_language() {
        if (value_ == "c++") {
            forced_language_ = Language::cpp;
        } else if (value_ == "c") {
            forced_language_ = Language::c;
        } else if (value_ == "assembler" || value_ == "assembler-with-cpp") {
            forced_language_ = Language::assembly;
        } else if (value_ == "none") {
            forced_language_.reset();
        } else {
            refuse("-x takes c++, c, assembler or none, not \"{}\"", value_);
        }
    }

    // lld does not mind where among its inputs a library stands.
    void find_libraries() {
        for (const std::string& name : libraries_) {
            const std::string file = "lib" + name + ".a";
            const auto folder =
                std::find_if(library_folders_.begin(), library_folders_.end(),
                             [&](const fs::path& path) { return fs::exists(path / file); });
            if (folder == library_folders_.end()) {
                refuse("cannot find {} for -l{}: name its folder with -L", file, name);
            }
            options_.inputs.push_back({*folder / file, std::nullopt});
        }
    }

    void check_product() {
        const Product product = options_.product;
        std::vector<uint32_t>& generations = options_.generations;
        std::sort(generations.begin(), generations.end());
        generations.erase(std::unique(generations.begin(), generations.end()), generations.end());

        if (options_.inputs.empty()) {
            refuse("no input files (see --help)");
        }
        if (ir_only_ && !generations.empty()) {
            refuse("--ir-only makes no code for --gen to choose: use --ir to get both");
        }
        if (product == Product::fat_binary) {
            return;
        }
        if (product != Product::library &&
            (options_.inputs.size() > 1 || !options_.inputs[0].language)) {
            refuse("-c, -S and -E take one source");
        }
        if (product == Product::library || product == Product::object) {
            if (!generations.empty()) {
                refuse("objects and libraries are for any generation: give --gen when linking");
            }
        } else if (generations.size() > 1) {
            refuse("-S and -E take one generation");
        }
    }

    void choose_defaults() {
        if (options_.generations.empty() &&
            !(ir_only_ && options_.product == Product::fat_binary)) {
            options_.generations.push_back(fatbin::any_generation);
        }
        if (options_.output.empty()) {
            options_.output = default_output();
        }
        if (wants_dependencies_ && options_.dependencies.file.empty()) {
            if (options_.output == "-") {
                refuse("name the dependency file with -MF");
            }
            options_.dependencies.file = fs::path(options_.output).replace_extension(".d");
        }
    }

    std::string default_output() const {
        const std::string& first = options_.inputs[0].path;
        const std::string stem = first == "-" ? "a" : fs::path(first).stem().string();
        switch (options_.product) {
        case Product::fat_binary:
            return stem + ".vnpubin";
        case Product::library:
            return "lib" + stem + ".a";
        case Product::object:
            return stem + ".o";
        case Product::assembly:
            return stem + ".s";
        case Product::preprocessed:
            break;
        }
        return "-";
    }

    std::span<const char* const> words_;  // those not yet taken
    std::string word_;
    std::string value_;
    Options options_;
    std::optional<Language> forced_language_;
    std::vector<fs::path> library_folders_;
    std::vector<std::string> libraries_;
    bool ir_only_ = false;
    bool wants_dependencies_ = false;
};

}  // namespace

std::vector<std::string> include_folders(const Options& options) {
    std::vector<std::string> folders;
    const std::vector<std::string>& flags = options.compiler_flags;
    for (size_t index = 1; index < flags.size(); ++index) {
        if (flags[index - 1] == "-I") {
            folders.push_back(flags[index]);
        }
    }
    return folders;
}

std::optional<Options> parse_options(std::span<const char* const> words) {
    return Parser(words).parse();
}

}  // namespace vnpu::cc
