// SPDX-License-Identifier: MIT
#include <numeric>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <vnpu/hw/isa.h>

#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

constexpr uint32_t exit_instruction = VNPU_OPCODE_CONTROL;

Buffer upload_code(Context& context, const std::vector<uint32_t>& code) {
    return context.upload(std::as_bytes(std::span(code)), read_write | VNPU_PTE_EXECUTE);
}

// `sd` or `fsd` of a register to an offset from another.
uint32_t store_instruction(bool floating, uint32_t source, uint32_t base, uint32_t offset) {
    return (offset >> 5) << 25 | source << 20 | base << 15 | 3 << 12 | (offset & 31) << 7 |
           (floating ? 0x27 : 0x23);
}

}  // namespace

TEST_CASE("every thread of a 3-D grid runs once, on any number of tiles and workers") {
    const auto [tiles, threads] =
        GENERATE(table<unsigned, unsigned>({{1, 1}, {2, 2}, {7, 2}, {2, 5}, {32, 3}}));
    Rig rig({.tiles = tiles, .threads = threads});
    Context context(rig);
    const Launch launch{.grid = {5, 3, 4}, .block = {4, 3, 2}, .offset = {100, 200, 300}};
    const Buffer out = context.allocate(sizeof(uint64_t) * 60 * 24);
    REQUIRE(
        context
            .run(Commands().dispatch(context.kernel("record_global_index"), {out.address}, launch))
            .cause == VNPU_FAULT_NONE);

    for (uint64_t block = 0; block < 60; ++block) {
        for (uint64_t thread = 0; thread < 24; ++thread) {
            const uint64_t x = 100 + block % 5 * 4 + thread % 4;
            const uint64_t y = 200 + block / 5 % 3 * 3 + thread / 4 % 3;
            const uint64_t z = 300 + block / 15 * 2 + thread / 12;
            REQUIRE(out.word(block * 24 + thread) == (z << 32 | y << 16 | x));
        }
    }
    CHECK(rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_BLOCKS)) == 60);
    CHECK(rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_DISPATCHES)) == 1);
}

TEST_CASE("a barrier orders shared memory between 256 threads") {
    Rig rig;
    Context context(rig);
    constexpr uint64_t count = uint64_t{3} * 256;
    const Buffer values = context.allocate(count * 8);
    std::iota(values.words(), values.words() + count, 0);
    const Launch launch{.grid = {3, 1, 1}, .block = {256, 1, 1}, .shared_size = 256 * 8};
    REQUIRE(
        context.run(Commands().dispatch(context.kernel("reverse_block"), {values.address}, launch))
            .cause == VNPU_FAULT_NONE);
    for (uint64_t index = 0; index < count; ++index) {
        REQUIRE(values.word(index) == (index ^ 255));
    }
}

TEST_CASE("a fault names the access, the block and the thread") {
    Rig rig;
    Context context(rig);
    const uint64_t entry = context.kernel("store_from_one_thread");
    const vnpu_fault fault = context.run(Commands().dispatch(
        entry, {unmapped_address, 7, 5}, {.grid = {3, 4, 1}, .block = {2, 2, 2}}));
    CHECK(fault.cause == VNPU_FAULT_UNMAPPED);
    CHECK(fault.unit == VNPU_UNIT_TILE);
    CHECK(fault.access == VNPU_ACCESS_WRITE);
    CHECK(fault.address == unmapped_address);
    CHECK(fault.entry == entry);
    CHECK(fault.pc - entry < 512);
    CHECK(std::to_array(fault.block) == std::array<uint32_t, 3>{1, 2, 0});
    CHECK(std::to_array(fault.thread) == std::array<uint32_t, 3>{1, 0, 1});
    check_device_works(rig);
}

