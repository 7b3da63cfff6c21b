// SPDX-License-Identifier: MIT
// PACK and MATMUL. The packed layouts are written here from tensor_formats.h.
#include <algorithm>
#include <cmath>
#include <utility>

#include "qemu-device/datapath/product.h"

namespace vnpu::datapath::test {
namespace {

constexpr int64_t column_count = VNPU_PANEL_COLUMNS;

uint32_t element_format(uint32_t packed) {
    constexpr uint32_t formats[] = {VNPU_FORMAT_F32, VNPU_FORMAT_F16, VNPU_FORMAT_BF16,
                                    VNPU_FORMAT_I8,  VNPU_FORMAT_U8,  VNPU_FORMAT_U4X2};
    return formats[packed - VNPU_FORMAT_PACKED_F32];
}

uint32_t any_packed_format(Case& test) {
    return test.chance(30) ? VNPU_FORMAT_PACKED_F32
                           : test.integer(VNPU_FORMAT_PACKED_F32, VNPU_FORMAT_PACKED_Q4);
}

// Random k x n matrices, and their packed form.
class Matrices {
public:
    Matrices(Case& test, uint32_t format, uint32_t source_format, const ProductShape& shape)
        : test_(test), format_(format), shape_(shape) {
        if (format != VNPU_FORMAT_PACKED_Q4) {
            plain =
                test.tensor(source_format, {shape.batch, shape.k, shape.columns}, Layout::broadcast,
                            is_float(source_format) ? test.reals(-1, 1) : Generator{});
            return;
        }
        block_size = test.pick({16, 32, 32, 64, 128, 256});
        const Index blocks = {shape.batch, (shape.k + block_size - 1) / block_size, shape.columns};
        plain = test.tensor(source_format, {shape.batch, (shape.k + 1) / 2, shape.columns},
                            Layout::scattered);
        scale = test.tensor(test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16}), blocks,
                            Layout::broadcast, test.reals(0.01, 0.2));
        if (test.chance(60)) {
            zero_point = test.tensor(test.pick({VNPU_FORMAT_U8, VNPU_FORMAT_F32}), blocks,
                                     Layout::broadcast, test.reals(0, 15));
        }
    }

    Number value(int64_t batch, int64_t k, int64_t column) const {
        if (format_ != VNPU_FORMAT_PACKED_Q4) {
            return test_.get(plain, {batch, k, column});
        }
        const Index block = {batch, k / block_size, column};
        return (nibble(batch, k, column) - zero_point_at(block)) * test_.get(scale, block);
    }

    vnpu_tensor_matrix allocate_packed() const {
        const int64_t panel_stride = panel_size() + 64 * test_.integer(0, 1);
        const int64_t batch_stride = panel_stride * panels();
        const int64_t size = batch_stride * shape_.batch - (panel_stride - panel_size());
        return {test_.allocate(std::max<int64_t>(size, 0)),
                format_,
                block_size,
                batch_stride,
                0,
                panel_stride};
    }

    void for_each_panel(const vnpu_tensor_matrix& packed,
                        const std::function<void(uint64_t, const Bytes&)>& visit) const {
        for_each_index({shape_.batch, panels()}, [&](const Index& at) {
            Bytes panel(panel_size());
            const int64_t first = at[1] * column_count;
            for (int64_t column = first; column < std::min(first + column_count, shape_.columns);
                 ++column) {
                for (int64_t k = 0; k < shape_.k; ++k) {
                    place(panel.data(), at[0], k, column);
                }
            }
            visit(packed.address + at[0] * packed.batch_stride + at[1] * packed.column_stride,
                  panel);
        });
    }

    Tensor plain;
    Tensor scale;
    Tensor zero_point;
    uint32_t block_size = 0;

private:
    int64_t panels() const { return (shape_.columns + column_count - 1) / column_count; }
    int64_t panel_size() const {
        return static_cast<int64_t>(vnpu_panel_size(format_, shape_.k, block_size));
    }

    int nibble(int64_t batch, int64_t k, int64_t column) const {
        return static_cast<int>(test_.get(plain, {batch, k / 2, column})) >> (k % 2 * 4) & 15;
    }

    Number zero_point_at(const Index& block) const {
        return zero_point.format ? test_.get(zero_point, block) : 8;
    }

