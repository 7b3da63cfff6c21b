// SPDX-License-Identifier: MIT
// What the operations' rules share. `what` names an operand in messages.
#pragma once

#include "graph/ir/operation.h"

namespace vnpu::graph {

inline DataType type_or(DataType chosen, DataType fallback) {
    return chosen != VNPU_TYPE_NONE ? chosen : fallback;
}

inline Dims all_dynamic(int64_t rank) {
    return Dims::filled(rank, dynamic);
}

void check_rank(const Facts& facts, int64_t least, int64_t most, const char* what);
void check_same_type(const Facts& a, const Facts& b);
void check_integer(const Facts& facts, const char* what);
void check_single(const Facts& facts, const char* what);

// That a known list has so many elements.
void check_length(const Facts& list, int64_t length, const char* what);

// The length of a list of extents or axes. It decides a rank, so it cannot wait for a plan.
int64_t list_length(const Facts& list, const char* what);

// The number, or `dynamic`.
int64_t count_operand(const Facts& operand, const char* what);

// The axes that a known, optional operand names, or else the first `count`.
Dims chosen_axes(const Operands& in, size_t index, int64_t count);

// That an attribute is within a range of its enumeration.
template <typename Choice, typename Limit>
void check_choice(const char* name, Choice choice, Limit first, Limit last) {
    const auto number = static_cast<int64_t>(choice);
    if (number < static_cast<int64_t>(first) || number > static_cast<int64_t>(last)) {
        throw UnknownName(fmt::format("the {} {} is unknown", name, number));
    }
}

void check_activation(const op::Activation& activation);

// That the operands and the result are float32, float16 or bfloat16.
void check_narrow_floats(const char* operation, std::initializer_list<DataType> types);

}  // namespace vnpu::graph
