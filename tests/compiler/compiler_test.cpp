// SPDX-License-Identifier: MIT
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"
#include "compiler/jit/jit.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
using test::Workspace;
namespace fs = std::filesystem;

namespace {

// What a device of that generation would be given.
fatbin::Image load(const std::string& name, uint32_t generation = 2,
                   std::vector<jit::Constant> constants = {}) {
    const std::string file = posix::read_file(name);
    const jit::Code code =
        jit::code_from_fatbin(posix::bytes_of(file), generation, std::move(constants));
    return fatbin::Image::from_elf(posix::bytes_of(code.bytes));
}

// Such as "code 2, IR 0".
std::string sections_of(const std::string& name) {
    const std::string file = posix::read_file(name);
    std::string text;
    for (const fatbin::Section& section : fatbin::parse(posix::bytes_of(file))) {
        text += text.empty() ? "" : ", ";
        text += section.kind == fatbin::SectionKind::elf ? "code " : "IR ";
        text += std::to_string(section.generation);
    }
    return text;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "C++, C and assembly sources link into one fat binary") {
    write("headers/shared.h", "extern \"C\" int from_c(); extern \"C\" int from_assembly();");
    write_kernel("first.cpp",
                 "#include <shared.h>\nVNPU_KERNEL(first, TYPE* out, TYPE add) {"
                 " *out = from_c() + from_assembly() + add; }");
    write_kernel("second.cpp", "VNPU_KERNEL(second) {}");
    write("plain.c", "int from_c(void) { int class = 1; return class; }");
    write("fast.S", ".globl from_assembly\nfrom_assembly: li a0, VALUE\nret\n");

    REQUIRE(compile({"-Iheaders", "first.cpp", "-D", "TYPE=short", "second.cpp", "-DVALUE=2",
                     "plain.c", "fast.S", "-O0", "-std=c++2b", "--ir", "-o", "out.vnpubin",
                     "--depfile", "out.d"}));
    const fatbin::Image image = load("out.vnpubin");
    REQUIRE(image.kernels().size() == 2);
    CHECK(image.find_kernel("first")->arguments.at(1).size == sizeof(short));

    const std::string rule = posix::read_file("out.d");
    CHECK(rule.starts_with("out.vnpubin:"));
    CHECK_THAT(rule, ContainsSubstring("headers/shared.h") && ContainsSubstring("second.cpp") &&
                         ContainsSubstring("vnpu/kernel/entry.h"));
    CHECK(sections_of("out.vnpubin") == "code 0, IR 0, IR 0, IR 0, IR 0");
}

TEST_CASE_METHOD(Workspace, "a piped source includes from the current directory") {
    write("value.h", "constexpr int value = 1;");
    write_kernel("k.cpp", "#include \"value.h\"\nVNPU_KERNEL(k, int* out) { *out = value; }");
    CHECK(run({"sh", "-c", "\"$0\" - -o k.vnpubin <k.cpp", test::compiler_program}));
}

TEST_CASE_METHOD(Workspace, "objects and libraries link into code and into IR") {
    write("used.cpp",
          "extern \"C\" int seven(); int table[5]; int get(int i) { return table[i] + seven(); }");
    write("unused.cpp", "int missing(); int other() { return missing(); }");
    write("seven.s", ".globl seven\nseven: li a0, 7\nret\n");
    write_kernel("k.cpp", "int get(int); VNPU_KERNEL(k, int* p) { *p = get(*p); }");
    fs::create_directory("libraries");
    REQUIRE(compile({"-c", "k.cpp"}));
    REQUIRE(compile({"-c", "seven.s"}));
    REQUIRE(compile({"--lib", "used.cpp", "unused.cpp", "seven.o", "-o", "libraries/libmine.a"}));

    REQUIRE(compile({"k.o", "-L", "libraries", "-lmine", "-MMD"}));
    CHECK(load("k.vnpubin").find_global("table")->size == 20);
    CHECK(posix::read_file("k.d") == "k.vnpubin: \\\n  k.o \\\n  libraries/libmine.a\n");

    REQUIRE(compile({"k.o", "libraries/libmine.a", "--ir-only", "-o", "portable"}));
    fs::remove_all("libraries");
    CHECK(sections_of("portable") == "IR 0, IR 0");
    CHECK(load("portable", 1).find_global("table")->size == 20);
}

TEST_CASE_METHOD(Workspace,
                 "a generation without code gets the IR, and specialising keeps its own") {
    write_kernel("k.cpp", R"(VNPU_SPECIALIZATION_CONSTANT(char, c, 0);
        #if VNPU_GENERATION == 2
        VNPU_KERNEL(second) { int unused; }
        #else
        VNPU_KERNEL(any) {}
        #endif)");
    REQUIRE(compile({"--gen=2", "--ir", "-Wall", "k.cpp"}));
    CHECK(messages.find("warning: unused") != std::string::npos);
    CHECK(messages.find("warning: unused") == messages.rfind("warning: unused"));
    CHECK(sections_of("k.vnpubin") == "code 2, IR 2, IR 0");
    CHECK(load("k.vnpubin", 1).kernels().at(0).name == "any");
    CHECK(load("k.vnpubin", 2, {{"c", "x"}}).kernels().at(0).name == "second");
}

TEST_CASE_METHOD(Workspace, "linker flags are refused if the JIT would make other code") {
    write_kernel("k.cpp", "extern \"C\" int get(); VNPU_KERNEL(k, int* p) { *p = get(); }");
    write("real.c", "int get(void) { return 1; }");
    write("wrapper.c", "int __wrap_get(void) { return 2; }");
    write_kernel("constant.cpp", "VNPU_SPECIALIZATION_CONSTANT(char, c, 0);");
    REQUIRE(compile({"-c", "k.cpp"}));
    CHECK(compile({"k.o", "real.c", "wrapper.c", "-Wl,--wrap=get"}));
    CHECK(compile({"k.o", "real.c", "--ir", "-Wl,--strip-debug,-Map=map"}));
    for (const char* with_ir : {"--ir", "constant.cpp"}) {
        CHECK_FALSE(compile({"k.o", "real.c", "wrapper.c", "-Wl,--wrap=get", with_ir}));
        CHECK_THAT(messages, ContainsSubstring("the JIT would link the IR without them"));
    }
    CHECK_FALSE(compile({"k.o", "wrapper.c", "-Wl,--wrap=get", "--ir-only"}));
    CHECK_THAT(messages, ContainsSubstring("the JIT would link the IR without them"));
}

TEST_CASE_METHOD(Workspace, "the earlier stages can be seen, from a file or a pipe") {
    write("my header.h", "#define SUM(a, b) a + b + VNPU_GENERATION\n");
    write("sum.txt", "float sum(float a, float b) { return SUM(a, b); }");
    REQUIRE(compile({"-E", "--gen=1", "-include", "my header.h", "sum.txt"}));
    CHECK_THAT(messages, ContainsSubstring("return a + b + 1;"));

    REQUIRE(run(
        {"sh", "-c",
         "cat sum.txt | \"$0\" -S -xc - -o - --gen 2 -include 'my header.h' -MF rule -MT all -MP",
         test::compiler_program}));
    CHECK_THAT(messages, ContainsSubstring("\nsum:") && ContainsSubstring("fadd.s"));
    CHECK(posix::read_file("rule") == "all: \\\n  my\\ header.h\n\nmy\\ header.h:\n");
}

TEST_CASE_METHOD(Workspace, "-S shows the code that ships") {
    write_kernel("k.cpp", R"(
        VNPU_KERNEL(a, char** p) { VNPU_SHARED char x[64]; *p = x; }
        VNPU_KERNEL(b, char** p) { VNPU_SHARED char y[640]; *p = y; })");
    REQUIRE(compile({"k.cpp"}));
    REQUIRE(compile({"-S", "k.cpp"}));
    REQUIRE(compile({"k.s", "-o", "again"}));
    CHECK((load("again").relocated(0) == load("k.vnpubin").relocated(0)));

    // Only a whole program has a layout.
    write_kernel("part.cpp", "char* get() { VNPU_SHARED char z[64]; return z; }");
    write_kernel("caller.cpp", R"(char* get();
        VNPU_KERNEL(c, char** p) { VNPU_SHARED char w[64]; p[0] = w, p[1] = get(); })");
    CHECK_FALSE(compile({"k.s", "part.cpp"}));
    CHECK_THAT(messages, ContainsSubstring("link it alone"));
    REQUIRE(compile({"-S", "part.cpp"}));
    REQUIRE(compile({"-S", "caller.cpp"}));
    CHECK(compile({"caller.s", "part.s"}));
}

TEST_CASE_METHOD(Workspace, "flags for the back end reach the link") {
    write("k.cpp", R"(#include <vnpu/kernel/entry.h>
        VNPU_KERNEL(k, int i) { volatile char bytes[999]; bytes[i] = 0; })");
    write("other.c", "int other;");
    REQUIRE(compile({"-c", "k.cpp", "-Rpass-analysis=prologepilog"}));
    REQUIRE(compile({"k.o", "other.c"}));
    CHECK_THAT(messages, ContainsSubstring("k.cpp:2:") && ContainsSubstring("stack bytes") &&
                             !ContainsSubstring("asm-printer"));
    CHECK_FALSE(compile({"k.cpp", "-Wframe-larger-than=99", "-Werror"}));
    CHECK_THAT(messages, ContainsSubstring("exceeds limit"));
    CHECK(compile({"k.cpp", "-Wframe-larger-than=99", "-w"}));
    CHECK(messages.empty());

    const auto aligned = [&](const char* flag) {
        return compile({"k.cpp", "-Xcompiler", "-mllvm", "-Xcompiler", "-align-all-functions=9",
                        flag, "-o", "out"});
    };
    REQUIRE(aligned("-S"));
    CHECK_THAT(posix::read_file("out"), ContainsSubstring(".p2align\t9"));
    write("k.cpp",
          "#include <vnpu/kernel/entry.h>\nVNPU_KERNEL(a) {} VNPU_KERNEL(b, int* p) { *p = 1; }");
    CHECK(aligned("-O2"));
    CHECK_FALSE(aligned("--ir"));
    CHECK_THAT(messages, ContainsSubstring("-mllvm flags change the code"));
    CHECK_FALSE(aligned("-c"));
    CHECK_THAT(messages, ContainsSubstring("-Wl,-mllvm"));
}

TEST_CASE_METHOD(Workspace, "each chosen generation gets its own code") {
    write_kernel("k.cpp", "struct S { char c[VNPU_GENERATION]; }; VNPU_KERNEL(k, S) {}");
    REQUIRE(compile({"--gen", "1,2", "k.cpp", "-o", "both"}));
    CHECK(load("both", 1).kernels().at(0).arguments_size == 1);
    CHECK(load("both", 2).kernels().at(0).arguments_size == 2);

    REQUIRE(compile({"--gen=2", "k.cpp", "-o", "second"}));
    CHECK_THROWS_AS(load("second", 1), fatbin::Unsupported);
}

TEST_CASE_METHOD(Workspace,
                 "the output is reproducible, with line tables unless -g says otherwise") {
    write_kernel("k.cpp", "VNPU_KERNEL(k, int* p) { int* result = p; *result = 1; }");
    REQUIRE(compile({"k.cpp", "-g0", "-o", "bare"}));
    REQUIRE(compile({"k.cpp", "-o", "plain"}));
    REQUIRE(compile({"k.cpp", "-g", "--ir", "-o", "debug"}));
    REQUIRE(compile({"k.cpp", "-g", "--ir", "-o", "again"}));
    CHECK(posix::read_file("bare").find(".debug_line") == std::string::npos);
    CHECK(posix::read_file("plain").find(".debug_line") != std::string::npos);
    CHECK(posix::read_file("plain").find("result") == std::string::npos);
    CHECK(posix::read_file("debug").find("result") != std::string::npos);
    CHECK((posix::read_file("debug") == posix::read_file("again")));
}

TEST_CASE_METHOD(Workspace, "file names are never taken for shell words or options") {
    const std::string source = "-a b;$(touch hacked)'\".cpp", output = "out $x: y.vnpubin";
    write_kernel(source, "VNPU_KERNEL(k) {}");
    REQUIRE(compile({"-o", output, "--depfile", "rule", "--", source}));
    CHECK(load(output).kernels().size() == 1);
    CHECK_FALSE(fs::exists("hacked"));
    CHECK(posix::read_file("rule").starts_with("out\\ $$x\\:\\ y.vnpubin:"));
}

TEST_CASE_METHOD(Workspace, "a kernel that cannot work is refused, and the old output is kept") {
    const std::pair<std::string, std::string> cases[] = {
        {"VNPU_KERNEL(k) { nonsense; }", "k.cpp:2:"},
        {"int missing(); VNPU_KERNEL(k) { missing(); }", "missing()"},
        {"VNPU_KERNEL(k) {\nasm(\"nonsense\"); }", "k.cpp:3: error"},
        {"extern VNPU_CONSTANT const int n = 1; VNPU_KERNEL(k) {}", "n is const"},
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
        CHECK(posix::read_file("out") == "old");
    }
}

TEST_CASE_METHOD(Workspace, "a bad command line gets its cause") {
    write_kernel("k.cpp", "VNPU_KERNEL(k) {}");
    write("text.a", "// nothing\n");
    const std::pair<std::vector<std::string>, std::string> cases[] = {
        {{"absent.cpp", "-o", "out"}, "absent.cpp"},
        {{}, "no input files"},
        {{"."}, "is a folder"},
        {{"k.cpp", "-o"}, "-o needs a value"},
        {{"k.cpp", "--fast"}, "unknown option --fast"},
        {{"k.cpp", "-lm"}, "cannot find libm.a"},
        {{"k.cpp", "text.a"}, "not an object or a device library"},
        {{"k.cpp", "k.cpp", "-c"}, "one source"},
        {{"k.cpp", "--lib", "--gen=2"}, "for any generation"},
        {{"k.cpp", "--ir-only", "--gen=2"}, "use --ir"},
        {{"k.cpp", "-include", "text.a", "-o", "text.a"}, "both a source and an output"},
        {{"k.cpp", "-o", "out", "--gen", "3"}, "--gen"},
        {{"k.cpp", "-o", "./k.cpp"}, "both a source and an output"},
        {{"k.cpp", "-o", "absent/out"}, "cannot write absent/out"},
        {{"k.cpp", "--clang=clang"}, "VNPU_COMPILER_HELPER"},
        {{"k.cpp", "-fstack-usage"}, "-Rpass-analysis=prologepilog"},
        {{"k.cpp", "-gstrict-dwarf"}, "-gstrict-dwarf is not supported"},
        {{"k.cpp", "-falign-loops=64"}, "-falign-loops is not supported"},
        {{"k.cpp", "-Wa,--fatal-warnings"}, "-Xassembler is not supported"},
        {{"k.cpp", "-fno-such-flag"}, "unknown argument"},
        {{"k.cpp", "-Wl,--no-such-flag"}, "unknown argument"},
    };
    for (const auto& [arguments, cause] : cases) {
        CHECK_FALSE(compile(arguments));
        CHECK_THAT(messages, ContainsSubstring(cause));
    }
}

TEST_CASE_METHOD(Workspace, "the same sources give the same bytes in any folder") {
    for (const std::string folder : {"here", "somewhere/else"}) {
        write_kernel(folder + "/k.cpp", "extern \"C\" void f(); VNPU_KERNEL(k) { [] { f(); }(); }");
        write(folder + "/f.S", ".globl f\nf: ret\n");
        REQUIRE(run({"sh", "-c", R"(cd "$1" && "$0" -g --ir "$PWD/k.cpp" "$PWD/f.S")",
                     test::compiler_program, folder}));
    }
    CHECK((posix::read_file("here/k.vnpubin") == posix::read_file("somewhere/else/k.vnpubin")));
    CHECK(posix::read_file("here/k.vnpubin").find(PROGRAMS) == std::string::npos);
}

TEST_CASE_METHOD(Workspace,
                 "assembly has line tables, and code generation finds memcpy in any source") {
    write("f.S", "// one\n.globl f\nf: ret\n");
    write("copy.c", "struct S { long w[99]; }; void copy(struct S* a) { a[0] = a[1]; }");
    write("k.cpp", R"(#include <vnpu/kernel/entry.h>
        extern "C" void f(), copy(void*);
        VNPU_KERNEL(k, void* p) { f(), copy(p); })");
    REQUIRE(compile({"k.cpp", "copy.c", "f.S"}));
    REQUIRE(run({PROGRAMS "/vnpu-objdump", "-l", "k.vnpubin"}));
    CHECK_THAT(messages, ContainsSubstring("f.S:3") && ContainsSubstring("<memcpy>:"));
}

TEST_CASE_METHOD(Workspace, "a C++ project embeds kernels, and follows their libraries' headers") {
    write("my app/CMakeLists.txt", R"(
        cmake_minimum_required(VERSION 3.25)
        project(app CXX)
        include(${ADD_KERNELS})
        add_executable(app main.cpp)
        add_subdirectory(device))");
    write("my app/device/CMakeLists.txt", R"(
        vnpu_add_device_library(tables SOURCES table.cpp INCLUDE_DIRECTORIES sizes)
        vnpu_add_kernels(app tiles SOURCES k.cpp LIBRARIES tables GENERATIONS 2))");
    write("my app/main.cpp", R"(#include <stdio.h>
        #include "tiles.vnpubin.h"
        int main() { fwrite(tiles, 1, tiles_size, fopen("embedded", "w")); })");
    write("my app/device/table.cpp", "#include <size.h>\nchar table[SIZE];");
    write_kernel("my app/device/k.cpp", "extern char table[]; VNPU_KERNEL(k) { ++table[0]; }");

    set_variable("MAKEFLAGS", std::nullopt);
    REQUIRE(run({"cmake", "-GUnix Makefiles", "-S", "my app", "-B", "my build",
                 std::string("-DADD_KERNELS=") + ADD_KERNELS,
                 std::string("-DCMAKE_PROGRAM_PATH=") + PROGRAMS}));
    for (const uint64_t size : {10, 20}) {
        write("my app/device/sizes/size.h", "#define SIZE " + std::to_string(size) + "\n");
        REQUIRE(run({"cmake", "--build", "my build"}));
        REQUIRE(run({"my build/app"}));
        CHECK(sections_of("embedded") == "code 2");
        CHECK(load("embedded").find_global("table")->size == size);
    }
}
