// SPDX-License-Identifier: MIT
// The link and archive steps. lld takes only paths, so its files are descriptors, named through
// /proc: nothing is left behind, however the process ends.
#include <fcntl.h>
#include <sys/mman.h>

#include <future>
#include <list>
#include <map>

#include <lld/Common/Driver.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Path.h>

#include "compiler/helper/backend.h"
#include "compiler/helper/passes.h"
#include "support/posix/unique_fd.h"

LLD_HAS_DRIVER(elf)

extern "C" const char vnpu_tile_library[], vnpu_tile_library_end[];
extern "C" const char vnpu_tile_script[], vnpu_tile_script_end[];

namespace vnpu::helper {
namespace {

using namespace llvm;

constexpr StringLiteral descriptors = "/proc/self/fd/";

constexpr const char* common_flags[] = {
    "-melf64lriscv", "-pie", "--no-dynamic-linker", "--entry=0", "--gc-sections",
    "--hash-style=sysv", "-znorelro", "--nmagic", "--discard-locals", "--threads=1",
    "--no-dependent-libraries",
    // By default a dropped function's DWARF claims address 0, where there is live code.
    "-zdead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff",
    // These hold offsets from such addresses, in fields too short for that value.
    "-zdead-reloc-in-nonalloc=.debug_*lists=0"};

[[noreturn]] void fail_link(const Twine& message) {
    errs() << "error: " << message << '\n';
    throw Failed{};
}

int check(int result) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot give lld a file");
    }
    return result;
}

std::string path_of(const posix::UniqueFd& file) {
    return descriptors.str() + std::to_string(file.get());
}

std::string read_to_end(int file) {
    SmallString<0> contents;
    consumeError(sys::fs::readNativeFileToEOF(file, contents));
    return std::string(contents);
}

// The files after the colon of a make rule's first target.
Strings prerequisites_of(std::string_view rule) {
    Strings files(1);
    rule = rule.substr(0, rule.find("\n\n"));
    for (size_t i = std::min(rule.find(':'), rule.size()) + 1; i < rule.size(); ++i) {
        const std::string_view rest = rule.substr(i);
        if (rest.starts_with("\\ ") || rest.starts_with("\\#") || rest.starts_with("$$")) {
            files.back() += rule[++i];
        } else if (rest[0] != ' ' && rest[0] != '\n' && !rest.starts_with("\\\n")) {
            files.back() += rest[0];
        } else if (!files.back().empty()) {
            files.emplace_back();
        }
    }
    std::erase_if(files,
                  [](StringRef file) { return file.empty() || file.starts_with(descriptors); });
    return files;
}

// One run of lld. It is also the stream of lld's messages, in which it names the inputs.
class Lld : raw_ostream {
public:
    explicit Lld(Reply& reply) : raw_ostream(true), reply_(reply) {
        add_flags({std::begin(common_flags), std::end(common_flags)});
        add_flags({"--script=" + store("kernel.ld", {vnpu_tile_script, vnpu_tile_script_end})});
    }

    void add_flags(const Strings& flags) { append_range(words_, flags); }
    void add_input(const std::string& name, std::string_view contents) {
        words_.push_back(store(name, contents));
    }

    std::string run(const Strings& last_flags) {
        const posix::UniqueFd rule(check(memfd_create("rule", MFD_CLOEXEC)));
        if (!last_flags.empty()) {
            add_flags({"--dependency-file=" + path_of(rule)});
        }
        add_flags(last_flags);

        // lld would write a regular file by a rename, which /proc does not allow.
        int ends[2];
        check(pipe2(ends, O_CLOEXEC));
        const posix::UniqueFd reader(ends[0]);
        std::future<std::string> output;
        {
            const posix::UniqueFd writer(ends[1]);
            output = std::async(std::launch::async, read_to_end, reader.get());
            add_flags({"--output=" + path_of(writer)});
            call();
        }
        append_range(reply_.read, prerequisites_of(read_to_end(rule.get())));
        return output.get();
    }

private:
    std::string store(const std::string& name, std::string_view contents) {
        posix::UniqueFd file(check(memfd_create("input", MFD_CLOEXEC)));
        raw_fd_ostream(file.get(), false, true) << contents;
        names_[file.get()] = name;
        return path_of(files_.emplace_back(std::move(file)));
    }

    void call() {
        std::vector<const char*> arguments = {"ld.lld"};
        for (const std::string& word : words_) {
            arguments.push_back(word.c_str());
        }
        const lld::Result result =
            lld::lldMain(arguments, *this, *this, {{lld::Gnu, lld::elf::link}});
        reply_.is_last |= !result.canRunAgain;
        if (result.retCode != 0) {
            throw Failed{};
        }
    }

    void write_impl(const char* data, size_t size) override {
        for (StringRef rest(data, size); !rest.empty();) {
            const size_t start = std::min(rest.find(descriptors), rest.size());
            errs() << rest.take_front(start);
            rest = rest.drop_front(start);
            if (int number = 0;
                rest.consume_front(descriptors) && !rest.consumeInteger(10, number)) {
                errs() << (names_.contains(number) ? names_[number] : "the output");
            }
        }
    }

    uint64_t current_pos() const override { return 0; }

    Reply& reply_;
    Strings words_;
    std::list<posix::UniqueFd> files_;
    std::map<int, std::string> names_;
};

bool is_bitcode(StringRef contents) {
    return identify_magic(contents) == file_magic::bitcode;
}

