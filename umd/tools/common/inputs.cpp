// SPDX-License-Identifier: MIT
#include "common/inputs.h"

#include "common/elements.h"

namespace vnpu::tools {
namespace {

// Both a name and a path may hold "=", so the split is where a name of the model ends.
std::pair<uint32_t, std::string> split_input(const Model& model, const std::string& argument) {
    const std::vector<vnpu_value_info> inputs = model.inputs();
    for (uint32_t index = 0; index < inputs.size(); ++index) {
        const std::string prefix = std::string(inputs[index].name) + "=";
        if (argument.starts_with(prefix)) {
            return {index, argument.substr(prefix.size())};
        }
    }
    const size_t sign = argument.find('=');
    if (sign != std::string::npos) {
        return {model.find_input(argument.substr(0, sign)), argument.substr(sign + 1)};
    }
    if (inputs.size() != 1) {
        refuse("\"{}\" must be NAME=FILE, because the model has {} inputs", argument,
               inputs.size());
    }
    return {0, argument};
}

bool fits(const vnpu_value_info& input, const HostTensor& tensor) {
    const std::vector<int64_t> shape = tensor.shape();
    return input.type == tensor.type() &&
           std::equal(shape.begin(), shape.end(), input.shape, input.shape + input.rank,
                      [](int64_t given, int64_t wanted) {
                          return wanted == VNPU_DYNAMIC_DIM || given == wanted;
                      });
}

}  // namespace

std::pair<uint32_t, HostTensor> load_input(const Model& model, const std::string& argument) {
    const auto [index, path] = split_input(model, argument);
    const vnpu_value_info input = model.inputs()[index];
    HostTensor tensor = HostTensor::load(path);
    if (!fits(input, tensor)) {
        refuse("input \"{}\" is {}, but {} holds {}", input.name, describe(input), path,
               describe(tensor));
    }
    return {index, std::move(tensor)};
}

std::string input_path(const Model& model, const std::string& argument) {
    return split_input(model, argument).second;
}

}  // namespace vnpu::tools
