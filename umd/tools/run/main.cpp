// SPDX-License-Identifier: MIT
// vnpu-run: runs, times and checks models.
#include <fmt/core.h>

#include "run/commands.h"

int main(int argc, char** argv) {
    vnpu::tools::RunOptions options;
    if (const std::optional<int> status = parse_options(argc, argv, options))
        return *status;
    try {
        if (options.check)
            return check_cases(options) ? 0 : 1;
        run_model(options);
        if (std::fflush(stdout) != 0)
            throw std::runtime_error("cannot write to the standard output");
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-run: {}\n", error.what());
        return 1;
    }
}
