// SPDX-License-Identifier: MIT
// Tensor instructions on tile views. Each function checks the shapes, converts between element
// types, and issues as many instructions as the work limit calls for. All are inlined, so that a
// fault is reported at the caller's line.
#pragma once

#include <stdint.h>

#include <vnpu/hw/tensor_work.h>
#include <vnpu/kernel/atomic.h>
#include <vnpu/kernel/tensor.h>
#include <vnpu/kernel/tile_view.h>
#include <vnpu/kernel/trap.h>

namespace vnpu::kernel {

template <typename T>
concept Writable = !
__is_const(T);

// out = activation(a * b * alpha * column_scale * row_scale + bias + beta * residual), in F32.
// For a byte output: saturate(round_to_even(that * out_multiplier) + out_zero_point).
struct Epilogue {
    float alpha = 1;
    TileOperand column_scale;  // one row
    TileOperand row_scale;     // one column
    TileOperand bias;          // one row
    TileOperand residual;      // may be the output itself
    float beta = 1;
    vnpu_tensor_activation activation{};
    float out_multiplier = 1;
    int32_t out_zero_point = 0;
};

// The operands and the parameter of the row functions that name them.
struct RowOptions {
    float alpha = 1;  // a softmax's scale, or a normalisation's epsilon
    TileOperand scale;
    TileOperand bias;
    uint32_t flags = 0;
    int32_t causal_offset = 0;
};

namespace detail {

// A rectangle of the output, which steps through all of it.
struct Piece {
    Piece(const TileOperand& out, uint64_t max_rows, uint64_t max_columns)
        : height_(out.columns == 0 ? 0 : out.rows),
          width_(out.columns),
          row_step_(max(max_rows, uint64_t{1})),
          column_step_(max_columns) {}

    bool exists() const { return row < height_; }
    uint32_t rows() const { return static_cast<uint32_t>(min(row_step_, height_ - row)); }
    uint32_t columns() const { return static_cast<uint32_t>(min(column_step_, width_ - column)); }

    void advance() {
        column += column_step_;
        if (column >= width_) {
            column = 0;
            row += row_step_;
        }
    }

    vnpu_tensor_shape shape() const { return {2, 0, {rows(), columns()}}; }

    vnpu_tensor_view view(const TileOperand& of) const {
        return {of.address_at(row, column), of.format, 0, {of.row_stride, of.column_stride}};
    }

    vnpu_tensor_vector vector(const TileOperand& of) const {
        return {of.address_at(row, column), of.format,
                static_cast<int32_t>(of.row_stride + of.column_stride)};
    }

