// SPDX-License-Identifier: MIT
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/fatbin/container.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using test::Workspace;

namespace {

constexpr const char* objdump = PROGRAMS "/vnpu-objdump";

constexpr const char* kernel = R"(using namespace vnpu::kernel;
VNPU_SPECIALIZATION_CONSTANT(short, depth, 1);
int counters[3];
VNPU_KERNEL(work, const vnpu_tensor_matmul* product, _Float16 step) {
    VNPU_SHARED _Float16 sums[32];
    sums[thread_index().y] += step;
    barrier();
    counters[depth] = sums[0];
    issue<VNPU_TENSOR_MATMUL>(*product);
    asm volatile(".insn r 0x2b, 0, 127, x0, x0, x0");
})";

}  // namespace

TEST_CASE_METHOD(Workspace, "vnpu-objdump lists and disassembles code and IR") {
    write_kernel("k.cpp", kernel);
    REQUIRE(compile({"k.cpp", "--gen=2", "--ir"}));

    REQUIRE(run({objdump, "k.vnpubin"}));
    for (const char* line :
         {"Section 0: code for gen 2", "Section 1: IR (LLVM bitcode) for gen 2",
          "Section 2: IR (LLVM bitcode) for any generation", "counters, 12 bytes",
          "short depth, 2 bytes", "work(global const vnpu_tensor_matmul * product, _Float16 step)",
          "), 64 bytes of static shared memory"}) {
        CHECK_THAT(messages, ContainsSubstring(line));
    }
    CHECK_THAT(messages, !ContainsSubstring("tensor."));

    REQUIRE(run({objdump, "--source", "-l", "--ir", "--extract", "parts", "k.vnpubin"}));
    for (const char* text : {"<vnpu_entry_work>:", "tensor.matmul (", "0200000b  vnpu.barrier\n",
                             "vnpu.exit\n", ", thread_index.y\n", "fadd.h", "fe00002b  <unknown>",
                             "k.cpp:7", "sums[thread_index().y] += step;", "@vnpu_entry_work("}) {
        CHECK_THAT(messages, ContainsSubstring(text));
    }
    CHECK(posix::read_file("parts/k.0.elf").starts_with("\177ELF"));
    CHECK(compile({"parts/k.2.bc", "-o", "again"}));

    REQUIRE(run({objdump, "-d", "--gen=1", "k.vnpubin"}));
    CHECK_THAT(messages, StartsWith("k.vnpubin: code for a gen 1 device, compiled from IR") &&
                             ContainsSubstring("tensor.matmul"));
}

TEST_CASE_METHOD(Workspace, "vnpu-objdump names each file that it cannot read, and goes on") {
    const fatbin::Section unknown[] = {{fatbin::SectionKind{77}, 0, "a\033[2Jb", {}}};
    const fatbin::Section broken[] = {{fatbin::SectionKind::elf, 0, "", posix::bytes_of("junk")}};
    write("unknown", posix::text_of(fatbin::serialize(unknown)));
    write("broken", posix::text_of(fatbin::serialize(broken)));
    write("text", "hello");

    CHECK_FALSE(run({objdump, "-d", "absent", "text", "broken", "unknown"}));
    for (const char* line :
         {"cannot read absent", "text: not a fat binary", "broken: invalid tile code",
          "unknown kind 77 for any generation, 0 bytes, from a\\u001b[2Jb"}) {
        CHECK_THAT(messages, ContainsSubstring(line));
    }
}
