/* SPDX-License-Identifier: MIT */
/* Why a job failed, or why the control core halted. */
#ifndef VNPU_HW_FAULT_H
#define VNPU_HW_FAULT_H

#include "types.h"

/*
 * Causes may be added, so a reader must cope with one that it does not know. `detail` holds:
 *   ILLEGAL_INSTRUCTION, TRAP          the instruction, or its first operand
 *   BARRIER                            a thread that has exited: x | y << 16 | z << 32
 *   BAD_DESCRIPTOR, UNSUPPORTED        the field's offset; `address` is the descriptor's
 *   DIVISION_BY_ZERO                   likewise, of the divisor
 *   TOO_MUCH_WORK, BAD_INDEX           the work or the index; `address` is the descriptor's
 *   BAD_COMMAND                        a vnpu_command_error
 *   TIME_LIMIT                         the run time, in nanoseconds; see also `hung`
 */
#define VNPU_FOR_EACH_FAULT_CAUSE(X)                                    \
    X(NONE, 0, "no fault")                                              \
    X(UNMAPPED, 1, "page fault")                                        \
    X(PERMISSION, 2, "permission fault")                                \
    X(BAD_PAGE_TABLE, 3, "malformed page table")                        \
    X(DMA, 4, "DMA error")                                              \
    X(MISALIGNED, 5, "misaligned address")                              \
    X(ILLEGAL_INSTRUCTION, 6, "illegal instruction")                    \
    X(BREAKPOINT, 7, "breakpoint")                                      \
    X(TRAP, 8, "trap")                                                  \
    X(STACK_OVERFLOW, 9, "stack overflow")                              \
    X(BARRIER, 10, "barrier that some threads never reach")             \
    X(BAD_DESCRIPTOR, 11, "invalid tensor descriptor")                  \
    X(UNSUPPORTED, 12, "tensor feature that this generation lacks")     \
    X(TOO_MUCH_WORK, 13, "tensor instruction past the work limit")      \
    X(BAD_INDEX, 14, "index out of range")                              \
    X(BAD_COMMAND, 15, "invalid command")                               \
    X(TIME_LIMIT, 16, "run-time limit exceeded")                        \
    X(KILLED, 17, "stopped by the driver")                              \
    X(RESET, 18, "interrupted by a device reset") /* set by a driver */ \
    X(DEVICE_LOST, 19, "device lost")             /* set by a driver */ \
    X(BAD_STATE, 20, "invalid engine task or saved state")              \
    X(INJECTED, 21, "injected crash")                                   \
    X(DIVISION_BY_ZERO, 22, "integer division by zero")

#define VNPU_FAULT_ENUMERATOR(id, value, text) VNPU_FAULT_##id = (value),
enum vnpu_fault_cause { VNPU_FOR_EACH_FAULT_CAUSE(VNPU_FAULT_ENUMERATOR) };
#undef VNPU_FAULT_ENUMERATOR

static inline const char* vnpu_fault_cause_text(uint32_t cause) {
#define VNPU_FAULT_CASE(id, value, text) \
    case value:                          \
        return text;
    switch (cause) {
        VNPU_FOR_EACH_FAULT_CAUSE(VNPU_FAULT_CASE)
    default:
        return "unknown fault";
    }
#undef VNPU_FAULT_CASE
}

enum vnpu_fault_access {
    VNPU_ACCESS_NONE = 0,
    VNPU_ACCESS_READ = 1,
    VNPU_ACCESS_WRITE = 2,
    VNPU_ACCESS_EXECUTE = 3,
};

enum vnpu_fault_unit {
    VNPU_UNIT_FIRMWARE = 0, /* reading or running a command itself */
    VNPU_UNIT_TILE = 1,
    VNPU_UNIT_COPY = 2,
};

struct vnpu_fault {
    uint32_t cause;  /* vnpu_fault_cause */
    uint32_t access; /* vnpu_fault_access */
    uint32_t unit;   /* vnpu_fault_unit */
    uint32_t queue;  /* the one to blame; others of its address space get a copy of the record */
    uint64_t address;
    uint64_t detail;
    uint64_t command; /* the address of the command in progress */

    /* For VNPU_UNIT_TILE: where the thread was. */
    uint64_t entry;
    uint64_t pc;
    uint64_t return_address;
    uint32_t block[3];
    uint32_t thread[3];

    uint64_t hung; /* 1 if a TIME_LIMIT's run time is that since the job's last progress */
    uint64_t reserved[4];
};
VNPU_ASSERT_SIZE(struct vnpu_fault, 128);

#endif
