// SPDX-License-Identifier: MIT
// Registers the kernel of snake.cpp as the ONNX operator com.example.Snake, and runs a model that
// has it between two built-in operators.
#include <cmath>
#include <cstdio>

#include <vnpu/graph.hpp>

#include "options.h"
#include "snake_fatbin.vnpubin.h"

namespace {

// The output is like the input, as it is by default, so there is only checking to do.
void infer_snake(const vnpu::CustomCall& call) {
    call.input(0, VNPU_TYPE_F32);
    if (call.get_float("alpha", 1) == 0) {
        throw vnpu::Error(VNPU_ERROR_INVALID_ARGUMENT, "alpha must not be 0");
    }
}

void launch_snake(const vnpu::CustomCall& call, const vnpu::Stream& stream) {
    constexpr uint32_t per_block = 4096;
    const vnpu_tensor& x = call.input(0);
    const int64_t count = x.rank == 0 ? 1 : x.shape[0] * x.strides[0];
    if (count > INT32_MAX) {
        throw vnpu::Error(VNPU_ERROR_LIMIT_EXCEEDED, "the input has 2^31 elements or more");
    }
    const auto size = static_cast<uint32_t>(count);

    const auto module =
        vnpu::Module::load_static(stream.context(), snake_fatbin, snake_fatbin_size);
    stream.launch(
        module.kernel("snake"),
        {.grid = {(size + per_block - 1) / per_block}, .shared_size = per_block * sizeof(float)},
        call.output(0).data, x.data, size, call.get_float("alpha", 1));
}

}  // namespace

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Runs a model with an operator that this program provides.");
    constexpr int64_t rows = 100, columns = 50;
    constexpr float alpha = 2;

    const vnpu::CustomOperator snake("com.example", "Snake", infer_snake, launch_snake);

    // vnpu::Model("file.onnx") would find the operator in the same way.
    const vnpu::ModelBuilder builder(20);
    builder.add_input("x", VNPU_TYPE_F32, {VNPU_DYNAMIC_DIM, columns});
    builder.add_node("Neg", {"x"}, {"negated"});
    builder.add_node("Snake", {"negated"}, {"wavy"}, {{"alpha", alpha}}, "com.example");
    builder.add_node("Relu", {"wavy"}, {"y"});
    builder.add_output("y");

    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Stream stream(context);
    const vnpu::Executable executable(builder.build(), context);
    std::vector<float> x(rows * columns);
    for (size_t i = 0; i < x.size(); ++i) {
        x[i] = static_cast<float>(i) / 1000 - 4;
    }
    executable.set_input(0, x.data(), {rows, columns});
    executable.run(stream);
    const std::vector<float> y = executable.read_output<float>(0);

    size_t right = 0;
    for (size_t i = 0; i < x.size(); ++i) {
        const float wave = std::sin(alpha * x[i]);
        right += std::abs(y[i] - std::max(wave * wave / alpha - x[i], 0.0f)) < 1e-5f;
    }
    std::printf("%zu of %zu outputs are right\n", right, x.size());
    return right == x.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-custom-operator: %s\n", error.what());
    return 1;
}
