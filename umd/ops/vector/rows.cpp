// SPDX-License-Identifier: MIT
// A row that one instruction cannot take is composed from pieces. Where it is cut depends on its
// length and type alone.
#include "ops/vector/rows.h"

#include <algorithm>
#include <limits>

#include "ops/call/tiling.h"
#include "ops/spatial/pool.h"
#include "ops/vector/elementwise.h"
#include "ops/vector/indexing.h"

namespace vnpu::ops {
namespace {

// Shorter than the work limit demands, so that tiles can share a long reduction.
constexpr int64_t reduction_piece = 128 << 10;

int64_t element_cost(const View& in) {
    return static_cast<int64_t>(vnpu_work_cost(in.format));
}

void issue_rows(Plan& plan, const RowFunction& function, View out, View in, View scale = {},
                View bias = {}) {
    sort_and_merge_axes({&in, &out, &scale, &bias}, 1);

    Dispatch<vnpu_tensor_row> dispatch;
    vnpu_tensor_row& tile = dispatch.program;
    tile.function = function.code;
    tile.flags = function.flags;
    tile.alpha = function.alpha;
    dispatch.cover(in.shape, cut_rows(plan.target(), in.shape, element_cost(in)), {&tile.shape},
                   {{tile.out, out}, {tile.in, in}, {tile.scale, scale}, {tile.bias, bias}});
    dispatch.launch(plan, Kernel::rows);
}

// Sums down a strided axis are pools, which work on the neighbouring rows at once.
bool reduce_as_pool(Plan& plan, uint32_t function, View out, View in) {
    const int64_t length = in.shape.back();
    if ((function != VNPU_ROW_SUM && function != VNPU_ROW_MEAN) || !is_narrow_float(in.format) ||
        in.strides.back() == 1 || length == 0 || length > max_window_taps) {
        return false;
    }
    sort_and_merge_axes({&in, &out}, 1);
    if (in.rank() == 2) {
        in = in.repeat(0);
        out = out.repeat(0);
    }
    if (in.rank() != 3 || in.strides[1] != 1 || in.shape[1] < 8 || in.shape[0] > UINT32_MAX) {
        return false;
    }
    const auto as_image = [](const View& view) { return to_image(view.move_axis(2, 1)); };
    Window window;
    window.back().taps = length;
    pool(plan, function == VNPU_ROW_SUM ? VNPU_POOL_SUM : VNPU_POOL_AVERAGE, as_image(out),
         as_image(in), window);
    return true;
}

// One result for each piece of each row.
View reduce_pieces(Plan& plan, const RowFunction& function, uint32_t format, const View& in) {
    const int last = in.rank() - 1;
    const int64_t whole = in.shape[last] / reduction_piece, rest = in.shape[last] % reduction_piece;
    const View results = plan.temporary(format, in.shape.with(last, whole + (rest != 0 ? 1 : 0)));
    issue_rows(plan, function, results.slice(last, 0, whole).repeat(last + 1),
               in.split(last, whole, reduction_piece));
    if (rest != 0) {
        issue_rows(plan, function, results.slice(last, whole, 1),
                   in.slice(last, whole * reduction_piece, rest));
    }
    return results;
}

void find_in_long_rows(Plan& plan, const RowFunction& function, const View& out, const View& in) {
    const RowFunction extreme{function.code == VNPU_ROW_ARGMAX ? VNPU_ROW_MAX : VNPU_ROW_MIN};
    const View extremes = reduce_pieces(plan, extreme, arithmetic_format(in.format), in);
    const View positions = reduce_pieces(plan, function, VNPU_FORMAT_I64, in);
    const View piece = plan.temporary(VNPU_FORMAT_I64, out.shape);
    const View position = plan.temporary(VNPU_FORMAT_I64, out.shape);
    reduce_rows(plan, function, piece, extremes);
    gather(plan, position, select_elements(positions, piece, in.rank() - 1));
    apply(plan, {VNPU_FN_MUL_ADD}, out, piece, constant(plan, reduction_piece), position);
}

// The sum of 64-bit integers could wrap, so each is divided first, and their remainders after.
void average_long_integer_rows(Plan& plan, const View& out, const View& in) {
    const View length = constant(plan, in.shape.back());
    const View parts = plan.temporary(in.format, in.shape);
    const auto total = [&](uint32_t function) {
        const View sums = plan.temporary(in.format, out.shape);
        apply(plan, {function}, parts, in, length);
        reduce_rows(plan, {VNPU_ROW_SUM}, sums, parts);
        return sums;
    };
    const View whole = total(VNPU_FN_DIV), rest = total(VNPU_FN_FMOD);
    const View carry = plan.temporary(in.format, out.shape);
    apply(plan, {VNPU_FN_DIV}, carry, rest, length);
    apply(plan, {VNPU_FN_ADD}, whole, whole, carry);
    apply(plan, {VNPU_FN_FMOD}, rest, rest, length);
    // Lending the rest one unit gives it the sign of the whole, so both truncate the same way.
    apply(plan, {VNPU_FN_SIGN}, carry, whole);
    apply(plan, {VNPU_FN_SUB}, whole, whole, carry);
    apply(plan, {VNPU_FN_MUL_ADD}, rest, carry, length, rest);
    apply(plan, {VNPU_FN_DIV}, rest, rest, length);
    apply(plan, {VNPU_FN_ADD}, out, whole, rest);
}

void reduce_long_rows(Plan& plan, uint32_t function, const View& out, const View& in) {
    const bool needs_float = function >= VNPU_ROW_L2;
    const uint32_t format =
        needs_float ? float_arithmetic_format(in.format) : arithmetic_format(in.format);
    const bool starts_as_sum = function == VNPU_ROW_MEAN || function == VNPU_ROW_LOG_SUM;
    const View pieces = reduce_pieces(plan, {starts_as_sum ? VNPU_ROW_SUM : function}, format, in);

    if (function == VNPU_ROW_MEAN) {
        const View sums = plan.temporary(format, out.shape);
        reduce_rows(plan, {VNPU_ROW_SUM}, sums, pieces);
        apply(plan, {VNPU_FN_DIV}, out, sums, constant(plan, in.shape.back()));
    } else {
        const bool ends_as_sum = function == VNPU_ROW_SUM_SQUARES || function == VNPU_ROW_L1;
        reduce_rows(plan, {ends_as_sum ? VNPU_ROW_SUM : function}, out, pieces);
    }
}

void scan_long_rows(Plan& plan, const RowFunction& function, const View& out, const View& in) {
    const int last = in.rank() - 1;
    const int64_t length = in.shape[last], step = max_row_length(element_cost(in));
    const bool is_sum = function.code == VNPU_ROW_CUMSUM;
    const View totals = plan.temporary(arithmetic_format(in.format), in.shape);
    for (int64_t first = 0; first < length; first += step) {
        const int64_t count = std::min(step, length - first);
        const View piece = totals.slice(last, first, count);
        issue_rows(plan, {function.code}, piece, in.slice(last, first, count));
        if (first != 0) {
            apply(plan, {is_sum ? VNPU_FN_ADD : VNPU_FN_MUL}, piece, piece,
                  totals.slice(last, first - 1, 1));
        }
    }
    if ((function.flags & VNPU_ROW_EXCLUSIVE) != 0) {
        copy(plan, out.slice(last, 0, 1), constant(plan, int64_t{is_sum ? 0 : 1}));
        copy(plan, out.slice(last, 1, length - 1), totals.slice(last, 0, length - 1));
    } else {
        copy(plan, out, totals);
    }
}

void softmax_long_rows(Plan& plan, const RowFunction& function, const View& out, const View& in,
                       const View& bias) {
    const uint32_t format = float_arithmetic_format(in.format);
    const View values = plan.temporary(format, in.shape);
    const View per_row = plan.temporary(format, in.shape.with(in.rank() - 1, 1));
    // Keeps a fully masked row from computing infinity - infinity, and then 0 / 0.
    const auto raise_to = [&](float low) {
        if ((function.flags & VNPU_ROW_ZERO_MASKED) != 0) {
            apply(plan, {VNPU_FN_CLAMP, low, std::numeric_limits<float>::infinity()}, per_row,
                  per_row);
        }
    };

    scale_and_shift(plan, values, in, constant(plan, function.alpha), bias);
    reduce_rows(plan, {VNPU_ROW_MAX}, per_row, values);
    raise_to(std::numeric_limits<float>::lowest());
    apply(plan, {VNPU_FN_SUB}, values, values, per_row);
    if (function.code == VNPU_ROW_LOG_SOFTMAX) {
        reduce_rows(plan, {VNPU_ROW_LOG_SUM_EXP}, per_row, values);
        apply(plan, {VNPU_FN_SUB}, out, values, per_row);
    } else {
        apply(plan, {VNPU_FN_EXP}, values, values);
        reduce_rows(plan, {VNPU_ROW_SUM}, per_row, values);
        raise_to(std::numeric_limits<float>::min());
        apply(plan, {VNPU_FN_DIV}, out, values, per_row);
    }
}

void normalize_long_rows(Plan& plan, const RowFunction& function, const View& out, const View& in,
                         const View& scale, const View& bias) {
    const View values = stage(plan, in, float_arithmetic_format(in.format));
    const View per_row = plan.temporary(values.format, in.shape.with(in.rank() - 1, 1));
    if (function.code == VNPU_ROW_LAYER_NORM) {
        reduce_rows(plan, {VNPU_ROW_MEAN}, per_row, values);
        apply(plan, {VNPU_FN_SUB}, values, values, per_row);
    }
    reduce_rows(plan, {VNPU_ROW_SUM_SQUARES}, per_row, values);
    apply(plan, {VNPU_FN_DIV}, per_row, per_row, constant(plan, in.shape.back()));
    apply(plan, {VNPU_FN_AFFINE, 1, function.alpha}, per_row, per_row);
    apply(plan, {VNPU_FN_SQRT}, per_row, per_row);
    apply(plan, {VNPU_FN_DIV}, values, values, per_row);
    scale_and_shift(plan, out, values, scale, bias);
}

// The device's identities are those of its 64-bit arithmetic, and would wrap in these formats.
std::optional<int64_t> narrow_identity(uint32_t function, uint32_t format) {
    if (function != VNPU_ROW_MAX && function != VNPU_ROW_MIN) {
        return std::nullopt;
    }
    const bool lowest = function == VNPU_ROW_MAX;
    const vnpu_element_type& type = traits_of(format);
    if (type.kind == VNPU_ELEMENT_BOOL) {
        return lowest ? 0 : 1;
    }
    if (type.kind != VNPU_ELEMENT_SIGNED || type.size == 8) {
        return std::nullopt;
    }
    const int64_t end = int64_t{1} << (8 * type.size - 1);
    return lowest ? -end : end - 1;
}

}  // namespace

void reduce_rows(Plan& plan, const RowFunction& function, const View& out, const View& in) {
    const Plan::Scope scope(plan);
    if (out.count() == 0 || reduce_as_pool(plan, function.code, out, in)) {
        return;
    }
    const std::optional<int64_t> identity = narrow_identity(function.code, out.format);
    const bool is_wide_integer = !is_float(in.format) && vnpu_format_size(in.format) >= 4;
    if (in.shape.back() == 0 && identity) {
        apply(plan, {VNPU_FN_IDENTITY}, out, constant(plan, *identity));
    } else if (is_wide_integer && function.code >= VNPU_ROW_L2 && function.code < VNPU_ROW_ARGMAX) {
        // The device would take these through F32.
        reduce_rows(plan, function, out, stage(plan, in, VNPU_FORMAT_F64));
    } else if (in.shape.back() <= reduction_piece) {
        issue_rows(plan, function, out, in);
    } else if (function.code >= VNPU_ROW_ARGMAX) {
        find_in_long_rows(plan, function, out, in);
    } else if (function.code == VNPU_ROW_MEAN && in.format == arithmetic_format(in.format) &&
               is_wide_integer) {
        average_long_integer_rows(plan, out, in);
    } else {
        reduce_long_rows(plan, function.code, out, in);
    }
}

void transform_rows(Plan& plan, const RowFunction& function, const View& out, const View& in,
                    const View& scale, const View& bias) {
    const Plan::Scope scope(plan);
    if (out.count() == 0) {
        return;
    }
    if (in.shape.back() <= max_row_length(element_cost(in))) {
        issue_rows(plan, function, out, in, scale, bias);
    } else if (function.code <= VNPU_ROW_CUMPROD) {
        scan_long_rows(plan, function, out, in);
    } else if (function.code <= VNPU_ROW_LOG_SOFTMAX) {
        softmax_long_rows(plan, function, out, in, bias);
    } else {
        normalize_long_rows(plan, function, out, in, scale, bias);
    }
}

void scale_and_shift(Plan& plan, const View& out, const View& in, const View& scale,
                     const View& bias) {
    if (scale) {
        apply(plan, {bias ? VNPU_FN_MUL_ADD : VNPU_FN_MUL}, out, in, scale, bias);
    } else {
        apply(plan, {bias ? VNPU_FN_ADD : VNPU_FN_IDENTITY}, out, in, bias);
    }
}

}  // namespace vnpu::ops
