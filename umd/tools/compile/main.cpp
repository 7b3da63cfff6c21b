// SPDX-License-Identifier: MIT
// vnpu-compile: optimises a model ahead of time.
#include <fmt/core.h>
#include <sys/stat.h>
#include <CLI/CLI.hpp>

#include "common/model_options.h"
#include "common/text.h"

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

bool is_same_file(const std::string& a, const std::string& b) {
    struct stat first {
    }, second{};
    return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

int main(int argc, char** argv) {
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

    try {
        if (list_operators) {
            print_operator_table();
            vnpu::tools::finish_output();
            return 0;
        }
        if (path.empty() || (output.empty() && !explain))
            throw std::runtime_error("give a model and -o FILE.vnpu; see --help");
        if (is_same_file(path, output))
            throw std::runtime_error(
                fmt::format("{} is the model itself; choose another name", output));
        const vnpu::Model model = options.load(path);
        if (explain)
            fmt::print("{}", vnpu::tools::printable_lines(model.explain()));
        if (!output.empty())
            model.save(output);
        vnpu::tools::finish_output();
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-compile: {}\n", vnpu::tools::printable_lines(error.what()));
        return 1;
    }
}
