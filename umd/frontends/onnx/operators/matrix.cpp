// SPDX-License-Identifier: MIT
// Products of matrices.
#include <cctype>

#include "operators.h"

namespace vnpu::onnx {
namespace {

Values matmul(Call& call) {
    check_same_type(call.input(0), call.input(1));
    return {import_matmul(call, {call.input(0), call.input(1)}, VNPU_TYPE_NONE)};
}

// The passes move the factors, the addend and the cast into the product.
Values gemm(Call& call) {
    if (call.opset() < 7) {
        call.ignore({"broadcast"});
    }
    const auto operand = [&](size_t index, const char* transposed) {
        Value* x = call.input(index);
        const bool any_rank = index == 0 && call.opset() >= 29;
        check_rank(x, any_rank ? 1 : 2, any_rank ? VNPU_MAX_RANK : 2);
        check_same_type(call.input(0), x);
        return call.get_flag(transposed) && x->rank() > 1 ? call.swap_axes(x, -1, -2) : x;
    };
    const DataType type = call.input(0)->type;
    const auto scaled = [&](Value* x, float factor) {
        const DataType wide = is_narrow_float(type) ? VNPU_TYPE_F32 : VNPU_TYPE_F64;
        return factor == 1 ? x
                           : call.apply(VNPU_FN_MUL, call.cast(x, wide), call.scalar(wide, factor));
    };
    const Values factors{operand(0, "transA"), operand(1, "transB")};
    Value* y = scaled(import_matmul(call, factors, is_half(type) ? VNPU_TYPE_F32 : VNPU_TYPE_NONE),
                      call.get_float("alpha", 1));
    const float beta = call.get_float("beta", 1);
    if (Value* addend = call.optional_input(2); addend && beta != 0) {
        check_broadcasts_to(addend->shape, y->shape, "addend");
        y = call.apply(VNPU_FN_ADD, y, scaled(addend, beta));
    }
    return {call.cast(y, type)};
}

// A tensor with a letter for each axis. The axes of an ellipsis are the digits, with 7 last.
struct Term {
    bool has(char label) const { return labels.find(label) != std::string::npos; }

