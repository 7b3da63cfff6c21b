// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "cc/system.h"
#include "fatbin/container.h"
#include "fatbin/image.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

// Runs vnpu-cc in an empty folder.
class Compiler {
public:
    Compiler() { fs::current_path(folder_.path()); }
    ~Compiler() { fs::current_path(previous_); }

    static void write(const std::string& name, std::string_view text) {
        cc::write_file(name, std::as_bytes(std::span(text)));
    }

    static void write_kernel(const std::string& name, const std::string& text) {
        write(name, "#include <vnpu/kernel/kernel.h>\n" + text);
    }

    bool compile(std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), VNPU_CC);
        const int saved = dup(STDERR_FILENO), log = creat("messages", 0600);
        dup2(log, STDERR_FILENO);
        const bool succeeded = cc::run_program(arguments);
        dup2(saved, STDERR_FILENO);
        close(saved);
        close(log);
        messages = cc::read_file("messages");
        UNSCOPED_INFO(messages);
        return succeeded;
    }

    static fatbin::Image load(const std::string& name, uint32_t generation = 2) {
        const std::string file = cc::read_file(name);
        return fatbin::Image::from_fatbin(std::as_bytes(std::span(file)), generation);
    }

    std::string messages;

private:
    fs::path previous_ = fs::current_path();
    cc::TemporaryDirectory folder_;
};

}  // namespace

TEST_CASE_METHOD(Compiler, "C++, C and assembly sources link into one fat binary") {
    fs::create_directory("headers");
    write("headers/shared.h", "extern \"C\" int from_c(); extern \"C\" int from_assembly();");
    write_kernel("first.cpp",
                 "#include <shared.h>\nVNPU_KERNEL(first, TYPE* out, TYPE add) {"
                 " *out = from_c() + from_assembly() + add; }");
    write_kernel("second.cpp", "VNPU_KERNEL(second) {}");
    write("plain.c", "int from_c(void) { int class = 1; return class; }");
    write("fast.S", ".globl from_assembly\nfrom_assembly: li a0, VALUE\nret\n");

    REQUIRE(compile({"-Iheaders", "first.cpp", "-D", "TYPE=short", "second.cpp", "-DVALUE=2",
                     "plain.c", "fast.S", "-O0", "-o", "out.vnpubin", "--depfile", "out.d"}));
    const fatbin::Image image = load("out.vnpubin");
    REQUIRE(image.kernels().size() == 2);
    CHECK(image.find_kernel("first")->arguments.at(1).size == sizeof(short));

    const std::string rule = cc::read_file("out.d");
    CHECK(rule.starts_with("out.vnpubin:"));
    CHECK_THAT(rule, ContainsSubstring("headers/shared.h") && ContainsSubstring("second.cpp") &&
                         ContainsSubstring("vnpu/kernel/entry.h"));
}

TEST_CASE_METHOD(Compiler, "each chosen generation gets its own code") {
    write_kernel("k.cpp", "struct S { char c[VNPU_GENERATION]; }; VNPU_KERNEL(k, S) {}");
    REQUIRE(compile({"--gen", "1,2", "k.cpp", "-o", "both"}));
    CHECK(load("both", 1).kernels().at(0).arguments_size == 1);
    CHECK(load("both", 2).kernels().at(0).arguments_size == 2);

    REQUIRE(compile({"--gen=2", "k.cpp", "-o", "second"}));
    CHECK_THROWS_AS(load("second", 1), fatbin::Unsupported);
}

TEST_CASE_METHOD(Compiler, "the output is reproducible, and has DWARF only when asked") {
    write_kernel("k.cpp", "VNPU_KERNEL(k, int* out) { *out = 1; }");
    REQUIRE(compile({"k.cpp", "-o", "plain"}));
    REQUIRE(compile({"k.cpp", "-g", "-o", "debug"}));
    REQUIRE(compile({"k.cpp", "-g", "-o", "again"}));
    CHECK(cc::read_file("plain").find(".debug_line") == std::string::npos);
    CHECK(cc::read_file("debug").find(".debug_line") != std::string::npos);
    CHECK((cc::read_file("debug") == cc::read_file("again")));
}

TEST_CASE_METHOD(Compiler, "file names are never taken for shell words or options") {
    const std::string source = "-a b;$(touch hacked)'\".cpp", output = "out $x: y.vnpubin";
    write_kernel(source, "VNPU_KERNEL(k) {}");
    REQUIRE(compile({"-o", output, "--depfile", "rule", "--", source}));
    CHECK(load(output).kernels().size() == 1);
    CHECK_FALSE(fs::exists("hacked"));
    CHECK(cc::read_file("rule").starts_with("out\\ $$x:\\ y.vnpubin:"));
}

TEST_CASE_METHOD(Compiler, "a kernel that cannot work is refused, and the old output is kept") {
    const std::pair<std::string, std::string> cases[] = {
        {"VNPU_KERNEL(k) { nonsense; }", "k.cpp:2:"},
        {"int missing(); VNPU_KERNEL(k) { missing(); }", "missing()"},
        {"int helper() { return 1; }", "no kernel"},
        {"VNPU_KERNEL(k, int& x) { x = 1; }", "must be const"},
        {"struct S { char c[5000]; }; VNPU_KERNEL(k, S) {}", "4 KiB"},
        {"struct S { S(const S&); }; VNPU_KERNEL(k, const S&) {}", "copied as bytes"},
        {"VNPU_KERNEL(k, int* p) { VNPU_SHARED int x = 1; *p = x++; }", "initializer"},
        {"thread_local int x = 1; VNPU_KERNEL(k, int* p) { *p = x++; }", "initial value"},
        {"VNPU_KERNEL(k, char** p) { VNPU_SHARED char x[3 << 20]; *p = x; }", "scratchpad"},
        {"long t = vnpu::kernel::clock_ns(); VNPU_KERNEL(k, long* p) { *p = t; }", "constructor"},
    };
    write("out", "old");
    for (const auto& [source, cause] : cases) {
        CAPTURE(source);
        write_kernel("k.cpp", source);
        CHECK_FALSE(compile({"k.cpp", "-o", "out"}));
        CHECK_THAT(messages, ContainsSubstring(cause));
        CHECK(cc::read_file("out") == "old");
    }
}

TEST_CASE_METHOD(Compiler, "a bad command line gets its cause") {
    write_kernel("k.cpp", "VNPU_KERNEL(k) {}");
    const std::pair<std::vector<std::string>, std::string> cases[] = {
        {{"absent.cpp", "-o", "out"}, "absent.cpp"},
        {{"k.cpp"}, "-o is required"},
        {{"k.cpp", "-o", "out", "--gen", "3"}, "--gen"},
        {{"k.cpp", "-o", "./k.cpp"}, "both a source and an output"},
        {{"k.cpp", "-o", "absent/out"}, "cannot write absent/out"},
        {{"k.cpp", "-o", "out", "--clang", "./absent"}, "cannot run ./absent"},
    };
    for (const auto& [arguments, cause] : cases) {
        CHECK_FALSE(compile(arguments));
        CHECK_THAT(messages, ContainsSubstring(cause));
    }
}
