// SPDX-License-Identifier: MIT
// Failures of the device and its firmware, on command.
#include <future>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// How soon the driver gives up on the firmware.
struct Impatience {
    Setting heartbeat{module_parameter("heartbeat_ms"), "50"};
    Setting timeout{module_parameter("firmware_timeout_ms"), "1500"};
};

// Where the firmware sees a queue's status page.
uint64_t status_address(const Device& device, uint32_t hw_queue) {
    const std::string queues = read_file(device.debugfs("queues"));
    const std::string label = " status ";
    const size_t line = queues.find(" hw " + std::to_string(hw_queue) + " ");
    REQUIRE(line != std::string::npos);
    return std::stoull(queues.substr(queues.find(label, line) + label.size()), nullptr, 16);
}

void skip_without_aer(const Device& device) {
    if (!device.has_aer()) {
        SKIP("vfio-user cannot carry an AER error");
    }
}

void check_recovery_from(const Device& device, const std::string& kind) {
    CAPTURE(kind);
    const Impatience impatience;
    Context victim;
    Context waiter;
    const uint64_t resets = victim.status().reset_count;
    const Buffer kept = waiter.allocate(mib, in_vram);
    const Buffer copy = waiter.allocate(mib);
    kept.fill(0x42);
    const Gate gate = victim.gate();
    const Fd interrupted = victim.submit_for_fence(gate.commands());
    const Job behind = victim.submit({});
    const Job waiting = waiter.submit(Commands().copy(copy.address, kept.address, mib),
                                      {.waits = {{waiter.import_sync_file(interrupted)}}});
    REQUIRE(gate.is_running());

    device.inject(kind);
    CHECK(fence_result(interrupted) == EIO);
    CHECK(victim.wait(behind) == ECANCELED);
    CHECK(victim.fault().cause == VNPU_FAULT_RESET);
    CHECK(waiter.wait(waiting) == 0);
    CHECK(copy.is_filled_with(0x42));
    CHECK(kept.is_filled_with(0x42));
    CHECK(waiter.computes_correctly());
    CHECK(waiter.status().reset_count == resets + 1);
}

void check_nothing_is_disturbed_by(const std::function<void()>& trouble) {
    Context context;
    const uint64_t resets = context.status().reset_count;
    const Gate gate = context.gate();
    const Job job = context.start(gate);
    trouble();
    gate.open();
    CHECK(context.wait(job) == 0);
    CHECK(context.status().reset_count == resets);
}

void lose_link(const Device& device) {
    const Impatience impatience;
    Context context;
    const Gate gate = context.gate();
    const Fd fence = context.submit_for_fence(gate.commands());
    device.inject("link-loss");
    REQUIRE(fence_result(fence) == ENODEV);
}

}  // namespace

DRIVER_TEST("recovery fails the interrupted job, keeps VRAM, and lets waiting queues go on",
            "[recovery]") {
    check_recovery_from(device, GENERATE("crash-firmware", "stall-firmware"));
}

DRIVER_TEST("an uncorrectable PCIe error ends in the same recovery", "[recovery][aer]") {
    skip_without_aer(device);
    check_recovery_from(device, GENERATE("aer-nonfatal", "aer-fatal"));
}

DRIVER_TEST("jobs that a dead firmware never started run after the reset", "[recovery]") {
    const Impatience impatience;
    Context context;
    const uint64_t resets = context.status().reset_count;
    device.inject("stall-firmware");
    CHECK(context.computes_correctly());
    CHECK(context.status().reset_count == resets + 1);
}

DRIVER_TEST("a short stall disturbs nothing", "[recovery]") {
    check_nothing_is_disturbed_by([&] { device.inject("stall-firmware", 100); });
}

DRIVER_TEST("a correctable PCIe error disturbs nothing", "[recovery][aer]") {
    skip_without_aer(device);
    check_nothing_is_disturbed_by([&] {
        const std::string counts = device.sysfs("aer_dev_correctable");
        const std::string before = read_file(counts);
        device.inject("aer-correctable");
        CHECK(eventually([&] { return read_file(counts) != before; }));
    });
}

