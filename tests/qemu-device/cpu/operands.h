// SPDX-License-Identifier: MIT
// Seeded register contents that crowd around the places where arithmetic goes wrong.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "qemu-device/cpu/instruction_set.h"

namespace vnpu::cpu::test {

using Operands = std::array<uint64_t, 3>;

// Every pair of special values, with several third ones, and then `random_count` more.
std::vector<Operands> make_operands(Source source, uint64_t seed, size_t random_count);

}  // namespace vnpu::cpu::test
