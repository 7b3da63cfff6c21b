// SPDX-License-Identifier: MIT
// Gathers what each iteration of a loop gives into one tensor, along a new first axis.
#pragma once

#include "graph/plan/emitter.h"

namespace vnpu::graph {

class LayerStack {
public:
    explicit LayerStack(Emitter& emitter) : emitter_(&emitter) {}

    void push(Tensor layer);
    Tensor finish(const Value& declared);

private:
    Emitter* emitter_;
    Facts layer_;  // what each must be
    int64_t count_ = 0;
    // A long loop's layers are joined as they come, so that each does not keep an allocation.
    std::vector<Tensor> blocks_;
    std::vector<Tensor> loose_;
};

}  // namespace vnpu::graph
