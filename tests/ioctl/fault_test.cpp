// SPDX-License-Identifier: MIT
// Jobs that fault or hang: what their owner learns, and who else notices.
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("an unmapped device address faults its job and nothing else", "[fault]") {
    Context bystander;
    const Gate gate = bystander.gate();
    const Job running = bystander.start(gate);
    const uint64_t resets = bystander.status().reset_count;

    Context context;
    const Buffer buffer = context.allocate(page);
    const uint64_t hole = buffer.address + page;
    struct Case {
        Commands commands;
        uint32_t unit;
        uint32_t access;
    };
    const Case cases[] = {
        {launch("move", {buffer.address, hole}), VNPU_UNIT_TILE, VNPU_ACCESS_READ},
        {launch("move", {hole, buffer.address}), VNPU_UNIT_TILE, VNPU_ACCESS_WRITE},
        {launch("call", {buffer.address, hole}), VNPU_UNIT_TILE, VNPU_ACCESS_EXECUTE},
        {Commands().copy(buffer.address, hole, 8), VNPU_UNIT_COPY, VNPU_ACCESS_READ},
        {Commands().fill(buffer.address, 2 * page, 0), VNPU_UNIT_COPY, VNPU_ACCESS_WRITE},
        {Commands().write(hole, 1), VNPU_UNIT_FIRMWARE, VNPU_ACCESS_WRITE},
        {Commands().call(hole, 8), VNPU_UNIT_FIRMWARE, VNPU_ACCESS_READ},
    };
    const size_t index = GENERATE(0, 1, 2, 3, 4, 5, 6);
    CAPTURE(index);
    const vnpu_fault fault = context.fault_of(cases[index].commands);
    CHECK(fault.cause == VNPU_FAULT_UNMAPPED);
    CHECK(fault.address == hole);
    CHECK(fault.unit == cases[index].unit);
    CHECK(fault.access == cases[index].access);

    gate.open();
    CHECK(bystander.wait(running) == 0);
    CHECK(gate.passed() == 1);
    CHECK(bystander.computes_correctly());
    CHECK(bystander.status().reset_count == resets);
}

DRIVER_TEST("a tile's fault names its command, kernel, instruction and block", "[fault]") {
    Context context;
    const drm_vnpu_submit submit =
        context.prepare(launch("store_in_block", {spare_address, 5}, {.blocks = 9}));
    CHECK(context.wait({context.queue(), context.call(submit).job}) == EFAULT);

    const vnpu_fault fault = context.fault();
    CHECK(fault.command == submit.commands);
    CHECK(fault.entry == entry_of("store_in_block"));
    CHECK(fault.pc > fault.entry);
    CHECK(fault.pc < fault.entry + 64);
    CHECK(fault.block[0] == 5);
}

DRIVER_TEST("an illegal instruction and a bad command are reported as such", "[fault]") {
    constexpr uint64_t ecall = 0x73;
    const vnpu_fault instruction = Context().fault_of(launch("illegal"));
    CHECK(instruction.cause == VNPU_FAULT_ILLEGAL_INSTRUCTION);
    CHECK(instruction.detail == ecall);

    const vnpu_fault command = Context().fault_of(Commands().add(0x7777, vnpu_command_write{}));
    CHECK(command.cause == VNPU_FAULT_BAD_COMMAND);
    CHECK(command.detail == VNPU_COMMAND_ERROR_TYPE);
}

DRIVER_TEST("a fault bans its address space, with all its queues", "[fault]") {
    Context context;
    const Mapping status = context.map_status();
    const Buffer mark = context.allocate(page, in_vram);
    REQUIRE(context.run(Commands().write(mark.address, 1)) == 0);
    const Gate sibling_gate = context.gate();
    const Job sibling = context.start(sibling_gate, {.queue = context.create_queue()});
    const Gate gate = context.gate();
    const Job guilty = context.submit(gate.commands().write(spare_address, 0));
    const Job behind = context.submit(Commands().write(mark.address, 2));
    gate.open();

    CHECK(context.wait(guilty) == EFAULT);
    CHECK(context.wait(behind) == ECANCELED);
    CHECK(context.wait(sibling) == ECANCELED);
    CHECK(context.wait({context.queue(), 1}) == 0);
    CHECK(mark.at() == 1);

    const auto state = context.call(drm_vnpu_vm_state{context.vm()});
    CHECK(state.status == DRM_VNPU_VM_BANNED);
    CHECK(state.queue_id == context.queue());
    CHECK(context.call(drm_vnpu_queue_state{context.queue()}).first_failed == guilty.number);
    CHECK(status.at<vnpu_queue_status>().first_failed == guilty.number);
    CHECK(status.at<vnpu_queue_status>().fault.address == spare_address);
    CHECK(context.attempt(drm_vnpu_submit{sibling.queue}) == ECANCELED);
    CHECK(context.attempt(drm_vnpu_queue_create{context.vm()}) == ECANCELED);
}

