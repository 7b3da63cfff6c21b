// SPDX-License-Identifier: MIT
// A graph that a caller is still building. It checks what the compiler's own code cannot get wrong:
// that handles are this graph's, and that a value is used only where it exists.
#pragma once

#include <set>

#include "graph/ir/builder.h"
#include "graph/model.h"

namespace vnpu::graph {

class OpenGraph {
public:
    OpenGraph(const ModelOptions& options, uint32_t generation);

    vnpu_value add_input(DataType type, const Dims& shape, std::optional<Port> port,
                         vnpu_value default_value);
    vnpu_value add_constant(DataType type, const Dims& shape, const void* elements);
    vnpu_value add_constant(DataType type, const Dims& shape, Blob data);
    void add_file(const InputFile& file) { files_.insert(file.path()); }
    void set_label(std::string label) { builder_.set_origin(std::move(label)); }

    // Returns the first result, and how many there are.
    std::pair<vnpu_value, uint32_t> add_node(OperationRef operation,
                                             std::span<const vnpu_value> operands,
                                             std::span<const vnpu_block> bodies);

    vnpu_block begin_block();
    void end_block();
    void set_block_results(vnpu_block handle, std::span<const vnpu_value> results);

    void add_output(Port port, vnpu_value handle);
    void update_state(vnpu_value input, vnpu_value next);

    void check_is_complete() const;
    // Leaves this object fit only to be destroyed.
    std::shared_ptr<Model> finish();

    const Value& value(vnpu_value handle) { return find(handle); }

private:
    struct Scope {
        Block block;  // not used for the main one
        uint32_t outer = 0;
        bool is_open = true;
        bool is_taken = false;
    };

    uint64_t handle_of(size_t index) const { return serial_ << 32 | (index + 1); }
    size_t index_of(uint64_t handle, size_t count, const char* kind) const;
    Value& find(vnpu_value handle);
    Value* find_within(vnpu_value handle, uint32_t scope);
    uint32_t find_ended_block(vnpu_block handle) const;
    vnpu_value define(const Value* value);
    void enter(uint32_t scope);

    const uint64_t serial_;
    const ModelOptions options_;
    Graph graph_;
    Builder builder_{graph_};
    std::deque<Scope> scopes_{1};
    uint32_t current_ = 0;
    size_t depth_ = 0;
    std::vector<uint32_t> scope_of_value_;  // by Value::id
    std::set<std::string> files_;
};

}  // namespace vnpu::graph
