// SPDX-License-Identifier: MIT
// Puts events on tracks, for the trace file and the report alike.
#pragma once

#include "prof/profile.h"

namespace vnpu::prof {

struct Timeline {
    // A process or a device.
    struct Group {
        std::string name;
        uint32_t process_id;  // 0 for a device
    };

    struct Track {
        uint32_t group;
        std::string name;
        uint32_t thread_id;  // 0 unless it is a thread
        uint32_t lanes;
    };

    // On a thread, a lane is a depth of nesting. Elsewhere further lanes take what would overlap,
    // as a preempted kernel and its rival do.
    struct Slice {
        uint32_t track;
        uint32_t lane;
        uint64_t start_ns;
        uint64_t duration_ns;  // never 0
    };

    explicit Timeline(const Profile& profile);

    std::vector<Group> groups;
    std::vector<Track> tracks;  // from top to bottom
    std::vector<Slice> slices;  // one for each event
};

// What a slice is called: a kernel or copy by its node, if it has one.
uint32_t title_of(const Event& event);

}  // namespace vnpu::prof
