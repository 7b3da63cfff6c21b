// SPDX-License-Identifier: MIT
#pragma once

#include <concepts>

#include <vnpu/graph/builder.h>
#include <vnpu/graph/graph_builder.hpp>
#include <vnpu/graph/host_tensor.hpp>
#include <vnpu/graph/model.hpp>

namespace vnpu {
namespace detail {

struct Strings {
    explicit Strings(std::vector<std::string> given) : values(std::move(given)) {}

    std::vector<std::string> values;
    std::vector<const char*> pointers = pointers_to(values);
};

}  // namespace detail

// {"axis", 1}, {"alpha", 0.5F}, {"mode", "edge"}, {"pads", {1, 1, 1, 1}}
class Attribute {
public:
    Attribute(std::string name, std::integral auto value)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_INT), ints_(1, value) {}
    Attribute(std::string name, float value)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_FLOAT), floats_{value} {}
    Attribute(std::string name, std::string value)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_STRING), text_(std::move(value)) {}
    Attribute(std::string name, std::initializer_list<int64_t> values)
        : Attribute(std::move(name), std::vector<int64_t>(values)) {}
    Attribute(std::string name, std::vector<int64_t> values)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_INTS), ints_(std::move(values)) {}
    Attribute(std::string name, std::vector<float> values)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_FLOATS), floats_(std::move(values)) {}
    Attribute(std::string name, std::vector<std::string> values)
        : name_(std::move(name)),
          kind_(VNPU_ATTRIBUTE_STRINGS),
          texts_(std::make_shared<const detail::Strings>(std::move(values))) {}

    // These two refer to the tensor's elements and to the builder until the node is added.
    Attribute(std::string name, const vnpu_tensor& tensor)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_TENSOR), tensor_(tensor) {}
    Attribute(std::string name, vnpu_model_builder graph)
        : name_(std::move(name)), kind_(VNPU_ATTRIBUTE_GRAPH), graph_(graph) {}

    vnpu_attribute describe() const {
        const auto with = [this](const void* data, size_t count) {
            return vnpu_attribute{name_.c_str(), data, kind_, static_cast<uint32_t>(count)};
        };
        switch (kind_) {
        case VNPU_ATTRIBUTE_INT:
        case VNPU_ATTRIBUTE_INTS:
            return with(ints_.data(), ints_.size());
        case VNPU_ATTRIBUTE_FLOAT:
        case VNPU_ATTRIBUTE_FLOATS:
            return with(floats_.data(), floats_.size());
        case VNPU_ATTRIBUTE_STRING:
            return with(text_.data(), text_.size());
        case VNPU_ATTRIBUTE_STRINGS:
            return with(texts_->pointers.data(), texts_->pointers.size());
        case VNPU_ATTRIBUTE_TENSOR:
            return with(&tensor_, 1);
        default:
            return with(&graph_, 1);
        }
    }

private:
    std::string name_;
    vnpu_attribute_kind kind_;
    std::vector<int64_t> ints_;
    std::vector<float> floats_;
    std::string text_;
    std::shared_ptr<const detail::Strings> texts_;
    vnpu_tensor tensor_{};
    vnpu_model_builder graph_ = nullptr;
};

namespace detail {

// Calls `use` with the node's description.
template <typename Use>
void with_onnx_node(const std::string& op_type, const std::vector<std::string>& inputs,
                    const std::vector<std::string>& outputs,
                    const std::vector<Attribute>& attributes, const std::string& domain,
                    const std::string& name, Use use) {
    const std::vector<const char*> input_names = pointers_to(inputs);
    const std::vector<const char*> output_names = pointers_to(outputs);
    const std::vector<vnpu_attribute> described = describe_all(attributes);
    const vnpu_node_desc node{.struct_size = sizeof node,
                              .input_count = static_cast<uint32_t>(inputs.size()),
                              .output_count = static_cast<uint32_t>(outputs.size()),
                              .attribute_count = static_cast<uint32_t>(attributes.size()),
                              .op_type = op_type.c_str(),
                              .domain = domain.c_str(),
                              .name = name.c_str(),
                              .inputs = input_names.data(),
                              .outputs = output_names.data(),
                              .attributes = described.data()};
    check(use(&node));
}

}  // namespace detail

struct OnnxNode {
    // Adds it to `graph`. There is a value, or null, for each of its inputs and outputs.
    GraphBuilder::Values import_into(const GraphBuilder& graph, uint32_t opset,
                                     const GraphBuilder::Values& values) const {
        if (values.size() != inputs.size()) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the node needs one value for each input");
        }
        std::vector<vnpu_value> results(outputs.size());
        detail::with_onnx_node(
            op_type, inputs, outputs, attributes, domain, name, [&](const vnpu_node_desc* node) {
                return vnpu_onnx_import_node(graph.get(), opset, node,
                                             GraphBuilder::handles_of(values).data(),
                                             results.data());
            });
        return graph.values(results);
    }

    std::string op_type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::vector<Attribute> attributes;
    std::string domain;
    std::string name;
};

class ModelBuilder : public Handle<ModelBuilder, vnpu_model_builder, vnpu_model_builder_destroy> {
public:
    using Names = std::vector<std::string>;

    ModelBuilder() = default;

    explicit ModelBuilder(uint32_t opset) { check(vnpu_model_builder_create(opset, receive())); }

    void add_input(const std::string& name, vnpu_data_type type,
                   const std::vector<int64_t>& shape) const {
        check(vnpu_model_builder_add_input(get(), name.c_str(), type,
                                           static_cast<uint32_t>(shape.size()), shape.data()));
    }

    void add_constant(const std::string& name, const vnpu_tensor& tensor) const {
        check(vnpu_model_builder_add_constant(get(), name.c_str(), &tensor));
    }

    // builder.add_node("Conv", {"x", "w"}, {"y"}, {{"strides", {2, 2}}});
    void add_node(const std::string& op_type, const Names& inputs, const Names& outputs,
                  const std::vector<Attribute>& attributes = {}, const std::string& domain = {},
                  const std::string& name = {}) const {
        detail::with_onnx_node(
            op_type, inputs, outputs, attributes, domain, name,
            [&](const vnpu_node_desc* node) { return vnpu_model_builder_add_node(get(), node); });
    }

    void add_output(const std::string& name) const {
        check(vnpu_model_builder_add_output(get(), name.c_str()));
    }

    Model build(vnpu_model_options options = {}) const {
        options.struct_size = sizeof options;
        return Model::adopt(detail::get<vnpu_model>(vnpu_model_builder_build, get(), &options));
    }
};

}  // namespace vnpu