// Empty for anything but a sound archive. lld reports a damaged one.
std::vector<Named> members_of(const Named& file) {
    std::vector<Named> members;
    if (auto library = expectedToOptional(object::Archive::create({file.contents, file.name}))) {
        Error error = Error::success();
        for (const object::Archive::Child& child : (*library)->children(error)) {
            if (const auto member = expectedToOptional(child.getMemoryBufferRef())) {
                members.push_back({member->getBufferIdentifier().str(), member->getBuffer().str()});
            }
        }
        consumeError(std::move(error));
    }
    return members;
}

bool has_machine_code(const Named& file) {
    return identify_magic(file.contents) == file_magic::archive
               ? any_of(members_of(file), has_machine_code)
               : !is_bitcode(file.contents);
}

// Whether it was assembled from what -S wrote for a whole program with shared variables.
bool has_shared_layout(const Named& file) {
    if (identify_magic(file.contents) != file_magic::elf_relocatable) {
        return any_of(members_of(file), has_shared_layout);
    }
    const auto elf = expectedToOptional(object::ELF64LEObjectFile::create({file.contents, ""}));
    return elf && any_of(elf->symbols(), [](object::ELFSymbolRef symbol) {
               return expectedToOptional(symbol.getName()) == shared_block;
           });
}

bool redirects_symbols(StringRef flag) {
    return flag.contains("-wrap") || flag.contains("-defsym");
}

// All the IR that the program needs, as one module; empty if there is none. lld chooses it, so that
// libraries, weak symbols and its flags mean what they always do.
std::string merge(const toolchain::LinkRequest& request, Reply& reply) {
    Lld lld(reply);
    for (const auto& [name, contents] : request.inputs) {
        lld.add_input(name, contents);
    }
    lld.add_input("libtile.a", {vnpu_tile_library, vnpu_tile_library_end});
    // The host reads and writes global variables, so LLVM must not think that it sees all.
    lld.add_flags({"--lto-emit-llvm", "--lto-O0", "--mllvm=-enable-lto-internalization=false"});
    if (request.as_assembly) {
        lld.add_flags({"--mllvm=-compute-dead=false"});  // other sources may use any function
    }
    return lld.run(request.flags);
}

}  // namespace

void link(const toolchain::LinkRequest& request, Reply& reply) {
    const std::vector<Named>& inputs = request.inputs;
    reply.is_last |= any_of(request.flags, [](StringRef flag) { return flag.contains("mllvm"); });
    if (const auto whole = find_if(inputs, has_shared_layout);
        whole != inputs.end() && inputs.size() > 1) {
        fail_link(whole->name +
                  " is a whole program, with its shared memory laid out: link it alone, "
                  "or link its source instead");
    }
    const bool is_whole =
        inputs.size() == 1 && is_bitcode(inputs[0].contents) && request.flags.empty();
    const std::string bitcode = is_whole ? inputs[0].contents : merge(request, reply);
    // What has been read so far are the objects and scripts that the flags name.
    const bool has_unseen_code = any_of(inputs, has_machine_code) || !reply.read.empty() ||
                                 any_of(request.flags, redirects_symbols);

    Lld lld(reply);
    if (!bitcode.empty()) {
        const Target& target = toolchain::target_for(request.generation);
        LLVMContext context;
        const std::unique_ptr<Module> module = read_module(inputs[0].name, bitcode, context);
        adopt_target(*module, target);
        const auto needs_another_source = [&](const Function& function) {
            return request.as_assembly && !function.use_empty() && may_call_back(function);
        };
        Program program = {*module, target, request.constants, inputs.size() > 1,
                           has_unseen_code || any_of(*module, needs_another_source)};
        run_passes(program);
        reply.assembles_files = assembly_mentions(*module, {".incbin", ".include"});
        std::string code =
            generate_code(*module, target, request.include_folders, request.as_assembly);
        if (request.as_assembly) {
            reply.output = std::move(code);
            return;
        }
        lld.add_input(inputs.size() == 1 ? inputs[0].name : "the merged IR", code);
    }
    for (const Named& input : inputs) {
        if (identify_magic(input.contents) == file_magic::elf_relocatable) {
            lld.add_input(input.name, input.contents);
        }
        // A library's IR has been merged if it is needed, and must not come in a second time.
        for (const Named& member : members_of(input)) {
            if (!is_bitcode(member.contents)) {
                lld.add_flags({"--start-lib"});
                lld.add_input(input.name + "(" + member.name + ")", member.contents);
                lld.add_flags({"--end-lib"});
            }
        }
    }
    lld.add_input("libtile.a", {vnpu_tile_library, vnpu_tile_library_end});
    reply.output = lld.run(request.flags);
}

// A library that is given as a member adds its own members. lld needs no index.
void archive(const toolchain::ArchiveRequest& request, Reply& reply) {
    std::vector<Named> objects;
    for (const Named& member : request.members) {
        if (identify_magic(member.contents) == file_magic::archive) {
            append_range(objects, members_of(member));
        } else {
            objects.push_back(member);
        }
    }
    std::vector<NewArchiveMember> members;
    members.reserve(objects.size());
    for (const auto& [name, contents] : objects) {
        members.emplace_back(MemoryBufferRef(contents, sys::path::filename(name)));
    }
    auto library = writeArchiveToBuffer(members, SymtabWritingMode::NoSymtab,
                                        object::Archive::K_GNU, true, false);
    if (!library) {
        fail_link(toString(library.takeError()));
    }
    reply.output = (*library)->getBuffer();
}

}  // namespace vnpu::helper
