// SPDX-License-Identifier: MIT
// COPY and FILL.
#include "datapath/loop.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t copy_tile_elements = 16384;

}  // namespace

void copy(Instruction& instruction, const vnpu_tensor_copy& descriptor) {
    const vnpu_tensor_shape& shape = descriptor.shape;
    instruction.require_zero(descriptor.reserved);
    instruction.charge(count_elements(instruction, shape) > 0, 0);
    const Operand out =
        view_operand(instruction, descriptor.out, plain_formats, shape, Access::write);
    const Operand in = view_operand(instruction, descriptor.in, plain_formats, shape, Access::read);
    if (!instruction.has_output()) {
        return;
    }

    Loop loop(shape, {&descriptor.out, &descriptor.in}, Loop::Order::any);
    loop.limit_tiles(copy_tile_elements);
    const uint32_t format = out.format();
    std::byte* staging = instruction.scratch.allocate(loop.tile_size() * size_of(format));
    loop.for_each_tile([&](const Loop::Tile& tile) {
        const Rows rows = out.target(tile.planes[0], format, staging);
        in.load(tile.planes[1], {rows, format});
        out.commit(tile.planes[0], format, rows, staging);
    });
}

void fill(Instruction& instruction, const vnpu_tensor_fill& descriptor) {
    instruction.require_zero(descriptor.reserved);
    instruction.charge(count_elements(instruction, descriptor.shape) > 0, 0);
    const Operand out =
        view_operand(instruction, descriptor.out, plain_formats, descriptor.shape, Access::write);
    if (!instruction.has_output()) {
        return;
    }

    uint64_t value = descriptor.value;
    const HostPlane everywhere(Strided{reinterpret_cast<std::byte*>(&value), 0, 0}, out.format());
    Loop loop(descriptor.shape, {&descriptor.out}, Loop::Order::any);
    loop.limit_tiles(copy_tile_elements);
    loop.for_each_tile([&](const Loop::Tile& tile) { out.store(tile.planes[0], everywhere); });
}

}  // namespace vnpu::datapath
