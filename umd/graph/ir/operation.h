// SPDX-License-Identifier: MIT
// What the compiler asks of an operation. vnpu/graph/operations.hpp declares each one's operands
// and attributes, and one structure in graph/operations/ answers all of this for it.
#pragma once

#include <memory>

#include <vnpu/graph/operations.hpp>

#include "graph/ir/literal.h"
#include "graph/support/error.h"

namespace vnpu::graph {

struct Block;
class Lowering;
class Operation;

using OperationRef = std::shared_ptr<const Operation>;

// What is known of a value: a part at load time, and all of it when planning.
struct Facts {
    int64_t rank() const { return shape.size(); }
    bool is_known() const { return literal && !literal->is_partial(); }

    DataType type = VNPU_TYPE_NONE;
    Dims shape;
    std::shared_ptr<const Literal> literal;
};

inline std::string describe(const Facts& facts) {
    return describe(facts.type, facts.shape);
}

class Operands {
public:
    explicit Operands(std::span<const Facts* const> facts,
                      const std::vector<Block>* bodies = nullptr)
        : facts_(facts), bodies_(bodies) {}

    size_t size() const { return facts_.size(); }
    bool has(size_t index) const { return index < size() && facts_[index]; }
    const Facts& operator[](size_t index) const { return *facts_[index]; }
    const std::vector<Block>& bodies() const { return *bodies_; }

    // The elements of an integer operand, which is present and known.
    std::span<const int64_t> integers(size_t index) const { return facts_[index]->literal->cells; }

private:
    std::span<const Facts* const> facts_;
    const std::vector<Block>* bodies_;
};

// When the CPU computes a small result.
enum class Evaluation : uint8_t {
    never,
    from_shapes,
    from_values,
    moving_first,  // it only moves the first operand's elements, so some may be unknown
    moving_all,
};

struct Traits {
    Evaluation evaluation = Evaluation::never;
    bool is_view = false;       // the result is the first operand's elements, with other strides
    bool only_moves = false;    // so it takes the types that the device does not compute with
    bool lowers_empty = false;  // it is lowered even if its first result has no elements
    bool packs = false;         // the result is in a layout that only some operations read
    bool has_effect = false;    // it runs, in its place, though nothing reads its result
    bool is_opaque = false;     // it is neither merged with its like nor taken out of a body
};

// A signature's list of operands, as numbers.
struct Arity {
    explicit Arity(std::string_view operands);

    bool may_omit(size_t operand) const { return optional >> std::min<size_t>(operand, fixed) & 1; }
    bool plans_with(size_t operand) const { return operand < fixed && (planned >> operand & 1); }

    uint32_t fixed = 0;     // those before any "..."
    bool is_open = false;   // any number may follow
    uint32_t optional = 0;  // this and the next: a bit for each
    uint32_t planned = 0;
    uint32_t results = 1;
};

struct OperationKind {
    const op::Signature& signature;
    Arity arity;
    Traits traits;
    std::string defaults;  // of its attributes, for the manual
    OperationRef (*from_structure)(const void* attributes);
    OperationRef (*from_list)(std::span<const vnpu_attribute> attributes);
};

// Unlike other errors of its status, this one means that a later release may know the name.
struct UnknownName : Error {
    explicit UnknownName(const std::string& message) : Error(VNPU_ERROR_UNSUPPORTED, message) {}
};

// In the order of the manual.
const std::vector<const OperationKind*>& all_operations();
const OperationKind& find_operation(std::string_view name);

// An operation with particular attributes. It never changes, so nodes share it.
class Operation {
public:
    Operation(const OperationKind& its_kind, const void* attributes)
        : kind(its_kind), attributes_(attributes) {}
    Operation(const Operation&) = delete;
    virtual ~Operation() = default;

    template <typename Attributes>
    static OperationRef of(const Attributes& attributes) {
        static const OperationKind& found = find_operation(Attributes::signature.name);
        return found.from_structure(&attributes);
    }

    // Null if it is another operation.
    template <typename Attributes>
    const Attributes* as() const {
        return &kind.signature == &Attributes::signature
                   ? static_cast<const Attributes*>(attributes_)
                   : nullptr;
    }

    const char* operation_name() const { return kind.signature.name; }

    // Those that differ from their defaults.
    virtual op::Attributes list_attributes() const = 0;
    virtual std::string describe_attributes() const = 0;

    virtual size_t count_results(const Operands& /*in*/) const { return kind.arity.results; }

    // Checks the operands, and gives the results' types and shapes. It runs at load time, with
    // dynamic extents, and unless it has bodies again for each plan, with actual ones.
    virtual void infer(const Operands& in, std::span<Facts> out) const = 0;

    // Throws if the operator library would refuse a node that infer() has accepted.
    virtual void check_support(const Operands& /*in*/, const Facts& /*result*/,
                               uint32_t /*generation*/) const {}

    // Computes the result on the CPU, or returns false.
    virtual bool evaluate(const Operands& /*in*/, Literal& /*out*/) const { return false; }

    // Whether some values of the operands, which are not ruled out, make it fail.
    virtual bool may_meet_bad_data(const Operands& /*in*/) const { return false; }

    virtual bool takes_packed(size_t /*operand*/) const { return false; }

    // Throws unless it can read what that operation has packed.
    virtual void check_packing(const Operation& /*packing*/) const {}

    // Calls the operator library. One that the CPU always computes needs no such function.
    virtual void lower(Lowering& lowering) const;

    // Whether the CPU has the values of all that it needs for planning.
    bool can_plan(const Operands& in) const;

    enum class Knowledge : uint8_t { partial, complete };

    // Gives `result`, whose type and shape are inferred, its literal if the CPU can compute it.
    void try_to_evaluate(const Operands& in, Facts& result, Knowledge wanted) const;

    const OperationKind& kind;

private:
    const void* attributes_;
};

}  // namespace vnpu::graph
