// SPDX-License-Identifier: MIT
// Specialises a schedule to actual inputs, in one walk: it reruns the shape rules, does the shape
// arithmetic, follows branches, unrolls loops and lowers the rest. No pass runs again.
#pragma once

#include "graph/plan/lowering.h"
#include "graph/plan/schedule.h"

namespace vnpu::graph {

class Tracer {
public:
    explicit Tracer(const Graph& graph);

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

private:
    struct Run;

    std::vector<Tensor> tensors_;  // by Value::id; of no type while a value does not exist
    std::vector<int32_t> result_of_value_;
};

}  // namespace vnpu::graph
