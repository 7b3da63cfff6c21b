// SPDX-License-Identifier: MIT
#include "graph/plan/lowering.h"

namespace vnpu::graph {

const Tensor& Lowering::largest_operand() const {
    const Tensor* largest = operands[0];
    for (const Tensor* candidate : operands) {
        if (candidate && element_count(candidate->shape) > element_count(largest->shape)) {
            largest = candidate;
        }
    }
    return *largest;
}

const Tensor& Lowering::result(const Dims& order, size_t index) {
    Tensor& tensor = *results[index];
    if (const auto address =
            surroundings.destination_of(*node.results[index], tensor.size_bytes())) {
        Emitter::place(tensor, *address);
    } else {
        emitter.allocate(tensor, order);
    }
    return tensor;
}

const Tensor& Lowering::dense_result(size_t index) {
    return result(Dims::range(0, results[index]->rank()), index);
}

const Tensor& Lowering::result_like(const Tensor& model) {
    return model.rank() == rank() ? result(model.memory_order()) : dense_result();
}

Memory Lowering::memory_for_result(uint64_t size) {
    const auto address = surroundings.destination_of(*node.result(), size);
    return address ? Memory{*address} : emitter.target().allocate(size);
}

const Tensor& Lowering::result_starting_as(size_t index) {
    const Tensor& source = in(index);
    // Every view of the state that is still needed shares its owner.
    if (source.is_whole_state && source.memory.owner.use_count() == 1 &&
        std::ranges::count(operands, &source) == 1 &&
        std::ranges::count(step.last_uses, node.operands[index]->id) == 1) {
        *results[0] = source;
        results[0]->literal = nullptr;
    } else {
        emitter.copy(dense_result(), source);
    }
    return *results[0];
}

}  // namespace vnpu::graph
