// SPDX-License-Identifier: MIT
#include "run/options.h"

#include <CLI/CLI.hpp>

namespace vnpu::tools {

std::optional<int> parse_options(int argc, char** argv, RunOptions& options) {
    constexpr uint32_t max_repeat = 10'000'000;
    CLI::App app("Runs an ONNX or .vnpu model on the NPU.", "vnpu-run");
    app.add_option("MODEL", options.paths, "The model, or with --check the folders")->required();
    auto* inputs =
        app.add_option("-i,--input", options.inputs, "An input, from a .npy or ONNX .pb file")
            ->type_name("NAME=FILE")
            ->allow_extra_args(false);
    auto* output =
        app.add_option("-o,--output", options.output_folder, "Write DIR/output_0.npy, ...")
            ->type_name("DIR");
    auto* repeat =
        app.add_option("--repeat", options.repeat, "Time N runs; inputs not given are random")
            ->type_name("N")
            ->check(CLI::Range(1U, max_repeat));
    auto* dims =
        app.add_option("--dim", options.dims, "A symbolic dimension of random inputs (default 1)")
            ->type_name("NAME=N")
            ->allow_extra_args(false);
    auto* json = app.add_flag("--json", options.json, "Print one JSON object");
    auto* explain =
        app.add_flag("--explain", options.explain, "Print nodes, fusions, kernels and memory")
            ->excludes(json);
    auto* check = app.add_flag("--check", options.check, "Run ONNX test-case folders")
                      ->excludes(inputs, output, repeat, dims, json, explain);
    app.add_option("--rtol", options.relative_tolerance, "Relative tolerance of --check")
        ->capture_default_str()
        ->needs(check);
    app.add_option("--atol", options.absolute_tolerance, "Absolute tolerance of --check")
        ->capture_default_str()
        ->needs(check);

    options.model.add_to(app);
    try {
        app.parse(argc, argv);
        if (!options.check && options.paths.size() > 1) {
            throw CLI::ExtrasError({options.paths.begin() + 1, options.paths.end()});
        }
    } catch (const CLI::ParseError& error) {
        return app.exit(error);
    }
    return std::nullopt;
}

}  // namespace vnpu::tools
