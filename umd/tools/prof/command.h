// SPDX-License-Identifier: MIT
#pragma once

#include <system_error>

namespace vnpu::prof {

struct CannotRun : std::system_error {
    using std::system_error::system_error;

    // As a shell's.
    int exit_status() const { return code() == std::errc::no_such_file_or_directory ? 127 : 126; }
};

// Runs the command, with no shell, and has its processes leave their records in `folder`. Signals
// that would end us end it instead. Returns its exit status, or 128 and the number of its signal.
int run_traced(char* const* command, const char* folder);

}  // namespace vnpu::prof
