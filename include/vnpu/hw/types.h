/* SPDX-License-Identifier: MIT */
/*
 * Fixed-width types for the hardware headers, which compile as C and as C++: in the kernel, in
 * QEMU, in user space and freestanding. The device is little-endian.
 */
#ifndef VNPU_HW_TYPES_H
#define VNPU_HW_TYPES_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#ifdef __cplusplus
#define VNPU_ASSERT_SIZE(type, size) static_assert(sizeof(type) == (size), #type)
#else
#define VNPU_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
#endif

#if defined(__cplusplus) && __cplusplus >= 201402L
#define VNPU_CONSTEXPR static constexpr
#else
#define VNPU_CONSTEXPR static inline
#endif

#endif
