// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <span>

#include <vnpu/hw/isa.h>

namespace vnpu::runtime {

// The result of a series of writes to push constants.
class PushConstants {
public:
    void set(size_t offset, std::span<const std::byte> data) {
        for (const std::byte value : data) {
            bytes_[offset] = value;
            written_[offset++] = true;
        }
        size_ = std::max(size_, offset);
    }

    void apply(const PushConstants& later) {
        for (size_t i = 0; i < later.size_; ++i) {
            if (later.written_[i]) {
                set(i, {&later.bytes_[i], 1});
            }
        }
    }

    // From the start to the last byte written.
    std::span<const std::byte> used() const { return {bytes_.data(), size_}; }

private:
    std::array<std::byte, VNPU_TILE_CONSTANTS_SIZE> bytes_{};
    std::bitset<VNPU_TILE_CONSTANTS_SIZE> written_;
    size_t size_ = 0;
};

}  // namespace vnpu::runtime
