// SPDX-License-Identifier: MIT
// Matmuls and convolutions, with their epilogues.
#include "graph/operations/definition.h"
#include "graph/operations/packing.h"
#include "graph/operations/window.h"

namespace vnpu::graph {
namespace {

namespace product = op::product;

constexpr int64_t max_groups = int64_t{1} << 20;

void check_types(const char* name, const Operands& in, const Facts& result) {
    const DataType a = in[product::input].type, b = in[product::weights].type;
    const bool is_integer = is_byte(a) && is_byte(b);
    if (!is_integer && !(is_narrow_float(a) && is_narrow_float(b))) {
        unsupported("{} of {} and {} is not supported", name, vnpu_data_type_name(a),
                    vnpu_data_type_name(b));
    }
    if (!is_narrow_float(result.type) && !is_byte(result.type) &&
        !(is_integer && result.type == VNPU_TYPE_I32)) {
        unsupported("a product of {} values cannot be {}", vnpu_data_type_name(a),
                    vnpu_data_type_name(result.type));
    }
    for (const size_t index : {product::input_zero_point, product::weights_zero_point}) {
        if (in.has(index) && (!is_integer || is_float(in[index].type))) {
            invalid("zero points are integers, and go with 8-bit operands only");
        }
    }
}

void check_epilogue(const op::Epilogue& epilogue, const Operands& in, const Facts& result,
                    int64_t rows, int64_t columns) {
    const auto check_list = [&](size_t index, int64_t length, const char* what) {
        if (in.has(index) && element_count(in[index].shape) != 1) {
            check_broadcasts_to(in[index].shape, {length}, what);
        }
    };
    check_list(product::column_scale, columns, "scale of the columns");
    check_list(product::weights_zero_point, columns, "zero point of the weights");
    check_list(product::row_scale, rows, "scale of the rows");
    check_list(product::input_zero_point, rows, "zero point of the input");
    if (result.type == VNPU_TYPE_I32 &&
        (in.has(product::column_scale) || in.has(product::row_scale) || in.has(product::residual) ||
         epilogue.activation.function != VNPU_FN_IDENTITY ||
         (in.has(product::bias) && in[product::bias].type != VNPU_TYPE_I32))) {
        unsupported("an int32 product allows no epilogue but an int32 bias");
    }
}

template <typename Declared>
struct Product : Definition<Declared> {
    using Definition<Declared>::Definition;

    // Before the residual is added.
    virtual Dims product_shape(const Operands& in) const = 0;
    // The axes as the operator library sees them: the last is that of the columns.
    virtual Dims axis_order(int64_t rank) const = 0;
    virtual void multiply(Lowering& to, const Tensor& out, const vnpu_epilogue* rest) const = 0;

    void infer(const Operands& in, std::span<Facts> out) const final {
        check_activation(this->epilogue.activation);
        const Dims shape = product_shape(in);
        if (in.has(product::bias)) {
            const int64_t columns = shape[axis_order(shape.size()).back()];
            check_broadcasts_to(in[product::bias].shape, {columns}, "bias");
        }
        out[0] = {
            type_or(this->epilogue.type, in[0].type),
            in.has(product::residual) ? broadcast(shape, in[product::residual].shape) : shape};
    }

    bool takes_packed(size_t operand) const final { return operand == product::weights; }

    void lower(Lowering& to) const final {
        const op::Epilogue& last = this->epilogue;
        const Dims shape = product_shape(to.facts);
        const Tensor& out = to.result(axis_order(to.rank()));
        if (shape == out.shape) {
            return emit(to, out, to.optional(product::residual), last.activation);
        }

        // The residual is the larger, which fusion cannot rule out while extents are dynamic.
        Emitter& emitter = to.emitter;
        const Tensor partial = emitter.temporary(VNPU_TYPE_F32, shape);
        emit(to, partial, nullptr, {});
        const Tensor sum = is_byte(out.type) ? emitter.temporary(VNPU_TYPE_F32, out.shape) : out;
        to.launch(vnpu_op_elementwise, {.function = VNPU_FN_ADD,
                                        .out = Argument(sum),
                                        .a = Argument(partial),
                                        .b = to.operand(product::residual),
                                        .activation = last.activation});
        if (is_byte(out.type)) {
            const float scale = last.out_scale != 0 ? last.out_scale : 1;
            to.launch(vnpu_op_elementwise,
                      {.function = VNPU_FN_QUANTIZE,
                       .out = Argument(out),
                       .a = Argument(sum),
                       .b = Argument(emitter.scalar(VNPU_TYPE_F32, scale)),
                       .c = Argument(emitter.scalar(out.type, last.out_zero_point))});
        }
    }

