// SPDX-License-Identifier: MIT
// A RISC-V Linux program with no C library. It reads a workload's number as one byte, runs it once
// to warm up and once more, and writes the nanoseconds and the checksum as two words.
#include "scalar_workloads.h"

namespace {

enum class Call : uint64_t { read = 63, write = 64, exit = 93, clock_gettime = 113 };

void system_call(Call call, uint64_t first, void* second = nullptr, uint64_t third = 0) {
    register uint64_t a0 asm("a0") = first;
    register void* a1 asm("a1") = second;
    register uint64_t a2 asm("a2") = third;
    register Call a7 asm("a7") = call;
    asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

uint64_t now_ns() {
    constexpr uint64_t monotonic = 1;
    uint64_t time[2] = {};
    system_call(Call::clock_gettime, monotonic, time);
    return time[0] * 1'000'000'000 + time[1];
}

uint32_t memory[workloads::memory_words];

}  // namespace

extern "C" void _start() {
    uint8_t number = 0;
    system_call(Call::read, 0, &number, sizeof number);
    const auto kind = static_cast<workloads::Kind>(number);
    workloads::run(kind, memory);
    const uint64_t start = now_ns();
    const uint64_t checksum = workloads::run(kind, memory);
    uint64_t reply[] = {now_ns() - start, checksum};
    system_call(Call::write, 1, reply, sizeof reply);
    system_call(Call::exit, 0);
}
