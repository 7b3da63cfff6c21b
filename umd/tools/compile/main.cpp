// SPDX-License-Identifier: MIT
// vnpu-compile: optimises a model ahead of time.
#include "common/main.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "common/model_options.h"
#include "common/text.h"
#include "support/posix/outputs.h"

namespace {

void print_operator_table() {
    uint32_t count = 0;
    vnpu::check(vnpu_onnx_get_operator_count(&count));
    fmt::print("| Operator | Limits |\n|---|---|\n");
    for (uint32_t index = 0; index < count; ++index) {
        vnpu_onnx_operator entry{sizeof entry};
        vnpu::check(vnpu_onnx_get_operator(index, &entry));
        fmt::print("| {}{}{} | {} |\n", entry.domain, *entry.domain ? "." : "", entry.name,
                   entry.remark);
    }
}

int run(int argc, char** argv) {
    CLI::App app("Compiles an ONNX model to a .vnpu file, which loads faster.", "vnpu-compile");
    vnpu::tools::ModelOptions options;
    std::string path, output;
    bool explain = false, list_operators = false;
    app.add_option("MODEL", path, "An ONNX or .vnpu file");
    app.add_option("-o,--output", output, "The file to write")->type_name("FILE.vnpu");
    options.add_to(app);
    app.add_flag("--explain", explain, "Print the passes' work and the optimised nodes");
    app.add_flag("--list-operators", list_operators,
                 "Print the ONNX operators as a Markdown table");
    CLI11_PARSE(app, argc, argv);

    if (list_operators) {
        print_operator_table();
        return 0;
    }
    if (path.empty() || (output.empty() && !explain)) {
        throw std::runtime_error("give a model and -o FILE.vnpu; see --help");
    }
    if (std::error_code absent; std::filesystem::equivalent(path, output, absent)) {
        throw std::runtime_error(output + " is the model itself; choose another name");
    }
    const vnpu::Model model = options.load(path);
    vnpu::posix::check_replaceable(output, options.files_read(model, path));
    if (explain) {
        fmt::print("{}", vnpu::tools::printable_lines(model.explain()));
    }
    if (!output.empty()) {
        model.save(output);
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return vnpu::tools::run_tool("vnpu-compile", run, argc, argv);
}
