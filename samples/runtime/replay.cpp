// SPDX-License-Identifier: MIT
// Records many launches once, and replays them with one ioctl. A push constant changes what each
// replay does.
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <numeric>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sample_kernels.vnpubin.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Spreads heat along a ring by replaying a command list.");
    constexpr uint32_t cells = 64, steps = 50;

    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, sample_kernels, sample_kernels_size);
    const vnpu::Stream stream(context);
    const vnpu::Buffer<float> heat(context, cells, VNPU_MEMORY_UNIFIED), other(context, cells);
    heat[0] = 100;

    const vnpu::CommandList list(context);
    const vnpu::Stream recorder = list.begin();
    const vnpu_launch_config ring{.grid = {1}, .block = {cells}};
    for (uint32_t step = 0; step < steps; step += 2) {
        recorder.launch(module.kernel("diffuse"), ring, other.data(), heat.data(), cells);
        recorder.launch(module.kernel("diffuse"), ring, heat.data(), other.data(), cells);
    }
    list.end();

    for (const float rate : {0.01f, 0.1f, 0.4f}) {
        stream.set_constants(rate);
        stream.submit(list);
        stream.synchronize();
        std::printf("after %u steps at rate %.2f, the hottest cell has %.1f\n", steps, rate,
                    heat[0]);
    }

    const float total = std::accumulate(heat.begin(), heat.end(), 0.0f);
    std::printf("%" PRIu64 " submissions; the ring holds %.1f\n", context.statistics().submissions,
                total);
    return std::abs(total - 100) < 0.01f ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-replay: %s\n", error.what());
    return 1;
}
