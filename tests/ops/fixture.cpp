// SPDX-License-Identifier: MIT
#include "ops/fixture.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

namespace vnpu::ops_test {
namespace {

constexpr size_t arena_size = 256 << 20;
constexpr size_t margin = 64;
constexpr int unwritten = 0xe5;

struct SharedDevice {
    Context context{vnpu::Device::at(0)};
    Stream stream{context};
    Buffer<> arena{context, arena_size, VNPU_MEMORY_UNIFIED};
    uint64_t digest = 0;
};

SharedDevice& device() {
    static SharedDevice instance;
    return instance;
}

template <typename T>
T load(const std::byte* address) {
    T value;
    std::memcpy(&value, address, sizeof(value));
    return value;
}

template <typename T>
void store(std::byte* address, T value) {
    std::memcpy(address, &value, sizeof(value));
}

double from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double special = fraction == 0 ? INFINITY : NAN;
    const double magnitude = exponent == 31  ? special
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -magnitude : magnitude;
}

// Truncates, and flushes what is too small: a reference reads back what was stored.
uint16_t to_half(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const int exponent = static_cast<int>(bits >> 23 & 255) - 112;
    const uint32_t magnitude =
        exponent <= 0 ? 0 : std::min(exponent, 31) << 10 | (bits >> 13 & 1023);
    return (bits >> 16 & 0x8000) | magnitude;
}

double rounding_error(vnpu_data_type type) {
    return type == VNPU_TYPE_BF16  ? 0x1p-8
           : type == VNPU_TYPE_F16 ? 0x1p-11
           : type == VNPU_TYPE_F32 ? 0x1p-24
                                   : 0;
}

bool is_unsigned(vnpu_data_type type) {
    return type == VNPU_TYPE_U8 || type == VNPU_TYPE_U16 || type == VNPU_TYPE_U32 ||
           type == VNPU_TYPE_U64 || type == VNPU_TYPE_BOOL;
}

std::string text(const Shape& values) {
    std::string result;
    for (const int64_t value : values) {
        result += fmt::format("{}{}", result.empty() ? "" : ",", value);
    }
    return "[" + result + "]";
}

void check_extent_of_writes(const Tensor& out) {
    const size_t size = vnpu_data_type_size(out.type);
    std::vector<std::byte> rest(out.storage.begin(), out.storage.end());
    const uint32_t pattern = unwritten * 0x01010101u >> (size < 4 ? 32 - 8 * size : 0);
    // In the other small types, the pattern is an ordinary value.
    const bool can_tell = size >= 4 || out.type == VNPU_TYPE_BOOL || out.type == VNPU_TYPE_BF16;
    int64_t missed = 0;
    for_each_index(out.extents(), [&](const Shape& index) {
        std::byte* element = rest.data() + (out.address(index) - out.storage.data());
        uint64_t bits = 0;
        std::memcpy(&bits, element, size);
        device().digest = (device().digest ^ bits) * 0x100000001b3 + 1;
        missed += can_tell && static_cast<uint32_t>(bits) == pattern ? 1 : 0;
        std::memset(element, unwritten, size);
    });
    REQUIRE(missed == 0);
    const auto untouched = std::count(rest.begin(), rest.end(), std::byte{unwritten});
    REQUIRE(untouched == std::ssize(rest));
}

}  // namespace

int64_t element_count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
    Shape index(shape.size());
    for (int64_t left = element_count(shape); left > 0; --left) {
        visit(index);
        for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) {
            index[axis] = 0;
        }
    }
}

std::byte* Tensor::address(std::span<const int64_t> index) const {
    int64_t offset = 0;
    for (uint32_t axis = 0; axis < rank; ++axis) {
        offset += shape[axis] == 1 ? 0 : index[index.size() - rank + axis] * strides[axis];
    }
    return static_cast<std::byte*>(data) + offset * static_cast<int64_t>(vnpu_data_type_size(type));
}

double Tensor::at(std::span<const int64_t> index) const {
    const std::byte* element = address(index);
    switch (type) {
    case VNPU_TYPE_F32:
        return load<float>(element);
    case VNPU_TYPE_F16:
        return from_half(load<uint16_t>(element));
    case VNPU_TYPE_BF16:
        return std::bit_cast<float>(uint32_t{load<uint16_t>(element)} << 16);
    case VNPU_TYPE_F64:
        return load<double>(element);
    default:
        const size_t size = vnpu_data_type_size(type), unused = 64 - 8 * size;
        uint64_t bits = 0;
        std::memcpy(&bits, element, size);
        return is_unsigned(type)
                   ? static_cast<double>(bits)
                   : static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
    }
}

void Tensor::set(const Shape& index, double value) const {
    std::byte* element = address(index);
    switch (type) {
    case VNPU_TYPE_F32:
        return store(element, static_cast<float>(value));
    case VNPU_TYPE_F16:
        return store(element, to_half(static_cast<float>(value)));
    case VNPU_TYPE_BF16:
        return store<uint16_t>(element, std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16);
    case VNPU_TYPE_F64:
        return store(element, value);
    default:
        const auto integer = static_cast<int64_t>(value);
        std::memcpy(element, &integer, vnpu_data_type_size(type));
    }
}

Fixture::Fixture(uint64_t seed) : random_(seed) {
    check(vnpu_stream_synchronize(stream()));
}

vnpu_stream Fixture::stream() {
    return device().stream;
}

vnpu_context Fixture::context() {
    return device().context;
}

bool Fixture::is_generation_2() {
    static const bool result = device().context.device().properties().generation >= 2;
    return result;
}

