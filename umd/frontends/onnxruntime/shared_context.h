// SPDX-License-Identifier: MIT
// The context that all sessions on one device share. A process can have far more sessions than
// contexts or streams.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include <vnpu/vnpu.hpp>

namespace vnpu::ort {

class SharedContext {
public:
    // One that a fault or a time limit has ended is replaced.
    static std::shared_ptr<SharedContext> of(const Device& device);

    explicit SharedContext(const Device& device) : context_(device) {}

    const Context& context() const { return context_; }
    bool has_ended() const { return context_.fault().kind != VNPU_FAULT_KIND_NONE; }

    // One that no other run holds, unless there are many. Drop it before this object.
    std::shared_ptr<const Stream> borrow_stream();

private:
    Context context_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<const Stream>> streams_;
};

}  // namespace vnpu::ort
