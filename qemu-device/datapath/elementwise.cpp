// SPDX-License-Identifier: MIT
// ELEMENTWISE: each tile's operands are brought to the format of the arithmetic, and back.
#include <cstring>

#include "datapath/epilogue.h"
#include "datapath/loop.h"
#include "datapath/scalar_functions.h"

namespace vnpu::datapath {
namespace {

// So that staging stays in the first-level cache.
constexpr int64_t elementwise_tile_elements = 2048;

uint32_t check_arithmetic(Instruction& instruction, const vnpu_tensor_elementwise& descriptor) {
    const Forms forms = function_forms(descriptor.function);
    instruction.require(forms != Forms::none, descriptor.function);
    const uint32_t a = descriptor.function == VNPU_FN_SELECT ? 0 : descriptor.a.format;
    const uint32_t format = arithmetic_format(forms, {a, descriptor.b.format, descriptor.c.format});
    instruction.require(forms != Forms::integer || !is_float(format), descriptor.function);
    check_activation(instruction, descriptor.activation, format == VNPU_FORMAT_F32);
    // F32 would round an integer base, and lose the parity of an integer exponent.
    const bool is_mixed_power =
        descriptor.function == VNPU_FN_POW && is_float(a) != is_float(descriptor.b.format);
    return is_mixed_power ? VNPU_FORMAT_F64 : format;
}

bool is_real_power_of_integers(const vnpu_tensor_elementwise& descriptor) {
    return descriptor.function == VNPU_FN_POW && is_float(descriptor.b.format) &&
           !is_float(descriptor.a.format) && !is_float(descriptor.out.format) &&
           descriptor.out.format != VNPU_FORMAT_BOOL &&
           descriptor.activation.function == VNPU_FN_IDENTITY;
}

FormatSet input_formats(uint32_t function, uint32_t input) {
    if (input >= VNPU_FN_INPUTS(function)) {
        return no_format;
    }
    const bool is_zero_point =
        input == 2 && (function == VNPU_FN_QUANTIZE || function == VNPU_FN_DEQUANTIZE);
    return is_zero_point ? computed_formats | no_format : computed_formats;
}

void set_quantization_limits(ElementwiseBlock& block, uint32_t format) {
    const float values = byte_formats.contains(format) ? 0x1p8f : 0x1p16f;
    block.alpha = format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_I16 ? -values / 2 : 0;
    block.beta = block.alpha + values - 1;
}

// The residual connection of a quantised network, which needs no staging in F32.
bool is_byte_sum(const vnpu_tensor_elementwise& descriptor, uint32_t arithmetic) {
    return descriptor.function == VNPU_FN_ROUNDED_SUM && arithmetic == VNPU_FORMAT_F32 &&
           descriptor.activation.function == VNPU_FN_CLAMP &&
           byte_formats.contains(descriptor.a.format) &&
           byte_formats.contains(descriptor.b.format) &&
           byte_formats.contains(descriptor.out.format);
}

bool has_zero(Instruction& instruction, const Operand& operand, const vnpu_tensor_view& view,
              vnpu_tensor_shape shape) {
    for (uint32_t axis = 0; axis < shape.rank; ++axis) {
        shape.extent[axis] = view.stride[axis] == 0 ? 1 : shape.extent[axis];
    }
    Loop loop(shape, {&view}, Loop::Order::any);
    loop.limit_tiles(elementwise_tile_elements);
    std::byte* truths = instruction.scratch.allocate(loop.tile_size());
    bool found = false;
    loop.for_each_tile([&](const Loop::Tile& tile) {
        operand.load(tile.planes[0], {Rows{truths, tile.columns}, VNPU_FORMAT_BOOL});
        found |= std::memchr(truths, 0, tile.rows * tile.columns) != nullptr;
    });
    return found;
}

class Input {
public:
    Input(Instruction& instruction, const vnpu_tensor_elementwise& descriptor, uint32_t number,
          const vnpu_tensor_view& view)
        : instruction_(instruction),
          operand_(view_operand(instruction, view, input_formats(descriptor.function, number),
                                descriptor.shape, Access::read)),
          is_condition_(descriptor.function == VNPU_FN_SELECT && number == 0) {}

    void allocate(int64_t tile_size) {
        staging_ = instruction_.scratch.allocate(tile_size * 8);
        if (is_condition_) {
            truths_ = instruction_.scratch.allocate(tile_size);
        }
    }

    const Operand& operand() const { return operand_; }

