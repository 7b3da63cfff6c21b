// SPDX-License-Identifier: MIT
// Moves tensors between the CPU and the device, and calls the operator library.
#pragma once

#include <functional>

#include "graph/plan/target.h"

namespace vnpu::graph {

// The device may be writing the record meanwhile.
inline bool shows_bad_data(const vnpu_data_error& record) {
    return __atomic_load_n(&record.kind, __ATOMIC_ACQUIRE) != VNPU_DATA_ERROR_NONE;
}

class Emitter {
public:
    explicit Emitter(Target& target, vnpu_data_error* record = nullptr)
        : target_(target), record_(record) {}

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
        const auto attempt = [&](vnpu_op_call* call) {
            return function(target_.stream(), arguments..., call);
        };
        call_operator(std::cref(attempt));
    }

    // Later operators note bad data in the record under `tag`. With 0 it would be a fault.
    void set_tag(uint32_t tag) { tag_ = tag; }

    uint64_t launches() const { return launches_; }

    // From now on, appends the name of each kernel to `text`.
    void list_kernels_in(std::string* text) { kernels_ = text; }

private:
    void call_operator(const std::function<vnpu_status(vnpu_op_call*)>& function);
    void note(const vnpu_op_call& call);

    Target& target_;
    vnpu_data_error* record_;
    uint32_t tag_ = 0;
    uint64_t launches_ = 0;
    std::string* kernels_ = nullptr;
};

}  // namespace vnpu::graph
