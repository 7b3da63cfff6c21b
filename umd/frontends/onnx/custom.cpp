// SPDX-License-Identifier: MIT
#include "frontends/onnx/custom.h"

#include "frontends/onnx/reader.h"

namespace vnpu::onnx {
namespace {

CustomAttribute convert(std::string_view name, const proto::AttributeProto& attribute) {
    const auto holding = [name](vnpu_attribute_kind kind, const auto& values) {
        const auto* bytes = reinterpret_cast<const char*>(values.data());
        return CustomAttribute{
            std::string(name), kind, {bytes, bytes + values.size() * sizeof *values.data()}};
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

Values import_custom(Builder& builder, CustomCall call, Values inputs,
                     const AttributeList& attributes) {
    for (const auto& [name, attribute] : attributes) {
        call.attributes.push_back(convert(name, *attribute));
    }
    return builder.add_custom(std::make_shared<CustomCall>(std::move(call)), std::move(inputs));
}

}  // namespace vnpu::onnx
