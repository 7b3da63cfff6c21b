// SPDX-License-Identifier: MIT
// RNN, GRU and LSTM, as a scan over time. The inputs of all steps are multiplied beforehand.
#include "operators.h"

namespace vnpu::onnx {
namespace {

enum Input : uint8_t {
    sequence,
    weights,
    recurrence,
    biases,
    lengths,
    initial_h,
    initial_c,
    peepholes
};

// One direction of a layer.
class Cell {
public:
    Cell(Call& node, int64_t direction, int64_t gates, std::vector<uint32_t> activations)
        : call(node),
          hidden(hidden_size(node)),
          direction_(direction),
          activations_(std::move(activations)) {
        recurrent_weights = call.swap_axes(part(recurrence), 0, 1);
        Value* both = call.optional_input(biases)
                          ? part(biases)
                          : call.expand(call.scalar(recurrent_weights->type, 0),
                                        call.integers({2 * gates * hidden}));
        input_bias = call.slice(both, 0, 0, gates * hidden);
        recurrent_bias = call.slice(both, 0, gates * hidden, INT64_MAX);
    }

    Value* part(Input index) const {
        return call.widen(call.gather(call.input(index), call.integer(direction_), 0));
    }
    Value* gate(Value* all, int64_t index, int64_t count = 1) const {
        return call.slice(all, -1, index * hidden, (index + count) * hidden);
    }
    Value* add(Value* a, Value* b) const { return call.apply(VNPU_FN_ADD, a, b); }
    Value* multiply(Value* a, Value* b) const { return call.apply(VNPU_FN_MUL, a, b); }
    Value* recur(Value* h) const { return add(call.matmul(h, recurrent_weights), recurrent_bias); }

    Value* activate(size_t index, Value* x, bool clips = true) const {
        if (clips && call.has("clip")) {
            const float limit = call.get_float("clip");
            x = call.add(op::Elementwise{.function = VNPU_FN_CLAMP, .alpha = -limit, .beta = limit},
                         {x});
        }
        return call.apply(activations_[index], x);
    }

    Call& call;
    int64_t hidden;
    Value* recurrent_weights;
    Value* input_bias;
    Value* recurrent_bias;

private:
    static int64_t hidden_size(const Call& node) {
        check_rank(node.input(recurrence), 3, 3);
        const int64_t size = node.get_int("hidden_size", node.input(recurrence)->shape[2]);
        if (size < 1 || size > INT32_MAX) {
            invalid("the hidden size {} is out of range", size);
        }
        return size;
    }

