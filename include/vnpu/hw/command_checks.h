/* SPDX-License-Identifier: MIT */
/*
 * The limits on the commands that reach an engine. The firmware checks them to report an error, and
 * the engines again, as they trust no firmware. Each check returns a vnpu_command_error, or 0.
 */
#ifndef VNPU_HW_COMMAND_CHECKS_H
#define VNPU_HW_COMMAND_CHECKS_H

#include "commands.h"
#include "isa.h"
#include "page_table.h"

/* The product, or the largest uint64_t if it overflows. */
static inline uint64_t vnpu_volume(uint64_t width, uint32_t height, uint32_t depth) {
    uint64_t volume;

    return __builtin_mul_overflow(width, (uint64_t)height * depth, &volume) ? ~0ull : volume;
}

static inline uint32_t vnpu_check_dispatch(const struct vnpu_command_dispatch* dispatch,
                                           uint64_t scratchpad_size) {
    const uint64_t size = dispatch->header.size;
    const uint64_t threads =
        vnpu_volume(dispatch->block[0], dispatch->block[1], dispatch->block[2]);

    if (size < sizeof(*dispatch) || size > sizeof(*dispatch) + VNPU_TILE_MAX_ARGUMENTS) {
        return VNPU_COMMAND_ERROR_SIZE;
    }
    if (dispatch->reserved) {
        return VNPU_COMMAND_ERROR_RESERVED;
    }
    if (dispatch->entry % 4 || (dispatch->shared_size | dispatch->stack_size) % 16) {
        return VNPU_COMMAND_ERROR_ALIGNMENT;
    }
    if (threads == 0 || threads > VNPU_TILE_MAX_THREADS) {
        return VNPU_COMMAND_ERROR_BLOCK;
    }
    if (dispatch->shared_size + threads * dispatch->stack_size > scratchpad_size) {
        return VNPU_COMMAND_ERROR_SCRATCHPAD;
    }
    if (vnpu_volume(dispatch->grid[0], dispatch->grid[1], dispatch->grid[2]) >
        VNPU_MAX_GRID_BLOCKS) {
        return VNPU_COMMAND_ERROR_RANGE;
    }
    return 0;
}

static inline uint32_t vnpu_check_copy(const struct vnpu_command_copy* copy) {
    if (vnpu_volume(copy->width, copy->rows, copy->slices) >> VNPU_ADDRESS_BITS) {
        return VNPU_COMMAND_ERROR_RANGE;
    }
    return 0;
}

static inline uint32_t vnpu_check_fill(const struct vnpu_command_fill* fill) {
    return fill->size >> VNPU_ADDRESS_BITS ? VNPU_COMMAND_ERROR_RANGE : 0;
}

#endif
