// SPDX-License-Identifier: MIT
#include "graph/plan/tracer.h"

namespace vnpu::graph {
namespace {

using Sequence = Schedule::Sequence;
using Step = Schedule::Step;

// The owner of a state's memory points here. Each has a count of its own, which counts its views.
constexpr char state_mark = 0;

}  // namespace

class Tracer::Run final : public Lowering::Surroundings {
public:
    Run(Tracer& tracer, Target& target, Destinations& destinations, size_t outputs,
        std::string* report)
        : tracer_(tracer),
          emitter_(target, tracer.record_),
          destinations_(destinations),
          placed_(outputs),
          report_(report) {
        emitter_.list_kernels_in(report ? &kernels_ : nullptr);
    }

    uint64_t launches() const { return emitter_.launches(); }

    std::vector<Tensor> call(const Sequence& body, std::vector<Tensor> arguments) override {
        for (size_t index = 0; index < arguments.size(); ++index) {
            tracer_.tensors_[body.parameters[index]->id] = std::move(arguments[index]);
        }
        run_steps(body);
        std::vector<Tensor> results;
        results.reserve(body.results.size());
        for (const Value* result : body.results) {
            results.push_back(tracer_.tensor(*result));
        }
        return results;
    }

    std::optional<uintptr_t> destination_of(const Value& value, uint64_t size) override {
        const int32_t result = tracer_.result_of_value_[value.id];
        if (result < 0) {
            return std::nullopt;
        }
        placed_[result] = true;
        return destinations_.place(result, size);
    }

    // Copies the results that no node wrote in place: views, inputs, constants and repeats.
    void deliver(const Sequence& sequence, std::span<Tensor> results) {
        for (size_t index = 0; index < results.size(); ++index) {
            Tensor& result = results[index];
            if (!placed_[index]) {
                Tensor delivered{result};
                Emitter::place(delivered, destinations_.place(index, result.size_bytes()));
                emitter_.copy(delivered, result);
                result = std::move(delivered);
                const Node* producer = sequence.results[index]->producer;
                add_to_report("output", result, producer ? producer->origin : "the model");
            }
        }
    }

    void update_states(std::span<const Tensor> states, std::span<Tensor> next) {
        const auto is_in_place = [&](size_t index) {
            return next[index].is_whole_state &&
                   next[index].memory.address == states[index].memory.address;
        };
        for (size_t index = 0; index < states.size(); ++index) {
            check_next_state(states[index], next[index]);
            // Writing one state must not change what another is about to get.
            if (next[index].memory.owner.get() == &state_mark && !is_in_place(index)) {
                next[index] = emitter_.dense_copy(next[index]);
            }
        }
        for (size_t index = 0; index < states.size(); ++index) {
            if (!is_in_place(index)) {
                emitter_.copy(states[index], emitter_.to_device(next[index]));
                add_to_report("state", states[index], "the model");
            }
        }
    }

private:
    // Reused from node to node of one sequence.
    struct Lists {
        std::vector<Tensor*> operands;
        std::vector<const Facts*> facts;
        std::vector<Facts> inferred;
        std::vector<Tensor*> results;
    };

    void run_steps(const Sequence& sequence) {
        Lists lists;
        for (const Step& step : sequence.steps) {
            emitter_.target().count_step();
            try {
                run_step(step, lists);
            } catch (const LoopTooLong&) {
                throw;
            } catch (const Error& error) {
                // A fault comes from work queued earlier, which may be any node's.
                if (ends_context(error.status())) {
                    throw;
                }
                rethrow_in(step.node->origin, error);
            }
            for (const uint32_t id : step.last_uses) {
                tracer_.tensors_[id] = {};
            }
        }
    }

    void collect(const Node& node, Lists& lists) {
        lists.operands.clear();
        for (const Value* value : node.operands) {
            const size_t index = lists.operands.size();
            Tensor* operand =
                lists.operands.emplace_back(value ? &tracer_.tensor(*value) : nullptr);
            if (operand && operand->packed && node.bodies.empty() &&
                !node.operation->takes_packed(index)) {
                invalid("packed weights are used as an ordinary tensor");
            }
            if (operand && node.arity().plans_with(index)) {
                emitter_.to_cpu(*operand);
            }
        }
        lists.facts.assign(lists.operands.begin(), lists.operands.end());
        lists.results.clear();
        for (const Value* value : node.results) {
            lists.results.push_back(&tracer_.tensors_[value->id]);
        }
    }

