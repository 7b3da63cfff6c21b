// SPDX-License-Identifier: MIT
// The back end on the kernel driver, /dev/accel/accelN.
#pragma once

#include "hal/device.h"

namespace vnpu::hal::drm {

std::unique_ptr<Backend> create_backend();

}  // namespace vnpu::hal::drm
