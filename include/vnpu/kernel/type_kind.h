/* SPDX-License-Identifier: MIT */
/* How the host and a kernel describe a value to each other. Valid on both. */
#ifndef VNPU_KERNEL_TYPE_KIND_H
#define VNPU_KERNEL_TYPE_KIND_H

/* With a size, this names a scalar type. An enumeration counts as its underlying type. */
typedef enum vnpu_type_kind {
    VNPU_KIND_UNKNOWN = 0,
    VNPU_KIND_BOOL = 1,
    VNPU_KIND_SIGNED = 2,
    VNPU_KIND_UNSIGNED = 3, /* plain char too, as on a tile */
    VNPU_KIND_FLOAT = 4,
    VNPU_KIND_POINTER = 5,
    VNPU_KIND_COMPOUND = 6, /* a structure, a union, an array or a vector */
    VNPU_KIND_MAX_ENUM = 0x7fffffff
} vnpu_type_kind;

/* What a pointer points into. The numbers are SPIR's. */
typedef enum vnpu_address_space {
    VNPU_ADDRESS_SPACE_PRIVATE = 0, /* also for an argument that is no pointer */
    VNPU_ADDRESS_SPACE_GLOBAL = 1,
    VNPU_ADDRESS_SPACE_CONSTANT = 2,
    VNPU_ADDRESS_SPACE_SHARED = 3,
    VNPU_ADDRESS_SPACE_MAX_ENUM = 0x7fffffff
} vnpu_address_space;

#if defined(__cplusplus) && __cplusplus >= 202002L
namespace vnpu {

template <typename T>
inline constexpr vnpu_type_kind type_kind = [] {
    if constexpr (__is_enum(T)) {
        return type_kind<__underlying_type(T)>;
    }
    if constexpr (!__is_enum(T) && !__is_class(T) && !__is_union(T) &&
                  requires(T value) { static_cast<double>(value); }) {
        if (__is_same(T, bool)) {
            return VNPU_KIND_BOOL;
        }
        if (static_cast<T>(0.5) > T{}) {
            return VNPU_KIND_FLOAT;
        }
        return static_cast<T>(-1) > T{} || __is_same(T, char) ? VNPU_KIND_UNSIGNED
                                                              : VNPU_KIND_SIGNED;
    }
    return VNPU_KIND_COMPOUND;
}();

template <typename T>
inline constexpr vnpu_type_kind type_kind<const T> = type_kind<T>;

template <typename T>
inline constexpr vnpu_type_kind type_kind<T*> = VNPU_KIND_POINTER;

}  // namespace vnpu
#endif

#endif
