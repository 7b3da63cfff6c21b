// SPDX-License-Identifier: MIT
// How queues share the tiles and the copy engine.
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("blocks that never yield are preempted, and resume intact", "[scheduling]") {
    Context first;
    Context second;
    const uint32_t tiles = first.properties().tiles;
    const uint64_t preemptions = first.counter(VNPU_COUNTER_PREEMPTIONS);
    const Gate gates[] = {first.gate(), second.gate()};
    const Job jobs[] = {first.submit(gates[0].commands(tiles)),
                        second.submit(gates[1].commands(tiles))};
    for (int turn = 0; turn < 10; ++turn) {
        REQUIRE(gates[turn % 2].is_running());
    }
    CHECK(Context().computes_correctly());
    CHECK(first.counter(VNPU_COUNTER_PREEMPTIONS) > preemptions);

    gates[0].open();
    gates[1].open();
    CHECK(first.wait(jobs[0]) == 0);
    CHECK(second.wait(jobs[1]) == 0);
    CHECK(gates[0].passed() == tiles);
    CHECK(gates[1].passed() == tiles);
}

DRIVER_TEST("a higher priority gets more of the tiles, and the lowest still gets some",
            "[scheduling]") {
    Context context;
    const Gate gate = context.gate();
    const auto start = [&](uint32_t priority) {
        const uint32_t queue = context.create_queue(priority);
        context.submit(gate.commands(context.properties().tiles), {.queue = queue});
        return queue;
    };
    const auto used = [&](uint32_t queue) {
        return context.call(drm_vnpu_queue_state{queue}).compute_ns;
    };
    // Lowest first, so that a head start cannot pass for a larger share.
    const uint32_t low = start(DRM_VNPU_PRIORITY_LOW);
    const uint32_t normal = start(DRM_VNPU_PRIORITY_NORMAL);
    const uint32_t high = start(DRM_VNPU_PRIORITY_HIGH);
    const uint64_t low_before = used(low);
    const uint64_t normal_before = used(normal);

    CHECK(eventually([&] {
        const uint64_t low_share = used(low) - low_before;
        const uint64_t normal_share = used(normal) - normal_before;
        return Duration(low_share) > 10ms && normal_share > 3 * low_share &&
               used(high) > 3 * normal_share;
    }));
}

DRIVER_TEST("a low-priority job finishes beside an endless high-priority one", "[scheduling]") {
    Context context;
    const Gate gate = context.gate();
    const Job endless = context.submit(gate.commands(context.properties().tiles),
                                       {.queue = context.create_queue(DRM_VNPU_PRIORITY_HIGH)});
    REQUIRE(gate.is_running());
    const Buffer out = context.allocate(page);
    CHECK(context.run(launch("generate", {out.address, 3}),
                      {.queue = context.create_queue(DRM_VNPU_PRIORITY_LOW)}) == 0);
    CHECK(out.at() == generated(3, 0));
    CHECK_FALSE(context.is_done(endless));
}

DRIVER_TEST("the copy engine runs beside the tiles, without preempting them", "[scheduling]") {
    Context context;
    const Gate gate = context.gate();
    const Buffer ones = context.allocate(page);
    ones.fill(1);
    const uint32_t copier = context.create_queue();
    const Job kernel = context.submit(gate.commands(context.properties().tiles));
    REQUIRE(gate.is_running());
    const uint64_t preemptions = context.counter(VNPU_COUNTER_PREEMPTIONS);

    // The copy is what opens the gate.
    CHECK(context.run(Commands().copy(gate.address(), ones.address, sizeof(GateState::open)),
                      {.queue = copier}) == 0);
    CHECK(context.wait(kernel) == 0);
    CHECK(context.counter(VNPU_COUNTER_PREEMPTIONS) == preemptions);
}

}  // namespace vnpu::ioctl_test
