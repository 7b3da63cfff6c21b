// SPDX-License-Identifier: MIT
// The free ranges of a pool, indexed so that no operation depends on how many there are.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "runtime/stream/timeline.h"

namespace vnpu::runtime {

// A hole takes in its idle neighbours at once, so one stream is given the same addresses however
// far the device has got. It remembers its idle ends, which other streams may still have.
class PoolHoles {
public:
    // Work up to `last_use` may still touch the range.
    void add(uint64_t start, uint64_t size, const Marker& last_use);

    // The start of a range that is idle, or was last used on `timeline` (which may be null).
    std::optional<uint64_t> find(uint64_t size, const Timeline* timeline);

    // Whether all of the range is free and idle.
    bool is_idle(uint64_t start, uint64_t size);

    // The range must lie in one hole.
    void take(uint64_t start, uint64_t size);

private:
    struct Hole {
        uint64_t start;
        uint64_t end;
        Marker last_use;  // empty if all of it is idle
        uint64_t busy_start = 0;
        uint64_t busy_end = 0;
    };
    using Index = std::set<std::pair<uint64_t, uint64_t>>;  // a key and an address

    struct Owner {
        Index by_size;
        Index by_point;
    };

    static std::optional<Hole> join(const Hole& first, const Hole& second);
    void insert(Hole hole);
    Hole extract(uint64_t start);
    void update_indices(const Hole& hole, bool present);
    void retire_reached();

    std::map<uint64_t, Hole> holes_;
    std::map<const Timeline*, Owner> owners_;  // null owns the idle holes
    Index idle_ends_;                          // by size
};

}  // namespace vnpu::runtime
