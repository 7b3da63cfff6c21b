// SPDX-License-Identifier: MIT
#include "graph/plan/tracer.h"

#include "graph/ir/custom.h"
#include "graph/ir/evaluate.h"
#include "graph/plan/layer_stack.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

using Sequence = Schedule::Sequence;
using Step = Schedule::Step;

constexpr int64_t max_iterations = int64_t{1} << 20;

Tensor scalar(DataType type, int64_t value) {
    auto literal = std::make_shared<Literal>(type, Dims{});
    literal->cells[0] = value;
    return {{type, {}, std::move(literal)}};
}

bool takes_packed(Op op, size_t operand) {
    return (op == Op::matmul || op == Op::convolution) && operand == product::weights;
}

// Indices may be out of range, and integers may be divided by zero.
bool can_meet_bad_data(const Node& node) {
    return node.op == Op::gather || node.op == Op::scatter ||
           (node.op == Op::elementwise && VNPU_FN_DIVIDES(node.attributes.function) &&
            !is_float(node.operands[0]->type));
}

}  // namespace

struct Tracer::Run {
    void run_steps(const Sequence& sequence) {
        for (const Step& step : sequence.steps) {
            emitter.target().count_step();
            try {
                if (step.node->op == Op::branch) {
                    run_branch(step);
                } else if (step.node->op == Op::loop) {
                    run_loop(step);
                } else if (step.node->op == Op::custom) {
                    run_custom(*step.node);
                } else {
                    run_node(*step.node);
                }
            } catch (const LoopTooLong&) {
                throw;
            } catch (const Error& error) {
                // A fault comes from work queued earlier, which may be any node's.
                if (error.status() >= VNPU_ERROR_FAULT && error.status() != VNPU_ERROR_INTERNAL) {
                    throw;
                }
                rethrow_in(step.node->origin, error);
            }
            for (const uint32_t id : step.last_uses) {
                tracer.tensors_[id] = {};
            }
        }
    }

    void collect_operands(const Node& node) {
        operands.clear();
        for (const Value* value : node.operands) {
            Tensor* operand = value ? &tracer.tensor(*value) : nullptr;
            if (operand && operand->packed && !takes_packed(node.op, operands.size())) {
                invalid("packed weights are used as an ordinary tensor");
            }
            if (operand && info(node.op).plans_with(operands.size())) {
                emitter.to_cpu(*operand);
            }
            operands.push_back(operand);
        }
        facts.assign(operands.begin(), operands.end());
    }

    void lower_on_device(const Node& node, std::span<Tensor* const> results) {
        const OpInfo& about = info(node.op);
        for (size_t index = 0; index < operands.size(); ++index) {
            if (operands[index] && !about.plans_with(index)) {
                emitter.to_device(*operands[index]);
            }
        }
        const std::optional<TraceRange> range = trace(about.name, node.origin);
        const bool is_watched = can_meet_bad_data(node);
        tracer.may_meet_bad_data_ |= is_watched;
        emitter.set_tag(is_watched ? tag_of(node) : 0);
        lower({node, Operands(facts), operands, results, emitter, destinations,
               tracer.result_of_value_});
        add_to_report(about.name, *results[0], node.origin);
    }

    void run_node(const Node& node) {
        const OpInfo& about = info(node.op);
        collect_operands(node);
        std::array<Facts, 3> inferred;
        infer(node.op, node.attributes, Operands(facts), inferred);
        evaluate(node.op, node.attributes, Operands(facts), inferred[0], Knowledge::complete);

        std::array<Tensor*, 3> results{};
        for (size_t index = 0; index < about.results; ++index) {
            results[index] = &tracer.tensors_[node.results[index]->id];
            *results[index] = {std::move(inferred[index])};
        }
        if (!results[0]->literal) {
            lower_on_device(node, std::span(results.data(), about.results));
        }
    }

    void run_custom(const Node& node) {
        collect_operands(node);
        std::vector<Tensor*> results;
        for (const Facts& actual : node.custom->infer(Operands(facts))) {
            // The passes and the later nodes have relied on its first answer.
            const Value& declared = *node.results[results.size()];
            if (actual.type != declared.type || actual.shape.contains(dynamic) ||
                !std::equal(actual.shape.begin(), actual.shape.end(), declared.shape.begin(),
                            declared.shape.end(), may_equal)) {
                invalid("the operator gave output {} as {} at load time, and now as {}",
                        results.size(), describe(declared.type, declared.shape),
                        describe(actual.type, actual.shape));
            }
            results.push_back(&(tracer.tensors_[declared.id] = {actual}));
        }
        lower_on_device(node, results);
    }

    // Names the node in a profile.
    std::optional<TraceRange> trace(const char* operation, const std::string& origin) const {
        if (!is_traced) {
            return std::nullopt;
        }
        return std::optional<TraceRange>(std::in_place,
                                         fmt::format("{}: {}", operation, origin).c_str());
    }

    void add_to_report(const char* operation, const Tensor& result, const std::string& origin) {
        if (!report || kernels.empty()) {
            return;
        }
        *report +=
            fmt::format("  {:<12} {:<26} {:>10} B  {}  <- {}\n", operation,
                        describe(result.type, result.shape), result.size_bytes(), kernels, origin);
        kernels.clear();
    }

    int64_t read_scalar(Tensor& tensor, const char* what) {
        if (element_count(tensor.shape) != 1) {
            invalid("the {} is {}, not one element", what, describe(tensor.type, tensor.shape));
        }
        emitter.to_cpu(tensor);
        return tensor.literal->integer(0);
    }

