// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

#include "kernel_types.h"

using namespace vnpu::kernel;

extern "C" {
uint32_t counter = 40;
}

VNPU_KERNEL(empty) {}

VNPU_KERNEL(store, uint32_t* destination, uint32_t value) {
    *destination = value;
}

VNPU_KERNEL(increment, uint32_t* total) {
    atomic_add(total, 1);
}

VNPU_KERNEL(increment_counter) {
    atomic_add(&counter, 1);
}

VNPU_KERNEL(mix, uint32_t* destination, const uint32_t* source, uint32_t count, uint32_t salt) {
    for (uint32_t i = 0; i < count; ++i) {
        destination[i] = mixed(destination[i], source[i], salt);
    }
}

VNPU_KERNEL(echo, uint64_t* out, uint8_t a, uint64_t b, uint16_t c, const Wide& d) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d.words[0];
    out[4] = d.words[Wide::count - 1];
}

VNPU_KERNEL(locate, uint32_t* out) {
    const Dim3 at = global_index(), offset = grid_offset();
    const uint32_t width = grid_size().x * block_size().x, height = grid_size().y * block_size().y;
    out[((at.z - offset.z) * height + at.y - offset.y) * width + at.x - offset.x] =
        at.x + 1000 * at.y + 1000000 * at.z;
}

// Reverses each block's values, and adds the block's first.
VNPU_KERNEL(reverse, uint32_t* values) {
    VNPU_SHARED uint32_t first;
    uint32_t* staged = dynamic_shared<uint32_t>();
    const uint32_t thread = thread_index().x;
    staged[thread] = values[global_index().x];
    if (thread == 0) {
        first = staged[0];
    }
    barrier();
    values[global_index().x] = staged[block_size().x - 1 - thread] + first;
}

VNPU_KERNEL(add_constant, uint32_t* total, uint32_t index) {
    *total += (&push_constants<uint32_t>())[index];
}

VNPU_KERNEL(spin, uint64_t nanoseconds) {
    for (const uint64_t start = clock_ns(); clock_ns() - start < nanoseconds;) {
    }
}

VNPU_KERNEL(hold, const uint32_t* released) {
    while (atomic_load(released) == 0) {
    }
}

VNPU_KERNEL(store_from, uint32_t* destination, uint32_t thread) {
    if (global_index().x == thread) {
        *destination = 1;
    }
}

VNPU_KERNEL(require_even, uint32_t value) {
    VNPU_ASSERT(value % 2 == 0);
}
