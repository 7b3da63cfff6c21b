// SPDX-License-Identifier: MIT
#include "graph/operations/arithmetic.h"

#include <cmath>
#include <optional>

namespace vnpu::graph {
namespace {

Dims strides_within(const Dims& shape, const Dims& larger) {
    return broadcast_strides(shape, dense_strides(shape), larger.size());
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

}  // namespace

bool evaluate_function(uint32_t function, const Operands& in, Literal& out) {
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
    if (out.type == VNPU_TYPE_U64 || is_half(out.type)) {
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

bool evaluate_reduction(uint32_t row_function, const Literal& in, Literal& out) {
    uint32_t function = 0;
    switch (in.type == VNPU_TYPE_I64 ? row_function : VNPU_ROW_MEAN) {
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

}  // namespace vnpu::graph
