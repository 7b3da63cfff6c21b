// SPDX-License-Identifier: MIT
// The ELF files of the kernels that have been dispatched. GDB is told that they are shared
// libraries, and reads them through the stub, so it needs no path or load address from its user.
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "core/debug/target.h"

namespace vnpu::core {

class CodeObjects {
public:
    // Takes in that of the latest dispatch. Returns whether it was new.
    bool refresh(const DebugTarget& target);

    // In the form of GDB's library list.
    std::string list() const;

    // Numbers are never reused, so they serve as file descriptors. Each is 0 or null if there is no
    // such file.
    uint64_t number(std::string_view path) const;
    const std::string* contents(uint64_t number) const;

private:
    struct File {
        uint64_t number;
        uint64_t base;
        std::string contents;

        std::string path() const { return "/vnpu/module-" + std::to_string(number) + ".elf"; }
    };

    std::deque<File> files_;
    uint64_t last_number_ = 0;
};

}  // namespace vnpu::core
