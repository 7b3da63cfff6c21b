// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

#include "scalar_workloads.h"

VNPU_KERNEL(scalar, uint64_t* checksum, workloads::Kind kind, void* memory) {
    *checksum = workloads::run(kind, memory);
}
