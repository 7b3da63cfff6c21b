// SPDX-License-Identifier: MIT
#include "cc/driver.h"

#include <fmt/core.h>

#include <csignal>
#include <list>

#include "cc/dependencies.h"
#include "cc/sources.h"
#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/jit/config.h"

namespace vnpu::cc {
namespace {

namespace fs = std::filesystem;
using fatbin::SectionKind;
using jit::Command;
using Files = std::vector<std::string>;

// Both the build tree and an installation have bin/ and include/vnpu side by side.
std::string sdk_include_flag() {
    const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    const fs::path headers = prefix / "include" / "vnpu";
    if (!fs::exists(headers / "kernel")) {
        throw std::runtime_error(fmt::format("the kernel headers are not in {}", headers.string()));
    }
    const fs::path directory = fs::canonical(headers).parent_path();
    // In /usr/include, the host's C library must not hide the compiler's freestanding headers.
    return (fs::exists(directory / "stdint.h") ? "-idirafter" : "-I") + directory.string();
}

volatile std::sig_atomic_t pending_signal = 0;

void defer(int number) {
    pending_signal = number;
}

// Puts off the signals that end a build until its scratch folder is gone.
class DeferredSignals {
public:
    void start() {
        for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
            if (std::signal(number, defer) == SIG_IGN) {
                std::signal(number, SIG_IGN);
            }
        }
    }

    ~DeferredSignals() {
        if (pending_signal != 0) {
            std::signal(pending_signal, SIG_DFL);
            std::raise(pending_signal);
        }
    }
};

class Driver {
public:
    explicit Driver(const Options& options) : options_(options), sources_(files_named_by(options)) {
        for (const Input& input : options.inputs) {
            paths_.push_back(prepare(input));
        }
    }

    void build() {
        signals_.start();  // only now, so that waiting for standard input can be interrupted
        const std::string product = make_product();
        check_outputs();
        if (!options_.dependencies.file.empty()) {
            posix::write_file(options_.dependencies.file, dependencies_.make_rule(options_));
        }
        if (options_.output != "-") {
            posix::write_file(options_.output, product);
        } else if (std::fwrite(product.data(), 1, product.size(), stdout) != product.size()) {
            throw std::system_error(errno, std::generic_category(), "cannot write the output");
        }
    }

private:
    // Returns the file to give clang or lld, which may have to read it several times.
    std::string prepare(const Input& input) {
        if (input.path == "-" || fs::is_other(input.path)) {
            return scratch_.write(fmt::format("piped-{}/stdin", paths_.size()),
                                  posix::read_file(input.path == "-" ? "/dev/stdin" : input.path));
        }
        sources_.emplace_back(input.path);
        check_outputs();
        dependencies_.add(input.path);
        const std::string contents = posix::read_file(input.path);
        if (!input.language && !jit::is_linkable(contents)) {
            throw std::runtime_error(fmt::format(
                "{} is not an object or a device library: make them with -c or --lib", input.path));
        }
        if (input.language && (jit::is_linkable(contents) || contents.starts_with("VNPUBIN"))) {
            throw std::runtime_error(fmt::format(
                "{} is compiled already; only objects (.o) and libraries (.a) can be linked",
                input.path));
        }
        return jit::as_operand(input.path);
    }

    void check_outputs() const {
        const std::string& rule = options_.dependencies.file;
        if (options_.output == "-") {
            return posix::check_replaceable(rule, sources_);
        }
        if (!rule.empty() && !fs::is_other(rule) &&
            fs::weakly_canonical(fs::absolute(rule)) ==
                fs::weakly_canonical(fs::absolute(options_.output))) {
            throw std::runtime_error(rule + " is both the output and the dependency file");
        }
        posix::check_replaceable(rule, sources_);
        posix::check_replaceable(options_.output, sources_);
    }

    std::string make_product() {
        switch (options_.product) {
        case Product::fat_binary:
            return make_fat_binary();
        case Product::library:
            return make_library();
        case Product::object:
            return posix::read_file(compile(0, fatbin::any_generation, {"-c", jit::emit_ir_flag}));
        case Product::assembly:
            return posix::read_file(compile(0, options_.generations[0], {"-S"}));
        case Product::preprocessed:
            break;
        }
        return posix::read_file(compile(0, options_.generations[0], {"-E"}));
    }

    std::string make_fat_binary() {
        bool has_neutral_ir = false;
        for (const uint32_t generation : options_.generations) {
            std::string elf = link(compile_all(generation, {"-c"}), options_.linker_flags);
            const bool is_specialisable = !check(elf).constants().empty();
            add_section(SectionKind::elf, generation, std::move(elf));
            // Specialising must not lose what the sources do for this generation alone.
            if (is_specialisable) {
                add_ir(generation);
            }
            has_neutral_ir |= is_specialisable && generation == fatbin::any_generation;
        }
        if (options_.ir && !has_neutral_ir) {
            add_ir(fatbin::any_generation);
        }
        return std::string(posix::text_of(fatbin::serialize(sections_)));
    }

    void add_ir(uint32_t generation) {
        Command flags = {"-c", jit::emit_ir_flag};
        if (!sections_.empty()) {
            flags.emplace_back("-w");  // the warnings have been shown
        }
        const Files inputs = compile_all(generation, flags);
        const fatbin::Image image = check(link(inputs, options_.linker_flags));
        if (!options_.linker_flags.empty() && !jit_would_make(image, inputs)) {
            throw std::runtime_error(
                "the -Wl and -Xlinker flags change the code, but the JIT would link the IR without "
                "them: drop them, or use neither --ir, --ir-only nor specialisation constants");
        }
        for (const std::string& input : inputs) {
            add_section(SectionKind::ir, generation, posix::read_file(input));
        }
    }

