// SPDX-License-Identifier: MIT
// Kernels whose shared variables together would not fit a scratchpad.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

namespace {

constexpr uint32_t large = 200'000;

VNPU_SHARED volatile uint32_t common[16];

template <uint32_t count>
[[gnu::always_inline]] inline void mark(volatile uint32_t (&words)[count], uint32_t value) {
    words[0] = value;
    words[count - 1] = value;
}

template <uint32_t count>
[[gnu::always_inline]] inline uint32_t marks(volatile uint32_t (&words)[count]) {
    return words[0] + words[count - 1];
}

// Serves kernels whose dynamic shared memory starts at different places.
[[gnu::noinline]] void mark_the_rest(uint32_t* out) {
    mark(common, 100);
    dynamic_shared<uint32_t>()[0] = 1000;
    out[1] = dynamic_shared_size();
}

template <uint32_t count>
[[gnu::always_inline]] inline void use_all(uint32_t* out) {
    VNPU_SHARED volatile uint32_t own[count];
    mark(own, 1);
    mark_the_rest(out);
    barrier();
    out[0] = marks(own) + marks(common) + dynamic_shared<uint32_t>()[0];
}

void by_pointer() {
    VNPU_SHARED volatile uint32_t hidden[32];
    mark(hidden, 7);
}

}  // namespace

VNPU_KERNEL(small, uint32_t* out) {
    use_all<16>(out);
}

VNPU_KERNEL(first, uint32_t* out) {
    use_all<large>(out);
}

VNPU_KERNEL(second, uint32_t* out) {
    use_all<large + 16>(out);
}

VNPU_KERNEL(third, uint32_t* out) {
    use_all<large + 32>(out);
}

VNPU_KERNEL(give_pointer, void (**function)()) {
    *function = by_pointer;
}

VNPU_KERNEL(call_pointer, void (**function)()) {
    (*function)();
}

VNPU_KERNEL(none) {}
