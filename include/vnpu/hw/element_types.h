/* SPDX-License-Identifier: MIT */
/*
 * The element types. Each is one row of VNPU_ELEMENT_TYPES, from which everything else derives:
 * VNPU_FORMAT_*, VNPU_TYPE_*, sizes, names, conversions and the manual's table.
 */
#ifndef VNPU_HW_ELEMENT_TYPES_H
#define VNPU_HW_ELEMENT_TYPES_H

#include <vnpu/hw/types.h>

enum vnpu_element_kind {
    VNPU_ELEMENT_UNKNOWN = 0,
    /* Sign, exponent and fraction, with the rules of IEEE 754 unless a flag says otherwise. */
    VNPU_ELEMENT_FLOAT = 1,
    VNPU_ELEMENT_SIGNED = 2,
    VNPU_ELEMENT_UNSIGNED = 3,
    VNPU_ELEMENT_BOOL = 4,
};

/* The device moves and converts such elements, and does no arithmetic on them. */
#define VNPU_ELEMENT_STORAGE_ONLY (1u << 0)
/*
 * A float without infinities, whose only NaNs have every bit but the sign set. Converting an
 * infinity, or a number past the largest, gives the largest, as ONNX's Cast does by default.
 */
#define VNPU_ELEMENT_FINITE (1u << 1)

#define VNPU_ELEMENT_TYPE_LIMIT 32

/*
 * X(ID, number, name, kind, bytes, exponent bits, first generation, flags). A number is below the
 * limit and never changes. A name is NumPy's, or that of the ml_dtypes package.
 */
/* clang-format off */
#define VNPU_ELEMENT_TYPES(X)                      \
    X(F32,   1, "float32",  FLOAT,    4,  8, 1, 0) \
    X(F16,   2, "float16",  FLOAT,    2,  5, 1, 0) \
    X(BF16,  3, "bfloat16", FLOAT,    2,  8, 2, 0) \
    X(F64,   4, "float64",  FLOAT,    8, 11, 1, 0) \
    X(I8,    5, "int8",     SIGNED,   1,  0, 1, 0) \
    X(U8,    6, "uint8",    UNSIGNED, 1,  0, 1, 0) \
    X(I16,   7, "int16",    SIGNED,   2,  0, 1, 0) \
    X(U16,   8, "uint16",   UNSIGNED, 2,  0, 1, 0) \
    X(I32,   9, "int32",    SIGNED,   4,  0, 1, 0) \
    X(U32,  10, "uint32",   UNSIGNED, 4,  0, 1, 0) \
    X(I64,  11, "int64",    SIGNED,   8,  0, 1, 0) \
    X(U64,  12, "uint64",   UNSIGNED, 8,  0, 1, 0) \
    X(BOOL, 13, "bool",     BOOL,     1,  0, 1, 0) \
    X(F8E4M3FN, 14, "float8_e4m3fn", FLOAT, 1, 4, 2, \
      VNPU_ELEMENT_STORAGE_ONLY | VNPU_ELEMENT_FINITE)
/* clang-format on */

/* One row. */
struct vnpu_element_type {
    const char* name;
    uint32_t kind; /* vnpu_element_kind */
    uint32_t size; /* bytes */
    uint32_t exponent_bits;
    uint32_t generation; /* the first that has it */
    uint32_t flags;
    uint32_t reserved;
};

/* For a number that is no element type, the name is "unknown" and the rest is zero. */
VNPU_CONSTEXPR struct vnpu_element_type vnpu_element_type_of(uint32_t number) {
#define VNPU_ELEMENT_CASE(id, number, name, kind, size, exponent_bits, generation, flags) \
    case number: {                                                                        \
        const struct vnpu_element_type type = {                                           \
            name, VNPU_ELEMENT_##kind, size, exponent_bits, generation, flags, 0};        \
        return type;                                                                      \
    }
    const struct vnpu_element_type unknown = {"unknown", VNPU_ELEMENT_UNKNOWN, 0, 0, 0, 0, 0};

    switch (number) {
        VNPU_ELEMENT_TYPES(VNPU_ELEMENT_CASE)
    default:
        return unknown;
    }
#undef VNPU_ELEMENT_CASE
}

/* The first type of that kind and size, which is C's; or 0. */
VNPU_CONSTEXPR uint32_t vnpu_element_type_find(uint32_t kind, uint32_t size) {
    for (uint32_t number = 1; number < VNPU_ELEMENT_TYPE_LIMIT; number++) {
        const struct vnpu_element_type type = vnpu_element_type_of(number);

        if (type.kind == kind && type.size == size) {
            return number;
        }
    }
    return 0;
}

/* Bit n is set if the generation has type n. */
VNPU_CONSTEXPR uint64_t vnpu_element_types_in(uint32_t generation) {
    uint64_t types = 0;

    for (uint32_t number = 1; number < VNPU_ELEMENT_TYPE_LIMIT; number++) {
        const struct vnpu_element_type type = vnpu_element_type_of(number);

        if (type.kind != VNPU_ELEMENT_UNKNOWN && type.generation <= generation) {
            types |= 1ull << number;
        }
    }
    return types;
}

#endif
