// SPDX-License-Identifier: MIT
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;
using Catch::Matchers::ContainsSubstring;

namespace {

template <typename Message>
uint32_t status_of(Rig& rig, const Message& message) {
    return rig.driver.request(std::as_bytes(std::span(&message, 1))).status;
}

void reboot(Rig& rig, std::initializer_list<Context*> contexts, uint32_t flags) {
    rig.reset();
    rig.driver.boot();
    for (Context* context : contexts) {
        context->space.install();
        context->queue.create(flags);
    }
}

}  // namespace

TEST_CASE("the firmware logs its boot, and the log outlives a reset") {
    Rig rig;
    const std::string first = rig.driver.firmware_log();
    CHECK_THAT(first, ContainsSubstring("is ready"));
    reboot(rig, {}, 0);
    CHECK(rig.driver.firmware_log().starts_with(first));
    CHECK(rig.driver.firmware_log().size() > first.size());
}

TEST_CASE("the firmware halts if its arguments' size is unset, and boots with longer ones") {
    Rig rig;
    for (const uint32_t size : {0U, 23U, ~0U}) {
        rig.reset();
        CHECK_THROWS_WITH(rig.driver.boot(size), ContainsSubstring("did not boot"));
        CHECK_THAT(rig.driver.firmware_log(),
                   ContainsSubstring("boot arguments is " + std::to_string(size)));
    }
    rig.reset();
    rig.driver.boot(sizeof(vnpu_fw_boot_arguments) + 8);
    CHECK(status_of(rig, vnpu_fw_message{VNPU_FW_PING, 0, sizeof(vnpu_fw_message)}) == VNPU_FW_OK);
}

TEST_CASE("a bad request gets a status") {
    Rig rig;
    Context context(rig);
    CHECK(status_of(rig, vnpu_fw_message{99, 0, 16}) == VNPU_FW_UNKNOWN_REQUEST);
    CHECK(status_of(rig, vnpu_fw_message{VNPU_FW_PING, 0, 4000}) == VNPU_FW_INVALID_ARGUMENT);
    for (const uint32_t queue : {9U, ~0U}) {
        CHECK(status_of(rig, vnpu_fw_queue_request{{VNPU_FW_KILL_QUEUE, 0, 24}, queue}) ==
              VNPU_FW_NO_SUCH_QUEUE);
    }

    using Request = vnpu_fw_create_queue;
    const Request taken{.header = {VNPU_FW_CREATE_QUEUE, 0, sizeof(Request)},
                        .queue = context.queue.number(),
                        .space = 1,
                        .ring_entries = 4};
    CHECK(status_of(rig, taken) == VNPU_FW_QUEUE_EXISTS);
    for (const auto& [field, value] : {std::pair{&Request::queue, 256},
                                       {&Request::space, 0},
                                       {&Request::space, 256},
                                       {&Request::priority, 3},
                                       {&Request::flags, 2},
                                       {&Request::ring_entries, 0},
                                       {&Request::ring_entries, 3},
                                       {&Request::reserved, 1}}) {
        Request request = taken;
        request.*field = value;
        CHECK(status_of(rig, request) == VNPU_FW_INVALID_ARGUMENT);
    }
}

TEST_CASE("jobs complete in order as the ring wraps, and an impossible doorbell is ignored") {
    Rig rig;
    Context context(rig);
    const Buffer counter = context.allocate(8);
    rig.board.write(VNPU_REG_DOORBELL(context.queue.number()), sim::Queue::ring_entries + 1);
    REQUIRE(
        eventually([&] { return rig.driver.firmware_log().find("ignored") != std::string::npos; }));

    const Commands add = Commands().dispatch(context.kernel("add_one"), {counter.address});
    const uint64_t address = context.upload(add.bytes).address;
    for (int job = 0; job < 1000; ++job) {
        context.queue.submit(address, add.bytes.size());
        const uint64_t completed = context.queue.completed();
        REQUIRE(counter.word() >= completed);
    }
    CHECK(context.finish(1000).cause == VNPU_FAULT_NONE);
    CHECK(counter.word() == 1000);
}

