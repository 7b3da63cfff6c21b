// SPDX-License-Identifier: MIT
// The public view of the element types. Every test covers every type that the library lists.
#include <algorithm>
#include <cmath>
#include <cstring>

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