    int64_t direction_;
    std::vector<uint32_t> activations_;
};

// Each takes the state and the step's multiplied input, and returns the next state.
Values rnn_step(const Cell& cell, const Values& state, Value* x) {
    return {cell.activate(0, cell.add(x, cell.recur(state[0])))};
}

Values gru_step(const Cell& cell, const Values& state, Value* x) {
    Value* h = state[0];
    Value* from_state = cell.recur(h);
    Value* gates = cell.activate(0, cell.add(cell.gate(x, 0, 2), cell.gate(from_state, 0, 2)));
    Value* reset = cell.gate(gates, 1);
    Value* remembered = cell.call.get_flag("linear_before_reset")
                            ? cell.multiply(reset, cell.gate(from_state, 2))
                            : cell.add(cell.call.matmul(cell.multiply(reset, h),
                                                        cell.gate(cell.recurrent_weights, 2)),
                                       cell.gate(cell.recurrent_bias, 2));
    Value* fresh = cell.activate(1, cell.add(cell.gate(x, 2), remembered));
    return {cell.call.apply(VNPU_FN_MUL_ADD, cell.gate(gates, 0),
                            cell.call.apply(VNPU_FN_SUB, h, fresh), fresh)};
}

Values lstm_step(const Cell& cell, const Values& state, Value* x) {
    Value* sums = cell.add(x, cell.recur(state[0]));
    const auto gate = [&](int64_t index, Value* memory) {
        Value* sum = cell.gate(sums, index);
        if (cell.call.optional_input(peepholes)) {
            sum = cell.call.apply(VNPU_FN_MUL_ADD, memory, cell.gate(cell.part(peepholes), index),
                                  sum);
        }
        return cell.activate(0, sum);
    };
    Value* input = gate(0, state[1]);
    Value* forget =
        cell.call.get_flag("input_forget") ? cell.call.affine(input, -1, 1) : gate(2, state[1]);
    Value* memory = cell.call.apply(VNPU_FN_MUL_ADD, forget, state[1],
                                    cell.multiply(input, cell.activate(1, cell.gate(sums, 3))));
    return {cell.multiply(gate(1, memory), cell.activate(2, memory, false)), memory};
}

struct Kind {
    int64_t gates;
    size_t states;
    std::vector<uint32_t> activations;
    Values (*step)(const Cell&, const Values&, Value*);
};

std::vector<uint32_t> activations_of(const Call& call, const Kind& kind, int64_t direction) {
    const std::vector<std::string> names = call.get_strings("activations");
    call.ignore({"activation_alpha", "activation_beta"});  // no supported activation has them
    std::vector<uint32_t> functions = kind.activations;
    if (names.size() % functions.size() != 0) {
        invalid("there are {} activations, but a direction has {}", names.size(), functions.size());
    }
    for (size_t index = 0; index < functions.size() && !names.empty(); ++index) {
        const std::string& name = names[(direction * functions.size() + index) % names.size()];
        if (name != "Sigmoid" && name != "Tanh" && name != "Relu") {
            unsupported("the activation {} is not supported in a recurrent layer", name);
        }
        functions[index] = name == "Sigmoid" ? VNPU_FN_SIGMOID
                           : name == "Tanh"  ? VNPU_FN_TANH
                                             : VNPU_FN_RELU;
    }
    return functions;
}

// Returns the last states, [batch, hidden], and then all outputs, [time, batch, hidden].
Values run_direction(Call& call, const Kind& kind, Value* x, int64_t direction, bool backwards) {
    const Cell cell(call, direction, kind.gates, activations_of(call, kind, direction));
    Value* zero = call.scalar(x->type, 0);
    Values state;
    for (size_t index = 0; index < kind.states; ++index) {
        Value* given = call.optional_input(initial_h + index);
        state.push_back(given ? call.gather(call.widen(given), call.integer(direction),
                                            call.get_flag("layout") ? 1 : 0)
                              : call.expand(zero, call.concat({call.extent(x, 1),
                                                               call.integers({cell.hidden})})));
    }
    Values sequences{
        cell.add(call.matmul(x, call.swap_axes(cell.part(weights), 0, 1)), cell.input_bias)};
    if (Value* counts = call.optional_input(lengths)) {
        sequences.push_back(call.apply(VNPU_FN_LESS,
                                       call.along_axis(call.iota(call.extent(x, 0)), 0, 3),
                                       call.along_axis(counts, 1, 3)));
    }
    for (Value*& each : sequences) {
        each = backwards ? call.reverse(each, 0) : each;
    }

    Values results = build_scan(call, state, sequences, [&](const Values& arguments) {
        Values next = kind.step(cell, arguments, arguments[kind.states]);
        next.push_back(next[0]);
        // Past the end of its sequence, a row keeps its state and gives zeros.
        for (size_t index = 0; sequences.size() > 1 && index < next.size(); ++index) {
            next[index] = call.apply(VNPU_FN_SELECT, arguments.back(), next[index],
                                     index < kind.states ? arguments[index] : zero);
        }
        return next;
    });
    if (backwards) {
        results.back() = call.reverse(results.back(), 0);
    }
    return results;
}

Values layer(Call& call, const Kind& kind) {
    check_rank(call.input(sequence), 3, 3);
    const bool batch_first = call.get_flag("layout");
    if (call.opset() < 7) {
        call.ignore({"output_sequence"});  // it only makes the first output optional
    }
    Value* x = call.widen(call.input(sequence));
    x = batch_first ? call.swap_axes(x, 0, 1) : x;
    const uint32_t choice = call.get_choice("direction", {"forward", "reverse", "bidirectional"});
    std::vector<Values> parts(1 + kind.states);
    for (int64_t direction = 0; direction < (choice == 2 ? 2 : 1); ++direction) {
        const Values results =
            run_direction(call, kind, x, direction, choice == 1 || direction == 1);
        parts[0].push_back(call.unsqueeze(results.back(), {1}));
        for (size_t index = 0; index < kind.states; ++index) {
            parts[1 + index].push_back(call.unsqueeze(results[index], {batch_first ? 1 : 0}));
        }
    }
    Value* y = call.concat(parts[0], 1);
    Values outputs{batch_first ? call.move_axis(y, 2, 0) : y};
    for (size_t index = 1; index < parts.size(); ++index) {
        outputs.push_back(call.concat(parts[index], batch_first ? 1 : 0));
    }
    for (Value*& output : outputs) {
        output = call.cast(output, call.input(sequence)->type);
    }
    return outputs;
}

Values rnn(Call& call) {
    return layer(call, {1, 1, {VNPU_FN_TANH}, rnn_step});
}

Values gru(Call& call) {
    return layer(call, {3, 1, {VNPU_FN_SIGMOID, VNPU_FN_TANH}, gru_step});
}

Values lstm(Call& call) {
    return layer(call, {4, 2, {VNPU_FN_SIGMOID, VNPU_FN_TANH, VNPU_FN_TANH}, lstm_step});
}

constexpr const char* limits = "Sigmoid, Tanh and Relu activations";

constexpr Operator recurrent_table[] = {
    {"GRU", gru, limits},
    {"LSTM", lstm, limits},
    {"RNN", rnn, limits},
};

}  // namespace

Operators recurrent_operators() {
    return recurrent_table;
}

}  // namespace vnpu::onnx
