// SPDX-License-Identifier: MIT
// Processes, the driver and the device going away, at awkward moments.
#include <xf86drm.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {

DRIVER_TEST("kill -9 with jobs queued, running and waiting ends the process, and its fences",
            "[lifetime][scenario]") {
    Context holder;
    const Gate held = holder.gate();
    const Fd unfinished = holder.submit_for_fence(held.commands());
    const Shared<bool> ready;
    const std::array syncobjs = {holder.create_syncobj(), holder.create_syncobj(),
                                 holder.create_syncobj()};

    Child victim(User::first, [&] {
        Context context;
        const Gate gate = context.gate();
        const std::array fences = {
            context.submit_for_fence(gate.commands()), context.submit_for_fence({}),
            context.submit_for_fence({}, {.queue = context.create_queue(),
                                          .waits = {{context.import_sync_file(unfinished)}}})};
        expect(gate.is_running(), "the first job to run");
        // The fences outlive this process in the parent's file.
        for (size_t i = 0; i < fences.size(); ++i) {
            expect(drmSyncobjImportSyncFile(holder.fd(), syncobjs[i], fences[i].get()) == 0,
                   "the parent to get the fence");
        }
        *ready = true;
        context.wait({context.queue(), 2});
    });
    REQUIRE(eventually([&] { return *ready; }));
    victim.kill();
    CHECK(victim.outcome() == "killed by SIGKILL");
    for (const uint32_t syncobj : syncobjs) {
        CHECK(fence_result(holder.export_sync_file(syncobj)) != 0);
    }
    // It did not get away by outlasting the job that it waited for.
    CHECK(held.is_running());
}

DRIVER_TEST("a forked child's exit leaves its parent's jobs alone", "[lifetime]") {
    Context context;
    const Gate gate = context.gate();
    const Job job = context.start(gate);
    const Job queued = context.submit({});
    Child child(User::root, [&] {
        context.submit({});
        sleep_for(patience);
    });
    REQUIRE(
        eventually([&] { return context.call(drm_vnpu_queue_state{job.queue}).submitted == 3; }));
    child.kill();
    CHECK(child.outcome() == "killed by SIGKILL");
    gate.open();
    CHECK(context.wait(queued) == 0);
    CHECK(context.computes_correctly());
}

DRIVER_TEST("an id is visible only once its object is complete", "[lifetime][scenario]") {
    const Client client;
    const uint32_t vm = client.create_vm();
    std::atomic<uint32_t> newest = 0;

    // One thread creates, while this one uses and destroys the ids that are about to appear.
    const auto race = [&](const std::function<uint32_t()>& create,
                          const std::function<Errno(uint32_t)>& use_and_destroy) {
        std::atomic<int> destroyed = 0;
        auto creator = std::async(std::launch::async, [&] {
            for (int before = -1; destroyed < 50 && destroyed != before;) {
                before = destroyed;
                newest = create();
                const int64_t deadline = deadline_after(patience);
                while (destroyed == before && now_ns() < deadline) {
                    std::this_thread::yield();
                }
            }
        });
        while (creator.wait_for(0s) != std::future_status::ready) {
            const uint32_t known = newest;
            for (const uint32_t id : {known + 1, known, 1U, 2U}) {
                destroyed += use_and_destroy(id) == 0 ? 1 : 0;
            }
        }
        creator.get();
        CHECK(destroyed >= 50);
    };
    const auto complete_or_absent = [](Errno error) {
        expect_success(error == ENOENT ? Errno{} : error, "using an object in the making");
    };

    SECTION("buffers") {
        race([&] { return client.create_bo(page, in_vram); },
             [&](uint32_t id) {
                 complete_or_absent(client.attempt_bind(vm, map_op(id, spare_address, page)));
                 return client.attempt(drm_gem_close{id});
             });
    }
    SECTION("address spaces") {
        client.call(drm_vnpu_vm_destroy{vm});
        race([&] { return client.create_vm(); },
             [&](uint32_t id) {
                 complete_or_absent(client.attempt_bind(id, unmap_op(spare_address, page)));
                 return client.attempt(drm_vnpu_vm_destroy{id});
             });
    }
    SECTION("queues") {
        race([&] { return client.call(drm_vnpu_queue_create{vm}).queue_id; },
             [&](uint32_t id) {
                 complete_or_absent(client.attempt(drm_vnpu_submit{id}));
                 return client.attempt(drm_vnpu_queue_destroy{id});
             });
    }
}

DRIVER_TEST("unbinding while a hang is timing out leaves no recovery behind",
            "[lifetime][scenario]") {
    Context context;
    const Gate gate = context.gate();
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    const Setting timeout(module_parameter("firmware_timeout_ms"), "200");
    const Setting wall_limit(module_parameter("job_wall_limit_ms"), "100");
    // Before the job's limit, while the driver tries to stop it, and around the reset that follows.
    const Duration delay = GENERATE(0ms, 100ms, 210ms, 230ms);
    device.inject("stall-firmware");
    const Fd fence = context.submit_for_fence(gate.commands());
    sleep_for(delay);

    device.unbind();
    CHECK(fence.becomes_readable(0ms));
    CHECK(fence_result(fence) != 0);
    KernelLog afterwards;
    sleep_for(300ms);
    CHECK(afterwards.text() == nothing);
}

