// SPDX-License-Identifier: MIT
// The copy engine works beside the tiles. With a stream for each stage, one piece of the data is
// copied while another is computed; events keep each piece's stages in order.
#include <algorithm>
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sample_kernels.vnpubin.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Squares an array on one stream, then on three that overlap.");
    constexpr uint32_t pieces = 8, blocks = 16, per_block = 8192;
    constexpr size_t piece = size_t{blocks} * per_block;

    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, sample_kernels, sample_kernels_size);
    const vnpu::Buffer<float> host(context, pieces * piece, VNPU_MEMORY_HOST);
    const vnpu::Buffer<float> device(context, pieces * piece);

    const auto run = [&](const vnpu::Stream& in, const vnpu::Stream& compute,
                         const vnpu::Stream& out) {
        const vnpu::Event start(context, VNPU_EVENT_TIMING), end(context, VNPU_EVENT_TIMING);
        const vnpu::Event stage_done(context);
        start.record(in);
        for (size_t at = 0; at < host.size(); at += piece) {
            in.copy(device.data() + at, host.data() + at, piece * sizeof(float));
            stage_done.record(in);

            compute.wait(stage_done);
            compute.launch(module.kernel("square"), {.grid = {blocks}}, device.data() + at,
                           per_block);
            stage_done.record(compute);

            out.wait(stage_done);
            out.copy(host.data() + at, device.data() + at, piece * sizeof(float));
        }
        end.record(out);
        end.synchronize();
        return static_cast<double>(end.nanoseconds_since(start)) / 1e6;
    };

    std::fill(host.begin(), host.end(), 3.0f);
    const vnpu::Stream first(context), second(context), third(context);
    std::printf("one stream:    %.1f ms\n", run(first, first, first));
    std::printf("three streams: %.1f ms\n", run(first, second, third));

    const auto right = static_cast<size_t>(std::count(host.begin(), host.end(), 81.0f));
    std::printf("%zu of %zu values are right\n", right, host.size());
    return right == host.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-overlap: %s\n", error.what());
    return 1;
}
