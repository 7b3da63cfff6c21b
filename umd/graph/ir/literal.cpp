// SPDX-License-Identifier: MIT
#include "graph/ir/literal.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace vnpu::graph {
namespace {

double decode_half(int64_t bits) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<double>(bits & 1023);
    double magnitude = std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 0) {
        magnitude = std::ldexp(fraction, -24);
    } else if (exponent == 31) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

int64_t truncate(double value) {
    if (std::isnan(value)) {
        return 0;
    }
    if (std::abs(value) >= 0x1p63) {
        return value > 0 ? INT64_MAX : INT64_MIN;
    }
    return static_cast<int64_t>(value);
}

int64_t wrap(DataType type, int64_t value) {
    if (type == VNPU_TYPE_BOOL) {
        return value != 0;
    }
    const size_t spare = 64 - 8 * vnpu_data_type_size(type);
    const uint64_t high = static_cast<uint64_t>(value) << spare;
    const bool is_signed = type == VNPU_TYPE_I8 || type == VNPU_TYPE_I16 || type == VNPU_TYPE_I32;
    return is_signed ? static_cast<int64_t>(high) >> spare : static_cast<int64_t>(high >> spare);
}

}  // namespace

Literal::Literal(DataType element_type, const Dims& extents)
    : type(element_type), shape(extents), cells(element_count(extents)) {}

Literal Literal::from_bytes(DataType type, const Dims& shape, const void* bytes) {
    static_assert(std::endian::native == std::endian::little);
    Literal literal(type, shape);
    const size_t width = vnpu_data_type_size(type);
    const auto* next = static_cast<const char*>(bytes);
    for (int64_t& cell : literal.cells) {
        std::memcpy(&cell, next, width);
        cell = wrap(type, cell);
        next += width;
    }
    return literal;
}

Literal Literal::from_integers(std::vector<int64_t> values) {
    Literal literal(VNPU_TYPE_I64, {static_cast<int64_t>(values.size())});
    literal.cells = std::move(values);
    return literal;
}

std::string Literal::bytes() const {
    const size_t width = vnpu_data_type_size(type);
    std::string result;
    for (const int64_t& cell : cells) {
        result.append(reinterpret_cast<const char*>(&cell), width);
    }
    return result;
}

bool Literal::is_partial() const {
    return type == VNPU_TYPE_I64 &&
           std::find(cells.begin(), cells.end(), unknown_element) != cells.end();
}

int64_t Literal::integer(int64_t index) const {
    return is_float(type) ? truncate(real(index)) : cells[index];
}

double Literal::real(int64_t index) const {
    const int64_t cell = cells[index];
    switch (type) {
    case VNPU_TYPE_F32:
        return std::bit_cast<float>(static_cast<uint32_t>(cell));
    case VNPU_TYPE_F16:
        return decode_half(cell);
    case VNPU_TYPE_BF16:
        return std::bit_cast<float>(static_cast<uint32_t>(cell << 16));
    case VNPU_TYPE_F64:
        return std::bit_cast<double>(cell);
    case VNPU_TYPE_U64:
        return static_cast<double>(static_cast<uint64_t>(cell));
    default:
        return static_cast<double>(cell);
    }
}

void Literal::set_integer(int64_t index, int64_t value) {
    // By way of F64, an F32 would be rounded twice.
    if (type == VNPU_TYPE_F32) {
        set_real(index, static_cast<float>(value));
    } else if (is_float(type)) {
        set_real(index, static_cast<double>(value));
    } else {
        cells[index] = wrap(type, value);
    }
}

void Literal::set_real(int64_t index, double value) {
    if (type == VNPU_TYPE_F32) {
        cells[index] = std::bit_cast<uint32_t>(static_cast<float>(value));
    } else if (type == VNPU_TYPE_F64) {
        cells[index] = std::bit_cast<int64_t>(value);
    } else {
        cells[index] = type == VNPU_TYPE_BOOL ? value != 0 : wrap(type, truncate(value));
    }
}

}  // namespace vnpu::graph
