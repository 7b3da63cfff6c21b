// SPDX-License-Identifier: MIT
// The runtime's micro-benchmarks, one JSON object a line. Runs as root in a guest.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include <vnpu/vnpu.hpp>

#include "runtime_test_kernels.vnpubin.h"

namespace {

using Task = std::function<void()>;

constexpr vnpu_launch_config once{.grid = {1}};

// The median seconds of each task. They take turns, so that all meet the same conditions.
std::vector<double> measure(int rounds, const std::vector<Task>& tasks) {
    std::vector<std::vector<double>> samples(tasks.size());
    for (int round = 0; round <= rounds; ++round) {
        for (size_t i = 0; i < tasks.size(); ++i) {
            const auto start = std::chrono::steady_clock::now();
            tasks[i]();
            const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
            if (round > 0) {
                samples[i].push_back(took.count());
            }
        }
    }
    std::vector<double> medians;
    for (std::vector<double>& seconds : samples) {
        std::sort(seconds.begin(), seconds.end());
        medians.push_back(seconds[seconds.size() / 2]);
    }
    return medians;
}

void print(const char* name, double value, const char* unit, const char* peer = nullptr,
           double peer_value = 0) {
    std::printf(R"({"name":"%s","value":%.3f,"unit":"%s")", name, value, unit);
    if (peer) {
        std::printf(R"(,"peer":"%s")", peer);
    }
    if (peer_value > 0) {
        std::printf(R"(,"peer_value":%.3f)", peer_value);
    }
    std::printf("}\n");
    std::fflush(stdout);
}

struct Bench {
    explicit Bench(vnpu_wait_mode mode)
        : context(vnpu::Device::at(0), {.wait_mode = mode}),
          module(context, runtime_test_kernels, runtime_test_kernels_size),
          stream(context),
          empty(module.kernel("empty")) {}

    void launch_and_wait(int times) const {
        for (int i = 0; i < times; ++i) {
            stream.launch(empty, once);
            stream.synchronize();
        }
    }

    vnpu::Context context;
    vnpu::Module module;
    vnpu::Stream stream;
    vnpu_kernel empty;
};

// The driver rings the firmware's mailbox and sleeps until its interrupt, with no scheduler, job or
// system call between one time and the next.
void ping_firmware(int times) {
    const std::string path = std::string("/sys/kernel/debug/accel/") +
                             vnpu::Device::at(0).properties().pci_address + "/ping";
    const std::string count = std::to_string(times);
    static const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, count.data(), count.size()) < 0) {
        throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
    }
}

void latencies() {
    constexpr int batch = 50, list_length = 2000;
    const Bench sleeping(VNPU_WAIT_SLEEP), automatic(VNPU_WAIT_AUTO), polling(VNPU_WAIT_POLL);
    const vnpu::CommandList list(sleeping.context);
    const vnpu::Stream recorder = list.begin();
    for (int i = 0; i < list_length; ++i) {
        recorder.launch(sleeping.empty, once);
    }
    list.end();

    const auto replay = [&] {
        sleeping.stream.submit(list);
        sleeping.stream.synchronize();
    };
    const std::vector<double> seconds =
        measure(41, {[] { ping_firmware(batch); }, [&] { sleeping.launch_and_wait(batch); },
                     [&] { automatic.launch_and_wait(batch); },
                     [&] { polling.launch_and_wait(batch); }, replay});
    const auto report = [&](const char* name, double each) {
        print(name, each * 1e6, "us", "doorbell to interrupt", seconds[0] / batch * 1e6);
    };
    report("empty kernel, submit and sleep", seconds[1] / batch);
    report("empty kernel, submit and default wait", seconds[2] / batch);
    report("empty kernel, submit and poll", seconds[3] / batch);
    report("dependent empty dispatch in a list", seconds[4] / list_length);
}

void pool() {
    constexpr int batch = 1000;
    const Bench bench(VNPU_WAIT_AUTO);
    const Task cycle = [&] {
        for (size_t i = 1; i <= batch; ++i) {
            bench.stream.free(bench.stream.alloc(i << 10));
        }
    };
    cycle();
    const uint64_t calls = bench.context.statistics().driver_calls;
    print("warm pool, allocate and free", measure(9, {cycle})[0] / batch * 1e6, "us");
    print("warm pool, in 10,000 of those",
          static_cast<double>(bench.context.statistics().driver_calls - calls), "ioctls");
}

void copies() {
    constexpr size_t size = 64 << 20;
    const Bench bench(VNPU_WAIT_AUTO);
    const vnpu::Buffer<char> device(bench.context, size);
    const vnpu::Buffer<char> pinned(bench.context, size, VNPU_MEMORY_HOST);
    std::vector<char> ordinary(size, 1);
    std::memset(pinned.data(), 1, size);

    const auto report = [&](const char* name, void* destination, const void* source) {
        const Task copy = [&] { bench.context.copy(destination, source, size); };
        print(name, size / measure(9, {copy})[0] / 1e9, "GB/s", "host memcpy");
    };
    report("copy, pinned host to device", device.data(), pinned.data());
    report("copy, device to pinned host", pinned.data(), device.data());
    report("copy, pageable host to device", device.data(), ordinary.data());
    report("copy, device to pageable host", ordinary.data(), device.data());
}

}  // namespace

int main() try {
    pool();
    copies();
    latencies();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-runtime-bench: %s\n", error.what());
    return 1;
}
