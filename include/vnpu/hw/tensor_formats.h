/* SPDX-License-Identifier: MIT */
/* Element formats and packed layouts of the tensor instructions. They are the same on every host.
 */
#ifndef VNPU_HW_TENSOR_FORMATS_H
#define VNPU_HW_TENSOR_FORMATS_H

#include <vnpu/hw/element_types.h>

/*
 * The plain formats, such as VNPU_FORMAT_F32, are the rows of VNPU_ELEMENT_TYPES, and convert as
 * element_conversion.hpp says.
 *
 * A packed k x n matrix is cut into panels of VNPU_PANEL_COLUMNS columns, the last one padded. The
 * comments give the layout of one panel.
 */
#define VNPU_FORMAT_ENUMERATOR(id, number, ...) VNPU_FORMAT_##id = (number),
enum vnpu_format {
    VNPU_FORMAT_NONE = 0,

    VNPU_FORMAT_U4X2 = 32, /* a byte of two values, the first in the low bits; PACK only */

    VNPU_FORMAT_PACKED_F32 = 64,  /* f32[k][64] */
    VNPU_FORMAT_PACKED_F16 = 65,  /* f16[k][64] */
    VNPU_FORMAT_PACKED_BF16 = 66, /* bf16[k / 2][64][2]; generation 2 */
    VNPU_FORMAT_PACKED_I8 = 67,   /* i8[k / 4][64][4] */
    VNPU_FORMAT_PACKED_U8 = 68,   /* as PACKED_I8, holding each value minus 128 */
    /*
     * For each block of block_size rows: f32 scale[64], f32 zero_point[64], and
     * u32[block_size / 8][64] with eight rows in a word, the first in the low bits. A weight is
     * (value - zero_point) * scale. Generation 2.
     */
    VNPU_FORMAT_PACKED_Q4 = 69,

    VNPU_ELEMENT_TYPES(VNPU_FORMAT_ENUMERATOR)
};
#undef VNPU_FORMAT_ENUMERATOR

#define VNPU_PANEL_COLUMNS     64
#define VNPU_PACKED_K_STEP     4  /* a panel can be cut at any multiple of this many rows */
#define VNPU_Q4_MIN_BLOCK_SIZE 16 /* and a power of two */
#define VNPU_Q4_MAX_BLOCK_SIZE 256

/* Bytes in one element; 0 for a packed or unknown format. */
VNPU_CONSTEXPR uint32_t vnpu_format_size(uint32_t format) {
#define VNPU_FORMAT_CASE(id, number, name, kind, size, ...) \
    case number:                                            \
        return size;
    switch (format) {
        VNPU_ELEMENT_TYPES(VNPU_FORMAT_CASE) /* NOLINT(bugprone-branch-clone) */
    case VNPU_FORMAT_U4X2:
        return 1;
    default:
        return 0;
    }
#undef VNPU_FORMAT_CASE
}

/* The packed format that holds a plain one's elements; NONE if no product takes them. */
VNPU_CONSTEXPR uint32_t vnpu_packed_format(uint32_t plain) {
    switch (plain) {
    case VNPU_FORMAT_F32:
        return VNPU_FORMAT_PACKED_F32;
    case VNPU_FORMAT_F16:
        return VNPU_FORMAT_PACKED_F16;
    case VNPU_FORMAT_BF16:
        return VNPU_FORMAT_PACKED_BF16;
    case VNPU_FORMAT_I8:
        return VNPU_FORMAT_PACKED_I8;
    case VNPU_FORMAT_U8:
        return VNPU_FORMAT_PACKED_U8;
    default:
        return VNPU_FORMAT_NONE;
    }
}

/* Whether a generation lacks a format that a later one has. */
VNPU_CONSTEXPR int vnpu_format_is_too_new(uint32_t format, uint32_t generation) {
    const int is_later_packed =
        format == VNPU_FORMAT_PACKED_BF16 || format == VNPU_FORMAT_PACKED_Q4;

    return generation < (is_later_packed ? 2 : vnpu_element_type_of(format).generation);
}

/* Bytes in a panel of k rows, which is also where row k starts if the panel can be cut there. */
static inline uint64_t vnpu_panel_size(uint32_t format, uint64_t k, uint32_t block_size) {
    switch (format) {
    case VNPU_FORMAT_PACKED_F32:
        return k * 4 * VNPU_PANEL_COLUMNS;
    case VNPU_FORMAT_PACKED_F16:
        return k * 2 * VNPU_PANEL_COLUMNS;
    case VNPU_FORMAT_PACKED_BF16:
        return (k + 1) / 2 * 4 * VNPU_PANEL_COLUMNS;
    case VNPU_FORMAT_PACKED_I8:
    case VNPU_FORMAT_PACKED_U8:
        return (k + 3) / 4 * 4 * VNPU_PANEL_COLUMNS;
    case VNPU_FORMAT_PACKED_Q4:
        return (k + block_size - 1) / block_size * (8 + block_size / 2) * VNPU_PANEL_COLUMNS;
    default:
        return 0;
    }
}

#endif
