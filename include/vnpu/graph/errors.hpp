// SPDX-License-Identifier: MIT
// For front ends: throws vnpu::Error with a formatted message. It needs the {fmt} library, so
// graph.hpp does not include it.
#pragma once

#include <fmt/core.h>

#include <vnpu/runtime/error.hpp>

namespace vnpu::errors {

template <typename... Arguments>
[[noreturn]] void fail(vnpu_status status, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
    throw Error(status, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

// Bad operands. While a file is loaded, the loader reports these as a damaged file.
template <typename... Arguments>
[[noreturn]] void invalid(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fail(VNPU_ERROR_INVALID_ARGUMENT, format, std::forward<Arguments>(arguments)...);
}

template <typename... Arguments>
[[noreturn]] void unsupported(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fail(VNPU_ERROR_UNSUPPORTED, format, std::forward<Arguments>(arguments)...);
}

[[noreturn]] inline void rethrow_in(std::string_view where, const Error& error) {
    fail(error.status(), "{}: {}", where, error.what());
}

// Runs a parser, so that its errors name the file and blame it rather than the caller.
template <typename Parser>
auto parse_file(std::string_view path, Parser&& parser) {
    try {
        return parser();
    } catch (const Error& error) {
        const bool damaged = error.status() == VNPU_ERROR_INVALID_ARGUMENT;
        fail(damaged ? VNPU_ERROR_INVALID_FORMAT : error.status(), "{}: {}", path, error.what());
    }
}

}  // namespace vnpu::errors
