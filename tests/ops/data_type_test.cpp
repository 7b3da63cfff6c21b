// SPDX-License-Identifier: MIT
// The public view of the element types. Every test covers every type that the library lists.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <vnpu/ops/data_type.hpp>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

bool is_on_device(vnpu_data_type type) {
    return traits_of(type).generation <= (Fixture::is_generation_2() ? 2u : 1u);
}

vnpu_tensor vector_of(void* data, vnpu_data_type type, int64_t count) {
    vnpu_tensor tensor{};
    check(vnpu_tensor_init(&tensor, data, type, 1, &count));
    return tensor;
}

TEST_CASE("every listed type is found by its name, and no other is") {
    for (const vnpu_data_type type : data_types()) {
        CHECK(vnpu_data_type_from_name(vnpu_data_type_name(type)) == type);
        CHECK(traits_of(type).size == vnpu_data_type_size(type));
    }
    CHECK(vnpu_data_type_from_name("bfloat16") == VNPU_TYPE_BF16);
    CHECK(vnpu_data_type_from_name("unknown") == VNPU_TYPE_NONE);
    CHECK(vnpu_data_type_from_name(nullptr) == VNPU_TYPE_NONE);
    for (const uint32_t number : {0, 31, 32, 64, INT32_MAX}) {
        CHECK(traits_of(static_cast<vnpu_data_type>(number)).kind == VNPU_ELEMENT_UNKNOWN);
    }
    STATIC_CHECK(data_type_of<const bool>() == VNPU_TYPE_BOOL);
    STATIC_CHECK(data_type_of<uint8_t>() == VNPU_TYPE_U8);
    STATIC_CHECK(data_type_of<double>() == VNPU_TYPE_F64);
}

TEST_CASE("the host converts between every pair of types as the device does") {
    constexpr int64_t count = 512;
    for (const vnpu_data_type from : data_types()) {
        if (!is_on_device(from)) {
            continue;
        }
        Fixture f(from);
        const size_t from_size = vnpu_data_type_size(from);
        auto* in = static_cast<uint8_t*>(f.memory(count * from_size));
        std::generate_n(in, count * from_size, [&] { return f.between(0, 255); });
        for (int64_t i = 0; i < count / 2; ++i) {
            const auto digits = static_cast<double>(f.between(-4096, 4096));
            store_element(from, in + i * from_size,
                          std::ldexp(digits, static_cast<int>(f.between(-24, 6))));
        }
        for (const vnpu_data_type to : data_types()) {
            if (!is_on_device(to)) {
                continue;
            }
            CAPTURE(vnpu_data_type_name(from), vnpu_data_type_name(to));
            const size_t size = vnpu_data_type_size(to);
            auto* out = static_cast<uint8_t*>(f.memory(count * size));
            const vnpu_tensor source = vector_of(in, from, count);
            const vnpu_tensor destination = vector_of(out, to, count);
            check(vnpu_op_copy(f.stream(), &destination, &source, nullptr));
            std::vector<uint8_t> expected(count * size);
            check(vnpu_data_type_convert(expected.data(), to, in, from, count));
            check(vnpu_stream_synchronize(f.stream()));

            int64_t differences = 0;
            for (size_t at = 0; at < expected.size(); at += size) {
                differences += std::memcmp(out + at, &expected[at], size) != 0 &&
                               !(std::isnan(load_element<double>(to, out + at)) &&
                                 std::isnan(load_element<double>(to, &expected[at])));
            }
            CHECK(differences == 0);
        }
    }
}

