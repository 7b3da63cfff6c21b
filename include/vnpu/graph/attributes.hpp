// SPDX-License-Identifier: MIT
// How an operation's typed attributes get names, by which they cross the C API and enter files.
#pragma once

#include <bit>
#include <string_view>
#include <tuple>
#include <vector>

#include <vnpu/graph/attribute.h>
#include <vnpu/graph/shapes.hpp>

// Lists all the members of an operation, or of a structure in one.
#define VNPU_ATTRIBUTES(...)                                          \
    static constexpr std::string_view attribute_names = #__VA_ARGS__; \
    auto tie_attributes() { return std::tie(__VA_ARGS__); }           \
    auto tie_attributes() const { return std::tie(__VA_ARGS__); }

namespace vnpu::op {

// A number, a string or a list of numbers, with its name.
struct Attribute {
    template <typename Range>
    static Attribute of(std::string name, vnpu_attribute_kind kind, const Range& elements) {
        const std::span bytes = std::as_bytes(std::span(elements));
        return {std::move(name), kind, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
    }

    // Bytes in one element; 0 for the kinds that an operation cannot have.
    static size_t width_of(uint32_t kind) {
        switch (kind) {
        case VNPU_ATTRIBUTE_INT:
        case VNPU_ATTRIBUTE_INTS:
            return sizeof(int64_t);
        case VNPU_ATTRIBUTE_FLOAT:
        case VNPU_ATTRIBUTE_FLOATS:
            return sizeof(float);
        default:
            return kind == VNPU_ATTRIBUTE_STRING;
        }
    }

    vnpu_attribute describe() const {
        const size_t width = width_of(kind);
        const bool is_single = kind == VNPU_ATTRIBUTE_INT || kind == VNPU_ATTRIBUTE_FLOAT;
        if (width == 0 || bytes.size() % width != 0 || (is_single && bytes.size() != width)) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the attribute \"" + name + "\" is damaged");
        }
        return {name.c_str(), bytes.data(), kind, static_cast<uint32_t>(bytes.size() / width)};
    }

    std::string name;
    vnpu_attribute_kind kind;
    std::string bytes;
};

using Attributes = std::vector<Attribute>;

template <typename T>
concept HasAttributes = requires { T::attribute_names; };

// Calls visit(prefix, name, member, its default) for each attribute. Those of a structure within
// have a prefix, as in "window.steps".
template <typename Record, typename Visitor>
void for_each_attribute(Record& record, Visitor&& visit, const std::string& prefix = {}) {
    if constexpr (HasAttributes<Record>) {
        static const Record defaults{};
        std::string_view names = Record::attribute_names;
        const auto visit_next = [&](auto& member, const auto& fallback) {
            const std::string_view name = names.substr(0, names.find(','));
            names.remove_prefix(std::min(name.size() + 2, names.size()));
            if constexpr (HasAttributes<std::remove_cvref_t<decltype(member)>>) {
                for_each_attribute(member, visit, std::string(prefix).append(name).append("."));
            } else {
                visit(prefix, name, member, fallback);
            }
        };
        [&]<size_t... index>(std::index_sequence<index...>) {
            (visit_next(std::get<index>(record.tie_attributes()),
                        std::get<index>(defaults.tie_attributes())),
             ...);
        }
        (std::make_index_sequence<std::tuple_size_v<decltype(record.tie_attributes())>>());
    }
}

template <typename T>
bool is_default(const T& member, const T& fallback) {
    if constexpr (std::is_same_v<T, float>) {
        return std::bit_cast<uint32_t>(member) == std::bit_cast<uint32_t>(fallback);
    } else if constexpr (std::is_same_v<T, Attributes>) {
        return member.empty();
    } else {
        return member == fallback;
    }
}

template <typename T>
void append_attribute(Attributes& list, const std::string& name, const T& member) {
    if constexpr (std::is_same_v<T, Attributes>) {
        for (const Attribute& inner : member) {
            list.push_back({name + "." + inner.name, inner.kind, inner.bytes});
        }
    } else if constexpr (std::is_same_v<T, std::string>) {
        list.push_back({name, VNPU_ATTRIBUTE_STRING, member});
    } else if constexpr (std::is_same_v<T, float>) {
        list.push_back(Attribute::of(name, VNPU_ATTRIBUTE_FLOAT, std::array{member}));
    } else if constexpr (std::is_scalar_v<T>) {
        const std::array number{static_cast<int64_t>(member)};
        list.push_back(Attribute::of(name, VNPU_ATTRIBUTE_INT, number));
    } else {
        const std::vector<int64_t> numbers(member.begin(), member.end());
        list.push_back(Attribute::of(name, VNPU_ATTRIBUTE_INTS, numbers));
    }
}

// Those that differ from their defaults. So a default never changes, and a program or a file that
// leaves a newer attribute alone works with an older library.
template <typename Operation>
Attributes attributes_of(const Operation& operation) {
    Attributes list;
    for_each_attribute(operation, [&](const std::string& prefix, std::string_view name,
                                      const auto& member, const auto& fallback) {
        if (!is_default(member, fallback)) {
            append_attribute(list, std::string(prefix).append(name), member);
        }
    });
    return list;
}

}  // namespace vnpu::op

namespace vnpu::detail {

template <typename Attribute>
std::vector<vnpu_attribute> describe_all(const std::vector<Attribute>& attributes) {
    std::vector<vnpu_attribute> described;
    described.reserve(attributes.size());
    for (const Attribute& attribute : attributes) {
        described.push_back(attribute.describe());
    }
    return described;
}

}  // namespace vnpu::detail
