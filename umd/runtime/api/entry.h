// SPDX-License-Identifier: MIT
// What every C entry point does: refuse a forked child, contain exceptions and trace the call.
#pragma once

#include <vnpu/runtime/sized.hpp>

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/handles.h"
#include "runtime/trace/scope.h"

namespace vnpu::runtime {

// Sets the last error from the exception being handled.
inline vnpu_status report_current_error() noexcept {
    return guard([] { throw current_error(); });
}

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

}  // namespace vnpu::runtime
