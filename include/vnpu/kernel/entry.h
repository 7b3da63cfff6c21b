// SPDX-License-Identifier: MIT
// Declaring a kernel: its entry point and the record of its arguments.
#pragma once

#include <stddef.h>

#include <vnpu/kernel/abi.h>
#include <vnpu/kernel/thread.h>

// Defines a kernel that the host finds by `name`:
//
//     VNPU_KERNEL(scale, float* y, const float* x, float factor) { ... }
//
// Parameters are trivially copyable. One declared `const T&` is passed as a T and read in place,
// which saves each thread a copy of a large structure.
#define VNPU_KERNEL(name, ...)                                                                  \
    static void name##_kernel(__VA_ARGS__);                                                     \
    extern "C" [[noreturn]] void vnpu_entry_##name(const unsigned char* arguments) {            \
        ::vnpu::kernel::detail::Signature<decltype(name##_kernel)>::call<name##_kernel>(        \
            arguments);                                                                         \
        ::vnpu::kernel::exit_thread();                                                          \
    }                                                                                           \
    [[gnu::used,                                                                                \
      gnu::section(                                                                             \
          VNPU_KERNEL_SECTION)]] static constexpr ::vnpu_kernel_record vnpu_record_##name =     \
        ::vnpu::kernel::detail::Signature<decltype(name##_kernel)>::describe(vnpu_entry_##name, \
                                                                             #name);            \
    static void name##_kernel(__VA_ARGS__)

namespace vnpu::kernel::detail {

template <typename T>
struct Parameter {
    static_assert(!__is_reference(T), "a kernel's reference parameters must be const");
    using Stored = T;
};

template <typename T>
struct Parameter<const T&> {
    using Stored = T;
};

template <typename T>
using Stored = typename Parameter<T>::Stored;

template <size_t count>
struct ArgumentLayout {
    vnpu_argument_record arguments[count > 0 ? count : 1];
    size_t size;

    template <typename T>
    constexpr void append(size_t index) {
        static_assert(__is_trivially_copyable(T), "a kernel's parameters are copied as bytes");
        const size_t offset = (size + alignof(T) - 1) / alignof(T) * alignof(T);
        size = offset + sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
        arguments[index] = {static_cast<uint32_t>(offset), static_cast<uint32_t>(size - offset),
                            __is_pointer(T) ? VNPU_ARGUMENT_POINTER : VNPU_ARGUMENT_VALUE, 0};
    }
};

template <typename T, T... values>
struct Sequence {};

template <typename Function>
struct Signature;

template <typename... Parameters>
struct Signature<void(Parameters...)> {
    static constexpr size_t count = sizeof...(Parameters);

    static constexpr ArgumentLayout<count> layout = [] {
        ArgumentLayout<count> result{};
        [[maybe_unused]] size_t index = 0;
        (result.template append<Stored<Parameters>>(index++), ...);
        return result;
    }();
    static_assert(layout.size <= VNPU_TILE_MAX_ARGUMENTS, "a kernel's arguments must fit 4 KiB");

    static constexpr vnpu_kernel_record describe(void (*entry)(const unsigned char*),
                                                 const char* name) {
        return {sizeof(vnpu_kernel_record), count, entry, name, layout.arguments};
    }

    template <auto body>
    [[gnu::always_inline]] static void call(const unsigned char* arguments) {
        unpack<body>(arguments, __make_integer_seq<Sequence, size_t, count>{});
    }

    template <auto body, size_t... index>
    [[gnu::always_inline]] static void unpack([[maybe_unused]] const unsigned char* arguments,
                                              Sequence<size_t, index...>) {
        // LLVM takes a call that is followed by the exit for a cold one, and would not inline it.
#ifdef __OPTIMIZE__
        [[clang::always_inline]]
#endif
        body(*reinterpret_cast<const Stored<Parameters>*>(arguments +
                                                          layout.arguments[index].offset)...);
    }
};

}  // namespace vnpu::kernel::detail
