/* SPDX-License-Identifier: MIT */
/* Handles and the other types that the whole API shares. */
#ifndef VNPU_RUNTIME_TYPES_H
#define VNPU_RUNTIME_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VNPU_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define VNPU_BEGIN_DECLS extern "C" {
#define VNPU_END_DECLS   }
#else
#define VNPU_BEGIN_DECLS
#define VNPU_END_DECLS
#endif

#define VNPU_MAKE_VERSION(major, minor) ((major) << 16 | (minor))
#define VNPU_API_VERSION                VNPU_MAKE_VERSION(1, 2)

#define VNPU_WAIT_FOREVER UINT64_MAX

/* Handles are never dereferenced and their values are never reused. */
typedef struct vnpu_device_handle* vnpu_device;
typedef struct vnpu_device_pool_handle* vnpu_device_pool;
typedef struct vnpu_context_handle* vnpu_context;
typedef struct vnpu_stream_handle* vnpu_stream;
typedef struct vnpu_event_handle* vnpu_event;
typedef struct vnpu_module_handle* vnpu_module;
typedef struct vnpu_kernel_handle* vnpu_kernel;
typedef struct vnpu_command_list_handle* vnpu_command_list;

typedef struct vnpu_dim3 {
    uint32_t x, y, z;
} vnpu_dim3;

#endif
