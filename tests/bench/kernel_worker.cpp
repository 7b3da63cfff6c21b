// SPDX-License-Identifier: MIT
// The guest's side of kernels.py. For each line {"do": NAME} it runs that work once to warm up and
// once more, and replies with the seconds and a checksum of the result.
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <functional>
#include <map>

#include <vnpu/ops.h>
#include <vnpu/vnpu.hpp>

#include "bench_kernels.vnpubin.h"
#include "dense.h"
#include "scalar_workloads.h"

namespace {

constexpr uint32_t size = 2048;

class Worker {
public:
    Worker() {
        uint32_t state = 1;
        for (const vnpu::Buffer<float>* input : {&x_, &w_, &bias_}) {
            std::vector<float> values(input->size());
            for (float& value : values) {
                value = static_cast<float>(static_cast<int32_t>(workloads::next(state))) * 0x1p-31F;
            }
            input->upload(values);
        }
    }

    void serve(const std::string& name) {
        using workloads::Kind;
        const std::map<std::string, std::function<void()>> work = {
            {"tutorial", [&] { tutorial(); }},
            {"library", [&] { library(); }},
            {"crc32", [&] { scalar(Kind::crc32); }},
            {"sort", [&] { scalar(Kind::sort); }},
            {"matmul", [&] { scalar(Kind::matmul); }}};
        const std::function<void()>& queue = work.at(name);

        stream_.fill(y_.data(), 0, y_.size());
        queue();
        stream_.synchronize();
        const auto start = std::chrono::steady_clock::now();
        queue();
        stream_.synchronize();
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

        // A scalar workload leaves its checksum in the last word, and zeros before it.
        uint64_t checksum = 0;
        for (const uint64_t word : y_) {
            checksum = checksum * 31 + word;
        }
        std::printf("{\"seconds\": %.9f, \"checksum\": %" PRIu64 "}\n", took.count(), checksum);
        std::fflush(stdout);
    }

private:
    void tutorial() const {
        stream_.launch(module_.kernel("dense"), {.grid = {size / tile_columns, size / tile_rows}},
                       y_.data(), x_.data(), w_.data(), bias_.data(), size, size, size);
    }

    void library() const {
        const auto matrix = [](void* data) {
            return vnpu_tensor{data, VNPU_TYPE_F32, 2, {size, size}, {size, 1}};
        };
        const vnpu_tensor y = matrix(y_.data()), x = matrix(x_.data()), w = matrix(w_.data());
        const vnpu_tensor bias{bias_.data(), VNPU_TYPE_F32, 1, {size}, {1}};
        const vnpu_epilogue epilogue{
            .struct_size = sizeof epilogue, .activation = {VNPU_FN_RELU}, .bias = &bias};
        const vnpu_matmul_desc desc{
            .struct_size = sizeof desc, .out = &y, .a = &x, .b = &w, .epilogue = &epilogue};
        vnpu::check(vnpu_op_matmul(stream_, &desc, nullptr));
    }

    void scalar(workloads::Kind kind) const {
        stream_.launch(module_.kernel("scalar"), {.grid = {1}}, y_.end() - 1, kind, memory_.data());
    }

    static constexpr size_t elements = size_t{size} * size;

    const vnpu::Context context_{vnpu::Device::at(0)};
    const vnpu::Module module_{context_, bench_kernels, bench_kernels_size};
    const vnpu::Stream stream_{context_};
    const vnpu::Buffer<float> x_{context_, elements}, w_{context_, elements}, bias_{context_, size};
    const vnpu::Buffer<uint64_t> y_{context_, elements / 2, VNPU_MEMORY_UNIFIED};
    const vnpu::Buffer<uint32_t> memory_{context_, workloads::memory_words};
};

}  // namespace

int main() try {
    Worker worker;
    for (char name[32]; std::scanf(R"( {"do": "%31[^"]"})", name) == 1;) {
        worker.serve(name);
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-bench-kernels: %s\n", error.what());
    return 1;
}
