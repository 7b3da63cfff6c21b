// SPDX-License-Identifier: MIT
// Branches, loops and requirements. Planning follows a branch and unrolls a loop.
#include "graph/operations/definition.h"
#include "graph/plan/layer_stack.h"

namespace vnpu::graph {
namespace {

constexpr int64_t max_iterations = int64_t{1} << 20;

// What is known of a value that is one or the other.
Facts either(const Facts& a, const Facts& b, const char* what) {
    if (a.type != b.type) {
        invalid("{} are {} and {}", what, describe(a), describe(b));
    }
    if (a.rank() != b.rank()) {
        unsupported("{} are {} and {}, which differ in rank", what, describe(a), describe(b));
    }
    Facts result{a.type, a.shape};
    for (int64_t axis = 0; axis < a.rank(); ++axis) {
        result.shape[axis] = a.shape[axis] == b.shape[axis] ? a.shape[axis] : dynamic;
    }
    return result;
}

// The element of a condition or a count, which planning has fetched.
int64_t number_in(const Facts& facts, const char* what) {
    if (facts.literal->size() != 1) {
        invalid("the {} is {}, not one element", what, describe(facts));
    }
    return facts.literal->integer(0);
}

Tensor scalar(DataType type, int64_t value) {
    auto literal = std::make_shared<Literal>(type, Dims{});
    literal->cells[0] = value;
    return {{type, {}, std::move(literal)}};
}

struct Branch : Definition<op::Branch> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true};

    size_t count_results(const Operands& in) const override {
        const std::vector<Block>& bodies = in.bodies();
        if (bodies[0].results.size() != bodies[1].results.size() || bodies[0].results.empty() ||
            !bodies[0].parameters.empty() || !bodies[1].parameters.empty()) {
            invalid("the branches must have no inputs and the same number of outputs");
        }
        return bodies[0].results.size();
    }

    void infer(const Operands& in, std::span<Facts> out) const override {
        for (size_t i = 0; i < out.size(); ++i) {
            const Value &a = *in.bodies()[0].results[i], &b = *in.bodies()[1].results[i];
            if (a.type == b.type && a.rank() != b.rank()) {
                out[i] = {a.type, a.rank() > b.rank() ? a.shape : b.shape};
            } else {
                out[i] = either(a, b, "the branches' results");
            }
        }
    }

    // Results differ in rank only in models that were once of format 1. Those run the higher.
    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        for (size_t i = 0; i < in.bodies()[0].results.size(); ++i) {
            either(*in.bodies()[0].results[i], *in.bodies()[1].results[i], "the branches' results");
        }
    }

    void lower(Lowering& to) const override {
        std::vector<Tensor> results = to.call_body(number_in(to.in(0), "condition") ? 0 : 1, {});
        for (size_t index = 0; index < results.size(); ++index) {
            const int64_t rank = to.node.results[index]->rank();
            if (results[index].rank() != rank) {
                unsupported("the result's rank depends on the inputs, and only {} is supported",
                            rank);
            }
            *to.results[index] = std::move(results[index]);
        }
    }
};

// Whether the body's condition is the one that it was given, or is true in any case.
bool keeps_condition(const Block& body) {
    const Value* condition = body.results[0];
    while (condition->producer && condition->producer->traits().is_view) {
        condition = condition->producer->operands[0];
    }
    return condition == body.parameters[1] ||
           (condition->is_known() && condition->literal->size() == 1 &&
            condition->literal->integer(0) != 0);
}

[[noreturn]] void refuse_loop(const Node& node, std::string_view fact) {
    throw LoopTooLong(fmt::format("{}: the loop {}, which is past the limit of 2^20 iterations",
                                  node.origin, fact));
}

// The passes rely on the type and the fixed extents of a body's input.
void check_argument(const Facts& parameter, const Facts& given) {
    if (given.type != parameter.type || !may_be_same(given.shape, parameter.shape)) {
        invalid("an input of the body is {}, but gets {}", describe(parameter), describe(given));
    }
}

