// SPDX-License-Identifier: MIT
// The tile kernels that the tests dispatch. Every argument is 8 bytes wide.
#include <vnpu/kernel/kernel.h>

#include "kernel_types.h"

using namespace vnpu::kernel;
using vnpu::ioctl_test::GateState;
using vnpu::ioctl_test::generated;

// Registers that the compiler has no use for in the two kernels that name them.
#define SPARE_REGISTERS "s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t3, t4, t5, t6"
#define FLOAT_REGISTERS \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

VNPU_KERNEL(generate, uint64_t* out, uint64_t seed) {
    const uint64_t index = global_index().x;
    out[index] = generated(seed, index);
}

VNPU_KERNEL(move, uint64_t* to, const uint64_t* from) {
    *to = *from;
}

VNPU_KERNEL(store_constant, uint64_t* to) {
    *to = push_constants<uint64_t>();
}

VNPU_KERNEL(store_in_block, uint64_t* to, uint64_t block) {
    if (block_index().x == block) {
        *to = block;
    }
}

VNPU_KERNEL(call, uint64_t* result, uint64_t (*function)()) {
    *result = function();
}

VNPU_KERNEL(illegal) {
    asm volatile("ecall");
}

// Runs until the gate opens, keeping count in a register, on its stack and in shared memory.
VNPU_KERNEL(wait_at_gate, GateState* gate) {
    VNPU_SHARED volatile uint64_t in_shared;
    volatile uint64_t on_stack = 0;
    double in_register = 0;
    in_shared = reinterpret_cast<uint64_t>(gate);
    do {
        atomic_add(&gate->laps, 1);
        in_register += 1;
        on_stack = on_stack + 1;
        in_shared = in_shared + 1;
    } while (atomic_load(&gate->open) == 0);

    if (on_stack == static_cast<uint64_t>(in_register) &&
        in_shared == reinterpret_cast<uint64_t>(gate) + on_stack) {
        atomic_add(&gate->passed, 1);
    }
}

// Writes ones to every page of a range, over and over, until the gate opens.
VNPU_KERNEL(scribble, GateState* gate, volatile uint64_t* start, uint64_t size) {
    while (atomic_load(&gate->open) == 0) {
        for (uint64_t i = 0; i < size / sizeof(uint64_t); i += 4096 / sizeof(uint64_t)) {
            start[i] = ~uint64_t{0};
        }
        atomic_add(&gate->laps, 1);
    }
}

VNPU_KERNEL(spin, uint64_t nanoseconds) {
    for (const uint64_t start = clock_ns(); clock_ns() - start < nanoseconds;) {
    }
}

VNPU_KERNEL(fill_scratchpad, uint64_t secret) {
    for (uint64_t i = 0; i < dynamic_shared_size() / sizeof(uint64_t); ++i) {
        dynamic_shared<volatile uint64_t>()[i] = secret;
    }
}

VNPU_KERNEL(read_scratchpad, uint64_t* bits_seen) {
    uint64_t bits = 0;
    for (uint64_t i = 0; i < dynamic_shared_size() / sizeof(uint64_t); ++i) {
        bits |= dynamic_shared<volatile uint64_t>()[i];
    }
    atomic_or(bits_seen, bits);
}

// The thread ends here, so the compiler need not know what is overwritten.
VNPU_KERNEL(fill_registers, uint64_t secret) {
    asm volatile(".irp name, " SPARE_REGISTERS
                 "\n mv \\name, %0\n .endr\n"
                 ".irp number, " FLOAT_REGISTERS
                 "\n fmv.d.x f\\number, %0\n .endr\n"
                 "csrw fflags, %0"
                 :
                 : "r"(secret));
}

VNPU_KERNEL(read_registers, uint64_t* bits_seen) {
    uint64_t bits = 0;
    uint64_t scratch = 0;
    asm volatile(
        "csrr %0, fcsr\n"
        ".irp name, " SPARE_REGISTERS
        "\n or %0, %0, \\name\n .endr\n"
        ".irp number, " FLOAT_REGISTERS "\n fmv.x.d %1, f\\number\n or %0, %0, %1\n .endr"
        : "=&r"(bits), "=&r"(scratch));
    atomic_or(bits_seen, bits);
}
