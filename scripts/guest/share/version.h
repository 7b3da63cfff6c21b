// SPDX-License-Identifier: MIT
// Tells from a file's status whether its contents have changed.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <tuple>

namespace vnpu::share {

using Version = std::tuple<off_t, time_t, long, time_t, long>;
Version version_of(const struct stat& status);

// An open file's version, if any later change to its contents is sure to give it another.
std::optional<Version> dependable_version(int descriptor);

}  // namespace vnpu::share
