// SPDX-License-Identifier: MIT
#include "graph/ir/literal.h"

#include <bit>
#include <cstring>

#include <vnpu/ops/data_type.hpp>

namespace vnpu::graph {
namespace {

static_assert(std::endian::native == std::endian::little);

int64_t cell_of(DataType type, const void* element) {
    if (traits_of(type).kind != VNPU_ELEMENT_FLOAT) {
        return load_element<int64_t>(type, element);
    }
    int64_t bits = 0;
    std::memcpy(&bits, element, vnpu_data_type_size(type));
    return bits;
}

template <typename Number>
int64_t cell_for(DataType type, Number value) {
    int64_t element = 0;
    store_element(type, &element, value);
    return cell_of(type, &element);
}

}  // namespace

Literal::Literal(DataType element_type, const Dims& extents)
    : type(element_type), shape(extents), cells(element_count(extents)) {}

Literal Literal::from_bytes(DataType type, const Dims& shape, const void* bytes) {
    Literal literal(type, shape);
    const size_t width = vnpu_data_type_size(type);
    const auto* next = static_cast<const char*>(bytes);
    for (int64_t& cell : literal.cells) {
        cell = cell_of(type, next);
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
    // Shapes are I64, and planning reads many.
    return type == VNPU_TYPE_I64 ? cells[index] : load_element<int64_t>(type, &cells[index]);
}

double Literal::real(int64_t index) const {
    return load_element<double>(type, &cells[index]);
}

void Literal::set_integer(int64_t index, int64_t value) {
    cells[index] = cell_for(type, value);
}

void Literal::set_real(int64_t index, double value) {
    cells[index] = cell_for(type, value);
}

}  // namespace vnpu::graph
