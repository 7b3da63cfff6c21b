// SPDX-License-Identifier: MIT
#include "smi/status.h"

#include <algorithm>

#include <fmt/format.h>

#include <vnpu/hw/firmware.h>

#include "common/text.h"

namespace vnpu::smi {
namespace {

using tools::json_string;

// Counters start again when the driver is bound again.
double percent(uint64_t earlier_ns, uint64_t later_ns, Clock::duration available) {
    const auto busy_ns = static_cast<double>(later_ns - std::min(earlier_ns, later_ns));
    const std::chrono::duration<double, std::nano> available_ns = available;
    return std::min(100.0, 100 * busy_ns / std::max(1.0, available_ns.count()));
}

void measure_use(DeviceStatus& device, const Reading& earlier) {
    const auto use = [&](vnpu_counter counter, uint32_t units) {
        return percent(earlier.counters[counter], device.counters[counter],
                       (device.time - earlier.time) * units);
    };
    device.tiles_percent = use(VNPU_COUNTER_TILE_BUSY_NS, device.properties.tiles);
    device.copy_percent = use(VNPU_COUNTER_COPY_BUSY_NS, 1);

    for (const auto& [id, client] : device.clients) {
        // A program opens every device that it can see, to read its properties.
        if (client.vram_bytes == 0 && client.system_bytes == 0) {
            continue;
        }
        const auto found = earlier.clients.find(id);
        const Client before =
            found != earlier.clients.end() ? found->second : Client{.time = earlier.time};
        const Clock::duration elapsed = client.time - before.time;
        const auto add = [&](double& total, uint64_t earlier_ns, uint64_t later_ns) {
            total = std::min(100.0, total + percent(earlier_ns, later_ns, elapsed));
        };
        ProcessStatus& process = device.processes[client.process];
        process.command = client.command;
        add(process.compute_percent, before.compute_ns, client.compute_ns);
        add(process.copy_percent, before.copy_ns, client.copy_ns);
        process.vram_bytes += client.vram_bytes;
        process.system_bytes += client.system_bytes;
    }
}

// Rounded up, so that a little is not shown as nothing.
uint64_t mebibytes(uint64_t bytes) {
    return (bytes + (1 << 20) - 1) >> 20;
}

double scaled(uint64_t value, double unit) {
    return static_cast<double>(value) / unit;
}

std::vector<std::string> device_row(size_t index, const DeviceStatus& device) {
    if (!device.error.empty()) {
        return {fmt::to_string(index), device.pci_address, "", "", device.state()};
    }
    const auto sensor = [&](double value, const char* unit) {
        return device.is_awake() ? fmt::format("{:.0f} {}", value, unit) : "-";
    };
    return {fmt::to_string(index),
            device.pci_address,
            fmt::format("gen {}, {} tiles", device.properties.generation, device.properties.tiles),
            device.properties.firmware_version,
            device.state(),
            fmt::format("{:.0f}%", device.tiles_percent),
            fmt::format("{:.0f}%", device.copy_percent),
            fmt::format("{} / {} MiB", mebibytes(device.memory.vram_used),
                        mebibytes(device.memory.vram_size)),
            sensor(device.status.temperature_mc / 1e3, "C"),
            sensor(scaled(device.status.power_uw, 1e6), "W"),
            sensor(scaled(device.status.clock_hz, 1e6), "MHz")};
}

std::string process_json(int id, const ProcessStatus& process) {
    return fmt::format(
        R"({{"pid": {}, "command": {}, "compute_percent": {:.1f}, "copy_percent": {:.1f}, )"
        R"("vram_bytes": {}, "system_bytes": {}}})",
        id, json_string(process.command), process.compute_percent, process.copy_percent,
        process.vram_bytes, process.system_bytes);
}

std::string details_json(const DeviceStatus& device) {
    const auto sensor = [&](double value) {
        return device.is_awake() ? fmt::format("{:.1f}", value) : "null";
    };
    std::vector<std::string> processes;
    processes.reserve(device.processes.size());
    for (const auto& [id, process] : device.processes) {
        processes.push_back(process_json(id, process));
    }
    return fmt::format(
        R"("generation": {}, "tiles": {}, "firmware": {}, "resets": {}, )"
        R"("use_percent": {:.1f}, "copy_percent": {:.1f}, )"
        R"("memory_used_bytes": {}, "memory_total_bytes": {}, )"
        R"("temperature_celsius": {}, "throttle_celsius": {}, "power_watts": {}, )"
        R"("clock_mhz": {}, "nominal_clock_mhz": {:.1f}, "processes": [{}])",
        device.properties.generation, device.properties.tiles,
        json_string(device.properties.firmware_version), device.status.reset_count,
        device.tiles_percent, device.copy_percent, device.memory.vram_used, device.memory.vram_size,
        sensor(device.status.temperature_mc / 1e3), VNPU_FW_THROTTLE_TEMPERATURE / 1000,
        sensor(scaled(device.status.power_uw, 1e6)), sensor(scaled(device.status.clock_hz, 1e6)),
        scaled(device.properties.nominal_clock_hz, 1e6), fmt::join(processes, ", "));
}

}  // namespace

const char* DeviceStatus::state() const {
    if (!error.empty()) {
        return "unusable";
    }
    if (!is_awake()) {
        return "asleep";
    }
    return status.clock_hz < properties.nominal_clock_hz ? "throttled" : "awake";
}

std::vector<DeviceStatus> compare(const std::vector<Reading>& earlier,
                                  const std::vector<Reading>& later) {
    std::vector<DeviceStatus> devices;
    for (const Reading& reading : later) {
        DeviceStatus& device = devices.emplace_back(DeviceStatus{reading});
        const auto before = std::ranges::find(earlier, reading.pci_address, &Reading::pci_address);
        if (reading.error.empty()) {
            measure_use(device,
                        before != earlier.end() && before->error.empty() ? *before : reading);
        }
    }
    return devices;
}

std::string to_table(const std::vector<DeviceStatus>& devices) {
    tools::Table top("><<<<>>>>>>", {"NPU", "Bus", "Model", "Firmware", "State", "Use", "Copy",
                                     "Memory", "Temp", "Power", "Clock"});
    tools::Table processes(">><>>>>",
                           {"NPU", "PID", "Process", "Compute", "Copy", "VRAM", "System"});
    bool has_processes = false;
    for (size_t index = 0; index < devices.size(); ++index) {
        top.add(device_row(index, devices[index]));
        for (const auto& [id, process] : devices[index].processes) {
            processes.add({fmt::to_string(index), fmt::to_string(id), process.command,
                           fmt::format("{:.0f}%", process.compute_percent),
                           fmt::format("{:.0f}%", process.copy_percent),
                           fmt::format("{} MiB", mebibytes(process.vram_bytes)),
                           fmt::format("{} MiB", mebibytes(process.system_bytes))});
            has_processes = true;
        }
    }
    const char* const nobody = geteuid() == 0 ? "No process is using a device.\n"
                                              : "No process of yours is using a device.\n";
    return top.boxed() + '\n' + (has_processes ? processes.boxed() : nobody);
}

std::string to_json(const std::vector<DeviceStatus>& devices) {
    std::vector<std::string> objects;
    objects.reserve(devices.size());
    for (const DeviceStatus& device : devices) {
        objects.push_back(
            fmt::format(R"({{"index": {}, "pci_address": {}, "node": {}, "state": "{}", {}}})",
                        objects.size(), json_string(device.pci_address),
                        device.node.empty() ? "null" : json_string(device.node), device.state(),
                        device.error.empty() ? details_json(device)
                                             : R"("error": )" + json_string(device.error)));
    }
    return fmt::format("{{\"devices\": [{}]}}\n", fmt::join(objects, ", "));
}

}  // namespace vnpu::smi
