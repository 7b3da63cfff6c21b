// SPDX-License-Identifier: MIT
#include "prof/profile.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <numeric>
#include <unordered_map>

#include <fmt/core.h>

#include "runtime/trace/file.h"

namespace vnpu::prof {
namespace {

using runtime::trace::FileEntry;
using runtime::trace::FileHeader;

class Loader {
public:
    Loader() { intern(""); }

    void read(const std::filesystem::path& path) {
        std::ifstream file(path, std::ios::binary);
        FileHeader header;
        if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
            std::memcmp(header.magic, FileHeader{}.magic, sizeof header.magic) != 0 ||
            header.entry_size != sizeof(FileEntry)) {
            warn("a process could not write its records, or has another version of libvnpu");
            return;
        }
        const Profile::Process& process = profile_.processes.emplace_back(Profile::Process{
            header.process, {header.command, strnlen(header.command, sizeof header.command)}});
        const size_t first = profile_.events.size();
        if (!read_entries(file)) {
            warn(fmt::format("{} ({}) did not exit normally, so its last records may be missing",
                             process.command, process.id));
        }
        link_parents(first);
    }

    Profile finish() {
        if (lost_ != 0) {
            warn(fmt::format("{} kernels and copies of very long jobs have no record", lost_));
        }
        sort_events();
        return std::move(profile_);
    }

private:
    void warn(std::string text) { profile_.warnings.push_back(std::move(text)); }

    uint32_t intern(const std::string& text) {
        const auto [entry, is_new] = indices_.try_emplace(text, profile_.strings.size());
        if (is_new) {
            profile_.strings.push_back(text);
        }
        return entry->second;
    }

    uint32_t find_device(const std::string& address, uint32_t tiles) {
        std::vector<Profile::Device>& devices = profile_.devices;
        const size_t index =
            std::ranges::find(devices, address, &Profile::Device::pci_address) - devices.begin();
        if (index == devices.size()) {
            devices.push_back({address, tiles});
        }
        return index;
    }

    // False if the file stops before its end mark.
    bool read_entries(std::ifstream& file) {
        const auto read_text = [&](std::string& text, uint32_t size) {
            text.resize(size);
            return static_cast<bool>(file.read(text.data(), size));
        };
        std::string name, label, device;
        for (FileEntry entry{}; file.read(reinterpret_cast<char*>(&entry), sizeof entry);) {
            if (entry.record.kind == 0) {
                return true;
            }
            if (!read_text(name, entry.name_size) || !read_text(label, entry.label_size) ||
                !read_text(device, entry.device_size)) {
                break;
            }
            lost_ += entry.record.lost;
            profile_.events.push_back(
                {entry.record, intern(name), intern(label),
                 static_cast<uint32_t>(profile_.processes.size() - 1),
                 device.empty() ? none : find_device(device, entry.device_tiles)});
        }
        return false;
    }

    void link_parents(size_t first) {
        std::vector<Event>& events = profile_.events;
        std::unordered_map<uint64_t, uint32_t> by_id(events.size() - first);
        for (size_t index = first; index < events.size(); ++index) {
            by_id[events[index].record.id] = index;
        }
        for (size_t index = first; index < events.size(); ++index) {
            if (const auto parent = by_id.find(events[index].record.parent_id);
                parent != by_id.end()) {
                events[index].parent = parent->second;
            }
        }
    }

    void sort_events() {
        const std::vector<Event> events = std::move(profile_.events);
        std::vector<uint32_t> order(events.size()), place(events.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](uint32_t index) {
            return std::pair(events[index].record.start_ns, events[index].record.id);
        });
        for (uint32_t index = 0; index < order.size(); ++index) {
            place[order[index]] = index;
        }
        profile_.events = {};
        profile_.events.reserve(events.size());
        for (const uint32_t index : order) {
            Event& event = profile_.events.emplace_back(events[index]);
            if (event.parent != none) {
                event.parent = place[event.parent];
            }
        }
    }

    Profile profile_;
    std::unordered_map<std::string, uint32_t> indices_;
    uint64_t lost_ = 0;
};

}  // namespace

Profile load_profile(const std::filesystem::path& folder) {
    Loader loader;
    for (const std::filesystem::directory_entry& file :
         std::filesystem::directory_iterator(folder)) {
        loader.read(file.path());
    }
    return loader.finish();
}

const char* kind_name(vnpu_trace_kind kind) {
    switch (kind) {
    case VNPU_TRACE_CALL:
        return "call";
    case VNPU_TRACE_RANGE:
        return "range";
    case VNPU_TRACE_QUEUED:
        return "driver";
    case VNPU_TRACE_JOB:
        return "firmware";
    case VNPU_TRACE_KERNEL:
        return "kernel";
    case VNPU_TRACE_COPY:
        return "copy";
    case VNPU_TRACE_TILE:
        return "tile";
    default:
        return "other";
    }
}

}  // namespace vnpu::prof
