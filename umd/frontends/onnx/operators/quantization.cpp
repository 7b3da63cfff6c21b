// SPDX-License-Identifier: MIT
// Operators on quantised tensors.
#include "operators.h"

namespace vnpu::onnx {
namespace {

// A scale or zero point, by tensor, axis or block, in a shape that broadcasts to `x`.
Value* spread(Call& call, Value* parameter, Value* x) {
    if (!parameter) {
        return nullptr;
    }
    if (element_count(parameter->shape) == 1) {
        call.ignore({"axis", "block_size"});
        return call.reshape(parameter, {});
    }
    const int64_t axis = call.get_axis(x->rank(), 1);
    const int64_t block = call.get_int("block_size", 0);
    if (block < 0) {
        invalid("the block size {} is negative", block);
    }
    if (block > 0) {
        return call.gather(
            parameter,
            call.apply(VNPU_FN_DIV, call.iota(call.extent(x, axis)), call.integer(block)), axis);
    }
    return call.along_axis(parameter, axis, x->rank());
}

Value* quantize(Call& call, Value* x, Value* scale, Value* zero_point, DataType type) {
    if (is_float(type) || vnpu_data_type_size(type) > 2) {
        unsupported("quantising to {} is not supported", vnpu_data_type_name(type));
    }
    return call.add(op::Elementwise{VNPU_FN_QUANTIZE, type},
                    {x, spread(call, scale, x), spread(call, zero_point, x)});
}

Values quantize_linear(Call& call) {
    call.ignore({"saturate"});  // it concerns 8-bit floats
    Value* x = call.input(0);
    Value* scale = call.input(1);
    Value* zero_point = call.optional_input(2);
    const DataType type =
        call.get_type("output_dtype", zero_point ? zero_point->type : VNPU_TYPE_U8);
    if (zero_point && zero_point->type != type) {
        invalid("output_dtype is not the type of the zero point");
    }
    // As in ONNX Runtime, the division is in F32 unless the node asks for another type.
    if (const DataType precision = call.get_type("precision", VNPU_TYPE_F32);
        precision != VNPU_TYPE_F32) {
        if (!is_float(precision)) {
            unsupported("precision {} is not supported", vnpu_data_type_name(precision));
        }
        x = call.apply(VNPU_FN_DIV, call.cast(x, precision),
                       call.cast(spread(call, scale, x), precision));
        scale = call.scalar(VNPU_TYPE_F32, 1);
    }
    return {quantize(call, x, scale, zero_point, type)};
}

Values dequantize_linear(Call& call) {
    Value* x = call.input(0);
    const DataType type = call.get_type("output_dtype", call.input(1)->type);
    return {call.add(op::Elementwise{VNPU_FN_DEQUANTIZE, type},
                     {x, spread(call, call.input(1), x), spread(call, call.optional_input(2), x)})};
}

Values dynamic_quantize_linear(Call& call) {
    return call.add_node(op::DynamicQuantize{}, {call.input(0)});
}

Value* as_list(Call& call, size_t index) {
    Value* parameter = call.optional_input(index);
    if (parameter && parameter->rank() > 2 && element_count(parameter->shape) != 1) {
        unsupported("a scale or zero point for each matrix of a batch is not supported");
    }
    return parameter ? call.reshape(parameter, {-1}) : nullptr;
}

// The operands of a product, from the inputs of MatMulInteger or ConvInteger.
Values integer_operands(Call& call) {
    return {call.input(0), call.input(1), nullptr, nullptr, as_list(call, 2), as_list(call, 3)};
}

// Likewise for QLinearMatMul or QLinearConv.
Values scaled_operands(Call& call) {
    const auto scale = [&](size_t index) {
        call.input(index);
        return call.cast(as_list(call, index), VNPU_TYPE_F32);
    };
    return {call.input(0), call.input(3),    call.optional_input(8),
            nullptr,       as_list(call, 2), as_list(call, 5),
            scale(4),      scale(1)};
}

Values requantized(Call& call, Value* product) {
    return {quantize(call, product, call.reshape(call.input(6), {}),
                     call.reshape(call.input(7), {}), call.input(7)->type)};
}

Values matmul_integer(Call& call) {
    return {import_matmul(call, integer_operands(call), VNPU_TYPE_I32)};
}

Values conv_integer(Call& call) {
    return {import_convolution(call, integer_operands(call), VNPU_TYPE_I32)};
}

Values qlinear_matmul(Call& call) {
    return requantized(call, import_matmul(call, scaled_operands(call), VNPU_TYPE_F32));
}

Values qlinear_conv(Call& call) {
    return requantized(call, import_convolution(call, scaled_operands(call), VNPU_TYPE_F32));
}

// [n, blocks] from the zero points, which are packed two to a byte unless they are floating-point.
Value* block_zero_points(Call& call, Value* stored, int64_t n, int64_t blocks) {
    if (stored->type != VNPU_TYPE_U8) {
        return call.reshape(stored, {n, blocks});
    }
    Value* pairs = call.reshape(stored, {n, (blocks + 1) / 2, 1});
    Value* low = call.apply(VNPU_FN_BIT_AND, pairs, call.scalar(VNPU_TYPE_U8, 15));
    Value* high = call.apply(VNPU_FN_SHIFT_RIGHT, pairs, call.scalar(VNPU_TYPE_U8, 4));
    return call.slice(call.reshape(call.concat({low, high}, 2), {n, -1}), 1, 0, blocks);
}

Values matmul_nbits(Call& call) {
    const int64_t k = call.get_int("K");
    const int64_t n = call.get_int("N");
    const int64_t block = call.get_int("block_size");
    if (call.get_int("bits", 4) != 4 || call.optional_input(4) || block < 16 || block > 256) {
        unsupported("MatMulNBits needs 4 bits, blocks of 16 to 256 and no g_idx");
    }
    if (call.get_int("weight_prepacked", 0) != 0) {
        unsupported("weights that are packed for another device are not supported");
    }
    call.ignore({"accuracy_level"});  // the least that is allowed; ours is the highest
    if (k < 1 || n < 1 || k > max_elements) {
        invalid("K and N must be positive");
    }
    const int64_t blocks = (k + block - 1) / block;
    const auto transposed = [&](Value* x) { return call.swap_axes(x, 0, 1); };
    Value* bytes =
        call.slice(call.reshape(call.input(1), {n, blocks * block / 2}), 1, 0, (k + 1) / 2);
    Value* zero_points = call.optional_input(3);
    Value* weights = call.add(
        op::PackBlocks{call.input(0)->type, k, static_cast<uint32_t>(block)},
        {transposed(bytes), transposed(call.reshape(call.input(2), {n, blocks})),
         zero_points ? transposed(block_zero_points(call, zero_points, n, blocks)) : nullptr});
    return {import_matmul(call, {call.input(0), weights, call.optional_input(5)}, VNPU_TYPE_NONE)};
}

constexpr Operator quantization_table[] = {
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", matmul_integer},
    {"MatMulNBits", matmul_nbits, "4 bits, blocks of 16 to 256, no `g_idx`; generation 2",
     "com.microsoft"},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize_linear},
};

}  // namespace

Operators quantization_operators() {
    return quantization_table;
}

}  // namespace vnpu::onnx
