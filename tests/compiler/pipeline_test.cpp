// SPDX-License-Identifier: MIT
// What linking records of each kernel, and the compiler's steps, through the public API.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/vnpu.hpp>

#include "ir_kernels.vnpubin.h"
#include "shared_debug_kernels.vnpubin.h"
#include "shared_kernels.vnpubin.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;

namespace {

struct Pipeline : test::Workspace {
    Module load(const Binary& binary, const std::vector<Specialization>& constants = {}) const {
        return {context, binary.data(), binary.size(), constants};
    }

    std::vector<uint32_t> run(const Module& module, const char* kernel) const {
        const Buffer<uint32_t> out(context, 2);
        out.upload(std::vector<uint32_t>(2));
        stream.launch(module.kernel(kernel), {.grid = {1}, .shared_size = 48}, out.data());
        stream.synchronize();
        return out.download();
    }

    const Context context{Device::at(0)};
    const Stream stream{context};
};

uint32_t shared_size(const Module& module, const char* kernel) {
    return detail::get<vnpu_kernel_properties>(vnpu_kernel_get_properties, module.kernel(kernel))
        .static_shared_size;
}

using Description =
    std::tuple<std::string, std::string, vnpu_type_kind, vnpu_address_space, uint32_t>;

Description argument(vnpu_kernel kernel, uint32_t index) {
    const auto found =
        detail::get<vnpu_argument_properties>(vnpu_kernel_get_argument_properties, kernel, index);
    return {found.name, found.type_name, found.type, found.address_space, found.size};
}

std::string kernel_source(const std::string& text) {
    return "#include <vnpu/kernel/kernel.h>\n" + text;
}

}  // namespace

