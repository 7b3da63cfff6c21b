// SPDX-License-Identifier: MIT
#include "common/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

namespace vnpu::tools {
namespace {

double decode_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 ? -1 : 1;
    if (exponent == 31) {
        return fraction ? NAN : sign * INFINITY;
    }
    return sign * std::ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
}

template <typename T>
T load(const HostTensor& tensor, size_t index) {
    return static_cast<const T*>(tensor.data())[index];
}

// Made of integer operations, because the guest emulates floating-point ones slowly.
uint64_t random_bits(vnpu_data_type type, uint32_t random) {
    const uint64_t halvings = std::countr_zero(random | 1U << 8);
    const uint64_t fraction = random >> 9;  // 23 bits
    switch (type) {
    case VNPU_TYPE_F32:
        return (126 - halvings) << 23 | fraction;
    case VNPU_TYPE_BF16:
        return (126 - halvings) << 7 | fraction >> 16;
    case VNPU_TYPE_F16:
        return (14 - halvings) << 10 | fraction >> 13;
    case VNPU_TYPE_F64:
        return (1022 - halvings) << 52 | fraction << 29;
    default:
        return random & 1;
    }
}

}  // namespace

long double element_at(const HostTensor& tensor, size_t index) {
    switch (tensor.type()) {
    case VNPU_TYPE_F32:
        return load<float>(tensor, index);
    case VNPU_TYPE_F16:
        return decode_half(load<uint16_t>(tensor, index));
    case VNPU_TYPE_BF16:
        return std::bit_cast<float>(uint32_t{load<uint16_t>(tensor, index)} << 16);
    case VNPU_TYPE_F64:
        return load<double>(tensor, index);
    case VNPU_TYPE_I8:
        return load<int8_t>(tensor, index);
    case VNPU_TYPE_I16:
        return load<int16_t>(tensor, index);
    case VNPU_TYPE_U16:
        return load<uint16_t>(tensor, index);
    case VNPU_TYPE_I32:
        return load<int32_t>(tensor, index);
    case VNPU_TYPE_U32:
        return load<uint32_t>(tensor, index);
    case VNPU_TYPE_I64:
        return load<int64_t>(tensor, index);
    case VNPU_TYPE_U64:
        return load<uint64_t>(tensor, index);
    default:
        return load<uint8_t>(tensor, index);
    }
}

bool is_floating(vnpu_data_type type) {
    return type >= VNPU_TYPE_F32 && type <= VNPU_TYPE_F64;
}

std::string describe(const HostTensor& tensor) {
    const vnpu_tensor& plain = tensor;
    vnpu_value_info value{.type = plain.type, .rank = plain.rank};
    std::copy_n(plain.shape, plain.rank, value.shape);
    return describe(value);
}

std::string describe(const vnpu_value_info& value) {
    std::string text = std::string(vnpu_data_type_name(value.type)) + "[";
    for (uint32_t axis = 0; axis < value.rank; ++axis) {
        text += axis > 0 ? "," : "";
        if (value.shape[axis] != VNPU_DYNAMIC_DIM) {
            text += std::to_string(value.shape[axis]);
        } else {
            text += *value.dim_names[axis] ? value.dim_names[axis] : "?";
        }
    }
    return text + "]";
}

HostTensor random_tensor(vnpu_data_type type, const std::vector<int64_t>& shape, uint32_t seed) {
    HostTensor tensor(type, shape);
    std::mt19937 generator(seed);
    const size_t width = vnpu_data_type_size(type);
    for (size_t offset = 0, size = tensor.size_bytes(); offset < size; offset += width) {
        const uint64_t bits = random_bits(type, generator());
        std::memcpy(static_cast<char*>(tensor.data()) + offset, &bits, width);
    }
    return tensor;
}

}  // namespace vnpu::tools
