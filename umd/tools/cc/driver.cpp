// SPDX-License-Identifier: MIT
#include "cc/driver.h"

#include <unistd.h>

#include <algorithm>
#include <list>
#include <map>

#include <fmt/core.h>

#include "cc/dependencies.h"
#include "cc/sources.h"
#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/toolchain/helper.h"
#include "support/posix/files.h"

namespace vnpu::cc {
namespace {

namespace fs = std::filesystem;
using fatbin::SectionKind;
using toolchain::CompileRequest;
using toolchain::Named;
using toolchain::Strings;
using Files = std::vector<Named>;

// Has debugging information name the files under `folder` from there.
void hide_folder(const fs::path& folder, Strings& flags) {
    if (folder != "/" && folder.string().find('=') == std::string::npos) {
        flags.push_back(fmt::format("-ffile-prefix-map={}/=", folder.string()));
    }
}

// Both the build tree and an installation have bin/ and include/vnpu side by side.
void add_sdk(Strings& first_flags, Strings& last_flags) {
    const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    const fs::path headers = prefix / "include" / "vnpu";
    if (!fs::exists(headers / "kernel")) {
        throw std::runtime_error(fmt::format("the kernel headers are not in {}", headers.string()));
    }
    const fs::path directory = fs::canonical(headers).parent_path();
    // In /usr/include, the host's C library must not hide the compiler's freestanding headers.
    if (fs::exists(directory / "stdint.h")) {
        last_flags.push_back("-idirafter" + directory.string());
    } else {
        last_flags.push_back("-I" + directory.string());
        hide_folder(directory.parent_path(), first_flags);
    }
}

class Driver {
public:
    explicit Driver(const Options& options) : options_(options), sources_(files_named_by(options)) {
        for (const Input& input : options.inputs) {
            inputs_.push_back(prepare(input));
        }
    }

    void build() {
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
    static bool is_piped(const Input& input) {
        return input.path == "-" || fs::is_other(input.path);
    }

    // A pipe can be read only once. Its name puts it in the current directory, to include from.
    Named prepare(const Input& input) {
        if (is_piped(input)) {
            return {"<stdin>", posix::read_file(input.path == "-" ? "/dev/stdin" : input.path)};
        }
        sources_.emplace_back(input.path);
        check_outputs();
        dependencies_.add(input.path);
        std::string contents = posix::read_file(input.path);
        if (!input.language && !toolchain::is_linkable(contents)) {
            throw std::runtime_error(fmt::format(
                "{} is not an object or a device library: make them with -c or --lib", input.path));
        }
        if (input.language &&
            (toolchain::is_linkable(contents) || contents.starts_with("VNPUBIN"))) {
            throw std::runtime_error(fmt::format(
                "{} is compiled already; only objects (.o) and libraries (.a) can be linked",
                input.path));
        }
        return {input.path, std::move(contents)};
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
            return compile(0, fatbin::any_generation, CompileRequest::Output::object);
        case Product::assembly:
            return make_assembly(options_.generations[0]);
        case Product::preprocessed:
            break;
        }
        return compile(0, options_.generations[0], CompileRequest::Output::preprocessed);
    }

    std::string make_assembly(uint32_t generation) {
        return options_.inputs[0].language == toolchain::Language::assembly
                   ? compile(0, generation, CompileRequest::Output::preprocessed)
                   : link(generation, true);
    }

    std::string make_fat_binary() {
        bool has_neutral_ir = false;
        for (const uint32_t generation : options_.generations) {
            std::string elf = link(generation, true);
            const fatbin::Image image = check(elf);
            add_section(SectionKind::elf, generation, std::move(elf));
            // Specialising must not lose what the sources do for this generation alone.
            const bool is_neutral = generation == fatbin::any_generation;
            if (!image.constants().empty() || (options_.ir && is_neutral)) {
                add_ir(generation, image);
                has_neutral_ir |= is_neutral;
            }
        }
        if (options_.ir && !has_neutral_ir) {
            add_ir(fatbin::any_generation, check(link(fatbin::any_generation, true)));
        }
        return std::string(posix::text_of(fatbin::serialize(sections_)));
    }

    // `image` is what the objects gave when they were linked.
    void add_ir(uint32_t generation, const fatbin::Image& image) {
        if (!link_flags().empty() && !jit_would_make(image, generation)) {
            throw std::runtime_error(
                "the -Wl, -Xlinker and -mllvm flags change the code, but the JIT would link the IR "
                "without them: drop them, or use neither --ir, --ir-only nor specialisation "
                "constants");
        }
        for (const Named& object : objects(generation)) {
            add_section(SectionKind::ir, generation, object.contents);
        }
    }

