// SPDX-License-Identifier: MIT
// The JIT through the public API, on a device. In the guest, `make test` leaves out [slow].
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/vnpu.hpp>

#include "compiler/fatbin/container.h"
#include "gen2_kernels.vnpubin.h"
#include "ir_kernels.vnpubin.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

namespace {

constexpr const char* source = R"(#include <vnpu/kernel/kernel.h>
VNPU_SPECIALIZATION_CONSTANT(uint32_t, factor, 1);
VNPU_KERNEL(compute, uint32_t* out, uint32_t x) {
    int unused;
    out[0] = x * factor + ADDEND;
    out[1] = VNPU_GENERATION;
})";

struct Loader : test::Workspace {
    // Runs the module's kernel, which also reports the generation that it ran on.
    uint32_t compute(const Module& module, uint32_t x) const {
        const Buffer<uint32_t> out(context, 2, VNPU_MEMORY_UNIFIED);
        stream.launch(module.kernel("compute"), {.grid = {1}}, out.data(), x);
        stream.synchronize();
        CHECK(out[1] == generation);
        return out[0];
    }

    // The status and message of a load that must fail.
    std::string refusal(vnpu_module_desc desc) const {
        desc.struct_size = sizeof desc;
        vnpu_module module = nullptr;
        const vnpu_status status = vnpu_module_create(context, &desc, &module);
        CHECK(module == nullptr);
        return std::string(vnpu_status_name(status)) + ": " + vnpu_get_last_error();
    }

    void forbid_compiling() { set_variable("VNPU_COMPILER_HELPER", "./absent"); }

    const Context context{Device::at(0)};
    const Stream stream{context};
    const uint32_t generation = context.device().properties().generation;
};

}  // namespace

TEST_CASE_METHOD(Loader, "an IR-only fat binary runs, and a second load compiles nothing") {
    const Module first(context, ir_kernels, ir_kernels_size);
    CHECK(first.properties().origin == VNPU_MODULE_ORIGIN_COMPILED);
    CHECK(compute(first, 2) == 24);

    const uint32_t hundred = 100;
    context.copy(first.global("set_by_host"), &hundred, sizeof hundred);
    CHECK(compute(first, 2) == 124);

    CHECK(Module(context, ir_kernels, ir_kernels_size).properties().origin ==
          VNPU_MODULE_ORIGIN_CACHED);
    forbid_compiling();
    CHECK(compute(Module::load_static(context, ir_kernels, ir_kernels_size), 3) == 81);
}

TEST_CASE_METHOD(Loader, "gen 2 code runs there without LLVM, and is refused on gen 1") {
    forbid_compiling();
    if (generation == 1) {
        CHECK_THAT(refusal({.image = gen2_kernels, .image_size = gen2_kernels_size}),
                   StartsWith("VNPU_ERROR_UNSUPPORTED: the fat binary has no code for a gen 1 "
                              "device, only for gen 2"));
    } else {
        const Module module(context, gen2_kernels, gen2_kernels_size);
        CHECK(module.properties().origin == VNPU_MODULE_ORIGIN_PREBUILT);
        CHECK(compute(module, 2) == 24);
    }
    CHECK_THAT(refusal({.image = ir_kernels, .image_size = ir_kernels_size}),
               StartsWith("VNPU_ERROR_NO_COMPILER") && ContainsSubstring("VNPU_COMPILER_HELPER"));
}

TEST_CASE_METHOD(Loader, "a source string takes flags and constants, and gives its warnings",
                 "[slow]") {
    const CompileOptions options = {"mine.cpp", {"-DADDEND=7", "-Wall"}, {{"factor", 10u}}};
    for (const auto origin : {VNPU_MODULE_ORIGIN_COMPILED, VNPU_MODULE_ORIGIN_CACHED}) {
        const Module module = Module::compile(context, source, options);
        CHECK(module.properties().origin == origin);
        CHECK_THAT(module.properties().log, StartsWith("mine.cpp:4:9: warning: unused variable"));
        CHECK(compute(module, 4) == 47);
    }
}