    uint64_t row = 0;
    uint64_t column = 0;

private:
    uint64_t height_, width_, row_step_, column_step_;
};

// The first piece for an instruction whose elements are independent.
inline Piece element_pieces(const TileOperand& out, uint64_t cost) {
    const uint64_t columns = clamp<uint64_t>(out.columns, 1, VNPU_TENSOR_WORK_LIMIT / cost / 2);
    return {out, VNPU_TENSOR_WORK_LIMIT / vnpu_work_rows(1, columns, cost), columns};
}

// Near to square, so that both matrices are reused.
inline Piece product_pieces(const TileOperand& out, uint32_t k) {
    const auto fits = [k](uint32_t m, uint32_t n) {
        return vnpu_work_matmul(1, m, n, k) <= VNPU_TENSOR_WORK_LIMIT;
    };
    uint32_t m = out.rows, n = out.columns;
    while (!fits(m, n) && (m > 1 || n > VNPU_PANEL_COLUMNS)) {
        if (n > VNPU_PANEL_COLUMNS && n >= m) {
            n = static_cast<uint32_t>(vnpu_work_padded_columns(n / 2));
        } else {
            m -= m / 2;
        }
    }
    return {out, m, n};
}

inline vnpu_tensor_matrix matrix_at(const TileOperand& of, uint32_t row, uint32_t column) {
    return {of.address_at(row, column), of.format, 0, 0, of.row_stride, of.column_stride};
}

// `column` starts a panel.
inline vnpu_tensor_matrix matrix_at(const PackedView& of, uint32_t row, uint32_t column) {
    const uint64_t panel = vnpu_panel_size(of.format, of.rows, 0);
    const uint64_t offset =
        column / VNPU_PANEL_COLUMNS * panel + vnpu_panel_size(of.format, row, 0);
    return {address_of(of.data) + offset, of.format, 0, 0, 0, static_cast<int64_t>(panel)};
}

template <typename T>
constexpr vnpu_format packed_format_of() {
    constexpr uint32_t packed = vnpu_packed_format(format_of<T>());
    static_assert(packed != VNPU_FORMAT_NONE,
                  "a right matrix holds float, half, bfloat16, int8_t or uint8_t");
    return static_cast<vnpu_format>(packed);
}

template <typename... Elements>
inline constexpr uint64_t element_cost =
    (0 + ... + (format_of<Elements>() == VNPU_FORMAT_F64)) > 0 ? VNPU_WORK_SLOW : VNPU_WORK_FAST;

template <typename... Elements>
constexpr void require_arithmetic() {
    static_assert(((vnpu_element_type_of(format_of<Elements>()).flags | ... | 0) &
                   VNPU_ELEMENT_STORAGE_ONLY) == 0,
                  "the device only stores this element type; convert it with copy()");
}

[[gnu::always_inline]] inline void require(bool condition, const char* problem) {
    if (!condition) [[unlikely]] {
        fail(problem);
    }
}

[[gnu::always_inline]] inline void elementwise(vnpu_tensor_elementwise descriptor, uint64_t cost,
                                               const TileOperand& out, const TileOperand& a,
                                               const TileOperand& b = {},
                                               const TileOperand& c = {}) {
    require(a.fits(out.rows, out.columns) && b.fits(out.rows, out.columns) &&
                c.fits(out.rows, out.columns),
            "apply: an input's shape does not fit the output's");
    for (Piece piece = element_pieces(out, cost); piece.exists(); piece.advance()) {
        descriptor.shape = piece.shape();
        descriptor.out = piece.view(out);
        descriptor.a = piece.view(a);
        descriptor.b = piece.view(b);
        descriptor.c = piece.view(c);
        issue<VNPU_TENSOR_ELEMENTWISE>(descriptor);
    }
}

template <typename Right>
[[gnu::always_inline]] inline void multiply(const TileOperand& out, const TileOperand& a,
                                            const Right& b, const Epilogue& how) {
    require(a.rows == out.rows && a.columns == b.rows && b.columns == out.columns,
            "matmul: the shapes are not out[m, n], a[m, k] and b[k, n]");
    require(how.bias.fits(1, out.columns) && how.column_scale.fits(1, out.columns) &&
                how.row_scale.fits(out.rows, 1) && how.residual.fits(out.rows, out.columns),
            "matmul: an operand of the epilogue does not fit the output");
    for (Piece piece = product_pieces(out, a.columns); piece.exists(); piece.advance()) {
        issue<VNPU_TENSOR_MATMUL>(vnpu_tensor_matmul{
            .size = sizeof(vnpu_tensor_matmul),
            .batch = 1,
            .m = piece.rows(),
            .n = piece.columns(),
            .k = a.columns,
            .out = matrix_at(out, piece.row, piece.column),
            .a = matrix_at(a, piece.row, 0),
            .b = matrix_at(b, 0, piece.column),
            .epilogue = {.alpha = how.alpha,
                         .beta = how.beta,
                         .out_multiplier = how.out_multiplier,
                         .out_zero_point = how.out_zero_point,
                         .activation = how.activation,
                         .bias = piece.vector(how.bias),
                         .column_scale = piece.vector(how.column_scale),
                         .row_scale = piece.vector(how.row_scale),
                         .residual = matrix_at(how.residual, piece.row, piece.column)},
        });
    }
}

}  // namespace detail

// out = in
template <Writable Out, typename In>
[[gnu::always_inline]] inline void copy(TileView<Out> out, TileView<In> in) {
    detail::require(TileOperand(in).fits(out.rows, out.columns),
                    "copy: the input's shape does not fit the output's");
    for (auto piece = detail::element_pieces(out, detail::element_cost<Out, In>); piece.exists();
         piece.advance()) {
        issue<VNPU_TENSOR_COPY>(vnpu_tensor_copy{sizeof(vnpu_tensor_copy), 0, piece.shape(),
                                                 piece.view(out), piece.view(in)});
    }
}

template <Writable Out, typename Value>
[[gnu::always_inline]] inline void fill(TileView<Out> out, const Value& value) {
    copy(out, TileView(&value, 1, 1));
}

// out = function(inputs...), element by element: apply<VNPU_FN_ADD>(sum, a, b).
template <vnpu_function function, Writable Out, typename... In>
[[gnu::always_inline]] inline void apply(TileView<Out> out, float alpha, float beta,
                                         TileView<In>... inputs) {
    static_assert(sizeof...(In) == VNPU_FN_INPUTS(function) ||
                      (sizeof...(In) == 2 &&
                       (function == VNPU_FN_QUANTIZE || function == VNPU_FN_DEQUANTIZE)),
                  "the function takes another number of inputs");
    detail::require_arithmetic<Out, In...>();
    detail::elementwise({sizeof(vnpu_tensor_elementwise), function, alpha, beta},
                        VNPU_FN_IS_SLOW(function) ? VNPU_WORK_SLOW : detail::element_cost<In...>,
                        out, inputs...);
}

// The same, with an alpha of 1 and a beta of 0.
template <vnpu_function function, Writable Out, typename... In>
[[gnu::always_inline]] inline void apply(TileView<Out> out, TileView<In>... inputs) {
    apply<function>(out, 1.0f, 0.0f, inputs...);
}

// A function of each whole row. A reduction writes one column; the others write the input's shape.
template <vnpu_row_function function, Writable Out, typename In>
[[gnu::always_inline]] inline void apply_to_rows(TileView<Out> out, TileView<In> in,
                                                 const RowOptions& options = {}) {
    detail::require_arithmetic<Out, In>();
    detail::require(
        out.rows == in.rows && out.columns == (VNPU_ROW_IS_REDUCTION(function) ? 1 : in.columns) &&
            options.scale.fits(in.rows, in.columns) && options.bias.fits(in.rows, in.columns),
        "apply_to_rows: an operand's shape does not fit the input's");
    const uint64_t rows =
        VNPU_TENSOR_WORK_LIMIT / vnpu_work_rows(1, in.columns, detail::element_cost<In>);
    for (detail::Piece piece(out, rows, out.columns); piece.exists(); piece.advance()) {
        const bool causal = (options.flags & VNPU_ROW_CAUSAL) != 0;
        issue<VNPU_TENSOR_ROW>(vnpu_tensor_row{
            .size = sizeof(vnpu_tensor_row),
            .function = function,
            .flags = options.flags,
            .alpha = options.alpha,
            .causal_offset = causal ? static_cast<int32_t>(options.causal_offset + piece.row) : 0,
            .shape = {2, 0, {piece.rows(), in.columns}},
            .out = piece.view(out),
            .in = piece.view(in),
            .scale = piece.view(options.scale),
            .bias = piece.view(options.bias),
        });
    }
}

// Row r of `out` = row indices[r] of `table`. A negative index counts from the end.
template <Writable T, typename Index>
[[gnu::always_inline]] inline void gather_rows(
    TileView<T> out, typename detail::Operand<TileView<const T>>::Type table,
    const Index* indices) {
    static_assert(format_of<Index>() == VNPU_FORMAT_I32 || format_of<Index>() == VNPU_FORMAT_I64,
                  "an index is an int32_t or an int64_t");
    detail::require(out.columns == table.columns, "gather_rows: the rows differ in length");
    for (auto piece = detail::element_pieces(out, VNPU_WORK_FAST); piece.exists();
         piece.advance()) {
        issue<VNPU_TENSOR_GATHER>(vnpu_tensor_indexed{
            .size = sizeof(vnpu_tensor_indexed),
            .shape = piece.shape(),
            .dense = piece.view(out),
            .table = piece.view(TileView(table.data, 1, table.columns, 0, table.column_stride)),
            .index = piece.view(TileView(indices, out.rows, 1)),
            .index_stride = table.row_stride,
            .index_limit = table.rows,
        });
    }
}

// The bytes that pack() writes.
template <typename T>
inline uint64_t packed_size(TileView<T> matrix) {
    return vnpu_panel_size(detail::packed_format_of<T>(), matrix.rows, 0) *
           ceil_div<uint64_t>(matrix.columns, VNPU_PANEL_COLUMNS);
}

// Worth it for a right matrix that several products use. `storage` is aligned to 64 bytes.
template <typename T>
[[gnu::always_inline]] inline PackedView pack(void* storage, TileView<T> matrix) {
    constexpr uint32_t max_rows = 8192;
    const PackedView packed{storage, detail::packed_format_of<T>(), matrix.rows, matrix.columns};
    const uint64_t panels =
        VNPU_TENSOR_WORK_LIMIT / vnpu_work_pack(1, min(matrix.rows, max_rows), 1);
    for (detail::Piece piece(matrix, max_rows, panels * VNPU_PANEL_COLUMNS); piece.exists();
         piece.advance()) {
        issue<VNPU_TENSOR_PACK>(
            vnpu_tensor_pack{sizeof(vnpu_tensor_pack), 1, piece.rows(), piece.columns(),
                             detail::matrix_at(packed, piece.row, piece.column),
                             detail::matrix_at(matrix, piece.row, piece.column)});
    }
    return packed;
}

// out[m, n] = epilogue(a[m, k] * b[k, n]), for a k of up to 79,000.
template <Writable Out, typename A, typename B>
[[gnu::always_inline]] inline void matmul(TileView<Out> out, TileView<A> a, TileView<B> b,
                                          const Epilogue& epilogue = {}) {
    static_assert((sizeof(A) == 1) == (detail::packed_format_of<B>() >= VNPU_FORMAT_PACKED_I8),
                  "both matrices hold bytes, or neither does");
    detail::require_arithmetic<Out, A>();
    detail::multiply(out, a, TileOperand(b), epilogue);
}

template <Writable Out, typename A>
[[gnu::always_inline]] inline void matmul(TileView<Out> out, TileView<A> a, const PackedView& b,
                                          const Epilogue& epilogue = {}) {
    detail::require_arithmetic<Out, A>();
    detail::multiply(out, a, b, epilogue);
}

}  // namespace vnpu::kernel
