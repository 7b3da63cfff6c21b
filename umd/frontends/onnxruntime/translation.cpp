// SPDX-License-Identifier: MIT
#include "translation.h"

namespace vnpu::ort {

GraphBuilder::Value* Translation::from_outside(const Value& value) {
    GraphBuilder::Value*& argument = arguments_[&value];
    if (argument) {
        return argument;
    }
    if (value.constant) {
        return argument = builder_.borrowed(*value.constant);
    }
    const auto given = shapes_.find(&value);
    if (given == shapes_.end() && !value.shape) {
        throw Error(VNPU_ERROR_UNSUPPORTED, "\"" + value.name + "\" has an unknown number of axes");
    }
    const shapes::Dims shape(given != shapes_.end() ? given->second : *value.shape);
    return argument = builder_.input(value.name, value.type, shape);
}

void Translation::add(const Node& node, const std::function<bool(size_t input)>& is_inside) {
    GraphBuilder::Values inputs;
    for (const Value* value : node.inputs) {
        inputs.push_back(!value                     ? nullptr
                         : is_inside(inputs.size()) ? results_.at(value)
                                                    : from_outside(*value));
    }
    const GraphBuilder::Values outputs = node.onnx.import_into(builder_, opset_, inputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
        // ONNX Runtime allocates each output for the type that it has inferred.
        const Value* value = node.outputs[index];
        if (value && outputs[index]->type != value->type) {
            throw Error(VNPU_ERROR_UNSUPPORTED, "\"" + value->name + "\" would be " +
                                                    vnpu_data_type_name(outputs[index]->type));
        }
        results_[value] = outputs[index];
    }
}

Model Translation::finish(const Graph& graph, const std::vector<std::string>& outputs) {
    for (const std::string& name : outputs) {
        builder_.output(name, results_.at(&graph.value(name)));
    }
    return builder_.finish();
}

Model translate(const Graph& graph, const std::vector<std::string>& outputs,
                const vnpu_model_options& options, Shapes shapes) {
    Translation translation(graph, options, nullptr, std::move(shapes));
    for (const Node* node : graph.nodes()) {
        translation.add(*node,
                        [&](size_t input) { return node->inputs[input]->producer != nullptr; });
    }
    return translation.finish(graph, outputs);
}

bool squeezes_by_extent(const Node& node) {
    if (node.onnx.op_type != "Squeeze" || !node.onnx.attributes.empty()) {
        return false;
    }
    const Value* axes = node.inputs.size() > 1 ? node.inputs[1] : nullptr;
    return !axes || axes->shape == std::vector<int64_t>{0};
}

}  // namespace vnpu::ort
