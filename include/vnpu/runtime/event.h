/* SPDX-License-Identifier: MIT */
/* An event marks a point in a stream. One that was never recorded counts as complete. */
#ifndef VNPU_RUNTIME_EVENT_H
#define VNPU_RUNTIME_EVENT_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

#define VNPU_EVENT_TIMING (1u << 0) /* take a device timestamp, at the cost of one job */

VNPU_API vnpu_status vnpu_event_create(vnpu_context context, uint32_t flags, vnpu_event* event);
VNPU_API vnpu_status vnpu_event_destroy(vnpu_event event);

/* Marks the work so far on a stream of the event's context. Waits queued earlier are unaffected. */
VNPU_API vnpu_status vnpu_event_record(vnpu_event event, vnpu_stream stream);

/* These three return VNPU_NOT_READY while work remains, or the failure of that work. */
VNPU_API vnpu_status vnpu_event_query(vnpu_event event);
VNPU_API vnpu_status vnpu_event_synchronize_for(vnpu_event event, uint64_t timeout_ns);
VNPU_API vnpu_status vnpu_event_synchronize(vnpu_event event);

/* For complete events with VNPU_EVENT_TIMING. */
VNPU_API vnpu_status vnpu_event_get_timestamp(vnpu_event event, uint64_t* device_ns);
VNPU_API vnpu_status vnpu_event_get_elapsed(vnpu_event start, vnpu_event end, int64_t* elapsed_ns);

/*
 * A new descriptor for poll() or epoll, readable once the latest recording has completed or failed.
 * vnpu_event_query tells which. The caller closes it.
 */
VNPU_API vnpu_status vnpu_event_get_poll_fd(vnpu_event event, int* fd);

/*
 * The latest recording as a sync_file, for another process or driver. The caller closes it. Waits
 * for host callbacks and signals that come before the event, and fails if the work already has.
 */
VNPU_API vnpu_status vnpu_event_export(vnpu_event event, int* fd);

/* An event that completes, or fails, with a sync_file. The caller keeps `fd`. */
VNPU_API vnpu_status vnpu_event_import(vnpu_context context, int fd, vnpu_event* event);

VNPU_END_DECLS

#endif
