/* SPDX-License-Identifier: MIT */
/*
 * A timeline semaphore is a number that only rises. Streams and the host signal values and wait for
 * them, in either order. The number rises to the highest value signalled, but stays below a signal
 * that is still queued. So a wait for a value also waits for the signals of lower ones.
 *
 * A semaphore fails when the work before a queued signal fails, or by vnpu_semaphore_fail. Every
 * value that it had not reached then reports that failure, and later signals are refused with it.
 *
 * Work is stalled while it waits, however indirectly, for a signal that is yet to be given or
 * queued. No call that destroys, frees, unregisters or unloads waits for stalled work.
 */
#ifndef VNPU_RUNTIME_SEMAPHORE_H
#define VNPU_RUNTIME_SEMAPHORE_H

#include <vnpu/runtime/stream.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_semaphore_handle* vnpu_semaphore;

typedef struct vnpu_semaphore_desc {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t initial_value;
} vnpu_semaphore_desc;

/* The context owns the handle. Streams of any context or device can use it. */
VNPU_API vnpu_status vnpu_semaphore_create(vnpu_context context, const vnpu_semaphore_desc* desc,
                                           vnpu_semaphore* semaphore);

/*
 * Does not wait. Queued signals still take effect, and the values that they cannot reach fail with
 * VNPU_ERROR_CANCELLED.
 */
VNPU_API vnpu_status vnpu_semaphore_destroy(vnpu_semaphore semaphore);

/* Gives the semaphore's failure instead, if it has one. */
VNPU_API vnpu_status vnpu_semaphore_get_value(vnpu_semaphore semaphore, uint64_t* value);

/* `value` must be above the semaphore's, and not that of a queued signal. */
VNPU_API vnpu_status vnpu_semaphore_signal(vnpu_semaphore semaphore, uint64_t value);

/* `status` is any error, and `message` may be null. A semaphore keeps its first failure. */
VNPU_API vnpu_status vnpu_semaphore_fail(vnpu_semaphore semaphore, vnpu_status status,
                                         const char* message);

/* VNPU_NOT_READY at the time-out, which may be 0 or VNPU_WAIT_FOREVER. */
VNPU_API vnpu_status vnpu_semaphore_wait(vnpu_semaphore semaphore, uint64_t value,
                                         uint64_t timeout_ns);

/*
 * Calls `callback` once `value` is reached or has failed, which may be after the semaphore is
 * destroyed. No work waits for it. A semaphore's callbacks run one at a time, the lowest value
 * first, under the rules of vnpu_stream_add_callback.
 */
VNPU_API vnpu_status vnpu_semaphore_add_callback(vnpu_semaphore semaphore, uint64_t value,
                                                 vnpu_stream_callback callback, void* user_data);

/* Signals `value` after the work so far, at the cost of no job. It is checked like the host's. */
VNPU_API vnpu_status vnpu_stream_signal_semaphore(vnpu_stream stream, vnpu_semaphore semaphore,
                                                  uint64_t value);

/*
 * Later work waits for `value`, for as long as it takes; the caller does not. If the value fails,
 * work that the driver does not have yet is cancelled, and the stream reports that failure from
 * then on.
 */
VNPU_API vnpu_status vnpu_stream_wait_semaphore(vnpu_stream stream, vnpu_semaphore semaphore,
                                                uint64_t value);

/* An event of the semaphore's context that marks `value`, such as for vnpu_event_get_poll_fd. */
VNPU_API vnpu_status vnpu_semaphore_create_event(vnpu_semaphore semaphore, uint64_t value,
                                                 vnpu_event* event);

VNPU_END_DECLS

#endif
