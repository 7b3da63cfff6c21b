// SPDX-License-Identifier: MIT
// vnpu-run: runs, times and checks models.
#include "common/main.h"

#include "run/commands.h"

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
    return vnpu::tools::run_tool("vnpu-run", run, argc, argv);
}
