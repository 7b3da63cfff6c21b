// SPDX-License-Identifier: MIT
// Values whose rank depends on a condition, such as the result of an If that squeezes in one
// branch.
//
// The IR fixes every rank, so such a value, a fork, is a pair: one value for each side of the
// condition. A node that reads it is imported once for each side, until the results agree again.
// One with weights takes a single side, so that they are stored once and the passes reach it.
#pragma once

#include <unordered_map>

#include "graph.h"

namespace vnpu::onnx {

// Thrown where a value is needed that an unsupported node should have made.
struct Blocked : std::exception {};

// Runs `import`. Returns why the model does not allow it, or null if it succeeded.
std::exception_ptr try_import(const std::function<void()>& import);

// Refuses a run in which `condition` is false, because a rank would then be another.
void require_rank(Builder& builder, Value* condition);

class Forks {
public:
    using Import = std::function<Values(const Values& inputs)>;

    // Adds a branch. A result that is a fork is a handle, which only this class understands.
    Values branch(Builder& builder, Value* condition, std::vector<Block> bodies);

    // Calls `import`, which adds nodes through `builder`, with inputs that are not forks.
    Values import_node(Builder& builder, Values inputs, const Import& import);

    // Returns an ordinary value. If the sides differ in rank, a run must take the higher.
    Value* settle(Builder& builder, Value* value);

    // What is required of a condition inside a block holds only there.
    class InnerBlock {
    public:
        explicit InnerBlock(Forks& forks) : forks_(forks), outer_count_(forks.decided_.size()) {}
        ~InnerBlock() { forks_.decided_.resize(outer_count_); }

    private:
        Forks& forks_;
        size_t outer_count_;
    };

private:
    struct Fork {
        Value* condition;
        std::array<Value*, 2> sides;  // if true, and if false
    };
    struct Decision {
        const Value* condition;
        size_t side;
    };
    using StaysApart = bool (*)(Value&, Value&);

    Values join(Builder& builder, Value* condition, std::vector<Block> bodies,
                StaysApart stays_apart);
    Value* resolve(Value* value) const;
    void require_side(Builder& builder, Value* condition, size_t side);

    std::unordered_map<const Value*, Fork> forks_;  // by handle
    std::vector<Decision> decided_;
};

}  // namespace vnpu::onnx
