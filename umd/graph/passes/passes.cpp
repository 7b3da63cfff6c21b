// SPDX-License-Identifier: MIT
#include "graph/passes/passes.h"

#include "graph/support/error.h"

namespace vnpu::graph {

std::string run_passes(Graph& graph, const ModelOptions& options) {
    std::string report;
    size_t dead = remove_dead_nodes(graph);
    const auto run = [&](const char* name, auto pass, auto... arguments) {
        const size_t nodes = graph.nodes.size();
        const size_t changes = pass(graph, arguments...);
        report += fmt::format("  {:<22} {}\n", name, changes);
        // A rule may add nodes and then give up.
        if (changes > 0 || graph.nodes.size() > nodes) {
            dead += remove_dead_nodes(graph);
        }
    };
    if (options.run_passes) {
        run("simplify", simplify);
        run("merge-common-nodes", merge_common_nodes);
        run("fuse-activations", fuse_activations);
        run("fuse-normalizations", fuse_normalizations);
        run("fuse-rotary-embeddings", fuse_rotary_embeddings);
        run("use-integer-products", use_integer_products);
        run("fuse-attention", fuse_attention);
        run("fuse-epilogues", fuse_epilogues);
        run("fuse-requantization", fuse_requantization);
        run("simplify", simplify);
        run("widen-intermediates", widen_intermediates);
    }
    if (options.run_passes || options.precision != VNPU_TYPE_NONE) {
        run("pack-weights", pack_weights, options.precision);
        run("merge-common-nodes", merge_common_nodes);
    }
    return report + fmt::format("  {:<22} {}\n", "remove-dead-nodes", dead);
}

}  // namespace vnpu::graph
