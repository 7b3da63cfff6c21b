// SPDX-License-Identifier: MIT
// One node with actual shapes, for its operation to turn into calls of the operator library. Layout
// is chosen here: convolutions write channels last, and other results follow the memory order of
// their operands, so a transposition costs nothing until something needs another order.
#pragma once

#include "graph/plan/emitter.h"
#include "graph/plan/schedule.h"

namespace vnpu::graph {

// Unlike other errors of its status, this one is no lack of memory.
struct LoopTooLong : Error {
    explicit LoopTooLong(const std::string& message) : Error(VNPU_ERROR_LIMIT_EXCEEDED, message) {}
};

// A descriptor that lives to the end of the statement or scope, for the library's pointer fields.
class Argument {
public:
    explicit Argument(const Tensor* tensor) : present_(tensor) {
        if (tensor) {
            descriptor_ = tensor->descriptor();
        }
    }
    explicit Argument(const Tensor& tensor) : Argument(&tensor) {}

    operator const vnpu_tensor*() const { return present_ ? &descriptor_ : nullptr; }

private:
    bool present_;
    vnpu_tensor descriptor_;
};

constexpr uint32_t flag_if(bool is_set, uint32_t flag) {
    return is_set ? flag : 0;
}

class Lowering {
public:
    // What a node needs of the plan around it.
    class Surroundings {
    public:
        virtual ~Surroundings() = default;

        // Memory for a result of the whole graph, so that its producer writes it in place.
        virtual std::optional<uintptr_t> destination_of(const Value& value, uint64_t size) = 0;
        virtual std::vector<Tensor> call(const Schedule::Sequence& body,
                                         std::vector<Tensor> arguments) = 0;
    };

    const Tensor& in(size_t index) const { return *operands[index]; }
    const Tensor* optional(size_t index) const {
        return index < operands.size() ? operands[index] : nullptr;
    }
    Argument operand(size_t index) const { return Argument(optional(index)); }
    const Tensor& largest_operand() const;

    int64_t rank() const { return results[0]->rank(); }
    // Of the first operand, counted from the start.
    uint32_t axis(int64_t given) const { return normalize_axis(given, in(0).rank()); }

    // These give a result its memory. `order` lists its axes from outermost to innermost.
    const Tensor& result(const Dims& order, size_t index = 0);
    const Tensor& dense_result(size_t index = 0);
    const Tensor& result_like(const Tensor& model);
    Memory memory_for_result(uint64_t size);

    // The first result, holding that operand's elements: in a state's own memory if nothing else
    // will read them there, and otherwise as a copy.
    const Tensor& result_starting_as(size_t index);

    template <typename Desc>
    void launch(vnpu_status (*function)(vnpu_stream, const Desc*, vnpu_op_call*),
                std::type_identity_t<Desc> desc) {
        desc.struct_size = sizeof desc;
        emitter.launch(function, &desc);
    }

    std::vector<Tensor> call_body(size_t index, std::vector<Tensor> arguments) {
        return surroundings.call(step.bodies[index], std::move(arguments));
    }

    const Schedule::Step& step;
    const Node& node;
    Operands facts;
    // Null where absent. One marked "*" is on the CPU, and without bodies the rest on the device.
    std::span<Tensor* const> operands;
    std::span<Tensor* const> results;  // without bodies, they have their types and shapes
    Emitter& emitter;
    Surroundings& surroundings;
};

}  // namespace vnpu::graph
