// SPDX-License-Identifier: MIT
// The named passes. They run when a model is made, and each returns how many changes it made.
#pragma once

#include "graph/ir/graph.h"

namespace vnpu::graph {

struct ModelOptions {
    bool run_passes = true;
    DataType precision = VNPU_TYPE_NONE;
};

// Returns a line for each pass.
std::string run_passes(Graph& graph, const ModelOptions& options);

size_t remove_dead_nodes(Graph& graph);
size_t merge_common_nodes(Graph& graph);
size_t simplify(Graph& graph);
size_t fuse_activations(Graph& graph);
size_t fuse_normalizations(Graph& graph);
size_t fuse_rotary_embeddings(Graph& graph);
size_t fuse_attention(Graph& graph);
size_t use_integer_products(Graph& graph);
size_t fuse_epilogues(Graph& graph);
size_t fuse_requantization(Graph& graph);
size_t widen_intermediates(Graph& graph);
size_t pack_weights(Graph& graph, DataType precision);

}  // namespace vnpu::graph
