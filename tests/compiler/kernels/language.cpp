// SPDX-License-Identifier: MIT
// One kernel for each part of the kernel language.
#include <vnpu/kernel/kernel.h>

#include "language_types.h"

using namespace vnpu::kernel;

VNPU_KERNEL(no_arguments) {}

VNPU_KERNEL(echo, uint8_t byte, double real, uint16_t half, const Triple& triple, Echo* out) {
    *out = {byte, real, half, triple};
}

VNPU_KERNEL(number_threads, uint32_t* out, uint32_t width, uint32_t first) {
    const Dim3 at = global_index();
    out[at.y * width + at.x] = first + at.y * 1000 + at.x;
}

// Static and dynamic shared memory in one kernel, so that an overlap would show.
VNPU_KERNEL(reverse_twice, uint32_t* values, uint64_t* dynamic_size) {
    VNPU_SHARED uint32_t fixed[block_threads + 1];
    auto* dynamic = dynamic_shared<uint32_t>();
    const uint32_t self = thread_index().x, mirror = block_threads - 1 - self;
    fixed[self] = values[self];
    dynamic[self] = 1000 * values[self];
    barrier();
    values[self] = fixed[mirror] + dynamic[mirror];
    *dynamic_size = dynamic_shared_size();
}

VNPU_KERNEL(tally, Tally* tally) {
    const uint32_t self = global_index().x;
    atomic_add(&tally->sum, self);
    atomic_add(&tally->halves, 0.5f);
    atomic_max(&tally->largest, static_cast<int64_t>(self));
    atomic_min(&tally->smallest, -static_cast<int32_t>(self));
    atomic_or(&tally->bits, 1u << self % 32);
    if (atomic_compare_exchange(&tally->claimed, 0, 1) == 0) {
        atomic_add(&tally->winners, 1);
    }
}

VNPU_KERNEL(read_constants, Triple* out) {
    *out = push_constants<Triple>();
}

uint32_t launches = 40;

namespace {

uint32_t zeroed[2000];
const char* const words[] = {"zero", "one", "two"};

}  // namespace

VNPU_KERNEL(use_globals, uint32_t word, uint32_t* out) {
    out[0] = ++launches;
    out[1] = zeroed[1999 - word]++;
    out[2] = words[word][0];
}

VNPU_KERNEL(move_bytes, char* bytes, uint32_t to, uint32_t from, uint32_t size, uint32_t fill) {
    memmove(bytes + to, bytes + from, size);
    memset(bytes + fill, '*', size);
}

VNPU_KERNEL(require_small, uint32_t value) {
    VNPU_ASSERT(value < 10);
}

VNPU_KERNEL(evaluate, Function function, const float* xs, const float* ys, float* out) {
    const uint32_t i = global_index().x;
    const float x = xs[i];
    // In the order of Function.
    constexpr float (*unary[])(float) = {exp, log, sin, cos, tanh, erf, sqrt, floor, ceil, rint};
    out[i] = function == Function::pow ? pow(x, ys[i]) : unary[static_cast<int>(function)](x);
}

VNPU_KERNEL(transpose, float* out, const float* in, uint32_t rows, uint32_t columns) {
    issue<VNPU_TENSOR_COPY>(vnpu_tensor_copy{
        .size = sizeof(vnpu_tensor_copy),
        .shape = {.rank = 2, .extent = {rows, columns}},
        .out = {.address = address_of(out), .format = VNPU_FORMAT_F32, .stride = {1, rows}},
        .in = {.address = address_of(in), .format = VNPU_FORMAT_F32, .stride = {columns, 1}},
    });
}
