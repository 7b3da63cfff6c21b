// SPDX-License-Identifier: MIT
#include "graph/api/boundary.h"
#include "graph/ir/custom.h"

using namespace vnpu;
using namespace vnpu::graph;

namespace {

auto& registrations() {
    static auto* const registry =
        new Registry<vnpu_custom_operator, const CustomOperator>("a custom operator");
    return *registry;
}

}  // namespace

vnpu_status vnpu_custom_operator_register(const vnpu_custom_operator_desc* desc,
                                          vnpu_custom_operator* custom_operator) {
    return guard([&] {
        required(custom_operator, "custom_operator");
        const vnpu_custom_operator_desc given = read_sized(required(desc, "desc"));
        required(given.launch, "launch");
        if (*required(given.name, "name") == '\0' || given.reserved != 0) {
            invalid("the operator's name is empty, or a reserved field is set");
        }
        *custom_operator = registrations().add(CustomOperator::add(given));
    });
}

vnpu_status vnpu_custom_operator_unregister(vnpu_custom_operator custom_operator) {
    return guard([&] { CustomOperator::remove(*registrations().remove(custom_operator)); });
}
