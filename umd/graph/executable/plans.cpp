// SPDX-License-Identifier: MIT
// An executable's cache of plans, and the runs that can have none.
#include "graph/executable/executable.h"

namespace vnpu::graph {
namespace {

// All that decides which steps a plan has.
std::vector<int64_t> shape_key(const std::vector<Tensor>& arguments) {
    std::vector<int64_t> key;
    for (const Tensor& tensor : arguments) {
        key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
        key.push_back(tensor.literal != nullptr);
        if (tensor.literal) {
            key.insert(key.end(), tensor.literal->cells.begin(), tensor.literal->cells.end());
        }
    }
    return key;
}

}  // namespace

class Executable::OutputPlaces final : public Destinations {
public:
    OutputPlaces(const Executable& executable, Arena& bank) : executable_(executable), bank_(bank) {
        bank.restart();
    }

    uintptr_t place(size_t result, uint64_t size) override {
        const std::span<std::byte> bound = executable_.bound_outputs_[result];
        if (!bound.data()) {
            return size > 0 ? bank_.allocate(size) : 0;
        }
        if (size > bound.size()) {
            invalid("output \"{}\" needs {} bytes, but the memory bound to it has {}",
                    executable_.output_port(result).name, size, bound.size());
        }
        return reinterpret_cast<uintptr_t>(bound.data());
    }

private:
    const Executable& executable_;
    Arena& bank_;
};

// All that a recorded list depends on, but for the arena of activations. Only one that is recorded
// while tracing has its nodes' names.
std::vector<int64_t> Executable::plan_key(const std::vector<Tensor>& arguments,
                                          const Arena& bank) const {
    std::vector<int64_t> key = shape_key(arguments);
    key.insert(key.end(), {static_cast<int64_t>(bank.base()), vnpu_trace_is_active()});
    for (const Tensor& tensor : arguments) {
        key.push_back(static_cast<int64_t>(tensor.memory.address));
        key.insert(key.end(), tensor.strides.begin(), tensor.strides.end());
    }
    for (const std::span<std::byte>& bound : bound_outputs_) {
        key.insert(key.end(), {reinterpret_cast<int64_t>(bound.data()), std::ssize(bound)});
    }
    return key;
}

const Executable::Plan* Executable::find_plan(const std::vector<Tensor>& arguments, Arena& bank,
                                              std::string* report) {
    const std::vector<int64_t> key = plan_key(arguments, bank);
    const auto cached = std::find_if(plans_.begin(), plans_.end(),
                                     [&](const Plan& each) { return each.key == key; });
    if (cached != plans_.end() && !report) {
        plans_.splice(plans_.begin(), plans_, cached);
        return &plans_.front();
    }
    if (cached != plans_.end()) {
        plans_.erase(cached);
    }

    check_states_are_apart(arguments);
    std::vector<int64_t> extents = shape_key(arguments);
    if (std::find(unrecordable_.begin(), unrecordable_.end(), extents) != unrecordable_.end()) {
        return nullptr;
    }
    try {
        return record_plan(arguments, bank, report);
    } catch (const NotRecordable&) {
        unrecordable_.push_front(std::move(extents));
        if (unrecordable_.size() > plan_limit_) {
            unrecordable_.pop_back();
        }
        return nullptr;
    }
}

const Executable::Plan* Executable::record_plan(const std::vector<Tensor>& arguments, Arena& bank,
                                                std::string* report) {
    Plan plan{{}, CommandList(context_)};
    for (;;) {
        std::string lines;
        activations_.restart();
        OutputPlaces places(*this, bank);
        RecordingTarget target(plan.commands.begin(), activations_, bank);
        plan.trace = tracer_.run(model_->schedule().main, arguments, target, places,
                                 report ? &lines : nullptr, model_->graph().states);
        plan.commands.end();
        free_if_oversized(bank);
        if (target.is_live()) {
            if (report) {
                *report += lines;
            }
            break;
        }
        if (bank.overflowed() && holds_latest_outputs(bank)) {
            return nullptr;
        }
        plans_.clear();
        for (Arena* arena : {&activations_, &bank}) {
            if (arena->overflowed()) {
                arena->grow();
            }
        }
    }
    plan.key = plan_key(arguments, bank);
    ++plans_made_;
    if (plans_.size() == plan_limit_) {
        plans_.pop_back();
    }
    return &plans_.emplace_front(std::move(plan));
}

void Executable::run_immediately(const Stream& stream, std::vector<Tensor> arguments, Arena& bank,
                                 std::string* report) {
    // The outputs' sizes are known only at the end, so they wait in pool memory until then.
    struct PoolPlaces final : Destinations {
        explicit PoolPlaces(Target& source) : target(source) {}
        uintptr_t place(size_t /*result*/, uint64_t size) override {
            return size > 0 ? held.emplace_back(target.allocate(size)).address : 0;
        }
        Target& target;
        std::vector<Memory> held;
    };
    ImmediateTarget target(stream);
    PoolPlaces pool(target);
    Tracer::Trace trace =
        tracer_.run(model_->schedule().main, std::move(arguments), target, pool, report);

    const std::vector<size_t>& states = model_->graph().states;
    std::vector<Tensor> outputs(trace.results.begin(), trace.results.end() - std::ssize(states));
    const std::span next_states = std::span(trace.results).subspan(outputs.size());
    for (size_t index = 0; index < states.size(); ++index) {
        check_next_state(inputs_[states[index]].tensor, next_states[index]);
    }
    for (bool fits = false; !fits;) {
        OutputPlaces places(*this, bank);
        for (size_t index = 0; index < outputs.size(); ++index) {
            Emitter::place(outputs[index], places.place(index, outputs[index].size_bytes()));
        }
        free_if_oversized(bank);
        fits = !bank.overflowed();
        if (!fits) {
            plans_.clear();
            bank.grow();
        }
    }
    Emitter emitter(target);
    for (size_t index = 0; index < outputs.size(); ++index) {
        emitter.copy(outputs[index], trace.results[index]);
    }
    // Only now, because a run that lacks memory is tried again.
    for (size_t index = 0; index < states.size(); ++index) {
        emitter.copy(inputs_[states[index]].tensor, next_states[index]);
    }
    latest_ = {std::move(outputs), trace.launches + emitter.launches()};
}

void Executable::prepare() {
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (inputs_[index].tensor.type != VNPU_TYPE_NONE && must_be_read_for_planning(index)) {
            return;
        }
    }
    try {
        const std::vector<Tensor> tensors = arguments(Stream::get_default(context_));
        find_plan(tensors, free_output_bank(), nullptr);
    } catch (const Error& error) {
        if (!is_lack_of_memory(error)) {
            throw;
        }
        // With no outputs to keep, it can make as much room as the run could.
        if (!latest_) {
            start_afresh();
            const std::vector<Tensor> tensors = arguments(Stream::get_default(context_));
            find_plan(tensors, free_output_bank(), nullptr);
        }
    }
}

}  // namespace vnpu::graph
