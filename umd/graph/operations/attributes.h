// SPDX-License-Identifier: MIT
// Reads an operation's attributes from a list of named ones, and prints them.
#pragma once

#include "graph/ir/operation.h"

namespace vnpu::graph {

// Refuses what is given twice, is of another kind, is out of range, or is never asked for.
class AttributeReader {
public:
    explicit AttributeReader(std::span<const vnpu_attribute> given);

    // Leaves the member alone if it is not given.
    template <typename T>
    void read(const std::string& prefix, std::string_view name, T& member) {
        if constexpr (std::is_same_v<T, op::Attributes>) {
            member = take_all(std::string(prefix).append(name).append("."));
        } else if (const vnpu_attribute* attribute = take(prefix, name)) {
            if constexpr (std::is_same_v<T, bool> || std::is_enum_v<T>) {
                member = static_cast<T>(integer(*attribute, 0, std::is_enum_v<T> ? INT32_MAX : 1));
            } else if constexpr (std::is_integral_v<T>) {
                using Limits = std::numeric_limits<T>;
                member = static_cast<T>(integer(*attribute, Limits::min(), Limits::max()));
            } else {
                convert(*attribute, member);
            }
        }
    }

    void refuse_unread(const char* operation) const;

private:
    const vnpu_attribute* take(std::string_view prefix, std::string_view name);
    op::Attributes take_all(std::string_view prefix);

    static int64_t integer(const vnpu_attribute& attribute, int64_t least, int64_t most);
    static void convert(const vnpu_attribute& attribute, float& member);
    static void convert(const vnpu_attribute& attribute, std::string& member);
    static void convert(const vnpu_attribute& attribute, Dims& member);
    static void convert(const vnpu_attribute& attribute, op::PerAxis& member);

    std::vector<const vnpu_attribute*> unread_;
};

// Appends "=value".
void print_value(std::string& text, const op::Attribute& attribute, bool is_type);

// Such as "axis=1, smallest=1". With `lists_all`, one that is zero or empty stands without a value.
template <typename Structure>
std::string print_attributes(const Structure& structure, bool lists_all) {
    std::string text;
    const auto print = [&]<typename T>(const std::string& prefix, std::string_view name,
                                       const T& member, const T& fallback) {
        const auto start = [&](std::string_view full_name) {
            text.append(text.empty() ? "" : ", ").append(full_name);
        };
        op::Attributes list;
        if (!op::is_default(member, lists_all ? T{} : fallback)) {
            op::append_attribute(list, std::string(prefix).append(name), member);
        } else if (lists_all) {
            start(std::string(prefix).append(name));
        }
        for (const op::Attribute& attribute : list) {
            start(attribute.name);
            print_value(text, attribute, std::is_same_v<T, DataType>);
        }
    };
    op::for_each_attribute(structure, print);
    return text;
}

}  // namespace vnpu::graph
