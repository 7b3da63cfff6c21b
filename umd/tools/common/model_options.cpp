// SPDX-License-Identifier: MIT
#include "common/model_options.h"

#include <CLI/CLI.hpp>

namespace vnpu::tools {

void ModelOptions::add_to(CLI::App& app) {
    app.set_version_flag("--version", app.get_name() + " " VNPU_VERSION);
    app.add_option("--precision", precision, "Precision of matmuls and convolutions")
        ->check(CLI::IsMember({"fp32", "fp16", "bf16"}));
    app.add_flag("--no-passes", no_passes, "Keep the graph as it was imported");
}

Model ModelOptions::load(const std::string& path) const {
    vnpu_model_options options{.flags = no_passes ? VNPU_MODEL_NO_PASSES : 0};
    if (precision == "fp16" || precision == "bf16")
        options.precision = precision == "fp16" ? VNPU_TYPE_F16 : VNPU_TYPE_BF16;
    return Model(path, options);
}

}  // namespace vnpu::tools
