// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

int64_t padded_source(vnpu_pad_mode mode, int64_t index, int64_t extent) {
    while (index < 0 || index >= extent) {
        if (mode == VNPU_PAD_EDGE || extent == 1) {
            index = std::clamp<int64_t>(index, 0, extent - 1);
        } else if (mode == VNPU_PAD_WRAP) {
            index += index < 0 ? extent : -extent;
        } else {
            index = index < 0 ? -index : 2 * (extent - 1) - index;
        }
    }
    return index;
}

TEST_CASE("padding of every mode may crop, and may be wider than the input") {
    for_seeds(80, [](Fixture& f) {
        const Tensor* in = f.input(f.any_type(), f.any_shape(1, 3, 60), -90, 90);
        const Tensor* value = f.chance(2) ? f.input(in->type, {1}, 1, 90) : nullptr;
        vnpu_pad_desc desc{sizeof(desc), static_cast<vnpu_pad_mode>(f.between(0, 3)), nullptr, in,
                           value};
        Shape shape = in->extents(), kept = shape;
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const int64_t crop = (shape[axis] - 1) / 2;
            const int64_t before = f.between(-crop, 7), after = f.between(-crop, 7);
            desc.pads_before[axis] = before;
            shape[axis] += before + after;
            kept[axis] += std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
        }
        const Tensor* out = f.output(in->type, shape);
        desc.out = out;
        check(vnpu_op_pad(f.stream(), &desc, nullptr));

        f.expect(out, [&](Shape i) {
            for (size_t axis = 0; axis < i.size(); ++axis) {
                const int64_t index = i[axis] - std::max<int64_t>(desc.pads_before[axis], 0);
                if (desc.mode == VNPU_PAD_CONSTANT && (index < 0 || index >= kept[axis])) {
                    return value != nullptr ? value->at({0}) : 0;
                }
                i[axis] = padded_source(desc.mode, index, kept[axis]) -
                          std::min<int64_t>(desc.pads_before[axis], 0);
            }
            return in->at(i);
        });
    });
}

// Resizes the row 1, 2, 4, 8, ... on each axis of an outer product, which resizes each factor.
void check_resize(vnpu_resize_desc desc, int64_t input, const std::vector<double>& expected) {
    for_seeds(3, [&](Fixture& f) {
        const int64_t output = std::ssize(expected);
        const Tensor* in = f.tensor(VNPU_TYPE_F32, {input, 2, input},
                                    [](const Shape& i) { return std::exp2(i[0] + i[1] + i[2]); });
        const Tensor* out = f.output(in->type, {output, 2, output});
        desc.struct_size = sizeof(desc);
        desc.in = in;
        desc.out = out;
        desc.scales[2] = desc.scales[0];
        desc.region_start[2] = desc.region_start[0];
        desc.region_end[2] = desc.region_end[0];
        desc.region_end[1] = 1;
        check(vnpu_op_resize(f.stream(), &desc, nullptr));
        f.expect(
            out,
            [&](const Shape& i) {
                const double product = expected[i[0]] * std::exp2(i[1]) * expected[i[2]];
                return std::isnan(product) ? desc.extrapolation_value : product;
            },
            1e-5);
    });
}

