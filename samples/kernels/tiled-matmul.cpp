// SPDX-License-Identifier: MIT
// Runs the kernel of dense.cpp on matrices that are no multiple of its tile, and checks it.
#include <algorithm>
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "dense.h"
#include "dense_fatbin.vnpubin.h"
#include "options.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Multiplies matrices in tiles, with a fused bias and ReLU.");
    constexpr uint32_t m = 600, n = 135, k = 40;

    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, dense_fatbin, dense_fatbin_size);
    const vnpu::Stream stream(context);

    // Small integers, so that every sum is exact.
    uint32_t state = 1;
    const auto matrix = [&](size_t rows, size_t columns) {
        vnpu::Buffer<float> values(context, rows * columns, VNPU_MEMORY_UNIFIED);
        for (float& value : values) {
            state = state * 1664525 + 1013904223;
            value = static_cast<float>(state >> 28) - 8;
        }
        return values;
    };
    const auto x = matrix(m, k), w = matrix(k, n), bias = matrix(1, n), y = matrix(m, n);

    const vnpu_dim3 grid{(n + tile_columns - 1) / tile_columns, (m + tile_rows - 1) / tile_rows};
    stream.launch(module.kernel("dense"), {.grid = grid}, y.data(), x.data(), w.data(), bias.data(),
                  m, n, k);
    stream.synchronize();

    size_t right = 0;
    for (size_t i = 0; i < y.size(); ++i) {
        float sum = bias[i % n];
        for (size_t depth = 0; depth < k; ++depth) {
            sum += x[i / n * k + depth] * w[depth * n + i % n];
        }
        right += y[i] == std::max(sum, 0.0f);
    }
    std::printf("%zu of %zu elements are right\n", right, y.size());
    return right == y.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-tiled-matmul: %s\n", error.what());
    return 1;
}
