// SPDX-License-Identifier: MIT
#include "graph/open_graph.h"

#include <map>

#include <vnpu/runtime/handle_table.hpp>

namespace vnpu::graph {

OpenGraph::OpenGraph(const ModelOptions& options, uint32_t generation)
    : serial_(vnpu_next_handle_serial() & UINT32_MAX), options_(options) {
    builder_.require_support(generation);
    builder_.set_origin("an unnamed node");
}

size_t OpenGraph::index_of(uint64_t handle, size_t count, const char* kind) const {
    const uint64_t index = handle - handle_of(0);
    if (index >= count) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the {} is {}", kind,
             handle == 0 ? "missing" : "not of this builder's graph");
    }
    return index;
}

Value& OpenGraph::find(vnpu_value handle) {
    return graph_.values[index_of(handle, scope_of_value_.size(), "value")];
}

Value* OpenGraph::find_within(vnpu_value handle, uint32_t scope) {
    Value& found = find(handle);
    for (const uint32_t home = scope_of_value_[found.id]; scope != home;
         scope = scopes_[scope].outer) {
        if (scope == 0) {
            invalid("a value of a block is used outside it");
        }
    }
    return &found;
}

uint32_t OpenGraph::find_ended_block(vnpu_block handle) const {
    const size_t index = index_of(handle, scopes_.size(), "block");
    if (scopes_[index].is_open || scopes_[index].is_taken) {
        fail(VNPU_ERROR_INVALID_STATE, "the block {}",
             scopes_[index].is_open ? "has not ended" : "is a node's body already");
    }
    return index;
}

// Covers all values that are new, which a node may have several of.
vnpu_value OpenGraph::define(const Value* value) {
    scope_of_value_.resize(graph_.values.size(), value->is_stored() ? 0 : current_);
    return handle_of(value->id);
}

vnpu_value OpenGraph::add_input(DataType type, const Dims& shape, std::optional<Port> port,
                                vnpu_value default_value) {
    if (current_ != 0) {
        if (port || default_value != 0) {
            invalid("an input of a block has neither a name nor a default");
        }
        return define(builder_.parameter(type, shape));
    }
    if (!port) {
        invalid("an input of the model needs a name");
    }
    if (default_value != 0) {
        port->default_value = &find(default_value);
        check_default({type, shape}, *port->default_value);
    }
    const Value* input = builder_.parameter(type, shape);
    graph_.inputs.push_back(std::move(*port));
    return define(input);
}

vnpu_value OpenGraph::add_constant(DataType type, const Dims& shape, const void* elements) {
    return define(builder_.constant(type, shape, elements));
}

vnpu_value OpenGraph::add_constant(DataType type, const Dims& shape, Blob data) {
    return define(builder_.constant(type, shape, std::move(data)));
}

std::pair<vnpu_value, uint32_t> OpenGraph::add_node(OperationRef operation,
                                                    std::span<const vnpu_value> operands,
                                                    std::span<const vnpu_block> bodies) {
    Values values;
    values.reserve(operands.size());
    for (const vnpu_value operand : operands) {
        values.push_back(operand != 0 ? find_within(operand, current_) : nullptr);
    }
    std::vector<Block> blocks;
    for (const vnpu_block body : bodies) {
        const Scope& scope = scopes_[find_ended_block(body)];
        if (scope.outer != current_ || std::ranges::count(bodies, body) > 1) {
            invalid("a block is the body of one node, in the block that it began in");
        }
        blocks.push_back(scope.block);
    }
    const Values results =
        builder_.add_node(std::move(operation), std::move(values), std::move(blocks));
    for (const vnpu_block body : bodies) {
        scopes_[find_ended_block(body)].is_taken = true;
    }
    return {define(results[0]), results.size()};
}

void OpenGraph::enter(uint32_t scope) {
    current_ = scope;
    builder_.move_to(scope == 0 ? graph_.main : scopes_[scope].block);
}

vnpu_block OpenGraph::begin_block() {
    if (depth_ == VNPU_GRAPH_MAX_NESTING) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "blocks are nested past the limit of {}", depth_);
    }
    scopes_.push_back({.outer = current_});
    ++depth_;
    enter(scopes_.size() - 1);
    return handle_of(current_);
}

void OpenGraph::end_block() {
    if (current_ == 0) {
        fail(VNPU_ERROR_INVALID_STATE, "no block has begun");
    }
    scopes_[current_].is_open = false;
    --depth_;
    enter(scopes_[current_].outer);
}

void OpenGraph::set_block_results(vnpu_block handle, std::span<const vnpu_value> results) {
    const uint32_t scope = find_ended_block(handle);
    Values values;
    for (const vnpu_value result : results) {
        check_not_packed(*values.emplace_back(find_within(result, scope)));
    }
    scopes_[scope].block.results = std::move(values);
}

void OpenGraph::add_output(Port port, vnpu_value handle) {
    builder_.output(std::move(port), find_within(handle, 0));
}

void OpenGraph::update_state(vnpu_value input, vnpu_value next) {
    const Values& inputs = graph_.main.parameters;
    builder_.update_state(std::ranges::find(inputs, &find(input)) - inputs.begin(),
                          find_within(next, 0));
}

void OpenGraph::check_is_complete() const {
    if (current_ != 0) {
        fail(VNPU_ERROR_INVALID_STATE, "a block has not ended");
    }
    if (graph_.main.results.empty()) {
        invalid("the model has no outputs");
    }
    std::set<std::string_view> names;
    for (const Port& input : graph_.inputs) {
        if (!names.insert(input.name).second) {
            invalid("the input \"{}\" is declared twice", input.name);
        }
    }
    std::map<std::string_view, const Value*> outputs;
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
        const std::string& name = graph_.outputs[index].name;
        const Value* value = graph_.main.results[index];
        if (outputs.emplace(name, value).first->second != value) {
            invalid("two outputs are named \"{}\"", name);
        }
    }
}

std::shared_ptr<Model> OpenGraph::finish() {
    auto model = std::make_shared<Model>(std::move(graph_), options_);
    for (const std::string& path : files_) {
        model->add_file(path);
    }
    return model;
}

}  // namespace vnpu::graph
