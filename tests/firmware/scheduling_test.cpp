// SPDX-License-Identifier: MIT
#include <list>
#include <utility>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

constexpr uint64_t millisecond = 1'000'000;
constexpr uint64_t hang_limit = 60 * millisecond;

uint64_t compute_time(const Context& context) {
    return __atomic_load_n(&context.queue.status().compute_ns, __ATOMIC_ACQUIRE);
}

// Lists that call each other, and come to 32^7 commands that need no engine.
Commands endless_calls(Context& context) {
    Commands commands = Commands().add(VNPU_COMMAND_NOP, vnpu_command_header{});
    for (int depth = 0; depth < VNPU_MAX_CALL_DEPTH; ++depth) {
        const uint64_t address = context.upload(commands.bytes).address;
        const uint64_t size = std::exchange(commands, {}).bytes.size();
        for (int call = 0; call < 32; ++call) {
            commands.call(address, size);
        }
    }
    return commands;
}

}  // namespace

TEST_CASE("blocks that never end are preempted, and keep their registers and scratchpad") {
    const auto [tiles, threads] = GENERATE(table<unsigned, unsigned>({{1, 1}, {2, 2}, {5, 2}}));
    Rig rig({.tiles = tiles, .threads = threads});
    std::list<Context> contexts;
    std::list<GatedJob> jobs;
    for (const uint32_t block_threads : {1, 7, 256}) {
        jobs.emplace_back(contexts.emplace_back(rig), 9, block_threads);
    }
    REQUIRE(eventually(
        [&] { return rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_PREEMPTIONS)) > 20; }));
    for (GatedJob& job : jobs) {
        job.release_and_check();
    }
}

TEST_CASE("a grid that is preempted between blocks runs each block once") {
    Rig rig;
    Context hog(rig);
    GatedJob rival(hog);
    Context context(rig);
    const Buffer counter = context.allocate(8);
    const uint64_t before = rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_PREEMPTIONS));
    const Launch launch{.grid = {1000, 500, 1}};
    REQUIRE(context.run(Commands().dispatch(context.kernel("add_one"), {counter.address}, launch))
                .cause == VNPU_FAULT_NONE);
    CHECK(counter.word() == 500'000);
    CHECK(rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_PREEMPTIONS)) > before);
    rival.release_and_check();
}

TEST_CASE("a high priority gets most of the engine, and a low one still gets some") {
    Rig rig;
    Context low(rig, VNPU_FW_PRIORITY_LOW);
    Context high(rig, VNPU_FW_PRIORITY_HIGH);
    GatedJob high_job(high, 2);
    GatedJob low_job(low, 2);
    const uint64_t low_before = compute_time(low);
    REQUIRE(eventually([&] { return compute_time(low) > low_before; }));
    CHECK(eventually([&] { return compute_time(high) > 16 * compute_time(low); }));
    high_job.release_and_check();
    low_job.release_and_check();
}

TEST_CASE("the copy engine works while a kernel holds the tiles") {
    Rig rig({.threads = GENERATE(1U, 2U)});
    Context context(rig);
    GatedJob job(context, 2);
    sim::Queue copier(rig.driver, context.space);
    const Buffer data = context.allocate(16 << 20);
    context.finish(context.submit(Commands().fill(data.address, 16 << 20, 3), 0, &copier), &copier);
    CHECK(data.word((2 << 20) - 1) == 3);
    CHECK(rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_PREEMPTIONS)) == 0);
    job.release_and_check();
}

TEST_CASE("a copy that never ends gives way to another, and meets its time limit") {
    Rig rig;
    Context hog(rig);
    const Buffer row = hog.allocate(4096);
    const vnpu_command_copy endless{{}, row.address, row.address + 2048, 2048, ~0U, 16};
    hog.submit(Commands().add(VNPU_COMMAND_COPY, endless));

    Context context(rig);
    const Buffer data = context.allocate(64 << 20);
    REQUIRE(context.run(Commands().fill(data.address, 64 << 20, 5)).cause == VNPU_FAULT_NONE);
    CHECK(std::count(data.words(), data.words() + (8 << 20), 5) == 8 << 20);
    REQUIRE(data.address == row.address);
    const vnpu_fault fault =
        context.finish(context.submit(Commands().add(VNPU_COMMAND_COPY, endless), 5 * millisecond));
    CHECK(fault.cause == VNPU_FAULT_TIME_LIMIT);
}

TEST_CASE("a job past its time limit fails, and says where it was") {
    Rig rig;
    Context context(rig);
    const GatedJob job(context, 1, 1, 300 * millisecond);
    const vnpu_fault fault = context.finish(job.number);
    CHECK(fault.cause == VNPU_FAULT_TIME_LIMIT);
    CHECK(fault.detail > 300 * millisecond);
    CHECK(fault.entry == context.kernel("wait_at_gate"));
    CHECK(fault.pc - fault.entry < 512);
    check_device_works(rig);
}