TEST_CASE("a cast to float8_e4m3fn rounds to even, saturates and keeps NaN") {
    constexpr vnpu_data_type f8 = VNPU_TYPE_F8E4M3FN;
    const std::vector<std::pair<float, uint8_t>> casts = {
        {0.0f, 0x00},    {-0.0f, 0x80},    {1.0f, 0x38},     {1.0625f, 0x38},   {1.1875f, 0x3a},
        {0x1p-9f, 0x01}, {0x1p-10f, 0x00}, {0x3p-10f, 0x02}, {-1e-9f, 0x80},    {448.0f, 0x7e},
        {465.0f, 0x7e},  {-1e30f, 0xfe},   {INFINITY, 0x7e}, {-INFINITY, 0xfe}, {NAN, 0x7f}};
    Fixture f(0);
    const int64_t count = std::ssize(casts);
    const Tensor* in =
        f.tensor(VNPU_TYPE_F32, {count}, [&](const Shape& i) { return casts[i[0]].first; });
    auto* codes = static_cast<uint8_t*>(f.memory(count));
    const vnpu_tensor out = vector_of(codes, f8, count);
    const vnpu_status status = vnpu_op_copy(f.stream(), &out, in, nullptr);
    if (!is_on_device(f8)) {
        expect_refusal(status, VNPU_ERROR_UNSUPPORTED, "needs a device of generation 2");
        return;
    }
    check(status);
    check(vnpu_stream_synchronize(f.stream()));
    for (int64_t i = 0; i < count; ++i) {
        CAPTURE(casts[i].first);
        CHECK(codes[i] == casts[i].second);
    }
}

TEST_CASE("float8_e4m3fn is moved bit for bit, and arithmetic on it is refused") {
    constexpr vnpu_data_type f8 = VNPU_TYPE_F8E4M3FN;
    if (!is_on_device(f8)) {
        return;
    }
    Fixture f(0);
    auto* codes = static_cast<uint8_t*>(f.memory(512));
    uint8_t* moved = codes + 256;
    std::iota(codes, moved, 0);
    const vnpu_tensor in = vector_of(codes, f8, 256);
    const vnpu_tensor out = vector_of(moved, f8, 256);
    const Tensor* backwards =
        f.tensor(VNPU_TYPE_I32, {256}, [](const Shape& i) { return 255 - i[0]; });
    const auto finish = [&](vnpu_status status) {
        check(status);
        check(vnpu_stream_synchronize(f.stream()));
    };
    const auto is_reversed = [&] {
        return std::equal(codes, moved, std::reverse_iterator(moved + 256));
    };

    const vnpu_gather_desc gather{
        .struct_size = sizeof(gather), .out = &out, .table = &in, .indices = backwards};
    finish(vnpu_op_gather(f.stream(), &gather, nullptr));
    CHECK(is_reversed());
    finish(vnpu_op_fill(f.stream(), &out, &codes[0x38], nullptr));
    CHECK(std::count(moved, moved + 256, 0x38) == 256);
    vnpu_scatter_desc scatter{
        .struct_size = sizeof(scatter), .table = &out, .updates = &in, .indices = backwards};
    finish(vnpu_op_scatter(f.stream(), &scatter, nullptr));
    CHECK(is_reversed());
    const vnpu_tensor start = vector_of(codes, f8, 255);
    const vnpu_pad_desc pad{.struct_size = sizeof(pad), .out = &out, .in = &start};
    finish(vnpu_op_pad(f.stream(), &pad, nullptr));
    CHECK((std::equal(moved, moved + 255, codes) && moved[255] == 0));

    const std::string cause = "is float8_e4m3fn, which the device only stores";
    scatter.combine = VNPU_FN_ADD;
    expect_refusal(vnpu_op_scatter(f.stream(), &scatter, nullptr), VNPU_ERROR_UNSUPPORTED, cause);
    const vnpu_elementwise_desc negate{sizeof(negate), VNPU_FN_NEG, &out, &in};
    expect_refusal(vnpu_op_elementwise(f.stream(), &negate, nullptr), VNPU_ERROR_UNSUPPORTED,
                   cause);
}

TEST_CASE("a host conversion names what is wrong with its arguments") {
    float value = 0;
    expect_refusal(vnpu_data_type_convert(&value, VNPU_TYPE_NONE, &value, VNPU_TYPE_F32, 1),
                   VNPU_ERROR_INVALID_ARGUMENT, "0 is not a type");
    expect_refusal(vnpu_data_type_convert(&value, VNPU_TYPE_F32, nullptr, VNPU_TYPE_F16, 1),
                   VNPU_ERROR_INVALID_ARGUMENT, "in is null");
    CHECK(vnpu_data_type_convert(nullptr, VNPU_TYPE_F32, nullptr, VNPU_TYPE_F32, 0) ==
          VNPU_SUCCESS);
}

}  // namespace
}  // namespace vnpu::ops_test