    // The JIT gives lld no flags from a file, since they could make it write or run anything.
    bool jit_would_make(const fatbin::Image& image, const Files& inputs) try {
        const fatbin::Image plain = fatbin::Image::from_elf(posix::bytes_of(link(inputs, {})));
        return plain.relocated(0) == image.relocated(0);
    } catch (const ToolFailed&) {
        return false;
    }

    void add_section(SectionKind kind, uint32_t generation, std::string data) {
        section_data_.push_back(std::move(data));
        sections_.push_back({kind, generation, producer_, posix::bytes_of(section_data_.back())});
    }

    // Whatever the runtime would refuse is reported now.
    static fatbin::Image check(const std::string& elf) {
        fatbin::Image image = fatbin::Image::from_elf(posix::bytes_of(elf));
        if (image.kernels().empty()) {
            throw std::runtime_error("the sources define no kernel: declare one with VNPU_KERNEL");
        }
        return image;
    }

    // Members are IR, so that one library serves prebuilt code and the JIT. lld needs no index.
    std::string make_library() {
        const std::string library = scratch_.file("library.a");
        Command command = {"ar", "qcSD", library};
        for (const std::string& member :
             compile_all(fatbin::any_generation, {"-c", jit::emit_ir_flag})) {
            if (posix::read_file(member).starts_with("!<arch>")) {
                throw std::runtime_error(fmt::format("a library cannot hold another: {}", member));
            }
            command.push_back(member);
        }
        run(command);
        return posix::read_file(library);
    }

    Files compile_all(uint32_t generation, const Command& flags) {
        Files objects = paths_;
        for (size_t i = 0; i < objects.size(); ++i) {
            if (options_.inputs[i].language) {
                objects[i] = compile(i, generation, flags);
            }
        }
        return objects;
    }

    std::string compile(size_t index, uint32_t generation, const Command& flags) {
        const jit::Language language = *options_.inputs[index].language;
        // Named after its source, for lld's messages and as a library's member.
        std::string output = scratch_.write(
            fmt::format("{}/{}.o", index, fs::path(paths_[index]).stem().string()), "");
        const std::string rule = scratch_.write("rule", "");

        Command command = options_.toolchain.compile(language, generation);
        for (const std::string& flag : options_.compiler_flags) {
            // One command line serves sources in several languages.
            const bool is_for_cpp = flag.find("++") != std::string::npos;
            if (!flag.starts_with("-std=") || is_for_cpp == (language == jit::Language::cpp)) {
                command.push_back(flag);
            }
        }
        // A piped source has no folder of its own to include from.
        if (paths_[index].starts_with(scratch_.file(""))) {
            command.emplace_back("-iquote.");
        }
        command.insert(command.end(),
                       {sdk_include_flag(), "-ffile-prefix-map=" + scratch_.file("") + "=", "-MF",
                        rule, "-MT", "output", paths_[index]});

        Command compilation = command;
        compilation.insert(compilation.end(), flags.begin(), flags.end());
        compilation.insert(compilation.end(),
                           {options_.dependencies.system_headers ? "-MD" : "-MMD", "-o", output});
        run(compilation);
        bool needs_closer_look = !options_.dependencies.system_headers;
        for (const std::string& file : jit::prerequisites_of(posix::read_file(rule))) {
            if (!file.starts_with(scratch_.file(""))) {
                dependencies_.add(file);
            }
            sources_.emplace_back(file);
            needs_closer_look = needs_closer_look || may_assemble_files(file);
        }
        if (needs_closer_look) {
            add_unlisted_sources(command, rule);
        }
        return output;
    }

    // The rule leaves out what the assembler reads and, with -MMD, the system's headers.
    void add_unlisted_sources(Command command, const std::string& rule) {
        const std::string text = scratch_.file("preprocessed");
        command.insert(command.end(), {"-E", "-w", "-MD", "-o", text});
        run(command);
        for (const std::string& file : jit::prerequisites_of(posix::read_file(rule))) {
            sources_.emplace_back(file);
        }
        for (const fs::path& file : files_assembled_into(posix::read_file(text), options_)) {
            sources_.push_back(file);
        }
    }

    std::string link(const Files& inputs, const Command& flags) {
        const std::string output = scratch_.file("kernels.elf");
        const std::string rule = scratch_.write("rule", "");
        Command command = options_.toolchain.link(inputs, output, scratch_);
        command.push_back("--dependency-file=" + rule);
        command.insert(command.end(), flags.begin(), flags.end());
        run(command);
        for (const std::string& file : jit::prerequisites_of(posix::read_file(rule))) {
            sources_.emplace_back(file);
        }
        return posix::read_file(output);
    }

    void run(const Command& command) const {
        if (options_.verbose) {
            for (const std::string& word : command) {
                fmt::print(stderr, "{}{}", word, &word == &command.back() ? '\n' : ' ');
            }
        }
        if (!jit::run(command) || pending_signal != 0) {
            throw ToolFailed{};
        }
    }

    const Options& options_;
    const std::string producer_ = fmt::format("vnpu-cc {}", jit::config::version);
    DeferredSignals signals_;
    const posix::TemporaryDirectory scratch_;
    Files paths_;  // one for each input
    Dependencies dependencies_;
    posix::Paths sources_;  // those and more, which no output may replace
    std::list<std::string> section_data_;
    std::vector<fatbin::Section> sections_;
};

}  // namespace

void build(const Options& options) {
    Driver(options).build();
}

}  // namespace vnpu::cc
