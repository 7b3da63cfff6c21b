// SPDX-License-Identifier: MIT
// What needs the kernel driver: sharing, power, permissions and recovery. Runs as root in a guest.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "support.h"

namespace vnpu::test {

constexpr uid_t nobody = 65534;

static std::string address_of_device(uint32_t index) {
    return Device::at(index).properties().pci_address;
}

static std::string reset_command(uint32_t index) {
    return "echo 1 >/sys/kernel/debug/accel/" + address_of_device(index) + "/reset";
}

TEST_CASE("a dma-buf shares memory between contexts, and outlives its exporter", "[driver]") {
    const Rig importer;
    Buffer<uint32_t> shared;
    {
        const Rig exporter;
        CHECK(outcome([&] { exporter.words(1).export_fd(); }) == invalid("VNPU_MEMORY_SHAREABLE"));
        const auto memory = exporter.words(1024, VNPU_MEMORY_DEVICE, VNPU_MEMORY_SHAREABLE);
        const int fd = memory.export_fd();
        shared = Buffer<uint32_t>::import_fd(importer.context, fd);
        // These have the same GEM handles as the two above, which must survive them.
        Buffer<uint32_t>::import_fd(importer.context, fd);
        Buffer<uint32_t>::import_fd(exporter.context, fd);
        close(fd);
        close(memory.export_fd());
        shared.set_label("still there");
        exporter.stream.fill(memory.data(), 6, 1024);
    }
    REQUIRE(shared.size() == 1024);
    importer.run(importer.stream, "increment", &shared[1023]);
    importer.stream.synchronize();
    CHECK(shared[0] == 6);
    CHECK(shared[1023] == 7);
}

TEST_CASE("another device imports host memory but not device memory", "[driver]") {
    const Rig first, second({}, 1);
    const auto host = first.words(1024, VNPU_MEMORY_HOST, VNPU_MEMORY_SHAREABLE);
    const auto vram = first.words(1024, VNPU_MEMORY_DEVICE, VNPU_MEMORY_SHAREABLE);
    const int host_fd = host.export_fd(), vram_fd = vram.export_fd();
    CHECK(outcome([&] { Buffer<>::import_fd(second.context, vram_fd); }) ==
          fails(VNPU_ERROR_UNSUPPORTED, "share host memory"));

    const auto writable = Buffer<uint32_t>::import_fd(second.context, host_fd);
    const auto read_only =
        Buffer<uint32_t>::import_fd(second.context, host_fd, VNPU_MEMORY_READ_ONLY);
    close(host_fd);
    close(vram_fd);
    second.run(second.stream, "store", writable.data(), 8u);
    second.stream.synchronize();
    CHECK(host[0] == 8);
    second.run(second.stream, "store", read_only.data(), 9u);
    CHECK(vnpu_stream_synchronize(second.stream) == VNPU_ERROR_FAULT);
    CHECK(host[0] == 8);
}

TEST_CASE("importing some other descriptor gets a status", "[driver]") {
    const Rig rig;
    const int fd = open("/dev/null", O_RDWR);
    CHECK(outcome([&] { Buffer<>::import_fd(rig.context, fd); }) == invalid("not a dma-buf"));
    CHECK(outcome([&] { Event::import_fd(rig.context, fd); }) == invalid("not a sync_file"));
    close(fd);
    CHECK(outcome([&] { Event::import_fd(rig.context, -1); }) == VNPU_ERROR_INVALID_ARGUMENT);
}

TEST_CASE("a sync_file carries an event's completion and its failure", "[driver]") {
    const Rig exporter, importer;
    const Event event(exporter.context);
    const auto pass_over = [&] {
        event.record(exporter.stream);
        const int fd = event.export_fd();
        Event imported = Event::import_fd(importer.context, fd);
        close(fd);
        return imported;
    };
    CHECK(pass_over().done());
    exporter.run(exporter.stream, "spin", 5 * millisecond);
    pass_over().synchronize();
    CHECK(event.done());

    DeviceGate gate(exporter, exporter.stream);
    exporter.run(exporter.stream, "require_even", 1u);
    const Event doomed = pass_over();
    CHECK_FALSE(doomed.synchronize_for(millisecond));
    importer.stream.wait(doomed);
    gate.open();
    CHECK(outcome(vnpu_stream_synchronize(importer.stream)) == fails(VNPU_ERROR_FAULT, "imported"));
    CHECK(outcome([&] { event.export_fd(); }) == VNPU_ERROR_FAULT);
}

TEST_CASE("dependencies between streams are submitted without waiting", "[driver]") {
    const Rig rig;
    const Stream second(rig.context, VNPU_STREAM_PRIORITY_HIGH);
    const DeviceGate gate(rig, rig.stream);
    barrier({rig.stream, second});
    rig.run(second, "empty");
    CHECK(rig.context.statistics().submissions == 2);
    CHECK_FALSE(second.done());
}

TEST_CASE("large copies work whatever the limit on locked memory", "[driver]") {
    const Rig rig;
    const Words data = random_words(3 << 20, 1);
    const auto device = rig.words(data.size(), VNPU_MEMORY_DEVICE);
    Words result(data.size());
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_MEMLOCK, &usual) == 0);
    for (const rlim_t limit : {8 << 20, 0}) {
        rig.stream.fill(device.data(), 0, device.size());
        std::memset(result.data(), 0, device.size_bytes());
        const rlimit lowered{limit, usual.rlim_max};
        REQUIRE(setrlimit(RLIMIT_MEMLOCK, &lowered) == 0);
        REQUIRE(seteuid(nobody) == 0);
        CHECK(outcome(vnpu_memory_register(rig.context, result.data(), device.size_bytes(), 0)) ==
              fails(VNPU_ERROR_LIMIT_EXCEEDED, "ulimit -l"));
        CHECK(outcome([&] { Stream(rig.context, VNPU_STREAM_PRIORITY_HIGH); }) ==
              fails(VNPU_ERROR_PERMISSION_DENIED, "CAP_SYS_NICE"));
        CHECK(outcome([&] {
                  rig.stream.copy(device.data(), data.data(), device.size_bytes());
                  rig.stream.copy(result.data(), device.data(), device.size_bytes());
              }) == VNPU_SUCCESS);
        REQUIRE(seteuid(0) == 0);
        REQUIRE(setrlimit(RLIMIT_MEMLOCK, &usual) == 0);
        CHECK((result == data));
    }
}

