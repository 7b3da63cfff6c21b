// SPDX-License-Identifier: MIT
#include "graph.h"

#include <cstring>

#include "boundary.h"

namespace vnpu::ort {
namespace {

template <typename T>
T single(Ort::ConstOpAttr attribute) {
    T value{};
    Ort::ThrowOnError(attribute.GetValue(value));
    return value;
}

template <typename T>
std::vector<T> list(Ort::ConstOpAttr attribute) {
    std::vector<T> values;
    Ort::ThrowOnError(attribute.GetValueArray(values));
    return values;
}

void describe(Value& value, Ort::ConstValueInfo info) {
    value.is_graph_output = info.IsGraphOutput();
    // A value whose type could not be inferred has no description at all.
    const OrtTypeInfo* raw = nullptr;
    const Ort::Status found(Ort::GetApi().GetValueInfoTypeInfo(info, &raw));
    const Ort::ConstTypeInfo type(raw);
    if (!found.IsOK() || !raw || type.GetONNXType() != ONNX_TYPE_TENSOR) {
        return;
    }
    const Ort::ConstTensorTypeAndShapeInfo tensor = type.GetTensorTypeAndShapeInfo();
    value.type = from_ort_type(tensor.GetElementType());
    if (tensor.HasShape()) {
        value.shape = tensor.GetShape();
    }
    if (value.type == VNPU_TYPE_NONE || !info.IsConstantInitializer()) {
        return;
    }
    Ort::ConstValue constant;
    Ort::ThrowOnError(info.GetInitializer(constant));
    if (constant && constant.IsTensor() &&
        constant.GetTensorTypeAndShapeInfo().GetDimensionsCount() <= VNPU_MAX_RANK) {
        value.constant = view_of(constant);
        value.shape.emplace(value.constant->shape, value.constant->shape + value.constant->rank);
    }
}

}  // namespace

class Graph::Reader {
public:
    explicit Reader(Graph& graph) : graph_(graph) {}

    void add(Ort::ConstNode original) {
        Node& node = graph_.nodes_.emplace_back(Node{.original = original,
                                                     .position = graph_.order_.size(),
                                                     .onnx = {.op_type = original.GetOperatorType(),
                                                              .domain = original.GetDomain(),
                                                              .name = original.GetName()}});
        graph_.order_.push_back(&node);
        for (const auto& inputs : {original.GetInputs(), original.GetImplicitInputs()}) {
            for (const Ort::ConstValueInfo& info : inputs) {
                Value* value = find(info);
                node.inputs.push_back(value);
                node.onnx.inputs.push_back(value ? value->name : "");
                if (value) {
                    value->consumers.push_back(&node);
                }
            }
        }
        for (const Ort::ConstValueInfo& info : original.GetOutputs()) {
            Value* value = find(info);
            node.outputs.push_back(value);
            node.onnx.outputs.push_back(value ? value->name : "");
            if (value) {
                value->producer = &node;
            }
        }

        const char* owner = nullptr;
        Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(original, &owner));
        if (owner && *owner && std::string_view(owner) != provider_name) {
            node.obstacle = std::string("it belongs to ") + owner;
        }
        // ONNX Runtime offers each body as a graph of its own.
        else if (!original.GetSubgraphs().empty()) {
            node.obstacle = "ONNX Runtime steers branches and loops";
        } else {
            add_attributes(node, original);
        }
    }

private:
    Value* find(Ort::ConstValueInfo info) {
        if (!info) {
            return nullptr;
        }
        const auto [entry, is_new] = graph_.values_.try_emplace(info.GetName());
        if (is_new) {
            entry->second.name = entry->first;
            describe(entry->second, info);
        }
        return &entry->second;
    }

    void add_attributes(Node& node, Ort::ConstNode original) {
        for (const Ort::ConstOpAttr& attribute : original.GetAttributes()) {
            try {
                node.onnx.attributes.push_back(convert(attribute));
            } catch (const std::exception& error) {
                node.obstacle = "attribute \"" + attribute.GetName() + "\": " + error.what();
            }
        }
    }

    Attribute convert(Ort::ConstOpAttr attribute) {
        std::string name = attribute.GetName();
        switch (attribute.GetType()) {
        case ORT_OP_ATTR_INT:
            return {std::move(name), single<int64_t>(attribute)};
        case ORT_OP_ATTR_FLOAT:
            return {std::move(name), single<float>(attribute)};
        case ORT_OP_ATTR_STRING:
            return {std::move(name), single<std::string>(attribute)};
        case ORT_OP_ATTR_INTS:
            return {std::move(name), list<int64_t>(attribute)};
        case ORT_OP_ATTR_FLOATS:
            return {std::move(name), list<float>(attribute)};
        case ORT_OP_ATTR_STRINGS:
            return {std::move(name), list<std::string>(attribute)};
        case ORT_OP_ATTR_TENSOR: {
            const auto tensor = std::make_shared<Ort::Value>();
            Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(*tensor));
            graph_.tensors_.push_back(tensor);
            return {std::move(name), view_of(tensor->GetConst())};
        }
        default:
            throw Error(VNPU_ERROR_UNSUPPORTED, "its kind is not supported");
        }
    }

    Graph& graph_;
};

Graph::Graph(const OrtGraph* original) {
    const Ort::ConstGraph source(original);
    for (const Ort::OperatorSet& opset : source.GetOperatorSets()) {
        if (opset.domain.empty()) {
            opset_ = static_cast<uint32_t>(opset.version);
        }
    }
    Reader reader(*this);
    for (const Ort::ConstNode& node : source.GetNodes()) {
        reader.add(node);
    }
}

void Graph::copy_constants() {
    for (auto& [name, value] : values_) {
        if (!value.constant) {
            continue;
        }
        const auto copy = std::make_shared<HostTensor>(value.type, *value.shape);
        if (copy->size() > 0) {
            std::memcpy(copy->data(), value.constant->data, copy->size_bytes());
        }
        value.constant = static_cast<const vnpu_tensor&>(*copy);
        tensors_.push_back(copy);
    }
}

}  // namespace vnpu::ort
