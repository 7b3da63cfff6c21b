// SPDX-License-Identifier: MIT
// Refusing a call. run_operator() puts the operator's name before the message.
#pragma once

#include <fmt/core.h>

#include <vnpu/runtime/error.hpp>

namespace vnpu::ops {

template <typename... Values>
[[noreturn]] void invalid(fmt::format_string<Values...> text, Values&&... values) {
    throw Error(VNPU_ERROR_INVALID_ARGUMENT, fmt::vformat(text, fmt::make_format_args(values...)));
}

template <typename... Values>
[[noreturn]] void unsupported(fmt::format_string<Values...> text, Values&&... values) {
    throw Error(VNPU_ERROR_UNSUPPORTED, fmt::vformat(text, fmt::make_format_args(values...)));
}

inline void check_limit(const char* what, int64_t value, int64_t limit) {
    if (value > limit) {
        throw Error(VNPU_ERROR_LIMIT_EXCEEDED,
                    fmt::format("{} is {}, but the limit is {}", what, value, limit));
    }
}

}  // namespace vnpu::ops
