// SPDX-License-Identifier: MIT
#include "datapath/epilogue.h"

#include <algorithm>
#include <limits>

#include "datapath/scalar_functions.h"

namespace vnpu::datapath {
namespace {

template <typename T>
T* filled(Instruction& instruction, int64_t count, T value) {
    T* values = instruction.scratch.allocate<T>(count + VNPU_PANEL_COLUMNS);
    std::fill_n(values, count + VNPU_PANEL_COLUMNS, value);
    return values;
}

void check(const Instruction& instruction, const vnpu_tensor_epilogue& epilogue,
           uint32_t out_format) {
    instruction.require(epilogue.out_divisor >= 0, epilogue.out_divisor);
    check_activation(instruction, epilogue.activation, out_format != VNPU_FORMAT_I32);
    if (byte_formats.contains(out_format)) {
        const int32_t low = out_format == VNPU_FORMAT_I8 ? -128 : 0;
        instruction.require(epilogue.out_zero_point >= low && epilogue.out_zero_point <= low + 255,
                            epilogue.out_zero_point);
        instruction.require(epilogue.out_multiplier > 0, epilogue.out_multiplier);
    } else if (out_format == VNPU_FORMAT_I32) {
        instruction.require_format(epilogue.bias.format, {VNPU_FORMAT_NONE, VNPU_FORMAT_I32});
        instruction.require_format(epilogue.column_scale.format, no_format);
        instruction.require_format(epilogue.row_scale.format, no_format);
        instruction.require_format(epilogue.residual.format, no_format);
    }
}

vnpu_tensor_activation prefer_clamp(const vnpu_tensor_activation& activation) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    switch (activation.function) {
    case VNPU_FN_IDENTITY:
        return {VNPU_FN_CLAMP, -infinity, infinity};
    case VNPU_FN_RELU:
        return {VNPU_FN_CLAMP, 0, infinity};
    default:
        return activation;
    }
}

}  // namespace

void check_activation(const Instruction& instruction, const vnpu_tensor_activation& activation,
                      bool allowed) {
    const uint32_t function = activation.function;
    const Forms forms = function_forms(function);
    const bool suits = (forms == Forms::floating || forms == Forms::both) &&
                       VNPU_FN_INPUTS(function) == 1 && !VNPU_FN_IS_SLOW(function);
    instruction.require(allowed ? suits : function == VNPU_FN_IDENTITY, activation.function);
    instruction.require_zero(activation.reserved);
}

Epilogue::Epilogue(Instruction& instruction, const vnpu_tensor_epilogue& epilogue,
                   const vnpu_tensor_matrix& out, const MatrixShape& shape, ColumnVectors vectors,
                   bool integer_sums)
    : instruction_(instruction),
      out_(instruction, out,
           float_formats | byte_formats | (integer_sums ? FormatSet{VNPU_FORMAT_I32} : FormatSet{}),
           shape, Access::write),
      residual_(instruction, epilogue.residual, computed_formats | no_format, shape, Access::read),
      vector_stride_(vectors == ColumnVectors::shared ? 0 : shape.columns) {
    check(instruction, epilogue, out.format);
    const uint64_t count =
        uint64_t{shape.columns} * (vectors == ColumnVectors::shared ? 1 : shape.batch);
    float* column_scale = load_floats(instruction, epilogue.column_scale, count);
    row_scale_ = load_floats(instruction, epilogue.row_scale, shape.rows, shape.first_row);
    if (integer_sums && epilogue.bias.format == VNPU_FORMAT_I32) {
        integer_bias_ = load_integers(instruction, epilogue.bias, count);
    } else {
        bias_ = load_floats(instruction, epilogue.bias, count);
    }
    if (!instruction.has_output()) {
        return;
    }

    const auto length = static_cast<int64_t>(count);
    for (int64_t i = 0; column_scale && i < length; ++i) {
        column_scale[i] *= epilogue.alpha;
    }
    column_scale_ = column_scale ? column_scale : filled(instruction, length, epilogue.alpha);
    if (!bias_) {
        bias_ = filled(instruction, length, 0.0f);
    }
    if (integer_sums && !integer_bias_) {
        integer_bias_ = filled(instruction, length, 0);
    }

    block_.out_format = half_formats.contains(out.format) ? VNPU_FORMAT_F32 : out.format;
    block_.residual_format = (byte_formats | no_format).contains(residual_.format())
                                 ? residual_.format()
                                 : VNPU_FORMAT_F32;
    block_.beta = epilogue.beta;
    block_.residual_zero_point = static_cast<float>(epilogue.residual_zero_point);
    block_.out_multiplier = epilogue.out_multiplier;
    block_.out_divisor = epilogue.out_divisor != 0 ? epilogue.out_divisor : 1;
    block_.out_zero_point = byte_formats.contains(out.format) ? epilogue.out_zero_point : 0;
    block_.activation = prefer_clamp(epilogue.activation);
}

void Epilogue::reserve(int64_t elements) {
    out_staging_ = instruction_.scratch.allocate(elements * 4);
    if (residual_.present()) {
        residual_staging_ = instruction_.scratch.allocate(elements * 4);
    }
}

EpilogueBlock& Epilogue::begin(int64_t batch, int64_t row, int64_t column, int64_t rows,
                               int64_t columns) {
    out_plane_ = out_.plane(batch, row, column, rows, columns);
    block_.out = out_.target(out_plane_, block_.out_format, out_staging_);
    if (residual_.present()) {
        block_.residual = residual_.read(residual_.plane(batch, row, column, rows, columns),
                                         block_.residual_format, residual_staging_);
    }
    const int64_t first = batch * vector_stride_ + column;
    block_.column_scale = column_scale_ + first;
    block_.bias = bias_ + first;
    block_.integer_bias = integer_bias_ ? integer_bias_ + first : nullptr;
    block_.row_scale = row_scale_ ? row_scale_ + row : nullptr;
    return block_;
}

void Epilogue::end() const {
    out_.commit(out_plane_, block_.out_format, block_.out, out_staging_);
}

}  // namespace vnpu::datapath
