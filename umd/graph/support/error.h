// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/graph/errors.hpp>

namespace vnpu::graph {

using namespace errors;

inline bool ends_context(vnpu_status status) {
    return status >= VNPU_ERROR_FAULT && status <= VNPU_ERROR_DEVICE_LOST;
}

}  // namespace vnpu::graph
