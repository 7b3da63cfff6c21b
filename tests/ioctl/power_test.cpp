// SPDX-License-Identifier: MIT
// Runtime suspend, system suspend and heat.
#include <random>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// Takes every device to sleep and back, without needing a wake-up source.
Errno attempt_sleep(const std::string& state) {
    // If a driver hangs here, the log should say where.
    const Setting console("/sys/module/printk/parameters/console_suspend", "N");
    const Setting depth("/sys/power/pm_test", "devices");
    const Setting delay("/sys/module/suspend/parameters/pm_test_delay", "0");
    return attempt_write("/sys/power/state", state);
}

void suspend_system() {
    expect_success(attempt_sleep("freeze"), "suspending the system");
}

bool falls_asleep(const Device& device) {
    return eventually([&] { return device.is_asleep(); });
}

}  // namespace

DRIVER_TEST("an idle device goes to D3hot, and a job wakes it with everything in place",
            "[power]") {
    const Autosuspend autosuspend;
    Context context;
    const Buffer buffer = context.allocate(2 * page, in_vram);
    const uint64_t constant[] = {61};
    REQUIRE(context.run(Commands()
                            .set_constants(0, std::as_bytes(std::span(constant)))
                            .write(buffer.address, 62)) == 0);
    REQUIRE(falls_asleep(device));
    CHECK(read_file(device.sysfs("power_state")) == "D3hot\n");

    REQUIRE(context.run(launch("store_constant", {buffer.address + page})) == 0);
    CHECK(context.peek(buffer.address) == 62);
    CHECK(context.peek(buffer.address + page) == 61);
}

DRIVER_TEST("touching VRAM wakes the device, and looking at it does not", "[power]") {
    const Autosuspend autosuspend;
    Context context;
    const Mapping status = context.map_status();
    const Buffer buffer = context.allocate(page, in_vram);
    buffer.at() = 63;
    REQUIRE(falls_asleep(device));

    const int64_t active = read_number(device.sysfs("power/runtime_active_time"));
    CHECK(context.status().power_state == DRM_VNPU_POWER_SUSPENDED);
    CHECK(context.status().clock_hz == 0);
    CHECK(context.properties().tiles > 0);
    CHECK(status.at<vnpu_queue_status>().completed == 0);
    CHECK(context.call(drm_vnpu_queue_state{context.queue()}).completed == 0);
    CHECK(read_number(device.sysfs("power/runtime_active_time")) == active);

    CHECK(buffer.at() == 63);
    REQUIRE(falls_asleep(device));
    buffer.at() = 64;
    CHECK(context.peek(buffer.address) == 64);
}

DRIVER_TEST("objects can be made, changed and destroyed while the device sleeps", "[power]") {
    const Autosuspend autosuspend;
    Context context;
    const Buffer buffer = context.allocate(2 * page, in_vram);
    buffer.at(page) = 65;
    CHECK(context.peek(buffer.address) == 0);

    REQUIRE(falls_asleep(device));
    context.bind(map_op(buffer.handle, buffer.address, page, 0, page));
    REQUIRE(falls_asleep(device));
    const uint32_t queue = context.create_queue();
    REQUIRE(falls_asleep(device));
    CHECK(context.run({}, {.queue = queue}) == 0);
    REQUIRE(falls_asleep(device));
    context.call(drm_vnpu_queue_destroy{queue});
    CHECK(context.peek(buffer.address) == 65);
    REQUIRE(falls_asleep(device));
}

DRIVER_TEST("a running job or KEEP_AWAKE holds off suspend, and no longer", "[power]") {
    const Autosuspend autosuspend;
    const auto stays_awake = [&] {
        sleep_for(100ms);
        return !device.is_asleep();
    };
    {
        Context context;
        const Gate gate = context.gate();
        context.start(gate);
        CHECK(stays_awake());
        gate.open();
        CHECK(falls_asleep(device));

        context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
        context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
        CHECK(stays_awake());
        context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 0);
        CHECK(falls_asleep(device));
        context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
    }
    CHECK(falls_asleep(device));
}

