/* SPDX-License-Identifier: MIT */
/*
 * A stream runs its work in order, each piece finishing before the next starts. Different streams
 * are unordered, except by events, semaphores and barriers.
 *
 * A recording stream (see command_list.h) takes the same launches, copies, fills, constants,
 * timestamps and pool allocations, but no events, semaphores, barriers, callbacks or waits.
 */
#ifndef VNPU_RUNTIME_STREAM_H
#define VNPU_RUNTIME_STREAM_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef enum vnpu_stream_priority {
    VNPU_STREAM_PRIORITY_LOW = -1,
    VNPU_STREAM_PRIORITY_NORMAL = 0,
    VNPU_STREAM_PRIORITY_HIGH = 1, /* needs CAP_SYS_NICE */
    VNPU_STREAM_PRIORITY_MAX_ENUM = 0x7fffffff
} vnpu_stream_priority;

typedef struct vnpu_stream_desc {
    uint32_t struct_size;
    vnpu_stream_priority priority;
} vnpu_stream_desc;

/* `status` is that of the work before it; on failure vnpu_get_last_error() has the cause. */
typedef void (*vnpu_stream_callback)(vnpu_status status, void* user_data);

/* Neither function may call the runtime, except for vnpu_set_last_error. */
typedef struct vnpu_stream_check {
    uint32_t struct_size;
    uint32_t reserved;
    /*
     * VNPU_SUCCESS, a failure from vnpu_set_last_error, or VNPU_NOT_READY to be asked again by the
     * next wait.
     */
    vnpu_status (*verdict)(void* user_data);
    void (*release)(void* user_data); /* optional; called once, unless adding the check fails */
    void* user_data;
} vnpu_stream_check;

VNPU_API vnpu_status vnpu_stream_create(vnpu_context context, const vnpu_stream_desc* desc,
                                        vnpu_stream* stream);
/* Waits for its work first, but cancels what is stalled (see semaphore.h). */
VNPU_API vnpu_status vnpu_stream_destroy(vnpu_stream stream);

VNPU_API vnpu_status vnpu_stream_get_context(vnpu_stream stream, vnpu_context* context);
VNPU_API vnpu_status vnpu_stream_get_priority(vnpu_stream stream, vnpu_stream_priority* priority);
VNPU_API vnpu_status vnpu_stream_is_recording(vnpu_stream stream, bool* recording);

/* These three return VNPU_NOT_READY while work remains, or the failure of that work. */
VNPU_API vnpu_status vnpu_stream_query(vnpu_stream stream);
VNPU_API vnpu_status vnpu_stream_synchronize_for(vnpu_stream stream, uint64_t timeout_ns);
VNPU_API vnpu_status vnpu_stream_synchronize(vnpu_stream stream);

/*
 * Later work waits for the event's latest recording; the caller does not. The event may be of any
 * context or device. If its work fails, waits for this stream report that failure from then on.
 */
VNPU_API vnpu_status vnpu_stream_wait_event(vnpu_stream stream, vnpu_event event);

/* Later work on each of the streams waits for the work so far on all of them. */
VNPU_API vnpu_status vnpu_stream_barrier(const vnpu_stream* streams, uint32_t count);

/*
 * Calls `callback` once, on a thread of the runtime, after the work so far. Later work waits for
 * it to return. It may queue work, but a call that would wait gets VNPU_ERROR_INVALID_STATE.
 */
VNPU_API vnpu_status vnpu_stream_add_callback(vnpu_stream stream, vnpu_stream_callback callback,
                                              void* user_data);

/*
 * Lets the work so far fail without ending its context, as when a kernel notes bad data in memory.
 * The first wait, query, download or callback that finds that work complete asks for the verdict on
 * its own thread, and returns a failure as its own. Later work is neither held nor affected.
 */
VNPU_API vnpu_status vnpu_stream_add_check(vnpu_stream stream, const vnpu_stream_check* check);

/* Sets push constants, which later kernels on the stream read, those in command lists too. */
VNPU_API vnpu_status vnpu_stream_set_constants(vnpu_stream stream, size_t offset, const void* data,
                                               size_t size);

/* Stores the device's time in nanoseconds, in memory of the stream's context. */
VNPU_API vnpu_status vnpu_stream_write_timestamp(vnpu_stream stream, uint64_t* destination);

VNPU_END_DECLS

#endif
