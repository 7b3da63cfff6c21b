/* SPDX-License-Identifier: MIT */
/* Running a kernel over a grid of blocks. */
#ifndef VNPU_RUNTIME_LAUNCH_H
#define VNPU_RUNTIME_LAUNCH_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_launch_config {
    uint32_t struct_size;
    /* In blocks; 0 means 1 on y and z. {0, 1, 1} runs nothing, and all zeros is refused. */
    vnpu_dim3 grid;
    vnpu_dim3 block;      /* in threads; 0 means 1 */
    vnpu_dim3 offset;     /* in threads; the kernel's global_index() adds it */
    uint32_t shared_size; /* bytes for each block, beyond the kernel's static shared memory */
    uint32_t stack_size;  /* bytes for each thread */
    /* Indirect dispatch: the device reads the grid here as the launch starts, and any 0 in it
     * means that nothing runs. Leave `grid` zero. */
    const vnpu_dim3* indirect_grid;
} vnpu_launch_config;

/* One parameter's value, copied during the call. */
typedef struct vnpu_argument {
    const void* data;
    size_t size;
} vnpu_argument;

#define VNPU_ARGUMENT(variable) \
    { &(variable), sizeof(variable) }

/* The arguments' count and sizes must match the kernel's parameters. */
VNPU_API vnpu_status vnpu_launch(vnpu_stream stream, vnpu_kernel kernel,
                                 const vnpu_launch_config* config, const vnpu_argument* arguments,
                                 uint32_t argument_count);

VNPU_END_DECLS

#endif
