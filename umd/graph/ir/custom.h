// SPDX-License-Identifier: MIT
// Operators that the program registers, and the nodes that use them.
#pragma once

#include <vnpu/graph/custom_operator.h>

#include "graph/ir/shape_rules.h"

namespace vnpu::graph {

// Unchanging. The registry and the nodes that use it share it.
class CustomOperator {
public:
    // Thread-safe. add() throws if the name is taken, and find() gives null if it is not.
    static std::shared_ptr<const CustomOperator> add(const vnpu_custom_operator_desc& desc);
    static void remove(const CustomOperator& registered);
    static std::shared_ptr<const CustomOperator> find(std::string_view domain,
                                                      std::string_view name);

    explicit CustomOperator(const vnpu_custom_operator_desc& desc);
    CustomOperator(const CustomOperator&) = delete;
    ~CustomOperator();

    const std::string domain;  // empty for ONNX's own
    const std::string name;
    const vnpu_custom_operator_desc callbacks;  // its strings are gone
};

// Such as "com.example.Blur".
std::string qualified_name(std::string_view domain, std::string_view name);

struct CustomAttribute {
    std::string name;
    vnpu_attribute_kind kind;
    std::vector<char> bytes;
};

// What a node of Op::custom has in place of Attributes.
struct CustomCall {
    // Asks the operator for the results' types and shapes, and checks its answer.
    std::vector<Facts> infer(const Operands& operands) const;

    void launch(std::span<const vnpu_tensor> inputs, std::span<vnpu_tensor> outputs,
                vnpu_stream stream) const;

    std::shared_ptr<const CustomOperator> callee;
    int64_t opset = 0;
    uint32_t result_count = 0;
    std::vector<CustomAttribute> attributes;
};

}  // namespace vnpu::graph