// The expected rows are those of ONNX's reference implementation.
TEST_CASE("resizing follows ONNX for each mode and coordinate transformation") {
    check_resize(
        {.mode = VNPU_RESIZE_NEAREST_PREFER_FLOOR, .coordinates = VNPU_COORDINATES_HALF_PIXEL}, 4,
        {1, 4});
    check_resize(
        {.mode = VNPU_RESIZE_NEAREST_PREFER_CEIL, .coordinates = VNPU_COORDINATES_HALF_PIXEL}, 4,
        {2, 8});
    check_resize({.mode = VNPU_RESIZE_NEAREST_FLOOR, .coordinates = VNPU_COORDINATES_ASYMMETRIC}, 3,
                 {1, 1, 1, 2, 2, 4, 4});
    check_resize({.mode = VNPU_RESIZE_NEAREST_CEIL, .coordinates = VNPU_COORDINATES_ALIGN_CORNERS},
                 3, {1, 2, 2, 4, 4, 4});
    check_resize({.mode = VNPU_RESIZE_LINEAR, .coordinates = VNPU_COORDINATES_HALF_PIXEL}, 3,
                 {1, 1.25, 1.75, 2.5, 3.5, 4});
    check_resize({.mode = VNPU_RESIZE_LINEAR, .coordinates = VNPU_COORDINATES_PYTORCH_HALF_PIXEL},
                 4, {1});
    check_resize({.mode = VNPU_RESIZE_LINEAR,
                  .coordinates = VNPU_COORDINATES_ALIGN_CORNERS,
                  .scales = {0.6}},
                 6, {1, 6, 32});
    check_resize({.mode = VNPU_RESIZE_LINEAR,
                  .coordinates = VNPU_COORDINATES_HALF_PIXEL_SYMMETRIC,
                  .scales = {1.8}},
                 3, {1, 1.444444, 2, 3.111111, 4});
    check_resize({.mode = VNPU_RESIZE_LINEAR,
                  .coordinates = VNPU_COORDINATES_HALF_PIXEL,
                  .flags = VNPU_RESIZE_ANTIALIAS},
                 7, {1.9375, 10, 43});
    check_resize({.mode = VNPU_RESIZE_CUBIC,
                  .coordinates = VNPU_COORDINATES_HALF_PIXEL,
                  .cubic_coefficient = -0.75},
                 4, {0.9131948, 1.3125, 2.304402, 3.383102, 6.1875, 8.347226});
    check_resize({.mode = VNPU_RESIZE_CUBIC,
                  .coordinates = VNPU_COORDINATES_ASYMMETRIC,
                  .flags = VNPU_RESIZE_EXCLUDE_OUTSIDE,
                  .cubic_coefficient = -0.75},
                 4, {1, 1.438596, 2.518517, 4, 6.966668, 8.648649});
    check_resize({.mode = VNPU_RESIZE_CUBIC,
                  .coordinates = VNPU_COORDINATES_HALF_PIXEL,
                  .flags = VNPU_RESIZE_ANTIALIAS,
                  .cubic_coefficient = -0.75},
                 7, {1.2023735, 6.994375, 43.661462});
    check_resize({.mode = VNPU_RESIZE_LINEAR,
                  .coordinates = VNPU_COORDINATES_TF_CROP_AND_RESIZE,
                  .extrapolation_value = -5,
                  .region_start = {0.25},
                  .region_end = {1.125}},
                 5, {2, 4.666667, 10.66667, NAN});
    // From the text of opset 11, which alone has it: (x + 0.5) / scale.
    check_resize(
        {.mode = VNPU_RESIZE_NEAREST_FLOOR, .coordinates = VNPU_COORDINATES_TF_HALF_PIXEL_FOR_NN},
        4, {2, 8});
}

TEST_CASE("the rounding of a scale does not move a nearest pixel") {
    check_resize({.mode = VNPU_RESIZE_NEAREST_FLOOR,
                  .coordinates = VNPU_COORDINATES_ASYMMETRIC,
                  .scales = {1.0f / 3}},
                 9, {1, 8, 64});
}

TEST_CASE("an infinity or NaN reaches only the outputs that give it some weight") {
    for_seeds(48, [](Fixture& f) {
        const double special = f.pick<double>({INFINITY, NAN});
        const int64_t position = f.pick({0, 5, 11}), length = f.pick({4, 5, 8, 23, 24});
        vnpu_resize_desc desc{
            .struct_size = sizeof(desc),
            .mode = f.pick({VNPU_RESIZE_LINEAR, VNPU_RESIZE_CUBIC}),
            .coordinates = f.pick({VNPU_COORDINATES_HALF_PIXEL, VNPU_COORDINATES_ASYMMETRIC,
                                   VNPU_COORDINATES_ALIGN_CORNERS}),
            .flags = static_cast<uint32_t>(f.between(0, 3)),
            .cubic_coefficient = -0.75};
        const auto resize = [&](double value) {
            desc.in = f.tensor(VNPU_TYPE_F32, {2, 12, 3},
                               [&](const Shape& i) { return i[1] == position ? value : 0; });
            const Tensor* out = f.output(VNPU_TYPE_F32, {2, length, 3});
            desc.out = out;
            check(vnpu_op_resize(f.stream(), &desc, nullptr));
            return out;
        };
        const Tensor* weights = resize(1);
        f.expect(resize(special), [&](const Shape& i) {
            return weights->at(i) == 0 ? 0 : weights->at(i) * special;
        });
    });
}

TEST_CASE("interpolated integers are rounded and saturated") {
    Fixture f(0);
    const Tensor* in =
        f.tensor(VNPU_TYPE_U8, {4}, [](const Shape& i) { return i[0] < 2 ? 0 : 255; });
    const Tensor* out = f.output(VNPU_TYPE_U8, {8});
    const vnpu_resize_desc desc{.struct_size = sizeof(desc),
                                .mode = VNPU_RESIZE_CUBIC,
                                .out = out,
                                .in = in,
                                .cubic_coefficient = -0.75};
    check(vnpu_op_resize(f.stream(), &desc, nullptr));
    f.expect(out, [](const Shape& i) { return std::array{0, 0, 0, 58, 197, 255, 255, 255}[i[0]]; });
}

}  // namespace
}  // namespace vnpu::ops_test