struct Loop : Definition<op::Loop> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true};

    // The limit or the iteration's number, and the condition, come before the carried values.
    static constexpr size_t first_carried = 2;

    size_t count_results(const Operands& in) const override {
        const Block& body = in.bodies()[0];
        if (body.parameters.size() != in.size() ||
            body.results.size() < std::max<size_t>(in.size() - 1, 2)) {
            invalid("the body's inputs and outputs do not match those of the loop");
        }
        return body.results.size() - 1;
    }

    void infer(const Operands& in, std::span<Facts> out) const override {
        for (size_t i = 0; i < out.size(); ++i) {
            const Value& next = *in.bodies()[0].results[i + 1];
            out[i] = in.has(first_carried + i)
                         ? either(in[first_carried + i], next, "a carried value and its successor")
                         : Facts{next.type, Dims{dynamic}.append(next.shape)};
        }
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        const Facts counters[] = {{VNPU_TYPE_I64}, {VNPU_TYPE_BOOL}};
        for (size_t index = 0; index < in.size(); ++index) {
            check_argument(*in.bodies()[0].parameters[index],
                           index < first_carried ? counters[index] : in[index]);
        }
    }

    void lower(Lowering& to) const override {
        const bool has_limit = to.optional(0), has_condition = to.optional(1);
        const int64_t limit = has_limit ? number_in(to.in(0), "trip count") : INT64_MAX;
        bool goes_on = !has_condition || number_in(to.in(1), "condition");
        if (goes_on && (!has_condition || keeps_condition(to.node.bodies[0]))) {
            if (limit > max_iterations) {
                refuse_loop(to.node,
                            has_limit ? fmt::format("has {} iterations", limit) : "never ends");
            }
            to.emitter.target().foresee_steps(std::max<int64_t>(limit, 0) *
                                              to.step.bodies[0].steps.size());
        }

        const size_t carried = to.operands.size() - first_carried;
        std::vector<Tensor> state(first_carried);
        for (size_t index = 0; index < carried; ++index) {
            state.push_back(to.in(first_carried + index));
        }
        std::vector<LayerStack> stacks(to.results.size() - carried, LayerStack(to.emitter));
        for (int64_t iteration = 0; iteration < limit && goes_on; ++iteration) {
            if (iteration == max_iterations) {
                refuse_loop(to.node, "goes on");
            }
            state[0] = scalar(VNPU_TYPE_I64, iteration);
            state[1] = scalar(VNPU_TYPE_BOOL, 1);
            for (size_t index = first_carried; index < state.size(); ++index) {
                check_argument(*to.node.bodies[0].parameters[index], state[index]);
            }
            std::vector<Tensor> results = to.call_body(0, std::move(state));
            if (has_condition) {
                to.emitter.to_cpu(results[0]);
                goes_on = number_in(results[0], "condition");
            }
            state.assign(first_carried, {});
            std::move(&results[1], &results[1] + carried, std::back_inserter(state));
            for (size_t index = 0; index < stacks.size(); ++index) {
                stacks[index].push(std::move(results[1 + carried + index]));
            }
        }
        for (size_t index = 0; index < to.results.size(); ++index) {
            *to.results[index] = index < carried
                                     ? std::move(state[first_carried + index])
                                     : stacks[index - carried].finish(*to.node.results[index]);
        }
    }
};

// Shapes that were folded may rest on it.
struct Require : Definition<op::Require> {
    using Definition::Definition;
    static constexpr Traits traits{.evaluation = Evaluation::from_values, .has_effect = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_single(in[0], "condition");
        out[0] = {in[0].type, in[0].shape};
    }

    bool may_meet_bad_data(const Operands& in) const override {
        return in[0].is_known() && in[0].literal->integer(0) == 0;
    }

    bool evaluate(const Operands& in, Literal& out) const override {
        if (may_meet_bad_data(in)) {
            throw Error(unsupported ? VNPU_ERROR_UNSUPPORTED : VNPU_ERROR_INVALID_ARGUMENT,
                        message);
        }
        out.cells = in[0].literal->cells;
        return true;
    }
};

}  // namespace

OperationKinds control_operations() {
    return kinds_of<Branch, Loop, Require>();
}

}  // namespace vnpu::graph