    void place(std::byte* panel, int64_t batch, int64_t k, int64_t column) const {
        const int64_t lane = column % column_count;
        if (format_ == VNPU_FORMAT_PACKED_Q4) {
            const Index block = {batch, k / block_size, column};
            std::byte* start =
                panel + block[1] * (2 + block_size / 8) * column_count * 4 + lane * 4;
            encode(start, VNPU_FORMAT_F32, test_.get(scale, block));
            encode(start + column_count * 4, VNPU_FORMAT_F32, zero_point_at(block));
            start[(2 + k % block_size / 8) * column_count * 4 + k % 8 / 2] |=
                static_cast<std::byte>(nibble(batch, k, column) << (k % 2 * 4));
            return;
        }
        const uint32_t format = element_format(format_);
        const int64_t size = vnpu_format_size(format);
        const int64_t group = format == VNPU_FORMAT_F16 ? 1 : 4 / size;
        encode(panel + ((k / group * column_count + lane) * group + k % group) * size, format,
               value(batch, k, column) - (format == VNPU_FORMAT_U8 ? 128 : 0));
    }

    Case& test_;
    uint32_t format_;
    ProductShape shape_;
};

}  // namespace

Product::Product(Case& test, const ProductShape& shape, ProductKind kind)
    : test_(test), shape_(shape), kind_(kind), format_(any_packed_format(test)) {
    if (kind == ProductKind::depthwise && format_ == VNPU_FORMAT_PACKED_Q4) {
        format_ = VNPU_FORMAT_PACKED_F32;
    }
    const bool integer = is_byte(element_format(format_));
    left_format_ = integer ? test.pick({VNPU_FORMAT_U8, VNPU_FORMAT_U8, VNPU_FORMAT_I8})
                           : test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F32, VNPU_FORMAT_F32,
                                        VNPU_FORMAT_F16, VNPU_FORMAT_BF16});
    make_weights();
    make_epilogue();
    if (integer) {
        const bool is_matmul = kind == ProductKind::matmul;
        a_zero_point = maybe(left_format_, {is_matmul ? shape.rows : 1}, {});
        b_zero_point =
            maybe(element_format(format_), {shape.columns * (is_matmul ? 1 : shape.batch)}, {});
    }
}

Tensor Product::left_operand(const Index& extents, Layout layout) const {
    return test_.tensor(left_format_, extents, layout,
                        is_float(left_format_) ? test_.reals(-1, 1) : Generator{});
}

Tensor Product::maybe(uint32_t format, const Index& extents, const Generator& values) const {
    return test_.chance(50) ? test_.tensor(format, extents, Layout::broadcast, values) : Tensor{};
}

Number Product::get_or(const Tensor& tensor, const Index& index, Number absent) const {
    return tensor.format ? test_.get(tensor, index) : absent;
}

void Product::make_weights() {
    const Matrices matrices(test_, format_, element_format(format_), shape_);
    for_each_index({shape_.batch, shape_.columns, shape_.k}, [&](const Index& at) {
        values_.push_back(static_cast<double>(matrices.value(at[0], at[2], at[1])));
    });
    weights = matrices.plain.matrix();
    if (kind_ != ProductKind::depthwise && (format_ == VNPU_FORMAT_PACKED_Q4 || test_.chance(55))) {
        weights = matrices.allocate_packed();
        matrices.for_each_panel(weights, [&](uint64_t address, const Bytes& panel) {
            std::copy(panel.begin(), panel.end(), panel.empty() ? nullptr : test_.host(address));
        });
    }
}