DRIVER_TEST("unbinding while a running hang meets a limit leaves no recovery behind",
            "[lifetime][scenario]") {
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    const Setting limit(module_parameter(GENERATE("job_hang_limit_ms", "job_wall_limit_ms")),
                        "100");
    const Duration delay = GENERATE(60ms, 90ms, 120ms);
    Context context;
    const Gate gate = context.gate();
    const Fd fence = context.submit_for_fence(gate.commands());
    sleep_for(delay);

    device.unbind();
    CHECK(fence.becomes_readable(0ms));
    const Errno result = fence_result(fence);
    CHECK((result == ETIME || result == ENODEV));
    KernelLog afterwards;
    sleep_for(100ms);
    CHECK(afterwards.text() == nothing);
}

DRIVER_TEST("removal during a stream of completions wakes waiters with ENODEV",
            "[lifetime][scenario]") {
    const bool surprise = GENERATE(false, true);
    CAPTURE(surprise);
    Context streamer;
    Context sleeper;
    const Buffer vram = sleeper.allocate(2 * page, in_vram);
    const Mapping status = sleeper.map_status();
    vram.at() = 1;
    const Gate gate = sleeper.gate();
    const Fd fence = sleeper.submit_for_fence(gate.commands());
    auto waiter = std::async(std::launch::async, [&] {
        return sleeper.attempt(
            drm_vnpu_queue_wait{sleeper.queue(), 0, 1, deadline_after(patience)});
    });

    std::atomic<uint64_t> completions = 0;
    auto stream = std::async(std::launch::async, [&] {
        for (;; ++completions) {
            drm_vnpu_submit submit = {streamer.queue()};
            if (const Errno error = streamer.attempt(submit); error != 0) {
                return error;
            }
            const drm_vnpu_queue_wait wait = {submit.queue_id, 0, submit.job, INT64_MAX};
            if (const Errno error = streamer.attempt(wait); error != 0) {
                return error;
            }
        }
    });
    CHECK(eventually([&] { return completions > 20; }));

    if (surprise) {
        device.inject("link-loss");
    } else {
        device.remove();
    }
    CHECK(stream.get() == ENODEV);
    CHECK(waiter.get() == ENODEV);
    CHECK(fence_result(fence) == ENODEV);
    CHECK(status.at<vnpu_queue_status>().first_failed == 1);
    CHECK(sleeper.attempt(drm_vnpu_bo_create{page, in_vram}) == ENODEV);
    // One page was touched before, and one is new.
    vram.at() = vram.at(page);
    if (exists(device.sysfs(""))) {
        device.remove();
    }
    device.restore();

    // The stale mapping is not a way into the new device's memory.
    Context successor;
    const Buffer fresh = successor.allocate(4 * mib, in_vram);
    vram.fill(0xff);
    CHECK(fresh.is_filled_with(0));
    CHECK(successor.computes_correctly());
}

DRIVER_TEST("a sync_file and a dma-buf stay safe after their queue, file and device",
            "[lifetime][scenario]") {
    {
        Fd finished;
        Fd cancelled;
        std::vector<Fd> dma_bufs;
        {
            Context context;
            const Gate gate = context.gate();
            finished = context.submit_for_fence({});
            cancelled = context.submit_for_fence(gate.commands());
            REQUIRE(gate.is_running());
            for (const uint32_t placement : {in_vram, in_system}) {
                dma_bufs.push_back(context.export_bo(context.create_bo(page, placement)));
            }
        }
        device.unbind();
        if (GENERATE(false, true)) {
            dma_bufs.clear();
        }
        // The module either stays until these are closed, or is not needed for them.
        const Errno unloading = attempt_unload_module();
        CHECK((unloading == 0 || unloading == EWOULDBLOCK));

        CHECK(fence_result(finished) == 0);
        CHECK(fence_result(cancelled) == ECANCELED);
        for (const Fd& dma_buf : dma_bufs) {
            CHECK(number_after(read_file("/proc/self/fdinfo/" + std::to_string(dma_buf.get())),
                               "size:") == page);
            if (Mapping::attempt(dma_buf.get(), 0, page) == 0) {
                Mapping(dma_buf.get(), 0, page).fill(1);
            }
        }
    }
    unload_module();
}

DRIVER_TEST("an open file keeps the module loaded", "[lifetime]") {
    Context context;
    CHECK(attempt_unload_module() == EWOULDBLOCK);
    CHECK(context.computes_correctly());
}

}  // namespace vnpu::ioctl_test