    // The JIT gives lld no flags from a file, since they could make it write or run anything.
    bool jit_would_make(const fatbin::Image& image, uint32_t generation) try {
        const fatbin::Image plain =
            fatbin::Image::from_elf(posix::bytes_of(link(generation, false)));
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

    // Members are IR, so that one library serves prebuilt code and the JIT.
    std::string make_library() {
        const Files& members = objects(fatbin::any_generation);
        for (const auto& [name, contents] : members) {
            if (contents.starts_with("!<arch>")) {
                throw std::runtime_error(fmt::format("a library cannot hold another: {}", name));
            }
        }
        announce("archive", {});
        return run(toolchain::ArchiveRequest{members}).output;
    }

    // One for each input. Both the code and the IR of a generation are made from them.
    const Files& objects(uint32_t generation) {
        const auto [found, is_new] = objects_.try_emplace(generation, inputs_);
        for (size_t i = 0; is_new && i < inputs_.size(); ++i) {
            if (options_.inputs[i].language) {
                found->second[i] = {fs::path(inputs_[i].name).stem().string() + ".o",
                                    compile(i, generation, CompileRequest::Output::object)};
            }
        }
        return found->second;
    }

    Strings flags_for(toolchain::Language language, uint32_t generation) const {
        Strings flags, last_flags;
        hide_folder(fs::current_path(), flags);
        add_sdk(flags, last_flags);
        if (isatty(STDERR_FILENO)) {
            flags.emplace_back("-fcolor-diagnostics");
        }
        for (const std::string& flag : options_.compiler_flags) {
            // One command line serves sources in several languages.
            const bool is_for_cpp = flag.find("++") != std::string::npos;
            if (!flag.starts_with("-std=") ||
                is_for_cpp == (language == toolchain::Language::cpp)) {
                flags.push_back(flag);
            }
        }
        if (generation == fatbin::any_generation && !sections_.empty()) {
            flags.emplace_back("-w");  // the warnings have been shown
        }
        flags.insert(flags.end(), last_flags.begin(), last_flags.end());
        return flags;
    }

    std::string compile(size_t index, uint32_t generation, CompileRequest::Output output) {
        const Input& input = options_.inputs[index];
        CompileRequest request = {.path = inputs_[index].name,
                                  .language = *input.language,
                                  .generation = generation,
                                  .flags = flags_for(*input.language, generation),
                                  .output = output,
                                  .system_dependencies = options_.dependencies.system_headers};
        if (is_piped(input)) {
            request.files = {inputs_[index]};
        }
        announce("compile " + request.path, request.flags);
        toolchain::Reply reply = run(request);
        if (!reply.llvm_flags.empty()) {
            if (options_.product == Product::object || options_.product == Product::library) {
                throw std::runtime_error(
                    fmt::format("an object or a library cannot keep -mllvm {} for the link, which "
                                "generates the code: give it there, with -Wl,-mllvm",
                                reply.llvm_flags.front()));
            }
            llvm_flags_ = reply.llvm_flags;
        }
        for (const std::string& file : reply.dependencies) {
            dependencies_.add(file);
        }
        // clang does not see what the assembler reads.
        if (is_piped(input) || std::ranges::any_of(reply.read, may_assemble_files)) {
            request.output = CompileRequest::Output::preprocessed;
            request.flags.emplace_back("-w");
            std::ranges::copy(files_assembled_into(run(request).output, options_),
                              std::back_inserter(sources_));
        }
        return std::move(reply.output);
    }

    Strings link_flags() const {
        Strings flags = options_.product == Product::assembly ? Strings() : options_.linker_flags;
        for (const std::string& flag : llvm_flags_) {
            flags.push_back("--mllvm=" + flag);
        }
        return flags;
    }

    std::string link(uint32_t generation, bool with_flags) {
        // Compiling comes first, as it may add flags.
        const toolchain::LinkRequest request = {
            .inputs = objects(generation),
            .generation = generation,
            .flags = with_flags ? link_flags() : Strings(),
            .include_folders = include_folders(options_),
            .as_assembly = options_.product == Product::assembly};
        announce("link", request.flags);
        return run(request).output;
    }

    void announce(std::string step, const Strings& flags) const {
        if (options_.verbose) {
            for (const std::string& flag : flags) {
                step += ' ' + flag;
            }
            fmt::print(stderr, "{}\n", step);
        }
    }

    template <typename Request>
    toolchain::Reply run(const Request& request) {
        toolchain::Reply reply = helper_.run(request);
        std::fwrite(reply.log.data(), 1, reply.log.size(), stderr);
        if (!reply.succeeded) {
            throw ToolFailed{};
        }
        sources_.insert(sources_.end(), reply.read.begin(), reply.read.end());
        return reply;
    }

    const Options& options_;
    const std::string producer_ = fmt::format("vnpu-cc {}", toolchain::config::version);
    toolchain::Helper helper_{toolchain::helper_program(), toolchain::Helper::Role::command};
    Files inputs_;
    std::map<uint32_t, Files> objects_;  // by generation
    Strings llvm_flags_;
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
