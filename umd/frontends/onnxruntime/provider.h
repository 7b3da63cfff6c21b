// SPDX-License-Identifier: MIT
// One session's provider, which takes the parts of the model that its device can run.
#pragma once

#include <set>

#include "boundary.h"

namespace vnpu::ort {

class Provider : public OrtEp {
public:
    Provider(Device device, const OrtSessionOptions& options, const OrtLogger* logger);

private:
    void claim(const OrtGraph* original, OrtEpGraphSupportInfo* support);
    void compile(std::span<const OrtGraph* const> graphs, const OrtNode* const* fused_nodes,
                 OrtNodeComputeInfo** results);

    const OrtLogger* logger_;
    vnpu_model_options options_;
    Device device_;
    std::set<std::string> model_inputs_;
};

}  // namespace vnpu::ort
