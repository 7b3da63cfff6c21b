// SPDX-License-Identifier: MIT
// To define an operation, derive a structure from Definition<op::Name>, and add it to the list at
// the end of its file. The attributes are then its members.
#pragma once

#include "graph/operations/attributes.h"
#include "graph/operations/checks.h"
#include "graph/plan/lowering.h"

namespace vnpu::graph {

template <typename Declared>
struct Definition : Declared, Operation {
    using Structure = Declared;

    static constexpr Traits traits{};

    Definition(const OperationKind& its_kind, const Declared& given)
        : Declared(given), Operation(its_kind, static_cast<const Declared*>(this)) {}

    op::Attributes list_attributes() const final { return op::attributes_of<Declared>(*this); }
    std::string describe_attributes() const final {
        return print_attributes<Declared>(*this, false);
    }
};

struct AnyMember {
    template <typename T>
    operator T() const;
};

// Whether the structure has more members than VNPU_ATTRIBUTES lists.
template <typename Structure>
constexpr bool has_unlisted_member() {
    if constexpr (op::HasAttributes<Structure>) {
        return []<size_t... index>(std::index_sequence<index...>) {
            return requires { Structure{(void(index), AnyMember{})...}; };
        }
        (std::make_index_sequence<std::tuple_size_v<decltype(Structure{}.tie_attributes())> + 1>());
    } else {
        return !std::is_empty_v<Structure>;
    }
}

template <typename Defined>
const OperationKind& kind_of() {
    using Structure = typename Defined::Structure;
    static_assert(!has_unlisted_member<Structure>(), "VNPU_ATTRIBUTES must list every member");
    static const OperationKind kind{
        .signature = Structure::signature,
        .arity = Arity(Structure::signature.operands),
        .traits = Defined::traits,
        .defaults = print_attributes(Structure{}, true),
        .from_structure = [](const void* given) -> OperationRef {
            return std::make_shared<Defined>(kind_of<Defined>(),
                                             *static_cast<const Structure*>(given));
        },
        .from_list = [](std::span<const vnpu_attribute> given) -> OperationRef {
            Structure structure;
            AttributeReader reader(given);
            op::for_each_attribute(
                structure, [&](const std::string& prefix, std::string_view name, auto& member,
                               const auto& /*fallback*/) { reader.read(prefix, name, member); });
            reader.refuse_unread(Structure::signature.name);
            return std::make_shared<Defined>(kind_of<Defined>(), structure);
        }};
    return kind;
}

using OperationKinds = std::vector<const OperationKind*>;

template <typename... Defined>
OperationKinds kinds_of() {
    return {&kind_of<Defined>()...};
}

// One for each file.
OperationKinds view_operations();
OperationKinds copy_operations();
OperationKinds resize_operations();
OperationKinds indexing_operations();
OperationKinds elementwise_operations();
OperationKinds row_operations();
OperationKinds product_operations();
OperationKinds pooling_operations();
OperationKinds packing_operations();
OperationKinds attention_operations();
OperationKinds control_operations();
OperationKinds custom_operations();

}  // namespace vnpu::graph
