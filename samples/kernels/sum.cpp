// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

// Adds `values` to `total`. The launch gives a word of shared memory for each thread.
VNPU_KERNEL(sum, uint64_t* total, const uint32_t* values, uint32_t count) {
    const uint32_t self = thread_index().x, threads = block_size().x;
    assert((threads & (threads - 1)) == 0);
    uint64_t* partial = dynamic_shared<uint64_t>();

    partial[self] = 0;
    for (uint32_t i = global_index().x; i < count; i += grid_size().x * threads) {
        partial[self] += values[i];
    }

    for (uint32_t active = threads / 2; active > 0; active /= 2) {
        barrier();
        if (self < active) {
            partial[self] += partial[self + active];
        }
    }

    if (self == 0) {
        printf("block %u adds %lu\n", block_index().x, partial[0]);
        atomic_add(total, partial[0]);
    }
}
