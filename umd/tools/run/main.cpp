// SPDX-License-Identifier: MIT
// vnpu-run: runs, times and checks models.
#include <fmt/core.h>

#include "common/text.h"
#include "run/commands.h"

int main(int argc, char** argv) {
    vnpu::tools::RunOptions options;
    if (const std::optional<int> status = parse_options(argc, argv, options))
        return *status;
    try {
        bool passed = true;
        if (options.check)
            passed = check_cases(options);
        else
            run_model(options);
        vnpu::tools::finish_output();
        return passed ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-run: {}\n", vnpu::tools::printable_lines(error.what()));
        return 1;
    }
}
