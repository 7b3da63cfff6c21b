// SPDX-License-Identifier: MIT
#include "custom.h"

#include "reader.h"

namespace vnpu::onnx {
namespace {

op::Attribute convert(std::string_view name, const proto::AttributeProto& attribute) {
    const auto holding = [name](vnpu_attribute_kind kind, const auto& values) {
        return op::Attribute::of(std::string(name), kind, std::span(values.data(), values.size()));
    };
    switch (attribute.type()) {
    case proto::AttributeProto::INT:
        return holding(VNPU_ATTRIBUTE_INT, std::array{attribute.i()});
    case proto::AttributeProto::FLOAT:
        return holding(VNPU_ATTRIBUTE_FLOAT, std::array{attribute.f()});
    case proto::AttributeProto::STRING:
        return holding(VNPU_ATTRIBUTE_STRING, attribute.s());
    case proto::AttributeProto::INTS:
        return holding(VNPU_ATTRIBUTE_INTS, attribute.ints());
    case proto::AttributeProto::FLOATS:
        return holding(VNPU_ATTRIBUTE_FLOATS, attribute.floats());
    default:
        unsupported("a custom operator's attribute \"{}\" cannot be of type {}", name,
                    proto::AttributeProto::AttributeType_Name(attribute.type()));
    }
}

}  // namespace

bool is_custom(const std::string& domain, const std::string& name) {
    return detail::get<bool>(vnpu_custom_operator_is_registered, domain.c_str(), name.c_str());
}

Values import_custom(Builder& builder, op::Custom node, const Values& inputs,
                     const AttributeList& attributes) {
    for (const auto& [name, attribute] : attributes) {
        node.attributes.push_back(convert(name, *attribute));
    }
    return builder.add_node(node, inputs);
}

}  // namespace vnpu::onnx