DRIVER_TEST("a client carries on in a new address space, with its old buffers", "[fault]") {
    Context context;
    const Buffer buffer = context.allocate(page, in_vram);
    context.fault_of(Commands().write(spare_address, 0));

    const uint32_t vm = context.create_vm();
    const uint32_t queue = context.call(drm_vnpu_queue_create{vm}).queue_id;
    REQUIRE(context.attempt_bind(vm, map_op(buffer.handle, spare_address, page)) == 0);
    const std::vector<std::byte> commands = Commands().write(spare_address + page - 8, 3).bytes;
    std::memcpy(buffer.data(), commands.data(), commands.size());
    const uint64_t job =
        context.call(drm_vnpu_submit{queue, 0, spare_address, commands.size()}).job;
    CHECK(context.wait({queue, job}) == 0);
    CHECK(buffer.at(page - 8) == 3);
}

DRIVER_TEST("an endless kernel ends at its time limit, without a reset", "[fault][hang]") {
    const bool by_default = GENERATE(false, true);
    const Setting limit(module_parameter("job_time_limit_ms"), by_default ? "50" : "100000");
    Context context;
    const uint64_t resets = context.status().reset_count;
    const Gate gate = context.gate();
    CHECK(context.run(gate.commands(), {.time_limit = by_default ? 0ms : 50ms}) == ETIME);

    const vnpu_fault fault = context.fault();
    CHECK(fault.cause == VNPU_FAULT_TIME_LIMIT);
    CHECK(Duration(fault.detail) >= 50ms);
    CHECK(fault.entry == entry_of("wait_at_gate"));
    CHECK(context.status().reset_count == resets);
}

DRIVER_TEST("by default a job is ended when it hangs, and never while it makes progress",
            "[fault][hang]") {
    const Setting hang_limit(module_parameter("job_hang_limit_ms"), "50");
    // These leave the driver a second of patience with a job that the firmware seems to neglect.
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    const Setting timeout(module_parameter("firmware_timeout_ms"), "50");
    Context context;
    CHECK(context.limits().default_time_limit_ns == 0);
    CHECK(context.limits().wall_time_limit_ns == 0);
    const uint64_t resets = context.status().reset_count;
    const uint32_t blocks = 250 * context.properties().tiles;
    CHECK(context.run(launch("spin", {5'000'000}, {.blocks = blocks})) == 0);

    const Gate gate = context.gate();
    CHECK(context.run(gate.commands()) == ETIME);
    CHECK(context.fault().cause == VNPU_FAULT_TIME_LIMIT);
    CHECK(context.fault().hung == 1);
    CHECK(context.status().reset_count == resets);
}

DRIVER_TEST("a run-time limit takes the place of the hang limit", "[fault][hang]") {
    const bool by_default = GENERATE(false, true);
    const Setting hang_limit(module_parameter("job_hang_limit_ms"), "10");
    const Setting limit(module_parameter("job_time_limit_ms"), by_default ? "120000" : "0");
    CHECK(Context().run(launch("spin", {100'000'000}), {.time_limit = by_default ? 0s : 120s}) ==
          0);
}

DRIVER_TEST("the wall-clock limit ends a job that cannot use up its run time", "[fault][hang]") {
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    const Setting limit(module_parameter("job_wall_limit_ms"), "600");
    Context context;
    Context rival;
    const Gate gate = context.gate();
    const Gate rivals_gate = rival.gate();
    const uint32_t rivals_queue = rival.create_queue(DRM_VNPU_PRIORITY_HIGH);

    const Job starved = context.submit(gate.commands());
    rival.submit(rivals_gate.commands(), {.queue = rivals_queue});
    CHECK(context.wait(starved) == ETIME);
    CHECK(context.is_banned());
    CHECK(Duration(context.call(drm_vnpu_queue_state{starved.queue}).compute_ns) < 600ms);
}

DRIVER_TEST("another client's many queues do not use up a job's wall-clock limit",
            "[fault][hang]") {
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    Context context;
    Context hog;
    const Gate gate = context.gate();
    const Gate endless = hog.gate();
    for (int i = 0; i < 16; ++i) {
        hog.submit(endless.commands(), {.queue = hog.create_queue()});
    }

    const Setting limit(module_parameter("job_wall_limit_ms"), "800");
    const Job slowed = context.submit(gate.commands());
    // The same limit ends this later job.
    const Job hang = hog.submit(endless.commands());
    CHECK(hog.wait(hang) == ETIME);
    gate.open();
    CHECK(context.wait(slowed) == 0);
}

DRIVER_TEST("a job is not blamed for time that it spends behind another's hang", "[fault][hang]") {
    Context hog;
    const Gate gate = hog.gate();
    const Fd hang =
        hog.submit_for_fence(gate.commands(hog.properties().tiles),
                             {.queue = hog.create_queue(DRM_VNPU_PRIORITY_HIGH), .time_limit = 1s});
    REQUIRE(gate.is_running());

    Context context;
    const Buffer out = context.allocate(page);
    const Commands commands = launch("generate", {out.address, 0});
    const Job beside = context.submit(
        commands, {.queue = context.create_queue(DRM_VNPU_PRIORITY_LOW), .time_limit = 500ms});
    const Job after = context.submit(
        commands, {.time_limit = 500ms, .waits = {{context.import_sync_file(hang)}}});
    CHECK(fence_result(hang) == ETIME);
    CHECK(context.wait(beside) == 0);
    CHECK(context.wait(after) == 0);
}

}  // namespace vnpu::ioctl_test
