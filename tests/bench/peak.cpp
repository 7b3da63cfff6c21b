// SPDX-License-Identifier: MIT
// Measures the host's arithmetic peak on THREADS threads, and prints operations a second as JSON.
#include <algorithm>
#include <cstdlib>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include "support/stopwatch.h"

namespace {

constexpr long rounds = 5'000'000;
constexpr int instructions = 14;  // independent ones in a round, enough to hide their latency

// A loop of one instruction, in which \r is the accumulator, on registers that were zeroed first.
#define VNPU_LOOP(zero, instruction, repeat)                                               \
    long count = rounds;                                                                   \
    asm volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" zero                     \
                 "\n.endr\n1:\n"                                                           \
                 ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" instruction "\n.endr\n" repeat \
                 : "+r"(count)                                                             \
                 :                                                                         \
                 : VNPU_CLOBBERS)

struct Peak {
    const char* type;
    bool available;
    int operations;  // of one instruction
    void (*loop)();
};

#if defined(__x86_64__)

#define VNPU_CLOBBERS                                                                              \
    "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#define VNPU_X86_LOOP(instruction)                                   \
    [] {                                                             \
        VNPU_LOOP("vpxor %%xmm\\r, %%xmm\\r, %%xmm\\r", instruction, \
                  "dec %0\njnz 1b\nvzeroupper");                     \
    }

std::vector<Peak> peaks() {
    const bool avx512 = __builtin_cpu_supports("avx512f");
    return {{"fp32", avx512, 32, VNPU_X86_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\r")},
            {"fp32", !avx512 && __builtin_cpu_supports("fma"), 16,
             VNPU_X86_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\r")},
            {"bf16", __builtin_cpu_supports("avx512bf16") != 0, 64,
             VNPU_X86_LOOP("vdpbf16ps %%zmm14, %%zmm15, %%zmm\\r")},
            {"int8", __builtin_cpu_supports("avx512vnni") != 0, 128,
             VNPU_X86_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\r")}};
}

#else

std::vector<Peak> peaks() {
    return {};
}

#endif

// The best of several tries, since anything else that runs can only lower it.
double measure(const Peak& peak, int threads) {
    double best = 0;
    for (int attempt = 0; attempt < 10; ++attempt) {
        const vnpu::samples::Stopwatch stopwatch;
        std::vector<std::thread> pool(threads);
        std::generate(pool.begin(), pool.end(), [&] { return std::thread(peak.loop); });
        std::for_each(pool.begin(), pool.end(), [](std::thread& thread) { thread.join(); });
        best = std::max(
            best, 1.0 * threads * rounds * instructions * peak.operations / stopwatch.seconds());
    }
    return best;
}

}  // namespace

int main(int argc, char** argv) {
    const int threads = argc == 2 ? std::atoi(argv[1]) : 0;
    if (threads < 1) {
        fmt::print(stderr, "usage: vnpu-bench-peak THREADS\n");
        return EXIT_FAILURE;
    }
    std::string fields;
    for (const Peak& peak : peaks()) {
        if (peak.available) {
            fields += fmt::format("{}\"{}\": {}", fields.empty() ? "" : ", ", peak.type,
                                  measure(peak, threads));
        }
    }
    fmt::print("{{{}}}\n", fields);
}
