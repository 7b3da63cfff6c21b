// SPDX-License-Identifier: MIT
// What every C entry point does: contain exceptions, and check pointers and sized structures.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/handles.h"
#include "runtime/trace/scope.h"

namespace vnpu::runtime {

// Sets the last error from the exception being handled.
vnpu_status report_current_error() noexcept;

template <typename Body>
vnpu_status untraced_call(const Body& body) noexcept {
    try {
        refuse_forked_child();
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return VNPU_SUCCESS;
        } else {
            return body() ? VNPU_SUCCESS : VNPU_NOT_READY;
        }
    } catch (...) {
        return report_current_error();
    }
}

template <typename Body>
vnpu_status api_call(const Body& body, const char* name = __builtin_FUNCTION()) noexcept {
    trace::Scope call(name);
    return call.close(untraced_call(body));
}

// Outputs are checked before anything is made, so that nothing leaks.
template <typename T>
T& required(T* pointer, const char* name) {
    if (!pointer) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "`{}` is null", name);
    }
    return *pointer;
}

std::span<const std::byte> required_bytes(const void* data, size_t size, const char* name);

void check_flags(uint32_t flags, uint32_t known);

namespace detail {
void read_sized(void* ours, size_t size, size_t alignment, const void* theirs, const char* name);
void write_sized(const void* ours, size_t size, size_t alignment, void* theirs, const char* name);
}  // namespace detail

// A caller's structure may be shorter than ours, or longer with zeros at the end.
template <typename T>
T read_sized(const T* theirs, const char* name) {
    T ours{};
    if (theirs) {
        detail::read_sized(&ours, sizeof ours, alignof(T), theirs, name);
    }
    return ours;
}

// Fills as much as the caller has room for, and zeroes what we do not know.
template <typename T>
void write_sized(const T& ours, T* theirs, const char* name) {
    detail::write_sized(&ours, sizeof ours, alignof(T), &required(theirs, name), name);
}

}  // namespace vnpu::runtime
