// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "ops/product.h"

namespace vnpu::ops_test {
namespace {

struct Geometry {
    int64_t batch;
    Shape input;
    Shape taps;
    vnpu_window window{{1, 1, 1}, {1, 1, 1}};
    bool is_transposed = false;

    Shape image(const Shape& spatial, int64_t channels) const {
        return wrap(batch, spatial, channels);
    }

    static Shape wrap(int64_t first, Shape middle, int64_t last) {
        middle.insert(middle.begin(), first);
        middle.push_back(last);
        return middle;
    }

    // Rounds up, so that the last window may hang over the padding.
    Shape output() const {
        Shape result = input;
        for (size_t i = 0; i < input.size(); ++i) {
            const int64_t reach = (taps[i] - 1) * window.dilations[i] + 1, step = window.steps[i];
            const int64_t pads = window.pads_before[i] + window.pads_after[i];
            result[i] =
                std::max<int64_t>(is_transposed ? (input[i] - 1) * step + reach - pads + 1
                                                : (input[i] + pads - reach + step - 1) / step + 1,
                                  1);
        }
        return result;
    }

    // Visits the taps of an output pixel that lie in the input. The input's index has channel 0.
    void for_each_tap(const Shape& out_index,
                      const std::function<void(const Shape& tap, Shape& in_index)>& visit) const {
        Shape index = out_index;
        for_each_index(taps, [&](const Shape& tap) {
            for (size_t i = 0; i < input.size(); ++i) {
                const int64_t shift = tap[i] * window.dilations[i] - window.pads_before[i];
                const int64_t step = window.steps[i], position = out_index[1 + i];
                index[1 + i] = is_transposed ? (position - shift) / step : position * step + shift;
                if (index[1 + i] < 0 || index[1 + i] >= input[i] ||
                    (is_transposed && (position - shift) % step != 0)) {
                    return;
                }
            }
            index.back() = 0;
            visit(tap, index);
        });
    }
};

Geometry any_geometry(Fixture& f) {
    Geometry geometry{f.between(1, 2), f.any_shape(1, 3, 60)};
    for (size_t i = 0; i < geometry.input.size(); ++i) {
        geometry.taps.push_back(f.between(1, 3));
        geometry.window.steps[i] = f.pick({1, 1, 2, 3});
        geometry.window.dilations[i] = f.pick({1, 1, 1, 2});
        geometry.window.pads_before[i] = f.pick({0, 1, 2});
        geometry.window.pads_after[i] = f.pick({0, 1, 2});
    }
    return geometry;
}

Geometry same_size(int64_t batch, const Shape& input, int32_t taps) {
    const int32_t pad = taps / 2;
    return {batch,
            input,
            Shape(input.size(), taps),
            {{1, 1, 1}, {1, 1, 1}, {pad, pad, pad}, {pad, pad, pad}}};
}

struct Channels {
    int64_t groups, in, out;  // the last two in each group
};

// Returns the name of the main kernel.
std::string check_convolution(Fixture& f, Arithmetic arithmetic, const Geometry& geometry,
                              const Channels& channels, uint32_t flags = 0) {
    const int64_t depth = element_count(geometry.taps) * channels.in;
    CAPTURE(channels.groups, channels.in, geometry.taps, geometry.input);
    Product product(f, arithmetic,
                    geometry.image(geometry.output(), channels.groups * channels.out), 1, depth);
    const Tensor* in =
        product.make_a(geometry.image(geometry.input, channels.groups * channels.in));
    const Tensor* filter = product.make_b(
        geometry.is_transposed
            ? Geometry::wrap(channels.groups * channels.in, geometry.taps, channels.out)
            : Geometry::wrap(channels.groups * channels.out, geometry.taps, channels.in));

    const vnpu_pack_filter_desc pack{sizeof(pack),
                                     VNPU_TYPE_NONE,
                                     filter,
                                     static_cast<uint32_t>(channels.groups),
                                     flags | (geometry.is_transposed ? VNPU_FILTER_TRANSPOSED : 0),
                                     geometry.window};
    const vnpu_packed_weights packed = f.pack(vnpu_op_pack_filter, pack);
    const vnpu_convolution_desc desc{sizeof(desc),
                                     0,
                                     product.out,
                                     in,
                                     &packed,
                                     product.a_zero_point,
                                     product.b_zero_point,
                                     &product.epilogue,
                                     geometry.window};
    vnpu_op_call call{sizeof(call)};
    check(vnpu_op_convolution(f.stream(), &desc, &call));

    product.expect(
        [&](const Shape& i, double in_zero, double filter_zero) {
            double sum = 0;
            Shape weight = i;
            geometry.for_each_tap(i, [&](const Shape& tap, Shape& source) {
                std::copy(tap.begin(), tap.end(), weight.begin() + 1);
                for (int64_t c = 0; c < channels.in; ++c) {
                    source.back() = i.back() / channels.out * channels.in + c;
                    weight.front() = geometry.is_transposed ? source.back() : i.back();
                    weight.back() = geometry.is_transposed ? i.back() % channels.out : c;
                    sum += (in->at(source) - in_zero) * (filter->at(weight) - filter_zero);
                }
            });
            return sum;
        },
        depth > 4000 ? 30 : 150);
    return call.kernel;
}

double padded_taps(const Geometry& geometry, const Shape& index) {
    double count = 1;
    for (size_t i = 0; i < geometry.input.size(); ++i) {
        const vnpu_window& window = geometry.window;
        const int64_t room = geometry.input[i] + window.pads_before[i] + window.pads_after[i] -
                             index[1 + i] * window.steps[i];
        count *= static_cast<double>(std::clamp<int64_t>(
            (room + window.dilations[i] - 1) / window.dilations[i], 0, geometry.taps[i]));
    }
    return count;
}

void check_pool(Fixture& f, vnpu_pooling function, const Geometry& geometry, int64_t channels,
                vnpu_data_type type) {
    CAPTURE(function, geometry.taps, geometry.input);
    const Tensor* in = f.input(type, geometry.image(geometry.input, channels), -20, 90);
    const Tensor* out = f.output(function == VNPU_POOLING_ARGMAX ? VNPU_TYPE_I64 : VNPU_TYPE_F32,
                                 geometry.image(geometry.output(), channels));
    vnpu_pool_desc desc{sizeof(desc), function, out, in, geometry.window};
    std::copy(geometry.taps.begin(), geometry.taps.end(), desc.taps);
    check(vnpu_op_pool(f.stream(), &desc, nullptr));

    f.expect(
        out,
        [&](const Shape& i) {
            double best = -HUGE_VAL, best_pixel = -1, sum = 0, count = 0;
            geometry.for_each_tap(i, [&](const Shape&, Shape& source) {
                source.back() = i.back();
                const double value = in->at(source);
                if (value > best) {
                    best = value;
                    best_pixel = 0;
                    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
                        best_pixel = best_pixel * static_cast<double>(geometry.input[axis]) +
                                     static_cast<double>(source[1 + axis]);
                    }
                }
                sum += value;
                ++count;
            });
            return std::array{best, sum, sum / count, sum / padded_taps(geometry, i),
                              best_pixel}[function];
        },
        1e-4, element_count(geometry.taps) > 4000 ? 30 : 300);
}

Arithmetic any_arithmetic(Fixture& f) {
    return f.pick({Arithmetic::f32, Arithmetic::any_float, Arithmetic::integer});
}

Channels any_channels(Fixture& f) {
    if (f.chance(3)) {
        return {f.between(2, 40), 1, f.pick({1, 1, 2, 3})};
    }
    return {f.pick({1, 1, 2, 3}), f.between(1, 9), f.between(1, f.chance(5) ? 80 : 9)};
}

TEST_CASE("convolution agrees with the reference in one to three dimensions") {
    for_seeds(100, [](Fixture& f) {
        const Geometry geometry = any_geometry(f);
        const Channels channels = any_channels(f);
        check_convolution(f, any_arithmetic(f), geometry, channels);
    });
}

TEST_CASE("transposed convolution agrees with the reference") {
    for_seeds(30, [](Fixture& f) {
        Geometry geometry = any_geometry(f);
        geometry.is_transposed = true;
        geometry.window.pads_before[0] -= f.pick({0, 2});
        const Channels channels{f.between(1, 3), f.between(1, 3), f.between(1, 3)};
        check_convolution(f, any_arithmetic(f), geometry, channels);
    });
}

TEST_CASE("wide 3 x 3 filters agree with the reference by Winograd's method", "[tiled]") {
    for (const Channels& channels :
         {Channels{1, 32, 33}, Channels{1, 100, 70}, Channels{1, 131, 140}}) {
        for_seeds(channels.in == 32 ? 6 : 1, [&](Fixture& f) {
            Geometry geometry = same_size(f.between(1, 2), {f.between(1, 14), f.between(1, 14)}, 3);
            geometry.window.pads_before[f.between(0, 1)] = f.pick({0, 2, 5});
            geometry.is_transposed = f.chance(4);
            CHECK(
                check_convolution(f, Arithmetic::f32, geometry, channels).starts_with("winograd"));
        });
    }
    Fixture f(0);
    CHECK(check_convolution(f, Arithmetic::f32, same_size(1, {5, 5}, 3), {1, 32, 32},
                            VNPU_FILTER_DIRECT) == "convolution");
}

TEST_CASE("pooling agrees with the reference in one to three dimensions") {
    for_seeds(80, [](Fixture& f) {
        const auto function = static_cast<vnpu_pooling>(f.between(0, VNPU_POOLING_ARGMAX));
        const Geometry geometry = any_geometry(f);
        const int64_t channels = f.between(1, 20);
        check_pool(f, function, geometry, channels,
                   f.pick({f.narrow_float(), VNPU_TYPE_I8, VNPU_TYPE_U8}));
    });
}

TEST_CASE("a window over no pixels or no channels sees padding alone") {
    for_seeds(6, [](Fixture& f) {
        const Geometry empty{2, {0, 3}, {2, 2}, {{1, 1}, {1, 1}, {2, 0}, {1, 0}}};
        check_convolution(f, any_arithmetic(f), empty, any_channels(f));
        check_convolution(f, any_arithmetic(f), same_size(1, {2, 3}, 3), {1, 0, 4});
        check_pool(f, VNPU_POOLING_SUM, empty, 3, VNPU_TYPE_F32);
    });
}

TEST_CASE("windows are shared between tiles", "[tiled]") {
    for_seeds(2, [](Fixture& f) {
        const Arithmetic arithmetic = any_arithmetic(f);
        check_convolution(f, Arithmetic::f32, same_size(2, {15, 17}, 3), {1, 20, 40});
        check_convolution(f, arithmetic, same_size(1, {3, 3}, 3), {1, 32, 200});
        check_convolution(f, arithmetic, same_size(1, {9, 9}, 3), {6, 4, 8});
        check_convolution(f, arithmetic, same_size(1, {20, 21}, 3), {40, 1, 1});
        check_convolution(f, arithmetic, same_size(1, {2, 2}, 3), {1500, 1, 2});
        check_pool(f, VNPU_POOLING_AVERAGE, same_size(2, {20, 21}, 3), 24, VNPU_TYPE_F32);
    });
}

TEST_CASE("a window may exceed one instruction's limit", "[large]") {
    for_seeds(3, [](Fixture& f) {
        const Arithmetic arithmetic = any_arithmetic(f);
        check_convolution(f, arithmetic, same_size(2, {56, 56}, 3), {1, 64, 130});
        check_convolution(f, arithmetic, same_size(1, {3, 4}, 3), {1, 8001, 3});
        check_convolution(f, arithmetic, same_size(1, {2}, 3), {2, 40'001, 2});
        check_convolution(f, arithmetic, {1, {40'010}, {40'001}}, {2, 1, 1});
        check_convolution(f, arithmetic, same_size(2, {90, 90}, 5), {70, 1, 1});
    });
    Fixture f(0);
    for (const Channels& channels :
         {Channels{1, 32, 64}, Channels{1, 33, 128}, Channels{1, 32, 513}}) {
        check_convolution(f, Arithmetic::f32, same_size(1, {3, 1030}, 3), channels);
    }
    check_convolution(f, Arithmetic::f32, same_size(1, {2, 3}, 3), {1, 2048, 32});
    for (const vnpu_pooling function :
         {VNPU_POOLING_MAX, VNPU_POOLING_SUM, VNPU_POOLING_AVERAGE, VNPU_POOLING_AVERAGE_PADDED}) {
        const Geometry geometry{1, {300, 260}, {290, 250}, {{9, 7}, {1, 1}, {3, 200}, {5, 1}}};
        check_pool(f, function, geometry, 3, VNPU_TYPE_F32);
    }
    check_pool(f, VNPU_POOLING_MAX, same_size(3, {90, 90}, 5), 70, VNPU_TYPE_F32);
    check_pool(f, VNPU_POOLING_AVERAGE, {1, {170, 170}, {170, 170}}, 70, VNPU_TYPE_F32);
}

}  // namespace
}  // namespace vnpu::ops_test
