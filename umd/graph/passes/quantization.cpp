// SPDX-License-Identifier: MIT
// Turns QuantizeLinear and DequantizeLinear around a product or a sum into arithmetic on bytes.
#include <cmath>

#include "graph/passes/bounds.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"

namespace vnpu::graph {
namespace {

constexpr float max_scale_ratio = 64;

// Within this and its inverse, neither a scaled byte nor a product of two scales overflows.
constexpr double max_scale = 0x1p48;

// One to F16 or BF16 rounds, and may overflow, as arithmetic on the bytes would not.
const Node* dequantization_of(const Value* value) {
    return value->type == VNPU_TYPE_F32 ? produced_by_function(value, VNPU_FN_DEQUANTIZE) : nullptr;
}

// One scale and one zero point for a whole tensor, both known.
struct Mapping {
    bool operator==(const Mapping&) const = default;

    DataType type;
    float scale;
    int32_t zero_point;
};

std::optional<Mapping> mapping_of(const Node* node) {
    if (!node) {
        return std::nullopt;
    }
    const Value* bytes = is_function(*node, VNPU_FN_QUANTIZE) ? node->result() : node->operands[0];
    const std::optional<double> scale = scalar_of(node->operands[1]);
    const std::optional<double> zero_point = node->operand(2) ? scalar_of(node->operand(2)) : 0.0;
    if (!is_byte(bytes->type) || !(scale >= 1 / max_scale && scale <= max_scale) || !zero_point ||
        std::abs(*zero_point) > UINT8_MAX || node->operands[0]->rank() != node->result()->rank()) {
        return std::nullopt;
    }
    return Mapping{bytes->type, static_cast<float>(*scale), static_cast<int32_t>(*zero_point)};
}

// Symmetric weights come with a list of zeros, and multiply faster without it.
bool is_all_zero(const Value* value) {
    if (const Node* reshape = produced_by<op::Reshape>(value)) {
        value = reshape->operands[0];
    }
    const std::shared_ptr<const Literal> elements = inspect(*value);
    return elements && std::ranges::count(elements->cells, 0) == elements->size();
}

// Whether a parameter of `weights` varies along no axis but `axis`.
bool varies_only_along(const Value* parameter, const Value* weights, int64_t axis) {
    for (int64_t own = 0; parameter && own < parameter->rank(); ++own) {
        if (parameter->shape[own] != 1 && own + weights->rank() - parameter->rank() != axis) {
            return false;
        }
    }
    return true;
}

Value* make_integer_product(Rewriter& rewriter, const Node& node) {
    const Node* transpose = produced_by<op::Transpose>(node.operands[1]);
    const Dims order = transpose ? transpose->as<op::Transpose>()->order : Dims{};
    const auto* convolution = node.as<op::Convolution>();
    const Node* input = dequantization_of(node.operands[0]);
    const Node* weights = dequantization_of(transpose ? transpose->operands[0] : node.operands[1]);
    if (!mapping_of(input) || !weights || (convolution && convolution->transposed) ||
        node.result()->type != VNPU_TYPE_F32 || node.operands.size() > product::input_zero_point) {
        return nullptr;
    }
    Value* bytes = weights->operands[0];
    int64_t columns = node.as<op::MatMul>() ? bytes->rank() - 1 : 0;
    if (!is_byte(bytes->type) || bytes->shape != weights->result()->shape) {
        return nullptr;
    }
    columns = transpose ? order[columns] : columns;
    if (!varies_only_along(weights->operands[1], bytes, columns) ||
        !varies_only_along(weights->operand(2), bytes, columns) ||
        !byte_sums_fit(node, node.operands[1]->shape) ||
        magnitude_bound(weights->operands[1]) > max_scale) {
        return nullptr;
    }

    const auto zero_point = [&](const Node* dequantize) {
        Value* given = dequantize->operand(2);
        return given && !is_all_zero(given) ? rewriter.reshape(given, {-1}) : nullptr;
    };
    Values operands = node.operands;
    operands.resize(product::operand_count);
    operands[product::bias] = rewriter.as_float(operands[product::bias]);
    operands[product::input] = input->operands[0];
    operands[product::weights] = transpose ? rewriter.transpose(bytes, order) : bytes;
    operands[product::input_zero_point] = zero_point(input);
    operands[product::weights_zero_point] = zero_point(weights);
    Value* scales = rewriter.reshape(rewriter.widen(weights->operands[1]), {-1});
    operands[product::column_scale] =
        rewriter.reshape(rewriter.apply(VNPU_FN_MUL, scales, input->operands[1]), {-1});
    return rewriter.add_like(node, operands, with_type(node, VNPU_TYPE_F32));
}

// Dynamic quantisation casts the integer sums and scales them; the epilogue can then do both.
Value* absorb_cast(Rewriter& rewriter, const Node& node) {
    const Value* sums = node.operands[0];
    const Node* product = sums->producer;
    if (!epilogue_of(product) || !is_byte(product->operands[0]->type) ||
        sums->type != VNPU_TYPE_I32 || node.result()->type != VNPU_TYPE_F32 ||
        !rewriter.used_once(sums)) {
        return nullptr;
    }
    rewriter.absorb(*product);
    return rewriter.add_like(*product, product->operands, with_type(*product, VNPU_TYPE_F32));
}

// The sum of two dequantised tensors, quantised again, is one pass over their bytes.
Value* add_bytes(Rewriter& rewriter, const Node& sum, const Mapping& to) {
    const Node* left = dequantization_of(sum.operands[0]);
    const Node* right = dequantization_of(sum.operands[1]);
    const std::optional<Mapping> a = mapping_of(left), b = mapping_of(right);
    if (!a || !b) {
        return nullptr;
    }

    // Ties go to the even number, so only an even zero point may be added before rounding.
    const int32_t added_later = to.zero_point & 1;
    const int32_t zero_point = to.zero_point - added_later;
    const auto least = static_cast<float>((to.type == VNPU_TYPE_I8 ? INT8_MIN : 0) - added_later);
    op::Activation limits{VNPU_FN_CLAMP, least, least + UINT8_MAX};
    const uint32_t activation = sum.as<op::Elementwise>()->activation.function;
    if (activation == VNPU_FN_RELU) {
        limits.alpha = static_cast<float>(zero_point);
    } else if (activation != VNPU_FN_IDENTITY) {
        return nullptr;
    }

    const float alpha = a->scale / to.scale, beta = b->scale / to.scale;
    // Past this, terms that cancel would leave less than a step's precision.
    if (std::max(alpha, beta) > max_scale_ratio) {
        return nullptr;
    }
    const double offset = zero_point - double{alpha} * a->zero_point - double{beta} * b->zero_point;
    rewriter.absorb(sum);
    Value* rounded = rewriter.add(
        op::Elementwise{.function = VNPU_FN_ROUNDED_SUM,
                        .type = added_later ? VNPU_TYPE_F16 : to.type,
                        .alpha = alpha,
                        .beta = beta,
                        .activation = limits},
        {left->operands[0], right->operands[0], rewriter.scalar(VNPU_TYPE_F32, offset)});
    if (!added_later) {
        return rounded;
    }
    return rewriter.add(op::Elementwise{VNPU_FN_AFFINE, to.type, 1, 1}, {rounded});
}

Value* fuse_quantize(Rewriter& rewriter, const Node& node) {
    const std::optional<Mapping> mapping =
        is_function(node, VNPU_FN_QUANTIZE) ? mapping_of(&node) : std::nullopt;
    const Node* source = mapping ? node.operands[0]->producer : nullptr;
    if (!source || node.operands[0]->type != VNPU_TYPE_F32) {
        return nullptr;
    }
    const auto bytes_behind = [&](const Value* value) {
        const Node* dequantize = dequantization_of(value);
        return mapping_of(dequantize) == mapping ? dequantize->operands[0] : nullptr;
    };
    if (Value* bytes = bytes_behind(node.operands[0])) {
        return bytes;
    }
    if (!rewriter.used_once(node.operands[0])) {
        return nullptr;
    }
    if (const auto* sum = source->as<op::Elementwise>(); sum && sum->function == VNPU_FN_ADD) {
        return add_bytes(rewriter, *source, *mapping);
    }

    // What only selects elements can select the bytes.
    Values operands = source->operands;
    OperationRef operation = source->operation;
    const auto* pool = source->as<op::Pool>();
    if (source->traits().is_view ||
        (pool && pool->function == VNPU_POOLING_MAX && pool->type == VNPU_TYPE_NONE)) {
        operands[0] = bytes_behind(operands[0]);
        if (!operands[0]) {
            return nullptr;
        }
    } else if (epilogue_of(source) && is_byte(operands[0]->type)) {
        operation = with_epilogue(*source, {mapping->type, epilogue_of(source)->activation,
                                            mapping->scale, mapping->zero_point});
    } else {
        return nullptr;
    }
    rewriter.absorb(*source);
    return rewriter.add_like(*source, operands, operation);
}

}  // namespace

size_t use_integer_products(Graph& graph) {
    return Rewriter::apply_rule(graph, [](Rewriter& rewriter, const Node& node) {
        if (epilogue_of(&node)) {
            return make_integer_product(rewriter, node);
        }
        return node.as<op::Cast>() ? absorb_cast(rewriter, node) : nullptr;
    });
}

size_t fuse_requantization(Graph& graph) {
    return Rewriter::apply_rule(graph, fuse_quantize);
}

}  // namespace vnpu::graph
