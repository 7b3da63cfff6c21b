// SPDX-License-Identifier: MIT
// An output of Winograd's method depends on its own window alone.
#include <cmath>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

constexpr int64_t height = 7, width = 9;

struct Layer {
    int64_t in_channels;
    int64_t out_channels;
    int32_t pad;

    Shape in() const { return {2, height, width, in_channels}; }
    Shape filter() const { return {out_channels, 3, 3, in_channels}; }
    Shape out() const { return {2, height + pad + pad - 2, width + pad + pad - 2, out_channels}; }

    bool sees(const Shape& output, const Shape& pixel) const {
        return output[0] == pixel[0] && std::abs(output[1] + 1 - pad - pixel[1]) <= 1 &&
               std::abs(output[2] + 1 - pad - pixel[2]) <= 1;
    }
};

// The last is too large for one kernel, and has so few pixels that tiles share its channels.
constexpr Layer layers[] = {{32, 33, 1}, {35, 32, 0}, {32, 520, 1}};

// Adds to what the output holds, so a pixel that is written twice shows.
const Tensor* convolve(Fixture& f, const Layer& layer, const Tensor* in, const Tensor* filter,
                       uint32_t flags = 0) {
    const vnpu_window window{.pads_before = {layer.pad, layer.pad}};
    const vnpu_pack_filter_desc pack{sizeof(pack), VNPU_TYPE_NONE, filter, 1, flags, window};
    const vnpu_packed_weights packed = f.pack(vnpu_op_pack_filter, pack);
    const Tensor* out = f.output(VNPU_TYPE_F32, layer.out(), Layout::dense);
    const float one = 1;
    check(vnpu_op_fill(f.stream(), out, &one, nullptr));
    const vnpu_epilogue epilogue{.struct_size = sizeof(epilogue), .residual = out};
    const vnpu_convolution_desc desc{.struct_size = sizeof(desc),
                                     .out = out,
                                     .in = in,
                                     .filter = &packed,
                                     .epilogue = &epilogue,
                                     .window = window};
    vnpu_op_call call{sizeof(call)};
    check(vnpu_op_convolution(f.stream(), &desc, &call));
    check(vnpu_stream_synchronize(f.stream()));
    CHECK(std::string(call.kernel).starts_with("winograd") == (flags == 0));
    return out;
}

TEST_CASE("a pixel changes no bit outside its windows, and an infinity stays one", "[tiled]") {
    for (const Layer& layer : layers) {
        Fixture f(layer.out_channels);
        const Tensor* in = f.input(VNPU_TYPE_F32, layer.in());
        const Tensor* filter = f.input(VNPU_TYPE_F32, layer.filter(), -1, 1);
        const Tensor* before = convolve(f, layer, in, filter);
        for (const double special : {double{NAN}, HUGE_VAL, -HUGE_VAL, 1e30}) {
            const Shape pixel{f.between(0, 1), f.between(0, height - 1), f.between(0, width - 1),
                              f.between(0, layer.in_channels - 1)};
            CAPTURE(layer.out_channels, special, pixel);
            const double original = in->at(pixel);
            in->set(pixel, special);
            const Tensor* after = convolve(f, layer, in, filter);
            const Tensor* direct = convolve(f, layer, in, filter, VNPU_FILTER_DIRECT);
            in->set(pixel, original);

            int64_t wrong = 0;
            for_each_index({2, layer.out()[1], layer.out()[2]}, [&](Shape i) {
                for (i.push_back(f.between(0, 6)); i[3] < layer.out_channels; i[3] += 7) {
                    const double actual = after->at(i), expected = direct->at(i);
                    wrong += !layer.sees(i, pixel)  ? actual != before->at(i)
                             : std::isnan(expected) ? !std::isnan(actual)
                             : std::isinf(expected) ? actual != expected
                                                    : !(std::abs(actual - expected) < 1e24);
                }
            });
            CHECK(wrong == 0);
        }
    }
}

TEST_CASE("values that overflow the transforms give the direct sums", "[tiled]") {
    for (const Layer& layer : layers) {
        Fixture f(layer.out_channels);
        const Tensor* in = f.input(VNPU_TYPE_F32, layer.in(), 2e38, 3e38);
        const Tensor* filter = f.input(VNPU_TYPE_F32, layer.filter(), 0, 1e-30);
        const Tensor* direct = convolve(f, layer, in, filter, VNPU_FILTER_DIRECT);
        CHECK(std::isfinite(direct->at({0, 1, 1, 0})));
        f.expect(
            convolve(f, layer, in, filter), [&](const Shape& i) { return direct->at(i); }, 1e-5);
    }
}

TEST_CASE("an infinite weight gives the direct sums") {
    Fixture f(0);
    const Layer& layer = layers[1];
    const Tensor* in = f.input(VNPU_TYPE_F32, layer.in());
    const Tensor* filter = f.input(VNPU_TYPE_F32, layer.filter());
    filter->set({3, 1, 1, 4}, INFINITY);
    const Tensor* direct = convolve(f, layer, in, filter, VNPU_FILTER_DIRECT);
    CHECK(std::isinf(direct->at({0, 0, 0, 3})));
    f.expect(
        convolve(f, layer, in, filter), [&](const Shape& i) { return direct->at(i); }, 1e-4, 3000);
}

TEST_CASE("a mask convolved with ones gives exact counts, zeros included") {
    Fixture f(0);
    const Layer& layer = layers[0];
    const Tensor* mask = f.tensor(VNPU_TYPE_F32, layer.in(),
                                  [&](const Shape& i) { return i[2] < 3 && f.chance(2); });
    const Tensor* ones = f.input(VNPU_TYPE_F32, layer.filter(), 1, 1);
    const Tensor* direct = convolve(f, layer, mask, ones, VNPU_FILTER_DIRECT);
    CHECK(direct->at({0, 0, 4, 0}) == 1);
    f.expect(
        convolve(f, layer, mask, ones), [&](const Shape& i) { return direct->at(i); }, 0, 5000);
}

}  // namespace
}  // namespace vnpu::ops_test
