// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/graph/errors.hpp>

namespace vnpu::graph {

using namespace errors;

}  // namespace vnpu::graph
