// SPDX-License-Identifier: MIT
// The fused operators of transformers.
#include <cmath>

#include "onnx/operators.h"

namespace vnpu::onnx {
namespace {

// [batch, heads, positions, size], from that or from [batch, positions, heads * size].
Value* split_heads(Call& call, Value* x, const char* count_name) {
    check_rank(x, 3, 4);
    if (x->rank() == 4)
        return x;
    return call.swap_axes(call.reshape(x, {0, 0, call.get_int(count_name), -1}), 1, 2);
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

// The sum of all that hides keys from queries, or null.
Value* additive_mask(Call& call, Value* query, Value* key, bool causal) {
    Value* zero = call.scalar(query->type, 0);
    Value* hidden = call.scalar(query->type, -HUGE_VAL);
    Value* mask = call.optional_input(3);
    if (mask) {
        mask = mask->type == VNPU_TYPE_BOOL ? call.apply(VNPU_FN_SELECT, mask, zero, hidden)
                                            : call.cast(mask, query->type);
        check_rank(mask, 1, 4);
        if (call.opset() >= 24 &&
            (key->shape[2] == dynamic || mask->shape.back() != key->shape[2])) {
            Value* missing = call.apply(VNPU_FN_SUB, call.extent(key, 2), call.extent(mask, -1));
            mask = call.add(Op::pad, {mask, call.concat({call.integers({0}), missing}), hidden,
                                      call.integers({-1})});
        }
    }
    const auto keep_before = [&](uint32_t comparison, Value* limits) {
        Value* seen = call.apply(comparison, call.iota(call.extent(key, 2)), limits);
        mask = call.apply(VNPU_FN_SELECT, seen, mask ? mask : zero, hidden);
    };
    if (causal) {
        Value* past = call.optional_input(4) ? call.extent(call.input(4), 2) : call.integer(0);
        keep_before(
            VNPU_FN_LESS_EQUAL,
            call.along_axis(call.apply(VNPU_FN_ADD, call.iota(call.extent(query, 2)), past), 2, 4));
    }
    if (Value* counts = call.optional_input(6))
        keep_before(VNPU_FN_LESS, call.along_axis(counts, 0, 4));
    return mask;
}

// The result and the stage of the scores that was asked for, which the fused kernel never stores.
std::pair<Value*, Value*> attend_in_stages(Call& call, Value* query, Value* key, Value* value,
                                           Value* mask) {
    Value* scale = call.has("scale")
                       ? call.scalar(VNPU_TYPE_F32, call.get_float("scale"))
                       : call.apply(VNPU_FN_RSQRT, call.cast(call.extent(query, 3), VNPU_TYPE_F32));
    Values stages{call.apply(
        VNPU_FN_MUL, call.matmul(query, call.swap_axes(repeat_heads(call, key, query), 2, 3)),
        scale)};
    const float cap = call.get_float("softcap", 0);
    stages.push_back(
        cap > 0 ? call.affine(call.apply(VNPU_FN_TANH, call.affine(stages[0], 1 / cap, 0)), cap, 0)
                : stages[0]);
    stages.push_back(mask ? call.apply(VNPU_FN_ADD, stages[1], mask) : stages[1]);
    stages.push_back(call.add(Op::softmax, {stages[2]}, {.axes = {3}, .alpha = 1}));
    const int64_t mode = call.get_int("qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3)
        invalid("qk_matmul_output_mode is {}, but must be 0 to 3", mode);
    return {call.matmul(stages[3], repeat_heads(call, value, query)), stages[mode]};
}

Values attention(Call& call) {
    Value* query = split_heads(call, call.input(0), "q_num_heads");
    Value* key = split_heads(call, call.input(1), "kv_num_heads");
    Value* value = split_heads(call, call.input(2), "kv_num_heads");
    const bool has_past = call.optional_input(4);
    if (has_past) {
        key = call.concat({call.input(4), key}, 2);
        value = call.concat({call.input(5), value}, 2);
    }
    const bool causal = call.get_int("is_causal", 0);
    const bool fused =
        !call.wants_output(3) && is_narrow_float(query->type) && call.get_float("scale", 1) != 0;
    const bool kernel_is_causal = causal && fused && !has_past;
    Value* mask = additive_mask(call, query, key, causal && !kernel_is_causal);

    Value* y = nullptr;
    Value* scores = nullptr;
    if (fused) {
        y = call.add(Op::attention, {query, key, value, mask},
                     {.flags = kernel_is_causal ? VNPU_ATTENTION_CAUSAL : 0,
                      .alpha = call.get_float("scale", 0),
                      .beta = std::max(call.get_float("softcap", 0), 0.0F)});
    } else {
        std::tie(y, scores) = attend_in_stages(call, query, key, value, mask);
    }
    return {call.input(0)->rank() == 3 ? join_heads(call, y) : y, key, value, scores};
}

Values rotary_embedding(Call& call) {
    Value* x = split_heads(call, call.input(0), "num_heads");
    const int64_t turned = call.get_int("rotary_embedding_dim", 0);
    const auto angles = [&](size_t index) {
        Value* table = call.input(index);
        if (Value* positions = call.optional_input(3))
            table = call.gather(table, positions, 0);
        check_rank(table, 3, 3);
        return call.unsqueeze(turned > 0 ? call.slice(table, 2, 0, turned / 2) : table, {1});
    };
    Value* y = call.add(Op::rope, {x, angles(1), angles(2)},
                        {.flags = call.get_int("interleaved", 0) ? VNPU_ROPE_INTERLEAVED : 0});
    return {call.input(0)->rank() == 3 ? join_heads(call, y) : y};
}

constexpr Operator table[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
};

}  // namespace

Operators attention_operators() {
    return table;
}

}  // namespace vnpu::onnx
