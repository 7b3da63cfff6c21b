// SPDX-License-Identifier: MIT
#include "graph/calibration.h"

#include <cmath>

#include "graph/executable.h"
#include "graph/passes/bounds.h"
#include "graph/passes/rewriter.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

struct Range {
    float low = 0;  // both include zero, which padding must map to exactly
    float high = 0;
};

Value* unpacked_weights(const Node& node) {
    Value* weights = node.operands[product::weights];
    const Node* pack =
        produced_by(weights, node.op == Op::matmul ? Op::pack_matrix : Op::pack_filter);
    return pack ? pack->operands[0] : weights;
}

// Depthwise and transposed convolutions stay as they are: they gain little and lose the most.
bool is_quantizable(const Node& node) {
    if (node.op != Op::matmul && node.op != Op::convolution) {
        return false;
    }
    const Value* weights = unpacked_weights(node);
    const bool suits =
        node.op == Op::matmul
            ? weights->rank() == 2
            : node.attributes.flags == 0 && (node.attributes.count == 1 || weights->shape[1] > 1);
    return suits && weights->is_constant && weights->type == VNPU_TYPE_F32 &&
           element_count(weights->shape) > 0 && !node.result()->is_constant &&
           byte_sums_fit(node.op, weights->shape);
}

// A model whose outputs are the least and the greatest input of each of `products`.
std::shared_ptr<const Model> make_probe(const Model& model, std::vector<uint32_t>& products) {
    Graph graph = model.graph().clone();
    graph.main.results.clear();
    Builder builder(graph);
    builder.set_origin("calibration");
    for (const Node* node : std::vector(graph.main.nodes)) {
        if (!is_quantizable(*node)) {
            continue;
        }
        products.push_back(node->result()->id);
        Value* x = node->operands[product::input];
        for (const uint32_t function : {VNPU_ROW_MIN, VNPU_ROW_MAX}) {
            graph.main.results.push_back(
                builder.reshape(builder.reduce(function, x, Dims::range(0, x->rank())), {}));
        }
    }
    if (products.empty()) {
        unsupported(
            "the model has no float32 matmul or convolution with constant weights to quantise");
    }
    graph.outputs.assign(graph.main.results.size(), Port{"range"});
    return std::make_shared<Model>(std::move(graph), ModelOptions{.run_passes = false});
}

// By the id of each product's result.
std::map<uint32_t, Range> measure_ranges(const Model& model, vnpu_context context,
                                         std::span<const vnpu_tensor> samples) {
    std::vector<uint32_t> products;
    Executable probe(make_probe(model, products), context, 1);
    const Stream stream(context);
    const size_t inputs = model.graph().inputs.size();
    std::map<uint32_t, Range> ranges;
    for (size_t first = 0; first < samples.size(); first += inputs) {
        for (size_t index = 0; index < inputs; ++index) {
            if (samples[first + index].type != VNPU_TYPE_NONE) {
                probe.set_input(index, samples[first + index]);
            }
        }
        probe.run(stream);
        for (size_t index = 0; index < products.size(); ++index) {
            Range seen;
            probe.read_output(2 * index, &seen.low, sizeof seen.low);
            probe.read_output(2 * index + 1, &seen.high, sizeof seen.high);
            Range& range = ranges[products[index]];
            range = {std::min(seen.low, range.low), std::max(seen.high, range.high)};
            if (!std::isfinite(range.high - range.low)) {
                invalid("calibration sample {} leads to values that are not finite",
                        first / inputs);
            }
        }
    }
    return ranges;
}

// The input becomes U8 over its range, and the weights I8 with a scale for each column.
Value* quantize_product(Rewriter& rewriter, const Node& node, Range range) {
    const float step = std::max((range.high - range.low) / UINT8_MAX, 1e-30F);
    Value* scale = rewriter.scalar(VNPU_TYPE_F32, step);
    Value* zero_point = rewriter.scalar(VNPU_TYPE_U8, std::round(-range.low / step));

    Value* weights = unpacked_weights(node);
    Value* largest =
        rewriter.reduce(VNPU_ROW_MAX, rewriter.apply(VNPU_FN_ABS, weights),
                        node.op == Op::matmul ? Dims{0} : Dims::range(1, weights->rank()));
    Value* steps = rewriter.affine(largest, 1.0F / INT8_MAX, 1e-30F);

    Values operands = node.operands;
    operands.resize(product::operand_count);
    operands[product::input] =
        rewriter.add(Op::elementwise, {operands[product::input], scale, zero_point},
                     {.function = VNPU_FN_QUANTIZE, .type = VNPU_TYPE_U8});
    operands[product::weights] = rewriter.add(Op::elementwise, {weights, steps},
                                              {.function = VNPU_FN_QUANTIZE, .type = VNPU_TYPE_I8});
    operands[product::input_zero_point] =
        range.low < 0 ? rewriter.reshape(zero_point, {1}) : nullptr;
    Value* scales = rewriter.apply(VNPU_FN_MUL, rewriter.reshape(steps, {-1}), scale);
    Value*& factors = operands[product::column_scale];
    factors = factors ? rewriter.apply(VNPU_FN_MUL, scales, factors) : scales;
    Attributes attributes = node.attributes;
    attributes.type = node.result()->type;
    return rewriter.add(node.op, operands, attributes);
}

}  // namespace

std::shared_ptr<const Model> quantize_model(const Model& model, vnpu_context context,
                                            std::span<const vnpu_tensor> samples) {
    if (samples.empty()) {
        invalid("calibration needs at least one sample");
    }
    const std::map<uint32_t, Range> ranges = measure_ranges(model, context, samples);
    Graph graph = model.graph().clone();
    Rewriter::apply_rule(graph, [&](Rewriter& rewriter, const Node& node) {
        const auto range = ranges.find(node.result()->id);
        return range != ranges.end() ? quantize_product(rewriter, node, range->second) : nullptr;
    });
    return std::make_shared<Model>(std::move(graph), ModelOptions{});
}

}  // namespace vnpu::graph
