// SPDX-License-Identifier: MIT
// The fused operators of transformers.
#include <cmath>

#include "operators.h"

namespace vnpu::onnx {
namespace {

// [batch, heads, positions, size], from that or from [batch, positions, heads * size].
Value* split_heads(Call& call, Value* x, const char* count_name) {
    check_rank(x, 3, 4);
    if (x->rank() == 3) {
        return call.swap_axes(call.reshape(x, {0, 0, call.get_int(count_name), -1}), 1, 2);
    }
    const int64_t count = call.get_int(count_name, 0);
    if (count != 0 && !may_equal(count, x->shape[1])) {
        invalid("{} is {}, but the input has {} heads", count_name, count, x->shape[1]);
    }
    return x;
}

Value* join_heads(Call& call, Value* x) {
    return call.reshape(call.swap_axes(x, 1, 2), {0, 0, -1});
}

Value* repeat_heads(Call& call, Value* x, Value* query) {
    Value* repeats = call.apply(VNPU_FN_DIV, call.extent(query, 1), call.extent(x, 1));
    Value* copies =
        call.expand(call.unsqueeze(x, {2}), call.concat({repeats, call.integers({1, 1})}));
    return call.reshape_to(
        copies, call.concat({call.extent(x, 0), call.extent(query, 1), call.extents(x, 2, 4)}));
}

// What hides keys from queries. Each may be null.
struct Masks {
    Value* bias;
    Value* kept;      // as for op::Attention
    Value* sees_any;  // for each query; one that sees no key gives zeros, whatever its scores are
};

Value* given_bias(Call& call, Value* key, Value* zero, Value* hidden) {
    Value* mask = call.optional_input(3);
    if (!mask) {
        return nullptr;
    }
    check_rank(mask, 1, 4);
    if (mask->type == VNPU_TYPE_BOOL) {
        mask = call.apply(VNPU_FN_SELECT, mask, zero, hidden);
    }
    mask = call.cast(mask, zero->type);
    if (call.opset() < 24 || (key->shape[2] != dynamic && mask->shape.back() == key->shape[2])) {
        return mask;
    }
    Value* missing = call.apply(VNPU_FN_SUB, call.extent(key, 2), call.extent(mask, -1));
    return call.add(
        op::Pad{}, {mask, call.concat({call.integers({0}), missing}), hidden, call.integers({-1})});
}

std::optional<int64_t> window_size(const Call& call, const char* name) {
    const int64_t size = call.get_int(name, -1);
    if (size < -1) {
        invalid("{} is {}, but must be at least -1", name, size);
    }
    return size < 0 ? std::nullopt : std::optional(std::min(size, max_elements));
}

bool is_only_causal(const Call& call) {
    return call.get_flag("is_causal") && !window_size(call, "left_window_size") &&
           !call.optional_input(3) && !call.optional_input(4) && !call.optional_input(6);
}

// The specification adds -infinity to a hidden score, so a NaN there spoils its row.
Masks read_masks(Call& call, Value* query, Value* key, DataType type) {
    Value* zero = call.scalar(type, 0);
    Value* hidden = call.scalar(type, -HUGE_VAL);
    Value* bias = given_bias(call, key, zero, hidden);
    const auto keep_keys = [&](uint32_t comparison, Value* limits) {
        Value* seen = call.apply(comparison, call.iota(call.extent(key, 2)), limits);
        Value* more = call.apply(VNPU_FN_SELECT, seen, zero, hidden);
        bias = bias ? call.apply(VNPU_FN_ADD, bias, more) : more;
        return seen;
    };

    Value* counts = call.optional_input(6) ? call.along_axis(call.input(6), 0, 4) : nullptr;
    if (counts && call.optional_input(4)) {
        invalid("nonpad_kv_seqlen and a past key are both given");
    }
    Value* keys_before = counts ? call.apply(VNPU_FN_SUB, counts, call.extent(query, 2))
                         : call.optional_input(4) ? call.extent(call.input(4), 2)
                                                  : call.integer(0);
    const auto position_plus = [&](int64_t distance) {
        return call.apply(VNPU_FN_ADD, call.along_axis(call.iota(call.extent(query, 2)), 2, 4),
                          call.apply(VNPU_FN_ADD, keys_before, call.integer(distance)));
    };
    const std::optional<int64_t> left = window_size(call, "left_window_size");
    std::optional<int64_t> right = window_size(call, "right_window_size");
    if (call.get_flag("is_causal")) {
        right = 0;
    }
    if (left) {
        keep_keys(VNPU_FN_GREATER_EQUAL, position_plus(-*left));
    }
    if (right) {
        keep_keys(VNPU_FN_LESS_EQUAL, position_plus(*right));
    }
    // The padding of a cache may hold anything.
    Value* kept = counts ? keep_keys(VNPU_FN_LESS, counts) : nullptr;

    if (!call.optional_input(3) && !left && !counts) {
        return {bias, kept, nullptr};
    }
    Value* sees_any = call.apply(VNPU_FN_NOT_EQUAL, call.reduce(VNPU_ROW_MAX, bias, {-1}), hidden);
    return {bias, kept, sees_any};
}

Value* attend_fused(Call& call, Value* query, Value* key, Value* value, Masks masks) {
    const bool only_causal = is_only_causal(call);
    if (only_causal) {
        masks.bias = nullptr;
    }
    // A query that sees no key gets equal scores, so that its result can be multiplied by zero.
    if (masks.sees_any) {
        masks.bias =
            call.apply(VNPU_FN_SELECT, masks.sees_any, masks.bias, call.scalar(VNPU_TYPE_F32, 0));
        masks.kept =
            masks.kept ? call.apply(VNPU_FN_BIT_AND, masks.kept, masks.sees_any) : masks.sees_any;
    }
    Value* y = call.add(op::Attention{.scale = call.get_float("scale", 0),
                                      .soft_cap = std::max(call.get_float("softcap", 0), 0.0F),
                                      .causal_mask = only_causal},
                        {query, key, value, masks.bias, masks.kept});
    return masks.sees_any ? call.apply(VNPU_FN_MUL, y, masks.sees_any) : y;
}

// The result and the four stages of the scores, which the fused kernel never stores.
std::pair<Value*, Values> attend_in_stages(Call& call, Value* query, Value* key, Value* value,
                                           const Masks& masks) {
    const DataType type = query->type;
    Value* scale = call.has("scale")
                       ? call.scalar(type, call.get_float("scale"))
                       : call.apply(VNPU_FN_RSQRT, call.cast(call.extent(query, 3), type));
    Values stages{call.apply(
        VNPU_FN_MUL, call.matmul(query, call.swap_axes(repeat_heads(call, key, query), 2, 3)),
        scale)};
    Value* scores = stages[0];
    if (const float limit = call.get_float("softcap", 0); limit > 0) {
        Value* cap = call.scalar(type, limit);
        scores = call.apply(VNPU_FN_MUL,
                            call.apply(VNPU_FN_TANH, call.apply(VNPU_FN_DIV, scores, cap)), cap);
    }
    stages.push_back(scores);
    if (masks.kept) {
        scores = call.apply(VNPU_FN_SELECT, masks.kept, scores, call.scalar(type, 0));
    }
    stages.push_back(masks.bias ? call.apply(VNPU_FN_ADD, scores, masks.bias) : scores);
    Value* shares = call.add(op::Softmax{}, {stages[2]});
    stages.push_back(masks.sees_any
                         ? call.apply(VNPU_FN_SELECT, masks.sees_any, shares, call.scalar(type, 0))
                         : shares);
    return {call.matmul(stages[3], repeat_heads(call, value, query)), stages};
}

Values attention(Call& call) {
    Value* query = split_heads(call, call.input(0), "q_num_heads");
    Value* key = split_heads(call, call.input(1), "kv_num_heads");
    Value* value = split_heads(call, call.input(2), "kv_num_heads");
    if (call.optional_input(4) || call.optional_input(5)) {
        key = call.concat({call.input(4), key}, 2);
        value = call.concat({call.input(5), value}, 2);
    }
    const int64_t stage = call.get_int("qk_matmul_output_mode", 0);
    if (stage < 0 || stage > 3) {
        invalid("qk_matmul_output_mode is {}, but must be 0 to 3", stage);
    }
    const DataType least = call.get_type("softmax_precision", VNPU_TYPE_F32);
    if (!is_float(least)) {
        unsupported("softmax_precision {} is not supported", vnpu_data_type_name(least));
    }
    const DataType type = query->type;
    const DataType wide =
        type == VNPU_TYPE_F64 || least == VNPU_TYPE_F64 ? VNPU_TYPE_F64 : VNPU_TYPE_F32;
    const Masks masks = read_masks(call, query, key, wide);

    Value* y = nullptr;
    Value* scores = nullptr;
    if (!call.wants_output(3) && wide == VNPU_TYPE_F32 && call.get_float("scale", 1) != 0) {
        y = attend_fused(call, query, key, value, masks);
    } else {
        const auto [result, stages] = attend_in_stages(
            call, call.cast(query, wide), call.cast(key, wide), call.cast(value, wide), masks);
        y = call.cast(result, type);
        scores = call.cast(stages[stage], type);
    }
    return {call.input(0)->rank() == 3 ? join_heads(call, y) : y, key, value, scores};
}

Values rotary_embedding(Call& call) {
    Value* x = split_heads(call, call.input(0), "num_heads");
    const int64_t turned = call.get_int("rotary_embedding_dim", 0);
    if (turned < 0 || turned % 2 != 0) {
        invalid("rotary_embedding_dim is {}, but must be even and not negative", turned);
    }
    const auto angles = [&](size_t index) {
        Value* table = call.input(index);
        if (Value* positions = call.optional_input(3)) {
            table = call.gather(table, positions, 0);
        }
        check_rank(table, 3, 3);
        return call.unsqueeze(turned > 0 ? call.slice(table, 2, 0, turned / 2) : table, {1});
    };
    Value* y = call.add(op::Rope{call.get_flag("interleaved")}, {x, angles(1), angles(2)});
    return {call.input(0)->rank() == 3 ? join_heads(call, y) : y};
}

constexpr Operator attention_table[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
};

}  // namespace

Operators attention_operators() {
    return attention_table;
}

}  // namespace vnpu::onnx
