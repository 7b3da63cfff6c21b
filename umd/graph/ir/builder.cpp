// SPDX-License-Identifier: MIT
#include "graph/ir/builder.h"

#include "graph/ir/custom.h"
#include "graph/ir/evaluate.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

void check_operands(Op op, const Values& operands, const Attributes& attributes, size_t bodies) {
    const OpInfo& about = info(op);
    bool valid = operands.size() >= about.required_operands &&
                 (about.operands == 0 || operands.size() <= about.operands) &&
                 bodies == (op == Op::branch ? 2 : op == Op::loop);
    for (size_t index = 0; valid && index < operands.size(); ++index) {
        const bool optional =
            about.operands == 0 ? about.plans_with(index) : index >= about.required_operands;
        valid = operands[index] || optional;
    }
    if (!valid) {
        invalid("{} lacks an operand, or has too many", about.name);
    }
    if (attributes.type != VNPU_TYPE_NONE && vnpu_data_type_size(attributes.type) == 0) {
        invalid("{} has an unknown result type", about.name);
    }
}

// What is known of a value that is one or the other.
Facts either(const Facts& a, const Facts& b, const char* what) {
    if (a.type != b.type) {
        invalid("{} are {} and {}", what, describe(a.type, a.shape), describe(b.type, b.shape));
    }
    if (a.rank() != b.rank()) {
        unsupported("{} are {} and {}, which differ in rank", what, describe(a.type, a.shape),
                    describe(b.type, b.shape));
    }
    Facts result{a.type, a.shape};
    for (int64_t axis = 0; axis < a.rank(); ++axis) {
        result.shape[axis] = a.shape[axis] == b.shape[axis] ? a.shape[axis] : dynamic;
    }
    return result;
}

std::vector<Facts> infer_branch(const std::vector<Block>& bodies) {
    if (bodies[0].results.size() != bodies[1].results.size() || bodies[0].results.empty() ||
        !bodies[0].parameters.empty() || !bodies[1].parameters.empty()) {
        invalid("the branches must have no inputs and the same number of outputs");
    }
    std::vector<Facts> results;
    for (size_t i = 0; i < bodies[0].results.size(); ++i) {
        const Value &a = *bodies[0].results[i], &b = *bodies[1].results[i];
        // Only in stored models. Planning refuses the branch with the lower rank.
        if (a.type == b.type && a.rank() != b.rank()) {
            results.push_back({a.type, a.rank() > b.rank() ? a.shape : b.shape});
        } else {
            results.push_back(either(a, b, "the branches' results"));
        }
    }
    return results;
}

std::vector<Facts> infer_loop(const Values& operands, const Block& body) {
    if (operands.size() < 2 || body.parameters.size() != operands.size() ||
        body.results.size() < std::max<size_t>(operands.size() - 1, 2)) {
        invalid("the body's inputs and outputs do not match those of the loop");
    }
    std::vector<Facts> results;
    for (size_t i = 1; i < body.results.size(); ++i) {
        const Value& result = *body.results[i];
        if (i + 1 < operands.size()) {
            results.push_back(
                either(*operands[i + 1], result, "a carried value and its successor"));
        } else {
            results.push_back({result.type, Dims{dynamic}.append(result.shape)});
        }
    }
    return results;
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

void Builder::check_size() const {
    if (graph_.nodes.size() >= max_nodes || graph_.values.size() >= 4 * max_nodes) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "the graph is past the limit of {} nodes", max_nodes);
    }
}

Value* Builder::new_value(Facts facts) {
    Value& value = graph_.values.emplace_back(Value{std::move(facts)});
    value.id = static_cast<uint32_t>(graph_.values.size() - 1);
    return &value;
}

Value* Builder::parameter(DataType type, const Dims& shape) {
    element_count(shape);
    return block_->parameters.emplace_back(new_value({type, shape}));
}

Value* Builder::constant(DataType type, const Dims& shape, Blob data) {
    const int64_t count = element_count(shape);
    if (shape.contains(dynamic) || data.size() != count * vnpu_data_type_size(type)) {
        invalid("{} cannot be stored in {} bytes", describe(type, shape), data.size());
    }
    if (count <= max_literal_elements) {
        Literal literal = Literal::from_bytes(type, shape, data.bytes().data());
        if (!literal.is_partial()) {
            return constant(std::move(literal));
        }
    }
    Value* value = new_value({type, shape});
    value->is_constant = true;
    value->data = std::move(data);
    return value;
}

Value* Builder::constant(Literal literal) {
    auto shared = std::make_shared<const Literal>(std::move(literal));
    Value* value = new_value({shared->type, shared->shape, shared});
    value->is_constant = true;
    return value;
}

Value* Builder::integers(std::span<const int64_t> values) {
    return constant(Literal::from_integers({values.begin(), values.end()}));
}

Value* Builder::integer(int64_t value) {
    Literal literal(VNPU_TYPE_I64, {});
    literal.cells[0] = value;
    return constant(std::move(literal));
}

Value* Builder::scalar(DataType type, double value) {
    Literal literal(is_narrow_float(type) ? VNPU_TYPE_F32 : type, {});
    literal.set_real(0, value);
    return cast(constant(std::move(literal)), type);
}

