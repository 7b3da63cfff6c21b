// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include <vnpu/runtime/context.hpp>

namespace vnpu {

// Lets the device use the caller's memory in place. The memory must outlive this object, whose end
// waits for the context's queued work.
class Registration {
public:
    Registration() = default;

    Registration(vnpu_context context, void* pointer, size_t size, uint32_t flags = 0) {
        check(vnpu_memory_register(context, pointer, size, flags));
        memory_ = {pointer, Unregister{context}};
    }

    void reset() noexcept { memory_.reset(); }

private:
    struct Unregister {
        void operator()(void* pointer) const noexcept { vnpu_memory_unregister(context, pointer); }
        vnpu_context context;
    };

    std::unique_ptr<void, Unregister> memory_;
};

}  // namespace vnpu
