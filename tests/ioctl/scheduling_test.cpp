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
    const uint32_t tiles = context.properties().tiles;
    const Gate gate = context.gate();
    std::vector<Job> jobs;
    for (const uint32_t priority :
         {DRM_VNPU_PRIORITY_LOW, DRM_VNPU_PRIORITY_NORMAL, DRM_VNPU_PRIORITY_HIGH}) {
        jobs.push_back(
            context.submit(gate.commands(tiles),
                           {.queue = context.create_queue(priority), .time_limit = patience}));
    }
    sleep_for(1s);
    gate.open();

    uint64_t lower_share = 0;
    for (const Job& job : jobs) {
        REQUIRE(context.wait(job) == 0);
        const uint64_t share = context.call(drm_vnpu_queue_state{job.queue}).compute_ns;
        CHECK(share > lower_share);
        lower_share = share;
    }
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
