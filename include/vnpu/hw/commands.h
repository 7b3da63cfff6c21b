/* SPDX-License-Identifier: MIT */
/*
 * The commands of a job, which the firmware reads through the job's own address space. They run in
 * order, and each one's writes are visible to the next.
 *
 * A command's address and size are multiples of 8. Reserved fields are zero.
 */
#ifndef VNPU_HW_COMMANDS_H
#define VNPU_HW_COMMANDS_H

#include "types.h"

enum vnpu_command_type {
    /* 0 is invalid, so that running into zeroed memory faults. */
    VNPU_COMMAND_NOP = 1, /* a header; the rest of its size is skipped unread */
    VNPU_COMMAND_DISPATCH = 2,
    VNPU_COMMAND_COPY = 3,
    VNPU_COMMAND_FILL = 4,
    VNPU_COMMAND_WRITE = 5,
    VNPU_COMMAND_TIMESTAMP = 6,
    VNPU_COMMAND_SET_CONSTANTS = 7,
    VNPU_COMMAND_CALL = 8,
    /* A header alone. Needed after changing code that has run, unless it was unmapped since. */
    VNPU_COMMAND_INVALIDATE_CODE = 9,
    VNPU_COMMAND_TRACE = 10,
};

struct vnpu_command_header {
    uint16_t type;
    uint16_t reserved;
    uint32_t size; /* with the header and any trailing data */
};

#define VNPU_MAX_GRID_BLOCKS (1ull << 48)

/*
 * Runs a kernel. Its arguments follow the structure, VNPU_TILE_MAX_ARGUMENTS bytes at most. A block
 * has 1 to VNPU_TILE_MAX_THREADS threads, and shared_size + threads * stack_size must fit the
 * scratchpad. An empty grid does nothing.
 */
struct vnpu_command_dispatch {
    struct vnpu_command_header header;
    uint64_t entry;
    uint64_t indirect; /* if not 0, the address of three uint32_t that replace `grid` */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t offset[3];
    uint32_t shared_size; /* a multiple of 16 */
    uint32_t stack_size;  /* of each thread; a multiple of 16 */
    uint32_t reserved;
    uint64_t code_object; /* the address of a vnpu_code_object, or 0; only a debugger reads it */
};
VNPU_ASSERT_SIZE(struct vnpu_command_dispatch, 80);

/* Gives a debugger a kernel's symbols. The ELF file, as it was before loading, follows. */
struct vnpu_code_object {
    uint64_t base; /* the address at which the file's first segment was loaded */
    uint64_t size; /* of the file */
};

/*
 * Copies slices of rows of `width` bytes, under 2^48 bytes in all. Each pitch is the distance
 * between rows, then between slices. Overlapping sides give unspecified contents.
 */
struct vnpu_command_copy {
    struct vnpu_command_header header;
    uint64_t destination;
    uint64_t source;
    uint64_t width;
    uint32_t rows;
    uint32_t slices;
    uint64_t destination_pitch[2];
    uint64_t source_pitch[2];
};
VNPU_ASSERT_SIZE(struct vnpu_command_copy, 72);

/* Repeats the 8 bytes of `pattern` from `destination` on, at any alignment and to any size. */
struct vnpu_command_fill {
    struct vnpu_command_header header;
    uint64_t destination;
    uint64_t size;
    uint64_t pattern;
};
VNPU_ASSERT_SIZE(struct vnpu_command_fill, 32);

/* Stores `value` in one piece. `address` is a multiple of 8. */
struct vnpu_command_write {
    struct vnpu_command_header header;
    uint64_t address;
    uint64_t value;
};
VNPU_ASSERT_SIZE(struct vnpu_command_write, 24);

/* Stores VNPU_REG_TIME in the same way. */
struct vnpu_command_timestamp {
    struct vnpu_command_header header;
    uint64_t address;
};
VNPU_ASSERT_SIZE(struct vnpu_command_timestamp, 16);

/*
 * Sets `length` bytes of the queue's push constants, which start as zeros and last from job to job.
 * The bytes follow the structure, padded to a multiple of 8.
 */
struct vnpu_command_set_constants {
    struct vnpu_command_header header;
    uint32_t offset;
    uint32_t length;
};
VNPU_ASSERT_SIZE(struct vnpu_command_set_constants, 16);

#define VNPU_MAX_CALL_DEPTH 7

/* Runs the commands at `address`, then goes on. */
struct vnpu_command_call {
    struct vnpu_command_header header;
    uint64_t address;
    uint64_t size;
};
VNPU_ASSERT_SIZE(struct vnpu_command_call, 24);

/*
 * Records the rest of the job in a buffer (trace.h). `address` is a multiple of 8, and `size` is at
 * least that of a vnpu_job_trace.
 */
struct vnpu_command_trace {
    struct vnpu_command_header header;
    uint64_t address;
    uint64_t size;
};
VNPU_ASSERT_SIZE(struct vnpu_command_trace, 24);

/* The detail of VNPU_FAULT_BAD_COMMAND. */
enum vnpu_command_error {
    VNPU_COMMAND_ERROR_TYPE = 1,
    VNPU_COMMAND_ERROR_SIZE = 2, /* wrong for its type, or past the end of its list */
    VNPU_COMMAND_ERROR_RESERVED = 3,
    VNPU_COMMAND_ERROR_ALIGNMENT = 4,
    VNPU_COMMAND_ERROR_RANGE = 5, /* a grid, copy, fill, list or constants out of bounds */
    VNPU_COMMAND_ERROR_BLOCK = 6,
    VNPU_COMMAND_ERROR_SCRATCHPAD = 7,
    VNPU_COMMAND_ERROR_CALL_DEPTH = 8,
};

#endif
