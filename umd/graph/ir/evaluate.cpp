// SPDX-License-Identifier: MIT
#include "graph/ir/evaluate.h"

#include <cmath>

#include "graph/ir/geometry.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

// Where the element at row-major `index` of `shape` lies, with these strides.
int64_t locate(int64_t index, const Dims& shape, const Dims& strides) {
    int64_t offset = 0;
    for (int64_t axis = shape.size() - 1; axis >= 0; --axis) {
        offset += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return offset;
}

Dims strides_within(const Dims& shape, const Dims& larger) {
    return broadcast_strides(shape, dense_strides(shape), larger.size());
}

bool is_in_range(int64_t index, int64_t extent) {
    return index >= -extent && index < extent;
}

void evaluate_view(Op op, const Attributes& attributes, const Operands& in, Literal& out) {
    const View view = *view_geometry(op, attributes, in, dense_strides(in[0].shape), out.shape);
    for (int64_t i = 0; i < out.size(); ++i) {
        out.cells[i] = in[0].literal->cells[view.offset + locate(i, out.shape, view.strides)];
    }
}

void evaluate_concat(const Attributes& attributes, const Operands& in, Literal& out) {
    const int64_t axis = normalize_axis(attributes.axis, out.shape.size());
    const Dims strides = dense_strides(out.shape);
    int64_t start = 0;
    for (size_t operand = 0; operand < in.size(); ++operand) {
        const Facts& part = in[operand];
        for (int64_t i = 0, count = element_count(part.shape); i < count; ++i) {
            out.cells[start + locate(i, part.shape, strides)] =
                part.literal ? part.literal->cells[i] : unknown_element;
        }
        start += part.shape[axis] * strides[axis];
    }
}

void evaluate_gather(const Attributes& attributes, const Operands& in, Literal& out) {
    const Literal& table = *in[0].literal;
    const Literal& indices = *in[1].literal;
    const int64_t axis = normalize_axis(attributes.axis, table.shape.size());
    const int64_t extent = table.shape[axis];
    const int64_t inner = dense_strides(table.shape)[axis];
    for (int64_t i = 0; i < out.size(); ++i) {
        const int64_t index = indices.cells[i / inner % indices.size()];
        if (!is_in_range(index, extent)) {
            invalid("index {} is out of range: it must be {} to {}", index, -extent, extent - 1);
        }
        const int64_t outer = i / inner / indices.size();
        out.cells[i] =
            table
                .cells[(outer * extent + (index < 0 ? index + extent : index)) * inner + i % inner];
    }
}

// The functions that mean the same for both kinds of number.
template <typename Number>
std::optional<Number> apply_common(uint32_t function, Number a, Number b, Number c) {
    switch (function) {
    case VNPU_FN_IDENTITY:
        return a;
    case VNPU_FN_MIN:
        return a < b || std::isnan(a) ? a : b;
    case VNPU_FN_MAX:
        return a > b || std::isnan(a) ? a : b;
    case VNPU_FN_NOT:
        return a == 0;
    case VNPU_FN_EQUAL:
        return a == b;
    case VNPU_FN_NOT_EQUAL:
        return a != b;
    case VNPU_FN_LESS:
        return a < b;
    case VNPU_FN_LESS_EQUAL:
        return a <= b;
    case VNPU_FN_GREATER:
        return a > b;
    case VNPU_FN_GREATER_EQUAL:
        return a >= b;
    case VNPU_FN_SELECT:
        return a != 0 ? b : c;
    default:
        return std::nullopt;
    }
}

// As on the device, integers wrap.
std::optional<int64_t> apply(uint32_t function, int64_t a, int64_t b, int64_t c) {
    if (b == 0 && VNPU_FN_DIVIDES(function) && function != VNPU_FN_POW) {
        invalid("an integer is divided by zero");
    }
    const auto bits = static_cast<uint64_t>(a);
    const int64_t remainder = b == 0 || b == -1 ? 0 : a % b;
    switch (function) {
    case VNPU_FN_NEG:
        return -bits;
    case VNPU_FN_ABS:
        return a < 0 ? -bits : bits;
    case VNPU_FN_ADD:
        return bits + b;
    case VNPU_FN_SUB:
        return bits - b;
    case VNPU_FN_MUL:
        return bits * b;
    case VNPU_FN_MUL_ADD:
        return bits * b + c;
    case VNPU_FN_DIV:
        return b == -1 ? -bits : a / b;
    case VNPU_FN_FMOD:
        return remainder;
    case VNPU_FN_MOD:
        return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
    case VNPU_FN_BIT_AND:
        return a & b;
    case VNPU_FN_BIT_OR:
        return a | b;
    case VNPU_FN_BIT_XOR:
        return a ^ b;
    default:
        return apply_common(function, a, b, c);
    }
}

std::optional<double> apply(uint32_t function, double a, double b, double c) {
    switch (function) {
    case VNPU_FN_NEG:
        return -a;
    case VNPU_FN_ABS:
        return std::abs(a);
    case VNPU_FN_FLOOR:
        return std::floor(a);
    case VNPU_FN_CEIL:
        return std::ceil(a);
    case VNPU_FN_ROUND:
        return std::nearbyint(a);
    case VNPU_FN_SQRT:
        return std::sqrt(a);
    case VNPU_FN_RECIPROCAL:
        return 1 / a;
    case VNPU_FN_ADD:
        return a + b;
    case VNPU_FN_SUB:
        return a - b;
    case VNPU_FN_MUL:
        return a * b;
    case VNPU_FN_DIV:
        return a / b;
    case VNPU_FN_POW:
        return std::pow(a, b);
    default:
        return apply_common(function, a, b, c);
    }
}

bool evaluate_elementwise(uint32_t function, const Operands& in, Literal& out) {
    std::array<const Literal*, 3> operands{};
    std::array<Dims, 3> strides;
    bool is_real = false;
    for (size_t k = 0; k < operands.size(); ++k) {
        operands[k] = in[in.has(k) ? k : 0].literal.get();
        strides[k] = strides_within(operands[k]->shape, out.shape);
        is_real |= is_float(operands[k]->type);
        if (operands[k]->type == VNPU_TYPE_U64) {
            return false;
        }
    }
    if (out.type == VNPU_TYPE_U64) {
        return false;
    }
    for (int64_t i = 0; i < out.size(); ++i) {
        const auto real = [&](size_t k) {
            return operands[k]->real(locate(i, out.shape, strides[k]));
        };
        const auto integer = [&](size_t k) {
            return operands[k]->cells[locate(i, out.shape, strides[k])];
        };
        if (is_real) {
            const std::optional<double> value = apply(function, real(0), real(1), real(2));
            if (!value) {
                return false;
            }
            out.set_real(i, *value);
        } else {
            const std::optional<int64_t> value =
                apply(function, integer(0), integer(1), integer(2));
            if (!value) {
                return false;
            }
            out.set_integer(i, *value);
        }
    }
    return true;
}

bool evaluate_reduce(const Attributes& attributes, const Literal& in, Literal& out) {
    uint32_t function = 0;
    switch (in.type == VNPU_TYPE_I64 ? attributes.function : VNPU_ROW_MEAN) {
    case VNPU_ROW_SUM:
        function = VNPU_FN_ADD;
        break;
    case VNPU_ROW_PROD:
        function = VNPU_FN_MUL;
        std::fill(out.cells.begin(), out.cells.end(), 1);
        break;
    case VNPU_ROW_MAX:
        function = VNPU_FN_MAX;
        std::fill(out.cells.begin(), out.cells.end(), INT64_MIN);
        break;
    case VNPU_ROW_MIN:
        function = VNPU_FN_MIN;
        std::fill(out.cells.begin(), out.cells.end(), INT64_MAX);
        break;
    default:
        return false;
    }
    const Dims strides = strides_within(out.shape, in.shape);
    for (int64_t i = 0; i < in.size(); ++i) {
        int64_t& total = out.cells[locate(i, in.shape, strides)];
        total = *apply(function, total, in.cells[i], int64_t{0});
    }
    return out.type == in.type;
}

// A list of extents is worth having even if some are computed from dynamic ones.
bool is_partial_list(Op op, const Facts& result) {
    return op == Op::concat && result.type == VNPU_TYPE_I64 && result.rank() == 1;
}

bool has_literals(Op op, const Operands& in) {
    const bool only_moves = is_view(op) || op == Op::concat || op == Op::gather;
    for (size_t index = 0; index < in.size(); ++index) {
        const bool is_moved = only_moves && (index == 0 || op == Op::concat);
        if (in.has(index) && !(is_moved ? in[index].literal != nullptr : in[index].is_known())) {
            return false;
        }
    }
    return true;
}

bool compute(Op op, const Attributes& attributes, const Operands& in, Literal& out) {
    switch (op) {
    case Op::shape:
        for (int64_t i = 0; i < out.size(); ++i) {
            out.cells[i] = in[0].shape[i] == dynamic ? unknown_element : in[0].shape[i];
        }
        return true;
    case Op::iota:
        for (int64_t i = 0; i < out.size(); ++i) {
            out.cells[i] = i;
        }
        return true;
    case Op::concat:
        evaluate_concat(attributes, in, out);
        return true;
    case Op::gather:
        if (attributes.mode == VNPU_INDEX_SLICES) {
            evaluate_gather(attributes, in, out);
        }
        return attributes.mode == VNPU_INDEX_SLICES;
    case Op::cast:
        return !is_half(out.type) && evaluate_elementwise(VNPU_FN_IDENTITY, in, out);
    case Op::elementwise:
        return !is_half(out.type) && attributes.activation.function == VNPU_FN_IDENTITY &&
               evaluate_elementwise(attributes.function, in, out);
    case Op::reduce:
        return evaluate_reduce(attributes, *in[0].literal, out);
    default:
        evaluate_view(op, attributes, in, out);
        return true;
    }
}

}  // namespace

