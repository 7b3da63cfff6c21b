// SPDX-License-Identifier: MIT
// One session's provider: a context on one device, and the parts of the model that run there.
#pragma once

#include <mutex>

#include "boundary.h"

namespace vnpu::ort {

class Provider : public OrtEp {
public:
    Provider(Device device, const OrtSessionOptions& options, const OrtLogger* logger);

    // A fault, such as an index out of range, ends a context. The session goes on with a new one.
    std::shared_ptr<const Context> working_context();

private:
    void claim(const OrtGraph* original, OrtEpGraphSupportInfo* support) const;
    void compile(std::span<const OrtGraph* const> graphs, const OrtNode* const* fused_nodes,
                 OrtNodeComputeInfo** results);

    const OrtLogger* logger_;
    vnpu_model_options options_;
    Device device_;
    std::mutex mutex_;
    std::shared_ptr<const Context> context_;
};

}  // namespace vnpu::ort
