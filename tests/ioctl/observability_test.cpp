// SPDX-License-Identifier: MIT
// fdinfo, tracepoints and debugfs.
#include "ioctl/support/test.h"

namespace vnpu::ioctl_test {
namespace {

std::string fdinfo(const Client& client) {
    return read_file("/proc/self/fdinfo/" + std::to_string(client.fd()));
}

// A memory figure is a number, and then perhaps a unit.
uint64_t bytes_of(const Client& client, const std::string& key) {
    const std::string text = fdinfo(client);
    const uint64_t number = number_after(text, key);
    const size_t start = text.find(key);
    const std::string line = text.substr(start, text.find('\n', start) - start);
    if (line.ends_with("MiB")) {
        return number * mib;
    }
    return line.ends_with("KiB") ? number * 1024 : number;
}

}  // namespace

DRIVER_TEST("fdinfo shows a client's engine time, which outlasts its queues", "[fdinfo]") {
    Context context;
    const Client idle;
    CHECK(contains(fdinfo(context), "drm-driver:\tvnpu"));
    CHECK(contains(fdinfo(context), "drm-pdev:\t" + device.address()));
    CHECK(number_after(fdinfo(context), "drm-client-id:") !=
          number_after(fdinfo(idle), "drm-client-id:"));

    REQUIRE(context.computes_correctly());
    const auto state = context.call(drm_vnpu_queue_state{context.queue()});
    context.call(drm_vnpu_queue_destroy{context.queue()});
    CHECK(state.compute_ns > 0);
    CHECK(uint64_t(number_after(fdinfo(context), "drm-engine-compute:")) == state.compute_ns);
    CHECK(uint64_t(number_after(fdinfo(context), "drm-engine-copy:")) == state.copy_ns);
    CHECK(number_after(fdinfo(idle), "drm-engine-compute:") == 0);
}

DRIVER_TEST("fdinfo shows a client's memory by region", "[fdinfo]") {
    const Client client;
    const uint32_t shared = client.create_bo(2 * mib, in_vram);
    client.create_bo(3 * page, in_vram);
    client.create_bo(5 * page, in_system);
    const Fd dma_buf = client.export_bo(shared);
    const Client importer;
    importer.import_bo(dma_buf);

    CHECK(bytes_of(client, "drm-total-vram:") == 2 * mib + 3 * page);
    CHECK(bytes_of(client, "drm-resident-vram:") == 2 * mib + 3 * page);
    CHECK(bytes_of(client, "drm-shared-vram:") == 2 * mib);
    CHECK(bytes_of(client, "drm-total-system:") == 5 * page);
    CHECK(bytes_of(client, "drm-shared-system:") == 0);
}

DRIVER_TEST("fdinfo counts a buffer once, whether a handle or only bindings hold it", "[fdinfo]") {
    const Client exporter;
    const Client client;
    const Mapping memory = Mapping::anonymous(5 * page);
    const uint32_t imported =
        client.import_bo(exporter.export_bo(exporter.create_bo(2 * page, in_vram)));
    const uint32_t handles[] = {imported, client.create_bo(page, in_vram),
                                client.create_userptr(memory)};
    const uint32_t vms[] = {client.create_vm(), client.create_vm()};
    uint64_t address = spare_address;
    for (const uint32_t vm : {vms[0], vms[0], vms[1]}) {
        for (const uint32_t handle : handles) {
            REQUIRE(client.attempt_bind(vm, map_op(handle, address += mib, page)) == 0);
        }
    }
    const auto check_figures = [&] {
        CHECK(bytes_of(client, "drm-total-vram:") == 3 * page);
        CHECK(bytes_of(client, "drm-shared-vram:") == 2 * page);
        CHECK(bytes_of(client, "drm-total-system:") == 5 * page);
        CHECK(bytes_of(client, "drm-resident-system:") == 5 * page);
        CHECK(bytes_of(client, "drm-shared-system:") == 0);
    };
    check_figures();

    for (const uint32_t handle : handles) {
        client.close_bo(handle);
    }
    check_figures();

    for (const uint32_t vm : vms) {
        client.call(drm_vnpu_vm_destroy{vm});
    }
    CHECK(bytes_of(client, "drm-total-vram:") == 0);
    CHECK(bytes_of(client, "drm-total-system:") == 0);
}

DRIVER_TEST("fdinfo shows what a job can reach as active, until the job ends", "[fdinfo]") {
    Context context;
    const Gate gate = context.gate();
    const Job job = context.start(gate);
    const uint64_t vram = bytes_of(context, "drm-active-vram:");
    const uint64_t system = bytes_of(context, "drm-active-system:");
    CHECK(system >= page);

    const uint32_t bound = context.create_bo(mib, in_vram);
    context.bind(bound, mib);
    context.bind(bound, page);
    context.allocate(3 * page);
    context.create_bo(mib, in_vram);
    const uint32_t elsewhere = context.create_bo(mib, in_system);
    REQUIRE(context.attempt_bind(context.create_vm(), map_op(elsewhere, spare_address, mib)) == 0);
    CHECK(bytes_of(context, "drm-active-vram:") == vram + mib);
    CHECK(bytes_of(context, "drm-active-system:") == system + 3 * page);

    gate.open();
    REQUIRE(context.wait(job) == 0);
    CHECK(bytes_of(context, "drm-active-vram:") == 0);
    CHECK(bytes_of(context, "drm-active-system:") == 0);
}

DRIVER_TEST("tracepoints follow a job from submission to its end", "[tracing]") {
    const std::string tracing = "/sys/kernel/tracing/";
    Context context;
    write_file(tracing + "trace", "");
    {
        const Setting events(tracing + "events/vnpu/enable", "1");
        REQUIRE(context.computes_correctly());
        CHECK(eventually([&] { return contains(read_file(tracing + "trace"), "vnpu_job_done"); }));
    }
    const std::string trace = read_file(tracing + "trace");
    CAPTURE(trace);
    CHECK(trace.find("vnpu_job_submit") < trace.find("vnpu_job_run"));
    CHECK(trace.find("vnpu_job_run") < trace.find("vnpu_job_done"));
}

DRIVER_TEST("debugfs lists buffers, mappings and queues for as long as they exist", "[debugfs]") {
    const auto shown = [&](const std::string& name) { return read_file(device.debugfs(name)); };
    const std::string no_queues = shown("queues");
    {
        Context context;
        const uint32_t handle = context.create_bo(page, in_vram);
        context.call(drm_vnpu_bo_label{handle, 0, "weights\nforged line"});
        context.bind(map_op(handle, 0xabcd'ef00'0000, page));

        CHECK(contains(shown("buffers"), "weights"));
        CHECK_FALSE(contains(shown("buffers"), "\nforged"));
        CHECK(contains(shown("vms"), "abcdef000000"));
        CHECK(shown("queues") != no_queues);
    }
    CHECK(eventually([&] { return !contains(shown("buffers"), "weights"); }));
    CHECK(eventually([&] { return !contains(shown("vms"), "abcdef000000"); }));
    CHECK(eventually([&] { return shown("queues") == no_queues; }));
}

DRIVER_TEST("the firmware's log is readable, and outlasts a reset", "[debugfs]") {
    // A fresh log has room for all that follows.
    device.unbind();
    device.bind();
    const std::string before = read_file(device.debugfs("firmware_log"));
    CHECK_FALSE(before.empty());
    device.reset();
    const std::string after = read_file(device.debugfs("firmware_log"));
    CHECK(after.starts_with(before));
    CHECK(after.size() > before.size());
}

DRIVER_TEST("debugfs refuses an injection that it does not know", "[debugfs]") {
    for (const char* text : {"meltdown", "overheat much", "crash", "\n"}) {
        CAPTURE(text);
        CHECK(attempt_write(device.debugfs("inject"), text) == EINVAL);
    }
}

}  // namespace vnpu::ioctl_test
