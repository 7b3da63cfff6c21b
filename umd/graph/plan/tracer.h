// SPDX-License-Identifier: MIT
// Specialises a schedule to actual inputs, in one walk: it reruns the shape rules, does the shape
// arithmetic, follows branches, unrolls loops and lowers the rest. No pass runs again.
#pragma once

#include "graph/plan/lowering.h"

namespace vnpu::graph {

// Provides memory for the results of a whole graph.
class Destinations {
public:
    virtual ~Destinations() = default;
    virtual uintptr_t place(size_t result, uint64_t size) = 0;
};

inline uint32_t tag_of(const Node& node) {
    return node.result()->id + 1;
}

// Null if no node has the tag.
const Node* node_with_tag(const Graph& graph, uint64_t tag);

// Throws unless `next` can be written to the memory of `state`.
void check_next_state(const Tensor& state, const Tensor& next);

class Tracer {
public:
    // An operator that meets bad data notes it in `record`, with tag_of() its node.
    Tracer(const Graph& graph, vnpu_data_error* record);

    struct Trace {
        std::vector<Tensor> results;  // dense or packed, where `destinations` put them
        uint64_t launches = 0;
    };

    // If `report` is not null, it gets a line for each node that the device works on. The last
    // results go to the memory of the arguments that `states` lists, and are not returned.
    Trace run(const Schedule::Sequence& sequence, std::vector<Tensor> arguments, Target& target,
              Destinations& destinations, std::string* report = nullptr,
              std::span<const size_t> states = {});

    // Gives a constant its place on the device, for all later runs.
    void set_weight(const Value& value, Tensor tensor) { tensors_[value.id] = std::move(tensor); }
    Tensor& tensor(const Value& value);

    // Whether any of its runs so far has given the record to an operator.
    bool may_meet_bad_data() const { return may_meet_bad_data_; }

private:
    class Run;

    vnpu_data_error* record_;
    bool may_meet_bad_data_ = false;
    std::vector<Tensor> tensors_;  // by Value::id; of no type while a value does not exist
    std::vector<int32_t> result_of_value_;
};

}  // namespace vnpu::graph
