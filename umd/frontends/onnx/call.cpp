// SPDX-License-Identifier: MIT
#include "call.h"

#include "reader.h"

namespace vnpu::onnx {

using Kind = proto::AttributeProto;

Value* Call::input(size_t index) const {
    if (!optional_input(index)) {
        invalid("input {} is missing", index);
    }
    return inputs_[index];
}

Value* Call::optional_input(size_t index) const {
    if (index >= inputs_.size()) {
        return nullptr;
    }
    input_is_read_[index] = true;
    return inputs_[index];
}

Values Call::inputs(size_t first) const {
    Values values;
    for (size_t index = first; index < inputs_.size(); ++index) {
        values.push_back(input(index));
    }
    return values;
}

bool Call::has(std::string_view name) const {
    return std::any_of(attributes_.begin(), attributes_.end(),
                       [&](const auto& attribute) { return attribute.first == name; });
}

void Call::ignore(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
        find(name, Kind::UNDEFINED, false);
    }
}

void Call::refuse_unread() const {
    // A hint about memory, which many operators had before opset 6.
    if (opset_ < 6) {
        ignore({"consumed_inputs"});
    }
    for (size_t index = 0; index < attributes_.size(); ++index) {
        const std::string_view name = attributes_[index].first;
        // ONNX leaves these names to the private notes of tools.
        if (!attribute_is_read_[index] && !name.starts_with("__")) {
            unsupported("the attribute \"{}\" is not supported here", name);
        }
    }
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (inputs_[index] && !input_is_read_[index]) {
            unsupported("input {} is not supported here", index);
        }
    }
}

const proto::AttributeProto* Call::find(std::string_view name, int type, bool required) const {
    for (size_t index = 0; index < attributes_.size(); ++index) {
        const auto& [own_name, attribute] = attributes_[index];
        if (own_name != name) {
            continue;
        }
        attribute_is_read_[index] = true;
        if (type != Kind::UNDEFINED && attribute->type() != type) {
            invalid("the attribute \"{}\" must be of type {}", name,
                    Kind::AttributeType_Name(type));
        }
        return attribute;
    }
    if (required) {
        invalid("the attribute \"{}\" is missing", name);
    }
    return nullptr;
}

int64_t Call::get_int(std::string_view name, std::optional<int64_t> fallback) const {
    const proto::AttributeProto* attribute = find(name, Kind::INT, !fallback);
    return attribute ? attribute->i() : *fallback;
}

bool Call::get_flag(std::string_view name, bool fallback) const {
    const int64_t value = get_int(name, fallback);
    if (value != 0 && value != 1) {
        unsupported("{} {} is not supported: it must be 0 or 1", name, value);
    }
    return value == 1;
}

float Call::get_float(std::string_view name, std::optional<float> fallback) const {
    const proto::AttributeProto* attribute = find(name, Kind::FLOAT, !fallback);
    return attribute ? attribute->f() : *fallback;
}

std::string Call::get_string(std::string_view name, const char* fallback) const {
    const proto::AttributeProto* attribute = find(name, Kind::STRING, !fallback);
    return attribute ? attribute->s() : fallback;
}

std::vector<int64_t> Call::get_ints(std::string_view name) const {
    const proto::AttributeProto* attribute = find(name, Kind::INTS, false);
    if (!attribute) {
        return {};
    }
    return {attribute->ints().begin(), attribute->ints().end()};
}

std::vector<float> Call::get_floats(std::string_view name) const {
    const proto::AttributeProto* attribute = find(name, Kind::FLOATS, false);
    if (!attribute) {
        return {};
    }
    return {attribute->floats().begin(), attribute->floats().end()};
}

std::vector<std::string> Call::get_strings(std::string_view name) const {
    const proto::AttributeProto* attribute = find(name, Kind::STRINGS, false);
    if (!attribute) {
        return {};
    }
    return {attribute->strings().begin(), attribute->strings().end()};
}

Value* Call::get_tensor(std::string_view name) {
    return surroundings_.constant(*this, find(name, Kind::TENSOR, true)->t());
}

DataType Call::get_type(std::string_view name, DataType fallback) const {
    if (fallback != VNPU_TYPE_NONE && get_int(name, 0) == 0) {
        return fallback;
    }
    return from_onnx_type(get_int(name));
}

uint32_t Call::get_choice(std::string_view name, std::initializer_list<const char*> choices) const {
    const std::string given = get_string(name, *choices.begin());
    const auto* found = std::find(choices.begin(), choices.end(), given);
    if (found == choices.end()) {
        unsupported("{} \"{}\" is not supported", name, given);
    }
    return found - choices.begin();
}

Value* Call::list(std::string_view name, size_t input_index) {
    return has(name) ? integers(get_ints(name)) : optional_input(input_index);
}

Values Call::inline_graph(std::string_view name, const Values& arguments) {
    const std::string own_label = label();
    Values results =
        surroundings_.inline_graph(*this, find(name, Kind::GRAPH, true)->g(), arguments);
    set_label(own_label);
    return results;
}

std::optional<Dims> Call::declared_input(std::string_view name, size_t index) const {
    const auto& inputs = find(name, Kind::GRAPH, true)->g().input();
    return std::cmp_less(index, inputs.size()) ? declared_shape(inputs[static_cast<int>(index)])
                                               : std::nullopt;
}

std::optional<Dims> Call::declared_output(std::string_view name, size_t index) const {
    return declared_shape(find(name, Kind::GRAPH, true)->g().output(static_cast<int>(index)));
}

std::optional<Dims> declared_shape(const proto::ValueInfoProto& info) {
    const proto::TypeProto::Tensor& tensor = info.type().tensor_type();
    if (!tensor.has_shape()) {
        return std::nullopt;
    }
    Dims shape;
    for (const proto::TensorShapeProto::Dimension& dim : tensor.shape().dim()) {
        shape.push_back(dim.has_dim_value() ? std::max(dim.dim_value(), dynamic) : dynamic);
    }
    return shape;
}

void check_same_type(const Value* a, const Value* b) {
    if (a && b && a->type != b->type) {
        invalid("the inputs {} and {} differ in type", describe(a->type, a->shape),
                describe(b->type, b->shape));
    }
}

void check_rank(const Value* value, int64_t least, int64_t most) {
    if (value->rank() < least || value->rank() > most) {
        invalid("the input {} has too {} axes", describe(value->type, value->shape),
                value->rank() < least ? "few" : "many");
    }
}

}  // namespace vnpu::onnx
