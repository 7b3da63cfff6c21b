// SPDX-License-Identifier: MIT
// Moves the elementwise work after a matmul or convolution into it: bias, batch normalisation,
// residual and activation. An activation also joins another elementwise node.
#include "graph/passes/bounds.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

// A sum that is large enough to overflow when it is scaled drowns a scaled bias below this.
constexpr double max_scaled_bias = 0x1p100;

// A copy of a matmul or convolution, to be changed and added to the graph.
class OpenProduct {
public:
    static std::optional<OpenProduct> open(Rewriter& rewriter, const Value* value) {
        const Node* node = value->producer;
        const op::Epilogue* epilogue = epilogue_of(node);
        if (!epilogue || !rewriter.used_once(value) || !is_narrow_float(value->type) ||
            epilogue->activation.function != VNPU_FN_IDENTITY || value->is_constant) {
            return std::nullopt;
        }
        return OpenProduct(rewriter, *node);
    }

    // Whether `value` holds one number, or one for each column of the result.
    bool is_per_column(const Value* value) const {
        const Value& result = *node_.result();
        const int64_t column_axis = node_.as<op::MatMul>() ? result.rank() - 1 : 1;
        for (int64_t axis = 0; axis < value->rank(); ++axis) {
            const int64_t own_axis = axis + result.rank() - value->rank();
            const int64_t extent = value->shape[axis];
            if (extent != 1 && (own_axis != column_axis || extent == dynamic ||
                                extent != result.shape[own_axis])) {
                return false;
            }
        }
        // A residual could have widened a single column to the result's.
        return !operands_[product::residual];
    }

    bool add(Value* addend) {
        addend = rewriter_.as_float(addend);
        Value*& bias = operands_[product::bias];
        const bool has_integer_bias = bias && !is_float(bias->type);
        if (is_per_column(addend) && !has_integer_bias &&
            (!bias || (bias->is_constant && addend->is_constant))) {
            Value* list = rewriter_.reshape(addend, {-1});
            bias = bias ? rewriter_.apply(VNPU_FN_ADD, rewriter_.widen(bias), list) : list;
            return true;
        }
        if (operands_[product::residual]) {
            return false;
        }
        operands_[product::residual] = addend;
        return true;
    }

    // The factor scales the sums. In the weights it could overflow, or meet a zero.
    bool multiply(Value* factor) {
        Value*& bias = operands_[product::bias];
        if (!is_per_column(factor) || operands_[product::column_scale]) {
            return false;
        }
        if (bias && !(is_float(bias->type) &&
                      magnitude_bound(bias) * magnitude_bound(factor) <= max_scaled_bias)) {
            return false;
        }
        // Dynamic quantisation multiplies the input's scale by those of the weights on every run.
        const Node* both = produced_by_function(factor, VNPU_FN_MUL);
        if (both && !factor->is_constant && is_byte(operands_[product::input]->type) &&
            !operands_[product::row_scale] && element_count(both->operands[0]->shape) == 1) {
            operands_[product::row_scale] = rewriter_.reshape(both->operands[0], {1});
            factor = both->operands[1];
        }
        Value* list = operands_[product::column_scale] = rewriter_.reshape(factor, {-1});
        if (bias) {
            bias = rewriter_.apply(VNPU_FN_MUL, rewriter_.widen(bias), list);
        }
        return true;
    }

    void convert(DataType type) { epilogue_.type = type; }
    void activate(op::Activation activation) { epilogue_.activation = activation; }

    Value* finish() {
        rewriter_.absorb(node_);
        return rewriter_.add_like(node_, operands_, with_epilogue(node_, epilogue_));
    }

private:
    OpenProduct(Rewriter& rewriter, const Node& node)
        : rewriter_(rewriter),
          node_(node),
          operands_(node.operands),
          epilogue_(*epilogue_of(&node)) {
        operands_.resize(product::operand_count);
    }

    Rewriter& rewriter_;
    const Node& node_;
    Values operands_;
    op::Epilogue epilogue_;
};

bool computes_in_f32(const Node& node) {
    const auto is_narrow = [](const Value* value) { return is_narrow_float(value->type); };
    const auto is_wide = [](const Value* value) { return value->type == VNPU_TYPE_F64; };
    const bool has_condition = node.as<op::Elementwise>()->function == VNPU_FN_SELECT;
    const std::span numbers = std::span(node.operands).subspan(has_condition ? 1 : 0);
    return std::ranges::any_of(numbers, is_narrow) && std::ranges::none_of(numbers, is_wide);
}

