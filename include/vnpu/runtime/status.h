/* SPDX-License-Identifier: MIT */
/* Status codes and error messages, for libvnpu and the libraries built on it. */
#ifndef VNPU_RUNTIME_STATUS_H
#define VNPU_RUNTIME_STATUS_H

#include <vnpu/runtime/types.h>

VNPU_BEGIN_DECLS

typedef enum vnpu_status {
    VNPU_SUCCESS = 0,
    VNPU_NOT_READY = 1, /* a query or a timed wait found the work unfinished */

    VNPU_ERROR_INVALID_ARGUMENT = 10,
    VNPU_ERROR_INVALID_HANDLE = 11, /* null, destroyed, of another kind or of another context */
    VNPU_ERROR_INVALID_STATE = 12,  /* the object, or this process, cannot do that now */
    VNPU_ERROR_INVALID_FORMAT = 13, /* a damaged fat binary, model or other file */
    VNPU_ERROR_NOT_FOUND = 14,
    VNPU_ERROR_UNSUPPORTED = 15,
    VNPU_ERROR_COMPILATION = 16, /* of a source or of IR; the message has the diagnostics */
    VNPU_ERROR_NO_COMPILER = 17, /* a module needs compiling, and LLVM is not installed */

    VNPU_ERROR_NO_DEVICE = 20,
    VNPU_ERROR_PERMISSION_DENIED = 21,
    VNPU_ERROR_OUT_OF_HOST_MEMORY = 22,
    VNPU_ERROR_OUT_OF_DEVICE_MEMORY = 23,
    VNPU_ERROR_LIMIT_EXCEEDED = 24, /* a limit of the context, the process or the device */
    VNPU_ERROR_IO = 25,

    /* These three come from work queued earlier, and end its context. */
    VNPU_ERROR_FAULT = 30,
    VNPU_ERROR_TIME_LIMIT = 31,
    VNPU_ERROR_DEVICE_LOST = 32,

    /* Work or a wait needed a value of a semaphore that will not come. */
    VNPU_ERROR_CANCELLED = 33,

    VNPU_ERROR_INTERNAL = 40,
    VNPU_STATUS_MAX_ENUM = 0x7fffffff
} vnpu_status;

/* The VNPU_API_VERSION that the library was built with. */
VNPU_API uint32_t vnpu_get_version(void);

/* The enumerator's name, such as "VNPU_ERROR_FAULT". Never null. */
VNPU_API const char* vnpu_status_name(vnpu_status status);

/* Why this thread's latest failed call failed. Never null; valid until its next failure. */
VNPU_API const char* vnpu_get_last_error(void);

/* For libraries on top of this one: copies `message` as the last error and returns `status`. */
VNPU_API vnpu_status vnpu_set_last_error(vnpu_status status, const char* message);

/* Likewise: a number that no other call in this process gets, for handle_table.hpp. */
VNPU_API uint64_t vnpu_next_handle_serial(void);

VNPU_END_DECLS

#endif
