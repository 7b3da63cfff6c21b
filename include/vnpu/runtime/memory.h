/* SPDX-License-Identifier: MIT */
/* Allocating, registering and sharing memory. Every allocation is aligned to 256 bytes or more. */
#ifndef VNPU_RUNTIME_MEMORY_H
#define VNPU_RUNTIME_MEMORY_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef enum vnpu_memory_kind {
    VNPU_MEMORY_DEVICE = 0,     /* on the device; the CPU must not touch it */
    VNPU_MEMORY_HOST = 1,       /* pinned system memory, which the device reaches by DMA */
    VNPU_MEMORY_UNIFIED = 2,    /* on the device, and mapped for the CPU */
    VNPU_MEMORY_CONSTANT = 3,   /* device memory that copies can write and kernels cannot */
    VNPU_MEMORY_REGISTERED = 4, /* made by vnpu_memory_register */
    VNPU_MEMORY_IMPORTED = 5,   /* made by vnpu_memory_import */
    VNPU_MEMORY_KIND_MAX_ENUM = 0x7fffffff
} vnpu_memory_kind;

#define VNPU_MEMORY_SHAREABLE (1u << 0) /* for allocating: allows vnpu_memory_export */
#define VNPU_MEMORY_READ_ONLY (1u << 1) /* for registering and importing: to the device */

typedef struct vnpu_memory_info {
    uint32_t struct_size;
    vnpu_memory_kind kind;
    void* base;
    uint64_t size;
    uint32_t flags;
    uint32_t cpu_accessible;
} vnpu_memory_info;

/* The memory is zeroed. A size of 0 gives a null pointer. */
VNPU_API vnpu_status vnpu_memory_alloc(vnpu_context context, vnpu_memory_kind kind, size_t size,
                                       uint32_t flags, void** pointer);

/*
 * Waits for the context's queued work first. Stalled work (see semaphore.h) keeps the memory until
 * it ends instead. Takes imported and pool memory too, and null.
 */
VNPU_API vnpu_status vnpu_memory_free(vnpu_context context, void* pointer);

/*
 * Device memory from the context's pool, for work queued on `stream` from now on. It is not
 * zeroed. On a recording stream, the memory lasts as long as the commands recorded with it, and
 * freeing it lets later commands of that recording reuse it.
 */
VNPU_API vnpu_status vnpu_memory_alloc_async(vnpu_stream stream, size_t size, void** pointer);

/* Returns pool memory after the work queued on `stream` so far, without waiting. */
VNPU_API vnpu_status vnpu_memory_free_async(vnpu_stream stream, void* pointer);

/* Gives the pool's idle memory back to the device. */
VNPU_API vnpu_status vnpu_memory_trim_pool(vnpu_context context);

/* Frees what it can. It must not allocate, add or remove a cache, or wait for another thread. */
typedef void (*vnpu_memory_cache_trim)(void* user_data);

/*
 * Declares memory of `context` that the caller keeps only for speed. Before an allocation of this
 * process fails for lack of it, the allocating thread calls `trim` and tries again.
 */
VNPU_API vnpu_status vnpu_memory_add_cache(vnpu_context context, vnpu_memory_cache_trim trim,
                                           void* user_data);
/* Waits for a call of `trim` that has begun. The context may be gone. */
VNPU_API vnpu_status vnpu_memory_remove_cache(vnpu_memory_cache_trim trim, void* user_data);

/* Pins the caller's memory, at any alignment, for the device to use in place. */
VNPU_API vnpu_status vnpu_memory_register(vnpu_context context, void* pointer, size_t size,
                                          uint32_t flags);
/* Waits for the context's queued work first. Stalled work loses the memory. */
VNPU_API vnpu_status vnpu_memory_unregister(vnpu_context context, void* pointer);

/*
 * A dma-buf, which the caller closes. Any context on the same device can import it; another device
 * can import only host memory.
 */
VNPU_API vnpu_status vnpu_memory_export(vnpu_context context, void* pointer, int* fd);

/* Maps a dma-buf for the device and the CPU. The caller keeps `fd`. `size` may be null. */
VNPU_API vnpu_status vnpu_memory_import(vnpu_context context, int fd, uint32_t flags,
                                        void** pointer, size_t* size);

/* Describes the allocation that `pointer` lies in, or returns VNPU_ERROR_NOT_FOUND. */
VNPU_API vnpu_status vnpu_memory_get_info(vnpu_context context, const void* pointer,
                                          vnpu_memory_info* info);

/* Names the allocation in fault reports and in the driver's debugfs. */
VNPU_API vnpu_status vnpu_memory_set_label(vnpu_context context, const void* pointer,
                                           const char* label);

VNPU_END_DECLS

#endif