    // An absent input reads as zeros.
    Rows read(const Plane& plane, uint32_t format) {
        if (is_condition_) {
            const Rows rows = {staging_, plane.columns * size_of(format)};
            const Rows truths = operand_.read(plane, VNPU_FORMAT_BOOL, truths_);
            transfer(instruction_.kernels, {rows, format}, {truths, VNPU_FORMAT_BOOL}, plane.rows,
                     plane.columns);
            return rows;
        }
        // A broadcast scalar need not be staged again for each tile.
        const bool is_scalar = plane.row_stride == 0 && plane.column_stride == 0;
        if (is_scalar && staged_.data && plane.offset == staged_offset_ &&
            plane.columns <= staged_columns_) {
            return staged_;
        }
        if (operand_.present()) {
            staged_ = operand_.read(plane, format, staging_);
        } else {
            std::memset(staging_, 0, plane.columns * size_of(format));
            staged_ = {staging_, 0};
        }
        staged_offset_ = plane.offset;
        staged_columns_ = plane.columns;
        return staged_;
    }

private:
    Instruction& instruction_;
    Operand operand_;
    bool is_condition_;
    std::byte* staging_ = nullptr;
    std::byte* truths_ = nullptr;
    Rows staged_{};
    int64_t staged_offset_ = 0;
    int64_t staged_columns_ = 0;
};

// Whether a power has a base of zero and a negative exponent.
bool inverts_zero(const Loop& loop, Input& base, Input& exponent) {
    bool found = false;
    loop.for_each_tile([&](const Loop::Tile& tile) {
        const Rows bases = base.read(tile.planes[1], VNPU_FORMAT_I64);
        const Rows exponents = exponent.read(tile.planes[2], VNPU_FORMAT_I64);
        for (int64_t row = 0; row < tile.rows; ++row) {
            const auto* a = reinterpret_cast<const int64_t*>(bases.data + row * bases.stride);
            const auto* b =
                reinterpret_cast<const int64_t*>(exponents.data + row * exponents.stride);
            for (int64_t i = 0; i < tile.columns; ++i) {
                found |= a[i] == 0 && b[i] < 0;
            }
        }
    });
    return found;
}

}  // namespace

void elementwise(Instruction& instruction, const vnpu_tensor_elementwise& descriptor) {
    const uint32_t function = descriptor.function;
    const vnpu_tensor_shape& shape = descriptor.shape;
    const uint32_t format = check_arithmetic(instruction, descriptor);
    const uint64_t elements = count_elements(instruction, shape);
    instruction.charge(elements > 0, elements);
    const FormatSet out_formats =
        function == VNPU_FN_QUANTIZE ? byte_formats | word_formats : computed_formats;
    const Operand out =
        view_operand(instruction, descriptor.out, out_formats, shape, Access::write);
    Input inputs[] = {{instruction, descriptor, 0, descriptor.a},
                      {instruction, descriptor, 1, descriptor.b},
                      {instruction, descriptor, 2, descriptor.c}};
    if (!instruction.has_output()) {
        return;
    }
    Loop loop(shape, {&descriptor.out, &descriptor.a, &descriptor.b, &descriptor.c},
              Loop::Order::any);
    loop.limit_tiles(elementwise_tile_elements);
    std::byte* staging = instruction.scratch.allocate(loop.tile_size() * size_of(format));
    const uint32_t input_count = VNPU_FN_INPUTS(function);
    for (uint32_t i = 0; i < input_count; ++i) {
        inputs[i].allocate(loop.tile_size());
    }
    if (VNPU_FN_DIVIDES(function) && !is_float(format)) {
        if (function != VNPU_FN_POW) {
            if (has_zero(instruction, inputs[1].operand(), descriptor.b, shape)) {
                instruction.meet_zero_divisor(descriptor.b);
            }
        } else if (format == VNPU_FORMAT_I64 && inverts_zero(loop, inputs[0], inputs[1])) {
            instruction.meet_zero_divisor(descriptor.a);
        }
    }
    ElementwiseBlock block = {function, descriptor.alpha, descriptor.beta};
    if (function == VNPU_FN_QUANTIZE) {
        set_quantization_limits(block, out.format());
    }

    const vnpu_tensor_activation& activation = descriptor.activation;
    const auto add_bytes = [&](const Loop::Tile& tile) {
        const uint32_t formats[] = {descriptor.a.format, descriptor.b.format, VNPU_FORMAT_F32};
        block.out = out.target(tile.planes[0], out.format(), staging);
        for (uint32_t i = 0; i < input_count; ++i) {
            block.in[i] = inputs[i].read(tile.planes[i + 1], formats[i]);
        }
        instruction.kernels.add_bytes({block,
                                       {formats[0] == VNPU_FORMAT_I8, formats[1] == VNPU_FORMAT_I8},
                                       activation.alpha,
                                       activation.beta});
        out.commit(tile.planes[0], out.format(), block.out, staging);
    };
    const auto raise_integers = [&](const Loop::Tile& tile) {
        const uint32_t integers = arithmetic_format(Forms::both, {descriptor.a.format});
        block.out = out.target(tile.planes[0], integers, staging);
        block.in[0] = inputs[0].read(tile.planes[1], integers);
        block.in[1] = inputs[1].read(tile.planes[2], VNPU_FORMAT_F64);
        power_of_integers(block, integers);
        out.commit(tile.planes[0], integers, block.out, staging);
    };
    const auto compute = [&](const ElementwiseBlock& step) {
        if (format != VNPU_FORMAT_F32 || !instruction.kernels.elementwise(step)) {
            scalar_elementwise(step, format);
        }
    };
    loop.for_each_tile([&](const Loop::Tile& tile) {
        block.rows = tile.rows;
        block.columns = tile.columns;
        if (is_byte_sum(descriptor, format)) {
            return add_bytes(tile);
        }
        if (is_real_power_of_integers(descriptor)) {
            return raise_integers(tile);
        }
        block.out = out.target(tile.planes[0], format, staging);
        for (uint32_t i = 0; i < input_count; ++i) {
            block.in[i] = inputs[i].read(tile.planes[i + 1], format);
        }
        compute(block);
        if (activation.function != VNPU_FN_IDENTITY) {
            compute({activation.function,
                     activation.alpha,
                     activation.beta,
                     tile.rows,
                     tile.columns,
                     block.out,
                     {block.out}});
        }
        out.commit(tile.planes[0], format, block.out, staging);
    });
}

}  // namespace vnpu::datapath
