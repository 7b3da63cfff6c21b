// SPDX-License-Identifier: MIT
// A device pool gives each piece of work to the device with the least to do.
#include <cstdio>
#include <vector>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sample_kernels.vnpubin.h"

// Modules and memory belong to a context, so each member of the pool has its own.
struct Member {
    vnpu::Module module;
    vnpu::Buffer<uint32_t> primes;
    uint32_t pieces = 0;
};

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Counts primes on all devices. Try it under vnpu-vm --devices 2.");
    constexpr uint32_t limit = 100'000, piece = 5'000, threads = 100;

    const vnpu::DevicePool pool = vnpu::DevicePool::of_all_devices();
    std::vector<Member> members;
    for (uint32_t i = 0; i < pool.size(); ++i) {
        const vnpu::Context context = pool.stream(i).context();
        members.push_back({{context, sample_kernels, sample_kernels_size}, {context, 1}});
    }

    for (uint32_t first = 0; first < limit; first += piece) {
        const uint32_t i = pool.pick();
        pool.stream(i).launch(members[i].module.kernel("count_primes"),
                              {.grid = {piece / threads}, .block = {threads}, .offset = {first}},
                              members[i].primes.data());
        ++members[i].pieces;
    }
    pool.synchronize();

    uint32_t primes = 0;
    for (uint32_t i = 0; i < pool.size(); ++i) {
        std::printf("device %u took %u pieces\n", i, members[i].pieces);
        primes += members[i].primes.download()[0];
    }
    std::printf("%u primes are below %u\n", primes, limit);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-two-devices: %s\n", error.what());
    return 1;
}
