// SPDX-License-Identifier: MIT
// The fused operations of transformers.
#include <cmath>

#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

// Views [batch, heads, ...] as [batch, groups, heads of a group, ...].
Tensor in_groups(Tensor heads, int64_t groups) {
    const int64_t size = heads.shape[1] / groups;
    heads.shape = Dims{heads.shape[0], groups, size}.append(heads.shape.part(2, 4));
    heads.strides =
        Dims{heads.strides[0], size * heads.strides[1]}.append(heads.strides.part(1, 4));
    return heads;
}

// Each row is the one before, moved by one key, so all are views of one list.
Tensor make_causal_mask(Emitter& emitter, int64_t queries, int64_t keys) {
    Tensor list = emitter.temporary(VNPU_TYPE_F32, {queries + keys});
    emitter.copy(list, emitter.scalar(list.type, -HUGE_VAL));
    list.shape = {queries};
    emitter.copy(list, emitter.scalar(list.type, 0));
    list.memory.address += (queries - 1) * sizeof(float);
    return {{list.type, {queries, keys}}, true, list.memory, {-1, 1}};
}

struct Attention : Definition<op::Attention> {
    using Definition::Definition;

    // Unlike the library's operator, this broadcasts batches and heads as a matmul would.
    void infer(const Operands& in, std::span<Facts> out) const override {
        if (causal_mask && in.has(3)) {
            invalid("causal_mask does not go with a mask");
        }
        check_rank(in[0], 4, 4, "query");
        check_rank(in[1], 4, 4, "key");
        check_rank(in[2], 4, 4, "value");
        const Dims& query = in[0].shape;
        const Dims& key = in[1].shape;
        const Dims& value = in[2].shape;
        if (!may_equal(query[3], key[3]) || !may_equal(key[2], value[2])) {
            invalid("the query {}, key {} and value {} do not fit together", describe(in[0]),
                    describe(in[1]), describe(in[2]));
        }
        Dims shape = broadcast(key.part(0, 2), value.part(0, 2));
        if (shape[1] > 0 && (query[1] == dynamic || query[1] % shape[1] == 0)) {
            shape[1] = query[1];
        }
        shape = broadcast(shape, query.part(0, 2)).append(Dims{query[2], key[2]});
        for (size_t mask = 3; mask < in.size(); ++mask) {
            if (!in.has(mask)) {
                continue;
            }
            shape = broadcast(shape, in[mask].shape);
            if (shape.size() != 4 || !may_equal(shape[3], key[2])) {
                invalid("the mask {} does not fit the key {}", describe(in[mask]), describe(in[1]));
            }
        }
        shape[3] = value[3];
        out[0] = {in[0].type, shape};
    }

    static bool fits_the_operator(const Operands& in) {
        return in[1].shape[2] <= VNPU_ATTENTION_MAX_KEYS &&
               std::max(in[1].shape[3], in[2].shape[3]) <= VNPU_ATTENTION_MAX_HEAD_SIZE;
    }

    bool needs_the_operator(const Operands& in) const {
        return causal || zero_masked || (in.has(3) && in[3].type == VNPU_TYPE_BOOL);
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        check_narrow_floats("attention", {in[0].type, in[1].type, in[2].type});
        if (!fits_the_operator(in) && needs_the_operator(in)) {
            unsupported("past {} keys or a head size of {}, attention takes only a mask of numbers",
                        VNPU_ATTENTION_MAX_KEYS, VNPU_ATTENTION_MAX_HEAD_SIZE);
        }
        if (in.has(4) && in[4].type != VNPU_TYPE_BOOL) {
            invalid("`kept` is {}, but must be bool", describe(in[4]));
        }
    }