DRIVER_TEST("lost and repeated interrupts neither lose nor invent a completion", "[recovery]") {
    const std::string kind = GENERATE("drop-interrupt", "duplicate-interrupt");
    CAPTURE(kind);
    const Setting heartbeat(module_parameter("heartbeat_ms"), "50");
    Context context;
    const uint64_t resets = context.status().reset_count;
    const Gate gate = context.gate();
    device.inject(kind, 4);
    CHECK(context.run({}, {.queue = context.create_queue()}) == 0);
    const Job first = context.submit({});
    const Job held = context.start(gate);

    CHECK(context.wait(first) == 0);
    CHECK_FALSE(context.is_done(held));
    gate.open();
    CHECK(context.wait(held) == 0);
    CHECK(context.status().reset_count == resets);
    device.inject(kind, 0);
}

DRIVER_TEST("a reply with a huge length, a bad id or an unknown status is not believed",
            "[recovery][scenario]") {
    const uint64_t offset =
        GENERATE(offsetof(vnpu_fw_message, type), offsetof(vnpu_fw_message, id),
                 offsetof(vnpu_fw_message, size), offsetof(vnpu_fw_message, status));
    CAPTURE(offset);
    const Impatience impatience;
    Context context;
    const uint64_t resets = context.status().reset_count;

    device.inject("corrupt-reply", offset / sizeof(uint32_t) << 32 | 0xfffffff0);
    drm_vnpu_queue_create create = {context.vm()};
    if (context.attempt(create) == 0) {
        CHECK(context.run({}, {.queue = create.queue_id}) == 0);
        CHECK(eventually([&] { return context.status().reset_count > resets; }));
    }
    CHECK(context.computes_correctly());
    CHECK(context.run({}, {.queue = context.create_queue()}) == 0);
}

DRIVER_TEST("a status page that names a job that was never submitted is not believed",
            "[recovery][scenario]") {
    const uint64_t offset =
        GENERATE(offsetof(vnpu_queue_status, completed), offsetof(vnpu_queue_status, first_failed));
    CAPTURE(offset);
    const Impatience impatience;
    Context context;
    const auto queue = context.call(drm_vnpu_queue_create{context.vm()});
    const Gate gate = context.gate();
    const Job job = context.start(gate, {.queue = queue.queue_id});
    const uint64_t resets = context.status().reset_count;

    device.inject("stray-write", status_address(device, queue.hw_queue) + offset);
    CHECK(context.wait(job) == EIO);
    CHECK(context.status().reset_count == resets + 1);
    CHECK(contains(log.text(), "status is impossible"));
}

DRIVER_TEST("the driver ends a hang that the firmware lets go on", "[recovery][hang]") {
    const Setting heartbeat(module_parameter("heartbeat_ms"), "20");
    const Setting timeout(module_parameter("firmware_timeout_ms"), "50");
    Context context;
    const auto queue = context.call(drm_vnpu_queue_create{context.vm()});
    const Gate first = context.gate();
    const Gate endless = context.gate();
    context.start(first, {.queue = queue.queue_id, .time_limit = 2 * patience});
    const Job hang =
        context.submit(endless.commands(), {.queue = queue.queue_id, .time_limit = 1ms});
    REQUIRE(eventually([&] { return contains(read_file(device.debugfs("queues")), "pushed 2"); }));

    // The ring follows the status page. This leaves the firmware with a limit of centuries.
    device.inject("stray-write", status_address(device, queue.hw_queue) + page +
                                     hang.number * sizeof(vnpu_fw_job) +
                                     offsetof(vnpu_fw_job, time_limit_ns));
    write_file(device.debugfs("ping"), "2");
    first.open();
    CHECK(context.wait(hang) == ETIME);
    CHECK(context.fault().cause == VNPU_FAULT_KILLED);
}

DRIVER_TEST("after a lost link, a rebind or a reload brings the device back", "[recovery]") {
    const bool reload = GENERATE(false, true);
    const bool falls_asleep = GENERATE(false, true);
    CAPTURE(reload, falls_asleep);
    lose_link(device);
    if (falls_asleep) {
        // The PCI core then saves a configuration space of all ones.
        const Autosuspend autosuspend;
        REQUIRE(eventually([&] { return device.is_asleep(); }));
    }
    if (reload) {
        unload_module();
        load_module();
    } else {
        device.unbind();
        device.bind();
    }

    Context context;
    const Buffer vram = context.allocate(page, in_vram);
    vram.at() = 7;
    CHECK(context.peek(vram.address) == 7);
    // Probe has had to turn the reporting of errors on again.
    device.inject(device.has_aer() ? "aer-nonfatal" : "crash-firmware");
    CHECK(eventually([&] { return context.status().reset_count == 1; }));
    CHECK(context.computes_correctly());
}

