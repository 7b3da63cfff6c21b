// SPDX-License-Identifier: MIT
// The operators that the program has registered.
#pragma once

#include <memory>
#include <string>

#include <vnpu/graph/custom_operator.h>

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

}  // namespace vnpu::graph
