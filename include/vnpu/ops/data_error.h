/* SPDX-License-Identifier: MIT */
/* Where operators report bad data, so that it need not fault the context. Kernels may include this.
 */
#ifndef VNPU_OPS_DATA_ERROR_H
#define VNPU_OPS_DATA_ERROR_H

#include <stdint.h>

typedef enum vnpu_data_error_kind {
    VNPU_DATA_ERROR_NONE = 0,
    VNPU_DATA_ERROR_INDEX = 1,            /* `value` is not in [minimum, maximum] */
    VNPU_DATA_ERROR_DIVISION_BY_ZERO = 2, /* of integers; the three numbers are 0 */
    VNPU_DATA_ERROR_KIND_MAX_ENUM = 0x7fffffff
} vnpu_data_error_kind;

/*
 * The caller zeroes it, and reads it once the work has ended. An operator writes it only while
 * `kind` is 0, so it holds the first bad value, in row-major order, of the first call that met one.
 */
typedef struct vnpu_data_error {
    uint32_t kind; /* vnpu_data_error_kind */
    uint32_t reserved;
    uint64_t tag; /* that call's data_error_tag */
    int64_t value;
    int64_t minimum;
    int64_t maximum; /* below `minimum` if no value is valid */
} vnpu_data_error;

#endif
