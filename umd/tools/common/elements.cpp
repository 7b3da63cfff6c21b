// SPDX-License-Identifier: MIT
#include "common/elements.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

namespace vnpu::tools {
namespace {

// Made of integer operations, because the guest emulates floating-point ones slowly.
uint64_t random_bits(const vnpu_element_type& type, uint32_t random) {
    if (type.kind != VNPU_ELEMENT_FLOAT) {
        return random & 1;
    }
    const uint32_t fraction_bits = 8 * type.size - 1 - type.exponent_bits;
    const int exponent_of_half = (1 << (type.exponent_bits - 1)) - 2;
    const uint64_t exponent = std::max(exponent_of_half - std::countr_zero(random | 1U << 8), 0);
    return exponent << fraction_bits | uint64_t{random >> 9} << 41 >> (64 - fraction_bits);
}

}  // namespace

long double element_at(const HostTensor& tensor, size_t index) {
    const vnpu_element_type& type = traits_of(tensor.type());
    const void* element = static_cast<const char*>(tensor.data()) + index * type.size;
    switch (type.kind) {
    case VNPU_ELEMENT_FLOAT:
        // F32 is the common type, and needs no call for each element.
        return tensor.type() == VNPU_TYPE_F32 ? *static_cast<const float*>(element)
                                              : load_element<double>(tensor.type(), element);
    case VNPU_ELEMENT_SIGNED:
        return load_element<int64_t>(tensor.type(), element);
    default:
        return load_element<uint64_t>(tensor.type(), element);
    }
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
    const vnpu_element_type& traits = traits_of(type);
    const size_t width = traits.size;
    for (size_t offset = 0, size = tensor.size_bytes(); offset < size; offset += width) {
        const uint64_t bits = random_bits(traits, generator());
        std::memcpy(static_cast<char*>(tensor.data()) + offset, &bits, width);
    }
    return tensor;
}

}  // namespace vnpu::tools
