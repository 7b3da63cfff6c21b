// SPDX-License-Identifier: MIT
// Queues, their state and their status pages.
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("the queue ioctls refuse unknown ids, flags and padding", "[queue]") {
    const Context context;
    const uint32_t vm = context.vm();
    const uint32_t queue = context.queue();
    using Create = drm_vnpu_queue_create;
    for (unsigned bit = 0; bit < 32; ++bit) {
        CHECK(context.attempt(Create{.vm_id = vm, .flags = 1U << bit}) == EINVAL);
        CHECK(context.attempt(drm_vnpu_queue_wait{.queue_id = queue, .flags = 1U << bit}) ==
              EINVAL);
    }
    CHECK(context.attempt(Create{.vm_id = vm, .priority = DRM_VNPU_PRIORITY_HIGH + 1}) == EINVAL);
    CHECK(context.attempt(Create{.vm_id = vm, .priority = ~0U}) == EINVAL);
    CHECK(context.attempt(Create{.vm_id = vm, .pad = 1}) == EINVAL);
    CHECK(context.attempt(drm_vnpu_queue_destroy{.queue_id = queue, .pad = 1}) == EINVAL);
    CHECK(context.attempt(drm_vnpu_queue_state{.queue_id = queue, .pad = 1}) == EINVAL);
    CHECK(context.attempt(drm_vnpu_queue_wait{.queue_id = queue, .pad = 1}) == EINVAL);
    CHECK(context.attempt(Create{.vm_id = 0}) == ENOENT);
    CHECK(context.attempt(Create{.vm_id = no_such_id}) == ENOENT);

    context.call(drm_vnpu_queue_destroy{queue});
    for (const uint32_t unknown : {queue, 0U, no_such_id, ~0U}) {
        CHECK(context.attempt(drm_vnpu_queue_destroy{unknown}) == ENOENT);
        CHECK(context.attempt(drm_vnpu_queue_state{unknown}) == ENOENT);
        CHECK(context.attempt(drm_vnpu_queue_wait{unknown}) == ENOENT);
        CHECK(context.attempt(drm_vnpu_submit{unknown}) == ENOENT);
    }
}

DRIVER_TEST("only a privileged client gets the high priority", "[queue]") {
    const auto check_priorities = [](uint32_t allowed) {
        const Context context;
        expect(context.limits().priority_mask == allowed, "another priority_mask");
        for (uint32_t priority = 0; priority <= DRM_VNPU_PRIORITY_HIGH; ++priority) {
            const Errno error = context.attempt(drm_vnpu_queue_create{context.vm(), 0, priority});
            expect(error == ((allowed >> priority & 1) != 0 ? 0 : EACCES), "the mask to be obeyed");
        }
    };
    CHECK(Child(User::root, [&] { check_priorities(0b111); }).outcome() == "ok");
    CHECK(Child(User::first, [&] { check_priorities(0b011); }).outcome() == "ok");
}

DRIVER_TEST("a client gets its share of queues, all of which work, and no more", "[queue][limit]") {
    Context context;
    const Buffer marks = context.allocate(page);
    std::vector<Job> jobs;
    for (uint64_t i = 1; i < context.limits().max_queues; ++i) {
        jobs.push_back(context.submit(launch("generate", {marks.address + 8 * i, i}),
                                      {.queue = context.create_queue()}));
    }
    CHECK(context.attempt(drm_vnpu_queue_create{context.vm()}) == ENOSPC);
    CHECK(Context().computes_correctly());
    for (uint64_t i = 1; i <= jobs.size(); ++i) {
        REQUIRE(context.wait(jobs[i - 1]) == 0);
        REQUIRE(marks.at(8 * i) == generated(i, 0));
    }
    context.call(drm_vnpu_queue_destroy{context.queue()});
    CHECK(context.attempt(drm_vnpu_queue_create{context.vm()}) == 0);
}

DRIVER_TEST("a device that is out of queues says ENOSPC, and recovers", "[queue][limit]") {
    std::vector<Client> clients;
    uint32_t count = 0;
    Errno error;
    while (error == 0 && count <= VNPU_QUEUE_COUNT) {
        const uint32_t vm = clients.emplace_back().create_vm();
        for (uint32_t i = 0; i < clients.back().limits().max_queues && error == 0; ++i, ++count) {
            error = clients.back().attempt(drm_vnpu_queue_create{vm});
        }
    }
    CHECK(error == ENOSPC);
    clients.erase(clients.begin());
    CHECK(Context().computes_correctly());
}

