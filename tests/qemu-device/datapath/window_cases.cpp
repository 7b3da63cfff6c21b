// SPDX-License-Identifier: MIT
// CONV, DEPTHWISE and POOL.
#include <algorithm>
#include <cmath>

#include "qemu-device/datapath/product.h"

namespace vnpu::datapath::test {
namespace {

struct Tap {
    Index index;  // image, depth, height, width and a place for the channel
    bool inside;
    bool inside_padding;
};

class RandomWindow {
public:
    RandomWindow(Case& test, int64_t largest) : images_(test.integer(1, 2)) {
        const int64_t used_axes = test.pick({1, 2, 2, 2, 3});
        for (int64_t i = 0; i < VNPU_WINDOW_AXES; ++i) {
            vnpu_window_axis& axis = fields_.axis[i];
            axis = {1, 1, 1, 1, 1};
            if (i >= VNPU_WINDOW_AXES - used_axes) {
                axis.input = test.integer(1, used_axes == 3 ? 4 : largest);
                axis.taps = test.pick({1, 2, 3, 3, used_axes == 3 ? 2u : 5u});
                axis.step = test.pick({1, 1, 1, 2, 3});
                axis.dilation = test.pick({1, 1, 1, 2});
                axis.pad_before = test.integer(0, 2);
                axis.pad_after = test.integer(0, 2);
                const int64_t room = int64_t{axis.input} + axis.pad_before + axis.pad_after -
                                     int64_t{axis.taps - 1} * axis.dilation;
                // Sometimes one more than fits, as with ONNX's ceil_mode.
                axis.output = std::max<int64_t>((room - 1) / axis.step, 0) + test.integer(1, 2);
            }
        }
        fields_.first_pixel = test.chance(50) ? 0 : test.integer(0, pixels() - 1);
        const int64_t rest = pixels() - fields_.first_pixel;
        fields_.pixel_count = test.chance(50) ? rest : test.integer(0, rest);
    }

    int64_t pixels() const { return images_ * product_of(&vnpu_window_axis::output); }
    int64_t taps() const { return product_of(&vnpu_window_axis::taps); }

    Index input_extents(int64_t channels) const {
        return {images_, fields_.axis[0].input, fields_.axis[1].input, fields_.axis[2].input,
                channels};
    }

    vnpu_tensor_window over(const Tensor& in) const {
        vnpu_tensor_window fields = fields_;
        fields.address = in.address;
        fields.format = in.format;
        fields.image_stride = in.strides[0];
        for (size_t i = 0; i < VNPU_WINDOW_AXES; ++i) {
            fields.axis[i].stride = in.strides[i + 1];
        }
        return fields;
    }

    void for_each_pixel(const std::function<void(int64_t, std::vector<Tap>&)>& visit) const {
        const auto& axes = fields_.axis;
        int64_t next = 0;
        for_each_index(
            {images_, axes[0].output, axes[1].output, axes[2].output}, [&](const Index& at) {
                const int64_t pixel = next++;
                if (pixel >= fields_.first_pixel &&
                    pixel < fields_.first_pixel + fields_.pixel_count) {
                    std::vector<Tap> all;
                    for_each_index({axes[0].taps, axes[1].taps, axes[2].taps},
                                   [&](const Index& tap) { all.push_back(tap_at(at, tap)); });
                    visit(pixel, all);
                }
            });
    }

private:
    int64_t product_of(uint32_t vnpu_window_axis::*field) const {
        return int64_t{fields_.axis[0].*field} * fields_.axis[1].*field * fields_.axis[2].*field;
    }

    Tap tap_at(const Index& pixel, const Index& number) const {
        Tap tap = {{pixel[0], 0, 0, 0, 0}, true, true};
        for (size_t i = 0; i < VNPU_WINDOW_AXES; ++i) {
            const vnpu_window_axis& axis = fields_.axis[i];
            const int64_t position =
                pixel[i + 1] * axis.step - axis.pad_before + number[i] * axis.dilation;
            tap.index[i + 1] = position;
            tap.inside &= position >= 0 && position < axis.input;
            tap.inside_padding &= position < axis.input + axis.pad_after;
        }
        return tap;
    }