    void run_step(const Step& step, Lists& lists) {
        const Node& node = *step.node;
        const Operation& operation = *node.operation;
        collect(node, lists);
        const Operands facts(lists.facts);
        Lowering lowering{step, node, facts, lists.operands, lists.results, emitter_, *this};
        if (!node.bodies.empty()) {
            operation.lower(lowering);
            return add_to_report(operation.operation_name(), *lists.results.back(), node.origin);
        }

        lists.inferred.resize(node.results.size());
        operation.infer(facts, lists.inferred);
        element_count(lists.inferred[0].shape);
        operation.try_to_evaluate(facts, lists.inferred[0], Operation::Knowledge::complete);
        for (size_t index = 0; index < lists.results.size(); ++index) {
            *lists.results[index] = {std::move(lists.inferred[index])};
        }
        if (!lists.results[0]->literal) {
            lower_on_device(lowering);
        }
    }

    void lower_on_device(Lowering& lowering) {
        const Node& node = lowering.node;
        const Operation& operation = *node.operation;
        for (size_t index = 0; index < lowering.operands.size(); ++index) {
            if (lowering.operands[index] && !node.arity().plans_with(index)) {
                emitter_.to_device(*lowering.operands[index]);
            }
        }
        if (lowering.results[0]->shape.contains(0) && !node.traits().lowers_empty) {
            for (size_t index = 0; index < lowering.results.size(); ++index) {
                lowering.dense_result(index);
            }
            return;
        }

        // Names the node in a profile.
        std::optional<TraceRange> range;
        if (is_traced_) {
            range.emplace(fmt::format("{}: {}", operation.operation_name(), node.origin).c_str());
        }
        const bool is_watched = operation.may_meet_bad_data(lowering.facts);
        tracer_.may_meet_bad_data_ |= is_watched;
        emitter_.set_tag(is_watched ? tag_of(node) : 0);
        operation.lower(lowering);
        add_to_report(operation.operation_name(), *lowering.results[0], node.origin);
    }

    void add_to_report(const char* operation, const Tensor& result, const std::string& origin) {
        if (!report_ || kernels_.empty()) {
            return;
        }
        *report_ += fmt::format("  {:<12} {:<26} {:>10} B  {}  <- {}\n", operation,
                                describe(result), result.size_bytes(), kernels_, origin);
        kernels_.clear();
    }

    Tracer& tracer_;
    Emitter emitter_;
    Destinations& destinations_;
    std::vector<bool> placed_;  // the results that their producers have asked memory for
    std::string* report_;
    std::string kernels_;
    const bool is_traced_ = vnpu_trace_is_active();
};

void check_next_state(const Tensor& state, const Tensor& next) {
    if (next.shape != state.shape) {
        invalid("a state is {}, but its next value is {}", describe(state), describe(next));
    }
}

const Node* node_with_tag(const Graph& graph, uint64_t tag) {
    return tag - 1 < graph.values.size() ? graph.values[tag - 1].producer : nullptr;
}

Tracer::Tracer(const Graph& graph, vnpu_data_error* record)
    : record_(record), tensors_(graph.values.size()), result_of_value_(graph.values.size(), -1) {}

Tensor& Tracer::tensor(const Value& value) {
    Tensor& tensor = tensors_[value.id];
    if (tensor.type == VNPU_TYPE_NONE) {
        tensor = {value};
        tensor.stored = &value.data;
    }
    return tensor;
}

Tracer::Trace Tracer::run(const Sequence& sequence, std::vector<Tensor> arguments, Target& target,
                          Destinations& destinations, std::string* report,
                          std::span<const size_t> states) {
    // However the run ends, nothing may keep memory of its target.
    struct Cleanup {
        Tracer& tracer;
        const Sequence& sequence;
        ~Cleanup() {
            for (Tensor& tensor : tracer.tensors_) {
                if (tensor.memory.owner) {
                    tensor = {};
                }
            }
            for (const Value* result : sequence.results) {
                tracer.result_of_value_[result->id] = -1;
            }
        }
    } const cleanup{*this, sequence};
    const size_t outputs = sequence.results.size() - states.size();
    for (size_t index = 0; index < outputs; ++index) {
        result_of_value_[sequence.results[index]->id] = static_cast<int32_t>(index);
    }
    std::vector<Tensor> homes;
    for (const size_t input : states) {
        homes.push_back(arguments[input]);
        arguments[input].is_whole_state = true;
        arguments[input].memory.owner = {std::make_shared<char>(), &state_mark};
    }

    Run run(*this, target, destinations, outputs, report);
    std::vector<Tensor> results = run.call(sequence, std::move(arguments));
    run.deliver(sequence, std::span(results).first(outputs));
    run.update_states(homes, std::span(results).subspan(outputs));
    results.resize(outputs);
    return {std::move(results), run.launches()};
}

}  // namespace vnpu::graph
