// SPDX-License-Identifier: MIT
#include <catch2/catch_test_macros.hpp>

#include "core/control/thermal.h"
#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

vnpu_fw_message ping(Rig& rig, uint32_t id = 0) {
    const vnpu_fw_message request{VNPU_FW_PING, id, sizeof(request)};
    return rig.driver.request(std::as_bytes(std::span(&request, 1)));
}

}  // namespace

TEST_CASE("interrupts are dropped and duplicated as often as asked") {
    Rig rig;
    Context context(rig);
    // A reply follows the interrupts of the jobs that came before it.
    const auto interrupts_of_a_job = [&](vnpu_injection kind, uint64_t count) {
        ping(rig);
        rig.set_paused(true);
        const uint64_t before = rig.board.interrupt_count(VNPU_INTERRUPT_JOB);
        REQUIRE(rig.inject(kind, count));
        const uint64_t job = context.submit({});
        rig.set_paused(false);
        REQUIRE(eventually([&] { return context.queue.completed() == job; }));
        ping(rig);
        return rig.board.interrupt_count(VNPU_INTERRUPT_JOB) - before;
    };
    CHECK(interrupts_of_a_job(VNPU_INJECT_DROP_INTERRUPT, 1) == 0);
    CHECK(interrupts_of_a_job(VNPU_INJECT_DUPLICATE_INTERRUPT, 1) == 2);
    CHECK(interrupts_of_a_job(VNPU_INJECT_DROP_INTERRUPT, 0) == 1);
}

TEST_CASE("a stalled firmware answers only after the stall") {
    Rig rig;
    const uint64_t start = rig.board.read(VNPU_REG_TIME);
    rig.board.as_owner([](vnpu_device* device) {
        vnpu_device_set_paused(device, true);
        CHECK(vnpu_device_inject(device, VNPU_INJECT_STALL_FIRMWARE, 50));
        vnpu_device_set_paused(device, false);
    });
    CHECK(ping(rig).status == VNPU_FW_OK);
    CHECK(rig.board.read(VNPU_REG_TIME) - start >= 50'000'000);
}

TEST_CASE("an injected crash halts the control core and interrupts the host") {
    Rig rig;
    REQUIRE(rig.inject(VNPU_INJECT_CRASH_FIRMWARE));
    REQUIRE(eventually([&] { return rig.board.interrupt_count(VNPU_INTERRUPT_STATE) == 2; }));
    CHECK(rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED);
    CHECK(rig.board.read(VNPU_REG_HALT_CAUSE) == VNPU_FAULT_INJECTED);
}

TEST_CASE("one word of one reply is corrupted") {
    Rig rig;
    REQUIRE(rig.inject(VNPU_INJECT_CORRUPT_REPLY, uint64_t{1} << 32 | 99));
    const vnpu_fw_message reply = ping(rig, 7);
    CHECK(reply.id == 99);
    CHECK(reply.type == VNPU_FW_PING);
    CHECK(ping(rig, 7).id == 7);
}

TEST_CASE("a stray write to an address that is not mapped halts the control core") {
    Rig rig;
    constexpr uint64_t address = uint64_t{1} << 38;
    REQUIRE(rig.inject(VNPU_INJECT_STRAY_WRITE, address));
    REQUIRE(eventually([&] { return rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED; }));
    CHECK(rig.board.read(VNPU_REG_HALT_ADDRESS) == address);
}

TEST_CASE("a failed DMA faults the job that reaches system memory") {
    Rig rig;
    Context context(rig);
    const uint64_t system = context.allocate_scattered(8);
    REQUIRE(context.run(Commands().fill(system, 8, 1)).cause == VNPU_FAULT_NONE);
    REQUIRE(rig.inject(VNPU_INJECT_FAIL_DMA, 1));
    check_device_works(rig);
    CHECK(context.run(Commands().fill(system, 8, 1)).cause == VNPU_FAULT_DMA);
}

TEST_CASE("an injection that makes no sense is refused") {
    Rig rig;
    CHECK_FALSE(rig.inject(static_cast<vnpu_injection>(0)));
    CHECK_FALSE(rig.inject(VNPU_INJECT_CORRUPT_REPLY, uint64_t{32} << 32));
    CHECK_FALSE(rig.inject(VNPU_INJECT_STRAY_WRITE, 4));
    CHECK_FALSE(rig.inject(VNPU_INJECT_OVERHEAT, 201));
    CHECK_FALSE(rig.inject(VNPU_INJECT_STALL_FIRMWARE, ~0ULL));
}

TEST_CASE("temperature follows load, and settles below the throttle point") {
    constexpr uint64_t second = 1'000'000'000;
    core::Thermal thermal(4, 0);
    CHECK(thermal.read(second).millidegrees == 35'000);

    thermal.add_busy_time(2 * second);
    const auto half_load = thermal.read(2 * second);
    CHECK(half_load.microwatts == 27'500'000);
    CHECK(half_load.millidegrees / 1000 == 43);  // 35 + 22.5 * (1 - exp(-1 / 2))

    thermal.add_busy_time(400 * second);
    CHECK(thermal.read(102 * second).millidegrees == 80'000);
    CHECK(thermal.read(202 * second).millidegrees == 35'000);
}

TEST_CASE("the firmware throttles a hot chip, which still computes") {
    Rig rig;
    const uint64_t nominal = rig.board.read(VNPU_REG_NOMINAL_CLOCK);
    REQUIRE(rig.inject(VNPU_INJECT_OVERHEAT, 80));
    REQUIRE(eventually([&] { return rig.board.read(VNPU_REG_CLOCK) == nominal / 10; }));
    {
        Context context(rig);
        GatedJob job(context, 2);
        const uint64_t idle_power = 5'000'000;
        CHECK(eventually([&] { return rig.board.read(VNPU_REG_POWER) > idle_power; }));
        check_device_works(rig);
        job.release_and_check();
    }
    REQUIRE(rig.inject(VNPU_INJECT_OVERHEAT, 0));
    CHECK(eventually([&] { return rig.board.read(VNPU_REG_CLOCK) == nominal; }));
}
