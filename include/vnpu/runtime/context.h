/* SPDX-License-Identifier: MIT */
/*
 * A context is an address space on one device, and owns all that is created in it. A fault ends
 * the context: from then on, queuing or awaiting its work fails with the cause. Other contexts,
 * and new ones, are unaffected.
 */
#ifndef VNPU_RUNTIME_CONTEXT_H
#define VNPU_RUNTIME_CONTEXT_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef enum vnpu_wait_mode {
    VNPU_WAIT_AUTO = 0, /* poll briefly, then sleep */
    VNPU_WAIT_SLEEP = 1,
    VNPU_WAIT_POLL = 2,
    VNPU_WAIT_MODE_MAX_ENUM = 0x7fffffff
} vnpu_wait_mode;

typedef struct vnpu_context_desc {
    uint32_t struct_size;
    vnpu_wait_mode wait_mode;
    uint64_t memory_limit; /* bytes of device, constant and unified memory; 0 for none */
    /*
     * Of one launch, copy or command list, whether or not it makes progress. One that the driver
     * does not allow is VNPU_ERROR_LIMIT_EXCEEDED. With 0, by default only a hang is ended.
     */
    uint64_t time_limit_ns;
} vnpu_context_desc;

typedef struct vnpu_context_statistics {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t memory_used; /* what memory_limit counts, the stream-ordered pool included */
    uint64_t memory_peak;
    uint64_t pool_size;
    uint64_t pool_used;
    uint64_t submissions;  /* jobs given to the driver */
    uint64_t driver_calls; /* ioctls */
} vnpu_context_statistics;

typedef enum vnpu_fault_kind {
    VNPU_FAULT_KIND_NONE = 0,
    VNPU_FAULT_KIND_PAGE_FAULT = 1,
    VNPU_FAULT_KIND_ILLEGAL_INSTRUCTION = 2, /* a bad tensor descriptor too */
    VNPU_FAULT_KIND_TRAP = 3,                /* a failed assertion or a breakpoint */
    VNPU_FAULT_KIND_BARRIER = 4,
    VNPU_FAULT_KIND_BAD_COMMAND = 5,
    VNPU_FAULT_KIND_TIME_LIMIT = 6,
    VNPU_FAULT_KIND_DEVICE_LOST = 7, /* reset or removed */
    VNPU_FAULT_KIND_MAX_ENUM = 0x7fffffff
} vnpu_fault_kind;

typedef enum vnpu_memory_access {
    VNPU_MEMORY_ACCESS_NONE = 0,
    VNPU_MEMORY_ACCESS_READ = 1,
    VNPU_MEMORY_ACCESS_WRITE = 2,
    VNPU_MEMORY_ACCESS_EXECUTE = 3,
    VNPU_MEMORY_ACCESS_MAX_ENUM = 0x7fffffff
} vnpu_memory_access;

typedef struct vnpu_fault_info {
    uint32_t struct_size;
    vnpu_fault_kind kind;
    uint64_t address; /* of a page fault */
    uint64_t program_counter;
    vnpu_memory_access access;
    vnpu_dim3 block;
    vnpu_dim3 thread;
    uint32_t line;    /* in `file`; 0 if unknown */
    char kernel[128]; /* empty if no kernel was running */
    char file[128];   /* the source file's name, without its folder; empty if unknown */
} vnpu_fault_info;

VNPU_API vnpu_status vnpu_context_create(vnpu_device device, const vnpu_context_desc* desc,
                                         vnpu_context* context);

/*
 * Waits for its work and cancels what is stalled (see semaphore.h). Then it frees its memory and
 * destroys its objects, even after a fault.
 */
VNPU_API vnpu_status vnpu_context_destroy(vnpu_context context);

/*
 * The context that the whole process shares. One that failed or was destroyed is replaced; a failed
 * one keeps its memory until it is destroyed.
 */
VNPU_API vnpu_status vnpu_device_get_default_context(vnpu_device device, vnpu_context* context);

VNPU_API vnpu_status vnpu_context_get_device(vnpu_context context, vnpu_device* device);

/* An ordinary stream, except that it lives as long as the context and blocking copies use it. */
VNPU_API vnpu_status vnpu_context_get_default_stream(vnpu_context context, vnpu_stream* stream);

/* Waits for all its streams. */
VNPU_API vnpu_status vnpu_context_synchronize(vnpu_context context);

VNPU_API vnpu_status vnpu_context_get_statistics(vnpu_context context,
                                                 vnpu_context_statistics* statistics);

/* What ended the context; the kind is VNPU_FAULT_KIND_NONE while it works. */
VNPU_API vnpu_status vnpu_context_get_fault(vnpu_context context, vnpu_fault_info* fault);

VNPU_END_DECLS

#endif