TEST_CASE_METHOD(Loader, "each value of a specialisation constant gets its own code", "[slow]") {
    write("k.vnpubin", {reinterpret_cast<const char*>(ir_kernels), ir_kernels_size});
    CHECK(compute(Module(context, ir_kernels, ir_kernels_size, {{"factor", 5u}}), 2) == 40);
    CHECK(compute(Module::load_file(context, "k.vnpubin", {{"factor", 6u}, {"bias", 2.5}}), 2) ==
          50);

    const Module reordered(context, ir_kernels, ir_kernels_size, {{"bias", 2.5}, {"factor", 6u}});
    CHECK(reordered.properties().origin == VNPU_MODULE_ORIGIN_CACHED);
    CHECK(compute(reordered, 1) == 8);
}

TEST_CASE_METHOD(Loader, "IR that cannot be compiled is an error, and the context lives",
                 "[slow]") {
    auto sections = fatbin::parse(std::as_bytes(std::span(ir_kernels, ir_kernels_size)));
    sections[0].data = sections[0].data.first(400);
    const std::vector<std::byte> file = fatbin::serialize(sections);
    CHECK_THAT(refusal({.image = file.data(), .image_size = file.size()}),
               StartsWith("VNPU_ERROR_COMPILATION: cannot compile the fat binary's IR"));
    CHECK_THAT(
        refusal({.source = "int x = y;"}),
        StartsWith("VNPU_ERROR_COMPILATION: cannot compile the source:\nsource.cpp:1:9: error"));
    CHECK(compute(Module::compile(context, source, {.flags = {"-DADDEND=1"}}), 4) == 5);
}

TEST_CASE_METHOD(Loader, "a wrong description of a module gets its cause") {
    const char* const option[] = {"-o/dev/null"};
    const char* const no_option[] = {nullptr};
    const vnpu_specialization nameless = {nullptr, "", 1}, valueless = {"factor", nullptr, 4};
    const std::pair<vnpu_module_desc, const char*> cases[] = {
        {{}, "exactly one of"},
        {{.path = "a", .source = "b"}, "exactly one of"},
        {{.source = "", .reserved = 1}, "reserved"},
        {{.path = "a", .options = option, .option_count = 1}, "are for a source"},
        {{.source = "", .options = option, .option_count = 1}, "\"-o/dev/null\" is not an option"},
        {{.source = "", .option_count = 1}, "`options` is null"},
        {{.source = "", .options = no_option, .option_count = 1}, "`options[]` is null"},
        {{.specialization_count = 1, .source = ""}, "`specializations` is null"},
        {{.specialization_count = 1, .specializations = &nameless, .source = ""}, "name` is null"},
        {{.specialization_count = 1, .specializations = &valueless, .source = ""}, "data` is null"},
    };
    for (const auto& [desc, cause] : cases) {
        CHECK_THAT(refusal(desc),
                   StartsWith("VNPU_ERROR_INVALID_ARGUMENT") && ContainsSubstring(cause));
    }
}

TEST_CASE_METHOD(Loader, "specialised code reads constant memory, prints, and faults by line",
                 "[slow]") {
    const Module module =
        Module::compile(context, R"(#include <vnpu/kernel/kernel.h>
        VNPU_SPECIALIZATION_CONSTANT(uint32_t, factor, 1);
        VNPU_CONSTANT uint32_t addend = 0;
        using namespace vnpu::kernel;
        VNPU_KERNEL(compute, uint32_t* out, uint32_t x) {
            atomic_store(&out[0], x * factor + addend + printf("%s", ""));
            out[1] = VNPU_GENERATION;
        })",
                        {.name = "mine.cpp", .specializations = {{"factor", 2u}}});
    const uint32_t five = 5;
    context.copy(module.global("addend"), &five, sizeof five);
    CHECK(compute(module, 10) == 25);

    stream.launch(module.kernel("compute"), {.grid = {1}}, static_cast<uint32_t*>(nullptr), 0u);
    CHECK_THROWS_WITH(stream.synchronize(), ContainsSubstring("(mine.cpp:6)"));
}
