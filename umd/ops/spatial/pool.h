// SPDX-License-Identifier: MIT
// Pooling, for operators that are composed from it.
#pragma once

#include "ops/spatial/window.h"

namespace vnpu::ops {

// `function` is a vnpu_pool_function, and the views are images.
void pool(Plan& plan, uint32_t function, const View& out, const View& in, const Window& window);

}  // namespace vnpu::ops
