// SPDX-License-Identifier: MIT
// The graph compiler for C++20: header-only, with move-only owners. Failures throw vnpu::Error.
//
//   vnpu::Model model("classifier.onnx");
//   vnpu::Executable executable(model, context);
//   executable.set_input(model.find_input("image"), pixels.data(), {1, 1, 28, 28});
//   executable.run(stream);
//   std::vector<float> logits = executable.read_output<float>(0);
#pragma once

#include <vnpu/graph/builder.hpp>
#include <vnpu/graph/custom_operator.hpp>
#include <vnpu/graph/executable.hpp>
#include <vnpu/graph/graph_builder.hpp>
#include <vnpu/graph/host_tensor.hpp>
#include <vnpu/graph/model.hpp>
#include <vnpu/graph/partition.hpp>
#include <vnpu/vnpu.hpp>