TEST_CASE("endless commands that need no engine hold up nobody, and meet the time limit") {
    Rig rig;
    Context unlimited(rig);
    unlimited.submit(endless_calls(unlimited));
    check_device_works(rig);

    Context limited(rig);
    CHECK(limited.finish(limited.submit(endless_calls(limited), 10 * millisecond)).cause ==
          VNPU_FAULT_TIME_LIMIT);
}

TEST_CASE("a job that makes progress outlasts its hang limit, but not a run-time limit") {
    constexpr uint64_t steps = 120;
    constexpr uint64_t dwell = 2 * millisecond;
    const std::string progress = GENERATE("commands", "blocks", "tensor_walk", "scalar_walk");
    CAPTURE(progress);
    Rig rig;
    Context context(rig);
    const uint64_t pages = context.allocate(steps * VNPU_PAGE_SIZE).address;
    Commands commands;
    if (progress == "commands") {
        for (uint64_t step = 0; step < steps; ++step) {
            commands.dispatch(context.kernel("scalar_walk"), {pages, 1, 1, dwell});
        }
    } else if (progress == "blocks") {
        commands.dispatch(context.kernel("scalar_walk"), {pages, 1, 2 * steps, dwell},
                          {.grid = {2 * steps, 1, 1}});
    } else {
        commands.dispatch(context.kernel(progress), {pages, steps, steps, dwell});
    }

    CHECK(context.finish(context.submit(commands, VNPU_FW_HANG_LIMIT | hang_limit)).cause ==
          VNPU_FAULT_NONE);
    CHECK(compute_time(context) > 3 * hang_limit);

    const vnpu_fault fault = context.finish(context.submit(commands, hang_limit));
    CHECK(fault.cause == VNPU_FAULT_TIME_LIMIT);
    CHECK(fault.hung == 0);
}

TEST_CASE("a kernel that goes round and round the same memory meets its hang limit") {
    const char* kernel = GENERATE("tensor_walk", "scalar_walk");
    const bool preempted = GENERATE(false, true);
    CAPTURE(kernel, preempted);
    constexpr uint64_t pages = 16;
    Rig rig;
    Context rival(rig);
    if (preempted) {
        rival.count_forever(rival.allocate(8));
    }
    Context context(rig);
    const Commands commands = Commands().dispatch(
        context.kernel(kernel), {context.allocate(pages * VNPU_PAGE_SIZE).address, pages, ~0UL, 0},
        {.grid = {2, 1, 1}});
    const vnpu_fault fault =
        context.finish(context.submit(commands, VNPU_FW_HANG_LIMIT | hang_limit));
    CHECK(fault.cause == VNPU_FAULT_TIME_LIMIT);
    CHECK(fault.hung == 1);
    CHECK(fault.detail > hang_limit);
    CHECK(fault.entry == context.kernel(kernel));
}

TEST_CASE("time in which the device stands still does not count against a job") {
    constexpr uint64_t limit = 800 * millisecond;
    Rig rig;
    Context context(rig);
    GatedJob job(context, 1, 1, limit);
    rig.set_paused(true);
    std::this_thread::sleep_for(std::chrono::nanoseconds(limit));
    rig.set_paused(false);
    REQUIRE(eventually([&] { return compute_time(context) > limit; }));
    job.release_and_check();
}

TEST_CASE("time spent waiting for another's hang does not count against a job") {
    Rig rig;
    Context victim(rig, VNPU_FW_PRIORITY_LOW);
    Context hog(rig, VNPU_FW_PRIORITY_HIGH);
    constexpr uint64_t limit = 600 * millisecond;
    GatedJob patient(victim, 1, 1, limit);
    const GatedJob hang(hog, 2, 1, 2 * limit);
    CHECK(hog.finish(hang.number).cause == VNPU_FAULT_TIME_LIMIT);
    patient.release_and_check();
}

TEST_CASE("all 256 queues can be busy at once") {
    Rig rig({.tiles = 1});
    Context context(rig);
    const Buffer counter = context.allocate(8);
    Commands commands;
    for (int dispatch = 0; dispatch < 10; ++dispatch) {
        commands.dispatch(context.kernel("add_one"), {counter.address});
    }
    std::list<sim::Queue> queues;
    while (queues.size() < VNPU_QUEUE_COUNT - 1) {
        queues.emplace_back(rig.driver, context.space, queues.size() % 3);
    }
    rig.set_paused(true);
    for (sim::Queue& queue : queues) {
        context.submit(commands, 0, &queue);
    }
    const uint64_t job = context.submit(commands);
    rig.set_paused(false);
    for (sim::Queue& queue : queues) {
        context.finish(job, &queue);
    }
    context.finish(job);
    CHECK(counter.word() == uint64_t{10} * VNPU_QUEUE_COUNT);
}