Value* fuse_narrowing(Rewriter& rewriter, const Node& node) {
    const Value* x = node.operands[0];
    if (x->type != VNPU_TYPE_F32 || !is_half(node.result()->type)) {
        return nullptr;
    }
    std::optional<OpenProduct> product = OpenProduct::open(rewriter, x);
    if (!product) {
        return nullptr;
    }
    product->convert(node.result()->type);
    return product->finish();
}

Value* fuse_activation(Rewriter& rewriter, const Node& node, Value* x) {
    const op::Elementwise& own = *node.as<op::Elementwise>();
    const op::Activation activation{own.function, own.alpha, own.beta};
    if (!rewriter.used_once(x) || (is_half(x->type) && has_jumps(own.function))) {
        return nullptr;
    }
    if (const Node* inner = produced_by<op::Elementwise>(x)) {
        op::Elementwise fused = *inner->as<op::Elementwise>();
        if (fused.activation.function != VNPU_FN_IDENTITY || !computes_in_f32(*inner)) {
            return nullptr;
        }
        fused.activation = activation;
        rewriter.absorb(*inner);
        return rewriter.add(fused, inner->operands);
    }
    std::optional<OpenProduct> product = OpenProduct::open(rewriter, x);
    if (!product) {
        return nullptr;
    }
    product->activate(activation);
    return product->finish();
}

// A linear layer is often a Gemm between two reshapes. Reshaping its input instead of its result
// leaves the result next to the activation or the residual that follows.
Value* lift_reshape(Rewriter& rewriter, const Node& node) {
    const Node* matmul = produced_by<op::MatMul>(node.operands[0]);
    const Value* result = node.result();
    if (!matmul || !rewriter.used_once(matmul->result()) || matmul->result()->rank() != 2 ||
        matmul->operand(product::residual) || matmul->operand(product::input_zero_point) ||
        matmul->operand(product::row_scale) || result->rank() <= 2 || result->shape.back() <= 0 ||
        result->shape.back() != matmul->result()->shape[1] || node.operands[1]->rank() != 1) {
        return nullptr;
    }
    Values operands = matmul->operands;
    Value*& input = operands[product::input];
    // A 0 there would copy the number of columns, which the input does not share.
    if (input->shape[1] <= 0 || node.operands[1]->literal->cells[1] == 0) {
        return nullptr;
    }
    Value* shape =
        rewriter.concat({rewriter.slice(rewriter.cast(node.operands[1], VNPU_TYPE_I64), 0, 0, -1),
                         rewriter.extent(input, 1)});

    input = rewriter.add_like(node, {input, shape});
    rewriter.set_origin(matmul->origin);
    return rewriter.add_like(*matmul, operands);
}

Value* fuse_epilogue(Rewriter& rewriter, const Node& node) {
    if (node.as<op::Reshape>()) {
        return lift_reshape(rewriter, node);
    }
    if (node.as<op::Cast>()) {
        return fuse_narrowing(rewriter, node);
    }
    const auto* elementwise = node.as<op::Elementwise>();
    const uint32_t function = elementwise ? elementwise->function : 0;
    if (!is_function(node, function) || !is_narrow_float(node.result()->type) ||
        !computes_in_f32(node)) {
        return nullptr;
    }
    if (function <= VNPU_FN_SHRINK) {
        return fuse_activation(rewriter, node, node.operands[0]);
    }
    if (function != VNPU_FN_ADD && function != VNPU_FN_MUL && function != VNPU_FN_MUL_ADD) {
        return nullptr;
    }
    return in_either_order(node, [&](Value* x, Value* other) -> Value* {
        if (x->rank() != node.result()->rank() || x->type != node.result()->type) {
            return nullptr;
        }
        std::optional<OpenProduct> product = OpenProduct::open(rewriter, x);
        if (!product ||
            !(function == VNPU_FN_ADD ? product->add(other) : product->multiply(other))) {
            return nullptr;
        }
        if (function == VNPU_FN_MUL_ADD && !product->add(node.operands[2])) {
            return nullptr;
        }
        return product->finish();
    });
}

}  // namespace

size_t fuse_epilogues(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_epilogue);
}

}  // namespace vnpu::graph
