// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

void run(vnpu_elementwise_desc desc) {
    desc.struct_size = sizeof(desc);
    check(vnpu_op_elementwise(Fixture::stream(), &desc, nullptr));
}

void check_copy(Fixture& f, const Shape& shape, const Shape& in_shape) {
    const Tensor* in = f.input(f.any_type(), in_shape, 0, 100);
    const Tensor* out = f.output(f.any_type(), shape);
    check(vnpu_op_copy(f.stream(), out, in, nullptr));
    f.expect(out, [&](const Shape& i) {
        return out->type == VNPU_TYPE_BOOL ? in->at(i) != 0
               : is_float(out->type)       ? in->at(i)
                                           : std::trunc(in->at(i));
    });
}

void check_multiply_add(Fixture& f, const Shape& shape, vnpu_data_type type) {
    const Tensor* a = f.input(type, shape);
    const Tensor* b = f.input(type, f.broadcastable(shape));
    const Tensor* c = f.input(type, f.broadcastable(shape));
    const Tensor* out = f.output(type, shape);
    run({.function = VNPU_FN_MUL_ADD, .out = out, .a = a, .b = b, .c = c});
    f.expect(
        out, [&](const Shape& i) { return a->at(i) * b->at(i) + c->at(i); }, 1e-6);
}

TEST_CASE("copy converts and broadcasts between any views") {
    for_seeds(100, [](Fixture& f) {
        const Shape shape = f.any_shape(0, 8);
        check_copy(f, shape, f.broadcastable(shape));
    });
}

TEST_CASE("fill sets a view and nothing between its elements") {
    for_seeds(30, [](Fixture& f) {
        const Tensor* out = f.output(f.any_type(), f.any_shape(0, 8));
        const Tensor* value = f.input(out->type, {}, 1, 90);
        check(vnpu_op_fill(f.stream(), out, value->data, nullptr));
        f.expect(out, [&](const Shape& i) { return value->at(i); });
    });
}

TEST_CASE("elementwise functions broadcast their inputs") {
    for_seeds(60, [](Fixture& f) {
        const vnpu_data_type type = f.any_type();
        check_multiply_add(f, f.any_shape(0, 8), type == VNPU_TYPE_BOOL ? VNPU_TYPE_F32 : type);
    });
}

TEST_CASE("an elementwise function takes its parameters and activation, in place too") {
    for_seeds(10, [](Fixture& f) {
        const Tensor* original = f.input(VNPU_TYPE_F32, f.any_shape(1, 4));
        const Tensor* x = f.tensor(VNPU_TYPE_F32, original->extents(),
                                   [&](const Shape& i) { return original->at(i); });
        run({.function = VNPU_FN_AFFINE,
             .out = x,
             .a = x,
             .alpha = 3,
             .beta = 1,
             .activation = {VNPU_FN_CLAMP, -1, 4}});
        f.expect(
            x, [&](const Shape& i) { return std::clamp(3 * original->at(i) + 1, -1.0, 4.0); },
            1e-6);
    });
}

TEST_CASE("comparison and selection mix types") {
    for_seeds(20, [](Fixture& f) {
        const Shape shape = f.any_shape(0, 4);
        const Tensor* a = f.input(f.any_type(), shape, -9, 9);
        const Tensor* b = f.input(a->type, f.broadcastable(shape), -9, 9);
        const Tensor* less = f.output(VNPU_TYPE_BOOL, shape);
        const Tensor* out = f.output(a->type, shape);
        run({.function = VNPU_FN_LESS, .out = less, .a = a, .b = b});
        run({.function = VNPU_FN_SELECT, .out = out, .a = less, .b = a, .c = b});
        f.expect(out, [&](const Shape& i) { return std::min(a->at(i), b->at(i)); });
    });
}

TEST_CASE("64-bit integers stay exact") {
    Fixture f(0);
    const Tensor* x = f.output(VNPU_TYPE_I64, {});
    const int64_t large = (int64_t{1} << 61) + 1;
    check(vnpu_op_fill(f.stream(), x, &large, nullptr));
    run({.function = VNPU_FN_ADD, .out = x, .a = x, .b = x});
    check(vnpu_stream_synchronize(f.stream()));
    CHECK(*static_cast<int64_t*>(x->data) == 2 * large);
}