    void emit(Lowering& to, const Tensor& out, const Tensor* residual,
              vnpu_activation activation) const {
        const Dims order = axis_order(out.rank());
        const Argument addend = residual
                                    ? Argument(residual->broadcast_to(out.shape).permuted(order))
                                    : Argument(nullptr);
        const Argument bias = to.operand(product::bias), row_scale = to.operand(product::row_scale),
                       column_scale = to.operand(product::column_scale);
        const bool quantizes = is_byte(out.type);
        const vnpu_epilogue rest{.struct_size = sizeof rest,
                                 .activation = activation,
                                 .bias = bias,
                                 .column_scale = column_scale,
                                 .row_scale = row_scale,
                                 .residual = addend,
                                 .out_scale = quantizes ? this->epilogue.out_scale : 0,
                                 .out_zero_point = quantizes ? this->epilogue.out_zero_point : 0};
        const bool is_plain = to.operands.size() == 2 && activation.function == 0 &&
                              rest.out_scale == 0 && rest.out_zero_point == 0;
        multiply(to, out.permuted(order), is_plain ? nullptr : &rest);
    }
};

struct MatMul : Product<op::MatMul> {
    using Product::Product;

    Dims product_shape(const Operands& in) const override {
        check_rank(in[0], 2, VNPU_MAX_RANK, "left operand");
        check_rank(in[1], 2, VNPU_MAX_RANK, "right operand");
        const Dims& a = in[0].shape;
        const Dims& b = in[1].shape;
        if (!may_equal(a.back(), b[b.size() - 2])) {
            invalid("{} cannot be multiplied by {}", describe(in[0]), describe(in[1]));
        }
        Dims shape = broadcast(a.part(0, a.size() - 2), b.part(0, b.size() - 2));
        shape.push_back(a[a.size() - 2]);
        shape.push_back(b.back());
        return shape;
    }

    Dims axis_order(int64_t rank) const override { return Dims::range(0, rank); }

    void check_support(const Operands& in, const Facts& result,
                       uint32_t /*generation*/) const override {
        const DataType type = result.type;
        const bool is_plain_and_wide = in.size() == 2 && in[0].type == type && in[1].type == type &&
                                       epilogue.activation.function == VNPU_FN_IDENTITY &&
                                       vnpu_data_type_size(type) > 1;
        if (!is_plain_and_wide) {
            check_types("a product", in, result);
            check_epilogue(epilogue, in, result, in[0].shape[in[0].rank() - 2], in[1].shape.back());
        }
    }

    void check_packing(const Operation& packing) const override {
        if (packing.as<op::PackFilter>()) {
            invalid("a matmul cannot read a packed filter");
        }
    }

    void multiply(Lowering& to, const Tensor& out, const vnpu_epilogue* rest) const override {
        const Tensor& weights = to.in(product::weights);
        to.launch(vnpu_op_matmul, {.out = Argument(out),
                                   .a = to.operand(product::input),
                                   .b = Argument(weights.packed ? nullptr : &weights),
                                   .packed_b = weights.packed.get(),
                                   .a_zero_point = to.operand(product::input_zero_point),
                                   .b_zero_point = to.operand(product::weights_zero_point),
                                   .epilogue = rest});
    }
};

struct Convolution : Product<op::Convolution> {
    using Product::Product;

    WindowGeometry geometry_for(const Operands& in) const {
        return window_geometry(window, in[0].shape, in[1].shape.part(2, in[1].rank()),
                               transposed ? this : nullptr);
    }

    Dims product_shape(const Operands& in) const override {
        check_image(in[0]);
        check_rank(in[1], in[0].rank(), in[0].rank(), "filter");
        const Dims& image = in[0].shape;
        const Dims& filter = in[1].shape;
        if (groups < 1 || groups > max_groups ||
            (filter[0] != dynamic && filter[0] % groups != 0)) {
            invalid("the filter {} cannot be split into {} groups", describe(in[1]), groups);
        }
        const int64_t all_groups = filter[1] == dynamic ? dynamic : filter[1] * groups;
        const int64_t channels = transposed ? filter[0] : all_groups;
        if (!may_equal(image[1], channels)) {
            invalid("the image is {}, but the filter {} takes {} channels", describe(in[0]),
                    describe(in[1]), channels);
        }
        return Dims{image[0], transposed ? all_groups : filter[0]}.append(geometry_for(in).extents);
    }

    Dims axis_order(int64_t rank) const override { return channels_last(rank); }

    void check_support(const Operands& in, const Facts& result,
                       uint32_t /*generation*/) const override {
        check_types("convolution", in, result);
        check_epilogue(epilogue, in, result, 1, product_shape(in)[1]);
    }

    void check_packing(const Operation& packing) const override {
        const auto* given = packing.as<op::PackFilter>();
        if (!given || given->tie_attributes() != packing_for(*this, given->type).tie_attributes()) {
            invalid("the filter is not packed for this convolution");
        }
    }

    void multiply(Lowering& to, const Tensor& out, const vnpu_epilogue* rest) const override {
        const Tensor& given = to.in(product::weights);
        const Tensor filter = given.packed ? given : pack_now(to, *this, given);
        to.launch(vnpu_op_convolution,
                  {.out = Argument(out),
                   .in = Argument(to.in(0).permuted(channels_last(out.rank()))),
                   .filter = filter.packed.get(),
                   .in_zero_point = to.operand(product::input_zero_point),
                   .filter_zero_point = to.operand(product::weights_zero_point),
                   .epilogue = rest,
                   .window = geometry_for(to.facts).window});
    }
};

}  // namespace

OperationKinds product_operations() {
    return kinds_of<MatMul, Convolution>();
}

}  // namespace vnpu::graph
