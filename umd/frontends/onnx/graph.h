// SPDX-License-Identifier: MIT
// Short names for the public graph builder, into which the importer translates.
#pragma once

#include <functional>

#include <vnpu/graph.hpp>
#include <vnpu/graph/errors.hpp>

namespace vnpu::onnx {

using namespace errors;
using namespace shapes;

using Builder = GraphBuilder;
using Block = GraphBuilder::Block;
using Value = GraphBuilder::Value;
using Values = GraphBuilder::Values;
using DataType = vnpu_data_type;

// The options are a caller's, of any version.
inline Builder make_builder(const vnpu_model_options* options) {
    const vnpu_graph_builder_desc desc{.struct_size = sizeof desc, .options = options};
    return Builder::adopt(detail::get<vnpu_graph_builder>(vnpu_graph_builder_create, &desc));
}

}  // namespace vnpu::onnx
