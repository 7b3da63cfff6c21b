// SPDX-License-Identifier: MIT
#include <random>

#include <catch2/catch_test_macros.hpp>

#include <vnpu/hw/isa.h>
#include <vnpu/hw/trace.h>

#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;

TEST_CASE("commands run in order across the engines") {
    Rig rig;
    Context context(rig);
    const Buffer data = context.allocate(4096);
    const uint64_t before = rig.board.read(VNPU_REG_TIME);
    Commands commands;
    commands.timestamp(data.address + 4000).write(data.address, 1000);
    for (uint64_t word = 0; word < 200; ++word) {
        commands.dispatch(context.kernel("add_one"), {data.address + word * 8}, {.grid = {3, 1, 1}})
            .add(VNPU_COMMAND_NOP, std::array<uint64_t, 3>{0, ~0ULL, ~0ULL})
            .copy(data.address + word * 8 + 8, data.address + word * 8, 8);
    }
    REQUIRE(context.run(commands.timestamp(data.address + 4008)).cause == VNPU_FAULT_NONE);
    CHECK(data.word(200) == 1600);
    CHECK(before <= data.word(500));
    CHECK(data.word(500) < data.word(501));
    CHECK(data.word(501) <= rig.board.read(VNPU_REG_TIME));
    CHECK(context.queue.status().compute_ns > 0);
    CHECK(context.queue.status().copy_ns > 0);
}

TEST_CASE("a trace holds the commands that fit it, with the device's counters") {
    Rig rig;
    Context context(rig);
    const Buffer data = context.allocate(4096);
    const Buffer trace = context.allocate(4096);
    constexpr size_t first = sizeof(vnpu_job_trace), head = sizeof(vnpu_command_trace_record);
    constexpr size_t room = first + 2 * head + sizeof(vnpu_tile_trace) + head;
    Commands commands;
    commands.trace(trace.address, room).fill(data.address, 100, 0);
    for (int launch = 0; launch < 2; ++launch) {
        commands.dispatch(context.kernel("tensor_fill"), {data.address, 64, 5});
    }
    REQUIRE(context.run(commands.fill(data.address, 8, 0)).cause == VNPU_FAULT_NONE);

    const auto& job = *reinterpret_cast<vnpu_job_trace*>(trace.data);
    const auto* records = reinterpret_cast<vnpu_command_trace_record*>(trace.data + first);
    const auto& tile = *reinterpret_cast<vnpu_tile_trace*>(trace.data + first + 2 * head);
    CHECK(job.size == room - first - head);
    CHECK(job.lost == 2);
    CHECK(records[0].type == VNPU_COMMAND_FILL);
    CHECK(records[0].progress == 100);
    CHECK(job.start_time <= records[0].start_time);
    CHECK(records[0].end_time <= records[1].start_time);
    CHECK(records[1].end_time <= job.end_time);
    CHECK(records[1].tiles == 1);
    CHECK(2 * tile.instructions ==
          rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_TILE_INSTRUCTIONS)));
    CHECK(2 * tile.tensor_bytes == rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_TENSOR_BYTES)));

    trace.set_word(0, 0);
    context.run(Commands().fill(data.address, 8, 0));
    CHECK(trace.word(0) == 0);
    CHECK(context.run(Commands().trace(trace.address, first - 1)).detail ==
          VNPU_COMMAND_ERROR_RANGE);
    Context other(rig);
    CHECK(other.run(Commands().trace(0x1000, first)).cause == VNPU_FAULT_UNMAPPED);
}

TEST_CASE("a called list sees the push constants of each replay") {
    Rig rig;
    Context context(rig);
    const Buffer out = context.allocate(8);
    const Commands list =
        Commands().dispatch(context.kernel("load"), {out.address, VNPU_TILE_CONSTANTS_BASE + 248});
    const uint64_t address = context.upload(list.bytes).address;
    for (const uint64_t value : {5, 6}) {
        context.run(Commands().set_constants(248, std::as_bytes(std::span(&value, 1))));
        context.run(Commands().call(address, list.bytes.size()));
        CHECK(out.word() == value);
    }

    sim::Queue other(rig.driver, context.space);
    context.finish(context.submit(list, 0, &other), &other);
    CHECK(out.word() == 0);
}

TEST_CASE("an indirect dispatch takes the grid that an earlier command wrote") {
    Rig rig;
    Context context(rig);
    const Buffer grid = context.allocate(16);
    const Buffer counter = context.allocate(8);
    const Launch launch{.indirect = grid.address};
    const Commands commands = Commands()
                                  .dispatch(context.kernel("add_one"), {counter.address}, launch)
                                  .write(grid.address, uint64_t{3} << 32 | 5)
                                  .write(grid.address + 8, 2)
                                  .dispatch(context.kernel("add_one"), {counter.address}, launch);
    REQUIRE(context.run(commands).cause == VNPU_FAULT_NONE);
    CHECK(counter.word() == 30);
}

