// SPDX-License-Identifier: MIT
// RANDOM. Its generator has no state, so an element's value follows from its number alone.
#include <bit>
#include <numbers>

#include "datapath/loop.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t random_tile_elements = 4096;

using Words = std::array<uint32_t, 4>;

constexpr uint32_t low_half(uint64_t value) {
    return static_cast<uint32_t>(value);
}

constexpr uint32_t high_half(uint64_t value) {
    return static_cast<uint32_t>(value >> 32);
}

// Philox4x32-10, by Salmon, Moraes, Dror and Shaw.
Words philox(uint64_t seed, uint64_t stream, uint64_t block) {
    Words words = {low_half(block), high_half(block), low_half(stream), high_half(stream)};
    for (uint32_t round = 0; round < 10; ++round) {
        const uint64_t first = uint64_t{0xd2511f53} * words[0];
        const uint64_t second = uint64_t{0xcd9e8d57} * words[2];
        words = {
            high_half(second) ^ words[1] ^ (low_half(seed) + round * 0x9e3779b9u), low_half(second),
            high_half(first) ^ words[3] ^ (high_half(seed) + round * 0xbb67ae85u), low_half(first)};
    }
    return words;
}

// The bits of the four elements of a block, as U32 or F32.
Words draw(const vnpu_tensor_random& descriptor, uint64_t block) {
    Words words = philox(descriptor.seed, descriptor.stream, block);
    const auto placed = [&](double value) {
        return std::bit_cast<uint32_t>(
            static_cast<float>(descriptor.offset + descriptor.scale * value));
    };
    if (descriptor.distribution == VNPU_RANDOM_UNIFORM) {
        for (uint32_t& word : words) {
            word = placed((word >> 8) * 0x1p-24);
        }
    } else if (descriptor.distribution == VNPU_RANDOM_NORMAL) {
        for (const size_t even : {0, 2}) {
            const double radius = std::sqrt(-2 * std::log((words[even] + 0.5) * 0x1p-32));
            const double angle = words[even + 1] * (0x1p-31 * std::numbers::pi);
            words[even] = placed(radius * std::cos(angle));
            words[even + 1] = placed(radius * std::sin(angle));
        }
    }
    return words;
}

// A view whose offsets are the elements' row-major positions.
vnpu_tensor_view positions_in(const vnpu_tensor_shape& shape) {
    vnpu_tensor_view view{.format = VNPU_FORMAT_U64};
    int64_t stride = 1;
    for (uint32_t axis = shape.rank; axis-- > 0;) {
        view.stride[axis] = stride;
        stride *= shape.extent[axis];
    }
    return view;
}

}  // namespace

void random(Instruction& instruction, const vnpu_tensor_random& descriptor) {
    instruction.require(descriptor.distribution <= VNPU_RANDOM_NORMAL, descriptor.distribution);
    const bool gives_bits = descriptor.distribution == VNPU_RANDOM_BITS;
    if (gives_bits) {
        instruction.require_zero(descriptor.scale);
        instruction.require_zero(descriptor.offset);
    }
    const uint64_t elements = count_elements(instruction, descriptor.shape);
    instruction.charge(elements > 0, elements);
    const FormatSet formats =
        gives_bits ? FormatSet{VNPU_FORMAT_U32} : float_formats | FormatSet{VNPU_FORMAT_F64};
    const Operand out =
        view_operand(instruction, descriptor.out, formats, descriptor.shape, Access::write);
    if (!instruction.has_output()) {
        return;
    }

    const vnpu_tensor_view positions = positions_in(descriptor.shape);
    Loop loop(descriptor.shape, {&descriptor.out, &positions}, Loop::Order::row_major);
    loop.limit_tiles(random_tile_elements);
    const uint32_t format = gives_bits ? VNPU_FORMAT_U32 : VNPU_FORMAT_F32;
    std::byte* staging = instruction.scratch.allocate(loop.tile_size() * size_of(format));
    uint64_t block = descriptor.first / 4;
    Words drawn = draw(descriptor, block);
    loop.for_each_tile([&](const Loop::Tile& tile) {
        const Rows rows = out.target(tile.planes[0], format, staging);
        const Plane& place = tile.planes[1];
        for (int64_t y = 0; y < tile.rows; ++y) {
            auto* line = reinterpret_cast<uint32_t*>(rows.data + y * rows.stride);
            for (int64_t x = 0; x < tile.columns; ++x) {
                const uint64_t number = descriptor.first + (place.offset + y * place.row_stride +
                                                            x * place.column_stride);
                if (number / 4 != block) {
                    block = number / 4;
                    drawn = draw(descriptor, block);
                }
                line[x] = drawn[number % 4];
            }
        }
        out.commit(tile.planes[0], format, rows, staging);
    });
}

}  // namespace vnpu::datapath
