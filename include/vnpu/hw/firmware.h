/* SPDX-License-Identifier: MIT */
/*
 * The protocol between a driver and the firmware: the image file, booting, requests and queues.
 * Every address here is in address space 0, which belongs to the firmware, and is a multiple of 8.
 * A fault in that space halts the control core. Reserved fields are zero.
 */
#ifndef VNPU_HW_FIRMWARE_H
#define VNPU_HW_FIRMWARE_H

#include "fault.h"
#include "registers.h"
#include "types.h"

#define VNPU_FW_PROTOCOL_VERSION VNPU_VERSION(1, 1)

#define VNPU_FW_FILE_NAME   "vnpu/vnpu.bin"
#define VNPU_FW_IMAGE_MAGIC 0x0057465f55504e56ull /* "VNPU_FW" */

/* Starts the file. The rest, from header_size on, is the payload for VNPU_REG_BOOT_ADDRESS. */
struct vnpu_fw_image_header {
    uint64_t magic;
    uint32_t checksum; /* CRC-32, as in zlib, of the whole file after this field */
    uint32_t header_size;
    uint32_t payload_size;
    uint32_t protocol_version;
    char version[40]; /* for people; padded with zeros */
};
VNPU_ASSERT_SIZE(struct vnpu_fw_image_header, 64);

/*
 * VNPU_REG_BOOT_ARGUMENT points to this. The firmware ignores the later fields of a longer one, and
 * halts if the size is below 24 or above a page.
 */
struct vnpu_fw_boot_arguments {
    uint32_t size;          /* of this structure */
    uint32_t time_slice_us; /* 0 for the default */
    uint64_t log_address;   /* a vnpu_fw_log, or 0 for none */
    uint64_t log_capacity;  /* bytes of text after it; a power of two */
};
VNPU_ASSERT_SIZE(struct vnpu_fw_boot_arguments, 24);

/* Lines of text follow, in a ring. The firmware appends, so a log can outlive a reset. */
struct vnpu_fw_log {
    uint64_t written; /* bytes ever; the next goes to written % log_capacity */
};

/* The firmware lowers the clock above this, in thousandths of a degree. */
#define VNPU_FW_THROTTLE_TEMPERATURE 90000

enum vnpu_fw_request_type {
    /* The heartbeat: answered from the main loop, with no other effect. */
    VNPU_FW_PING = 1,
    VNPU_FW_CREATE_QUEUE = 2,
    /*
     * Answered once no engine runs the queue's work; then its memory may be freed. Unfinished jobs
     * are left unreported, and the other queues of its address space go on.
     */
    VNPU_FW_DESTROY_QUEUE = 3,
    /*
     * Fails the queue, and so its address space, with VNPU_FAULT_KILLED. Answered once that queue
     * has stopped and its status page says so.
     */
    VNPU_FW_KILL_QUEUE = 4,
    /*
     * Like DESTROY_QUEUE, but preempts the queue and keeps its progress and push constants in its
     * save area, from which VNPU_FW_QUEUE_RESUME goes on, after a reset too.
     */
    VNPU_FW_SUSPEND_QUEUE = 5,
};

enum vnpu_fw_status {
    VNPU_FW_OK = 0,
    VNPU_FW_UNKNOWN_REQUEST = 1,
    VNPU_FW_INVALID_ARGUMENT = 2,
    VNPU_FW_NO_SUCH_QUEUE = 3,
    VNPU_FW_QUEUE_EXISTS = 4,
};

/* Starts each request and reply. A reply repeats `type` and `id`, and is this header alone. */
struct vnpu_fw_message {
    uint32_t type;
    uint32_t id;
    uint32_t size;   /* with this header */
    uint32_t status; /* vnpu_fw_status; 0 in a request */
};
VNPU_ASSERT_SIZE(struct vnpu_fw_message, 16);

/* Queues share an engine in the ratio 1 : 8 : 64, and a higher one that wakes goes first. */
enum vnpu_fw_priority {
    VNPU_FW_PRIORITY_LOW = 0,
    VNPU_FW_PRIORITY_NORMAL = 1,
    VNPU_FW_PRIORITY_HIGH = 2,
};

#define VNPU_FW_QUEUE_RESUME (1u << 0)

/*
 * The firmware takes its starting point from the status page: the first job to run is completed +
 * 1, and if first_failed is set the queue starts failed. So zero the page for a new queue, and
 * leave it to bring a queue back after a reset. Then ring the doorbell if the ring holds jobs. A
 * job with started > completed cannot go on without VNPU_FW_QUEUE_RESUME: the firmware fails its
 * address space with VNPU_FAULT_RESET, so bring back all of a space's queues before ringing any.
 */
struct vnpu_fw_create_queue {
    struct vnpu_fw_message header;
    uint32_t queue;
    uint32_t space; /* not VNPU_FW_SPACE */
    uint32_t priority;
    uint32_t flags;
    uint32_t ring_entries; /* a power of two */
    uint32_t reserved;
    uint64_t ring_address;   /* of ring_entries vnpu_fw_job */
    uint64_t status_address; /* of a vnpu_queue_status */
    uint64_t save_address;   /* of VNPU_REG_SAVE_AREA_SIZE bytes, which need no clearing */
};
VNPU_ASSERT_SIZE(struct vnpu_fw_create_queue, 64);

/* DESTROY_QUEUE, KILL_QUEUE and SUSPEND_QUEUE. */
struct vnpu_fw_queue_request {
    struct vnpu_fw_message header;
    uint32_t queue;
    uint32_t reserved;
};
VNPU_ASSERT_SIZE(struct vnpu_fw_queue_request, 24);

/*
 * In a job's time_limit_ns, makes it a hang limit: the count starts again whenever a command ends
 * or an engine reports progress (control_core.h).
 */
#define VNPU_FW_HANG_LIMIT (1ull << 63)

/* What this project's drivers give a job that has no other limit. */
#define VNPU_DEFAULT_HANG_LIMIT_MS 10000

/*
 * A queue's jobs are numbered from 1, and job n lies at n % ring_entries until it completes. A
 * doorbell that would put more than ring_entries in flight is ignored.
 */
struct vnpu_fw_job {
    uint64_t commands;      /* in the queue's address space; the firmware checks it */
    uint64_t size;          /* bytes; 0 completes at once */
    uint64_t time_limit_ns; /* on time spent running, not waiting; 0 for none */
    uint64_t host_time;     /* any value; the job's trace gets a copy */
};
VNPU_ASSERT_SIZE(struct vnpu_fw_job, 32);

/*
 * Written by the firmware. `completed` is stored last, so read it first. A job has failed if
 * first_failed is not 0 and not above its number.
 *
 * A fault fails every queue of its address space, idle ones too, before any of their jobs
 * completes. From then on their jobs complete without running. A queue created beside a failed one
 * starts failed, so the number of a space is clean again once all its queues are destroyed.
 */
struct vnpu_queue_status {
    uint64_t completed;
    uint64_t started;
    uint64_t first_failed;
    uint64_t compute_ns; /* engine time, in total */
    uint64_t copy_ns;
    uint64_t start_time;  /* VNPU_REG_TIME at the last start */
    uint64_t finish_time; /* and at the last completion */
    uint64_t progress;    /* changes as a job makes progress */
    uint64_t run_time;    /* what counts against the limit of the job in progress, or 0 */
    uint64_t reserved[7];
    struct vnpu_fault fault; /* valid once first_failed is set */
};
VNPU_ASSERT_SIZE(struct vnpu_queue_status, 256);

#endif
