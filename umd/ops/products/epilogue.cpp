// SPDX-License-Identifier: MIT
#include "ops/products/epilogue.h"

#include <cmath>

#include "ops/call/arguments.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

void check_factors(const Factors& factors, const View& out) {
    const bool is_integer = is_byte_integer(factors.a.format) && is_byte_integer(factors.b_format);
    if (!is_integer && !(is_narrow_float(factors.a.format) && is_narrow_float(factors.b_format))) {
        unsupported("there is no product of {} and {}", format_name(factors.a.format),
                    format_name(factors.b_format));
    }
    if (!is_narrow_float(out.format) && !is_byte_integer(out.format) &&
        !(is_integer && out.format == VNPU_FORMAT_I32)) {
        unsupported("a product of {} values cannot be {}", format_name(factors.a.format),
                    format_name(out.format));
    }
    for (const View* zero_point : {&factors.a_zero_point, &factors.b_zero_point}) {
        if (*zero_point && (!is_integer || is_float(zero_point->format))) {
            invalid("zero points are integers, and go with 8-bit operands only");
        }
    }
}

void check_integer_output(const Epilogue& epilogue) {
    if (epilogue.alpha != 1 || epilogue.column_scale || epilogue.row_scale || epilogue.residual ||
        epilogue.activation.function != VNPU_FN_IDENTITY ||
        (epilogue.bias && epilogue.bias.format != VNPU_FORMAT_I32)) {
        invalid("an int32 output allows no epilogue but an int32 bias");
    }
}

}  // namespace

vnpu_tensor_epilogue Epilogue::descriptor() const {
    return {.alpha = alpha,
            .beta = beta,
            .out_multiplier = 1,
            .out_zero_point = out_zero_point,
            .residual_zero_point = residual_zero_point,
            .out_divisor = out_scale,
            .activation = activation,
            .bias = to_vector(bias),
            .column_scale = to_vector(column_scale),
            .row_scale = to_vector(row_scale)};
}

Epilogue read_epilogue(const Plan& plan, const vnpu_epilogue* epilogue, const Factors& factors,
                       const View& out, int64_t rows) {
    check_factors(factors, out);
    if (epilogue == nullptr) {
        return {};
    }
    const auto given = read_struct(epilogue, "epilogue");
    if (given.out_scale != 0 && (given.out_scale < 0 || !std::isfinite(given.out_scale))) {
        invalid("out_scale is {}, but must be a positive number", given.out_scale);
    }
    if ((given.out_scale != 0 || given.out_zero_point != 0) && !is_byte_integer(out.format)) {
        invalid("out is {}, so it takes no out_scale or out_zero_point", out.text());
    }
    const int64_t columns = out.shape.back();
    const Epilogue result{
        .alpha = given.alpha != nullptr ? *given.alpha : 1,
        .beta = given.beta != nullptr ? *given.beta : 1,
        .out_scale = given.out_scale != 0 ? given.out_scale : 1,
        .out_zero_point = given.out_zero_point,
        .residual_zero_point = given.residual_zero_point,
        .activation = read_activation(given.activation),
        .bias = read_vector(plan, given.bias, columns, "bias"),
        .column_scale = read_vector(plan, given.column_scale, columns, "column_scale"),
        .row_scale = read_vector(plan, given.row_scale, rows, "row_scale"),
        .residual = read_broadcast(plan, given.residual, out.shape, "residual")};
    if (out.format == VNPU_FORMAT_I32) {
        check_integer_output(result);
    }
    return result;
}

void sum_pieces(Plan& plan, const View& out, const Epilogue& epilogue, int64_t pieces,
                const std::function<void(int64_t, const View&, const Epilogue&)>& multiply) {
    if (pieces == 1) {
        multiply(0, out, epilogue);
        return;
    }

    if (out.format == VNPU_FORMAT_I32) {
        const View partial = plan.temporary(VNPU_FORMAT_I32, out.shape);
        multiply(0, out, epilogue);
        for (int64_t piece = 1; piece < pieces; ++piece) {
            multiply(piece, partial, {});
            apply(plan, {VNPU_FN_ADD}, out, out, partial);
        }
        return;
    }

    // The first piece adds the bias and residual, and the last one applies what is not linear.
    const View sums = plan.temporary(VNPU_FORMAT_F32, out.shape);
    Epilogue step = epilogue;
    step.activation = {};
    step.out_scale = 1;
    step.out_zero_point = 0;
    for (int64_t piece = 0; piece + 1 < pieces; ++piece) {
        multiply(piece, sums, step);
        step.bias = {};
        step.residual = sums;
        step.beta = 1;
        step.residual_zero_point = 0;
    }
    step.activation = epilogue.activation;
    step.out_scale = epilogue.out_scale;
    step.out_zero_point = epilogue.out_zero_point;
    multiply(pieces - 1, out, step);
}

}  // namespace vnpu::ops
