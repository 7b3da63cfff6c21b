// SPDX-License-Identifier: MIT
// What a kernel's author is told: where it went wrong, and what it printed.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include <catch2/generators/catch_generators.hpp>

#include "diagnostics_debug.vnpubin.h"
#include "diagnostics_optimised.vnpubin.h"
#include "support.h"

namespace vnpu::test {
namespace {

// Collects what is written to a standard stream while `action` runs.
std::string captured(FILE* stream, const std::function<void()>& action) {
    std::fflush(stream);
    const int saved = dup(fileno(stream)), file = memfd_create("output", 0);
    dup2(file, fileno(stream));
    const Outcome result = outcome(action);
    std::fflush(stream);
    dup2(saved, fileno(stream));
    std::string text(lseek(file, 0, SEEK_END), '\0');
    const ssize_t size = pread(file, text.data(), text.size(), 0);
    close(file);
    close(saved);
    REQUIRE(size == std::ssize(text));
    REQUIRE(result == VNPU_SUCCESS);
    return text;
}

uint32_t line_marked(const std::string& mark) {
    std::ifstream source("tests/runtime/diagnostic_kernels.cpp");
    uint32_t number = 1;
    for (std::string line; std::getline(source, line); ++number) {
        if (line.ends_with("// [" + mark + "]")) {
            return number;
        }
    }
    FAIL("no line is marked " << mark);
    return 0;
}

std::string at(const std::string& kernel, const std::string& mark) {
    return " in kernel \"" + kernel +
           "\" (diagnostic_kernels.cpp:" + std::to_string(line_marked(mark)) + "), block ";
}

struct Kernels {
    explicit Kernels(bool optimised = true, vnpu_context_desc desc = {})
        : context(Device::at(0), desc),
          module(context, optimised ? diagnostics_optimised : diagnostics_debug,
                 optimised ? diagnostics_optimised_size : diagnostics_debug_size),
          stream(context),
          words(context, 1024, VNPU_MEMORY_UNIFIED) {
        words.set_label("words");
    }

    template <typename... Arguments>
    Outcome run(const char* kernel, const vnpu_launch_config& config,
                const Arguments&... arguments) const {
        stream.launch(module.kernel(kernel), config, arguments...);
        return outcome(vnpu_stream_synchronize(stream));
    }

    template <typename... Arguments>
    std::string output_of(const char* kernel, const vnpu_launch_config& config,
                          const Arguments&... arguments) const {
        return captured(stdout, [&] { check(run(kernel, config, arguments...).status); });
    }

    const char* text(const std::string& value) const {
        return static_cast<char*>(std::memcpy(words.data(), value.c_str(), value.size() + 1));
    }

