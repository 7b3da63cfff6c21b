// SPDX-License-Identifier: MIT
// How the runtime's insides report failure: by throwing vnpu::Error.
#pragma once

#include <fmt/core.h>

#include <vnpu/runtime/error.hpp>

#include "hal/error.h"

namespace vnpu::runtime {

[[noreturn]] void vfail(vnpu_status status, fmt::string_view format, fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void fail(vnpu_status status, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
    vfail(status, format, fmt::make_format_args(arguments...));
}

// The exception being handled, whatever its type.
Error current_error();

}  // namespace vnpu::runtime
