/* SPDX-License-Identifier: MIT */
/*
 * The device as its firmware sees it. The control core has no trap handlers: it sleeps in wfi until
 * an event is pending, and any exception halts it.
 */
#ifndef VNPU_HW_CONTROL_CORE_H
#define VNPU_HW_CONTROL_CORE_H

#include "commands.h"
#include "fault.h"
#include "registers.h"
#include "trace.h"
#include "types.h"

#define VNPU_SRAM_BASE     0x10000000ull
#define VNPU_SRAM_SIZE     0x400000ull
#define VNPU_LOCAL_BASE    0x20000000ull /* local registers: 64-bit accesses only */
#define VNPU_LOCAL_SIZE    0x10000ull
#define VNPU_SPACE0_WINDOW 0x0001000000000000ull /* add an address in space 0 */

#define VNPU_LOCAL_EVENTS          0x000 /* reading returns and clears the vnpu_event bits */
#define VNPU_LOCAL_TIMER           0x008 /* the time at which to raise VNPU_EVENT_TIMER, once */
#define VNPU_LOCAL_INTERRUPT       0x010 /* write a vnpu_interrupt to send it to the host */
#define VNPU_LOCAL_READY           0x018 /* write 1 to enter VNPU_CORE_READY */
#define VNPU_LOCAL_SCRATCHPAD_SIZE 0x020
#define VNPU_LOCAL_TEMPERATURE     0x028
#define VNPU_LOCAL_CLOCK_PERCENT   0x030 /* 1 to 100 */
#define VNPU_LOCAL_INVALIDATE_CODE 0x038 /* write 1: tiles decode anew from the next task on */

enum vnpu_event {
    VNPU_EVENT_MAILBOX = 1 << 0,
    VNPU_EVENT_DOORBELL = 1 << 1,
    VNPU_EVENT_TIMER = 1 << 2,
    VNPU_EVENT_THERMAL = 1 << 3, /* the temperature jumped */
    VNPU_EVENT_COMPUTE = 1 << 4, /* the engine is no longer busy */
    VNPU_EVENT_COPY = 1 << 5,
};

/* Each read takes one rung doorbell, as queue << 32 | value, or gives VNPU_NO_DOORBELL. */
#define VNPU_LOCAL_NEXT_DOORBELL 0x040
#define VNPU_NO_DOORBELL         (~0ull)

#define VNPU_LOCAL_SEND_REPLY    0x048 /* write 1; also interrupts the host */
#define VNPU_LOCAL_REQUEST(word) (0x800 + 8 * (word))
#define VNPU_LOCAL_REPLY(word)   (0x900 + 8 * (word))

/*
 * Writing the SRAM address of a vnpu_transfer to FETCH or STORE moves bytes between SRAM and a
 * job's address space before the write completes. Eight aligned bytes are stored in one piece.
 */
#define VNPU_LOCAL_FETCH  0x050
#define VNPU_LOCAL_STORE  0x058
#define VNPU_MAX_TRANSFER 0x4000

struct vnpu_transfer {
    uint64_t address; /* after a fault, the address that faulted */
    uint64_t sram;
    uint32_t size;
    uint32_t space;
    uint64_t cause; /* out: vnpu_fault_cause */
};
VNPU_ASSERT_SIZE(struct vnpu_transfer, 32);

enum vnpu_engine { VNPU_ENGINE_COMPUTE = 0, VNPU_ENGINE_COPY = 1, VNPU_ENGINE_COUNT };

/* Write the SRAM address of a vnpu_engine_task to START, unless the engine is busy. */
#define VNPU_LOCAL_ENGINE_START(engine) (0x100 + 0x40 * (engine))
#define VNPU_LOCAL_ENGINE_STOP(engine)  (0x108 + 0x40 * (engine)) /* a vnpu_engine_stop */
#define VNPU_LOCAL_ENGINE_STATE(engine) (0x110 + 0x40 * (engine)) /* a vnpu_engine_state */

/*
 * Each read covers the task's time since the one before. It has VNPU_STALL_PROGRESS set if bytes
 * were moved, a block ended, or a block reached memory that was new to it. The other bits are the
 * nanoseconds that the average busy tile has worked since then, less those in which it was held up.
 */
#define VNPU_LOCAL_ENGINE_STALL(engine) (0x118 + 0x40 * (engine))
#define VNPU_STALL_PROGRESS             (1ull << 63)

/* A later request can only raise the urgency. A task may still finish or fault instead. */
enum vnpu_engine_stop {
    VNPU_STOP_NONE = 0,
    VNPU_STOP_DRAIN = 1, /* pause once the running blocks end */
    VNPU_STOP_SAVE = 2,  /* pause at the next instruction, saving registers and scratchpad */
    VNPU_STOP_ABORT = 3, /* drop the task, noting in its fault record where it was */
};

enum vnpu_engine_state {
    VNPU_ENGINE_DONE = 0,
    VNPU_ENGINE_BUSY = 1,
    VNPU_ENGINE_PAUSED = 2, /* start the same task again to go on */
    VNPU_ENGINE_FAULTED = 3,
    VNPU_ENGINE_ABORTED = 4,
};

/* The start of a save area is left to the firmware. */
#define VNPU_SAVE_AREA_FIRMWARE_SIZE 0x2000

/*
 * An engine adds to this each time that it stops. Zero `command` before a task's first run; its
 * size and type are left to the firmware.
 */
struct vnpu_engine_trace {
    struct vnpu_command_trace_record command;
    struct vnpu_tile_trace tiles[VNPU_MAX_TILES];
};

/* The engine copies the task and its command when it starts, and writes back when it stops. */
struct vnpu_engine_task {
    uint64_t command;      /* in SRAM: a dispatch with its grid resolved, a copy or a fill */
    uint64_t constants;    /* in SRAM: the push constants */
    uint64_t save_address; /* in space 0 */
    uint64_t space;
    uint64_t progress;    /* in and out: blocks begun or bytes moved; 0 at first */
    uint64_t saved_tiles; /* in and out: a bit for each tile with a saved block; 0 at first */
    uint64_t stop_time;   /* out */
    uint64_t trace;       /* in SRAM: a vnpu_engine_trace, or 0 */
    /* In and out: the fault, or else where a block was last saved or aborted. */
    struct vnpu_fault fault;
};
VNPU_ASSERT_SIZE(struct vnpu_engine_task, 192);

#endif
