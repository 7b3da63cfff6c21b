// SPDX-License-Identifier: MIT
// What the entry points for modules and for the compiler have in common.
#pragma once

#include <vnpu/runtime/module.h>

#include "compiler/jit/jit.h"

namespace vnpu::runtime {

std::vector<std::string> options_of(const char* const* options, uint32_t count);

vnpu_module_origin public_origin(jit::Origin origin);

}  // namespace vnpu::runtime
