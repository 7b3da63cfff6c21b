// SPDX-License-Identifier: MIT
#include "graph/operations/checks.h"

namespace vnpu::graph {

void check_rank(const Facts& facts, int64_t least, int64_t most, const char* what) {
    if (facts.rank() >= least && facts.rank() <= most) {
        return;
    }
    if (least == most) {
        invalid("the {} is {}, but must have {} axes", what, describe(facts), least);
    }
    invalid("the {} is {}, but must have {} to {} axes", what, describe(facts), least, most);
}

void check_same_type(const Facts& a, const Facts& b) {
    if (a.type != b.type) {
        invalid("the operands {} and {} differ in type", describe(a), describe(b));
    }
}

void check_integer(const Facts& facts, const char* what) {
    if (is_float(facts.type)) {
        invalid("the {} must be integers, not {}", what, describe(facts));
    }
}

void check_single(const Facts& facts, const char* what) {
    if (!may_equal(element_count(facts.shape), 1)) {
        invalid("the {} is {}, but must be one element", what, describe(facts));
    }
}

int64_t list_length(const Facts& list, const char* what) {
    check_integer(list, what);
    const int64_t length = element_count(list.shape);
    if (length == dynamic) {
        unsupported("the number of {} is not known when the model is loaded", what);
    }
    if (length > VNPU_MAX_RANK) {
        unsupported("there are {} {}, but a tensor has at most {} axes", length, what,
                    VNPU_MAX_RANK);
    }
    return length;
}

int64_t count_operand(const Facts& operand, const char* what) {
    check_integer(operand, what);
    check_single(operand, what);
    if (!operand.is_known()) {
        return dynamic;
    }
    if (operand.literal->integer(0) < 0) {
        invalid("the {} is negative: {}", what, operand.literal->integer(0));
    }
    return operand.literal->integer(0);
}

void check_length(const Facts& list, int64_t length, const char* what) {
    if (list.literal->size() != length) {
        invalid("{} {} are needed, not {}", length, what, list.literal->size());
    }
}

Dims chosen_axes(const Operands& in, size_t index, int64_t count) {
    return normalize_axes(in.has(index) ? Dims(in.integers(index)) : Dims::range(0, count),
                          in[0].rank());
}

void check_activation(const op::Activation& activation) {
    check_choice("activation", activation.function, VNPU_FN_IDENTITY, VNPU_FN_SHRINK);
}

void check_narrow_floats(const char* operation, std::initializer_list<DataType> types) {
    for (const DataType type : types) {
        if (!is_narrow_float(type)) {
            unsupported("{} of {} is not supported", operation, vnpu_data_type_name(type));
        }
    }
}

}  // namespace vnpu::graph
