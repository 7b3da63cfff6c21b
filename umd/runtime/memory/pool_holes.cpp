// SPDX-License-Identifier: MIT
#include "runtime/memory/pool_holes.h"

#include <algorithm>
#include <vector>

namespace vnpu::runtime {

void PoolHoles::add(uint64_t start, uint64_t size, const Marker& last_use) {
    insert({start, start + size, last_use.idle() ? Marker{} : last_use, start, start + size});
}

std::optional<uint64_t> PoolHoles::find(uint64_t size, const Timeline* timeline) {
    retire_reached();
    std::optional<Index::value_type> best;
    const auto consider = [&](const Index& by_size) {
        const auto fit = by_size.lower_bound({size, 0});
        if (fit != by_size.end() && (!best || *fit < *best)) {
            best = *fit;
        }
    };
    for (const Timeline* usable : {timeline, static_cast<const Timeline*>(nullptr)}) {
        if (const auto owner = owners_.find(usable); owner != owners_.end()) {
            consider(owner->second.by_size);
        }
    }
    if (!best) {
        consider(idle_ends_);
    }
    return best ? std::optional(best->second) : std::nullopt;
}

bool PoolHoles::is_idle(uint64_t start, uint64_t size) {
    retire_reached();
    const auto hole = holes_.find(start);
    return hole != holes_.end() && !hole->second.last_use.timeline &&
           hole->second.end - start >= size;
}

void PoolHoles::take(uint64_t start, uint64_t size) {
    const Hole hole = extract(std::prev(holes_.upper_bound(start))->first);
    const auto keep = [&](uint64_t from, uint64_t to) {
        Hole rest{from, to, hole.last_use, std::max(hole.busy_start, from),
                  std::min(hole.busy_end, to)};
        if (rest.busy_start >= rest.busy_end) {
            rest.last_use = {};
        }
        if (from < to) {
            insert(std::move(rest));
        }
    };
    keep(hole.start, start);
    keep(start + size, hole.end);
}

// Neighbours join unless they wait for different streams.
std::optional<PoolHoles::Hole> PoolHoles::join(const Hole& first, const Hole& second) {
    const Marker &before = first.last_use, &after = second.last_use;
    if (first.end != second.start ||
        (before.timeline && after.timeline && before.timeline != after.timeline)) {
        return std::nullopt;
    }
    return Hole{
        first.start,
        second.end,
        {before.timeline ? before.timeline : after.timeline, std::max(before.point, after.point)},
        (before.timeline ? first : second).busy_start,
        (after.timeline ? second : first).busy_end};
}

void PoolHoles::insert(Hole hole) {
    if (const auto next = holes_.lower_bound(hole.start); next != holes_.begin()) {
        if (std::optional<Hole> joined = join(std::prev(next)->second, hole)) {
            extract(joined->start);
            hole = std::move(*joined);
        }
    }
    if (const auto next = holes_.find(hole.end); next != holes_.end()) {
        if (std::optional<Hole> joined = join(hole, next->second)) {
            extract(hole.end);
            hole = std::move(*joined);
        }
    }
    update_indices(hole, true);
    holes_.emplace(hole.start, hole);
}

PoolHoles::Hole PoolHoles::extract(uint64_t start) {
    Hole hole = std::move(holes_.extract(start).mapped());
    update_indices(hole, false);
    return hole;
}

void PoolHoles::update_indices(const Hole& hole, bool present) {
    const auto update = [&](Index& index, uint64_t key, uint64_t address) {
        if (present) {
            index.emplace(key, address);
        } else {
            index.erase({key, address});
        }
    };
    const Timeline* timeline = hole.last_use.timeline.get();
    Owner& owner = owners_[timeline];
    update(owner.by_size, hole.end - hole.start, hole.start);
    if (!timeline) {
        return;
    }
    update(owner.by_point, hole.last_use.point, hole.start);
    if (hole.start < hole.busy_start) {
        update(idle_ends_, hole.busy_start - hole.start, hole.start);
    }
    if (hole.busy_end < hole.end) {
        update(idle_ends_, hole.end - hole.busy_end, hole.busy_end);
    }
    if (owner.by_size.empty()) {
        owners_.erase(timeline);
    }
}

void PoolHoles::retire_reached() {
    std::vector<uint64_t> reached;
    for (const auto& [timeline, owner] : owners_) {
        for (const auto& [point, start] : owner.by_point) {
            if (!holes_.at(start).last_use.idle()) {
                break;
            }
            reached.push_back(start);
        }
    }
    // All leave first, so that none is taken into another that is about to leave.
    std::vector<Hole> idle;
    idle.reserve(reached.size());
    for (const uint64_t start : reached) {
        idle.push_back({start, extract(start).end});
    }
    for (Hole& hole : idle) {
        insert(std::move(hole));
    }
}

}  // namespace vnpu::runtime