    Value* value;
    std::string labels;
};

std::string expand_ellipsis(std::string labels, int64_t count) {
    const size_t dots = labels.find("...");
    if (dots != std::string::npos && count >= 0) {
        labels.replace(dots, 3, std::string("01234567").substr(VNPU_MAX_RANK - count));
    }
    if (!std::all_of(labels.begin(), labels.end(),
                     [](unsigned char c) { return std::isalnum(c); })) {
        invalid("the term \"{}\" does not fit its input", labels);
    }
    return labels;
}

Value* arranged(Call& call, const Term& term, const std::string& labels) {
    Dims order;
    for (const char label : labels) {
        order.push_back(static_cast<int64_t>(term.labels.find(label)));
    }
    return call.transpose(term.value, order);
}

void sum_axis(Call& call, Term& term, size_t axis) {
    const Dims axes{static_cast<int64_t>(axis)};
    term.value = call.squeeze(call.reduce(VNPU_ROW_SUM, call.widen(term.value), axes), axes);
    term.labels.erase(axis, 1);
}

// Takes the diagonal for a repeated label, and sums over each label that is not `needed`.
void condense(Call& call, Term& term, const std::string& needed) {
    for (size_t axis = term.labels.size(); axis-- > 0;) {
        const auto first = static_cast<int64_t>(term.labels.find(term.labels[axis]));
        const auto here = static_cast<int64_t>(axis);
        if (first != here) {
            Value* x = term.value;
            Value* numbers = call.iota(call.extent(x, here));
            Value* diagonal = call.apply(VNPU_FN_EQUAL, call.along_axis(numbers, first, x->rank()),
                                         call.along_axis(numbers, here, x->rank()));
            term.value = call.apply(VNPU_FN_SELECT, diagonal, x, call.scalar(x->type, 0));
        }
        if (first != here || needed.find(term.labels[axis]) == std::string::npos) {
            sum_axis(call, term, axis);
        }
    }
}

// Repeats axes of one element, from `first` on, to be as long as those of `other` in that range.
Value* stretched(Call& call, Value* x, int64_t first, Value* other, int64_t other_first,
                 int64_t count) {
    const Dims own = x->shape.part(first, first + count);
    if (!own.contains(1) && !own.contains(dynamic)) {
        return x;
    }
    return call.expand(x, call.concat({call.extents(other, other_first, other_first + count),
                                       call.integers(Dims::filled(x->rank() - first - count, 1))}));
}

Term contract(Call& call, const Term& a, const Term& b, const std::string& needed) {
    std::string batch, rows, inner, columns;
    for (const char label : a.labels) {
        (!b.has(label) ? rows : needed.find(label) != std::string::npos ? batch : inner) += label;
    }
    std::copy_if(b.labels.begin(), b.labels.end(), std::back_inserter(columns),
                 [&](char label) { return !a.has(label); });

    const int64_t lead = std::ssize(batch);
    const auto as_matrices = [&](Value* x, int64_t split) {
        const auto product = [&](int64_t first, int64_t last) {
            return call.reduce(VNPU_ROW_PROD, call.extents(x, first, last), {0});
        };
        return call.reshape_to(x, call.concat({call.extents(x, 0, lead), product(lead, split),
                                               product(split, x->rank())}));
    };
    Value* left = arranged(call, a, batch + rows + inner);
    Value* right = arranged(call, b, batch + inner + columns);
    const int64_t left_split = lead + std::ssize(rows);
    const int64_t right_split = lead + std::ssize(inner);
    left = stretched(call, left, left_split, right, lead, std::ssize(inner));
    right = stretched(call, right, lead, left, left_split, std::ssize(inner));
    if (left->type != right->type) {
        left = call.widen(left);
        right = call.widen(right);
    }
    Value* y = call.matmul(as_matrices(left, left_split), as_matrices(right, right_split));
    return {call.reshape_to(
                y, call.concat({call.extents(y, 0, lead), call.extents(left, lead, left_split),
                                call.extents(right, right_split, right->rank())})),
            batch + rows + columns};
}

std::vector<Term> parse_terms(const Call& call, std::string_view text) {
    std::vector<Term> terms;
    for (size_t start = 0; start <= text.size();) {
        const std::string term(text.substr(start, text.find(',', start) - start));
        Value* x = call.input(terms.size());
        check_same_type(call.input(0), x);
        terms.push_back(
            {x, expand_ellipsis(
                    term, std::min<int64_t>(x->rank() + 3 - std::ssize(term), VNPU_MAX_RANK))});
        if (std::ssize(terms.back().labels) != x->rank()) {
            invalid("the term \"{}\" does not fit {}", term, describe(x->type, x->shape));
        }
        start += term.size() + 1;
    }
    if (terms.size() != call.input_count()) {
        invalid("the equation has {} terms for {} inputs", terms.size(), call.input_count());
    }
    return terms;
}

std::string output_labels(const std::vector<Term>& terms, std::optional<std::string> given) {
    std::string all;
    for (const Term& term : terms) {
        all += term.labels;
    }
    if (!given) {
        given = "...";
        for (char label = 'A'; label <= 'z'; ++label) {
            given->append(std::count(all.begin(), all.end(), label) == 1, label);
        }
    }
    const char first = all.empty() ? 'A' : *std::min_element(all.begin(), all.end());
    std::string labels = expand_ellipsis(*given, std::max('8' - first, 0));
    if (labels.find_first_not_of(all) != std::string::npos) {
        invalid("the output \"{}\" has a label that no input has", *given);
    }
    return labels;
}

Values einsum(Call& call) {
    constexpr size_t max_length = 1024;
    std::string equation = call.get_string("equation");
    std::erase(equation, ' ');
    if (equation.size() > max_length || equation.find_first_of("0123456789") != std::string::npos) {
        invalid("the equation is too long, or has digits");
    }
    const size_t arrow = equation.find("->");
    std::vector<Term> terms = parse_terms(call, equation.substr(0, arrow));
    const std::string output = output_labels(
        terms,
        arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)));

    const auto needed_after = [&](size_t index) {
        std::string needed = output;
        for (size_t later = index + 1; later < terms.size(); ++later) {
            needed += terms[later].labels;
        }
        return needed;
    };
    Term result = terms[0];
    if (terms.size() > 2) {
        result.value = call.widen(result.value);
    }
    condense(call, result, needed_after(0));
    for (size_t index = 1; index < terms.size(); ++index) {
        condense(call, terms[index], needed_after(index) + result.labels);
        result = contract(call, result, terms[index], needed_after(index));
    }
    return {call.cast(arranged(call, result, output), call.input(0)->type)};
}

constexpr Operator matrix_table[] = {
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"MatMul", matmul},
};

}  // namespace

// As in NumPy, a list on the left is a row and one on the right a column.
Value* import_matmul(Call& call, Values operands, DataType type) {
    const bool is_row = operands[0]->rank() == 1;
    const bool is_column = operands[1]->rank() == 1;
    if (is_row) {
        operands[0] = call.unsqueeze(operands[0], {0});
    }
    if (is_column) {
        operands[1] = call.unsqueeze(operands[1], {1});
    }
    Value* y = call.add(op::MatMul{{type}}, std::move(operands));
    if (is_row) {
        y = call.squeeze(y, {-2});
    }
    return is_column ? call.squeeze(y, {-1}) : y;
}

Operators matrix_operators() {
    return matrix_table;
}

}  // namespace vnpu::onnx
