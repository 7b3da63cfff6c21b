// SPDX-License-Identifier: MIT
// The device core without threads or a real clock, so that an input always takes the same path.
#pragma once

#include <string>
#include <string_view>

#include "core/memory/local_memory.h"
#include "core/vnpu_device.h"

namespace vnpu::fuzz {

class SteppedDevice {
public:
    static constexpr uint64_t vram_size = 16 << 20;
    static constexpr uint64_t system_base = 0x7'0000'0000;
    static constexpr uint64_t system_size = 64 << 10;
    static constexpr uint64_t step_ns = 200'000;

    explicit SteppedDevice(unsigned generation = 2);
    ~SteppedDevice() { vnpu_device_destroy(device_); }
    SteppedDevice(const SteppedDevice&) = delete;
    SteppedDevice& operator=(const SteppedDevice&) = delete;

    vnpu_device* get() const { return device_; }
    uint64_t read(uint64_t offset) const { return vnpu_device_read(device_, offset, 8); }
    void write(uint64_t offset, uint64_t value) const {
        vnpu_device_write(device_, offset, value, 8);
    }

    // Lets step_ns pass, and runs one slice if any is ready.
    void step();

    std::byte* vram() const { return vram_.data(); }
    std::byte* system_memory() const { return system_.data(); }
    void store(uint64_t vram_offset, std::string_view bytes) const;
    uint64_t word(uint64_t vram_offset) const;
    void clear_vram() const;

    bool refuses_dma = false;

private:
    vnpu_device_host callbacks();

    core::LocalMemory vram_{vram_size};
    core::LocalMemory system_{system_size};
    uint64_t now_ = 1;
    bool wants_service_ = false;
    vnpu_device* device_;
};

}  // namespace vnpu::fuzz
