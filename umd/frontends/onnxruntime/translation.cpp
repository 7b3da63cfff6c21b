// SPDX-License-Identifier: MIT
#include "translation.h"

#include <algorithm>
#include <unordered_set>

namespace vnpu::ort {
namespace {

using NodeSpan = std::span<const Node* const>;

// The importer looks at the elements of shapes, axes and scales, never at those of a weight.
bool is_weight(const Value& value) {
    constexpr int64_t most_elements = 1024;
    int64_t count = 1;
    for (const int64_t extent : *value.shape) {
        count *= extent;
    }
    return count > most_elements;
}

std::vector<std::string> names_of(const std::vector<const Value*>& values) {
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const Value* value : values) {
        names.push_back(value ? value->name : "");
    }
    return names;
}

enum class Weights { copied, as_inputs };

void add_argument(const ModelBuilder& builder, const Value& value, Weights weights,
                  const Shapes& shapes) {
    if (value.constant && (weights == Weights::copied || !is_weight(value))) {
        return builder.add_constant(value.name, *value.constant);
    }
    if (const auto given = shapes.find(&value); given != shapes.end()) {
        return builder.add_input(value.name, value.type, given->second);
    }
    if (!value.shape) {
        throw Error(VNPU_ERROR_UNSUPPORTED, "\"" + value.name + "\" has an unknown number of axes");
    }
    builder.add_input(value.name, value.type, *value.shape);
}

ModelBuilder describe(const Graph& graph, NodeSpan nodes, const std::vector<std::string>& outputs,
                      Weights weights, const Shapes& shapes) {
    ModelBuilder builder(graph.opset());
    std::unordered_set<const Value*> defined{nullptr};
    for (const Node* node : nodes) {
        for (const Value* value : node->inputs) {
            if (defined.insert(value).second) {
                add_argument(builder, *value, weights, shapes);
            }
        }
        defined.insert(node->outputs.begin(), node->outputs.end());
        builder.add_node(node->op_type, names_of(node->inputs), names_of(node->outputs),
                         node->attributes, node->domain, node->name);
    }
    for (const std::string& name : outputs) {
        builder.add_output(name);
    }
    return builder;
}

// ONNX Runtime allocates each output for the type that it has inferred.
void check_output_types(const Graph& graph, const Model& model) {
    for (const vnpu_value_info& output : model.outputs()) {
        if (output.type != graph.value(output.name).type) {
            throw Error(VNPU_ERROR_UNSUPPORTED, std::string("\"") + output.name + "\" would be " +
                                                    vnpu_data_type_name(output.type));
        }
    }
}

}  // namespace

Model translate(const Graph& graph, const std::vector<std::string>& outputs,
                const vnpu_model_options& options, const Shapes& shapes) {
    Model model = describe(graph, graph.nodes(), outputs, Weights::copied, shapes).build(options);
    check_output_types(graph, model);
    return model;
}

bool squeezes_by_extent(const Node& node) {
    if (node.op_type != "Squeeze" || !node.attributes.empty()) {
        return false;
    }
    const Value* axes = node.inputs.size() > 1 ? node.inputs[1] : nullptr;
    return !axes || axes->shape == std::vector<int64_t>{0};
}

std::vector<std::string> results_of(NodeSpan nodes) {
    const std::unordered_set<const Node*> inside(nodes.begin(), nodes.end());
    const auto is_outside = [&](const Node* node) { return !inside.contains(node); };
    std::vector<std::string> names;
    for (const Node* node : nodes) {
        for (const Value* value : node->outputs) {
            if (value &&
                (value->is_graph_output ||
                 std::any_of(value->consumers.begin(), value->consumers.end(), is_outside))) {
                names.push_back(value->name);
            }
        }
    }
    return names;
}

std::optional<std::string> find_refusal(const Graph& graph, NodeSpan nodes, const Shapes& shapes,
                                        Shapes* results) {
    const std::vector<std::string> outputs = results_of(nodes);
    if (outputs.empty()) {
        return std::nullopt;
    }
    try {
        const Model model = describe(graph, nodes, outputs, Weights::as_inputs, shapes)
                                .build({.flags = VNPU_MODEL_NO_PASSES});
        check_output_types(graph, model);
        for (const vnpu_value_info& output : model.outputs()) {
            if (const Value& value = graph.value(output.name); results && !value.shape) {
                (*results)[&value].assign(output.shape, output.shape + output.rank);
            }
        }
        return std::nullopt;
    } catch (const Error& error) {
        return error.what();
    }
}

}  // namespace vnpu::ort
