// SPDX-License-Identifier: MIT
// The plain formats, written from their definitions and sharing no code with the datapath.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace vnpu::datapath::test {

// Holds every element of every format exactly.
using Number = long double;

constexpr Number infinity = std::numeric_limits<Number>::infinity();

bool is_float(uint32_t format);
bool is_byte(uint32_t format);

// The low 64 bits of an integer.
uint64_t wrap(Number integer);

// What an element of `format` holds after a float, or else an integer, is converted to it.
Number convert(Number value, bool from_float, uint32_t format);

// The distance between neighbouring floats near `value`; 0 for other formats.
Number spacing(Number value, uint32_t format);

Number decode(const std::byte* element, uint32_t format);
void encode(std::byte* element, uint32_t format, Number value);

}  // namespace vnpu::datapath::test
