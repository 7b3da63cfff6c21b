// SPDX-License-Identifier: MIT
#pragma once

#include "hal/drm/context.h"

namespace vnpu::hal::drm {

std::shared_ptr<Queue> create_queue(std::shared_ptr<DrmContext> context, Priority priority,
                                    uint64_t time_limit_ns);

}  // namespace vnpu::hal::drm
