/* SPDX-License-Identifier: MIT */
/*
 * Tracing: what this process's calls did, in the driver, the firmware and each tile, on one clock.
 * Nothing is recorded while there is no subscriber.
 */
#ifndef VNPU_RUNTIME_TRACE_H
#define VNPU_RUNTIME_TRACE_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_trace_subscription_handle* vnpu_trace_subscription;

/* Each is a bit, so that they make a mask. Ignore a kind that you do not know. */
typedef enum vnpu_trace_kind {
    VNPU_TRACE_CALL = 1 << 0,   /* an API call; its parent is the call or range around it */
    VNPU_TRACE_RANGE = 1 << 1,  /* from vnpu_trace_begin; likewise */
    VNPU_TRACE_QUEUED = 1 << 2, /* a call's job, until the driver passes it to the firmware */
    VNPU_TRACE_JOB = 1 << 3,    /* that job in the firmware; its parent is the QUEUED record */
    VNPU_TRACE_KERNEL = 1 << 4, /* one launch of a job */
    VNPU_TRACE_COPY = 1 << 5,   /* one copy or fill of a job */
    VNPU_TRACE_TILE = 1 << 6,   /* one tile's share of a launch */
    VNPU_TRACE_KIND_MAX_ENUM = 0x7fffffff
} vnpu_trace_kind;

/* A field that does not apply to the kind is zero, or "". */
typedef struct vnpu_trace_record {
    uint32_t struct_size;
    vnpu_trace_kind kind;
    uint64_t id;        /* unique in the process, and never 0 */
    uint64_t parent_id; /* what caused it, or 0; a call or range may arrive after its children */
    const char* name;   /* of the function, range or kernel; or "queued", "job", "copy", "fill" */
    const char* label;  /* the innermost range in which a kernel or copy was queued or recorded */
    uint64_t start_ns;  /* CLOCK_MONOTONIC; the device's times are converted to it */
    uint64_t end_ns;
    uint32_t thread;    /* of a call or range: its gettid() */
    vnpu_status status; /* of a call or job */

    vnpu_device device; /* from QUEUED on */
    vnpu_stream stream; /* likewise; it may have been destroyed since */
    uint64_t lost;      /* of a job: its kernels and copies past the 65,536 that get a record */

    /* The rest is measured by the device, and durations are on its clock. */
    uint64_t active_ns;    /* how long a kernel or copy held its engine, or a tile was busy */
    uint64_t tile_busy_ns; /* of a kernel: its tiles' active_ns, summed */
    uint64_t blocks;
    uint64_t instructions; /* RISC-V instructions */
    uint64_t operations;   /* of tensor instructions; a multiply-add is two */
    uint64_t bytes;        /* that tensor instructions read and wrote, or that a copy moved */
    uint32_t preemptions;  /* of a kernel or copy */
    uint32_t tile;         /* a tile's index */
} vnpu_trace_record;

/*
 * Runs on one thread of the runtime, about five times a second. The records and their strings last
 * until it returns. Calls that it makes are not traced; they must not wait for the device, and
 * cannot subscribe, unsubscribe or flush.
 */
typedef void (*vnpu_trace_callback)(const vnpu_trace_record* const* records, size_t count,
                                    void* user_data);

typedef struct vnpu_trace_desc {
    uint32_t struct_size;
    uint32_t kinds; /* a mask of vnpu_trace_kind; 0 for all */
    vnpu_trace_callback callback;
    void* user_data;
} vnpu_trace_desc;

/* There can be any number of subscribers. Unsubscribe before the process exits. */
VNPU_API vnpu_status vnpu_trace_subscribe(const vnpu_trace_desc* desc,
                                          vnpu_trace_subscription* subscription);

/* Flushes. Once it returns, the callback is neither running nor called again. */
VNPU_API vnpu_status vnpu_trace_unsubscribe(vnpu_trace_subscription subscription);

/* Delivers the calls that have returned and the jobs that are complete. It waits for no job. */
VNPU_API vnpu_status vnpu_trace_flush(void);

/* Whether there is a subscriber, and so whether it is worth making up a range's name. */
VNPU_API bool vnpu_trace_is_active(void);

/*
 * Opens a VNPU_TRACE_RANGE on this thread or, for a library on top of this one, a VNPU_TRACE_CALL.
 * The name is copied. `*id` is 0 if nothing is being traced.
 */
VNPU_API vnpu_status vnpu_trace_begin(vnpu_trace_kind kind, const char* name, uint64_t* id);

/* Closes this thread's innermost one, whose record gets `status`. An `id` of 0 does nothing. */
VNPU_API vnpu_status vnpu_trace_end(uint64_t id, vnpu_status status);

VNPU_END_DECLS

#endif
