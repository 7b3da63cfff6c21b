// SPDX-License-Identifier: MIT
#include "graph/plan/layer_stack.h"

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr int64_t layers_in_a_block = 1024;

// Copies `parts`, which have `count` layers together, and lets go of them.
Tensor join(Emitter& emitter, const Facts& layer, int64_t count, std::vector<Tensor>& parts) {
    Tensor whole = emitter.temporary(layer.type, Dims{count}.append(layer.shape));
    uintptr_t address = whole.memory.address;
    for (const Tensor& part : parts) {
        Tensor window{{part.type, part.shape}};
        Emitter::place(window, address);
        emitter.copy(window, part);
        address += window.size_bytes();
    }
    parts.clear();
    return whole;
}

}  // namespace

void LayerStack::push(Tensor layer) {
    if (count_++ == 0) {
        layer_ = {layer.type, layer.shape};
    }
    if (layer.shape != layer_.shape || layer.type != layer_.type) {
        invalid("the iterations give {} and {}, which cannot be stacked", describe(layer_.shape),
                describe(layer.shape));
    }
    loose_.push_back(std::move(layer));
    if (std::ssize(loose_) == layers_in_a_block) {
        blocks_.push_back(join(*emitter_, layer_, layers_in_a_block, loose_));
    }
}

Tensor LayerStack::finish(const Value& declared) {
    if (count_ == 0) {
        Dims shape = declared.shape;
        std::replace(shape.begin(), shape.end(), dynamic, int64_t{0});
        return emitter_->temporary(declared.type, shape);
    }
    std::move(loose_.begin(), loose_.end(), std::back_inserter(blocks_));
    return join(*emitter_, layer_, count_, blocks_);
}

}  // namespace vnpu::graph
