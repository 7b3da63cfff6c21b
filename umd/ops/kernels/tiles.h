// SPDX-License-Identifier: MIT
// Walking a block's tiles.
#pragma once

#include <vnpu/kernel/kernel.h>

#include "ops/kernels/programs.h"

namespace vnpu::ops {

// Straight-line code: a loop would run twice as many instructions.
template <typename Program>
[[gnu::always_inline]] inline void copy_program(Program& to, const Program& from) {
    using Word [[gnu::may_alias]] = uint64_t;
    static_assert(sizeof(Program) % sizeof(Word) == 0);
#pragma clang loop unroll(full)
    for (unsigned i = 0; i < sizeof(Program) / sizeof(Word); ++i) {
        reinterpret_cast<volatile Word*>(&to)[i] = reinterpret_cast<const Word*>(&from)[i];
    }
}

inline void patch_program(void* program, const Tiling& tiling, uint64_t tile) {
    using Wide [[gnu::may_alias]] = uint64_t;
    using Narrow [[gnu::may_alias]] = uint32_t;

    const Patch* patch = tiling.patches;
    for (const Tiling::Loop* loop = tiling.loops; tile != 0; ++loop) {
        const uint64_t index = tile % loop->count;
        tile /= loop->count;
        for (const Patch* end = patch + loop->patch_count; patch != end; ++patch) {
            void* field = static_cast<char*>(program) + patch->offset;
            if (patch->kind == Patch::advance_64) {
                *static_cast<Wide*>(field) += patch->value * index;
            } else if (patch->kind == Patch::advance_32) {
                *static_cast<Narrow*>(field) += patch->value * index;
            } else if (index + 1 == loop->count) {
                *static_cast<Narrow*>(field) = patch->value;
            }
        }
    }
}

// Gives `body` its own copy of the program for each tile of this block.
template <typename Program, typename Body>
[[gnu::always_inline]] inline void for_each_tile(const Tiled<Program>& tiled, Body body) {
    const uint64_t count = tiled.tiling.tiles_per_block;
    const uint64_t first = kernel::block_index().x * count;
    for (uint64_t tile = first; tile != first + count; ++tile) {
        Program program;
        copy_program(program, tiled.program);
        patch_program(&program, tiled.tiling, tile);
        body(program);
    }
}

template <vnpu_tensor_op operation, typename Descriptor>
[[gnu::always_inline]] inline void issue_tiles(const Tiled<Descriptor>& tiled) {
    if (tiled.tiling.loop_count == 0) {
        kernel::issue<operation>(tiled.program);
    } else {
        for_each_tile(tiled, [](const Descriptor& tile) { kernel::issue<operation>(tile); });
    }
}

}  // namespace vnpu::ops
