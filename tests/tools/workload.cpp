// SPDX-License-Identifier: MIT
// A program for the monitor and the profiler to look at.
//
//   timed    prints the nanoseconds between the events around each of several launches
//   busy     holds 64 MiB, prints "ready", and keeps every tile busy until it is killed
//   fork     launches a kernel, and forks a child that exits normally
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "runtime_test_kernels.vnpubin.h"

using namespace vnpu;

int main(int argc, char** argv) {
    constexpr uint64_t spin_ns = 20'000'000;
    const std::string mode = argc > 1 ? argv[1] : "";
    const Device device = Device::at(0);
    const Context context(device);
    const Module module(context, runtime_test_kernels, runtime_test_kernels_size);
    const Stream stream(context);
    const auto spin = [&] {
        stream.launch(module.kernel("spin"), {.grid = {device.properties().tile_count}}, spin_ns);
    };

    if (mode == "timed") {
        const Event start(context, VNPU_EVENT_TIMING), end(context, VNPU_EVENT_TIMING);
        for (int launch = 0; launch < 10; ++launch) {
            const TraceRange range(std::to_string(launch).c_str());
            start.record(stream);
            spin();
            end.record(stream);
            end.synchronize();
            std::printf("%" PRId64 "\n", end.nanoseconds_since(start));
        }
    } else if (mode == "busy") {
        const Buffer<> held(context, 64 << 20);
        spin();
        stream.synchronize();
        check(vnpu_trace_flush());
        // Far ahead of the device, which so stays busy however slow the guest is.
        for (int launch = 0; launch < 5000; ++launch) {
            spin();
            if (launch == 500) {
                std::puts("ready");
                std::fflush(stdout);
            }
        }
        stream.synchronize();
    } else if (mode == "fork") {
        spin();
        if (fork() == 0) {
            std::exit(0);
        }
        wait(nullptr);
        stream.synchronize();
    } else {
        return 2;
    }
}
