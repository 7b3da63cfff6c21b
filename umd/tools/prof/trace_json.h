// SPDX-License-Identifier: MIT
#pragma once

#include "prof/timeline.h"

namespace vnpu::prof {

// Chrome's trace event format, which Perfetto opens.
std::string to_trace_json(const Profile& profile, const Timeline& timeline);

}  // namespace vnpu::prof
