// SPDX-License-Identifier: MIT
// Constants whose values the host chooses when it loads the module.
#pragma once

#include <vnpu/kernel/abi.h>

// Defines the constant `name`, at namespace scope, with the value that it has by default:
//
//     VNPU_SPECIALIZATION_CONSTANT(uint32_t, taps, 3);
//
// The optimiser folds the host's value into the code. It is not a constant expression in C++.
// The definition is weak, so that it may stand in a header and the JIT can replace it.
#define VNPU_SPECIALIZATION_CONSTANT(type, name, ...)                                              \
    [[gnu::weak]] extern const ::vnpu::kernel::detail::Specializable<type>::Type name asm(         \
        VNPU_SPECIALIZATION_PREFIX #name);                                                         \
    constinit const ::vnpu::kernel::detail::Specializable<type>::Type name = __VA_ARGS__;          \
    [[gnu::used,                                                                                   \
      gnu::section(                                                                                \
          VNPU_SPECIALIZATION_SECTION)]] static constexpr auto vnpu_specialization_record_##name = \
        ::vnpu::kernel::detail::Specializable<type>::describe(#name, #type)

namespace vnpu::kernel::detail {

template <typename T>
struct Specializable {
    static_assert(__is_trivially_copyable(T), "a specialisation constant is copied as bytes");
    static_assert(sizeof(T) <= VNPU_SPECIALIZATION_MAX_SIZE &&
                      alignof(T) <= VNPU_SPECIALIZATION_ALIGNMENT,
                  "a specialisation constant takes at most 4 KiB, aligned to at most 64 bytes");
    using Type = T;

    static constexpr vnpu_typed_specialization_record describe(const char* name, const char* type) {
        return {{sizeof(vnpu_typed_specialization_record), sizeof(T), name}, type, type_kind<T>, 0};
    }
};

}  // namespace vnpu::kernel::detail
