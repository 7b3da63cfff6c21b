// SPDX-License-Identifier: MIT
// What the compiler knows of each generation's tiles. A new generation is a new row.
#pragma once

#include <cstdint>
#include <string>

#include <vnpu/hw/isa.h>

#include "compiler/fatbin/container.h"
#include "compiler/toolchain/config.h"
#include "compiler/toolchain/error.h"

namespace vnpu::toolchain {

struct Target {
    uint32_t generation;
    const char* isa;       // as -march takes it
    const char* features;  // the same, as LLVM's back end takes it
    uint32_t scratchpad_size;
};

// Code for any generation may count only on what all of them have.
inline constexpr Target targets[] = {
    {fatbin::any_generation, config::base_isa, config::base_features, VNPU_GEN1_SCRATCHPAD_SIZE},
    {1, config::base_isa, config::base_features, VNPU_GEN1_SCRATCHPAD_SIZE},
    {2, config::base_isa, config::base_features, VNPU_GEN2_SCRATCHPAD_SIZE},
};

inline const Target& target_for(uint32_t generation) {
    for (const Target& target : targets) {
        if (target.generation == generation) {
            return target;
        }
    }
    throw BadRequest("this release cannot compile for gen " + std::to_string(generation));
}

}  // namespace vnpu::toolchain