TEST_CASE("an idle device sleeps unless it is kept awake, and keeps its memory", "[driver]") {
    const Rig rig;
    const Device device = rig.context.device();
    const auto word = rig.words(1);
    word[0] = 41;
    const std::string delay =
        " >/sys/bus/pci/devices/" + address_of_device(0) + "/power/autosuspend_delay_ms";
    device.set_keep_awake(true);
    REQUIRE(run_command("echo 10" + delay).status == 0);
    usleep(100'000);
    const vnpu_device_power power = device.power();
    CHECK(power.awake);
    CHECK(power.clock_mhz > 0);
    CHECK(power.temperature_millicelsius > 0);

    device.set_keep_awake(false);
    for (int i = 0; i < 1000 && device.power().awake; ++i) {
        usleep(10'000);
    }
    CHECK_FALSE(device.power().awake);
    rig.run(rig.stream, "increment", word.data());
    CHECK(rig.read(word) == Words{42});
    REQUIRE(run_command("echo 5000" + delay).status == 0);
}

TEST_CASE("an idle context survives a reset, with its memory and push constants", "[driver]") {
    const Rig rig;
    const auto total = rig.words(1, VNPU_MEMORY_DEVICE);
    rig.stream.set_constants(uint32_t{21});
    rig.run(rig.stream, "add_constant", total.data(), 0u);
    rig.stream.synchronize();
    REQUIRE(run_command(reset_command(0)).status == 0);
    rig.run(rig.stream, "add_constant", total.data(), 0u);
    CHECK(rig.read(total) == Words{42});
}

TEST_CASE("after a reset or a lost device, waiters learn why and a new context works", "[driver]") {
    const std::string address = address_of_device(1), driver = "/sys/bus/pci/drivers/vnpu/";
    const std::string rebind =
        "cd " + driver + "; echo " + address + " >unbind; echo " + address + " >bind";
    for (const std::string& command : {reset_command(1), rebind}) {
        const Rig rig({.time_limit_ns = 60'000 * millisecond}, 1), bystander;
        const Event event(rig.context);
        const auto started = rig.words(1, VNPU_MEMORY_HOST);
        const CommandList list(rig.context);
        const Stream recorder = list.begin();
        rig.run(recorder, "store", started.data(), 1u);
        rig.run(recorder, "spin", UINT64_MAX);
        list.end();
        rig.stream.submit(list);
        event.record(rig.stream);
        while (__atomic_load_n(started.data(), __ATOMIC_ACQUIRE) == 0) {
            usleep(1000);
        }
        REQUIRE(run_command(command).status == 0);

        CHECK(outcome(vnpu_event_synchronize(event)) == VNPU_ERROR_DEVICE_LOST);
        CHECK(outcome([&] { rig.run(rig.stream, "empty"); }) == VNPU_ERROR_DEVICE_LOST);
        CHECK(rig.context.fault().kind == VNPU_FAULT_KIND_DEVICE_LOST);
        CHECK(bystander.works());
        CHECK(Rig({}, 1).works());
        CHECK(Device::at(1).available_memory() > 0);
    }
}

// Sets one of the module's parameters for as long as it lives.
class Parameter {
public:
    Parameter(const std::string& name, const std::string& value)
        : path_("/sys/module/vnpu/parameters/" + name) {
        std::ifstream(path_) >> original_;
        std::ofstream(path_) << value;
    }
    Parameter(const Parameter&) = delete;
    ~Parameter() { std::ofstream(path_) << original_; }

private:
    std::string path_;
    std::string original_;
};

TEST_CASE("a hang is reported with the way out, which works", "[driver]") {
    const Parameter hang_limit("job_hang_limit_ms", "20");
    const Rig plain, patient({.time_limit_ns = 120'000 * millisecond});
    plain.run(plain.stream, "spin", UINT64_MAX);
    CHECK(outcome(vnpu_stream_synchronize(plain.stream)) ==
          fails(VNPU_ERROR_TIME_LIMIT, "give its context a time limit"));
    patient.run(patient.stream, "spin", 100 * millisecond);
    CHECK(vnpu_stream_synchronize(patient.stream) == VNPU_SUCCESS);
}

TEST_CASE("a time limit that the driver does not allow is refused", "[driver]") {
    const vnpu_context_desc desc{.time_limit_ns = 120'000 * millisecond};
    const Rig earlier(desc);
    const Parameter wall_limit("job_wall_limit_ms", "60000");
    const auto refusal = fails(VNPU_ERROR_LIMIT_EXCEEDED, "120000 ms is more than the 60000 ms");
    CHECK(outcome([&] { Context(Device::at(0), desc); }) == refusal);
    CHECK(outcome([&] { earlier.run(earlier.stream, "empty"); }) == refusal);
}

TEST_CASE("a missing permission, driver or device is explained", "[driver]") {
    const auto query_after = [](const std::string& mounts) {
        return run_command("unshare -m sh -c '" + mounts + " vnpu-device-query'").output;
    };
    const std::string hide = "mount -t tmpfs none ";
    const std::string unbound = hide + "/sys/bus/pci/drivers;";
    CHECK(contains(query_after(hide + "/dev/accel;"), "mount devtmpfs"));
    CHECK(contains(query_after(unbound), "`dmesg` says why"));
    CHECK(contains(query_after(unbound + hide + "/sys/module;"), "modprobe vnpu"));
    CHECK(contains(query_after(hide + "/sys/bus/pci;"), "has no vnpu device"));

    // Without root's capabilities, the node's mode counts.
    REQUIRE(seteuid(nobody) == 0);
    const Outcome denied = outcome([] { Context{Device::at(0)}; });
    REQUIRE(seteuid(0) == 0);
    CHECK(denied == fails(VNPU_ERROR_PERMISSION_DENIED, "render"));
}

}  // namespace vnpu::test
