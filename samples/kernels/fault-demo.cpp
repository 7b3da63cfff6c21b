// SPDX-License-Identifier: MIT
// Runs the kernel of scale.cpp, which writes out of bounds, and prints the report.
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "scale_fatbin.vnpubin.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv,
                   "Makes a kernel write out of bounds, and prints the report.\n"
                   "The status is 0 if the fault was caught.");
    constexpr uint32_t count = 1024, threads = 256;

    // A fault ends its context, so this one is not the process's default.
    const vnpu::Context context(vnpu::Device::at(0));
    const vnpu::Module module(context, scale_fatbin, scale_fatbin_size);
    const vnpu::Stream stream(context);
    const vnpu::Buffer<float> x(context, count), y(context, count);
    x.set_label("x");
    y.set_label("y");

    stream.launch(module.kernel("scale"), {.grid = {count / threads}, .block = {threads}}, y.data(),
                  x.data(), 2.0f, count);
    const vnpu_status status = vnpu_stream_synchronize(stream);
    if (status != VNPU_ERROR_FAULT) {
        vnpu::check(status);
        throw std::runtime_error("the write went unnoticed");
    }
    std::printf("vnpu: %s\n", vnpu_get_last_error());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-fault-demo: %s\n", error.what());
    return 1;
}
