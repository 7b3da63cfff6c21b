/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM vnpu

#if !defined(VNPU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define VNPU_TRACE_H

#include <linux/tracepoint.h>

#include <drm/drm_file.h>

#include "vnpu_client.h"
#include "vnpu_job.h"
#include "vnpu_queue.h"

/* A job is named by the device's minor number, fdinfo's client id, a queue id and its number. */
DECLARE_EVENT_CLASS(vnpu_job,
		    TP_PROTO(const struct vnpu_queue *queue, const struct vnpu_job *job),
		    TP_ARGS(queue, job),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, job)
				     __field(u64, commands)
				     __field(u64, size)
				     __field(u32, device)
				     __field(u32, queue)),
		    TP_fast_assign(__entry->client = queue->client->id;
				   __entry->job = job->fence.seqno;
				   __entry->commands = job->entry.commands;
				   __entry->size = job->entry.size;
				   __entry->device = queue->vdev->drm.accel->index;
				   __entry->queue = queue->id;),
		    TP_printk("device=%u client=%llu queue=%u job=%llu commands=%#llx size=%llu",
			      __entry->device, __entry->client, __entry->queue, __entry->job,
			      __entry->commands, __entry->size));

DEFINE_EVENT(vnpu_job, vnpu_job_submit,
	     TP_PROTO(const struct vnpu_queue *queue, const struct vnpu_job *job),
	     TP_ARGS(queue, job));

DEFINE_EVENT(vnpu_job, vnpu_job_run,
	     TP_PROTO(const struct vnpu_queue *queue, const struct vnpu_job *job),
	     TP_ARGS(queue, job));

TRACE_EVENT(vnpu_job_done,
	    TP_PROTO(const struct vnpu_queue *queue, u64 job, int error),
	    TP_ARGS(queue, job, error),
	    TP_STRUCT__entry(__field(u64, client)
			     __field(u64, job)
			     __field(u32, device)
			     __field(u32, queue)
			     __field(int, error)),
	    TP_fast_assign(__entry->client = queue->client->id;
			   __entry->job = job;
			   __entry->device = queue->vdev->drm.accel->index;
			   __entry->queue = queue->id;
			   __entry->error = error;),
	    TP_printk("device=%u client=%llu queue=%u job=%llu error=%d", __entry->device,
		      __entry->client, __entry->queue, __entry->job, __entry->error));

TRACE_EVENT(vnpu_fault,
	    TP_PROTO(const struct vnpu_queue *queue, const struct vnpu_fault *fault),
	    TP_ARGS(queue, fault),
	    TP_STRUCT__entry(__field(u64, client)
			     __field(u64, address)
			     __field(u64, pc)
			     __field(u32, device)
			     __field(u32, cause)),
	    TP_fast_assign(__entry->client = queue->client->id;
			   __entry->address = fault->address;
			   __entry->pc = fault->pc;
			   __entry->device = queue->vdev->drm.accel->index;
			   __entry->cause = fault->cause;),
	    TP_printk("device=%u client=%llu cause=%u address=%#llx pc=%#llx", __entry->device,
		      __entry->client, __entry->cause, __entry->address, __entry->pc));

TRACE_EVENT(vnpu_reset,
	    TP_PROTO(const struct vnpu_device *vdev, const char *reason),
	    TP_ARGS(vdev, reason),
	    TP_STRUCT__entry(__field(u32, device)
			     __string(reason, reason)),
	    TP_fast_assign(__entry->device = vdev->drm.accel->index;
			   __assign_str(reason);),
	    TP_printk("device=%u reason=%s", __entry->device, __get_str(reason)));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE vnpu_trace
#include <trace/define_trace.h>
