// SPDX-License-Identifier: MIT
#include "forks.h"

namespace vnpu::onnx {
namespace {

bool differ_in_rank(const Value& a, const Value& b) {
    return a.rank() != b.rank();
}

// What was computed from a rank, such as a shape or its length, may decide a rank in turn.
bool may_decide_a_rank(const Value& a, const Value& b) {
    const bool are_lists = a.type == VNPU_TYPE_I64 && a.rank() == 1 && a.shape != b.shape;
    return differ_in_rank(a, b) || are_lists || (a.is_known() && b.is_known());
}

bool is_weight(const Value* value) {
    return value && value->is_constant() && is_float(value->type) && value->rank() >= 2;
}

// Stands for `value` in the branch that does not compute it.
Value* filler_for(Builder& builder, const Value* value) {
    Dims shape = value->shape;
    std::replace(shape.begin(), shape.end(), dynamic, int64_t{0});
    return builder.expand(builder.scalar(value->type, 0), builder.integers(shape));
}

}  // namespace

std::exception_ptr try_import(const std::function<void()>& import) {
    try {
        import();
        return nullptr;
    } catch (const Blocked&) {
        return std::current_exception();
    } catch (const Error& error) {
        if (error.status() != VNPU_ERROR_INVALID_ARGUMENT &&
            error.status() != VNPU_ERROR_UNSUPPORTED) {
            throw;
        }
        return std::current_exception();
    }
}

void require_rank(Builder& builder, Value* condition) {
    builder.add(op::Require{"a tensor's number of axes depends on the inputs, and the one that "
                            "these inputs give is not supported here",
                            true},
                {condition});
}

Values Forks::branch(Builder& builder, Value* condition, std::vector<Block> bodies) {
    return join(builder, condition, std::move(bodies), differ_in_rank);
}

Values Forks::join(Builder& builder, Value* condition, std::vector<Block> bodies,
                   StaysApart stays_apart) {
    const std::array given{std::exchange(bodies[0].results, {}),
                           std::exchange(bodies[1].results, {})};
    if (given[0].size() != given[1].size()) {
        invalid("the branches must have the same number of outputs");
    }

    Values results(given[0].size());
    std::vector<Value**> destinations;
    const auto pass_out = [&](Value*& destination, Value* if_true, Value* if_false) {
        destinations.push_back(&destination);
        bodies[0].results.push_back(if_true);
        bodies[1].results.push_back(if_false);
    };
    for (size_t index = 0; index < results.size(); ++index) {
        Value* if_true = given[0][index];
        Value* if_false = given[1][index];
        if (!if_true || !if_false) {
            continue;
        }
        if (if_true->type != if_false->type || !stays_apart(*if_true, *if_false)) {
            pass_out(results[index], if_true, if_false);
            continue;
        }
        results[index] = builder.integer(0);
        Fork& fork = forks_[results[index]] = {condition, {if_true, if_false}};
        if (!if_true->is_stored()) {
            pass_out(fork.sides[0], if_true, filler_for(builder, if_true));
        }
        if (!if_false->is_stored()) {
            pass_out(fork.sides[1], filler_for(builder, if_false), if_false);
        }
    }
    // The bodies may hold requirements that the stored results rest on.
    if (destinations.empty()) {
        bodies[0].results = bodies[1].results = {condition};
    }
    const Values passed = builder.add_node(op::Branch{}, {condition}, bodies);
    for (size_t index = 0; index < destinations.size(); ++index) {
        *destinations[index] = passed[index];
    }
    return results;
}

Value* Forks::resolve(Value* value) const {
    const auto fork = forks_.find(value);
    if (fork == forks_.end()) {
        return value;
    }
    for (const Decision& decision : decided_) {
        if (decision.condition == fork->second.condition) {
            return fork->second.sides[decision.side];
        }
    }
    return value;
}

void Forks::require_side(Builder& builder, Value* condition, size_t side) {
    require_rank(builder, side == 0 ? condition : builder.apply(VNPU_FN_NOT, condition));
    decided_.push_back({condition, side});
}

Values Forks::import_node(Builder& builder, Values inputs, const Import& import) {
    Value* condition = nullptr;
    for (Value*& input : inputs) {
        input = resolve(input);
        const auto fork = forks_.find(input);
        if (fork == forks_.end()) {
            continue;
        }
        // Following every combination of conditions would take exponential time.
        if (condition && condition != fork->second.condition) {
            input = settle(builder, input);
        } else {
            condition = fork->second.condition;
        }
    }
    if (!condition) {
        return import(inputs);
    }

    std::vector<Block> bodies(2);
    std::array<std::exception_ptr, 2> failures;
    for (size_t side = 0; side < bodies.size(); ++side) {
        const InnerBlock inner(*this);
        decided_.push_back({condition, side});
        failures[side] = try_import([&] {
            builder.within(bodies[side], [&] {
                for (Value* result : import_node(builder, inputs, import)) {
                    bodies[side].results.push_back(settle(builder, result));
                }
            });
        });
    }
    if (failures[0] && failures[1]) {
        std::rethrow_exception(failures[0]);
    }
    if (failures[0] || failures[1]) {
        require_side(builder, condition, failures[0] ? 1 : 0);
    } else if (std::any_of(inputs.begin(), inputs.end(), is_weight)) {
        for (Value*& input : inputs) {
            input = settle(builder, input);
        }
    } else {
        return join(builder, condition, std::move(bodies), may_decide_a_rank);
    }
    return import_node(builder, std::move(inputs), import);
}

Value* Forks::settle(Builder& builder, Value* value) {
    value = resolve(value);
    const auto found = forks_.find(value);
    if (found == forks_.end()) {
        return value;
    }
    const auto [condition, sides] = found->second;
    if (!differ_in_rank(*sides[0], *sides[1])) {
        return builder.add_node(op::Branch{}, {condition},
                                {{.results = {sides[0]}}, {.results = {sides[1]}}})[0];
    }
    const size_t side = sides[0]->rank() > sides[1]->rank() ? 0 : 1;
    require_side(builder, condition, side);
    return sides[side];
}

}  // namespace vnpu::onnx
