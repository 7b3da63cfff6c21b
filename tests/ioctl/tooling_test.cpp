// SPDX-License-Identifier: MIT
// What a driver's developer uses on it: debuggers, IGT, fuzzers and KUnit.
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

// Skips the test on a kernel that lacks the file.
std::string debug_kernel_file(const std::string& name) {
    std::string path = "/sys/kernel/debug/" + name;
    if (!exists(path)) {
        SKIP("needs vnpu-vm --debug-kernel");
    }
    return path;
}

// The interface of sw_sync is in no header.
struct SoftwareFence {
    uint32_t value;
    char name[32];
    int32_t sync_file;
};
constexpr unsigned long create_software_fence = _IOWR('W', 0, SoftwareFence);
constexpr unsigned long advance_software_timeline = _IOW('W', 1, uint32_t);

// Whether `address` lies in the driver's code.
std::function<bool(uint64_t)> driver_code() {
    std::istringstream lines(read_file("/proc/kallsyms"));
    std::vector<uint64_t> functions;
    for (std::string line; std::getline(lines, line);) {
        if (line.ends_with("[vnpu]") && (contains(line, " t ") || contains(line, " T "))) {
            functions.push_back(std::stoull(line, nullptr, 16));
        }
    }
    REQUIRE_FALSE(functions.empty());
    return [span = std::ranges::minmax(functions)](uint64_t address) {
        return span.min <= address && address <= span.max;
    };
}

}  // namespace

DRIVER_TEST("a debugger reads and writes a mapping, and wakes the device for it", "[tooling]") {
    const uint32_t placement = GENERATE(in_vram, in_system);
    const Autosuspend autosuspend;
    Context context;
    const Buffer buffer = context.allocate(2 * page, placement);
    REQUIRE(context.run(Commands().fill(buffer.address, 2 * page, repeated(0x5a))) == 0);
    REQUIRE(eventually([&] { return device.is_asleep(); }));

    const Fd memory("/proc/self/mem", O_RDWR);
    const auto straddling = static_cast<off_t>(pointer_to(buffer.data()) + page - 3);
    uint64_t value = 0;
    REQUIRE(pread(memory.get(), &value, sizeof(value), straddling) == sizeof(value));
    CHECK(value == repeated(0x5a));

    value = 0x0807060504030201;
    REQUIRE(pwrite(memory.get(), &value, sizeof(value), straddling) == sizeof(value));
    CHECK(context.peek(buffer.address + page - 8) == 0x0302015a5a5a5a5a);
    CHECK(context.peek(buffer.address + page) == 0x5a5a5a0807060504);
}

DRIVER_TEST("a debugger cannot write to a read-only mapping, nor read a lost device", "[tooling]") {
    const Client client;
    const Mapping vram(client.fd(), client.mmap_offset(client.create_bo(page, in_vram)), page,
                       PROT_READ);
    const Fd memory("/proc/self/mem", O_RDWR);
    const auto start = static_cast<off_t>(pointer_to(vram.data()));
    uint64_t value = 1;
    CHECK(Errno::of(pwrite(memory.get(), &value, sizeof(value), start)) == EIO);
    REQUIRE(pread(memory.get(), &value, sizeof(value), start) == sizeof(value));
    CHECK(value == 0);

    device.unbind();
    CHECK(Errno::of(pread(memory.get(), &value, sizeof(value), start)) == EIO);
}

DRIVER_TEST("with dri_nodes, the device is in /dev/dri and takes the same ioctls", "[tooling]") {
    unload_module();
    load_module("dri_nodes=1");
    CHECK(paths_matching(device.sysfs("accel")).empty());
    const std::vector<std::string> nodes = paths_matching(device.sysfs("drm/*"));
    CHECK(nodes.size() == 2);
    for (const std::string& node : nodes) {
        CAPTURE(node);
        const Fd file("/dev/dri" + node.substr(node.rfind('/')), O_RDWR);
        drm_vnpu_bo_create create = {page, in_vram};
        CHECK(Errno::of(ioctl(file.get(), DRM_IOCTL_VNPU_BO_CREATE, &create)) == 0);
    }
    unload_module();
}

DRIVER_TEST("a job waits for a fence of sw_sync", "[tooling][sync][debug-kernel]") {
    const Fd timeline(debug_kernel_file("sync/sw_sync"), O_RDWR);
    SoftwareFence fence = {1};
    REQUIRE(ioctl(timeline.get(), create_software_fence, &fence) == 0);
    Context context;
    const Job job =
        context.submit({}, {.queue = context.create_queue(),
                            .waits = {{context.import_sync_file(Fd(fence.sync_file))}}});
    CHECK(context.computes_correctly());
    CHECK_FALSE(context.is_done(job));

    REQUIRE(ioctl(timeline.get(), advance_software_timeline, &fence.value) == 0);
    CHECK(context.wait(job) == 0);
}

DRIVER_TEST("KCOV sees the driver's part in an ioctl", "[tooling][debug-kernel]") {
    constexpr size_t most_words = 1 << 16;
    const Fd kcov(debug_kernel_file("kcov"), O_RDWR);
    REQUIRE(ioctl(kcov.get(), KCOV_INIT_TRACE, most_words) == 0);
    const Mapping trace(kcov.get(), 0, most_words * sizeof(uint64_t));
    const Client client;

    REQUIRE(ioctl(kcov.get(), KCOV_ENABLE, KCOV_TRACE_PC) == 0);
    client.create_bo(page, in_vram);
    REQUIRE(ioctl(kcov.get(), KCOV_DISABLE, 0) == 0);

    const std::span addresses(static_cast<uint64_t*>(trace.data()) + 1, trace.at());
    CHECK(std::ranges::count_if(addresses, driver_code()) > 10);
}

DRIVER_TEST("the KUnit suites pass", "[tooling][kunit][debug-kernel]") {
    const std::string suites = debug_kernel_file("kunit");
    const std::string driver = read_file("/run/vnpu/driver");
    const Fd module(driver.substr(0, driver.rfind('/')) + "/vnpu_kunit.ko", O_RDONLY);
    REQUIRE(Errno::of(syscall(SYS_finit_module, module.get(), "", 0)) == 0);

    for (const char* suite : {"vnpu_mmu", "vnpu_vram"}) {
        const std::string results = read_file(suites + "/" + suite + "/results");
        CAPTURE(results);
        CHECK(contains(results, std::string("\nok 1 ") + suite + "\n"));
    }
    CHECK(Errno::of(syscall(SYS_delete_module, "vnpu_kunit", 0)) == 0);
}

}  // namespace vnpu::ioctl_test
