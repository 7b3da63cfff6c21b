// SPDX-License-Identifier: MIT
// Launches a kernel that the build has compiled and embedded.
#include <iostream>
#include <numeric>

#include <vnpu/vnpu.hpp>

#include "scale_kernels.vnpubin.h"

int main() try {
    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, scale_kernels, scale_kernels_size);
    const vnpu::Stream stream(context);
    const vnpu::Buffer<float> values(context, 100, VNPU_MEMORY_UNIFIED);
    std::iota(values.begin(), values.end(), 1.0f);

    stream.launch(module.kernel("scale"), {.grid = {4}, .block = {25}}, values.data(), 3.0f);
    stream.synchronize();
    std::cout << "3 * (1 + ... + 100) = " << std::reduce(values.begin(), values.end()) << '\n';
    if (!std::cout.flush()) {
        throw std::runtime_error("cannot write to the standard output");
    }
} catch (const std::exception& error) {
    std::cerr << "scale: " << error.what() << '\n';
    return 1;
}
