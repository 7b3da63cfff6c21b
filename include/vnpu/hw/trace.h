/* SPDX-License-Identifier: MIT */
/* What VNPU_COMMAND_TRACE has the firmware store. Times are those of VNPU_REG_TIME. */
#ifndef VNPU_HW_TRACE_H
#define VNPU_HW_TRACE_H

#include "types.h"

/* Starts the buffer, and is stored again after each record and at the end of the job. */
struct vnpu_job_trace {
    uint64_t size;       /* of the records that follow */
    uint64_t lost;       /* records from the first that did not fit */
    uint64_t host_time;  /* vnpu_fw_job.host_time */
    uint64_t start_time; /* when the firmware ran the trace command */
    uint64_t end_time;   /* 0 unless the job ran to its end */
    uint64_t reserved[3];
};
VNPU_ASSERT_SIZE(struct vnpu_job_trace, 64);

/* One dispatch, copy or fill that finished. A vnpu_tile_trace follows for tiles 0 to tiles - 1. */
struct vnpu_command_trace_record {
    uint32_t size; /* with the tiles; a later version adds to it only when asked */
    uint32_t type; /* vnpu_command_type */
    uint32_t tiles;
    uint32_t runs; /* 1, and 1 more for each preemption */
    uint64_t start_time;
    uint64_t end_time;
    uint64_t engine_ns; /* for how long it held the engine */
    uint64_t progress;  /* blocks run or bytes moved */
};
VNPU_ASSERT_SIZE(struct vnpu_command_trace_record, 48);

/* A tile's share of a dispatch, and of the counters. All zero if it got no block. */
struct vnpu_tile_trace {
    uint64_t start_time;
    uint64_t end_time;
    uint64_t busy_ns;
    uint64_t blocks;
    uint64_t instructions;
    uint64_t tensor_operations;
    uint64_t tensor_bytes;
};
VNPU_ASSERT_SIZE(struct vnpu_tile_trace, 56);

#endif
