// SPDX-License-Identifier: MIT
#include "graph/ir/custom.h"

#include <map>
#include <mutex>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr uint32_t max_results = 1024;

struct Table {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const CustomOperator>> operators;
};

// Never destroyed, like the tables of handles.
Table& table() {
    static auto* const instance = new Table;
    return *instance;
}

std::string plain_domain(const char* domain) {
    return !domain || domain == std::string_view("ai.onnx") ? "" : domain;
}

vnpu_attribute describe_attribute(const CustomAttribute& attribute) {
    const vnpu_attribute_kind kind = attribute.kind;
    const bool is_single = kind == VNPU_ATTRIBUTE_INT || kind == VNPU_ATTRIBUTE_FLOAT;
    const size_t width = kind == VNPU_ATTRIBUTE_STRING ? 1
                         : kind == VNPU_ATTRIBUTE_INT || kind == VNPU_ATTRIBUTE_INTS
                             ? sizeof(int64_t)
                             : sizeof(float);
    const size_t count = attribute.bytes.size() / width;
    if (count * width != attribute.bytes.size() || (is_single && count != 1)) {
        invalid("the attribute \"{}\" is damaged", attribute.name);
    }
    return {attribute.name.c_str(), attribute.bytes.data(), kind, static_cast<uint32_t>(count)};
}

// The node as a callback sees it.
class Description {
public:
    Description(const CustomCall& node, std::span<const vnpu_tensor> inputs,
                std::span<vnpu_tensor> outputs) {
        for (const CustomAttribute& attribute : node.attributes) {
            attributes_.push_back(describe_attribute(attribute));
        }
        call_ = {.struct_size = sizeof call_,
                 .input_count = static_cast<uint32_t>(inputs.size()),
                 .output_count = static_cast<uint32_t>(outputs.size()),
                 .attribute_count = static_cast<uint32_t>(attributes_.size()),
                 .inputs = inputs.data(),
                 .outputs = outputs.data(),
                 .attributes = attributes_.data(),
                 .opset = node.opset};
    }

    const vnpu_custom_call* get() const { return &call_; }

private:
    std::vector<vnpu_attribute> attributes_;
    vnpu_custom_call call_{};
};

}  // namespace

std::string qualified_name(std::string_view domain, std::string_view name) {
    return fmt::format("{}{}{}", domain, domain.empty() ? "" : ".", name);
}

CustomOperator::CustomOperator(const vnpu_custom_operator_desc& desc)
    : domain(plain_domain(desc.domain)), name(desc.name), callbacks(desc) {}

CustomOperator::~CustomOperator() {
    if (callbacks.release) {
        callbacks.release(callbacks.user_data);
    }
}

std::shared_ptr<const CustomOperator> CustomOperator::add(const vnpu_custom_operator_desc& desc) {
    const std::string domain = plain_domain(desc.domain);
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
    const auto found = table().operators.find({std::string(domain), std::string(name)});
    return found != table().operators.end() ? found->second : nullptr;
}

std::vector<Facts> CustomCall::infer(const Operands& operands) const {
    if (result_count == 0 || result_count > max_results) {
        invalid("a custom operator has 1 to {} outputs, not {}", max_results, result_count);
    }
    std::vector<vnpu_tensor> inputs(operands.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (!operands.has(index)) {
            continue;
        }
        const Facts& operand = operands[index];
        inputs[index] = {.type = operand.type, .rank = static_cast<uint32_t>(operand.rank())};
        std::copy(operand.shape.begin(), operand.shape.end(), inputs[index].shape);
    }
    std::vector<vnpu_tensor> outputs(result_count, inputs.empty() ? vnpu_tensor{} : inputs[0]);
    const Description description(*this, inputs, outputs);
    if (callee->callbacks.infer) {
        check(callee->callbacks.infer(callee->callbacks.user_data, description.get()));
    }

    std::vector<Facts> results;
    for (const vnpu_tensor& output : outputs) {
        const std::span shape(output.shape, std::min<size_t>(output.rank, VNPU_MAX_RANK));
        if (vnpu_data_type_size(output.type) == 0 || output.rank > VNPU_MAX_RANK ||
            std::any_of(shape.begin(), shape.end(), [](int64_t each) { return each < dynamic; })) {
            invalid("the operator gave output {} no valid type and shape", results.size());
        }
        element_count(results.emplace_back(Facts{output.type, Dims(shape)}).shape);
    }
    return results;
}

void CustomCall::launch(std::span<const vnpu_tensor> inputs, std::span<vnpu_tensor> outputs,
                        vnpu_stream stream) const {
    const Description description(*this, inputs, outputs);
    check(callee->callbacks.launch(callee->callbacks.user_data, description.get(), stream));
}

}  // namespace vnpu::graph
