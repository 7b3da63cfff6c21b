// SPDX-License-Identifier: MIT
// Operators that choose elements by position.
#include "operators.h"

namespace vnpu::onnx {
namespace {

// The numbers along `axis` of `x`, in a shape that broadcasts to it.
Value* positions(Call& call, Value* x, int64_t axis) {
    return call.along_axis(call.iota(call.extent(x, axis)), axis, x->rank());
}

// Column minus row, for the last two axes.
Value* diagonal_numbers(Call& call, Value* x) {
    return call.apply(VNPU_FN_SUB, call.iota(call.extent(x, -1)), positions(call, x, -2));
}

Values gather(Call& call) {
    return {call.gather(call.input(0), call.input(1), call.get_int("axis", 0))};
}

Values gather_elements(Call& call) {
    return {
        call.gather(call.input(0), call.input(1), call.get_int("axis", 0), VNPU_INDEX_ELEMENTS)};
}

Values gather_nd(Call& call) {
    return {
        call.gather(call.input(0), call.input(1), call.get_int("batch_dims", 0), VNPU_INDEX_ND)};
}

// The mean of each element and its updates. That of integers is rounded down.
Value* scatter_mean(Call& call, const op::Scatter& adding) {
    Value* data = call.input(0);
    const DataType type = is_narrow_float(data->type)                           ? VNPU_TYPE_F64
                          : is_float(data->type) || data->type == VNPU_TYPE_U64 ? data->type
                                                                                : VNPU_TYPE_I64;
    check_same_type(data, call.input(2));
    const auto ones_like = [&](Value* x) {
        return call.expand(call.scalar(type, 1), call.shape(x));
    };
    const auto scattered = [&](Value* table, Value* updates) {
        return call.add(adding, {table, call.input(1), updates});
    };
    Value* sums = scattered(call.cast(data, type), call.cast(call.input(2), type));
    Value* counts = scattered(ones_like(data), ones_like(call.input(2)));
    if (!is_float(type)) {
        sums = call.apply(VNPU_FN_SUB, sums, call.apply(VNPU_FN_MOD, sums, counts));
    }
    return call.cast(call.apply(VNPU_FN_DIV, sums, counts), data->type);
}

template <vnpu_index_mode mode>
Values scatter(Call& call) {
    constexpr uint32_t functions[] = {0,           VNPU_FN_ADD, VNPU_FN_MUL,
                                      VNPU_FN_MIN, VNPU_FN_MAX, VNPU_FN_ADD};
    const uint32_t choice =
        call.get_choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
    const op::Scatter attributes{.axis = mode == VNPU_INDEX_ND ? 0 : call.get_int("axis", 0),
                                 .mode = mode,
                                 .combine = functions[choice]};
    if (choice == std::size(functions) - 1) {
        return {scatter_mean(call, attributes)};
    }
    Value* data = call.input(0);
    check_same_type(data, call.input(2));
    const auto operand = [&](Value* x) { return choice == 1 || choice == 2 ? call.widen(x) : x; };
    return {call.cast(call.add(attributes, {operand(data), call.input(1), operand(call.input(2))}),
                      data->type)};
}

Values tensor_scatter(Call& call) {
    Value* cache = call.input(0);
    Value* update = call.input(1);
    check_rank(update, cache->rank(), cache->rank());
    const int64_t axis = call.get_axis(cache->rank(), -2);
    Value* indices = positions(call, update, axis);
    if (Value* starts = call.optional_input(2)) {
        indices = call.apply(VNPU_FN_ADD, indices, call.along_axis(starts, 0, cache->rank()));
    }
    if (call.get_choice("mode", {"linear", "circular"}) == 1) {
        indices = call.apply(VNPU_FN_MOD, indices, call.extent(cache, axis));
    }
    return {call.add(op::Scatter{axis, VNPU_INDEX_ELEMENTS},
                     {cache, call.expand(indices, call.shape(update)), update})};
}

Values trilu(Call& call) {
    Value* x = call.input(0);
    Value* k = call.optional_input(1) ? call.reshape(call.input(1), {}) : call.integer(0);
    Value* kept =
        call.apply(call.get_flag("upper", true) ? VNPU_FN_GREATER_EQUAL : VNPU_FN_LESS_EQUAL,
                   diagonal_numbers(call, x), k);
    return {call.apply(VNPU_FN_SELECT, kept, x, call.scalar(x->type, 0))};
}

Values eye_like(Call& call) {
    Value* x = call.input(0);
    check_rank(x, 2, 2);
    Value* ones =
        call.apply(VNPU_FN_EQUAL, diagonal_numbers(call, x), call.integer(call.get_int("k", 0)));
    return {call.cast(ones, call.get_type("dtype", x->type))};
}

Values one_hot(Call& call) {
    const int64_t rank = call.input(0)->rank() + 1;
    const int64_t axis = call.get_axis(rank, -1);
    Value* depth = call.cast(call.reshape(call.input(1), {}), VNPU_TYPE_I64);
    Value* indices = call.unsqueeze(call.cast(call.input(0), VNPU_TYPE_I64), {axis});
    if (call.opset() >= 11) {
        indices = call.apply(VNPU_FN_SELECT, call.apply(VNPU_FN_LESS, indices, call.integer(0)),
                             call.apply(VNPU_FN_ADD, indices, depth), indices);
    }
    Value* hot = call.apply(VNPU_FN_EQUAL, indices, call.along_axis(call.iota(depth), axis, rank));
    Value* choices = call.reshape(call.input(2), {2});
    return {call.apply(VNPU_FN_SELECT, hot, call.slice(choices, 0, 1, 2),
                       call.slice(choices, 0, 0, 1))};
}

Values hardmax(Call& call) {
    Value* x = call.input(0);
    const int64_t axis = call.get_axis(x->rank(), call.opset() < 13 ? 1 : -1);
    Value* rows = call.opset() < 13 ? call.reshape(x, Dims::filled(axis, 0).append(Dims{-1})) : x;
    Value* best = call.reduce(VNPU_ROW_ARGMAX, rows, {axis});
    Value* hot = call.apply(VNPU_FN_EQUAL, best, positions(call, rows, axis));
    return {call.reshape_to(call.cast(hot, x->type), call.shape(x))};
}

Values reverse_sequence(Call& call) {
    Value* x = call.input(0);
    const int64_t time_axis = call.get_int("time_axis", 0);
    Value* lengths = call.along_axis(call.input(1), call.get_int("batch_axis", 1), x->rank());
    Value* times = positions(call, x, time_axis);
    Value* mirrored =
        call.apply(VNPU_FN_SUB, call.apply(VNPU_FN_SUB, lengths, call.integer(1)), times);
    Value* indices =
        call.apply(VNPU_FN_SELECT, call.apply(VNPU_FN_LESS, times, lengths), mirrored, times);
    return {call.gather(x, call.expand(indices, call.shape(x)), time_axis, VNPU_INDEX_ELEMENTS)};
}

// The row-major positions of the elements that are not zero. Each is scattered to the place that
// its running count gives, and all others to place 0, which is then dropped.
Value* nonzero_positions(Call& call, Value* x) {
    Value* flags = call.cast(call.cast(call.reshape(x, {-1}), VNPU_TYPE_BOOL), VNPU_TYPE_I64);
    Value* counts = call.add(op::Scan{VNPU_ROW_CUMSUM}, {flags, call.integer(0)});
    Value* size = call.apply(VNPU_FN_ADD, call.reduce(VNPU_ROW_SUM, flags, {0}), call.integer(1));
    Value* places =
        call.add(op::Scatter{.mode = VNPU_INDEX_ELEMENTS},
                 {call.expand(call.integer(0), size), call.apply(VNPU_FN_MUL, counts, flags),
                  call.iota(call.extent(flags, 0))});
    return call.slice(places, 0, 1, INT64_MAX);
}

Values non_zero(Call& call) {
    Value* x = call.input(0);
    Value* rest = call.unsqueeze(nonzero_positions(call, x), {0});
    if (x->rank() == 0) {
        return {call.slice(rest, 0, 1, 1)};
    }
    Values rows(x->rank());
    for (int64_t axis = x->rank() - 1; axis > 0; --axis) {
        rows[axis] = call.apply(VNPU_FN_MOD, rest, call.extent(x, axis));
        rest = call.apply(VNPU_FN_DIV, rest, call.extent(x, axis));
    }
    rows[0] = rest;
    return {call.concat(rows)};
}

Values compress(Call& call) {
    Value* x = call.has("axis") ? call.input(0) : call.reshape(call.input(0), {-1});
    return {call.gather(x, nonzero_positions(call, call.input(1)), call.get_int("axis", 0))};
}

constexpr Operator indexing_table[] = {
    {"Compress", compress, "Waits for the device"},
    {"EyeLike", eye_like},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"Hardmax", hardmax},
    {"NonZero", non_zero, "Waits for the device"},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter<VNPU_INDEX_ELEMENTS>},
    {"ScatterElements", scatter<VNPU_INDEX_ELEMENTS>},
    {"ScatterND", scatter<VNPU_INDEX_ND>},
    {"TensorScatter", tensor_scatter},
    {"Trilu", trilu},
};

}  // namespace

Operators indexing_operators() {
    return indexing_table;
}

}  // namespace vnpu::onnx
