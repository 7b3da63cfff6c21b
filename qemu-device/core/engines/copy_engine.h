// SPDX-License-Identifier: MIT
// Runs copy and fill commands.
#pragma once

#include <optional>

#include "core/engines/engine.h"
#include "core/memory/tlb.h"

namespace vnpu::core {

class CopyEngine final : public Engine {
public:
    explicit CopyEngine(Fabric& fabric) : Engine(fabric, VNPU_ENGINE_COPY), tlb_(fabric.mmu) {}

    void run(Slice& slice);

private:
    bool begin(Slice& slice) override;
    vnpu_engine_state work();
    uint64_t move_piece();

    Tlb tlb_;
    std::atomic<bool> has_task_{false};
    vnpu_command_copy copy_{};         // a fill is one row, with no source
    std::optional<uint64_t> pattern_;  // of a fill
    uint64_t total_ = 0;
};

}  // namespace vnpu::core
