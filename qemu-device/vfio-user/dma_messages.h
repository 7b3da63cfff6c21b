// SPDX-License-Identifier: MIT
// The two messages that we answer without libvfio-user; guest_memory.h says why.
#pragma once

#include "vfio-user/function.h"

namespace vnpu::vfio_user {

// Takes the VFIO_USER_DMA_MAP or VFIO_USER_DMA_UNMAP that comes next on the connection, and
// answers it. Throws if the connection cannot go on.
void answer_dma_message(int connection, Function& function);

}  // namespace vnpu::vfio_user
