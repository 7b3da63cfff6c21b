// SPDX-License-Identifier: MIT
// The entry to the module that holds the sim back end.
#pragma once

#include "hal/device.h"

namespace vnpu::hal {

inline constexpr char sim_module_name[] = "libvnpu-sim.so";

}  // namespace vnpu::hal

// The caller owns the result.
extern "C" [[gnu::visibility("default")]] vnpu::hal::Backend* vnpu_sim_create_backend();
