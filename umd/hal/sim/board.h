// SPDX-License-Identifier: MIT
// The device core in this process: what QEMU's shell does, for sanitizers, profilers and tests.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <vnpu/hw/registers.h>

#include "core/vnpu_device.h"

namespace vnpu::sim {

struct BoardConfig {
    unsigned generation = 2;
    unsigned tiles = 2;
    unsigned threads = 2;
    uint64_t vram_size = uint64_t{4} << 30;
    std::string simd;        // empty for the host's best
    bool defer_dma = false;  // translate bus addresses as the owner, as QEMU does behind an IOMMU
    std::function<void(std::string_view)> send_to_debugger;  // needed to attach one
};

// A bus address is an address in this process. Every method is thread-safe.
class Board {
public:
    using Clock = std::chrono::steady_clock;

    // Throws std::runtime_error if the configuration is invalid.
    explicit Board(const BoardConfig& config);
    ~Board();
    Board(const Board&) = delete;
    Board& operator=(const Board&) = delete;

    uint64_t read(uint64_t offset);
    void write(uint64_t offset, uint64_t value);

    // Calls `function` as the device's owner.
    void as_owner(const std::function<void(vnpu_device*)>& function);

    std::byte* vram() const { return vram_; }

    // Waits until `condition` holds, looking again after each interrupt. False at the deadline.
    // `condition` runs with no lock held.
    bool wait(const std::function<bool()>& condition, Clock::time_point deadline);

    uint64_t interrupt_count(unsigned vector);
    std::vector<std::string> guest_errors();

private:
    vnpu_device_host callbacks();
    void serve_requests();

    const BoardConfig config_;
    std::byte* vram_ = nullptr;
    vnpu_device* device_ = nullptr;
    std::mutex owner_mutex_;
    std::vector<std::thread> threads_;

    std::mutex events_mutex_;  // guards the rest
    std::condition_variable events_changed_;
    uint64_t wake_ups_ = 0;
    std::array<uint64_t, VNPU_INTERRUPT_COUNT> interrupts_{};
    std::vector<std::string> guest_errors_;
    bool service_requested_ = false;
    bool closing_ = false;
};

}  // namespace vnpu::sim
