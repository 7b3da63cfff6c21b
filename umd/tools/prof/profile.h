// SPDX-License-Identifier: MIT
// The records that a command's processes left, merged.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <vnpu/runtime/trace.h>

namespace vnpu::prof {

inline constexpr uint32_t none = UINT32_MAX;

struct Event {
    vnpu_trace_record record;  // its pointers were another process's
    // Indices into the profile's lists.
    uint32_t name, label;
    uint32_t process;
    uint32_t device = none;
    uint32_t parent = none;

    bool is_on_cpu() const { return device == none; }
};

struct Profile {
    struct Process {
        uint32_t id;
        std::string command;
    };
    struct Device {
        std::string pci_address;
        uint32_t tiles;
    };

    std::vector<std::string> strings;  // the first is empty
    std::vector<Process> processes;
    std::vector<Device> devices;
    std::vector<Event> events;  // by start; of two that start together, the parent is first
    std::vector<std::string> warnings;
};

Profile load_profile(const std::filesystem::path& folder);

const char* kind_name(vnpu_trace_kind kind);

}  // namespace vnpu::prof
