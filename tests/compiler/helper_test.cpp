// SPDX-License-Identifier: MIT
// The life of the process in which LLVM runs.
#include "compiler/toolchain/helper.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <iterator>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/jit/jit.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

// Keeps clang busy for hours.
constexpr const char* endless = R"(
    constexpr long spin(int n) { return n == 0 ? 1 : spin(n - 1) + spin(n - 1); }
    static_assert(spin(40) > 0);)";

// Each helper that is started notes its process group, which holds all of its processes.
struct Helpers : test::Workspace {
    Helpers() {
        const std::string note = "echo $$ >>'" + fs::absolute("starts").string() + "'\n";
        write("starts", "");
        set_variable(
            "VNPU_COMPILER_HELPER",
            write_script("helper", note + "exec '" + toolchain::helper_program() + "' \"$@\""));
        set_variable("VNPU_JIT_CACHE_SIZE", "0");
    }

    static std::vector<pid_t> started() {
        std::istringstream text(posix::read_file("starts"));
        return {std::istream_iterator<pid_t>(text), {}};
    }

    // A process that has ended does not count, though nobody may have reaped it.
    static void wait_for_end(pid_t group) {
        for (const fs::path& folder : fs::directory_iterator("/proc")) {
            const pid_t id = std::atoi(folder.filename().c_str());
            const posix::UniqueFd process(id > 0 && getpgid(id) == group
                                              ? static_cast<int>(syscall(SYS_pidfd_open, id, 0))
                                              : -1);
            pollfd end = {process.get(), POLLIN};
            REQUIRE((!process || poll(&end, 1, 60'000) == 1));
        }
    }

    static bool works(int number) {
        const std::string name = "marker_" + std::to_string(number);
        const jit::Source source = {"k.cpp", "[[gnu::retain, gnu::used]] char " + name + ";"};
        return jit::code_from_source(source, 2, {}).bytes.find(name) != std::string::npos;
    }

    static void spin() {
        jit::code_from_source({"k.cpp", endless, {"-fconstexpr-steps=2147483647"}}, 2, {});
    }
};

}  // namespace

TEST_CASE_METHOD(Helpers,
                 "one helper serves every compile, failed ones too, and is nobody's child") {
    CHECK(works(1));
    CHECK_THROWS_WITH(jit::code_from_source({"k.cpp", "nonsense"}, 2, {}),
                      ContainsSubstring("error"));
    CHECK_THROWS_WITH(
        jit::code_from_source(
            {"k.cpp", "int f(); [[gnu::retain, gnu::used]] int g() { return f(); }"}, 2, {}),
        ContainsSubstring("undefined"));
    CHECK(works(2));
    CHECK(started().size() == 1);
    CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE_METHOD(Helpers, "a crash in the helper is an error, and the next compile restarts it") {
    CHECK_THROWS_WITH(jit::code_from_source({"k.cpp", "#pragma clang __debug crash"}, 2, {}),
                      ContainsSubstring("LLVM was ended"));
    CHECK(works(1));
    REQUIRE(started().size() == 2);

    // While it is idle, its death costs no compile.
    kill(-started()[1], SIGKILL);
    wait_for_end(started()[1]);
    CHECK(works(2));
    CHECK(started().size() == 3);
}

TEST_CASE_METHOD(Helpers, "the time limit ends a helper that is busy") {
    set_variable("VNPU_JIT_TIMEOUT", "1");
    CHECK_THROWS_WITH(spin(), ContainsSubstring("did not finish in 1 s"));
    wait_for_end(started().at(0));
}

TEST_CASE_METHOD(Helpers, "a helper that is missing, broken or of another release is named") {
    const std::pair<std::string, const char*> cases[] = {
        {"./absent", "No such file"},
        {write_script("no-llvm", "echo libLLVM is missing >&2; exit 127"), "libLLVM is missing"},
        {write_script("other", R"(printf '\3\0\0\0\0\0\0\0old' >&3)"),
         "it is old, not vnpu-compiler"},
    };
    for (const auto& [program, cause] : cases) {
        set_variable("VNPU_COMPILER_HELPER", program);
        CHECK_THROWS_AS(works(1), toolchain::MissingProgram);
        CHECK_THROWS_WITH(works(1), ContainsSubstring(cause));
    }
}

TEST_CASE_METHOD(Helpers,
                 "threads share a few helpers, which outlive the threads that started them") {
    std::vector<std::future<bool>> results(12);
    for (int i = 0; i < 12; ++i) {
        results[i] = std::async(std::launch::async, works, i);
    }
    for (std::future<bool>& result : results) {
        CHECK(result.get());
    }
    const size_t count = started().size();
    CHECK(count <= 4);
    CHECK(works(99));
    CHECK(started().size() == count);
}

TEST_CASE_METHOD(Helpers,
                 "a forked child has a helper of its own, which ends with it even if busy") {
    CHECK(works(1));
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    const posix::UniqueFd reader(pipe_ends[0]);
    posix::UniqueFd writer(pipe_ends[1]);
    const pid_t child = fork();
    if (child == 0) {
        writer = {};
        // The grandchild keeps the helper's socket open until the test ends.
        if (char byte = 0; works(2) && fork() == 0) {
            _exit(static_cast<int>(read(reader.get(), &byte, 1)));
        }
        ualarm(200'000, 0);
        spin();
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WTERMSIG(status) == SIGALRM);
    REQUIRE(started().size() == 2);
    wait_for_end(started()[1]);
    CHECK(works(3));
    CHECK(started().size() == 2);
}

TEST_CASE_METHOD(Helpers, "an interrupted build leaves no files and no helper behind") {
    fs::create_directory("tmp");
    set_variable("TMPDIR", fs::absolute("tmp"));
    write("k.cpp", endless);
    CHECK_FALSE(
        run({"timeout", "1", test::compiler_program, "k.cpp", "-fconstexpr-steps=2147483647"}));
    for (const pid_t group : started()) {
        wait_for_end(group);
    }
    CHECK(fs::is_empty("tmp"));
    CHECK_FALSE(fs::exists("k.vnpubin"));
}
