// SPDX-License-Identifier: MIT
#include "graph/operations/attributes.h"

#include <cstring>

#include <vnpu/runtime/arguments.hpp>

namespace vnpu::graph {
namespace {

std::string_view bytes_of(const vnpu_attribute& attribute) {
    const size_t width = op::Attribute::width_of(attribute.kind);
    if (width == 0) {
        invalid("the attribute \"{}\" must be a number, a list of numbers or a string",
                attribute.name);
    }
    const bool is_single =
        attribute.kind == VNPU_ATTRIBUTE_INT || attribute.kind == VNPU_ATTRIBUTE_FLOAT;
    const std::span bytes =
        required_array(static_cast<const char*>(attribute.data),
                       is_single ? width : width * attribute.count, "attribute data");
    return {bytes.data(), bytes.size()};
}

template <typename T>
T element(std::string_view bytes, size_t index) {
    T value;
    std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
    return value;
}

void check_kind(const vnpu_attribute& attribute, vnpu_attribute_kind kind, const char* what) {
    if (attribute.kind != kind) {
        invalid("the attribute \"{}\" must be {}", attribute.name, what);
    }
}

int64_t in_range(const vnpu_attribute& attribute, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most) {
        invalid("the attribute \"{}\" holds {}, but must be {} to {}", attribute.name, value, least,
                most);
    }
    return value;
}

}  // namespace

AttributeReader::AttributeReader(std::span<const vnpu_attribute> given) {
    unread_.reserve(given.size());
    for (const vnpu_attribute& attribute : given) {
        required(attribute.name, "attribute name");
        unread_.push_back(&attribute);
    }
}

const vnpu_attribute* AttributeReader::take(std::string_view prefix, std::string_view name) {
    const vnpu_attribute* found = nullptr;
    std::erase_if(unread_, [&](const vnpu_attribute* attribute) {
        const std::string_view own = attribute->name;
        const bool matches = own.starts_with(prefix) && own.substr(prefix.size()) == name;
        if (matches && std::exchange(found, attribute)) {
            invalid("the attribute \"{}\" is given twice", own);
        }
        return matches;
    });
    return found;
}

op::Attributes AttributeReader::take_all(std::string_view prefix) {
    op::Attributes taken;
    std::erase_if(unread_, [&](const vnpu_attribute* attribute) {
        if (!std::string_view(attribute->name).starts_with(prefix)) {
            return false;
        }
        taken.push_back(
            {attribute->name + prefix.size(), attribute->kind, std::string(bytes_of(*attribute))});
        return true;
    });
    return taken;
}

void AttributeReader::refuse_unread(const char* operation) const {
    if (!unread_.empty()) {
        throw UnknownName(
            fmt::format("the attribute \"{}\" of {} is unknown", unread_[0]->name, operation));
    }
}

int64_t AttributeReader::integer(const vnpu_attribute& attribute, int64_t least, int64_t most) {
    check_kind(attribute, VNPU_ATTRIBUTE_INT, "an integer");
    return in_range(attribute, element<int64_t>(bytes_of(attribute), 0), least, most);
}

void AttributeReader::convert(const vnpu_attribute& attribute, float& member) {
    check_kind(attribute, VNPU_ATTRIBUTE_FLOAT, "a float");
    member = element<float>(bytes_of(attribute), 0);
}

void AttributeReader::convert(const vnpu_attribute& attribute, std::string& member) {
    check_kind(attribute, VNPU_ATTRIBUTE_STRING, "a string");
    member = bytes_of(attribute);
}

void AttributeReader::convert(const vnpu_attribute& attribute, Dims& member) {
    check_kind(attribute, VNPU_ATTRIBUTE_INTS, "a list of integers");
    member = {};
    for (size_t index = 0; index < attribute.count; ++index) {
        member.push_back(element<int64_t>(bytes_of(attribute), index));
    }
}

void AttributeReader::convert(const vnpu_attribute& attribute, op::PerAxis& member) {
    Dims values;
    convert(attribute, values);
    if (values.size() > std::ssize(member)) {
        unsupported("the attribute \"{}\" has more than {} values", attribute.name, member.size());
    }
    for (int64_t axis = 0; axis < values.size(); ++axis) {
        member[axis] = static_cast<int32_t>(in_range(attribute, values[axis], 0, INT32_MAX));
    }
}

void print_value(std::string& text, const op::Attribute& attribute, bool is_type) {
    const std::string_view bytes = attribute.bytes;
    text += "=";
    if (is_type) {
        const auto type = static_cast<DataType>(element<int64_t>(bytes, 0));
        text += type == VNPU_TYPE_NONE ? "none" : vnpu_data_type_name(type);
        return;
    }
    if (attribute.kind == VNPU_ATTRIBUTE_STRING) {
        text += fmt::format("\"{}\"", bytes);
        return;
    }
    const bool is_list =
        attribute.kind == VNPU_ATTRIBUTE_INTS || attribute.kind == VNPU_ATTRIBUTE_FLOATS;
    const size_t width = op::Attribute::width_of(attribute.kind);
    text += is_list ? "[" : "";
    for (size_t index = 0; index < bytes.size() / width; ++index) {
        text += index > 0 ? "," : "";
        text += width == sizeof(float) ? fmt::format("{}", element<float>(bytes, index))
                                       : std::to_string(element<int64_t>(bytes, index));
    }
    text += is_list ? "]" : "";
}

}  // namespace vnpu::graph
