// SPDX-License-Identifier: MIT
// Inputs that the user has not given. They are made only once the run is known to be possible.
#pragma once

#include <map>

#include <vnpu/graph.hpp>

namespace vnpu::tools {

using Inputs = std::map<uint32_t, HostTensor>;
using Shapes = std::map<uint32_t, std::vector<int64_t>>;

void add_random_inputs(Inputs& inputs, const Shapes& shapes, const Model& model,
                       const Context& context, const Executable& executable);

}  // namespace vnpu::tools
