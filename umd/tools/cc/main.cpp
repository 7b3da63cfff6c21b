// SPDX-License-Identifier: MIT
// vnpu-cc: compiles and links the sources for each generation, and packs the results.
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "cc/driver.h"
#include "support/posix/outputs.h"

int main(int argc, char** argv) {
    using namespace vnpu::cc;
    try {
        if (const std::optional<Options> options = parse_options({argv + 1, argv + argc})) {
            build(*options);
        }
        vnpu::posix::finish_standard_output();
        return EXIT_SUCCESS;
    } catch (const ToolFailed&) {
        return EXIT_FAILURE;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vnpu-cc: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