DRIVER_TEST("a firmware that stalls as its queues are suspended is reset", "[recovery][scenario]") {
    // With a slow heartbeat, the request is the first to meet the stall.
    const Setting heartbeat(module_parameter("heartbeat_ms"), "60000");
    const Setting timeout(module_parameter("firmware_timeout_ms"), "1500");
    Context context;
    context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
    // Restarts the monitor with that period.
    device.reset();
    const Gate gate = context.gate();
    const Job job = context.start(gate);

    device.inject("stall-firmware");
    write_file(device.sysfs("reset"), "1");
    CHECK(context.wait(job) == EIO);
    CHECK(contains(log.text(), "a queue did not suspend"));
    // The next test must not wait a minute for its first heartbeat.
    device.unbind();
}

DRIVER_TEST("a request to a stalled firmware times out, and recovery does not wait for it",
            "[recovery][scenario]") {
    const Impatience impatience;
    Context context;
    const uint32_t spare = context.create_queue();
    const uint64_t resets = context.status().reset_count;
    device.inject("stall-firmware");

    auto creation = std::async(
        std::launch::async, [&] { return context.attempt(drm_vnpu_queue_create{context.vm()}); });
    auto destruction = std::async(std::launch::async,
                                  [&] { return context.attempt(drm_vnpu_queue_destroy{spare}); });
    REQUIRE(creation.wait_for(patience) == std::future_status::ready);
    REQUIRE(destruction.wait_for(patience) == std::future_status::ready);
    CHECK(destruction.get() == 0);
    CHECK(eventually([&] { return context.status().reset_count > resets; }));
    CHECK(context.computes_correctly());
}

DRIVER_TEST("a failed DMA faults the job that made it", "[recovery]") {
    Context bystander;
    Context context;
    const Buffer buffer = context.allocate(page);
    device.inject("fail-dma", 1);
    CHECK(context.fault_of(Commands().fill(buffer.address, page, 1)).cause == VNPU_FAULT_DMA);
    CHECK(bystander.computes_correctly());
}

DRIVER_TEST("a reset asked for through sysfs keeps clients and their memory", "[recovery]") {
    Context context;
    const Buffer buffer = context.allocate(page, in_vram);
    buffer.at() = 17;
    write_file(device.sysfs("reset"), "1");
    CHECK(buffer.at() == 17);
    CHECK(context.peek(buffer.address) == 17);
}

DRIVER_TEST("the CPU loses no write to VRAM during resets", "[recovery]") {
    Context context;
    const Buffer buffer = context.allocate(page, in_vram);
    auto resets = std::async(std::launch::async, [&] {
        for (int i = 0; i < 5; ++i) {
            device.reset();
        }
    });
    uint64_t count = 0;
    do {
        for (int i = 0; i < 1000; ++i, ++count) {
            buffer.at() = buffer.at() + 1;
        }
    } while (resets.wait_for(0s) != std::future_status::ready);
    resets.get();
    CHECK(context.peek(buffer.address) == count);
}

DRIVER_TEST("a firmware crash leaves a core dump", "[recovery][devcoredump]") {
    const auto dumps = [] { return paths_matching("/sys/class/devcoredump/devcd*/data"); };
    // A device has room for one at a time.
    const auto discard_dumps = [&] {
        for (const std::string& path : dumps()) {
            attempt_write(path, "1");
        }
        return dumps().empty();
    };
    REQUIRE(eventually(discard_dumps));

    Context context;
    const Gate gate = context.gate();
    const Job job = context.start(gate);
    device.inject("crash-firmware");
    CHECK(context.wait(job) == EIO);
    REQUIRE(eventually([&] { return !dumps().empty(); }));
    CHECK(contains(read_file(dumps().front()), context.properties().firmware_version));
    CHECK(eventually(discard_dumps));
}

}  // namespace vnpu::ioctl_test