uint64_t Fixture::digest() {
    return device().digest;
}

int64_t Fixture::between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
}

vnpu_data_type Fixture::any_type() {
    const auto type = static_cast<vnpu_data_type>(between(VNPU_TYPE_F32, VNPU_TYPE_BOOL));
    return type == VNPU_TYPE_BF16 && !is_generation_2() ? VNPU_TYPE_F32 : type;
}

vnpu_data_type Fixture::narrow_float() {
    return pick({VNPU_TYPE_F32, VNPU_TYPE_F32, VNPU_TYPE_F16,
                 is_generation_2() ? VNPU_TYPE_BF16 : VNPU_TYPE_F16});
}

Shape Fixture::any_shape(int64_t min_rank, int64_t max_rank, int64_t max_elements) {
    Shape shape(between(min_rank, max_rank));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const double share = std::pow(max_elements, 1.0 / static_cast<double>(shape.size() - axis));
        shape[axis] = between(1, std::min(max_elements, static_cast<int64_t>(1.5 * share) + 1));
        max_elements /= shape[axis];
    }
    return shape;
}

Shape Fixture::broadcastable(Shape shape) {
    for (int64_t& extent : shape) {
        extent = chance(4) ? 1 : extent;
    }
    shape.erase(shape.begin(), shape.begin() + (chance(3) ? between(0, std::ssize(shape)) : 0));
    return shape;
}

void* Fixture::memory(size_t size) {
    std::byte* start = device().arena.data() + used_;
    used_ += (size + 63) / 64 * 64;
    REQUIRE(used_ <= arena_size);
    return std::memset(start, unwritten, size);
}

Tensor* Fixture::output(vnpu_data_type type, const Shape& shape, Layout layout) {
    Tensor& tensor = tensors_.emplace_back();
    check(vnpu_tensor_init(&tensor, nullptr, type, shape.size(), shape.data()));

    const bool is_dense = layout == Layout::dense || chance(2);
    const bool is_permuted = !is_dense && chance(2);
    Shape order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (int64_t i = 1; is_permuted && i < std::ssize(order); ++i) {
        std::swap(order[i], order[between(0, i)]);
    }
    int64_t span = !is_dense && chance(4) ? 2 : 1, origin = 0;
    for (const int64_t axis : order) {
        const bool is_reversed = !is_dense && shape[axis] > 0 && chance(5);
        tensor.strides[axis] = is_reversed ? -span : span;
        origin += is_reversed ? (shape[axis] - 1) * span : 0;
        span = span * std::max<int64_t>(shape[axis], 1) + (!is_dense && chance(3) ? 3 : 0);
    }

    const size_t size = vnpu_data_type_size(type), bytes = span * size + 2 * margin;
    tensor.storage = {static_cast<std::byte*>(memory(bytes)), bytes};
    tensor.data = tensor.storage.data() + margin + origin * size;
    return &tensor;
}

Tensor* Fixture::tensor(vnpu_data_type type, const Shape& shape, const Reference& value,
                        Layout layout) {
    Tensor* result = output(type, shape, layout);
    for_each_index(shape, [&](const Shape& index) { result->set(index, value(index)); });
    return result;
}

Tensor* Fixture::input(vnpu_data_type type, const Shape& shape, double low, double high,
                       Layout layout) {
    low = is_unsigned(type) ? std::max(low, 0.0) : low;
    high = type == VNPU_TYPE_BOOL ? 1 : high;
    return tensor(
        type, shape,
        [&](const Shape&) {
            return is_float(type)
                       ? low + (high - low) * static_cast<double>(random_() >> 40) * 0x1p-24
                       : static_cast<double>(between(std::lround(low), std::lround(high)));
        },
        layout);
}

void Fixture::expect(const Tensor* out, const Reference& reference, double tolerance,
                     int64_t samples) {
    check(vnpu_stream_synchronize(stream()));
    const Shape shape = out->extents();
    INFO("out is " << vnpu_data_type_name(out->type) << text(shape) << " with strides "
                   << text({out->strides, out->strides + out->rank}));
    check_extent_of_writes(*out);

    const auto compare = [&](const Shape& index) {
        const double actual = out->at(index), expected = reference(index);
        const double bound = (is_float(out->type) ? std::max(std::abs(expected), 1.0) : 1) *
                             (tolerance + rounding_error(out->type));
        const bool matches = std::isfinite(expected) ? std::abs(actual - expected) <= bound
                                                     : actual == expected || (std::isnan(actual) &&
                                                                              std::isnan(expected));
        if (!matches) {
            FAIL(fmt::format("element {} is {}, not {}", text(index), actual, expected));
        }
    };
    if (element_count(shape) <= samples) {
        for_each_index(shape, compare);
        return;
    }
    // Mistakes gather at the edges.
    for (Shape index = shape; samples > 0; --samples) {
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const int64_t last = shape[axis] - 1;
            index[axis] = chance(4) ? pick({int64_t{0}, last}) : between(0, last);
        }
        compare(index);
    }
}

void for_seeds(int count, const std::function<void(Fixture&)>& test) {
    for (int seed = 0; seed < count; ++seed) {
        CAPTURE(seed);
        Fixture fixture(seed);
        test(fixture);
    }
}

void expect_refusal(vnpu_status status, vnpu_status expected, const std::string& cause) {
    const std::string message = vnpu_get_last_error();
    CAPTURE(message, cause);
    CHECK(status == expected);
    CHECK(message.find(cause) != std::string::npos);
}

}  // namespace vnpu::ops_test