DRIVER_TEST("a job submitted just as autosuspend begins runs", "[power][scenario]") {
    const Autosuspend autosuspend;
    Context context;
    std::mt19937 random(1);
    int caught_suspending = 0;
    for (int round = 0; round < 500 && caught_suspending < 20; ++round) {
        REQUIRE(context.computes_correctly());
        std::string status = "active\n";
        REQUIRE(eventually([&] {
            for (int look = 0; look < 100 && status == "active\n"; ++look) {
                status = read_file(device.sysfs("power/runtime_status"));
            }
            return status != "active\n";
        }));
        caught_suspending += status == "suspending\n" ? 1 : 0;
        // Now and then, aim just before it begins instead.
        if (random() % 2 == 0) {
            REQUIRE(context.computes_correctly());
            sleep_for(random() % 500 * 1us);
        }
    }
    CHECK(context.computes_correctly());
    CHECK(caught_suspending > 0);
}

DRIVER_TEST("a job that system suspend interrupts finishes, and VRAM is intact",
            "[power][scenario]") {
    Context context;
    const uint32_t blocks = 2 * context.properties().tiles;
    const uint64_t resets = context.status().reset_count;
    const Buffer kept = context.allocate(4 * mib, in_vram);
    const Buffer copy = context.allocate(4 * mib);
    kept.fill(0x24);
    const Gate gate = context.gate();
    context.submit(gate.commands(blocks));
    const Job queued = context.submit(Commands().copy(copy.address, kept.address, kept.size()));
    REQUIRE(gate.is_running());

    suspend_system();
    CHECK(gate.is_running());
    gate.open();
    CHECK(context.wait(queued) == 0);
    CHECK(gate.passed() == blocks);
    CHECK(copy.is_filled_with(0x24));
    CHECK(kept.is_filled_with(0x24));
    CHECK(context.status().reset_count == resets);
}

DRIVER_TEST("system suspend leaves a sleeping device usable", "[power]") {
    const Autosuspend autosuspend;
    Context context;
    REQUIRE(falls_asleep(device));
    suspend_system();
    CHECK(context.computes_correctly());
    CHECK(falls_asleep(device));
}

DRIVER_TEST("hibernation is refused while VRAM is in use, and the running job goes on",
            "[power][hibernation][slow]") {
    if (!exists("/sys/power/disk")) {
        SKIP("needs a kernel that can hibernate");
    }
    // In order, the refusal comes before the root file system's device, which would not survive.
    const Setting in_order("/sys/power/pm_async", "0");
    Context context;
    const Buffer kept = context.allocate(page, in_vram);
    kept.fill(0x25);
    const Gate gate = context.gate();
    const Job job = context.start(gate);

    CHECK(attempt_sleep("disk") == EBUSY);
    CHECK(contains(log.text(), "cannot hibernate: VRAM is in use"));
    gate.open();
    CHECK(context.wait(job) == 0);
    CHECK(kept.is_filled_with(0x25));
}

DRIVER_TEST("work draws power and warms the chip", "[power][hwmon]") {
    Context context;
    context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
    const auto power = [&] { return read_number(device.hwmon("power1_input")); };
    const auto temperature = [&] { return read_number(device.hwmon("temp1_input")); };
    CHECK(read_file(device.hwmon("name")) == "vnpu\n");
    // Earlier tests' work fades from the sensors.
    sleep_for(500ms);
    const int64_t idle_power = power();
    CHECK(idle_power > 0);

    const Gate gate = context.gate();
    context.submit(gate.commands(context.properties().tiles));
    CHECK(eventually([&] { return power() > idle_power; }));
    const int64_t at_first = temperature();
    CHECK(eventually([&] { return temperature() > at_first; }));
}

DRIVER_TEST("an overheated device slows down, still computes, and speeds up again",
            "[power][hwmon]") {
    Context context;
    context.set(DRM_VNPU_PARAM_KEEP_AWAKE, 1);
    const auto nominal = static_cast<int64_t>(context.properties().nominal_clock_hz);
    const auto clock = [&] { return read_number(device.hwmon("freq1_input")); };
    CHECK(clock() == nominal);

    device.inject("overheat", 80);
    CHECK(eventually([&] { return context.computes_correctly() && clock() < nominal; }));
    CHECK(context.status().temperature_mc > VNPU_FW_THROTTLE_TEMPERATURE);
    CHECK(context.status().clock_hz < context.properties().nominal_clock_hz);
    device.inject("overheat", 0);
    CHECK(eventually([&] { return context.computes_correctly() && clock() == nominal; }));
}

}  // namespace vnpu::ioctl_test
