// SPDX-License-Identifier: MIT
// A hundred rounds of everything that sets up and tears down, with the kernel's memory counted.
#include <unistd.h>

#include <filesystem>
#include <map>
#include <sstream>

#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

constexpr int rounds = 100;
constexpr const char* kmemleak = "/sys/kernel/debug/kmemleak";

// How many there are of each thing that a driver can leak.
using Census = std::map<std::string, int64_t>;

int64_t count_lines(const std::string& path, const std::string& part) {
    std::istringstream lines(read_file(path));
    int64_t count = 0;
    for (std::string line; std::getline(lines, line);) {
        count += contains(line, part) ? 1 : 0;
    }
    return count;
}

// The slab that a CPU allocates from counts as full, so nothing may be allocated between handing
// those back and counting. Even the write makes a copy of its text: a long one, from a cache with
// few objects to a slab.
int64_t count_objects(const std::string& cache) {
    const Fd shrink(cache + "/shrink", O_WRONLY);
    const Fd objects(cache + "/objects", O_RDONLY);
    const std::string request(page - 1, '1');
    char answer[32] = {};
    expect(write(shrink.get(), request.data(), request.size()) > 0 &&
               read(objects.get(), answer, sizeof(answer) - 1) > 0,
           "a count from " + cache);
    return number_after(answer, "");
}

// The IOMMU layer keeps hundreds of freed bus addresses for each CPU. Their cache may be listed
// under the name of another that it was merged with.
bool holds_bus_addresses(const std::string& cache) {
    std::error_code if_missing;
    return std::filesystem::equivalent(cache, "/sys/kernel/slab/iommu_iova", if_missing);
}

std::vector<std::string> counted_caches() {
    std::vector<std::string> names;
    std::istringstream lines(read_file("/proc/slabinfo"));
    for (std::string line; std::getline(lines, line);) {
        std::string name;
        int64_t at_most = 0;
        // The caches of the debugging aids follow their own rhythm.
        if (std::istringstream(line) >> name >> at_most && at_most > 0 &&
            !name.starts_with("kmemleak") && !name.starts_with("debug_objects") &&
            !holds_bus_addresses("/sys/kernel/slab/" + name)) {
            names.push_back(name);
        }
    }
    return names;
}

// The last close of a sysfs file leaves an object that RCU frees seconds later, so a census would
// count hundreds of its own. While these stay open, none of its closes is the last.
std::vector<Fd> hold_census_files() {
    std::vector<Fd> files;
    for (const std::string& name : counted_caches()) {
        files.emplace_back("/sys/kernel/slab/" + name + "/shrink", O_WRONLY);
        files.emplace_back("/sys/kernel/slab/" + name + "/objects", O_RDONLY);
    }
    return files;
}

// Up to a constant, the pages that are neither free nor anyone else's.
int64_t count_driver_pages() {
    const std::string zones = read_file("/proc/zoneinfo");
    const std::string statistics = read_file("/proc/vmstat");
    int64_t known = 0;
    for (const char* key : {"nr_free_pages ", "nr_slab_reclaimable ", "nr_slab_unreclaimable ",
                            "nr_anon_pages ", "nr_file_pages ", "nr_page_table_pages "}) {
        known += number_after(statistics, key);
    }
    for (size_t at = zones.find(" count:"); at != std::string::npos;
         at = zones.find(" count:", at + 1)) {
        known += number_after(zones.substr(at, 32), ":");
    }
    return number_after(statistics, "nr_shmem ") - known;
}

Census take_census() {
    write_file("/proc/sys/vm/drop_caches", "2");
    Census census;
    for (const std::string& name : counted_caches()) {
        census[name] = count_objects("/sys/kernel/slab/" + name);
    }
    write_file("/proc/sys/vm/stat_refresh", "1");
    // The debugging aids take pages of their own, for stack traces and shadow memory.
    if (!exists(kmemleak)) {
        census["pages"] = count_driver_pages();
    }
    // Unmapped areas are listed, and keep their slab object, until the kernel next purges them.
    census["vmalloc areas"] =
        count_lines("/proc/vmallocinfo", "") - count_lines("/proc/vmallocinfo", "unpurged");
    census.erase("vmap_area");
    census["interrupts"] = count_lines("/proc/interrupts", "vnpu");
    return census;
}

// Anything that leaks in every round grows by `rounds` at least. The rest of the kernel drifts by
// far less.
std::string growth_since(const Census& before) {
    std::string report;
    for (const auto& [name, count] : take_census()) {
        const int64_t growth = count - (before.contains(name) ? before.at(name) : 0);
        if (growth >= rounds * 3 / 4) {
            report += name + " +" + std::to_string(growth) + "\n";
        }
    }
    return report;
}

// kmemleak finds even one lost object, where the kernel has it.
std::string unreferenced_objects() {
    if (!exists(kmemleak)) {
        return {};
    }
    // It reports only what two scans agree on.
    write_file(kmemleak, "scan");
    write_file(kmemleak, "scan");
    return read_file(kmemleak);
}

void check_no_leak(const std::function<void()>& round) {
    // The first rounds fill caches that stay.
    round();
    round();
    const std::vector<Fd> held = hold_census_files();
    const Census before = take_census();
    for (int i = 0; i < rounds; ++i) {
        round();
    }
    // Some objects are freed only after a grace period.
    std::string growth;
    eventually([&] { return (growth = growth_since(before)).empty(); });
    CHECK(growth == nothing);
    CHECK(unreferenced_objects() == nothing);
}

}  // namespace

DRIVER_TEST("the leak check notices one object a round", "[leak]") {
    const Client client;
    const std::vector<Fd> held = hold_census_files();
    const Census before = take_census();
    for (int i = 0; i < rounds; ++i) {
        client.create_bo(page, in_vram);
    }
    CHECK_FALSE(growth_since(before).empty());
}

DRIVER_TEST("100 clients that exit without cleaning up leak nothing", "[leak][slow]") {
    const Mapping memory = Mapping::anonymous(page);
    check_no_leak([&] {
        Context context;
        context.bind(context.create_userptr(memory), page);
        context.export_bo(context.allocate(page, in_vram).handle);
        const Gate gate = context.gate();
        context.start(gate, {.signals = {{context.create_syncobj(), 0, 1}}});
        context.submit_for_fence({});
    });
}

DRIVER_TEST("100 firmware crashes leak nothing", "[leak][slow]") {
    Context survivor;
    check_no_leak([&] {
        Context context;
        const Gate gate = context.gate();
        const Job job = context.start(gate);
        device.inject("crash-firmware");
        expect(context.wait(job) == EIO, "the job to fail with EIO");
        expect(survivor.computes_correctly(), "a correct result after recovery");
    });
}

DRIVER_TEST("100 rounds of unbind and bind leak nothing", "[leak][slow]") {
    check_no_leak([&] {
        Context context;
        expect(context.computes_correctly(), "a correct result after binding");
        device.unbind();
        device.bind();
    });
}

DRIVER_TEST("100 module reloads leak nothing", "[leak][slow]") {
    check_no_leak([] {
        unload_module();
        load_module();
        expect(Context().computes_correctly(), "a correct result after loading");
    });
}

}  // namespace vnpu::ioctl_test
