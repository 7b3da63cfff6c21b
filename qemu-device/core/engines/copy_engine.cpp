// SPDX-License-Identifier: MIT
#include "core/engines/copy_engine.h"

#include <algorithm>
#include <bit>

#include <vnpu/hw/command_checks.h>

namespace vnpu::core {
namespace {

constexpr uint64_t largest_piece = 1 << 20;
constexpr int64_t slice_bytes = 4 << 20;
constexpr int64_t piece_overhead = 1024;  // what translating a piece costs, in bytes moved

void fill(std::span<std::byte> bytes, uint64_t pattern) {
    if (pattern == std::rotr(pattern, 8)) {
        std::memset(bytes.data(), static_cast<uint8_t>(pattern), bytes.size());
        return;
    }
    size_t done = 0;
    for (; done + sizeof(pattern) <= bytes.size(); done += sizeof(pattern)) {
        std::memcpy(bytes.data() + done, &pattern, sizeof(pattern));
    }
    std::memcpy(bytes.data() + done, &pattern, bytes.size() - done);
}

}  // namespace

bool CopyEngine::begin(Slice& slice) {
    vnpu_command_fill fill_command{};
    if (!read_command(fill_command)) {
        return false;
    }
    if (fill_command.header.type == VNPU_COMMAND_FILL) {
        copy_ = {.destination = fill_command.destination,
                 .width = fill_command.size,
                 .rows = 1,
                 .slices = 1};
        pattern_ = fill_command.pattern;
    } else if (fill_command.header.type == VNPU_COMMAND_COPY && read_command(copy_)) {
        pattern_.reset();
    } else {
        return false;
    }
    if (vnpu_check_copy(&copy_) != 0) {
        return false;
    }
    total_ = vnpu_volume(copy_.width, copy_.rows, copy_.slices);
    task_.fault = {.unit = VNPU_UNIT_COPY};
    workers_ = task_bit(copy_task);
    has_task_ = true;
    slice.wake(copy_task);
    return true;
}

void CopyEngine::run(Slice& slice) {
    if (!has_task_) {
        return;
    }
    const uint64_t progress_before = task_.progress;
    const vnpu_engine_state state = work();
    fabric_.counters.add(VNPU_COUNTER_COPY_BYTES, task_.progress - progress_before);
    fabric_.counters.add(VNPU_COUNTER_COPY_BUSY_NS, fabric_.host.now() - slice.start_time);
    if (task_.progress != progress_before) {
        note_progress();
    }
    if (state == VNPU_ENGINE_BUSY) {
        slice.wake(copy_task);
        return;
    }
    has_task_ = false;
    finish(state, slice);
}

vnpu_engine_state CopyEngine::work() {
    const Tlb::Open open(tlb_);
    tlb_.select(task_.space);
    for (int64_t budget = slice_bytes; task_.progress < total_;) {
        if (urgency() != VNPU_STOP_NONE) {
            return urgency() == VNPU_STOP_ABORT ? VNPU_ENGINE_ABORTED : VNPU_ENGINE_PAUSED;
        }
        if (budget <= 0) {
            return VNPU_ENGINE_BUSY;
        }
        const uint64_t moved = move_piece();
        if (moved == 0) {
            if (tlb_.failure().interrupted()) {
                return VNPU_ENGINE_BUSY;
            }
            task_.fault = tlb_.failure().record();
            task_.fault.unit = VNPU_UNIT_COPY;
            return VNPU_ENGINE_FAULTED;
        }
        task_.progress += moved;
        budget -= static_cast<int64_t>(moved) + piece_overhead;
    }
    return VNPU_ENGINE_DONE;
}

// Moves what is contiguous on both sides, within one row. Returns 0 if translation failed.
uint64_t CopyEngine::move_piece() {
    const uint64_t column = task_.progress % copy_.width;
    const uint64_t row = task_.progress / copy_.width % copy_.rows;
    const uint64_t plane = task_.progress / copy_.width / copy_.rows;
    const auto offset = [&](const uint64_t(&pitch)[2]) {
        return column + row * pitch[0] + plane * pitch[1];
    };

    uint64_t size = std::min(copy_.width - column, largest_piece);
    std::span<std::byte> from;
    if (!pattern_) {
        from = tlb_.translate(copy_.source + offset(copy_.source_pitch), size, Access::read);
        size = from.size();
        if (size == 0) {
            return 0;
        }
    }
    const auto to =
        tlb_.translate(copy_.destination + offset(copy_.destination_pitch), size, Access::write);
    if (to.empty()) {
        return 0;
    }
    if (pattern_) {
        fill(to, std::rotr(*pattern_, static_cast<int>(column % 8 * 8)));
    } else {
        std::memmove(to.data(), from.data(), to.size());
    }
    return to.size();
}

}  // namespace vnpu::core
