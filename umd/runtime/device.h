// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include <vnpu/runtime/device.h>

#include "hal/device.h"

namespace vnpu::runtime {

class Context;

// Never destroyed.
class Device {
public:
    using Handle = vnpu_device;
    static constexpr char handle_name[] = "device";

    // The visible devices, at least one. A search that failed is repeated by the next call.
    static const std::vector<std::shared_ptr<Device>>& all();

    explicit Device(std::unique_ptr<hal::Device> hal);

    Handle handle() const { return handle_; }
    hal::Device& hal() const { return *hal_; }
    const hal::DeviceInfo& info() const { return hal_->info(); }
    const std::vector<const char*>& extensions() const { return extensions_; }

    vnpu_context default_context();

private:
    const std::unique_ptr<hal::Device> hal_;
    std::vector<const char*> extensions_;
    Handle handle_ = nullptr;

    std::mutex mutex_;
    std::weak_ptr<Context> default_context_;
};

// Throws in a process that was forked after its parent had started to use the runtime.
void refuse_forked_child();

}  // namespace vnpu::runtime