void Product::make_epilogue() {
    const bool integer = is_byte(left_format_);
    const Index extents = {shape_.batch, shape_.rows, shape_.columns};
    const Index columns = {shape_.columns * (kind_ == ProductKind::matmul ? 1 : shape_.batch)};
    const uint32_t format =
        test_.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F32, VNPU_FORMAT_F16, VNPU_FORMAT_BF16,
                    VNPU_FORMAT_I8, VNPU_FORMAT_U8, integer ? VNPU_FORMAT_I32 : VNPU_FORMAT_F32});
    out = test_.tensor(format, extents, Layout::scattered, test_.reals(0, 9));
    if (format == VNPU_FORMAT_I32 || (integer && test_.chance(50))) {
        bias_ = maybe(VNPU_FORMAT_I32, columns, test_.reals(-1e5, 1e5));
    } else {
        bias_ = maybe(test_.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16}), columns, test_.reals(-1, 1));
    }
    if (format != VNPU_FORMAT_I32) {
        column_scale_ = maybe(VNPU_FORMAT_F32, columns, test_.reals(-1, 1));
        row_scale_ = maybe(VNPU_FORMAT_F32, {shape_.rows}, test_.reals(-1, 1));
        residual_ = test_.chance(20) ? out
                                     : maybe(test_.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16,
                                                         VNPU_FORMAT_I8, VNPU_FORMAT_U8}),
                                             extents, test_.reals(-9, 9));
        epilogue.activation = {test_.pick({VNPU_FN_IDENTITY, VNPU_FN_IDENTITY, VNPU_FN_RELU,
                                           VNPU_FN_CLAMP, VNPU_FN_GELU, VNPU_FN_HARD_SWISH}),
                               -0.5f, 3};
    }
    if (format == VNPU_FORMAT_F32 && test_.chance(50)) {
        row_scale_ = {};
    }
    epilogue.alpha = integer ? 1e-4f : 0.75f;
    epilogue.beta = 0.125f;
    epilogue.out_divisor = integer ? 0.375f : 0;
    epilogue.out_multiplier = integer ? 7.5f : 20;
    epilogue.out_zero_point = static_cast<int32_t>(test_.integer(0, 127));
    epilogue.residual_zero_point = static_cast<int32_t>(test_.integer(-5, 5));
    epilogue.bias = bias_.vector();
    epilogue.column_scale = column_scale_.vector();
    epilogue.row_scale = row_scale_.vector();
    epilogue.residual = residual_.matrix();
}

void Product::expect(int64_t batch, int64_t number, int64_t column,
                     const std::vector<Number>& row) {
    const bool is_matmul = kind_ == ProductKind::matmul;
    const Index by_column = {(is_matmul ? 0 : batch * shape_.columns) + column};
    const Number a_zero = get_or(a_zero_point, {is_matmul ? number : 0}, 0);
    const Number b_zero = get_or(b_zero_point, by_column, 0);
    const bool integer = is_byte(left_format_);
    const double* b = values_.data() + (batch * shape_.columns + column) * shape_.k;
    Number sum = 0;
    Number terms = 0;  // the size of everything that gets rounded
    for (int64_t k = 0; k < shape_.k; ++k) {
        const Number term = std::isnan(row[k]) ? 0 : (row[k] - a_zero) * (b[k] - b_zero);
        sum += term;
        terms += integer ? 0 : std::abs(term);
    }
    // Rounding errors mostly cancel. When both operands are broadcast along k they all point the
    // same way, and reach the textbook bound of half a unit for each term.
    const auto is_constant = [&](auto first) {
        return std::equal(first + 1, first + shape_.k, first);
    };
    if (shape_.k > 16 && is_constant(row.data()) && is_constant(b)) {
        terms *= shape_.k * 0x1p-24L / 1e-6L;
    }

    const uint64_t address = out.at({batch, number, column});
    Number bias = get_or(bias_, by_column, 0);
    if (bias_.format == VNPU_FORMAT_I32) {
        sum += std::exchange(bias, 0);
    }
    if (out.format == VNPU_FORMAT_I32) {
        return test_.expect(address, out.format, sum);
    }
    const Number scale =
        epilogue.alpha * get_or(column_scale_, by_column, 1) * get_or(row_scale_, {number}, 1);
    const Number zero = epilogue.residual_zero_point;
    const Number residual =
        epilogue.beta * (get_or(residual_, {batch, number, column}, zero) - zero);
    const Number value = apply(epilogue.activation.function, sum * scale + bias + residual, 0, 0,
                               epilogue.activation.alpha, epilogue.activation.beta);
    const Number tolerance =
        1e-6L * ((terms + std::abs(sum)) * std::abs(scale) + std::abs(bias) + std::abs(residual));
    if (!is_byte(out.format)) {
        return test_.expect(address, out.format, value, tolerance);
    }
    const Number low = out.format == VNPU_FORMAT_I8 ? -128 : 0;
    const Number divisor = epilogue.out_divisor != 0 ? epilogue.out_divisor : 1;
    const auto quantize = [&](Number x) {
        return std::clamp(
            std::rint(x * epilogue.out_multiplier / divisor) + epilogue.out_zero_point, low,
            low + 255);
    };
    const Number least = quantize(value - tolerance);
    const Number most = quantize(value + tolerance);
    test_.expect(address, out.format, (least + most) / 2, (most - least) / 2);
}