    int64_t images_;
    vnpu_tensor_window fields_{};
};

// The elements under the taps, `count` channels each, with NaN for padding.
std::vector<Number> window_row(Case& test, const Product& product, const Tensor& in,
                               std::vector<Tap>& taps, int64_t first_channel, int64_t count) {
    std::vector<Number> row;
    for (Tap& tap : taps) {
        for (tap.index[4] = first_channel; tap.index[4] < first_channel + count; tap.index[4]++) {
            row.push_back(tap.inside ? product.as_multiplied(test.get(in, tap.index)) : NAN);
        }
    }
    return row;
}

vnpu_tensor_conv conv_descriptor(const Product& product, const vnpu_tensor_window& window,
                                 int64_t groups, int64_t in_channels, int64_t out_channels) {
    return {.groups = static_cast<uint32_t>(groups),
            .in_channels = static_cast<uint32_t>(in_channels),
            .out_channels = static_cast<uint32_t>(out_channels),
            .out = product.out.matrix(),
            .in = window,
            .weights = product.weights,
            .in_zero_point = product.a_zero_point.vector(),
            .weight_zero_point = product.b_zero_point.vector(),
            .epilogue = product.epilogue};
}

struct Pooled {
    Number most = -infinity;
    Number position = -1;
    Number sum = 0;
    Number magnitude = 0;
    Number inside = 0;
    Number inside_padding = 0;
};

Pooled pool_channel(Case& test, const Tensor& in, const Index& extents, std::vector<Tap>& taps,
                    int64_t channel) {
    Pooled pooled;
    for (Tap& tap : taps) {
        pooled.inside_padding += tap.inside_padding;
        if (!tap.inside) {
            continue;
        }
        tap.index[4] = channel;
        const Number value = test.get(in, tap.index);
        if (pooled.inside++ == 0 || value > pooled.most ||
            (std::isnan(value) && !std::isnan(pooled.most))) {
            pooled.most = value;
            pooled.position =
                (tap.index[1] * extents[2] + tap.index[2]) * extents[3] + tap.index[3];
        }
        pooled.sum += value;
        pooled.magnitude += std::abs(value);
    }
    return pooled;
}

}  // namespace

Case conv_case(uint64_t seed) {
    Case test(seed);
    // Some have enough pixels for several blocks of rows, or enough channels for several stretches.
    const int64_t size = test.integer(0, 9);
    const RandomWindow window(test, size == 0 ? 24 : (size <= 2 ? 3 : 8));
    const int64_t groups = size <= 2 ? 1 : test.pick({1, 1, 2, 3});
    const int64_t channels =
        size == 1 || size == 2 ? test.pick({64, 128, 200, 520}) : test.pick({1, 3, 4, 16, 17, 32});
    const int64_t columns = test.integer(1, size > 2 && test.chance(30) ? 80 : 10);
    Product product(test, {groups, window.pixels(), columns, window.taps() * channels},
                    ProductKind::conv);
    const Tensor in = product.left_operand(window.input_extents(groups * channels), Layout::padded);
    window.for_each_pixel([&](int64_t pixel, std::vector<Tap>& taps) {
        for (int64_t group = 0; group < groups; ++group) {
            const auto row = window_row(test, product, in, taps, group * channels, channels);
            for (int64_t column = 0; column < columns; ++column) {
                product.expect(group, pixel, column, row);
            }
        }
    });
    test.describe(VNPU_TENSOR_CONV,
                  conv_descriptor(product, window.over(in), groups, channels, columns));
    return test;
}

Case depthwise_case(uint64_t seed) {
    Case test(seed);
    const RandomWindow window(test, 16);
    const int64_t channels = test.integer(1, test.chance(80) ? 20 : 100);
    Product product(test, {1, window.pixels(), channels, window.taps()}, ProductKind::depthwise);
    const Tensor in = product.left_operand(window.input_extents(channels), Layout::padded);
    window.for_each_pixel([&](int64_t pixel, std::vector<Tap>& taps) {
        for (int64_t channel = 0; channel < channels; ++channel) {
            product.expect(0, pixel, channel, window_row(test, product, in, taps, channel, 1));
        }
    });
    test.describe(VNPU_TENSOR_DEPTHWISE,
                  conv_descriptor(product, window.over(in), 1, channels, channels));
    return test;
}

Case pool_case(uint64_t seed) {
    Case test(seed);
    const RandomWindow window(test, 16);
    const auto function = static_cast<uint32_t>(seed % (VNPU_POOL_ARGMAX + 1));
    const bool selects = function == VNPU_POOL_MAX || function == VNPU_POOL_ARGMAX;
    const int64_t channels = test.integer(1, test.chance(80) ? 20 : 100);
    const uint32_t format = test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F32, VNPU_FORMAT_F16,
                                       VNPU_FORMAT_BF16, VNPU_FORMAT_I8, VNPU_FORMAT_U8});
    const Index extents = window.input_extents(channels);
    const Tensor in = test.tensor(format, extents, Layout::padded,
                                  selects ? test.any_values(format) : test.reals(-9, 9));
    uint32_t out_format = is_float(format) || selects ? format : VNPU_FORMAT_F32;
    out_format = function == VNPU_POOL_ARGMAX ? VNPU_FORMAT_I64 : out_format;
    const Tensor out = test.tensor(out_format, {1, window.pixels(), channels}, Layout::scattered);

    window.for_each_pixel([&](int64_t pixel, std::vector<Tap>& taps) {
        for (int64_t channel = 0; channel < channels; ++channel) {
            const Pooled pooled = pool_channel(test, in, extents, taps, channel);
            const Number results[] = {pooled.most, pooled.sum, pooled.sum / pooled.inside,
                                      pooled.sum / pooled.inside_padding, pooled.position};
            const Number share = function == VNPU_POOL_SUM ? 1 : std::max(pooled.inside, 1.0L);
            test.expect(out.at({0, pixel, channel}), out_format, results[function],
                        selects ? 0 : 1e-6L * pooled.magnitude / share);
        }
    });
    test.describe(VNPU_TENSOR_POOL, vnpu_tensor_pool{.function = function,
                                                     .channels = static_cast<uint32_t>(channels),
                                                     .out = out.matrix(),
                                                     .in = window.over(in)});
    return test;
}

}  // namespace vnpu::datapath::test
