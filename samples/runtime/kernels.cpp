// SPDX-License-Identifier: MIT
// The tile code of the samples in this folder.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

VNPU_KERNEL(add, float* sum, const float* a, const float* b, uint32_t count) {
    const uint32_t i = global_index().x;
    if (i < count) {
        sum[i] = a[i] + b[i];
    }
}

// Each block takes an equal run of the values.
VNPU_KERNEL(square, float* values, uint32_t per_block) {
    float* run = values + size_t{block_index().x} * per_block;
    for (uint32_t i = 0; i < per_block; ++i) {
        run[i] *= run[i];
    }
}

// One step of heat flowing along a ring, at the rate in the push constants.
VNPU_KERNEL(diffuse, float* next, const float* now, uint32_t count) {
    const uint32_t i = global_index().x;
    const float around = now[(i + 1) % count] + now[(i + count - 1) % count];
    next[i] = now[i] + push_constants<float>() * (around - 2 * now[i]);
}

struct Node {
    Node* next;
    uint64_t value;
};

VNPU_KERNEL(running_total, Node* node) {
    for (uint64_t total = 0; node; node = node->next) {
        node->value = total += node->value;
    }
}

VNPU_KERNEL(count_primes, uint32_t* total) {
    const uint32_t number = global_index().x;
    bool prime = number > 1;
    for (uint32_t divisor = 2; prime && divisor * divisor <= number; ++divisor) {
        prime = number % divisor != 0;
    }
    if (prime) {
        atomic_add(total, 1);
    }
}