Number Product::as_multiplied(Number element) const {
    const bool rounds = format_ == VNPU_FORMAT_PACKED_BF16 && kind_ != ProductKind::depthwise;
    return rounds ? convert(element, true, VNPU_FORMAT_BF16) : element;
}

Case pack_case(uint64_t seed) {
    Case test(seed);
    const ProductShape shape = {test.integer(1, 2), 0, test.integer(1, 140),
                                test.integer(0, test.chance(85) ? 70 : 600)};
    const uint32_t format = any_packed_format(test);
    uint32_t source = element_format(format);
    if (is_float(source)) {
        source = test.pick({source, VNPU_FORMAT_F32, VNPU_FORMAT_F16, VNPU_FORMAT_BF16});
    }
    const Matrices matrices(test, format, source, shape);
    const vnpu_tensor_matrix packed = matrices.allocate_packed();
    matrices.for_each_panel(packed, [&](uint64_t address, const Bytes& panel) {
        for (size_t i = 0; i < panel.size(); i += 8) {
            test.expect(address + i, VNPU_FORMAT_U64, decode(&panel[i], VNPU_FORMAT_U64));
        }
    });
    test.describe(VNPU_TENSOR_PACK, vnpu_tensor_pack{.batch = static_cast<uint32_t>(shape.batch),
                                                     .k = static_cast<uint32_t>(shape.k),
                                                     .n = static_cast<uint32_t>(shape.columns),
                                                     .out = packed,
                                                     .in = matrices.plain.matrix(),
                                                     .scale = matrices.scale.matrix(),
                                                     .zero_point = matrices.zero_point.matrix()});
    return test;
}

Case matmul_case(uint64_t seed) {
    Case test(seed);
    ProductShape shape = {test.integer(1, 2), test.chance(25) ? 1 : test.integer(0, 20),
                          test.chance(25) ? 16 * test.integer(1, 9) : test.integer(1, 140),
                          test.integer(0, 40)};
    // Some have several blocks of rows, or several stretches of k, or both.
    switch (test.integer(0, 15)) {
    case 0:
    case 1:
        shape = {test.integer(1, 2), test.integer(265, 300), test.integer(1, 70), shape.k};
        break;
    case 2:
    case 3:
        shape = {1, test.chance(40) ? 1 : 13, test.integer(1, 70), test.integer(500, 2200)};
        break;
    case 4:
        shape = {1, test.integer(133, 150), test.integer(1, 17), test.integer(513, 600)};
        break;
    default:
        break;
    }
    Product product(test, shape, ProductKind::matmul);
    const Tensor a = product.left_operand({shape.batch, shape.rows, shape.k}, Layout::broadcast);
    for_each_index({shape.batch, shape.rows}, [&](const Index& at) {
        std::vector<Number> row(shape.k);
        for (int64_t k = 0; k < shape.k; ++k) {
            row[k] = product.as_multiplied(test.get(a, {at[0], at[1], k}));
        }
        for (int64_t column = 0; column < shape.columns; ++column) {
            product.expect(at[0], at[1], column, row);
        }
    });
    test.describe(VNPU_TENSOR_MATMUL,
                  vnpu_tensor_matmul{.batch = static_cast<uint32_t>(shape.batch),
                                     .m = static_cast<uint32_t>(shape.rows),
                                     .n = static_cast<uint32_t>(shape.columns),
                                     .k = static_cast<uint32_t>(shape.k),
                                     .out = product.out.matrix(),
                                     .a = a.matrix(),
                                     .b = product.weights,
                                     .a_zero_point = product.a_zero_point.vector(),
                                     .b_zero_point = product.b_zero_point.vector(),
                                     .epilogue = product.epilogue});
    return test;
}

}  // namespace vnpu::datapath::test