bool may_meet_bad_data(Op op, const Attributes& attributes, const Operands& operands) {
    const auto second_is_all = [&](auto is_good) {
        return operands[1].is_known() &&
               std::all_of(operands.integers(1).begin(), operands.integers(1).end(), is_good);
    };
    if (op == Op::gather && attributes.mode != VNPU_INDEX_ND) {
        const Dims& table = operands[0].shape;
        const int64_t extent = table[normalize_axis(attributes.axis, table.size())];
        return !second_is_all([&](int64_t index) { return is_in_range(index, extent); });
    }
    if (op == Op::elementwise && VNPU_FN_DIVIDES(attributes.function)) {
        // A negative power divides by its base.
        const bool is_power = attributes.function == VNPU_FN_POW;
        return !is_float(operands[0].type) && !is_float(operands[1].type) &&
               !second_is_all([&](int64_t second) { return is_power ? second >= 0 : second != 0; });
    }
    return op == Op::gather || op == Op::scatter;
}

void evaluate(Op op, const Attributes& attributes, const Operands& operands, Facts& result,
              Knowledge wanted) {
    if (op != Op::shape && !(info(op).runs_on_cpu && has_literals(op, operands)) &&
        !(wanted == Knowledge::partial && is_partial_list(op, result))) {
        return;
    }
    if (result.shape.contains(dynamic) || element_count(result.shape) > max_literal_elements) {
        return;
    }
    auto literal = std::make_shared<Literal>(result.type, result.shape);
    if (compute(op, attributes, operands, *literal)) {
        result.literal = std::move(literal);
    }
}

}  // namespace vnpu::graph
