// SPDX-License-Identifier: MIT
// Specialises a schedule to actual inputs, in one walk: it reruns the shape rules, does the shape
// arithmetic, follows branches, unrolls loops and lowers the rest. No pass runs again.
#pragma once

#include "graph/plan/lowering.h"
#include "graph/plan/schedule.h"

namespace vnpu::graph {

// Unlike other errors of its status, this one is no lack of memory.
struct LoopTooLong : Error {
    explicit LoopTooLong(const std::string& message) : Error(VNPU_ERROR_LIMIT_EXCEEDED, message) {}
};

inline uint32_t tag_of(const Node& node) {
    return node.result()->id + 1;
}

// Null if no node has the tag.
const Node* node_with_tag(const Graph& graph, uint64_t tag);

class Tracer {
public:
    // An operator that meets bad data notes it in `record`, with tag_of() its node.
    Tracer(const Graph& graph, vnpu_data_error* record);

    struct Trace {
        std::vector<Tensor> results;  // dense or packed, where `destinations` put them
        uint64_t launches = 0;
    };

    // If `report` is not null, it gets a line for each node that the device works on.
    Trace run(const Schedule::Sequence& sequence, std::vector<Tensor> arguments, Target& target,
              Destinations& destinations, std::string* report = nullptr);

    // Gives a constant its place on the device, for all later runs.
    void set_weight(const Value& value, Tensor tensor) { tensors_[value.id] = std::move(tensor); }
    Tensor& tensor(const Value& value);

    // Whether any of its runs so far has given the record to an operator.
    bool may_meet_bad_data() const { return may_meet_bad_data_; }

private:
    struct Run;

    vnpu_data_error* record_;
    bool may_meet_bad_data_ = false;
    std::vector<Tensor> tensors_;  // by Value::id; of no type while a value does not exist
    std::vector<int32_t> result_of_value_;
};

}  // namespace vnpu::graph
