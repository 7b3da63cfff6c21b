// SPDX-License-Identifier: MIT
#include "prof/timeline.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

namespace vnpu::prof {
namespace {

// Sorts as the tracks are shown.
struct TrackKey {
    uint32_t group;
    bool is_stream;
    uint64_t number;  // of the thread, stream or tile
    uint32_t kind;

    bool operator<(const TrackKey& other) const {
        return std::tie(group, is_stream, number, kind) <
               std::tie(other.group, other.is_stream, other.number, other.kind);
    }
};

class TrackKeys {
public:
    explicit TrackKeys(const Profile& profile) : streams_(profile.processes.size()) {}

    TrackKey of(const Event& event) {
        const vnpu_trace_record& record = event.record;
        if (event.is_on_cpu()) {
            return {event.process, false, record.thread, VNPU_TRACE_CALL};
        }
        if (record.kind == VNPU_TRACE_QUEUED || record.kind == VNPU_TRACE_JOB) {
            auto& numbers = streams_[event.process];
            const uint64_t number =
                numbers.try_emplace(record.stream, numbers.size()).first->second;
            return {event.process, true, number, record.kind};
        }
        return {static_cast<uint32_t>(streams_.size()) + event.device, false, record.tile,
                record.kind};
    }

private:
    std::vector<std::map<vnpu_stream, uint64_t>> streams_;  // numbered in each process
};

std::string track_name(const TrackKey& key) {
    switch (key.kind) {
    case VNPU_TRACE_CALL:
        return fmt::format("thread {}", key.number);
    case VNPU_TRACE_QUEUED:
        return fmt::format("stream {}: driver", key.number);
    case VNPU_TRACE_JOB:
        return fmt::format("stream {}: firmware", key.number);
    case VNPU_TRACE_KERNEL:
        return "compute engine";
    case VNPU_TRACE_COPY:
        return "copy engine";
    default:
        return fmt::format("tile {}", key.number);
    }
}

}  // namespace

Timeline::Timeline(const Profile& profile) {
    for (const Profile::Process& process : profile.processes) {
        groups.push_back({process.command, process.id});
    }
    for (const Profile::Device& device : profile.devices) {
        groups.push_back({"NPU " + device.pci_address, 0});
    }

    TrackKeys keys(profile);
    std::map<TrackKey, uint32_t> indices;
    for (const Event& event : profile.events) {
        indices.try_emplace(keys.of(event));
    }
    for (auto& [key, index] : indices) {
        index = tracks.size();
        const auto thread = static_cast<uint32_t>(key.kind == VNPU_TRACE_CALL ? key.number : 0);
        tracks.push_back({key.group, track_name(key), thread, 1});
    }

    std::vector<std::vector<uint64_t>> lane_ends(tracks.size(), {0});
    slices.reserve(profile.events.size());
    for (const Event& event : profile.events) {
        Slice slice{indices[keys.of(event)], 0, event.record.start_ns};
        std::vector<uint64_t>& ends = lane_ends[slice.track];
        // Thousands of jobs can wait at once, so each is drawn while it is first in line.
        if (event.record.kind == VNPU_TRACE_QUEUED) {
            slice.start_ns = std::max(slice.start_ns, ends[0]);
        }
        const uint64_t end_ns = std::max(event.record.end_ns, slice.start_ns + 1);
        slice.duration_ns = end_ns - slice.start_ns;

        while (slice.lane < ends.size() && ends[slice.lane] > slice.start_ns) {
            ++slice.lane;
        }
        ends.resize(std::max<size_t>(ends.size(), slice.lane + 1));
        ends[slice.lane] = end_ns;
        tracks[slice.track].lanes = ends.size();
        slices.push_back(slice);
    }
}

uint32_t title_of(const Event& event) {
    return event.record.kind != VNPU_TRACE_TILE && event.label != 0 ? event.label : event.name;
}

}  // namespace vnpu::prof
