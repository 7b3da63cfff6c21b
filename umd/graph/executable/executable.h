// SPDX-License-Identifier: MIT
// A model on one context: its weights, its memory and its cache of plans.
#pragma once

#include <list>

#include <vnpu/graph/executable.h>

#include "graph/executable/data_watch.h"
#include "graph/executable/input_storage.h"
#include "graph/model.h"
#include "graph/plan/tracer.h"

namespace vnpu::graph {

bool is_lack_of_memory(const Error& error);

// One thread uses it at a time.
class Executable {
public:
    Executable(std::shared_ptr<const Model> model, vnpu_context context, uint32_t plan_limit);
    ~Executable();

    void set_input(uint32_t index, const vnpu_tensor& tensor);
    void bind_input(uint32_t index, const vnpu_tensor& tensor);
    void reset_input(uint32_t index);
    void bind_output(uint32_t index, void* data, size_t size);

    void clear();

    void prepare();

    // If `report` is not null, plans afresh and describes the plan there.
    void run(vnpu_stream stream, std::string* report = nullptr);

    // Throws the latest run's failure. False at the time-out.
    bool synchronize(uint64_t timeout_ns = VNPU_WAIT_FOREVER);

    vnpu_tensor output(uint32_t index) const;
    void read_output(uint32_t index, void* data, size_t size);

    // Frees the device memory that it can do without, which is all but weights, states and latest
    // outputs.
    void trim();

    vnpu_executable_statistics statistics() const;
    bool latest_is_recorded() const { return latest_is_recorded_; }

private:
    struct Input {
        void leave_device();

        Tensor tensor;  // of no type until it is given
        InputStorage storage;
    };

    struct Plan {
        std::vector<int64_t> key;
        CommandList commands;
        Tracer::Trace trace;
    };

    class OutputPlaces;

    bool is_state(size_t input) const { return model_->graph().inputs[input].is_state; }
    void check_states_are_apart(const std::vector<Tensor>& arguments) const;
    void check_input_index(uint32_t index) const;
    Tensor accept_input(uint32_t index, const vnpu_tensor& tensor) const;
    void check_device_range(uintptr_t start, uintptr_t end, const std::string& what) const;
    const Port& output_port(uint32_t index) const;
    bool must_be_read_for_planning(size_t input) const;
    std::vector<Tensor> arguments(const Stream& stream);
    bool holds_an_input(const Arena& bank) const;
    Arena& free_output_bank();
    std::vector<int64_t> plan_key(const std::vector<Tensor>& arguments, const Arena& bank) const;
    bool holds_latest_outputs(const Arena& bank) const;
    // Null if there can be none, or only by growing a bank that holds the latest outputs.
    const Plan* find_plan(const std::vector<Tensor>& arguments, Arena& bank, std::string* report);
    const Plan* record_plan(const std::vector<Tensor>& arguments, Arena& bank, std::string* report);
    void follow_runs_in_flight(const Stream& stream);
    void queue_run(const Stream& stream, std::string* report);
    void run_immediately(const Stream& stream, std::vector<Tensor> arguments, Arena& bank,
                         std::string* report);
    void free_if_oversized(Arena& bank);
    void free_arenas();
    void start_afresh();
    void mark_end_of_run(const Stream& stream);
    bool wait(uint64_t timeout_ns = VNPU_WAIT_FOREVER);

    std::shared_ptr<const Model> model_;
    vnpu_context context_;
    uint32_t plan_limit_;

    std::vector<Buffer<>> weights_;
    Arena activations_;
    // Outputs go to the first bank that no input is bound to.
    std::list<Arena> output_banks_;
    DataWatch watch_;
    std::vector<Input> inputs_;
    std::vector<std::span<std::byte>> bound_outputs_;

    Tracer tracer_;
    std::list<Plan> plans_;                         // the latest used first
    std::list<std::vector<int64_t>> unrecordable_;  // the shapes that had to run step by step
    uint64_t plans_made_ = 0;

    std::optional<Tracer::Trace> latest_;
    bool latest_is_recorded_ = false;
    vnpu_stream latest_stream_ = nullptr;
    Event finished_;
    std::vector<Event> earlier_runs_;    // on other streams
    std::optional<Error> cancellation_;  // of the latest run
    bool in_flight_ = false;
};

}  // namespace vnpu::graph
