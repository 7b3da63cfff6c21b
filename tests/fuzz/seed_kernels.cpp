// SPDX-License-Identifier: MIT
// A small fat binary with one of everything that a loader reads.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

uint32_t counter = 5;
uint32_t zeros[64];
uint32_t* pointer = &counter;
const char* message = "text";

VNPU_KERNEL(count, uint32_t* out, uint8_t step, double weight) {
    zeros[step] += *pointer + message[step];
    *out = static_cast<uint32_t>(zeros[thread_index().x] * weight);
}
