// SPDX-License-Identifier: MIT
// WINOGRAD_IN and WINOGRAD_OUT, as products with the matrices of F(2, 3) and F(4, 3).
#include <cmath>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

using Matrix = std::vector<std::vector<int>>;

Matrix input_matrix(int64_t tile) {
    if (tile == 2) {
        return {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}};
    }
    return {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
            {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
}

Matrix output_matrix(int64_t tile) {
    if (tile == 2) {
        return {{1, 1, 1, 0}, {0, 1, -1, -1}};
    }
    return {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};
}

struct Transformed {
    Number value = 0;
    Number tolerance = 0;
};

// Element (i, j) of M x M^T, for a square x of values in [-1, 1].
Transformed transform(const Matrix& matrix, int64_t i, int64_t j,
                      const std::vector<Number>& square) {
    const size_t side = matrix[0].size();
    Transformed result;
    for (size_t at = 0; at < square.size(); ++at) {
        const int factor = matrix[i][at / side] * matrix[j][at % side];
        result.value += factor * square[at];
        result.tolerance += 2e-7L * std::abs(factor);
    }
    return result;
}

struct Patches {
    explicit Patches(Case& test)
        : tile(test.pick({2, 4})),
          images(test.integer(1, 2)),
          height(test.integer(1, 10)),
          width(test.integer(1, 18)),
          channels(test.integer(1, test.chance(85) ? 20 : 300)),
          down((height + tile - 1) / tile),
          across((width + tile - 1) / tile),
          first(test.chance(50) ? 0 : test.integer(0, images * down * across - 1)),
          count(images * down * across - first - (test.chance(30) ? 1 : 0)) {}

    // The image, and the position of the first pixel, of one of the instruction's patches.
    Index corner(int64_t patch) const {
        patch += first;
        return {patch / across / down, patch / across % down * tile, patch % across * tile};
    }

    uint32_t tile;
    int64_t images;
    uint32_t height;
    uint32_t width;
    uint32_t channels;
    uint32_t down;
    uint32_t across;
    uint32_t first;
    uint32_t count;
};

uint32_t any_float(Case& test) {
    return test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F32, VNPU_FORMAT_F16, VNPU_FORMAT_BF16});
}

}  // namespace

Case winograd_in_case(uint64_t seed) {
    Case test(seed);
    const Patches patches(test);
    const int64_t side = patches.tile + 2;
    const uint32_t pad = test.integer(0, 1);
    const Tensor in = test.tensor(any_float(test),
                                  {patches.images, patches.height, patches.width, patches.channels},
                                  Layout::padded, test.reals(-1, 1));
    const Tensor out = test.tensor(any_float(test), {side * side, patches.count, patches.channels},
                                   Layout::scattered);
    const Matrix matrix = input_matrix(patches.tile);
    for_each_index({patches.count, patches.channels}, [&](const Index& at) {
        const Index corner = patches.corner(at[0]);
        std::vector<Number> square;
        for_each_index({side, side}, [&](const Index& tap) {
            const int64_t y = corner[1] + tap[0] - pad;
            const int64_t x = corner[2] + tap[1] - pad;
            const bool inside = y >= 0 && y < patches.height && x >= 0 && x < patches.width;
            square.push_back(inside ? test.get(in, {corner[0], y, x, at[1]}) : 0);
        });
        for (int64_t plane = 0; plane < side * side; ++plane) {
            const auto [value, tolerance] = transform(matrix, plane / side, plane % side, square);
            test.expect(out.at({plane, at[0], at[1]}), out.format, value, tolerance);
        }
    });

    const auto axis = [&](uint32_t input, uint32_t output, int64_t stride) {
        return vnpu_window_axis{input, output, patches.tile + 2, patches.tile, 1, pad, 0,
                                0,     stride};
    };
    const vnpu_tensor_window window = {
        .address = in.address,
        .format = in.format,
        .first_pixel = patches.first,
        .pixel_count = patches.count,
        .image_stride = in.strides[0],
        .axis = {{1, 1, 1, 1, 1},
                 axis(patches.height, patches.down, in.strides[1]),
                 axis(patches.width, patches.across, in.strides[2])}};
    test.describe(VNPU_TENSOR_WINOGRAD_IN,
                  vnpu_tensor_winograd_in{0, patches.channels, out.matrix(), window});
    return test;
}

Case winograd_out_case(uint64_t seed) {
    Case test(seed);
    const Patches patches(test);
    const int64_t side = patches.tile + 2;
    const Index extents = {1, patches.images * patches.height * patches.width, patches.channels};
    const Tensor in = test.tensor(any_float(test), {side * side, patches.count, patches.channels},
                                  Layout::scattered, test.reals(-1, 1));
    const Tensor out = test.tensor(any_float(test), extents, Layout::scattered, test.reals(-1, 1));
    const Tensor bias =
        test.tensor(any_float(test), {patches.channels}, Layout::dense, test.reals(-1, 1));
    const Tensor residual = test.chance(30) ? out
                                            : test.tensor(any_float(test), extents,
                                                          Layout::broadcast, test.reals(-1, 1));
    const uint32_t activation = test.pick({VNPU_FN_IDENTITY, VNPU_FN_RELU});
    const Matrix matrix = output_matrix(patches.tile);
    for_each_index({patches.count, patches.channels}, [&](const Index& at) {
        const Index corner = patches.corner(at[0]);
        std::vector<Number> square(side * side);
        for (int64_t plane = 0; plane < side * side; ++plane) {
            square[plane] = test.get(in, {plane, at[0], at[1]});
        }
        for_each_index({patches.tile, patches.tile}, [&](const Index& place) {
            const int64_t y = corner[1] + place[0];
            const int64_t x = corner[2] + place[1];
            if (y < patches.height && x < patches.width) {
                const Index pixel = {0, (corner[0] * patches.height + y) * patches.width + x,
                                     at[1]};
                const auto [value, tolerance] = transform(matrix, place[0], place[1], square);
                const Number sum = value + test.get(bias, {at[1]}) + test.get(residual, pixel);
                test.expect(out.at(pixel), out.format, apply(activation, sum, 0, 0, 0, 0),
                            tolerance);
            }
        });
    });

    test.describe(VNPU_TENSOR_WINOGRAD_OUT,
                  vnpu_tensor_winograd_out{.tile = patches.tile,
                                           .channels = patches.channels,
                                           .height = patches.height,
                                           .width = patches.width,
                                           .first_patch = patches.first,
                                           .patch_count = patches.count,
                                           .out = out.matrix(),
                                           .in = in.matrix(),
                                           .epilogue = {.alpha = 1,
                                                        .beta = 1,
                                                        .activation = {activation},
                                                        .bias = bias.vector(),
                                                        .residual = residual.matrix()}});
    return test;
}

}  // namespace vnpu::datapath::test
