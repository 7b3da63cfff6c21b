// SPDX-License-Identifier: MIT
#include "graph/calibration.h"

#include <cmath>
#include <unordered_map>

#include "graph/executable/executable.h"
#include "graph/passes/bounds.h"
#include "graph/passes/rewriter.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

struct Range {
    float low = 0;  // both include zero, which padding must map to exactly
    float high = 0;
};

// Depthwise and transposed convolutions stay as they are: they gain little and lose the most.
bool is_quantizable(const Node& node) {
    if (!epilogue_of(&node)) {
        return false;
    }
    const Value* weights = before_packing(node.operands[product::weights]);
    const auto* convolution = node.as<op::Convolution>();
    const bool suits = convolution ? !convolution->transposed &&
                                         (convolution->groups == 1 || weights->shape[1] > 1)
                                   : weights->rank() == 2 && !produced_by<op::PackBlocks>(weights);
    return suits && weights->is_constant && weights->type == VNPU_TYPE_F32 &&
           element_count(weights->shape) > 0 && !node.result()->is_constant &&
           byte_sums_fit(node, weights->shape);
}

void forget_results(Graph& graph) {
    graph.main.results.clear();
    graph.outputs.clear();
    graph.states.clear();
}

// A model whose outputs are the least and the greatest input of each of `products`.
std::shared_ptr<const Model> make_probe(const Model& model, std::vector<uint32_t>& products) {
    Graph graph = model.graph().clone();
    forget_results(graph);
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

// The input becomes U8 over its range, and the weights I8 with a scale for each column. `made` gets
// the ids of those two constants.
Value* quantize_product(Rewriter& rewriter, const Node& node, Range range,
                        std::vector<uint32_t>& made) {
    const float step = std::max((range.high - range.low) / UINT8_MAX, 1e-30F);
    Value* scale = rewriter.scalar(VNPU_TYPE_F32, step);
    Value* zero_point = rewriter.scalar(VNPU_TYPE_U8, std::round(-range.low / step));

    Value* weights = before_packing(node.operands[product::weights]);
    Value* largest =
        rewriter.reduce(VNPU_ROW_MAX, rewriter.apply(VNPU_FN_ABS, weights),
                        node.as<op::MatMul>() ? Dims{0} : Dims::range(1, weights->rank()));
    Value* steps = rewriter.affine(largest, 1.0F / INT8_MAX, 1e-30F);

    Values operands = node.operands;
    operands.resize(product::operand_count);
    operands[product::bias] = rewriter.as_float(operands[product::bias]);
    operands[product::input] = rewriter.add(op::Elementwise{VNPU_FN_QUANTIZE, VNPU_TYPE_U8},
                                            {operands[product::input], scale, zero_point});
    operands[product::weights] =
        rewriter.add(op::Elementwise{VNPU_FN_QUANTIZE, VNPU_TYPE_I8}, {weights, steps});
    made.insert(made.end(), {operands[product::weights]->id, steps->id});
    operands[product::input_zero_point] =
        range.low < 0 ? rewriter.reshape(zero_point, {1}) : nullptr;
    Value* scales = rewriter.apply(VNPU_FN_MUL, rewriter.reshape(steps, {-1}), scale);
    Value*& factors = operands[product::column_scale];
    factors = factors ? rewriter.apply(VNPU_FN_MUL, scales, factors) : scales;
    return rewriter.add_like(node, operands, with_type(node, node.result()->type));
}

// Computes constants on the device and stores them, so that a saved model need not hold what they
// are made from.
void store_constants(Graph& graph, const std::vector<uint32_t>& ids, vnpu_context context) {
    Graph constants = graph.clone();
    forget_results(constants);
    constants.main.parameters.clear();
    constants.inputs.clear();
    std::erase_if(constants.main.nodes,
                  [](const Node* node) { return !node->result()->is_constant; });
    std::unordered_map<uint32_t, uint32_t> output_of;
    for (const uint32_t id : ids) {
        output_of.emplace(id, constants.outputs.size());
        Builder(constants).output({"constant"}, &constants.values[id]);
    }
    Executable computed(
        std::make_shared<Model>(std::move(constants), ModelOptions{.run_passes = false}), context,
        1);
    computed.run(Stream::get_default(context));

    Rewriter::apply_rule(graph, [&](Rewriter& rewriter, const Node& node) -> Value* {
        const Value& value = *node.result();
        const auto output = output_of.find(value.id);
        if (output == output_of.end()) {
            return nullptr;
        }
        std::string bytes(element_count(value.shape) * vnpu_data_type_size(value.type), '\0');
        computed.read_output(output->second, bytes.data(), bytes.size());
        return rewriter.constant(value.type, value.shape, Blob(std::move(bytes)));
    });
}

}  // namespace

std::shared_ptr<const Model> quantize_model(const Model& model, vnpu_context context,
                                            std::span<const vnpu_tensor> samples) {
    if (samples.empty()) {
        invalid("calibration needs at least one sample");
    }
    const std::map<uint32_t, Range> ranges = measure_ranges(model, context, samples);
    Graph graph = model.graph().clone();
    std::vector<uint32_t> weights;
    Rewriter::apply_rule(graph, [&](Rewriter& rewriter, const Node& node) {
        const auto range = ranges.find(node.result()->id);
        return range != ranges.end() ? quantize_product(rewriter, node, range->second, weights)
                                     : nullptr;
    });
    store_constants(graph, weights, context);
    return std::make_shared<Model>(std::move(graph), ModelOptions{});
}

}  // namespace vnpu::graph
