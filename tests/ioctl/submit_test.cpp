// SPDX-License-Identifier: MIT
// DRM_IOCTL_VNPU_SUBMIT, with syncobjs and sync_files.
#include <sys/ioctl.h>
#include <sys/time.h>

#include <csignal>
#include <future>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("a job computes on the tiles and copies its result out", "[submit]") {
    CHECK(Context().computes_correctly());
}

DRIVER_TEST("every device runs jobs at once", "[submit][two-devices]") {
    Context second(second_device());
    Context first;
    const Gate gate = first.gate();
    const Job job = first.start(gate);
    CHECK(second.computes_correctly());
    // A reset of one is none of the other's business.
    second_device().reset();
    gate.open();
    CHECK(first.wait(job) == 0);
}

DRIVER_TEST("a queue's jobs are numbered from 1, and run in order", "[submit]") {
    Context context;
    const Buffer chain = context.allocate(4 * page);
    chain.at() = 99;
    // Enough to wrap the ring several times.
    const uint64_t count = std::min(3 * context.limits().max_queued_jobs + 1, 2000U);
    Job job{};
    for (uint64_t i = 1; i <= count; ++i) {
        const uint64_t to = chain.address + 8 * i;
        job = context.submit(i % 2 == 0 ? launch("move", {to, to - 8})
                                        : Commands().copy(to, to - 8, 8));
        expect(job.number == i, "no gap in the numbers");
        // The queue takes more jobs than the context has room for their commands.
        if (constexpr uint64_t lead = 256; i > lead && i % lead == 0) {
            REQUIRE(context.wait({job.queue, i - lead}) == 0);
        }
    }
    REQUIRE(context.wait(job) == 0);
    CHECK(chain.at(8 * count) == 99);
}

DRIVER_TEST("a submit that is refused changes nothing", "[submit]") {
    Context context;
    using Submit = drm_vnpu_submit;
    using Sync = drm_vnpu_sync;
    const Buffer mark = context.allocate(page);
    const Sync out = {context.create_syncobj()};
    Submit valid = context.prepare(Commands().write(mark.address, 1));
    valid.signals = array_of(&out);

    static_assert(DRM_VNPU_SUBMIT_TIMED == 1);
    for (unsigned bit = 1; bit < 32; ++bit) {
        CHECK(context.attempt(with(valid, &Submit::flags, 1U << bit)) == EINVAL);
    }
    for (const uint64_t value : {4UL, 1UL << 48, 1UL << 63, 0 - 8UL}) {
        CAPTURE(value);
        CHECK(context.attempt(with(valid, &Submit::commands, value)) == EINVAL);
        CHECK(context.attempt(with(valid, &Submit::size, value)) == EINVAL);
    }
    CHECK(context.attempt(with(valid, &Submit::size, 0 - valid.commands)) == EINVAL);

    const uint32_t signalled = context.create_syncobj(DRM_SYNCOBJ_CREATE_SIGNALED);
    const std::pair<Sync, int> bad_syncs[] = {
        {{no_such_id}, ENOENT}, {{0}, ENOENT}, {{.handle = signalled, .flags = 1}, EINVAL}};
    for (const auto& bad : bad_syncs) {
        const Sync signals[] = {out, bad.first};
        CHECK(context.attempt(with(valid, &Submit::waits, array_of(&bad.first))) == bad.second);
        CHECK(context.attempt(with(valid, &Submit::signals, array_of(signals, 2))) == bad.second);
    }
    for (const Sync& without_fence : {out, Sync{.handle = out.handle, .point = 1}}) {
        CHECK(context.attempt(with(valid, &Submit::waits, array_of(&without_fence))) == EINVAL);
    }

    CHECK(context.wait_syncobj(out, 0ms) == EINVAL);
    const Job first = context.submit({});
    CHECK(first.number == 1);
    CHECK(context.wait(first) == 0);
    CHECK(mark.at() == 0);
    CHECK(context.attempt(valid) == 0);
}

