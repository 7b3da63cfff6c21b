// SPDX-License-Identifier: MIT
// Puts a model's weights on the device.
#pragma once

#include "graph/model.h"
#include "graph/plan/tracer.h"

namespace vnpu::graph {

// Runs the model's setup and waits. `tracer` learns where the weights lie in the returned memory.
std::vector<Buffer<>> load_weights(const Model& model, vnpu_context context, Tracer& tracer);

}  // namespace vnpu::graph