Values Builder::add_node(Op op, Values operands, const Attributes& attributes,
                         std::vector<Block> bodies) {
    while (op != Op::loop && op != Op::concat && !operands.empty() && !operands.back()) {
        operands.pop_back();
    }
    check_operands(op, operands, attributes, bodies.size());
    check_size();

    std::vector<Facts> results(info(op).results);
    bool may_run_early = op != Op::require;
    if (op == Op::branch) {
        results = infer_branch(bodies);
    } else if (op == Op::loop) {
        results = infer_loop(operands, bodies[0]);
    } else {
        const std::vector<const Facts*> facts(operands.begin(), operands.end());
        infer(op, attributes, Operands(facts), results);
        // A body may never run, and then its faults must not happen.
        if (block_ != &graph_.main && may_meet_bad_data(op, attributes, Operands(facts))) {
            may_run_early = false;
        } else {
            evaluate(op, attributes, Operands(facts), results[0], Knowledge::partial);
        }
        if (results[0].is_known()) {
            return {constant(*results[0].literal)};
        }
    }

    return append({op, attributes, std::move(operands), {}, std::move(bodies), origin_},
                  std::move(results), may_run_early);
}

Values Builder::add_custom(std::shared_ptr<const CustomCall> call, Values operands) {
    check_size();
    const std::vector<const Facts*> facts(operands.begin(), operands.end());
    std::vector<Facts> results = call->infer(Operands(facts));
    return append({Op::custom, {}, std::move(operands), {}, {}, origin_, std::move(call)},
                  std::move(results), block_ == &graph_.main);
}

Values Builder::append(Node added, std::vector<Facts> results, bool may_run_early) {
    Node& node = graph_.nodes.emplace_back(std::move(added));
    const bool is_constant =
        may_run_early && node.bodies.empty() &&
        std::all_of(node.operands.begin(), node.operands.end(),
                    [](const Value* operand) { return !operand || operand->is_constant; });
    for (Facts& facts : results) {
        Value* result = node.results.emplace_back(new_value(std::move(facts)));
        result->producer = &node;
        result->is_constant = is_constant;
    }
    block_->nodes.push_back(&node);
    return node.results;
}

Value* Builder::apply(uint32_t function, Value* a, Value* b, Value* c) {
    DataType type = function == VNPU_FN_SELECT ? b->type : a->type;
    if ((function >= VNPU_FN_EQUAL && function <= VNPU_FN_GREATER_EQUAL) ||
        (function >= VNPU_FN_IS_NAN && function <= VNPU_FN_NOT)) {
        type = VNPU_TYPE_BOOL;
    }
    return add(Op::elementwise, {a, b, c}, {.function = function, .type = type});
}

Value* Builder::affine(Value* x, float scale, float offset) {
    return add(Op::elementwise, {x},
               {.function = VNPU_FN_AFFINE, .type = x->type, .alpha = scale, .beta = offset});
}

Value* Builder::cast(Value* x, DataType type) {
    return x->type == type ? x : add(Op::cast, {x}, {.type = type});
}

Value* Builder::reduce(uint32_t function, Value* x, const Dims& axes) {
    return add(Op::reduce, {x, integers(axes)}, {.function = function});
}

Value* Builder::matmul(Value* a, Value* b) {
    return add(Op::matmul, {a, b});
}

Value* Builder::extents(Value* x, int64_t first, int64_t last) {
    return first == 0 && last >= x->rank() ? shape(x) : slice(shape(x), 0, first, last);
}

Value* Builder::extent(Value* x, int64_t axis) {
    const int64_t first = normalize_axis(axis, x->rank());
    return extents(x, first, first + 1);
}

Value* Builder::concat(Values parts, int64_t axis) {
    return add(Op::concat, std::move(parts), {.axis = axis});
}

Value* Builder::gather(Value* table, Value* indices, int64_t axis, vnpu_index_mode mode) {
    return add(Op::gather, {table, indices}, {.mode = mode, .axis = axis});
}

Value* Builder::reshape(Value* x, const Dims& shape) {
    return add(Op::reshape, {x, integers(shape)});
}

Value* Builder::reshape_to(Value* x, Value* shape) {
    return add(Op::reshape, {x, shape}, {.flags = reshape_allow_zero});
}

Value* Builder::swap_axes(Value* x, int64_t a, int64_t b) {
    Dims order = Dims::range(0, x->rank());
    std::swap(order[normalize_axis(a, x->rank())], order[normalize_axis(b, x->rank())]);
    return transpose(x, order);
}

Value* Builder::move_axis(Value* x, int64_t from, int64_t to) {
    from = normalize_axis(from, x->rank());
    to = normalize_axis(to, x->rank());
    const Dims others = Dims::range(0, from).append(Dims::range(from + 1, x->rank()));
    return transpose(x,
                     others.part(0, to).append(Dims{from}).append(others.part(to, others.size())));
}

Value* Builder::slice(Value* x, int64_t axis, Value* start, Value* end) {
    return add(Op::slice, {x, start, end, integers({axis})});
}

Value* Builder::slice(Value* x, int64_t axis, int64_t start, int64_t end) {
    return slice(x, axis, integers({start}), integers({end}));
}

Value* Builder::reverse(Value* x, int64_t axis) {
    return add(Op::slice,
               {x, integers({-1}), integers({INT64_MIN}), integers({axis}), integers({-1})});
}

Value* Builder::along_axis(Value* list, int64_t axis, int64_t rank) {
    Dims shape = Dims::filled(rank - normalize_axis(axis, rank), 1);
    shape[0] = -1;
    return reshape(list, shape);
}

}  // namespace vnpu::graph