TEST_CASE("each way of going wrong on a tile has its own cause") {
    Rig rig;
    Context context(rig);
    const Buffer out = context.allocate(8);
    const auto cause_of = [&](const char* kernel, const std::vector<uint64_t>& arguments,
                              const Launch& launch = {}) {
        return context.run(Commands().dispatch(context.kernel(kernel), arguments, launch)).cause;
    };
    SECTION("stack overflow") {
        CHECK(cause_of("recurse", {out.address, 10}) == VNPU_FAULT_NONE);
        CHECK(out.word() == 55);
        CHECK(cause_of("recurse", {out.address, 10'000}) == VNPU_FAULT_STACK_OVERFLOW);
    }
    SECTION("a thread that skips a barrier") {
        CHECK(cause_of("skip_barrier", {3}, {.block = {8, 1, 1}}) == VNPU_FAULT_BARRIER);
    }
    SECTION("shared memory past its size") {
        CHECK(cause_of("store", {VNPU_TILE_SHARED_BASE + 56, 1}, {.shared_size = 64}) ==
              VNPU_FAULT_NONE);
        CHECK(cause_of("store", {VNPU_TILE_SHARED_BASE + 64, 1}, {.shared_size = 64}) ==
              VNPU_FAULT_UNMAPPED);
    }
    SECTION("a write to the arguments") {
        CHECK(cause_of("store", {VNPU_TILE_ARGUMENTS_BASE, 1}) == VNPU_FAULT_PERMISSION);
    }
    SECTION("a misaligned atomic") {
        CHECK(cause_of("add_one", {out.address + 4}) == VNPU_FAULT_MISALIGNED);
    }
    SECTION("a tensor operand that runs off its buffer") {
        CHECK(cause_of("tensor_fill", {out.address, 1024, 7}) == VNPU_FAULT_NONE);
        CHECK(cause_of("tensor_fill", {out.address, 1025, 9}) == VNPU_FAULT_UNMAPPED);
        CHECK(context.queue.status().fault.address == out.address + 4096);
        CHECK(out.word(511) == 0x7'0000'0007);
    }
    SECTION("a tensor instruction past the work limit") {
        CHECK(cause_of("tensor_fill", {out.address, 1U << 30, 0}) == VNPU_FAULT_TOO_MUCH_WORK);
    }
}

TEST_CASE("instructions that a tile lacks are illegal") {
    constexpr uint32_t ecall = 0x73, wfi = 0x10500073, read_mstatus = 0x300020f3;
    const uint32_t instruction =
        GENERATE_COPY(0U, ecall, wfi, read_mstatus, exit_instruction | 1U << 7,
                      exit_instruction | 9U << 25, VNPU_OPCODE_TENSOR | 127U << 25);
    Rig rig;
    Context context(rig);
    const uint64_t code = upload_code(context, {instruction}).address;
    const vnpu_fault fault = context.run(Commands().dispatch(code));
    CHECK(fault.cause == VNPU_FAULT_ILLEGAL_INSTRUCTION);
    CHECK(fault.detail == instruction);
    CHECK(fault.pc == code);
}

TEST_CASE("a context finds nothing of the last one in registers or scratchpad") {
    Rig rig({.tiles = 1});
    const uint32_t shared_size = 1 << 19;
    const uint64_t last_word = VNPU_TILE_SHARED_BASE + shared_size - 8;
    auto first = std::make_unique<Context>(rig);
    GatedJob(*first).release_and_check();
    first->run(
        Commands().dispatch(first->kernel("store"), {last_word, 42}, {.shared_size = shared_size}));
    SECTION("while the first lives on") {}
    SECTION("which had the same address space") {
        first.reset();
    }

    Context second(rig);
    const Buffer out = second.allocate(4096);
    out.set_word(0, 1);
    second.run(Commands().dispatch(second.kernel("load"), {out.address, last_word},
                                   {.shared_size = shared_size}));
    CHECK(out.word() == 0);

    constexpr uint32_t sp = 2, tp = 4, a0 = 10, load_a0_from_a0 = 0x00053503;
    std::vector<uint32_t> dump{load_a0_from_a0};
    for (uint32_t number = 0; number < 64; ++number) {
        dump.push_back(store_instruction(number >= 32, number % 32, a0, number * 8));
    }
    dump.push_back(exit_instruction);
    std::memset(out.data, 0xff, 4096);
    second.run(Commands().dispatch(upload_code(second, dump).address, {out.address}));
    for (uint32_t number = 0; number < 64; ++number) {
        CAPTURE(number);
        CHECK((out.word(number) == 0) == (number != sp && number != tp && number != a0));
    }
}

TEST_CASE("changed code runs after VNPU_COMMAND_INVALIDATE_CODE") {
    Rig rig({.tiles = 1});
    Context context(rig);
    const Buffer code = upload_code(context, {exit_instruction});
    REQUIRE(context.run(Commands().dispatch(code.address)).cause == VNPU_FAULT_NONE);
    constexpr uint32_t ebreak = 0x00100073;
    const Commands commands = Commands()
                                  .write(code.address, ebreak)
                                  .add(VNPU_COMMAND_INVALIDATE_CODE, vnpu_command_header{})
                                  .dispatch(code.address);
    CHECK(context.run(commands).cause == VNPU_FAULT_BREAKPOINT);
}
