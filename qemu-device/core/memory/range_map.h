// SPDX-License-Identifier: MIT
// A cache of translations, from ranges of addresses to host memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

namespace vnpu::core {

struct Range {
    uint64_t first = 0;
    uint64_t size = 0;
    std::byte* data = nullptr;
    uint64_t flags = 0;

    uint64_t last() const { return first + size - 1; }
    bool contains(uint64_t address) const { return address - first < size; }
    std::byte* at(uint64_t address) const { return data + (address - first); }
    uint64_t size_from(uint64_t address) const { return size - (address - first); }
};

// Ranges never overlap, and neighbours that continue each other are merged.
class RangeMap {
public:
    const Range* find(uint64_t address) const {
        const auto next = ranges_.lower_bound(address);
        return next != ranges_.end() && next->second.contains(address) ? &next->second : nullptr;
    }

    // `range` starts at an address that is not cached. Its end gives way to what is.
    const Range& insert(Range range) {
        auto next = ranges_.lower_bound(range.first);
        if (next != ranges_.end()) {
            range.size = std::min(range.size, next->second.first - range.first);
            if (continues(range, next->second)) {
                range.size += next->second.size;
                next = ranges_.erase(next);
            }
        }
        if (next != ranges_.begin()) {
            const auto previous = std::prev(next);
            if (continues(previous->second, range)) {
                previous->second.size += range.size;
                range = previous->second;
                ranges_.erase(previous);
            }
        }
        return ranges_.emplace_hint(next, range.last(), range)->second;
    }

    // Drops every range that touches [first, last], whole. Returns whether there was one.
    bool erase(uint64_t first, uint64_t last) {
        const auto begin = ranges_.lower_bound(first);
        auto end = begin;
        while (end != ranges_.end() && end->second.first <= last) {
            ++end;
        }
        const bool any = begin != end;
        ranges_.erase(begin, end);
        return any;
    }

    void clear() { ranges_.clear(); }

    // A guest can fragment its mappings without end, so owners empty a full cache.
    bool full() const { return ranges_.size() >= capacity; }

private:
    static constexpr size_t capacity = 1 << 17;

    static bool continues(const Range& low, const Range& high) {
        return low.first + low.size == high.first && low.data + low.size == high.data &&
               low.flags == high.flags;
    }

    std::map<uint64_t, Range> ranges_;  // by last address
};

}  // namespace vnpu::core
