// SPDX-License-Identifier: MIT
// Integers that F32 and F64 cannot hold.
#include <algorithm>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

template <typename T>
constexpr vnpu_data_type type_of = std::is_same_v<T, float>     ? VNPU_TYPE_F32
                                   : std::is_same_v<T, int32_t> ? VNPU_TYPE_I32
                                   : std::is_same_v<T, int64_t> ? VNPU_TYPE_I64
                                                                : VNPU_TYPE_U64;

template <typename T>
const Tensor* make(Fixture& f, const std::vector<T>& values) {
    const Tensor* tensor = f.output(type_of<T>, {std::ssize(values)}, Layout::dense);
    std::copy(values.begin(), values.end(), static_cast<T*>(tensor->data));
    return tensor;
}

template <typename T>
T first_of(const Tensor* tensor) {
    check(vnpu_stream_synchronize(Fixture::stream()));
    return *static_cast<const T*>(tensor->data);
}

template <typename A, typename B>
A apply(uint32_t function, A a, B b) {
    Fixture f(0);
    const Tensor* out = make<A>(f, {0});
    const vnpu_elementwise_desc desc{sizeof(desc), function, out, make<A>(f, {a}), make<B>(f, {b})};
    check(vnpu_op_elementwise(f.stream(), &desc, nullptr));
    return first_of<A>(out);
}

template <typename T>
T reduce(uint32_t function, const std::vector<T>& values) {
    Fixture f(0);
    const Tensor* out = make<T>(f, {0});
    const vnpu_reduce_desc desc{sizeof(desc), function, out, make(f, values), 1};
    check(vnpu_op_reduce(f.stream(), &desc, nullptr));
    return first_of<T>(out);
}

TEST_CASE("an integer to an integer power is exact, and wraps") {
    CHECK(apply<int64_t, int64_t>(VNPU_FN_POW, 3, 39) == 4'052'555'153'018'976'267);
    CHECK(apply<int64_t, uint64_t>(VNPU_FN_POW, -3, 39) == -4'052'555'153'018'976'267);
    CHECK(apply<int32_t, int64_t>(VNPU_FN_POW, 46'341, 2) == -2'147'479'015);
    CHECK(apply<int32_t, int32_t>(VNPU_FN_POW, -1, -3) == -1);
    CHECK(apply<int32_t, int32_t>(VNPU_FN_POW, 2, -1) == 0);
}

// The expected values are ONNX Runtime's.
TEST_CASE("a power of an integer and a real number is not narrowed to F32") {
    CHECK(apply<int64_t, float>(VNPU_FN_POW, 2'147'483'649, 1) == 2'147'483'649);
    CHECK(apply<int64_t, float>(VNPU_FN_POW, 3, 30) == 205'891'132'094'649);
    CHECK(apply<int64_t, float>(VNPU_FN_POW, 3, 39) == 4'052'555'153'018'976'256);
    CHECK(apply<int64_t, float>(VNPU_FN_POW, INT32_MAX, 2) == 4'611'686'014'132'420'609);
    CHECK(apply<int32_t, float>(VNPU_FN_POW, 99, 0.5) == 9);
    CHECK(apply<float, int64_t>(VNPU_FN_POW, -1, (1 << 24) + 1) == -1);
}

TEST_CASE("unsigned integers past 2^63 compare, divide and reduce exactly") {
    constexpr uint64_t half = uint64_t{1} << 63;
    CHECK(apply(VNPU_FN_LESS, half - 1, half) == 1);
    CHECK(apply(VNPU_FN_EQUAL, half + 1, half) == 0);
    CHECK(apply(VNPU_FN_MAX, half + 1, half - 1) == half + 1);
    CHECK(apply(VNPU_FN_DIV, half + 2, uint64_t{2}) == half / 2 + 1);
    CHECK(apply(VNPU_FN_MOD, half + 1, UINT64_MAX) == half + 1);
    CHECK(reduce<uint64_t>(VNPU_ROW_MIN, {UINT64_MAX, half + 1, half + 2}) == half + 1);
    CHECK(reduce<uint64_t>(VNPU_ROW_ARGMAX, {1, half, half + 1}) == 2);
    CHECK(reduce<uint64_t>(VNPU_ROW_SUM, {half, half - 2}) == UINT64_MAX - 1);
}

TEST_CASE("the mean of integers is exact where their sum would wrap") {
    for (const size_t length : {4, 140'000}) {
        CAPTURE(length);
        for (const int64_t value : {INT64_MAX - 1, INT64_MIN + 1, int64_t{140'000}, int64_t{0}}) {
            std::vector<int64_t> values(length, value);
            values[1] = value + 1;
            CHECK(reduce(VNPU_ROW_MEAN, values) == (value < 0 ? value + 1 : value));
            values[1] = value - 1;
            CHECK(reduce(VNPU_ROW_MEAN, values) == (value > 0 ? value - 1 : value));
        }
        std::vector<int64_t> mixed(length, 0);
        mixed[0] = 3 * static_cast<int64_t>(length);
        mixed[1] = -1;
        CHECK(reduce(VNPU_ROW_MEAN, mixed) == 2);
        CHECK(reduce(VNPU_ROW_MEAN, std::vector(length, UINT64_MAX)) == UINT64_MAX);
    }
}

TEST_CASE("the norm of integers is not narrowed to F32") {
    CHECK(reduce<int32_t>(VNPU_ROW_L2, {(1 << 24) + 1, 1}) == (1 << 24) + 1);
}

}  // namespace
}  // namespace vnpu::ops_test
