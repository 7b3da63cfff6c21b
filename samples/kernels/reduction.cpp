// SPDX-License-Identifier: MIT
// Runs the kernel of sum.cpp, whose threads work together through shared memory and barriers.
#include <cinttypes>
#include <cstdio>
#include <numeric>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sum_fatbin.vnpubin.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Sums numbers in a tree, with shared memory and barriers.");
    constexpr uint32_t count = 100'000, blocks = 4, threads = 64;

    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, sum_fatbin, sum_fatbin_size);
    const vnpu::Stream stream(context);
    const vnpu::Buffer<uint32_t> values(context, count, VNPU_MEMORY_UNIFIED);
    const vnpu::Buffer<uint64_t> total(context, 1, VNPU_MEMORY_UNIFIED);
    std::iota(values.begin(), values.end(), 1);
    total[0] = 0;

    stream.launch(module.kernel("sum"),
                  {.grid = {blocks}, .block = {threads}, .shared_size = threads * sizeof(uint64_t)},
                  total.data(), values.data(), count);
    stream.synchronize();

    std::printf("1 + ... + %u = %" PRIu64 "\n", count, total[0]);
    return total[0] == uint64_t{count} * (count + 1) / 2 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-reduction: %s\n", error.what());
    return 1;
}
