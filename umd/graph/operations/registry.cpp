// SPDX-License-Identifier: MIT
#include <unordered_map>

#include "graph/operations/definition.h"

namespace vnpu::graph {

const OperationKinds& all_operations() {
    static const OperationKinds all = [] {
        OperationKinds joined;
        for (const OperationKinds& family :
             {view_operations(), copy_operations(), resize_operations(), indexing_operations(),
              elementwise_operations(), row_operations(), product_operations(),
              pooling_operations(), packing_operations(), attention_operations(),
              control_operations(), custom_operations()}) {
            joined.insert(joined.end(), family.begin(), family.end());
        }
        return joined;
    }();
    return all;
}

const OperationKind& find_operation(std::string_view name) {
    static const auto by_name = [] {
        std::unordered_map<std::string_view, const OperationKind*> index;
        for (const OperationKind* kind : all_operations()) {
            index.emplace(kind->signature.name, kind);
        }
        return index;
    }();
    const auto found = by_name.find(name);
    if (found == by_name.end()) {
        throw UnknownName(fmt::format("the operation \"{}\" is unknown", name));
    }
    return *found->second;
}

}  // namespace vnpu::graph
