// SPDX-License-Identifier: MIT
// What a fat binary holds, as text.
#pragma once

#include <string>
#include <string_view>

#include "compiler/fatbin/container.h"
#include "compiler/fatbin/image.h"

namespace vnpu::objdump {

// One line, such as "code for gen 2, 5120 bytes, from vnpu-cc 0.1.0".
std::string describe(const fatbin::Section& section);

constexpr std::string_view file_suffixes[] = {".elf", ".a", ".bc", ".o", ".log", ".bin"};

// The ending of a file that holds the section's data: one of those above.
const char* file_suffix(const fatbin::Section& section);

// Lines for its segments, kernels, variables and specialisation constants.
std::string describe(const fatbin::Image& image);

}  // namespace vnpu::objdump
