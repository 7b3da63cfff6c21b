// SPDX-License-Identifier: MIT
// Branches and loops.
#include "operators.h"

namespace vnpu::onnx {
namespace {

Values branch(Call& call) {
    Value* condition = call.input(0);
    // The other branch need not even fit the shapes that decided the condition.
    if (const std::optional<int64_t> known = condition->number<int64_t>()) {
        call.ignore({"then_branch", "else_branch"});
        return call.inline_graph(*known ? "then_branch" : "else_branch", {});
    }
    std::vector<Block> bodies(2);
    call.within(bodies[0], [&] { bodies[0].results = call.inline_graph("then_branch", {}); });
    call.within(bodies[1], [&] { bodies[1].results = call.inline_graph("else_branch", {}); });
    return call.branch(condition, std::move(bodies));
}

// The iteration's number and the condition come before the carried values.
constexpr size_t first_carried = 2;

// The body of a Loop whose carried values have these shapes at the start of every iteration.
Block loop_body(Call& call, const Values& initial, const std::vector<Dims>& shapes,
                bool trusts_declarations) {
    Block body;
    call.within(body, [&] {
        Values arguments{call.parameter(VNPU_TYPE_I64, {}), call.parameter(VNPU_TYPE_BOOL, {})};
        for (size_t index = 0; index < initial.size(); ++index) {
            arguments.push_back(call.parameter(initial[index]->type, shapes[index]));
        }
        for (size_t index = 0; index < arguments.size(); ++index) {
            const std::optional<Dims> declared = call.declared_input("body", index);
            Value*& argument = arguments[index];
            if (!declared || declared->size() != 1) {
                continue;
            }
            // Each reshape checks the length that it promises.
            if (index < first_carried) {
                argument = call.reshape(argument, {1});
            } else if (trusts_declarations && argument->type == VNPU_TYPE_I64 &&
                       argument->rank() == 1) {
                argument = call.reshape(argument, *declared);
            }
        }
        body.results = call.inline_graph("body", arguments);
    });
    return body;
}

// Makes dynamic each extent that an iteration may change. Returns whether there was one.
bool loosen(std::vector<Dims>& shapes, const Block& body) {
    bool changed = false;
    for (size_t index = 0; index < shapes.size() && index + 1 < body.results.size(); ++index) {
        const Dims& next = body.results[index + 1]->shape;
        for (int64_t axis = 0; axis < std::min(next.size(), shapes[index].size()); ++axis) {
            if (shapes[index][axis] != next[axis]) {
                changed |= std::exchange(shapes[index][axis], dynamic) != dynamic;
            }
        }
    }
    return changed;
}

// Exporters declare the shapes of the first iteration even for values that grow. So an extent is
// fixed if the body provably keeps it, and a declared length is used only if the body needs one.
Block infer_loop_body(Call& call, const Values& initial) {
    constexpr int max_guesses = 3;
    std::vector<Dims> shapes;
    for (const Value* value : initial) {
        shapes.push_back(value->shape);
    }
    Block body;
    const auto imports = [&](bool trusts_declarations) {
        return !try_import([&] { body = loop_body(call, initial, shapes, trusts_declarations); });
    };
    // Each attempt imports the loops inside again, which would take exponential time.
    const bool may_retry = call.loop_depth() < 2;
    for (int guess = 0; may_retry && guess < max_guesses && imports(false); ++guess) {
        if (!loosen(shapes, body)) {
            return body;
        }
    }
    for (Dims& shape : shapes) {
        shape = Dims::filled(shape.size(), dynamic);
    }
    return may_retry && imports(false) ? body : loop_body(call, initial, shapes, may_retry);
}

// After no iterations, only the declaration can tell the extents of what would have been stacked.
Value* with_declared_extents(Call& call, Value* stacked, const std::optional<Dims>& declared) {
    if (!declared || declared->size() + 1 != stacked->rank()) {
        return stacked;
    }
    Values extents{call.extent(stacked, 0)};
    Value* is_empty = call.apply(VNPU_FN_NOT, extents[0]);
    bool helps = false;
    for (int64_t axis = 1; axis < stacked->rank(); ++axis) {
        Value*& extent = extents.emplace_back(call.extent(stacked, axis));
        if (stacked->shape[axis] == dynamic && (*declared)[axis - 1] != dynamic) {
            extent =
                call.apply(VNPU_FN_SELECT, is_empty, call.integer((*declared)[axis - 1]), extent);
            helps = true;
        }
    }
    return helps ? call.reshape_to(stacked, call.concat(extents)) : stacked;
}

Values loop(Call& call) {
    Values operands{call.optional_input(0), call.optional_input(1)};
    if (!operands[0] && !operands[1]) {
        invalid("the loop has neither a trip count nor a condition, and would never end");
    }
    const Values initial = call.inputs(first_carried);
    operands.insert(operands.end(), initial.begin(), initial.end());
    Values results = call.add_node(op::Loop{}, operands, {infer_loop_body(call, initial)});
    for (size_t index = initial.size(); index < results.size(); ++index) {
        results[index] =
            with_declared_extents(call, results[index], call.declared_output("body", index + 1));
    }
    return results;
}

Values scan_sequences(Call& call, const Values& inputs) {
    const int64_t scanned = call.get_int("num_scan_inputs");
    if (scanned < 1 || scanned > std::ssize(inputs)) {
        invalid("num_scan_inputs is {}, but there are {} inputs", scanned, inputs.size());
    }
    const auto setting = [&](const char* name, size_t index) {
        const std::vector<int64_t> values = call.get_ints(name);
        if (!values.empty() && index >= values.size()) {
            invalid("\"{}\" has too few values", name);
        }
        return values.empty() ? 0 : values[index];
    };
    const auto in_direction = [&](const char* name, size_t index, Value* x) {
        const int64_t direction = setting(name, index);
        if (direction != 0 && direction != 1) {
            unsupported("the direction {} is not supported: it must be 0 or 1", direction);
        }
        return direction == 1 ? call.reverse(x, 0) : x;
    };

    const Values state(inputs.begin(), inputs.end() - scanned);
    Values sequences(inputs.end() - scanned, inputs.end());
    for (size_t index = 0; index < sequences.size(); ++index) {
        Value* x = call.move_axis(sequences[index], setting("scan_input_axes", index), 0);
        sequences[index] =
            in_direction(call.opset() < 9 ? "directions" : "scan_input_directions", index, x);
        call.add(op::Require{"the sequences differ in length"},
                 {call.apply(VNPU_FN_EQUAL, call.extent(x, 0), call.extent(sequences.front(), 0))});
    }
    Values results = build_scan(call, state, sequences, [&](const Values& arguments) {
        return call.inline_graph("body", arguments);
    });
    for (size_t index = 0; state.size() + index < results.size(); ++index) {
        Value*& y = results[state.size() + index];
        y = call.move_axis(in_direction("scan_output_directions", index, y), 0,
                           setting("scan_output_axes", index));
    }
    if (results.size() == state.size()) {
        call.ignore({"scan_output_directions", "scan_output_axes"});
    }
    return results;
}

// In opset 8, everything has a batch axis in front.
Values scan(Call& call) {
    if (call.opset() >= 9) {
        return scan_sequences(call, call.inputs());
    }
    if (call.optional_input(0)) {
        unsupported("sequence_lens, from opset 8, is not supported");
    }
    call.input(1);
    return build_scan(call, {}, call.inputs(1),
                      [&](const Values& row) { return scan_sequences(call, row); });
}

constexpr Operator control_table[] = {
    {"If", branch, "See [ranks](#ranks-that-depend-on-the-inputs)"},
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
        for (const Value* initial : state) {
            arguments.push_back(call.parameter(initial->type, initial->shape));
        }
        for (Value* sequence : sequences) {
            arguments.push_back(call.squeeze(call.slice(sequence, 0, start, end), {0}));
        }
        for (Value* result : step(arguments)) {
            bodies[0].results.push_back(result);
        }
    });
    return call.add_node(op::Loop{}, operands, bodies);
}

Operators control_operators() {
    return control_table;
}

}  // namespace vnpu::onnx
