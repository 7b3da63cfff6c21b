// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <memory>

#include "hal/context.h"
#include "hal/sim/board_driver.h"

namespace vnpu::sim {

// What a device's contexts share.
struct Machine {
    explicit Machine(const BoardConfig& config) : board(config), driver(board) {}

    Board board;
    Driver driver;
    std::atomic<uint64_t> buffer_bytes{0};  // in VRAM
};

std::shared_ptr<hal::Context> create_context(Machine& machine);

}  // namespace vnpu::sim
