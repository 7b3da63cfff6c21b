// SPDX-License-Identifier: MIT
// A group of nodes, which ONNX Runtime has fused into one.
#pragma once

#include <set>

#include "boundary.h"
#include "graph.h"
#include "shared_context.h"
#include "translation.h"

namespace vnpu::ort {

class Partition : public OrtNodeComputeInfo {
public:
    // ONNX Runtime holds the values in `checked` to their declared shapes. What a model declares of
    // any other value may be stale.
    Partition(std::unique_ptr<Graph> graph, Ort::ConstNode fused,
              const std::set<std::string>& checked, const vnpu_model_options& options,
              Device device);

private:
    bool takes(const std::vector<vnpu_tensor>& tensors) const;
    void translate_for(const std::vector<vnpu_tensor>& tensors);
    void compile();
    void run(Ort::KernelContext call);

    const std::vector<std::string> output_names_;
    const vnpu_model_options options_;
    const Device device_;
    const bool needs_exact_shapes_;
    const std::unique_ptr<Graph> graph_;  // the model borrows its constants

    std::mutex mutex_;
    bool may_translate_again_ = false;
    Model model_;
    std::vector<vnpu_value_info> inputs_;  // the model's
    std::vector<size_t> argument_of_input_;
    std::shared_ptr<SharedContext> context_;
    Executable executable_;
};

}  // namespace vnpu::ort