TEST_CASE("an invalid command is reported with its address, and nothing after it runs") {
    Rig rig;
    const auto check = [&](const char* what, vnpu_command_error error, const Commands& bad) {
        INFO(what);
        Context context(rig);
        const Buffer marks = context.allocate(16);
        Commands commands = Commands().write(marks.address, 1);
        commands.bytes.insert(commands.bytes.end(), bad.bytes.begin(), bad.bytes.end());
        const vnpu_fault fault = context.run(commands.write(marks.address + 8, 1));
        CHECK(fault.cause == VNPU_FAULT_BAD_COMMAND);
        CHECK(fault.detail == error);
        CHECK(fault.command % VNPU_PAGE_SIZE == sizeof(vnpu_command_write));
        CHECK(marks.word(0) == 1);
        CHECK(marks.word(1) == 0);
    };
    const auto header = [](const vnpu_command_header& value) {
        const auto bytes = std::as_bytes(std::span(&value, 1));
        return Commands{{bytes.begin(), bytes.end()}};
    };
    const auto launch = [](const Launch& value) { return Commands().dispatch(0, {}, value); };
    const std::array<std::byte, 16> constants{};

    check("zeros", VNPU_COMMAND_ERROR_TYPE, header({}));
    check("unknown", VNPU_COMMAND_ERROR_TYPE, header({999, 0, 8}));
    check("reserved", VNPU_COMMAND_ERROR_RESERVED, header({VNPU_COMMAND_NOP, 1, 8}));
    check("no size", VNPU_COMMAND_ERROR_SIZE, header({VNPU_COMMAND_NOP, 0, 0}));
    check("odd size", VNPU_COMMAND_ERROR_SIZE, header({VNPU_COMMAND_NOP, 0, 12}));
    check("past the list", VNPU_COMMAND_ERROR_SIZE, header({VNPU_COMMAND_NOP, 0, 40}));
    check("short", VNPU_COMMAND_ERROR_SIZE, header({VNPU_COMMAND_DISPATCH, 0, 16}));
    check("arguments", VNPU_COMMAND_ERROR_SIZE, Commands().dispatch(0, std::vector<uint64_t>(513)));
    check("entry", VNPU_COMMAND_ERROR_ALIGNMENT, Commands().dispatch(2));
    check("stack", VNPU_COMMAND_ERROR_ALIGNMENT, launch({.stack_size = 8}));
    check("write", VNPU_COMMAND_ERROR_ALIGNMENT, Commands().write(4, 0));
    check("no threads", VNPU_COMMAND_ERROR_BLOCK, launch({.block = {1, 0, 1}}));
    check("257 threads", VNPU_COMMAND_ERROR_BLOCK, launch({.block = {257, 1, 1}}));
    check("threads wrap", VNPU_COMMAND_ERROR_BLOCK, launch({.block = {1U << 31, 1U << 31, 4}}));
    check("scratchpad", VNPU_COMMAND_ERROR_SCRATCHPAD,
          launch({.shared_size = VNPU_GEN2_SCRATCHPAD_SIZE}));
    check("stacks wrap", VNPU_COMMAND_ERROR_SCRATCHPAD,
          launch({.block = {256, 1, 1}, .stack_size = 1 << 24}));
    check("grid", VNPU_COMMAND_ERROR_RANGE, launch({.grid = {~0U, ~0U, ~0U}}));
    check("copy", VNPU_COMMAND_ERROR_RANGE, Commands().copy(0, 0, ~0ULL));
    check("fill", VNPU_COMMAND_ERROR_RANGE, Commands().fill(0, uint64_t{1} << 48, 0));
    check("constants", VNPU_COMMAND_ERROR_RANGE, Commands().set_constants(~0U - 7, constants));
    check_device_works(rig);
}

TEST_CASE("a list that calls itself, or lies in unmapped memory, faults") {
    Rig rig;
    Context context(rig);
    SECTION("recursion") {
        const Buffer list = context.allocate(sizeof(vnpu_command_call));
        const Commands call = Commands().call(list.address, sizeof(vnpu_command_call));
        std::copy(call.bytes.begin(), call.bytes.end(), list.data);
        CHECK(context.run(call).detail == VNPU_COMMAND_ERROR_CALL_DEPTH);
    }
    SECTION("unmapped") {
        const vnpu_fault fault = context.finish(context.queue.submit(unmapped_address, 8));
        CHECK(fault.cause == VNPU_FAULT_UNMAPPED);
        CHECK(fault.unit == VNPU_UNIT_FIRMWARE);
        CHECK(fault.address == unmapped_address);
    }
}

TEST_CASE("mutated command streams never stop the firmware or touch a bystander") {
    Rig rig;
    Context bystander(rig);
    GatedJob patient(bystander);
    std::mt19937_64 random(3);
    int faults = 0;
    for (int round = 0; round < 60; ++round) {
        Context context(rig, VNPU_FW_PRIORITY_HIGH);
        const Buffer data = context.allocate(4096);
        Commands commands = Commands()
                                .fill(data.address, 100, 1)
                                .dispatch(context.kernel("add_one"), {data.address})
                                .set_constants(8, std::span(data.data, 20))
                                .copy(data.address + 200, data.address, 100)
                                .timestamp(data.address);
        commands.bytes[random() % commands.bytes.size()] ^=
            static_cast<std::byte>(1 << random() % 8);
        faults += context.finish(context.submit(commands, 20'000'000)).cause != VNPU_FAULT_NONE;
    }
    CHECK(faults > 10);
    patient.release_and_check();
}
