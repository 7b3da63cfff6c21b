// SPDX-License-Identifier: MIT
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

uint64_t vram_used() {
    return Client().memory().vram_used;
}

// A test that failed halfway may have left the driver unloaded or unbound.
void bind_all_devices() {
    if (!exists("/sys/module/vnpu")) {
        load_module();
    }
    for (const Device& device : Device::all()) {
        if (!exists(device.sysfs(""))) {
            device.restore();
        } else if (!device.is_bound()) {
            device.bind();
        }
    }
}

}  // namespace

int64_t pinned_pages() {
    // Or a page pinned on one CPU and released on another may count as -1 for a second.
    write_file("/proc/sys/vm/stat_refresh", "1");
    const std::string statistics = read_file("/proc/vmstat");
    return number_after(statistics, "nr_foll_pin_acquired") -
           number_after(statistics, "nr_foll_pin_released");
}

DriverTest::DriverTest() : pinned_before_(pinned_pages()) {
    bind_all_devices();
    hang_limit_.emplace(module_parameter("job_hang_limit_ms"), std::to_string(2 * patience / 1ms));
    vram_before_ = vram_used();
}

DriverTest::~DriverTest() {
    CHECK_NOTHROW([&] {
        bind_all_devices();
        expect(Context().computes_correctly(), "a new client to compute correctly");
        expect(eventually([&] { return vram_used() <= vram_before_; }), "all VRAM to be freed");
        expect(eventually([&] { return pinned_pages() <= pinned_before_; }), "no pinned pages");
    }());
    CHECK(log.reports() == nothing);
}

const Device& DriverTest::second_device() {
    if (Device::all().size() < 2) {
        SKIP("needs vnpu-vm --devices 2");
    }
    return Device::all()[1];
}

}  // namespace vnpu::ioctl_test
