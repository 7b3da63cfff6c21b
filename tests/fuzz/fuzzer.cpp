// SPDX-License-Identifier: MIT
// libFuzzer's entry points. VNPU_FUZZ_TARGET names the target; without it, the names are listed.
// If VNPU_FUZZ_SEEDS names a folder, the target's seeds are written there instead of fuzzing.
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include "fuzz/target.h"

namespace {

constexpr size_t most_seeds = 2000;

const vnpu::fuzz::Target* chosen;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names.

extern "C" int LLVMFuzzerInitialize(int*, char***) {
    const char* name = std::getenv("VNPU_FUZZ_TARGET");
    for (const vnpu::fuzz::Target* target : vnpu::fuzz::all_targets()) {
        if (name == nullptr) {
            fmt::print("{} {}\n", target->name, target->largest_input);
        } else if (target->name == name) {
            chosen = target;
        }
    }
    if (name != nullptr && chosen == nullptr) {
        fmt::print(stderr, "there is no target \"{}\"\n", name);
    }
    if (chosen == nullptr) {
        std::exit(name == nullptr ? 0 : 2);
    }
    if (const char* folder = std::getenv("VNPU_FUZZ_SEEDS")) {
        size_t number = 0;
        for (const std::string& seed : chosen->seeds(most_seeds)) {
            std::ofstream(fmt::format("{}/{}", folder, number++), std::ios::binary) << seed;
        }
        std::exit(0);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    chosen->run({reinterpret_cast<const char*>(data), size});
    return 0;
}

// NOLINTEND(readability-identifier-naming)
