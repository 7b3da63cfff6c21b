// SPDX-License-Identifier: MIT
// Denormal operands and results of products, pools and rows. The random cases of COPY and
// ELEMENTWISE have their own.
#include <algorithm>
#include <array>
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "datapath/simd/kernels.h"
#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

Tensor constant(Case& test, const Index& extents, Number value) {
    return test.tensor(VNPU_FORMAT_F32, extents, Layout::dense, [=] { return value; });
}

void check_all(Case& test, const Tensor& out, const Index& extents, Number value) {
    for_each_index(extents, [&](const Index& i) { test.expect(out.at(i), out.format, value); });
    const std::string problem = test.verify();
    CAPTURE(test.operation, problem);
    CHECK(problem.empty());
}

// One output pixel, over a line of `taps` pixels.
vnpu_tensor_window line_window(const Tensor& in, uint32_t taps) {
    return {
        .address = in.address,
        .format = in.format,
        .pixel_count = 1,
        .axis = {{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {taps, 1, taps, 1, 1, 0, 0, 0, in.strides[0]}}};
}

constexpr std::array<Number, 2> factors[] = {
    {0x1p-140L, 0x1p100L}, {0x1p100L, 0x1p-140L}, {0x1p-72L, 0x1p-73L}};

TEST_CASE("a matrix product keeps denormal factors and sums") {
    // Enough blocks for a host that is slow with denormals to change its method midway.
    constexpr uint32_t row_count = 20, column_count = 330, depth = 128;
    for (const auto& [a, b] : factors) {
        Case test(0);
        const Tensor out = constant(test, {1, row_count, column_count}, 1);
        test.describe(VNPU_TENSOR_MATMUL,
                      vnpu_tensor_matmul{.batch = 1,
                                         .m = row_count,
                                         .n = column_count,
                                         .k = depth,
                                         .out = out.matrix(),
                                         .a = constant(test, {1, row_count, depth}, a).matrix(),
                                         .b = constant(test, {1, depth, column_count}, b).matrix(),
                                         .epilogue = {.alpha = 1}});
        check_all(test, out, {1, row_count, column_count}, a * b * depth);
    }
}

TEST_CASE("convolutions keep denormal factors and sums") {
    for (const auto& [a, b] : factors) {
        for (const uint32_t operation : {VNPU_TENSOR_CONV, VNPU_TENSOR_DEPTHWISE}) {
            Case test(0);
            const Tensor out = constant(test, {1, 1, 1}, 1);
            test.describe(operation,
                          vnpu_tensor_conv{.groups = 1,
                                           .in_channels = 1,
                                           .out_channels = 1,
                                           .out = out.matrix(),
                                           .in = line_window(constant(test, {4, 1}, a), 4),
                                           .weights = constant(test, {1, 4, 1}, b).matrix(),
                                           .epilogue = {.alpha = 1}});
            check_all(test, out, {1, 1, 1}, 4 * a * b);
        }
    }
}

TEST_CASE("pools keep denormals") {
    for (const uint32_t function : {VNPU_POOL_MAX, VNPU_POOL_AVERAGE}) {
        Case test(0);
        const Tensor out = constant(test, {1, 1, 1}, 1);
        test.describe(VNPU_TENSOR_POOL,
                      vnpu_tensor_pool{.function = function,
                                       .channels = 1,
                                       .out = out.matrix(),
                                       .in = line_window(constant(test, {4, 1}, 0x1p-140L), 4)});
        check_all(test, out, {1, 1, 1}, 0x1p-140L);
    }
}

TEST_CASE("a softmax gives denormal probabilities") {
    Case test(0);
    Number next = 1;
    const Tensor in = test.tensor(VNPU_FORMAT_F32, {20}, Layout::dense,
                                  [&] { return --next == 0 ? 0 : next - 87; });
    const Tensor out = constant(test, {20}, 1);
    test.describe(VNPU_TENSOR_ROW, vnpu_tensor_row{.function = VNPU_ROW_SOFTMAX,
                                                   .alpha = 1,
                                                   .shape = shape_of({20}),
                                                   .out = out.view(),
                                                   .in = in.view()});
    for (int64_t i = 0; i < 20; ++i) {
        test.expect(out.at({i}), out.format, std::exp(test.get(in, {i})), 0x1p-149L);
    }
    const std::string problem = test.verify();
    CAPTURE(problem);
    CHECK(problem.empty());
}

const Kernels& kernels_of([[maybe_unused]] SimdPath path) {
#ifdef __x86_64__
    if (path != SimdPath::portable) {
        return path == SimdPath::avx2 ? avx2::kernel_table : avx512::kernel_table;
    }
#endif
    return portable::kernel_table;
}

TEST_CASE("a product has the same bits when it avoids denormals") {
    constexpr int64_t row_count = 19, segment_count = 2, step_count = 3;
    for (uint64_t seed = 0; seed < 90; ++seed) {
        Case test(seed);
        const Product product = std::array{Product::f32, Product::f16, Product::bf16}[seed % 3];
        // Few bits make for ties, and a far smaller term then decides which way they round.
        const auto values = [&](int lowest) -> Generator {
            return [&test, lowest, few_bits = test.chance(50)] {
                const Number digits = few_bits ? test.integer(-8200, 8200) : test.real(-8, 8);
                return test.chance(1) ? infinity : std::ldexp(digits, test.chance(30) ? lowest : 0);
            };
        };
        const uint32_t format = product == Product::bf16 ? VNPU_FORMAT_BF16 : VNPU_FORMAT_F32;
        const int64_t terms = product == Product::bf16 ? 2 : 1;
        const Tensor a = test.tensor(format, {segment_count * row_count, step_count * terms},
                                     Layout::dense, values(test.chance(50) ? -140 : -70));
        const Tensor b = test.tensor(product == Product::f16 ? VNPU_FORMAT_F16 : format,
                                     {segment_count * step_count, VNPU_PANEL_COLUMNS * terms},
                                     Layout::dense, values(product == Product::f16 ? -14 : -70));
        std::vector<const std::byte*> rows(segment_count * row_count);
        for (int64_t row = 0; row < std::ssize(rows); ++row) {
            rows[row] = test.host(a.at({row, 0}));
        }
        for (const SimdPath path : available_paths()) {
            const auto multiply = [&](bool avoids_denormals) {
                std::vector<float> sums(row_count * VNPU_PANEL_COLUMNS,
                                        seed % 2 == 0 ? 0x1p-60f : 0);
                kernels_of(path).gemm(
                    {.a = rows.data(),
                     .rows = row_count,
                     .segments = segment_count,
                     .steps = step_count,
                     .b = test.host(b.address),
                     .b_stride = int64_t{VNPU_PANEL_COLUMNS} * (product == Product::f16 ? 2 : 4),
                     .columns = VNPU_PANEL_COLUMNS,
                     .sums = reinterpret_cast<std::byte*>(sums.data()),
                     .resume = seed % 4 != 0,
                     .avoids_denormals = avoids_denormals},
                    product);
                std::replace_if(
                    sums.begin(), sums.end(), [](float x) { return std::isnan(x); }, 12345.0f);
                return sums;
            };
            CAPTURE(seed, path);
            CHECK((multiply(true) == multiply(false)));
        }
    }
}

}  // namespace
}  // namespace vnpu::datapath::test
