// SPDX-License-Identifier: MIT
#include "smi/readings.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "hal/drm/sysfs.h"

namespace vnpu::smi {
namespace {

namespace fs = std::filesystem;

// A process may end, or be another user's, so a folder that cannot be listed is empty.
std::vector<fs::path> list(const fs::path& folder) {
    std::vector<fs::path> paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        paths.push_back(entry->path());
    }
    return paths;
}

class FdInfo {
public:
    explicit FdInfo(const fs::path& path) {
        std::ifstream file(path);
        for (std::string key, value;
             std::getline(file, key, ':') && std::getline(file >> std::ws, value);) {
            fields_[key] = value;
        }
    }

    const std::string& text(const char* key) { return fields_[key]; }

    // DRM gives sizes in the largest unit that is exact.
    uint64_t number(const char* key) {
        const std::string& value = text(key);
        const int shift = value.ends_with("MiB") ? 20 : value.ends_with("KiB") ? 10 : 0;
        return std::strtoull(value.c_str(), nullptr, 10) << shift;
    }

private:
    std::map<std::string, std::string> fields_;
};

std::string command_of(const fs::path& process) {
    std::string name;
    std::getline(std::ifstream(process / "comm"), name, '\0');
    return name.substr(0, name.size() - 1);
}

// A file that a child inherited, or that is open twice, counts once.
void add_clients(const fs::path& process, int id, std::vector<Reading>& readings) {
    for (const fs::path& descriptor : list(process / "fd")) {
        std::error_code error;
        if (!fs::read_symlink(descriptor, error).filename().string().starts_with("accel")) {
            continue;
        }
        FdInfo info(process / "fdinfo" / descriptor.filename());
        const auto device =
            std::ranges::find(readings, info.text("drm-pdev"), &Reading::pci_address);
        if (device == readings.end()) {
            continue;
        }
        device->clients.try_emplace(
            info.number("drm-client-id"),
            Client{id, command_of(process), info.number("drm-engine-compute"),
                   info.number("drm-engine-copy"), info.number("drm-total-vram"),
                   info.number("drm-total-system")});
    }
}

void query(Reading& reading, bool wake) {
    hal::drm::File file(reading.node);
    if (wake) {
        file.query<drm_vnpu_time>(DRM_VNPU_QUERY_TIME);
    }
    reading.properties = file.query<drm_vnpu_properties>(DRM_VNPU_QUERY_PROPERTIES);
    reading.memory = file.query<drm_vnpu_memory>(DRM_VNPU_QUERY_MEMORY);
    reading.status = file.query<drm_vnpu_status>(DRM_VNPU_QUERY_STATUS);
    reading.counters = file.query<decltype(reading.counters)>(DRM_VNPU_QUERY_COUNTERS);
    reading.time = Clock::now();
}

}  // namespace

std::vector<Reading> read_devices(bool wake) {
    std::vector<Reading> readings;
    for (const std::string& address : hal::drm::present_devices()) {
        Reading& reading =
            readings.emplace_back(Reading{address, hal::drm::find_node(address).value_or("")});
        try {
            if (reading.node.empty()) {
                reading.error = "the vnpu driver does not have it";
            } else {
                query(reading, wake);
            }
        } catch (const hal::Error& error) {
            reading.error = error.what();
        }
    }
    if (readings.empty()) {
        return readings;
    }
    for (const fs::path& process : list("/proc")) {
        if (const int id = std::atoi(process.filename().c_str()); id > 0) {
            add_clients(process, id, readings);
        }
    }
    return readings;
}

}  // namespace vnpu::smi
