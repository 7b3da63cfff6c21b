// SPDX-License-Identifier: MIT
// vnpu-run: runs, times and checks models.
#include <fmt/core.h>

#include "common/text.h"
#include "run/commands.h"
#include "support/posix/outputs.h"

namespace {

int run(int argc, char** argv) {
    vnpu::tools::RunOptions options;
    if (const std::optional<int> status = parse_options(argc, argv, options)) {
        return *status;
    }
    if (options.check) {
        return check_cases(options) ? 0 : 1;
    }
    run_model(options);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        const int status = run(argc, argv);
        vnpu::posix::finish_standard_output();
        return status;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-run: {}\n", vnpu::tools::printable_lines(error.what()));
        return 1;
    }
}