    std::vector<Tensor> call(const Sequence& body, std::vector<Tensor> arguments) {
        for (size_t index = 0; index < arguments.size(); ++index) {
            tracer.tensors_[body.parameters[index]->id] = std::move(arguments[index]);
        }
        run_steps(body);
        std::vector<Tensor> results;
        results.reserve(body.results.size());
        for (const Value* result : body.results) {
            results.push_back(tracer.tensor(*result));
        }
        return results;
    }

    void run_branch(const Step& step) {
        const bool taken = read_scalar(tracer.tensor(*step.node->operands[0]), "condition");
        std::vector<Tensor> results = call(step.bodies[taken ? 0 : 1], {});
        for (size_t index = 0; index < results.size(); ++index) {
            const Value& declared = *step.node->results[index];
            if (results[index].rank() != declared.rank()) {
                unsupported("the result's rank depends on the inputs, and only {} is supported",
                            declared.rank());
            }
            tracer.tensors_[declared.id] = std::move(results[index]);
        }
    }

    // Whether the body's condition is the one that it was given, or is true in any case.
    static bool keeps_condition(const Sequence& body) {
        const Value* condition = body.results[0];
        while (condition->producer && is_view(condition->producer->op)) {
            condition = condition->producer->operands[0];
        }
        return condition == body.parameters[1] ||
               (condition->is_known() && condition->literal->size() == 1 &&
                condition->literal->integer(0) != 0);
    }

    [[noreturn]] static void refuse_loop(const Node& node, std::string_view fact) {
        throw LoopTooLong(fmt::format("{}: the loop {}, which is past the limit of 2^20 iterations",
                                      node.origin, fact));
    }

    void run_loop(const Step& step) {
        const Node& node = *step.node;
        const Value* limit_value = node.operands[0];
        const Value* condition = node.operands[1];
        const int64_t limit =
            limit_value ? read_scalar(tracer.tensor(*limit_value), "trip count") : INT64_MAX;
        bool goes_on = !condition || read_scalar(tracer.tensor(*condition), "condition");

        const size_t carried = node.operands.size() - 2;
        std::vector<Tensor> state(2);
        for (size_t index = 0; index < carried; ++index) {
            state.push_back(tracer.tensor(*node.operands[2 + index]));
        }
        if (goes_on && (!condition || keeps_condition(step.bodies[0]))) {
            if (limit > max_iterations) {
                refuse_loop(node,
                            limit_value ? fmt::format("has {} iterations", limit) : "never ends");
            }
            emitter.target().foresee_steps(std::max<int64_t>(limit, 0) *
                                           step.bodies[0].steps.size());
        }
        std::vector<LayerStack> stacks(node.results.size() - carried, LayerStack(emitter));
        for (int64_t iteration = 0; iteration < limit && goes_on; ++iteration) {
            if (iteration == max_iterations) {
                refuse_loop(node, "goes on");
            }
            state[0] = scalar(VNPU_TYPE_I64, iteration);
            state[1] = scalar(VNPU_TYPE_BOOL, 1);
            std::vector<Tensor> results = call(step.bodies[0], std::move(state));
            goes_on = !condition || read_scalar(results[0], "condition");
            state.assign(2, {});
            std::move(&results[1], &results[1] + carried, std::back_inserter(state));
            for (size_t index = 0; index < stacks.size(); ++index) {
                stacks[index].push(std::move(results[1 + carried + index]));
            }
        }
        for (size_t index = 0; index < node.results.size(); ++index) {
            const Value& result = *node.results[index];
            tracer.tensors_[result.id] = index < carried ? std::move(state[2 + index])
                                                         : stacks[index - carried].finish(result);
        }
        add_to_report("loop", tracer.tensor(*node.results.back()), node.origin);
    }

    // Copies the results that no node wrote in place: views, inputs, constants and repeats.
    void deliver(const Sequence& sequence, std::vector<Tensor>& results) {
        for (size_t index = 0; index < results.size(); ++index) {
            Tensor& result = results[index];
            if (!placed[index]) {
                Tensor delivered{result};
                Emitter::place(delivered, destinations.place(index, result.size_bytes()));
                emitter.copy(delivered, result);
                result = std::move(delivered);
                const Node* producer = sequence.results[index]->producer;
                add_to_report("output", result, producer ? producer->origin : "the model");
            }
        }
    }

    // Notes which results their producers have asked memory for.
    struct NotingDestinations final : Destinations {
        NotingDestinations(Destinations& real_ones, std::vector<bool>& flags)
            : real(real_ones), placed(flags) {}
        uintptr_t place(size_t result, uint64_t size) override {
            placed[result] = true;
            return real.place(result, size);
        }
        Destinations& real;
        std::vector<bool>& placed;
    };

    Tracer& tracer;
    Emitter emitter;
    std::vector<bool> placed;
    NotingDestinations destinations;
    std::string* report;
    std::string kernels;
    const bool is_traced = vnpu_trace_is_active();

    // Reused from node to node.
    std::vector<Tensor*> operands;
    std::vector<const Facts*> facts;
};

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
                          Destinations& destinations, std::string* report) {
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
    for (size_t index = 0; index < sequence.results.size(); ++index) {
        result_of_value_[sequence.results[index]->id] = static_cast<int32_t>(index);
    }

    Run run{*this,
            Emitter(target, record_),
            std::vector<bool>(sequence.results.size()),
            {destinations, run.placed},
            report};
    run.emitter.list_kernels_in(report ? &run.kernels : nullptr);
    Trace trace{run.call(sequence, std::move(arguments))};
    run.deliver(sequence, trace.results);
    trace.launches = run.emitter.launches();
    return trace;
}

}  // namespace vnpu::graph
