// SPDX-License-Identifier: MIT
// The seam between the runtime and whatever drives the device.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hal/context.h"
#include "hal/error.h"

namespace vnpu::hal {

struct DeviceInfo {
    std::string name;
    std::string pci_address;
    std::string firmware_version;
    uint32_t generation;
    uint32_t tiles;
    uint64_t vram_size;
    uint64_t scratchpad_size;
    uint64_t work_limit;
    bool has_dma_buf;
    bool has_fences;  // sync_files, and jobs that wait for other timelines
    bool has_power;
};

struct Power {
    bool awake;
    bool throttled;
    int32_t temperature_millicelsius;
    uint32_t power_milliwatts;
    uint32_t clock_mhz;
};

struct Times {
    uint64_t device_ns;
    uint64_t host_ns;  // CLOCK_MONOTONIC
};

// Thread-safe. It outlives its contexts.
class Device {
public:
    virtual ~Device() = default;

    virtual const DeviceInfo& info() const = 0;
    virtual uint64_t available_vram() = 0;
    virtual Times times() = 0;
    virtual Power power() = 0;
    virtual void set_keep_awake(bool keep_awake) = 0;
    virtual std::shared_ptr<Context> create_context() = 0;
};

class Backend {
public:
    virtual ~Backend() = default;

    // PCI addresses, in ascending order. Throws, saying what is missing, rather than return none.
    virtual std::vector<std::string> enumerate() = 0;

    virtual std::unique_ptr<Device> open(const std::string& pci_address) = 0;
};

// The kernel driver, unless VNPU_BACKEND asks for another.
std::unique_ptr<Backend> create_backend();

}  // namespace vnpu::hal
