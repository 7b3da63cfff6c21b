// SPDX-License-Identifier: MIT
// ROW: reductions, scans, softmax and normalisation along the last axis.
#include "datapath/loop.h"
#include "datapath/scalar_functions.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t row_tile_elements = 4096;

struct Options {
    uint32_t flags = 0;
    FormatSet scale = no_format;
    FormatSet bias = no_format;
};

Options options_of(uint32_t function) {
    constexpr FormatSet optional_formats = computed_formats | no_format;
    switch (function) {
    case VNPU_ROW_MAX:
    case VNPU_ROW_MIN:
        return {.flags = VNPU_ROW_SKIP_NAN};
    case VNPU_ROW_ARGMAX:
    case VNPU_ROW_ARGMIN:
        return {.flags = VNPU_ROW_LAST_INDEX};
    case VNPU_ROW_CUMSUM:
    case VNPU_ROW_CUMPROD:
        return {.flags = VNPU_ROW_EXCLUSIVE};
    case VNPU_ROW_SOFTMAX:
        return {.flags = VNPU_ROW_CAUSAL | VNPU_ROW_ZERO_MASKED | VNPU_ROW_ZERO_NAN,
                .bias = optional_formats};
    case VNPU_ROW_LOG_SOFTMAX:
        return {.flags = VNPU_ROW_CAUSAL, .bias = optional_formats};
    case VNPU_ROW_LAYER_NORM:
    case VNPU_ROW_RMS_NORM:
        return {.scale = optional_formats, .bias = optional_formats};
    default:
        return {};
    }
}

}  // namespace

void row(Instruction& instruction, const vnpu_tensor_row& descriptor) {
    const uint32_t function = descriptor.function;
    const vnpu_tensor_shape& shape = descriptor.shape;
    const Forms forms = row_function_forms(function);
    const Options options = options_of(function);
    instruction.require(forms != Forms::none, descriptor.function);
    instruction.require((descriptor.flags & ~options.flags) == 0, descriptor.flags);
    instruction.require_zero(descriptor.reserved);
    const uint64_t elements = count_elements(instruction, shape);
    instruction.require(shape.rank > 0, shape.rank);

    const bool reduces = VNPU_ROW_IS_REDUCTION(function);
    vnpu_tensor_shape out_shape = shape;
    out_shape.rank -= reduces;
    const uint32_t format = arithmetic_format(forms, {descriptor.in.format});
    instruction.charge(count_elements(instruction, out_shape) > 0, elements);
    const Operand out =
        view_operand(instruction, descriptor.out, computed_formats, out_shape, Access::write);
    const Operand inputs[] = {
        view_operand(instruction, descriptor.in, computed_formats, shape, Access::read),
        view_operand(instruction, descriptor.scale, options.scale, shape, Access::read),
        view_operand(instruction, descriptor.bias, options.bias, shape, Access::read)};
    if (!instruction.has_output()) {
        return;
    }

    vnpu_tensor_view out_view = descriptor.out;
    if (reduces) {
        out_view.stride[out_shape.rank] = 0;
    }
    Loop loop(
        shape, {&out_view, &descriptor.in, &descriptor.scale, &descriptor.bias},
        descriptor.flags & VNPU_ROW_CAUSAL ? Loop::Order::keep_planes : Loop::Order::keep_rows);
    loop.limit_tiles(row_tile_elements);
    const bool finds_index = function == VNPU_ROW_ARGMAX || function == VNPU_ROW_ARGMIN;
    const uint32_t out_format = finds_index ? VNPU_FORMAT_I64 : format;
    std::byte* out_staging = instruction.scratch.allocate(
        (reduces ? loop.tile_rows() : loop.tile_size()) * size_of(out_format));
    std::byte* staging[3] = {};
    for (size_t i = 0; i < 3; ++i) {
        if (inputs[i].present()) {
            staging[i] = instruction.scratch.allocate(loop.tile_size() * size_of(format));
        }
    }

    loop.for_each_tile([&](const Loop::Tile& tile) {
        const auto read = [&](size_t i) {
            return staging[i] ? inputs[i].read(tile.planes[i + 1], format, staging[i]) : Rows{};
        };
        Plane out_plane = tile.planes[0];
        out_plane.columns = reduces ? 1 : tile.columns;
        const RowBlock block = {.function = function,
                                .flags = descriptor.flags,
                                .alpha = descriptor.alpha,
                                .rows = tile.rows,
                                .columns = tile.columns,
                                .visible = tile.first_row + descriptor.causal_offset + 1,
                                .out = out.target(out_plane, out_format, out_staging),
                                .in = read(0),
                                .scale = read(1),
                                .bias = read(2)};
        if (format != VNPU_FORMAT_F32 || !instruction.kernels.row(block)) {
            scalar_row(block, format);
        }
        out.commit(out_plane, out_format, block.out, out_staging);
    });
}

}  // namespace vnpu::datapath