TEST_CASE("an unmapped address fails the queues of its space and nothing else") {
    Rig rig;
    Context bystander(rig);
    Context context(rig);
    sim::Queue busy(rig.driver, context.space);
    sim::Queue idle(rig.driver, context.space);
    const Buffer mark = context.allocate(8);
    GatedJob patient(bystander, 3, 4);
    const uint64_t earlier = context.submit({});
    const GatedJob sibling(context, 1, 1, 0, &busy);

    const uint64_t guilty = context.submit(Commands().fill(unmapped_address, 8, 0));
    const uint64_t later = context.submit(Commands().write(mark.address, 1));
    CHECK(context.finish(later).cause == VNPU_FAULT_UNMAPPED);
    CHECK(context.finish(earlier).cause == VNPU_FAULT_NONE);
    CHECK(context.queue.status().first_failed == guilty);
    CHECK(context.finish(sibling.number, &busy).queue == context.queue.number());

    sim::Queue newcomer(rig.driver, context.space);
    for (sim::Queue* queue : {&idle, &newcomer}) {
        const uint64_t job = context.submit(Commands().write(mark.address, 1), 0, queue);
        CHECK(context.finish(job, queue).address == unmapped_address);
    }
    CHECK(mark.word() == 0);
    CHECK_THAT(rig.driver.firmware_log(), ContainsSubstring("page fault, address 0x700000000000"));
    patient.release_and_check();
}

TEST_CASE("killing a queue says where its kernel was") {
    Rig rig;
    Context context(rig);
    const GatedJob job(context);
    REQUIRE(context.queue.request(VNPU_FW_KILL_QUEUE) == VNPU_FW_OK);
    REQUIRE(context.queue.completed() == job.number);
    const vnpu_fault fault = context.finish(job.number);
    CHECK(fault.cause == VNPU_FAULT_KILLED);
    CHECK(fault.pc - context.kernel("wait_at_gate") < 512);
}

TEST_CASE("destroying a busy queue leaves the rest of its space working") {
    Rig rig;
    Context context(rig);
    {
        sim::Queue doomed(rig.driver, context.space);
        const GatedJob job(context, 4, 1, 0, &doomed);
    }
    GatedJob(context, 4).release_and_check();
}

TEST_CASE("a suspended job goes on after a reset") {
    Rig rig({.generation = GENERATE(1U, 2U)});
    Context context(rig);
    GatedJob job(context, 5, 256);
    for (int round = 0; round < 3; ++round) {
        REQUIRE(context.queue.request(VNPU_FW_SUSPEND_QUEUE) == VNPU_FW_OK);
        reboot(rig, {&context}, VNPU_FW_QUEUE_RESUME);
    }
    job.release_and_check();
}

TEST_CASE("a queue that was never suspended cannot resume") {
    Rig rig;
    Context context(rig);
    CHECK_THROWS_WITH(reboot(rig, {&context}, VNPU_FW_QUEUE_RESUME), ContainsSubstring("refused"));
}

TEST_CASE("after a reset the interrupted job fails and a waiting one runs") {
    Rig rig;
    Context interrupted(rig);
    Context waiting(rig);
    const GatedJob job(interrupted);
    REQUIRE(rig.inject(VNPU_INJECT_CRASH_FIRMWARE));
    REQUIRE(eventually([&] { return rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED; }));
    const Buffer mark = waiting.allocate(8);
    const uint64_t queued = waiting.submit(Commands().write(mark.address, 7));

    reboot(rig, {&interrupted, &waiting}, 0);
    rig.board.write(VNPU_REG_DOORBELL(waiting.queue.number()), queued);
    CHECK(interrupted.finish(job.number).cause == VNPU_FAULT_RESET);
    CHECK(waiting.finish(queued).cause == VNPU_FAULT_NONE);
    CHECK(mark.word() == 7);
}
