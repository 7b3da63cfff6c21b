// SPDX-License-Identifier: MIT
// One session's provider: a context on one device, and the parts of the model that run there.
#pragma once

#include "boundary.h"

namespace vnpu::ort {

class Provider : public OrtEp {
public:
    Provider(Device device, const OrtSessionOptions& options, const OrtLogger* logger);

private:
    void claim(const OrtGraph* original, OrtEpGraphSupportInfo* support) const;
    void compile(std::span<const OrtGraph* const> graphs, const OrtNode* const* fused_nodes,
                 OrtNodeComputeInfo** results) const;

    const OrtLogger* logger_;
    vnpu_model_options options_;
    Context context_;
};

}  // namespace vnpu::ort
