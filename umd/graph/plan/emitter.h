// SPDX-License-Identifier: MIT
// Moves tensors between the CPU and the device, and calls the operator library.
#pragma once

#include "graph/plan/target.h"

namespace vnpu::graph {

class Emitter {
public:
    explicit Emitter(Target& target) : target_(target) {}

    Target& target() const { return target_; }

    // `order` lists the axes from outermost to innermost in memory.
    void allocate(Tensor& tensor, const Dims& order);
    Tensor temporary(DataType type, const Dims& shape);
    Tensor scalar(DataType type, double value);

    // Makes `tensor` dense at an address whose lifetime is the caller's.
    static void place(Tensor& tensor, uintptr_t address);

    Tensor& to_device(Tensor& tensor);
    void to_cpu(Tensor& tensor);

    // Converts and broadcasts a source on the device. Any other needs a dense `to` that is like it.
    void copy(const Tensor& to, const Tensor& from);
    Tensor dense_copy(const Tensor& from);

    template <typename Function, typename... Arguments>
    void launch(Function function, Arguments... arguments) {
        vnpu_op_call call{sizeof call, target_.is_live() ? 0 : VNPU_OP_PLAN_ONLY};
        check(function(target_.stream(), arguments..., &call));
        note(call);
    }

    uint64_t launches() const { return launches_; }

    // From now on, appends the name of each kernel to `text`.
    void list_kernels_in(std::string* text) { kernels_ = text; }

private:
    void note(const vnpu_op_call& call);

    Target& target_;
    uint64_t launches_ = 0;
    std::string* kernels_ = nullptr;
};

}  // namespace vnpu::graph