TEST_CASE("dynamic quantisation spans the input's range", "[tiled]") {
    for_seeds(12, [](Fixture& f) {
        const Shape shape = f.chance(4) ? Shape{90, 701} : f.any_shape(0, 4);
        const Tensor* in = f.input(f.narrow_float(), shape, f.pick({-3.0, 1.0}), 5);
        const Tensor* out = f.output(VNPU_TYPE_U8, shape);
        const Tensor* scale = f.output(VNPU_TYPE_F32, {});
        const Tensor* zero_point = f.output(VNPU_TYPE_U8, {1});
        const vnpu_dynamic_quantize_desc desc{sizeof(desc), 0, out, scale, zero_point, in};
        check(vnpu_op_dynamic_quantize(f.stream(), &desc, nullptr));

        float low = 0, high = 0;
        for_each_index(shape, [&](const Shape& i) {
            low = std::min(low, static_cast<float>(in->at(i)));
            high = std::max(high, static_cast<float>(in->at(i)));
        });
        const float step = (high - low) / 255, zero = std::nearbyint(-low / step);
        f.expect(scale, [&](const Shape&) { return step; });
        f.expect(zero_point, [&](const Shape&) { return zero; });
        f.expect(out, [&](const Shape& i) {
            return std::min(std::nearbyint(static_cast<float>(in->at(i)) / step) + zero, 255.0f);
        });
    });
}

TEST_CASE("a NaN has no part in the range of a dynamic quantisation", "[tiled]") {
    Fixture f(0);
    const Shape shape{40'000}, first{0};
    const Tensor* in = f.input(VNPU_TYPE_F32, shape, 0, 0);
    in->set(first, NAN);
    in->set({1}, -2);
    in->set({2}, 253);
    const Tensor* out = f.output(VNPU_TYPE_U8, shape);
    const Tensor* scale = f.output(VNPU_TYPE_F32, {});
    const Tensor* zero_point = f.output(VNPU_TYPE_U8, {});
    const vnpu_dynamic_quantize_desc desc{sizeof(desc), 0, out, scale, zero_point, in};
    check(vnpu_op_dynamic_quantize(f.stream(), &desc, nullptr));
    f.expect(scale, [](const Shape&) { return 1; });
    f.expect(zero_point, [](const Shape&) { return 2; });
    f.expect(out, [&](const Shape& i) { return i == first ? 0 : in->at(i) + 2; });
}

TEST_CASE("a product is requantised as a separate quantisation would do it, ties included") {
    for (const float step : {0.3f, 0.7f, 0.11f, 41.0f}) {
        Fixture f(0);
        const Tensor* a = f.tensor(VNPU_TYPE_F32, {250, 1}, [&](const Shape& i) {
            return (static_cast<float>(i[0]) + 0.5f) * step;
        });
        const Tensor* out = f.output(VNPU_TYPE_U8, {250, 1});
        const vnpu_epilogue epilogue{
            .struct_size = sizeof(epilogue), .out_scale = step, .out_zero_point = 3};
        const vnpu_matmul_desc desc{.struct_size = sizeof(desc),
                                    .out = out,
                                    .a = a,
                                    .b = f.input(VNPU_TYPE_F32, {1, 1}, 1, 1),
                                    .epilogue = &epilogue};
        check(vnpu_op_matmul(f.stream(), &desc, nullptr));
        f.expect(out, [&](const Shape& i) {
            return std::nearbyint(static_cast<float>(a->at(i)) / step) + 3;
        });
    }
}

TEST_CASE("elementwise work is shared between tiles", "[tiled]") {
    for_seeds(8, [](Fixture& f) {
        check_multiply_add(f, f.any_shape(1, 8, 60'000), VNPU_TYPE_F32);
        const Shape shape = f.any_shape(1, 8, 60'000);
        check_copy(f, shape, shape);
    });
}

TEST_CASE("elementwise work may exceed one instruction's limit", "[large]") {
    for (const Shape& shape : {Shape{5'400'001}, Shape{3, 2'700'003}, Shape{200'001, 2}}) {
        Fixture f(shape.size());
        check_copy(f, shape, {shape.back()});
    }
    Fixture f(0);
    check_multiply_add(f, {700'001}, VNPU_TYPE_F64);
}

}  // namespace
}  // namespace vnpu::ops_test
