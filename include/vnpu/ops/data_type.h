/* SPDX-License-Identifier: MIT */
/* The types of tensors' elements. None of these functions needs a device. */
#ifndef VNPU_OPS_DATA_TYPE_H
#define VNPU_OPS_DATA_TYPE_H

#include <vnpu/hw/element_types.h>
#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

/* VNPU_TYPE_F32 and so on: one for each row of VNPU_ELEMENT_TYPES. */
#define VNPU_TYPE_ENUMERATOR(id, number, ...) VNPU_TYPE_##id = (number),
typedef enum vnpu_data_type {
    VNPU_TYPE_NONE = 0,
    VNPU_DATA_TYPE_MAX_ENUM = 0x7fffffff,
    VNPU_ELEMENT_TYPES(VNPU_TYPE_ENUMERATOR)
} vnpu_data_type;
#undef VNPU_TYPE_ENUMERATOR

/* Every type of the library, which may know more than these headers. The array is static. */
VNPU_API vnpu_status vnpu_data_type_list(const vnpu_data_type** types, uint32_t* count);

/* Static, and never null: an unknown type has the kind VNPU_ELEMENT_UNKNOWN. */
VNPU_API const struct vnpu_element_type* vnpu_data_type_traits(vnpu_data_type type);

/* Bytes in one element; 0 for an unknown type. */
VNPU_API size_t vnpu_data_type_size(vnpu_data_type type);

/* Such as "float32". Never null. */
VNPU_API const char* vnpu_data_type_name(vnpu_data_type type);

/* VNPU_TYPE_NONE if no type has that name. */
VNPU_API vnpu_data_type vnpu_data_type_from_name(const char* name);

/*
 * Converts adjacent elements in the caller's memory, to the values that vnpu_op_copy gives. They
 * may have any alignment, and must not overlap. This runs on the CPU: leave large tensors to
 * vnpu_op_copy.
 */
VNPU_API vnpu_status vnpu_data_type_convert(void* out, vnpu_data_type out_type, const void* in,
                                            vnpu_data_type in_type, size_t count);

VNPU_END_DECLS

#endif