DRIVER_TEST("the state and the status page follow a queue's jobs", "[queue]") {
    Context context;
    const Mapping mapping = context.map_status();
    const volatile auto& status = mapping.at<vnpu_queue_status>();
    const auto state = [&] { return context.call(drm_vnpu_queue_state{context.queue()}); };
    CHECK(mapping.is_filled_with(0));

    REQUIRE(context.computes_correctly());
    const Gate gate = context.gate();
    context.start(gate);
    const Job last = context.submit({});
    CHECK(state().submitted == 3);
    CHECK(state().completed == 1);
    CHECK(status.started == 2);
    CHECK(status.completed == 1);

    gate.open();
    REQUIRE(context.wait(last) == 0);
    CHECK(state().completed == 3);
    CHECK(state().first_failed == 0);
    CHECK(state().compute_ns > 0);
    CHECK(state().copy_ns > 0);
    CHECK(status.completed == 3);
}

DRIVER_TEST("a status page can only be read, and only by its client", "[queue][mmap]") {
    const Client client;
    const uint64_t offset = client.call(drm_vnpu_queue_create{client.create_vm()}).status_offset;
    CHECK(Mapping::attempt(client.fd(), offset, page, PROT_READ | PROT_WRITE) != 0);
    CHECK(Mapping::attempt(client.fd(), offset, 2 * page, PROT_READ) == EINVAL);
    CHECK(Mapping::attempt(Client().fd(), offset, page, PROT_READ) == EACCES);

    const Mapping status(client.fd(), offset, page, PROT_READ);
    CHECK(Errno::of(mprotect(status.data(), page, PROT_READ | PROT_WRITE)) == EACCES);
}

DRIVER_TEST("QUEUE_WAIT keeps to its deadline, and to jobs that exist", "[queue]") {
    Context context;
    const Gate gate = context.gate();
    const Job job = context.start(gate);
    const auto wait = [&](uint64_t number, int64_t deadline) {
        return context.attempt(drm_vnpu_queue_wait{job.queue, 0, number, deadline});
    };
    CHECK(wait(0, 0) == 0);
    CHECK(wait(job.number + 1, INT64_MAX) == EINVAL);
    CHECK(wait(~uint64_t{0}, INT64_MAX) == EINVAL);
    CHECK(wait(job.number, 0) == ETIME);
    CHECK(wait(job.number, INT64_MIN) == ETIME);
    const int64_t deadline = deadline_after(20ms);
    CHECK(wait(job.number, deadline) == ETIME);
    CHECK(now_ns() >= deadline);

    gate.open();
    CHECK(wait(job.number, INT64_MAX) == 0);
    CHECK(wait(job.number, 0) == 0);
}

DRIVER_TEST("destroying a queue cancels its jobs, and spares its neighbours", "[queue]") {
    Context context;
    const Mapping mapping = context.map_status();
    const Gate doomed = context.gate();
    const Gate spared = context.gate();
    const Job neighbour = context.start(spared, {.queue = context.create_queue()});
    const Fd running = context.submit_for_fence(doomed.commands());
    const Fd queued = context.submit_for_fence({});
    REQUIRE(doomed.is_running());

    context.call(drm_vnpu_queue_destroy{context.queue()});
    const uint64_t laps = doomed.laps();
    CHECK(fence_result(running) == ECANCELED);
    CHECK(fence_result(queued) == ECANCELED);
    CHECK(mapping.at<vnpu_queue_status>().completed == 2);
    CHECK(mapping.at<vnpu_queue_status>().first_failed == 1);

    CHECK(spared.is_running());
    spared.open();
    CHECK(context.wait(neighbour) == 0);
    CHECK(spared.passed() == 1);
    CHECK(doomed.laps() == laps);
    CHECK_FALSE(context.is_banned());
}

DRIVER_TEST("closing the file with jobs in flight signals their fences", "[queue]") {
    Context other;
    const Gate others_gate = other.gate();
    const Fd never = other.submit_for_fence(others_gate.commands());
    std::vector<Fd> fences;
    {
        Context context;
        const Gate gate = context.gate();
        fences.push_back(context.submit_for_fence(gate.commands()));
        fences.push_back(context.submit_for_fence({}));
        fences.push_back(context.submit_for_fence(
            {}, {.queue = context.create_queue(), .waits = {{context.import_sync_file(never)}}}));
        REQUIRE(gate.is_running());
    }
    CHECK(fence_result(fences[0]) == ECANCELED);
    CHECK(fence_result(fences[1]) == ECANCELED);
    // The scheduler never signals a fence before those that it depends on.
    others_gate.open();
    CHECK(fence_result(fences[2]) == ECANCELED);
    CHECK(fence_result(never) == 0);
}

}  // namespace vnpu::ioctl_test