    void lower(Lowering& to) const override {
        // The heads of a position lie together, as the projection that follows wants them.
        const Tensor& out = to.result({0, 2, 1, 3});
        const int64_t key_heads = std::max(to.in(1).shape[1], to.in(2).shape[1]);
        const auto expanded = [&](size_t index, int64_t heads, int64_t rows) {
            return to.in(index).broadcast_to({out.shape[0], heads, rows, to.in(index).shape[3]});
        };
        const Tensor query = expanded(0, out.shape[1], out.shape[2]);
        const Tensor key = expanded(1, key_heads, to.in(1).shape[2]);
        const Tensor value = expanded(2, key_heads, to.in(1).shape[2]);
        const Tensor triangle =
            causal_mask ? make_causal_mask(to.emitter, query.shape[2], key.shape[2]) : Tensor{};
        const Tensor* mask = causal_mask ? &triangle : to.optional(3);
        if (!fits_the_operator(to.facts) && !needs_the_operator(to.facts)) {
            return lower_to_products(to, out, query, key, value, mask);
        }
        to.launch(vnpu_op_attention, {.flags = flag_if(causal, VNPU_ATTENTION_CAUSAL) |
                                               flag_if(zero_masked, VNPU_ATTENTION_ZERO_MASKED) |
                                               flag_if(zero_nan, VNPU_ATTENTION_ZERO_NAN),
                                      .out = Argument(out),
                                      .query = Argument(query),
                                      .key = Argument(key),
                                      .value = Argument(value),
                                      .mask = Argument(mask),
                                      .scale = scale != 0 ? &scale : nullptr,
                                      .soft_cap = soft_cap,
                                      .kept = to.operand(4)});
    }

    // For sizes past the fused operator's limits, which a pass cannot see while they are dynamic.
    void lower_to_products(Lowering& to, const Tensor& out, const Tensor& query, const Tensor& key,
                           const Tensor& value, const Tensor* mask) const {
        const Tensor scores =
            to.emitter.temporary(VNPU_TYPE_F32, query.shape.part(0, 3).append(Dims{key.shape[2]}));
        const auto multiply = [&](const Tensor& product, const Tensor& a, const Tensor& b) {
            to.launch(vnpu_op_matmul, {.out = Argument(in_groups(product, key.shape[1])),
                                       .a = Argument(in_groups(a, key.shape[1])),
                                       .b = Argument(in_groups(b, key.shape[1]))});
        };
        const Argument in_place(scores);
        const auto change = [&](uint32_t function, float alpha, vnpu_activation activation = {}) {
            to.launch(vnpu_op_elementwise, {.function = function,
                                            .out = in_place,
                                            .a = in_place,
                                            .alpha = alpha,
                                            .activation = activation});
        };
        multiply(scores, query, key.permuted({0, 1, 3, 2}));
        float factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(key.shape[3]));
        if (soft_cap != 0) {
            change(VNPU_FN_AFFINE, std::exchange(factor, soft_cap) / soft_cap, {VNPU_FN_TANH});
        }
        if (to.optional(4)) {
            to.launch(vnpu_op_elementwise, {.function = VNPU_FN_SELECT,
                                            .out = in_place,
                                            .a = to.operand(4),
                                            .b = in_place,
                                            .c = Argument(to.emitter.scalar(VNPU_TYPE_F32, 0))});
        }
        to.launch(vnpu_op_softmax, {.out = in_place,
                                    .in = in_place,
                                    .bias = Argument(mask),
                                    .scale = &factor,
                                    .axes = 1U << 3});
        if (zero_nan) {
            change(VNPU_FN_THRESHOLDED_RELU, 0);  // a NaN is not above the threshold
        }
        multiply(out, scores, value);
    }
};

struct Rope : Definition<op::Rope> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        for (const Facts& operand : {in[0], in[1], in[2]}) {
            check_rank(operand, 1, in[0].rank(), "operand");
        }
        Dims shape = broadcast(in[0].shape.part(0, in[0].rank() - 1),
                               broadcast(in[1].shape.part(0, in[1].rank() - 1),
                                         in[2].shape.part(0, in[2].rank() - 1)));
        const int64_t pairs = broadcast({in[1].shape.back()}, {in[2].shape.back()})[0];
        if (in[0].shape.back() != dynamic && 2 * pairs > in[0].shape.back()) {
            invalid("the tables have {} angles, but {} has fewer pairs", pairs, describe(in[0]));
        }
        shape.push_back(in[0].shape.back());
        out[0] = {in[0].type, shape};
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        check_narrow_floats("rotary embedding", {in[0].type, in[1].type, in[2].type});
    }

    void lower(Lowering& to) const override {
        const Tensor& out = to.result_like(to.in(0));
        const Dims tables = broadcast(to.in(1).shape, to.in(2).shape);
        to.launch(vnpu_op_rope, {.flags = flag_if(interleaved, VNPU_ROPE_INTERLEAVED),
                                 .out = Argument(out),
                                 .in = Argument(to.in(0).broadcast_to(out.shape)),
                                 .cos = Argument(to.in(1).broadcast_to(tables)),
                                 .sin = Argument(to.in(2).broadcast_to(tables))});
    }
};

}  // namespace

OperationKinds attention_operations() {
    return kinds_of<Attention, Rope>();
}

}  // namespace vnpu::graph
