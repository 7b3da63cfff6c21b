// SPDX-License-Identifier: MIT
// An optimised graph, ready to be compiled for any device.
#pragma once

#include "graph/passes/passes.h"
#include "graph/plan/schedule.h"

namespace vnpu::graph {

class Model {
public:
    Model(Graph graph, const ModelOptions& options);

    const Graph& graph() const { return graph_; }
    const Schedule& schedule() const { return schedule_; }

    // The absolute paths of the files that it was loaded from.
    const posix::Paths& files() const { return files_; }
    void add_file(const std::filesystem::path& path);

    // Throws if a file that holds weights has been written to since it was loaded.
    void check_files() const;

    std::string explain() const;

    // As declared, such as: float32[batch,3,224,224]
    std::string describe_input(size_t index) const;

private:
    Graph graph_;
    std::string pass_report_;
    Schedule schedule_;
    posix::Paths files_;
};

}  // namespace vnpu::graph