TEST_CASE_METHOD(Pipeline, "a kernel pays for only the shared variables that it can reach") {
    const Module module = GENERATE(true, false)
                              ? Module(context, shared_kernels, shared_kernels_size)
                              : Module(context, shared_debug_kernels, shared_debug_kernels_size);
    const std::pair<const char*, uint32_t> sizes[] = {
        {"small", 128}, {"first", 800'064}, {"second", 800'128}, {"third", 800'192}};
    for (const auto& [kernel, size] : sizes) {
        CHECK(shared_size(module, kernel) == size);
        CHECK(run(module, kernel) == std::vector<uint32_t>{1202, 48});
    }
    CHECK(shared_size(module, "none") == 0);

    const Buffer<uint64_t> function(context, 1);
    CHECK(shared_size(module, "call_pointer") == 128);
    stream.launch(module.kernel("give_pointer"), {.grid = {1}}, function.data());
    stream.launch(module.kernel("call_pointer"), {.grid = {1}}, function.data());
    CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE_METHOD(Pipeline, "shared variables of assembly do not overlap those of C++", "[slow]") {
    const Binary assembly = Binary::compile(R"(
        .section .tbss, "awT", @nobits
        mine: .zero 64
        .text
        .globl scribble
        scribble: lui t0, %tprel_hi(mine); add t0, t0, tp, %tprel_add(mine)
        sw a0, %tprel_lo(mine)(t0); ret)",
                                            {.language = VNPU_LANGUAGE_ASSEMBLY});
    const Binary kernel = Binary::compile(kernel_source(R"(extern "C" void scribble(int);
        VNPU_KERNEL(k, uint32_t* out) {
            VNPU_SHARED volatile uint32_t word;
            word = 1;
            *vnpu::kernel::dynamic_shared<volatile uint32_t>() = 2;
            scribble(3);
            out[0] = word, out[1] = *vnpu::kernel::dynamic_shared<volatile uint32_t>();
        })"));
    const Module module = load(Binary::link({kernel, Binary::link({assembly}, VNPU_LINK_LIBRARY)}));
    CHECK(shared_size(module, "k") == 128);
    CHECK(run(module, "k") == std::vector<uint32_t>{1, 2});
}

TEST_CASE_METHOD(Pipeline, "a function that only assembly names has its own shared memory",
                 "[slow]") {
    const std::string table = ".data; .balign 8; .globl table; table: .dword helper; .text";
    const std::string source = kernel_source(R"(
        extern "C" void (*table[])();
        extern "C" [[gnu::used]] void helper() {
            VNPU_SHARED volatile uint32_t words[16];
            words[0] = 7;
            *vnpu::kernel::dynamic_shared<volatile uint32_t>() = 2;
        }
        [[gnu::naked]] void jump() { asm(JUMP); }
        VNPU_KERNEL(k, uint32_t* out) {
            VNPU_SHARED volatile uint32_t word;
            word = 1;
            CALL();
            out[0] = word, out[1] = *vnpu::kernel::dynamic_shared<volatile uint32_t>();
        })");
    const auto check = [&](const std::string& call, const std::string& jump,
                           const std::string& more, vnpu_binary object = nullptr) {
        CAPTURE(call, jump, more);
        const Binary kernel =
            Binary::compile(source + more, {.flags = {"-DCALL=" + call, "-DJUMP=\"" + jump + '"'}});
        const Module module =
            load(object ? Binary::link({kernel, object}) : Binary::link({kernel}));
        CHECK(shared_size(module, "k") == 128);
        CHECK(run(module, "k") == std::vector<uint32_t>{1, 2});
    };
    check("table[0]", "ret", "", Binary::compile(table, {.language = VNPU_LANGUAGE_ASSEMBLY}));
    check("table[0]", "ret", "asm(\"" + table + "\");");
    check("jump", "tail helper", "");
    check("jump", "j helper", "");
    check("jump", "lla t1, hidden; ld t1, 0(t1); jr t1",
          "extern \"C\" { [[gnu::used]] void (*hidden)() = helper; }");
}

TEST_CASE_METHOD(Pipeline, "arguments have their names, types and address spaces") {
    const Module module = Module::compile(context, kernel_source(R"(
        struct Pair { int a, b; };
        enum class Mode : int16_t {};
        namespace inner {
        VNPU_KERNEL(k, const float* in, uint32_t count, const Pair& pair, Mode, double x, bool on) {}
        })"));
    const Description expected[] = {
        {"in", "const float *", VNPU_KIND_POINTER, VNPU_ADDRESS_SPACE_GLOBAL, 8},
        {"count", "uint32_t", VNPU_KIND_UNSIGNED, VNPU_ADDRESS_SPACE_PRIVATE, 4},
        {"pair", "Pair", VNPU_KIND_COMPOUND, VNPU_ADDRESS_SPACE_PRIVATE, 8},
        {"", "Mode", VNPU_KIND_SIGNED, VNPU_ADDRESS_SPACE_PRIVATE, 2},
        {"x", "double", VNPU_KIND_FLOAT, VNPU_ADDRESS_SPACE_PRIVATE, 8},
        {"on", "bool", VNPU_KIND_BOOL, VNPU_ADDRESS_SPACE_PRIVATE, 1}};
    for (uint32_t index = 0; index < std::size(expected); ++index) {
        CHECK(argument(module.kernel("k"), index) == expected[index]);
    }
    CHECK_THROWS_WITH(argument(module.kernel("k"), 6), ContainsSubstring("no argument 6"));

    const Module old = Module::load_file(context, STORED_FILES "/1/kernels.vnpubin");
    CHECK(argument(old.kernel("square"), 0) ==
          Description{"", "", VNPU_KIND_POINTER, VNPU_ADDRESS_SPACE_GLOBAL, 8});
}

TEST_CASE_METHOD(Pipeline, "another language's IR enters with its own argument metadata",
                 "[slow]") {
    const Binary object = Binary::compile(R"(
        @name = private constant [2 x i8] c"k\00"
        @layout = private constant [8 x i32] [i32 0, i32 8, i32 1, i32 0, i32 8, i32 8, i32 1, i32 0]
        @record = internal constant {i32, i32, ptr, ptr, ptr}
            {i32 32, i32 2, ptr @k, ptr @name, ptr @layout}, section ".vnpu.kernels"
        @llvm.used = appending global [1 x ptr] [ptr @record], section "llvm.metadata"
        define void @k(ptr %arguments) !kernel_arg_addr_space !0 !kernel_arg_name !1 !kernel_arg_type !2 {
            %to = load ptr, ptr %arguments
            store i32 42, ptr %to
            call void asm sideeffect ".insn r 0x0b, 0, 0, x0, x0, x0", "~{memory}"()
            unreachable
        }
        !0 = !{i32 1, i32 2}
        !1 = !{!"out", !"taps"}
        !2 = !{!"int*", !"float*"})",
                                          {.language = VNPU_LANGUAGE_LLVM_IR});
    const Module module = load(Binary::link({object}));
    CHECK(argument(module.kernel("k"), 1) ==
          Description{"taps", "float*", VNPU_KIND_POINTER, VNPU_ADDRESS_SPACE_CONSTANT, 8});
    const Buffer<uint32_t> out(context, 1);
    stream.launch(module.kernel("k"), {.grid = {1}}, out.data(), out.data());
    stream.synchronize();
    CHECK(out.download()[0] == 42);

    CHECK_THROWS_WITH(
        Binary::compile("target triple = \"x86_64\"", {.language = VNPU_LANGUAGE_LLVM_IR}),
        ContainsSubstring("the IR is for x86_64"));
}

TEST_CASE_METHOD(Pipeline, "objects are compiled apart, stored, linked and specialised", "[slow]") {
    const auto build = [&](vnpu_module_origin origin) {
        const Binary kernel = Binary::compile(
            kernel_source(R"(#include "parts/scale.h"
            #warning look here
            VNPU_SPECIALIZATION_CONSTANT(int, x, 1);
            VNPU_KERNEL(k, uint32_t* out) { out[0] = scale(x), out[1] = VNPU_SCRATCHPAD_SIZE; })"),
            {.name = "k.cpp", .headers = {{"parts/scale.h", "extern \"C\" int scale(int);"}}});
        const Binary part = Binary::compile("int scale(int new) { return new * BY; }",
                                            {.flags = {"-DBY=6"}, .language = VNPU_LANGUAGE_C});
        const Binary library = Binary::link({part}, VNPU_LINK_LIBRARY);
        Binary linked = Binary::link({kernel, Binary(library.data(), library.size())});
        CHECK_THAT(kernel.properties().log, ContainsSubstring("k.cpp:3:14: warning: look here"));
        for (const Binary* binary : {&kernel, &part, &library, &std::as_const(linked)}) {
            CHECK(binary->properties().origin == origin);
        }
        CHECK(run(load(linked, {{"x", 7}}), "k") == std::vector<uint32_t>{42, 1 << 20});
        return linked;
    };
    build(VNPU_MODULE_ORIGIN_COMPILED);
    set_variable("VNPU_COMPILER_HELPER", "./absent");
    CHECK(run(load(build(VNPU_MODULE_ORIGIN_CACHED)), "k")[0] == 6);
}

TEST_CASE_METHOD(Pipeline, "a wrong request to compile or link gets its cause", "[slow]") {
    const Binary caller = Binary::compile(kernel_source("void gone(); VNPU_KERNEL(k) { gone(); }"));
    CHECK_THROWS_WITH(Binary::link({caller}), ContainsSubstring("gone()"));
    CHECK_THROWS_WITH(Binary::link({caller, caller}),
                      ContainsSubstring("duplicate symbol") && ContainsSubstring("input 1"));
    CHECK_THROWS_WITH(Binary::link({}), ContainsSubstring("nothing to link"));
    CHECK_THROWS_WITH(Binary::link({nullptr}), ContainsSubstring("binary handle is null"));
    CHECK_THROWS_WITH(Binary::link({Binary("INPUT(x)", 8)}), ContainsSubstring("not an object"));
    CHECK_THROWS_WITH(Binary::link({caller}, VNPU_LINK_LIBRARY, 2),
                      ContainsSubstring("generation"));
    CHECK_THROWS_WITH(Binary::link({caller}, static_cast<vnpu_link_product>(2)),
                      ContainsSubstring("product 2"));
    CHECK_THROWS_WITH(Binary::compile("", {.generation = 9}), ContainsSubstring("gen 9"));
    CHECK_THROWS_WITH(Binary::compile("", {.language = static_cast<vnpu_language>(9)}),
                      ContainsSubstring("language 9"));
    CHECK_THROWS_WITH(Binary::compile("", {.headers = {{"../a.h", ""}}}),
                      ContainsSubstring("cannot name a header"));
}

TEST_CASE_METHOD(Pipeline, "a specialisation constant refuses a value of another type", "[slow]") {
    const auto with = [&](const Specialization& value) {
        return Module(context, ir_kernels, ir_kernels_size, {value});
    };
    const int number = 0;
    CHECK_THROWS_WITH(with({"factor", 5.0f}),
                      ContainsSubstring("\"factor\" is of type uint32_t, which is an unsigned "
                                        "integer, but was given a floating-point number"));
    CHECK_THROWS_WITH(with({"factor", -5}), ContainsSubstring("given a signed integer"));
    CHECK_THROWS_WITH(with({"bias", std::array{1.0f, 2.0f}}), ContainsSubstring("a structure"));
    CHECK_THROWS_WITH(with({"bias", &number}), ContainsSubstring("a pointer"));
    enum class Factor : uint32_t { five = 5 };
    CHECK_NOTHROW(with({"factor", Factor::five}));
    CHECK_NOTHROW(with({"factor", "\5\0\0", 4}));
}
