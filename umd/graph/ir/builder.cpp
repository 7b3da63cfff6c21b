// SPDX-License-Identifier: MIT
#include "graph/ir/builder.h"

namespace vnpu::graph {
namespace {

[[noreturn]] void refuse_size() {
    fail(VNPU_ERROR_LIMIT_EXCEEDED, "the graph is past the limit of {} nodes",
         VNPU_GRAPH_MAX_NODES);
}

void check_type(DataType type) {
    if (vnpu_data_type_size(type) == 0) {
        throw UnknownName(fmt::format("the type {} is unknown", static_cast<int>(type)));
    }
}

// Null if an element would be mistaken for one that is not known.
std::shared_ptr<const Literal> as_literal(DataType type, const Dims& shape, const void* elements) {
    auto literal = std::make_shared<const Literal>(Literal::from_bytes(type, shape, elements));
    return literal->is_partial() ? nullptr : literal;
}

// Leaves no omitted operand at the end of a fixed list, and none missing before an open one.
void arrange_operands(const Operation& operation, Values& operands, size_t bodies) {
    const Arity& arity = operation.kind.arity;
    const op::Signature& signature = operation.kind.signature;
    bool valid = arity.is_open || operands.size() <= arity.fixed;
    for (size_t index = 0; index < std::max<size_t>(operands.size(), arity.fixed); ++index) {
        valid &= (index < operands.size() && operands[index]) || arity.may_omit(index);
    }
    if (!valid) {
        invalid("{} lacks an operand, or has too many: it takes {}", signature.name,
                signature.operands);
    }
    if (bodies != signature.bodies) {
        invalid("{} takes {} bodies, not {}", signature.name, signature.bodies, bodies);
    }
    if (arity.is_open) {
        operands.resize(std::max<size_t>(operands.size(), arity.fixed));
    }
    while (!arity.is_open && !operands.back()) {
        operands.pop_back();
    }
}

void check_packed_operands(const Operation& operation, const Values& operands) {
    for (size_t index = 0; index < operands.size(); ++index) {
        const Node* producer = operands[index] ? operands[index]->producer : nullptr;
        if (producer && producer->traits().packs && operation.takes_packed(index)) {
            operation.check_packing(*producer->operation);
        } else if (producer) {
            check_not_packed(*operands[index]);
        }
    }
}

void check_support(const Operation& operation, const Operands& in, std::span<const Facts> results,
                   uint32_t generation) {
    const auto check_value = [&](const Facts& facts) {
        const vnpu_element_type& type = traits_of(facts.type);
        if (type.generation > generation) {
            unsupported("{} needs a device of generation {}", type.name, type.generation);
        }
        if (is_storage_only(facts.type) && !operation.kind.traits.only_moves) {
            unsupported("{} of {} is not supported", operation.operation_name(), type.name);
        }
    };
    for (size_t index = 0; index < in.size(); ++index) {
        if (in.has(index)) {
            check_value(in[index]);
        }
    }
    std::ranges::for_each(results, check_value);
    operation.check_support(in, results[0], generation);
}

}  // namespace

void Builder::within(Block& block, const std::function<void()>& build) {
    struct Restore {
        Block*& slot;
        Block* outer;
        ~Restore() { slot = outer; }
    } const restore{block_, std::exchange(block_, &block)};
    build();
}

Value* Builder::new_value(Facts facts) {
    if (graph_.values.size() >= size_t{4} * VNPU_GRAPH_MAX_NODES) {
        refuse_size();
    }
    Value& value = graph_.values.emplace_back(Value{std::move(facts)});
    value.id = static_cast<uint32_t>(graph_.values.size() - 1);
    return &value;
}

Value* Builder::new_literal(const std::shared_ptr<const Literal>& literal) {
    Value* value = new_value({literal->type, literal->shape, literal});
    value->is_constant = true;
    return value;
}

Value* Builder::parameter(DataType type, const Dims& shape) {
    check_type(type);
    element_count(shape);
    return block_->parameters.emplace_back(new_value({type, shape}));
}

Value* Builder::constant(DataType type, const Dims& shape, Blob data) {
    check_type(type);
    const int64_t count = element_count(shape);
    if (shape.contains(dynamic) || data.size() != count * vnpu_data_type_size(type)) {
        invalid("{} cannot be stored in {} bytes", describe(type, shape), data.size());
    }
    if (count <= max_literal_elements) {
        if (auto literal = as_literal(type, shape, data.bytes().data())) {
            return new_literal(literal);
        }
    }
    Value* value = new_value({type, shape});
    value->is_constant = true;
    value->data = std::move(data);
    return value;
}

Value* Builder::constant(DataType type, const Dims& shape, const void* elements) {
    const int64_t count = element_count(shape);
    if (count <= max_literal_elements) {
        if (auto literal = as_literal(type, shape, elements)) {
            return new_literal(literal);
        }
    }
    const size_t size = count * vnpu_data_type_size(type);
    return constant(type, shape, Blob(std::string(static_cast<const char*>(elements), size)));
}

Values Builder::add_node(OperationRef operation, Values operands, std::vector<Block> bodies) {
    const Traits& traits = operation->kind.traits;
    arrange_operands(*operation, operands, bodies.size());
    if (graph_.nodes.size() >= VNPU_GRAPH_MAX_NODES) {
        refuse_size();
    }

    const std::vector<const Facts*> facts(operands.begin(), operands.end());
    const Operands in(facts, &bodies);
    std::vector<Facts> results(operation->count_results(in));
    operation->infer(in, results);
    check_type(results[0].type);
    element_count(results[0].shape);

    // A body may never run, and then its faults must not happen.
    const bool stays_in_body =
        block_ != &graph_.main && (traits.is_opaque || operation->may_meet_bad_data(in));
    if (!stays_in_body) {
        operation->try_to_evaluate(in, results[0], Operation::Knowledge::partial);
    }
    if (results[0].is_known()) {
        return {new_literal(results[0].literal)};
    }
    check_packed_operands(*operation, operands);
    if (generation_) {
        check_support(*operation, in, results, *generation_);
    }

    const bool is_constant =
        !stays_in_body && !traits.has_effect && bodies.empty() &&
        std::ranges::all_of(operands, [](const Value* each) { return !each || each->is_constant; });
    Node& node = graph_.nodes.emplace_back(
        Node{std::move(operation), std::move(operands), {}, std::move(bodies), origin_});
    for (Facts& each : results) {
        Value* result = node.results.emplace_back(new_value(std::move(each)));
        result->producer = &node;
        result->is_constant = is_constant;
    }
    block_->nodes.push_back(&node);
    return node.results;
}

void Builder::output(Port port, Value* value) {
    check_not_packed(*value);
    port.dim_names.resize(value->rank());
    graph_.main.results.insert(graph_.main.results.begin() + std::ssize(graph_.outputs), value);
    graph_.outputs.push_back(std::move(port));
}

void Builder::update_state(size_t input, Value* next) {
    if (input >= graph_.inputs.size()) {
        invalid("a state must be an input of the model");
    }
    check_not_packed(*next);
    const Port& port = graph_.inputs[input];
    const Value& state = *graph_.main.parameters[input];
    if (port.default_value || port.is_state) {
        invalid("\"{}\" {}", port.name,
                port.is_state ? "is updated already" : "has a default, and cannot be a state");
    }
    if (next->type != state.type || !may_be_same(next->shape, state.shape)) {
        invalid("\"{}\" is {}, but its next value is {}", port.name, describe(state),
                describe(*next));
    }
    graph_.inputs[input].is_state = true;
    graph_.states.push_back(input);
    graph_.main.results.push_back(next);
}

void check_not_packed(const Value& value) {
    if (value.producer && value.producer->traits().packs) {
        invalid("packed weights are used as an ordinary tensor");
    }
}

void check_default(const Facts& input, const Value& fallback) {
    if (!fallback.is_stored()) {
        invalid("an input's default must be a stored constant");
    }
    if (fallback.type != input.type || !may_be_same(fallback.shape, input.shape)) {
        invalid("the input is {}, but its default is {}", describe(input), describe(fallback));
    }
}

}  // namespace vnpu::graph
