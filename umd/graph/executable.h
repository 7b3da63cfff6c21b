// SPDX-License-Identifier: MIT
// A model on one context: its weights, its memory and its cache of plans.
#pragma once

#include <vnpu/graph/executable.h>

#include <list>

#include "graph/model.h"
#include "graph/plan/tracer.h"

namespace vnpu::graph {

// One thread uses it at a time.
class Executable {
public:
    Executable(std::shared_ptr<const Model> model, vnpu_context context, uint32_t plan_limit);
    ~Executable() { vnpu_event_synchronize(finished_); }

    void set_input(uint32_t index, const vnpu_tensor& tensor);
    void bind_input(uint32_t index, const vnpu_tensor& tensor);
    void reset_input(uint32_t index);
    void bind_output(uint32_t index, void* data, size_t size);

    void prepare();

    // If `report` is not null, plans afresh and describes the plan there.
    void run(vnpu_stream stream, std::string* report = nullptr);

    vnpu_tensor output(uint32_t index) const;
    void read_output(uint32_t index, void* data, size_t size);

    vnpu_executable_statistics statistics() const;

private:
    struct Input {
        Tensor tensor;     // of no type until it is given
        Buffer<> storage;  // where set_input copies to
    };

    struct Plan {
        std::vector<int64_t> key;
        CommandList commands;
        Tracer::Trace trace;
    };

    class OutputPlaces;

    void load_weights();
    void check_input_index(uint32_t index) const;
    Tensor accept_input(uint32_t index, const vnpu_tensor& tensor) const;
    void check_device_range(uintptr_t start, uintptr_t end, const std::string& what) const;
    const Port& output_port(uint32_t index) const;
    bool must_be_read_for_planning(size_t input) const;
    std::vector<Tensor> arguments(const Stream& stream);
    Arena& free_output_bank();
    std::vector<int64_t> plan_key(const std::vector<Tensor>& arguments, const Arena& bank) const;
    bool holds_latest_outputs(const Arena& bank) const;
    // Null if the plan can be had only by growing a bank that holds the latest outputs.
    const Plan* find_plan(const std::vector<Tensor>& arguments, Arena& bank, std::string* report);
    void run_immediately(const Stream& stream, std::vector<Tensor> arguments, Arena& bank,
                         std::string* report);
    void stop_recording();
    void wait();
    void read_mapped(void* to, const void* from, size_t size) const;

    std::shared_ptr<const Model> model_;
    vnpu_context context_;
    uint32_t plan_limit_;

    std::vector<Buffer<>> weights_;
    Arena activations_;
    // Outputs go to the first bank that no input is bound to.
    std::list<Arena> output_banks_;
    Buffer<uint64_t> witness_;  // shows that what the CPU has just read came from the device
    std::vector<Input> inputs_;
    std::vector<std::span<std::byte>> bound_outputs_;

    Tracer tracer_;
    std::list<Plan> plans_;  // the latest used first
    bool recordable_ = true;
    uint64_t plans_made_ = 0;

    std::optional<Tracer::Trace> latest_;
    vnpu_stream latest_stream_ = nullptr;
    Event finished_;
    bool in_flight_ = false;
};

}  // namespace vnpu::graph
