// SPDX-License-Identifier: MIT
#include "graph/api/boundary.h"
#include "graph/custom_operator.h"

using namespace vnpu;
using namespace vnpu::graph;

namespace {

constexpr HandleKind<vnpu_custom_operator, const CustomOperator> registrations("custom operator");

}  // namespace

vnpu_status vnpu_custom_operator_register(const vnpu_custom_operator_desc* desc,
                                          vnpu_custom_operator* custom_operator) {
    return guard([&] {
        required(custom_operator, "custom_operator");
        const vnpu_custom_operator_desc given = read_sized(desc, "desc");
        if (*required(given.name, "name") == '\0') {
            invalid("the operator's name is empty");
        }
        if (!given.launch) {
            invalid("the operator \"{}\" cannot run: its launch is null", given.name);
        }
        *custom_operator = registrations.add(CustomOperator::add(given));
    });
}

vnpu_status vnpu_custom_operator_unregister(vnpu_custom_operator custom_operator) {
    return guard([&] { CustomOperator::remove(*registrations.take(custom_operator)); });
}

vnpu_status vnpu_custom_operator_is_registered(const char* domain, const char* name,
                                               bool* registered) {
    return guard([&] {
        *required(registered, "registered") =
            graph::CustomOperator::find(domain ? domain : "", required(name, "name")) != nullptr;
    });
}
