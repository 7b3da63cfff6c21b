// SPDX-License-Identifier: MIT
// What the driver and /proc say of each device at one instant.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <vnpu/hw/registers.h>

#include "hal/drm/file.h"

namespace vnpu::smi {

using Clock = std::chrono::steady_clock;

// One open file of the device.
struct Client {
    int process;
    std::string command;
    uint64_t compute_ns, copy_ns;
    uint64_t vram_bytes, system_bytes;
    Clock::time_point time = Clock::now();
};

struct Reading {
    std::string pci_address;
    std::string node;   // empty without a driver
    std::string error;  // if set, the rest was not read

    Clock::time_point time;
    drm_vnpu_properties properties;
    drm_vnpu_memory memory;
    drm_vnpu_status status;
    std::array<uint64_t, VNPU_COUNTER_COUNT> counters;
    std::map<uint64_t, Client> clients;  // by DRM's id; only those that the user may look at
};

// With `wake`, a sleeping device is woken for its sensors.
std::vector<Reading> read_devices(bool wake);

}  // namespace vnpu::smi
