// SPDX-License-Identifier: MIT
// How vnpu-prof gets the records of a program that it runs: it names a folder in the environment,
// and each process leaves a file there. The format is private to one version of the two.
#pragma once

#include <cstdint>

#include <vnpu/runtime/trace.h>

namespace vnpu::runtime::trace {

inline constexpr char folder_variable[] = "VNPU_TRACE_FOLDER";

struct FileHeader {
    char magic[8] = {'V', 'N', 'P', 'U', 'T', 'R', 'C', '1'};
    uint32_t entry_size = 0;
    uint32_t process = 0;
    char command[64] = {};
};

// The three strings follow. A process that exits normally ends its file with an entry of kind 0.
struct FileEntry {
    vnpu_trace_record record;
    uint32_t name_size;
    uint32_t label_size;
    uint32_t device_size;  // its PCI address
    uint32_t device_tiles;
};

// Says so on the standard error if it cannot; the program goes on either way.
void start_file_if_asked() noexcept;

}  // namespace vnpu::runtime::trace
