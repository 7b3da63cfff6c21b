// SPDX-License-Identifier: MIT
// Input files, as the command line names them.
#pragma once

#include <fmt/core.h>

#include <vnpu/graph.hpp>

namespace vnpu::tools {

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Takes NAME=FILE, or just FILE for a model's only input. Returns the input's index and a tensor
// that fits it.
std::pair<uint32_t, HostTensor> load_input(const Model& model, const std::string& argument);

// The FILE of such an argument.
std::string input_path(const Model& model, const std::string& argument);

}  // namespace vnpu::tools