    Context context;
    Module module;
    Stream stream;
    Buffer<uint32_t> words;
};

Outcome fault(const std::string& text) {
    return {VNPU_ERROR_FAULT, text};
}

Kernels with_print_buffer(const char* size) {
    struct Setting {
        ~Setting() { unsetenv(name); }
        const char* name = "VNPU_PRINTF_BUFFER_SIZE";
    } const setting;
    setenv(setting.name, size, 1);
    return Kernels();
}

}  // namespace

TEST_CASE("a page fault names the author's line, and not one of the headers") {
    const auto [kernel, mark] = GENERATE(table<const char*, const char*>({
        {"store_in_helper", "helper"},
        {"add_atomically", "atomic"},
        {"copy_bytes", "memcpy"},
        {"fill_tile", "tensor"},
    }));
    const Kernels kernels(GENERATE(true, false));
    const Outcome result = kernels.run(kernel, once, kernels.words.end() + 2);
    CHECK(result == fault("page fault" + at(kernel, mark) + "(0,0,0), thread (0,0,0): "));
    CHECK(result == fault("8 bytes past buffer \"words\" (4096 bytes)"));
    CHECK(kernels.context.fault().line == line_marked(mark));
    CHECK(kernels.context.fault().file == std::string("diagnostic_kernels.cpp"));
}

TEST_CASE("a call through a null pointer names the call") {
    CHECK(Kernels().run("call_pointer", once, nullptr) ==
          fault(at("call_pointer", "call") + "(0,0,0), thread (0,0,0): jump to 0x0, by a null"));
}

TEST_CASE("tiles whose shapes disagree name the operation and its line") {
    const Kernels kernels(GENERATE(true, false));
    CHECK(kernels.run("mismatch", once, kernels.words.data()) ==
          fault(at("mismatch", "shapes") + "(0,0,0), thread (0,0,0): matmul: the shapes are not"));
}

TEST_CASE("a failed assertion names its line and thread, after what the thread printed") {
    const std::string which = GENERATE("first", "second");
    const Kernels kernels;
    Outcome result{};
    const std::string output = captured(stdout, [&] {
        result = kernels.run("assert_twice", {.grid = {3}, .block = {4}}, which == "first" ? 9 : 99,
                             which == "first" ? 99 : 9);
    });
    CHECK(result == fault("assertion failed" + at("assert_twice", which + " assertion") +
                          "(2,0,0), thread (1,0,0): global_index().x != " + which));
    CHECK(contains(output, "thread 9 is checking\n"));
}

TEST_CASE("a stack overflow is an error, which a larger stack cures") {
    const Kernels kernels(GENERATE(true, false));
    uint32_t* result = kernels.words.data();
    CHECK(kernels.run("recurse", {.grid = {1}, .stack_size = 512 << 10}, result, 1000) ==
          VNPU_SUCCESS);
    CHECK(*result == 500500);
    const Outcome overflow = kernels.run("recurse", {.grid = {1}, .block = {2}}, result, 1000);
    CHECK(overflow == fault("stack overflow in kernel \"recurse\" (diagnostic_kernels.cpp:"));
    CHECK(overflow == fault("raise the launch's stack_size"));
    CHECK(kernels.context.fault().line - line_marked("recursion") < 4);
}

TEST_CASE("a barrier that a thread never reaches is an error that names that thread") {
    const Kernels kernels(GENERATE(true, false));
    CHECK(kernels.run("leave_early", {.grid = {1}, .block = {4, 2}}, kernels.words.data()) ==
          fault("barrier that some threads never reach" + at("leave_early", "barrier") +
                "(0,0,0), thread (0,0,0): thread (2,1,0) has exited"));
    CHECK(kernels.context.fault().kind == VNPU_FAULT_KIND_BARRIER);
    CHECK(kernels.words[0] == 0);
}

// A loaded host may use up a limit before the block has got as far as its loop.
TEST_CASE("a time-out names the line and the thread that hangs") {
    const Outcome expected{VNPU_ERROR_TIME_LIMIT,
                           at("hang", "hang") + "(1,0,0), thread (3,0,0): ran for"};
    Outcome result{};
    for (uint64_t limit = 100; limit < 10'000 && result != expected; limit *= 4) {
        result = Kernels(true, {.time_limit_ns = limit * millisecond})
                     .run("hang", {.grid = {2}, .block = {8}});
    }
    CHECK(result == expected);
}

TEST_CASE("the host writes constant memory, and a kernel cannot") {
    const Kernels kernels;
    CHECK(kernels.run("read_table", once, kernels.words.data()) == VNPU_SUCCESS);
    CHECK(kernels.words[0] == 4);
    const uint32_t value = 30;
    kernels.context.copy(kernels.module.global<uint32_t>("table") + 2, &value, sizeof value);
    CHECK(kernels.run("read_table", once, kernels.words.data()) == VNPU_SUCCESS);
    CHECK(kernels.words[0] == 31);

    const Outcome result = kernels.run("write_table", once);
    CHECK(result == fault("permission fault" + at("write_table", "constant")));
    CHECK(result == fault("8 bytes into variable \"table\" (16 bytes)"));
}

TEST_CASE("printf formats as C's does") {
    const Kernels kernels(GENERATE(true, false));
    char* last = reinterpret_cast<char*>(kernels.words.end()) - 3;
    std::fill_n(last, 3, 'x');
    CHECK(kernels.output_of("print_formats", once, last, nullptr) ==
          "-5 6 4000000000 -9223372036854775808 18446744073709551615 -3 65535 0xff 0000BEEF 10|"
          "1.500000 1.23e+04 0.1   +2.2 0x1p+0 inf|"
          "größe left  |     ri xxx 7    z (null) 0x1234 100%\n");
}

TEST_CASE("printf shows a conversion that it lacks, and goes on") {
    const Kernels kernels;
    CHECK(kernels.output_of("print_with", once, kernels.text("%n %d %")) == "%n 2 %");
    CHECK(kernels.output_of("print_with", once, kernels.text("%ls %d")) == "%ls 2");
    CHECK(kernels.output_of("print_with", once, kernels.text("%99999999999d")).size() == 1 << 16);
}

TEST_CASE("every thread's line arrives whole and once, as the buffer wraps") {
    const Kernels kernels = with_print_buffer("65536");
    for (int round = 0; round < 3; ++round) {
        std::istringstream output(
            kernels.output_of("print_index", {.grid = {8}, .block = {50}}, kernels.words.data()));
        std::multiset<std::string> lines, expected;
        for (std::string line; std::getline(output, line);) {
            lines.insert(line);
        }
        for (int i = 0; i < 400; ++i) {
            expected.insert("thread " + std::to_string(i) +
                            " says something that spans several words");
        }
        CHECK(lines == expected);
    }
}

TEST_CASE("a full printf buffer says how many calls were lost, and then works again") {
    const Kernels kernels = with_print_buffer("4096");
    uint32_t* refused = kernels.words.data();
    std::string output;
    const std::string warning = captured(stderr, [&] {
        output = kernels.output_of("print_index", {.grid = {2}, .block = {100}}, refused);
    });
    CHECK(*refused > 0);
    CHECK(std::count(output.begin(), output.end(), '\n') + *refused == 200);
    CHECK(contains(warning, std::to_string(*refused) + " calls of printf in kernels were lost"));
    CHECK(contains(kernels.output_of("print_index", once, refused), "thread 0 says"));

    CHECK(outcome([] { with_print_buffer("4k"); }) == invalid("VNPU_PRINTF_BUFFER_SIZE is \"4k\""));
}

TEST_CASE("output comes before a callback, and is not lost with its context") {
    CHECK(captured(stdout, [] {
              const Kernels kernels;
              const vnpu_kernel print = kernels.module.kernel("print_with");
              kernels.stream.launch(print, once, kernels.text("%d"));
              kernels.stream.add_callback([](vnpu_status) { std::fputs("-", stdout); });
              kernels.stream.launch(print, once, kernels.words.data());
          }) == "1-1");
}

TEST_CASE("a kernel that writes over the printf buffer does not harm the program") {
    size_t printed = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
        printed += with_print_buffer("4096").output_of("spoil_print_buffer", once, seed).size();
    }
    CHECK(printed > 0);
}

}  // namespace vnpu::test
