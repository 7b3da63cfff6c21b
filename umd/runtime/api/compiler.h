// SPDX-License-Identifier: MIT
// What the entry points for modules and for the compiler have in common.
#pragma once

#include "compiler/jit/jit.h"
#include "vnpu/runtime/module.h"

namespace vnpu::runtime {

std::vector<std::string> options_of(const char* const* options, uint32_t count);

vnpu_module_origin public_origin(jit::Origin origin);

}  // namespace vnpu::runtime