DRIVER_TEST("a time limit past the wall-clock limit is refused", "[submit]") {
    Context context;
    CHECK(context.run({}, {.time_limit = 120s}) == 0);
    const Setting wall_limit(module_parameter("job_wall_limit_ms"), "100000");
    CHECK(context.run({}, {.time_limit = 100s}) == 0);
    CHECK(context.attempt(drm_vnpu_submit{.queue_id = context.queue(),
                                          .time_limit_ns = 100'000'000'001}) == ERANGE);
}

DRIVER_TEST("the largest time limits do not wrap", "[submit]") {
    const uint64_t limit = GENERATE(~0UL, (1UL << 63) + 1);
    Context context;
    const Gate gate = context.gate();
    const auto submit =
        with(context.prepare(gate.commands()), &drm_vnpu_submit::time_limit_ns, limit);
    const Job job = {context.queue(), context.call(submit).job};
    REQUIRE(gate.is_running());
    sleep_for(50ms);
    gate.open();
    CHECK(context.wait(job) == 0);
}

DRIVER_TEST("a submit to a full queue sleeps until there is room, or a signal", "[submit]") {
    Context context;
    const Gate gate = context.gate();
    context.start(gate);
    const uint64_t depth = context.limits().max_queued_jobs;
    drm_vnpu_submit empty = {context.queue()};
    for (uint64_t i = 1; i < depth; ++i) {
        context.call(empty);
    }

    Child interrupted(User::root, [&] {
        struct sigaction action {};
        action.sa_handler = [](int) {};
        sigaction(SIGALRM, &action, nullptr);
        const itimerval every_10_ms = {{0, 10'000}, {0, 10'000}};
        setitimer(ITIMER_REAL, &every_10_ms, nullptr);
        expect(Errno::of(ioctl(context.fd(), DRM_IOCTL_VNPU_SUBMIT, &empty)) == EINTR, "EINTR");
    });
    CHECK(interrupted.outcome() == "ok");

    auto blocked = std::async(std::launch::async, [&] { return context.call(empty).job; });
    CHECK(blocked.wait_for(50ms) == std::future_status::timeout);
    // The sleeper holds nothing that the client's other work needs.
    CHECK(context.run({}, {.queue = context.create_queue()}) == 0);
    CHECK(context.call(drm_vnpu_queue_state{context.queue()}).submitted == depth);
    gate.open();
    CHECK(blocked.get() == depth + 1);
}

DRIVER_TEST("a syncobj signals when its job ends, and orders another queue", "[submit][sync]") {
    Context context;
    const Buffer data = context.allocate(page);
    const Gate gate = context.gate();
    // A binary syncobj, a timeline, and a point that does not fit 32 bits.
    const drm_vnpu_sync sync = {context.create_syncobj(), 0, GENERATE(0UL, 5UL, (1UL << 32) + 1)};
    if (sync.point != 0) {
        context.signal_syncobj({.handle = sync.handle, .point = 1});
    }
    context.submit(gate.commands().write(data.address, 7), {.signals = {sync}});
    const Job reader = context.submit(Commands().copy(data.address + 8, data.address, 8),
                                      {.queue = context.create_queue(), .waits = {sync}});

    CHECK(context.wait_syncobj(sync, 30ms) == ETIME);
    CHECK_FALSE(context.is_done(reader));
    gate.open();
    CHECK(context.wait_syncobj(sync) == 0);
    CHECK(context.wait(reader) == 0);
    CHECK(data.at(8) == 7);
}

DRIVER_TEST("a job waits for all its syncobjs, and signals all", "[submit][sync]") {
    Context context;
    const Gate gates[] = {context.gate(), context.gate()};
    JobOptions options;
    std::vector<Job> inputs;
    for (const Gate& gate : gates) {
        options.waits.push_back({context.create_syncobj()});
        inputs.push_back(context.start(
            gate, {.queue = context.create_queue(), .signals = {options.waits.back()}}));
    }
    options.signals = {{context.create_syncobj()}, {context.create_syncobj(), 0, 3}};
    context.submit({}, options);

    const size_t first = GENERATE(0, 1);
    gates[first].open();
    REQUIRE(context.wait(inputs[first]) == 0);
    for (const drm_vnpu_sync& sync : options.signals) {
        CHECK(context.wait_syncobj(sync, 20ms) == ETIME);
    }
    gates[1 - first].open();
    for (const drm_vnpu_sync& sync : options.signals) {
        CHECK(context.wait_syncobj(sync) == 0);
    }
}

DRIVER_TEST("two queues take turns on one syncobj", "[submit][sync]") {
    constexpr uint64_t turns = 100;
    const bool timeline = GENERATE(false, true);
    Context context;
    const uint32_t queues[] = {context.queue(), context.create_queue()};
    const Buffer chain = context.allocate(page);
    chain.at() = 55;
    drm_vnpu_sync last = {context.create_syncobj(), 0, timeline ? 1U : 0U};
    context.signal_syncobj(last);

    for (uint64_t i = 0; i < turns; ++i) {
        const drm_vnpu_sync next = {last.handle, 0, timeline ? last.point + 1 : 0};
        context.submit(Commands().copy(chain.address + 8 * (i + 1), chain.address + 8 * i, 8),
                       {.queue = queues[i % 2], .waits = {last}, .signals = {next}});
        last = next;
    }
    REQUIRE(context.wait_syncobj(last) == 0);
    CHECK(chain.at(8 * turns) == 55);
}

DRIVER_TEST("a sync_file orders the jobs of two clients", "[submit][sync]") {
    Context producer;
    Context consumer;
    const Gate gate = producer.gate();
    const Fd fence = producer.submit_for_fence(gate.commands());
    const Job job = consumer.submit({}, {.waits = {{consumer.import_sync_file(fence)}}});
    CHECK_FALSE(fence.becomes_readable(30ms));
    CHECK_FALSE(consumer.is_done(job));
    gate.open();
    CHECK(fence_result(fence) == 0);
    CHECK(consumer.wait(job) == 0);
}

DRIVER_TEST("a failed fence satisfies a wait, and passes on no error", "[submit][sync]") {
    Context producer;
    Context consumer;
    const Gate gate = producer.gate();
    const Buffer mark = consumer.allocate(page);
    const Fd fence = producer.submit_for_fence(gate.commands().write(spare_address, 0));
    const Job job = consumer.submit(Commands().write(mark.address, 1),
                                    {.waits = {{consumer.import_sync_file(fence)}}});
    gate.open();
    CHECK(fence_result(fence) == EFAULT);
    CHECK(consumer.wait(job) == 0);
    CHECK(mark.at() == 1);
}

}  // namespace vnpu::ioctl_test
