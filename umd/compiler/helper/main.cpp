// SPDX-License-Identifier: MIT
// vnpu-compiler: runs clang, LLVM and lld for vnpu-cc and for the JIT, one request after another.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "compiler/helper/steps.h"
#include "compiler/helper/supervisor.h"
#include "compiler/toolchain/channel.h"

namespace vnpu::helper {
namespace {

using namespace toolchain;

constexpr const char* usage = R"(Usage: vnpu-compiler --help | --version

Runs LLVM for vnpu-cc and for libvnpu, which start it themselves.
)";

constexpr rlim_t memory_limit = rlim_t{4} << 30;
constexpr long retire_at_kib = 1 << 20;  // LLVM leaks a little, and gives little back

void lower_limit(decltype(RLIMIT_CORE) resource, rlim_t value) {
    const rlimit both = {value, value};
    setrlimit(resource, &both);  // fails only if it is lower already
}

// Each input of a link takes a descriptor.
void allow_many_files() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

void change_directory(const std::string& path) {
    if (chdir(path.c_str()) != 0 && chdir("/") != 0) {
        throw std::runtime_error("cannot enter " + path);
    }
}

Reply answer(std::string_view message) {
    Reply reply;
    try {
        change_directory(decode<std::string>(message));
        switch (decode<Step>(message)) {
        case Step::compile:
            compile(decode<CompileRequest>(message), reply);
            break;
        case Step::link:
            link(decode<LinkRequest>(message), reply);
            break;
        case Step::archive:
            archive(decode<ArchiveRequest>(message), reply);
            break;
        }
        reply.succeeded = true;
    } catch (const Failed&) {
        reply.output.clear();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        reply.is_last = true;  // it may have passed through LLVM, which does not unwind
    }
    change_directory("/");  // so that an idle helper keeps no file system busy
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    reply.is_last |= used.ru_maxrss > retire_at_kib;
    return reply;
}

void serve(bool is_for_library) {
    if (is_for_library) {
        lower_limit(RLIMIT_CORE, 0);
        lower_limit(RLIMIT_DATA, memory_limit);
    }
    allow_many_files();
    change_directory("/");
    become_worker(is_for_library);
    initialise_llvm();
    send_message(helper_socket, greeting());
    while (const std::optional<std::string> request = receive_message(helper_socket)) {
        const Reply reply = answer(*request);
        std::string message;
        encode(message, reply);
        if (!send_message(helper_socket, message) || reply.is_last) {
            break;
        }
    }
}

}  // namespace
}  // namespace vnpu::helper

int main(int argc, char** argv) {
    const std::string_view word = argc == 2 ? argv[1] : "";
    if (word == "--help" || word == "-h") {
        return std::fputs(vnpu::helper::usage, stdout) < 0 || std::fflush(stdout) != 0;
    }
    if (word == "--version") {
        return std::puts(vnpu::toolchain::greeting().c_str()) < 0 || std::fflush(stdout) != 0;
    }
    if (word != "--for-library" && word != "--for-command") {
        std::fputs(vnpu::helper::usage, stderr);
        return EXIT_FAILURE;
    }
    try {
        vnpu::helper::serve(word == "--for-library");
        std::_Exit(EXIT_SUCCESS);  // LLVM's destructors would only take time
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vnpu-compiler: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
