// SPDX-License-Identifier: MIT
#include "graph/custom_operator.h"

#include <map>
#include <mutex>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

struct Table {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const CustomOperator>> operators;
};

// Never destroyed, like the tables of handles.
Table& table() {
    static auto* const instance = new Table;
    return *instance;
}

std::string plain_domain(std::string_view domain) {
    return std::string(domain == "ai.onnx" ? "" : domain);
}

}  // namespace

std::string qualified_name(std::string_view domain, std::string_view name) {
    return fmt::format("{}{}{}", domain, domain.empty() ? "" : ".", name);
}

CustomOperator::CustomOperator(const vnpu_custom_operator_desc& desc)
    : domain(plain_domain(desc.domain ? desc.domain : "")), name(desc.name), callbacks(desc) {}

CustomOperator::~CustomOperator() {
    if (callbacks.release) {
        callbacks.release(callbacks.user_data);
    }
}

std::shared_ptr<const CustomOperator> CustomOperator::add(const vnpu_custom_operator_desc& desc) {
    const std::string domain = plain_domain(desc.domain ? desc.domain : "");
    const std::lock_guard lock(table().mutex);
    std::shared_ptr<const CustomOperator>& entry = table().operators[{domain, desc.name}];
    if (entry) {
        fail(VNPU_ERROR_INVALID_STATE, "the operator {} is already registered",
             qualified_name(domain, desc.name));
    }
    return entry = std::make_shared<CustomOperator>(desc);
}

void CustomOperator::remove(const CustomOperator& registered) {
    const std::lock_guard lock(table().mutex);
    table().operators.erase({registered.domain, registered.name});
}

std::shared_ptr<const CustomOperator> CustomOperator::find(std::string_view domain,
                                                           std::string_view name) {
    const std::lock_guard lock(table().mutex);
    if (table().operators.empty()) {
        return nullptr;
    }
    const auto found = table().operators.find({plain_domain(domain), std::string(name)});
    return found != table().operators.end() ? found->second : nullptr;
}

}  // namespace vnpu::graph
