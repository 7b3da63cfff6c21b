// SPDX-License-Identifier: MIT
// Devices as vnpu-smi shows them: the latest reading, and the use since the one before.
#pragma once

#include "smi/readings.h"

namespace vnpu::smi {

struct ProcessStatus {
    std::string command;
    double compute_percent = 0, copy_percent = 0;  // of the time, for which it held each engine
    uint64_t vram_bytes = 0, system_bytes = 0;
};

struct DeviceStatus : Reading {
    double tiles_percent = 0, copy_percent = 0;
    std::map<int, ProcessStatus> processes;

    bool is_awake() const { return status.power_state == DRM_VNPU_POWER_ACTIVE; }
    const char* state() const;
};

std::vector<DeviceStatus> compare(const std::vector<Reading>& earlier,
                                  const std::vector<Reading>& later);

std::string to_table(const std::vector<DeviceStatus>& devices);

// One line.
std::string to_json(const std::vector<DeviceStatus>& devices);

}  // namespace vnpu::smi
