// SPDX-License-Identifier: MIT
// Static quantisation to 8 bits, from the ranges that sample inputs produce on the device.
#pragma once

#include <vnpu/runtime/types.h>

#include "graph/model.h"

namespace vnpu::graph {

// `samples` holds one tensor for each of the model's inputs, and that again for each sample.
std::shared_ptr<const Model> quantize_model(const Model& model, vnpu_context context,
                                            std::span<const vnpu_tensor> samples);

}  // namespace vnpu::graph
