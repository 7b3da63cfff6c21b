// SPDX-License-Identifier: MIT
#include "common/model_options.h"

#include <CLI/CLI.hpp>

#include "common/inputs.h"

namespace vnpu::tools {
namespace {

// The first file of each input makes the first sample, and so on.
Model calibrate(const Model& model, const std::vector<std::string>& arguments, uint32_t device) {
    const std::vector<vnpu_value_info> inputs = model.inputs();
    std::vector<std::vector<HostTensor>> files(inputs.size());
    size_t count = 0;
    for (const std::string& argument : arguments) {
        auto [index, tensor] = load_input(model, argument);
        files[index].push_back(std::move(tensor));
        count = std::max(count, files[index].size());
    }
    std::vector<vnpu_tensor> samples(count * inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (files[index].size() != count && !(files[index].empty() && inputs[index].has_default)) {
            refuse("input \"{}\" has {} calibration files, but another has {}", inputs[index].name,
                   files[index].size(), count);
        }
        for (size_t sample = 0; sample < files[index].size(); ++sample) {
            samples[sample * inputs.size() + index] = files[index][sample];
        }
    }
    return model.quantize(Context(Device::at(device)), samples);
}

}  // namespace

void ModelOptions::add_to(CLI::App& app) {
    app.set_version_flag("--version", app.get_name() + " " VNPU_VERSION_TEXT);
    app.add_option("--precision", precision, "Precision of matmuls and convolutions")
        ->check(CLI::IsMember({"fp32", "fp16", "bf16", "int8"}));
    app.add_option("--calibrate", calibration,
                   "A sample of an input, for int8; give as many as you like")
        ->type_name("NAME=FILE")
        ->allow_extra_args(false);
    app.add_option("--device", device, "The device's number")->type_name("N");
    app.add_flag("--no-passes", no_passes, "Keep the graph as it was imported");
}

Model ModelOptions::load(const std::string& path) const {
    vnpu_model_options options{.flags = no_passes ? VNPU_MODEL_NO_PASSES : 0};
    if (precision == "fp16" || precision == "bf16") {
        options.precision = precision == "fp16" ? VNPU_TYPE_F16 : VNPU_TYPE_BF16;
    }
    if ((precision == "int8") == calibration.empty()) {
        refuse("--precision int8 and --calibrate NAME=FILE go together");
    }
    Model model(path, options);
    return calibration.empty() ? std::move(model) : calibrate(model, calibration, device);
}

posix::Paths ModelOptions::files_read(const Model& model, const std::string& path) const {
    posix::Paths files = {path};
    for (const std::string& file : model.files()) {
        files.emplace_back(file);
    }
    for (const std::string& argument : calibration) {
        files.emplace_back(input_path(model, argument));
    }
    return files;
}

}  // namespace vnpu::tools
