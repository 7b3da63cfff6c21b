// SPDX-License-Identifier: MIT
// The executable's copy of an input. It waits in ordinary memory while the device has no room.
#pragma once

#include <vnpu/vnpu.hpp>

namespace vnpu::graph {

class InputStorage {
public:
    // These replace the value. If the first fails, there is none.
    void write(vnpu_context context, std::span<const std::byte> value);
    void keep_on_host(std::span<const std::byte> value);
    void forget();

    // These keep the value. The second returns its address.
    void leave_device();
    uintptr_t move_to_device(vnpu_context context);

    bool is_on_host() const { return !on_host_.empty(); }
    uintptr_t address() const { return reinterpret_cast<uintptr_t>(on_device_.data()); }
    uint64_t capacity() const { return on_device_.size(); }
    bool has_slack() const { return capacity() > size_; }

private:
    void copy_to_device(vnpu_context context, std::span<const std::byte> value);

    Buffer<> on_device_;  // the CPU writes straight to it, so that a run needs no copy command
    uint64_t size_ = 0;   // of the value in it
    std::vector<std::byte> on_host_;
};

}  // namespace vnpu::graph
