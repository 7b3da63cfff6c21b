// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <string_view>

namespace vnpu::runtime {

// Copies what fits into a public structure's field, and ends it with a zero.
template <size_t size>
void store_text(char (&field)[size], std::string_view text) {
    field[text.copy(field, size - 1)] = '\0';
}

}  // namespace vnpu::runtime
