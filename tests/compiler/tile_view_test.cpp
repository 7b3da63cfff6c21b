// SPDX-License-Identifier: MIT
// Runs the kernels of kernels/tiles.cpp. The large shapes are past the work limit of an
// instruction.
#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/vnpu.hpp>

#include "tile_kernels.vnpubin.h"

namespace {

// Laid out as a TileView is.
template <typename T>
struct View {
    T& operator()(uint32_t row, uint32_t column) const {
        return data[row * row_stride + column * column_stride];
    }

    T* data;
    uint32_t rows, columns;
    int64_t row_stride, column_stride;
};

struct Tiles {
    template <typename T = float>
    View<T> dense(uint32_t rows, uint32_t columns) {
        const auto& buffer =
            buffers.emplace_back(context, sizeof(T) * rows * columns + 1, VNPU_MEMORY_UNIFIED);
        return {reinterpret_cast<T*>(buffer.data()), rows, columns, columns, 1};
    }

    // Small integers, whose sums are exact. Its rows overlap, so that a large one is quick to make.
    template <typename T = float>
    View<T> noise(uint32_t rows, uint32_t columns) {
        const View<T> line = dense<T>(1, 3 * rows + columns);
        for (uint32_t i = 0; i < line.columns; ++i) {
            line(0, i) = static_cast<T>(static_cast<int>(random() % 9) - 4);
        }
        return {line.data, rows, columns, 3, 1};
    }

    template <typename... Arguments>
    void run(const char* kernel, vnpu_dim3 grid, const Arguments&... arguments) {
        stream.launch(module.kernel(kernel), {.grid = grid}, arguments...);
        stream.synchronize();
    }

    // Checks the last element, and a sample of the others.
    template <typename T, typename Expected>
    void check(const View<T>& out, Expected expected, double tolerance = 0) {
        for (int sample = 0; sample < 100; ++sample) {
            const uint32_t row = sample == 0 ? out.rows - 1 : random() % out.rows;
            const uint32_t column = sample == 0 ? out.columns - 1 : random() % out.columns;
            const double wanted = expected(row, column), found = out(row, column);
            if (!(std::abs(found - wanted) <= tolerance)) {
                FAIL("(" << row << ", " << column << ") is " << found << ", not " << wanted);
            }
        }
        SUCCEED();
    }

    vnpu::Context context{vnpu::Device::at(0)};
    vnpu::Stream stream{context};
    vnpu::Module module{context, tile_kernels, tile_kernels_size};
    std::list<vnpu::Buffer<>> buffers;
    std::mt19937 random{1};
};

template <typename A, typename B>
int dot(const View<A>& a, const View<B>& b, uint32_t row, uint32_t column) {
    int sum = 0;
    for (uint32_t i = 0; i < a.columns; ++i) {
        sum += static_cast<int>(a(row, i)) * static_cast<int>(b(i, column));
    }
    return sum;
}

}  // namespace

TEST_CASE_METHOD(Tiles, "matmul applies its epilogue at any size, packed or not") {
    const auto [m, n, k] = GENERATE(table<uint32_t, uint32_t, uint32_t>(
        {{1, 1, 1}, {5, 1, 7}, {3, 70, 0}, {701, 650, 900}, {9, 330, 8200}}));
    const bool packed = GENERATE(false, true);
    CAPTURE(m, n, k, packed);
    const auto out = dense(m, n), a = noise(m, k), b = noise(k, n);
    const auto bias = noise(1, n), residual = noise(m, n);
    run("product", {1}, out, a, b, bias, residual, packed ? dense(k, n + 63).data : nullptr);
    check(out, [&](uint32_t row, uint32_t column) {
        return std::max(2.0 * dot(a, b, row, column) + bias(0, column) - residual(row, column),
                        0.0);
    });
}

TEST_CASE_METHOD(Tiles, "matmul of bytes gives exact integers") {
    const auto out = dense<int32_t>(6, 5);
    const auto a = noise<uint8_t>(6, 9);
    const auto b = noise<int8_t>(9, 5);
    run("byte_product", {1}, out, a, b);
    check(out, [&](uint32_t row, uint32_t column) { return dot(a, b, row, column); });
}

TEST_CASE_METHOD(Tiles, "tiles are clipped at the edges, and empty past them") {
    const auto out = dense(21, 13), in = noise(13, 21);
    run("transpose_in_tiles", {4, 3}, out, in);
    check(out, [&](uint32_t row, uint32_t column) { return in(column, row); });
    CHECK(std::all_of(&out(21, 0), &out(42, 0), [](float beyond) { return beyond == 0; }));
}

TEST_CASE_METHOD(Tiles, "fill converts its value and keeps to its tile") {
    const auto out = dense<int16_t>(3, 4);
    run("fill_inside", {1}, out);
    CHECK(std::vector(out.data, out.data + 12) ==
          std::vector<int16_t>{1, 5, 1, 1, 1, -2, -2, 1, 1, 1, 1, 1});
}

TEST_CASE_METHOD(Tiles, "apply repeats a column, and cuts both rows and columns") {
    const auto out = dense(3, 90'000), base = noise(3, 90'000), exponent = dense(3, 1);
    std::copy_n(std::begin({1.0f, 2.0f, 3.0f}), 3, exponent.data);
    run("power", {1}, out, base, exponent);
    check(
        out, [&](uint32_t row, uint32_t i) { return 2 * std::pow(base(row, i), row + 1) + 1; },
        1e-4);
    CHECK_THROWS_WITH(run("power", {1}, out, base, dense(2, 1)),
                      Catch::Matchers::ContainsSubstring("apply: an input's shape does not fit"));
}

TEST_CASE_METHOD(Tiles, "a row reduction writes one column") {
    const auto out = dense<double>(900, 1), in = noise<double>(900, 400);
    run("row_sums", {1}, out, in);
    check(out, [&](uint32_t row, uint32_t) { return std::reduce(&in(row, 0), &in(row, 400)); });
}

TEST_CASE_METHOD(Tiles, "a causal softmax counts rows across instructions") {
    constexpr uint32_t size = 2000;
    const auto out = dense(size, size);
    run("causal_softmax", {1}, out, View<float>{dense(1, 1).data, size, size, 0, 0});
    check(
        out, [](uint32_t row, uint32_t column) { return column <= row ? 1.0 / (row + 1) : 0; },
        1e-6);
}

TEST_CASE_METHOD(Tiles, "an integer divisor of zero is a fault that says so") {
    int32_t* number = dense<int32_t>(1, 1).data;
    *number = 7;
    run("divide_by_itself", {1}, number);
    CHECK(*number == 1);
    *number = 0;
    CHECK_THROWS_WITH(run("divide_by_itself", {1}, number),
                      Catch::Matchers::StartsWith("integer division by zero in kernel"));
}

TEST_CASE_METHOD(Tiles, "gather_rows looks rows up, and reports an index past the table") {
    const auto out = dense(3, 10), table = noise(7, 10);
    int32_t* indices = dense<int32_t>(1, 3).data;
    std::copy_n(std::begin({4, 0, -1}), 3, indices);
    run("look_up", {1}, out, table, indices);
    check(out,
          [&](uint32_t row, uint32_t column) { return table((indices[row] + 7) % 7, column); });

    indices[1] = 7;
    CHECK_THROWS_WITH(run("look_up", {1}, out, table, indices),
                      Catch::Matchers::StartsWith("index out of range in kernel \"look_up\""));
}
