/* SPDX-License-Identifier: MIT */
/*
 * Copies and fills, on the device's copy engine. The pointers tell the direction. A range must lie
 * within one allocation, and source and destination must not overlap.
 *
 * Either side of a copy may also be ordinary (pageable) memory, except on a recording stream. A
 * pageable source is read before the call returns, for which a large copy may wait for the stream;
 * a pageable destination always makes the call wait.
 */
#ifndef VNPU_RUNTIME_COPY_H
#define VNPU_RUNTIME_COPY_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

/* `depth` planes of `height` rows of `width` bytes. Strides are in bytes. */
typedef struct vnpu_strided_copy {
    uint32_t struct_size;
    uint32_t reserved;
    void* destination;
    const void* source;
    uint64_t width;
    uint32_t height; /* 0 means 1 */
    uint32_t depth;  /* 0 means 1 */
    uint64_t destination_row_stride;
    uint64_t destination_plane_stride;
    uint64_t source_row_stride;
    uint64_t source_plane_stride;
} vnpu_strided_copy;

/* Copies on the context's default stream and waits. It does not wait for other streams. */
VNPU_API vnpu_status vnpu_memory_copy(vnpu_context context, void* destination, const void* source,
                                      size_t size);

VNPU_API vnpu_status vnpu_memory_copy_async(vnpu_stream stream, void* destination,
                                            const void* source, size_t size);
VNPU_API vnpu_status vnpu_memory_copy_strided_async(vnpu_stream stream,
                                                    const vnpu_strided_copy* copy);

/* Repeats a pattern of 1, 2, 4 or 8 bytes over `size` bytes, a multiple of the pattern's size. */
VNPU_API vnpu_status vnpu_memory_fill_async(vnpu_stream stream, void* destination,
                                            const void* pattern, size_t pattern_size, size_t size);

/* Stores up to 1 MiB, which travels inside the command and so can be recorded. */
VNPU_API vnpu_status vnpu_memory_write_async(vnpu_stream stream, void* destination,
                                             const void* data, size_t size);

VNPU_END_DECLS

#endif
