// SPDX-License-Identifier: MIT
// Branches and loops.
#include "onnx/operators.h"

namespace vnpu::onnx {
namespace {

Values branch(Call& call) {
    Value* condition = call.input(0);
    // The other branch need not even fit the shapes that decided the condition.
    if (condition->is_known() && condition->literal->size() == 1)
        return call.inline_graph(condition->literal->integer(0) ? "then_branch" : "else_branch",
                                 {});
    std::vector<Block> bodies(2);
    call.within(bodies[0], [&] { bodies[0].results = call.inline_graph("then_branch", {}); });
    call.within(bodies[1], [&] { bodies[1].results = call.inline_graph("else_branch", {}); });
    return call.add_node(Op::branch, {condition}, {}, std::move(bodies));
}

Values loop(Call& call) {
    Values operands{call.optional_input(0), call.optional_input(1)};
    if (!operands[0] && !operands[1])
        invalid("the loop has neither a trip count nor a condition, and would never end");
    std::vector<Block> bodies(1);
    call.within(bodies[0], [&] {
        call.parameter(VNPU_TYPE_I64, {});
        call.parameter(VNPU_TYPE_BOOL, {});
        // What is carried may change its extents from one iteration to the next.
        for (Value* initial : call.inputs(2)) {
            operands.push_back(initial);
            call.parameter(initial->type, Dims::filled(initial->rank(), dynamic));
        }
        bodies[0].results = call.inline_graph("body", bodies[0].parameters);
    });
    return call.add_node(Op::loop, std::move(operands), {}, std::move(bodies));
}

Values scan_sequences(Call& call, const Values& inputs) {
    const int64_t scanned = call.get_int("num_scan_inputs");
    if (scanned < 1 || scanned > std::ssize(inputs))
        invalid("num_scan_inputs is {}, but there are {} inputs", scanned, inputs.size());
    const auto setting = [&](const char* name, size_t index) {
        const std::vector<int64_t> values = call.get_ints(name);
        return index < values.size() ? values[index] : 0;
    };

    const Values state(inputs.begin(), inputs.end() - scanned);
    Values sequences(inputs.end() - scanned, inputs.end());
    for (size_t index = 0; index < sequences.size(); ++index) {
        Value* x = call.move_axis(sequences[index], setting("scan_input_axes", index), 0);
        sequences[index] = setting(call.opset() < 9 ? "directions" : "scan_input_directions", index)
                               ? call.reverse(x, 0)
                               : x;
    }
    Values results = build_scan(call, state, sequences, [&](const Values& arguments) {
        return call.inline_graph("body", arguments);
    });
    for (size_t index = 0; state.size() + index < results.size(); ++index) {
        Value*& y = results[state.size() + index];
        y = call.move_axis(setting("scan_output_directions", index) ? call.reverse(y, 0) : y, 0,
                           setting("scan_output_axes", index));
    }
    return results;
}

// In opset 8, everything has a batch axis in front.
Values scan(Call& call) {
    if (call.opset() >= 9)
        return scan_sequences(call, call.inputs());
    if (call.optional_input(0))
        unsupported("sequence_lens, from opset 8, is not supported");
    call.input(1);
    return build_scan(call, {}, call.inputs(1),
                      [&](const Values& row) { return scan_sequences(call, row); });
}

constexpr Operator table[] = {
    {"If", branch, "If the branches differ in rank, a run must take the higher"},
    {"Loop", loop, "Carried values keep their rank"},
    {"Scan", scan, "No `sequence_lens`"},
};

}  // namespace

Values build_scan(Call& call, const Values& state, const Values& sequences,
                  const std::function<Values(const Values&)>& step) {
    Values operands{call.extent(sequences[0], 0), nullptr};
    operands.insert(operands.end(), state.begin(), state.end());
    std::vector<Block> bodies(1);
    call.within(bodies[0], [&] {
        Value* start = call.reshape(call.parameter(VNPU_TYPE_I64, {}), {1});
        Value* end = call.apply(VNPU_FN_ADD, start, call.integer(1));
        bodies[0].results = {call.parameter(VNPU_TYPE_BOOL, {})};
        Values arguments;
        for (const Value* initial : state)
            arguments.push_back(call.parameter(initial->type, initial->shape));
        for (Value* sequence : sequences)
            arguments.push_back(call.squeeze(call.slice(sequence, 0, start, end), {0}));
        for (Value* result : step(arguments))
            bodies[0].results.push_back(result);
    });
    return call.add_node(Op::loop, std::move(operands), {}, std::move(bodies));
}

Operators control_operators() {
    return table;
}

}  // namespace vnpu::onnx
