// SPDX-License-Identifier: MIT
// Plans one call of an operator, and queues it.
#pragma once

#include <functional>

#include "ops/call/plan.h"

namespace vnpu::ops {

// The body of every public operator. `describe` may run twice.
vnpu_status run_operator(const char* name, vnpu_stream stream, vnpu_op_call* call,
                         const std::function<void(Plan&)>& describe) noexcept;

}  // namespace vnpu::ops
