// SPDX-License-Identifier: MIT
// GATHER and SCATTER. A first pass copies and checks every index, and translates what it selects.
#include <cstring>
#include <optional>

#include "datapath/loop.h"
#include "datapath/scalar_functions.h"

namespace vnpu::datapath {
namespace {

constexpr int64_t indexed_tile_elements = 4096;
constexpr int64_t nowhere = INT64_MIN;  // the distance into the table of a bad index

enum Slot : uint8_t { dense_slot, table_slot, index_slot };

uint64_t charge(Instruction& instruction, const vnpu_tensor_indexed& descriptor) {
    const uint64_t elements = count_elements(instruction, descriptor.shape);
    instruction.charge(elements > 0, descriptor.combine != 0 ? elements : 0);
    return elements;
}

Operand table_operand(Instruction& instruction, const vnpu_tensor_indexed& descriptor,
                      Access access) {
    const vnpu_tensor_view& view = descriptor.table;
    instruction.require(view.format == descriptor.dense.format, view.format);
    instruction.require_zero(view.reserved);
    instruction.require(descriptor.index_limit <= INT64_MAX, descriptor.index_limit);
    Axis axes[VNPU_TENSOR_MAX_RANK + 1] = {{descriptor.index_limit, descriptor.index_stride}};
    for (uint32_t axis = 0; axis < descriptor.shape.rank; ++axis) {
        axes[axis + 1] = {descriptor.shape.extent[axis], view.stride[axis]};
    }
    return {instruction, view.address,        view.format, {axes, descriptor.shape.rank + 1},
            access,      Coverage::on_request};
}

// The parts of the table that the indices select. Each run is what one index selects in one row.
class Selection {
public:
    Selection(Instruction& instruction, const vnpu_tensor_indexed& descriptor, Access table_access)
        : elements_(charge(instruction, descriptor)),
          dense_(view_operand(instruction, descriptor.dense,
                              descriptor.combine == 0 ? plain_formats : computed_formats,
                              descriptor.shape,
                              table_access == Access::read ? Access::write : Access::read)),
          table_(table_operand(instruction, descriptor, table_access)) {
        const Operand index =
            view_operand(instruction, descriptor.index, {VNPU_FORMAT_I32, VNPU_FORMAT_I64},
                         descriptor.shape, Access::read);
        if (!instruction.has_output()) {
            return;
        }
        instruction.result.bytes += elements_ * size_of(table_.format());
        loop_ = Loop(descriptor.shape, {&descriptor.dense, &descriptor.table, &descriptor.index},
                     Loop::Order::row_major);
        loop_->limit_tiles(indexed_tile_elements);
        by_rows_ = loop_->column_stride(index_slot) == 0;
        read_indices(instruction, descriptor, index);
    }

    const Operand& dense() const { return dense_; }
    const Operand& table() const { return table_; }
    const Loop& loop() const { return *loop_; }  // if the instruction has output

    // Calls visit(run in the table, its row, its first column), for tiles taken in order. A bad
    // index has no run.
    template <typename Visit>
    void for_each_run(const Loop::Tile& tile, const Visit& visit) {
        const Plane& plane = tile.planes[table_slot];
        const int64_t length = by_rows_ ? tile.columns : 1;
        for (int64_t row = 0; row < tile.rows; ++row) {
            for (int64_t column = 0; column < tile.columns; column += length) {
                const int64_t offset =
                    plane.offset + row * plane.row_stride + column * plane.column_stride;
                if (const int64_t distance = *next_++; distance != nowhere) {
                    visit(Plane{offset + distance, 1, length, 0, plane.column_stride}, row, column);
                }
            }
        }
    }

private:
    void read_indices(Instruction& instruction, const vnpu_tensor_indexed& descriptor,
                      const Operand& index) {
        int64_t runs = 0;
        loop_->for_each_tile(
            [&](const Loop::Tile& tile) { runs += tile.rows * (by_rows_ ? 1 : tile.columns); });
        auto* offsets = instruction.scratch.allocate<int64_t>(runs);
        const auto limit = static_cast<int64_t>(descriptor.index_limit);
        next_ = offsets;
        loop_->for_each_tile([&](const Loop::Tile& tile) {
            Plane plane = tile.planes[index_slot];
            plane.columns = by_rows_ ? 1 : tile.columns;
            index.load(plane, {Rows{reinterpret_cast<std::byte*>(next_), plane.columns * 8},
                               VNPU_FORMAT_I64});
            for (int64_t& value : std::span(next_, plane.rows * plane.columns)) {
                if (value < -limit || value >= limit) {
                    instruction.meet_bad_index(value);
                    value = nowhere;
                } else {
                    value = (value < 0 ? value + limit : value) * descriptor.index_stride;
                }
            }
            for_each_run(tile, [&](const Plane& run, int64_t, int64_t) { table_.cover(run); });
        });
        next_ = offsets;
    }

    uint64_t elements_;
    bool by_rows_ = false;
    int64_t* next_ = nullptr;  // the next run's distance into the table
    Operand dense_;
    Operand table_;
    std::optional<Loop> loop_;
};

}  // namespace

void gather(Instruction& instruction, const vnpu_tensor_indexed& descriptor) {
    instruction.require_zero(descriptor.combine);
    Selection selection(instruction, descriptor, Access::read);
    if (!instruction.has_output()) {
        return;
    }
    const uint32_t format = selection.dense().format();
    std::byte* staging = instruction.scratch.allocate(indexed_tile_elements * size_of(format));
    selection.loop().for_each_tile([&](const Loop::Tile& tile) {
        const Rows rows = selection.dense().target(tile.planes[dense_slot], format, staging);
        const HostPlane out(rows, format);
        for (int64_t row = 0; instruction.met_bad_data() && row < tile.rows; ++row) {
            std::memset(out.from(row, 0).data, 0, tile.columns * size_of(format));
        }
        selection.for_each_run(tile, [&](const Plane& run, int64_t row, int64_t column) {
            selection.table().load(run, out.from(row, column));
        });
        selection.dense().commit(tile.planes[dense_slot], format, rows, staging);
    });
}

void scatter(Instruction& instruction, const vnpu_tensor_indexed& descriptor) {
    const uint32_t combine = descriptor.combine;
    instruction.require(combine == 0 || combine == VNPU_FN_ADD || combine == VNPU_FN_MUL ||
                            combine == VNPU_FN_MIN || combine == VNPU_FN_MAX,
                        descriptor.combine);
    Selection selection(instruction, descriptor, Access::write);
    if (!instruction.has_output()) {
        return;
    }
    const Operand& table = selection.table();
    const uint32_t format =
        combine == 0 ? table.format() : arithmetic_format(Forms::both, {table.format()});
    std::byte* staging = instruction.scratch.allocate(indexed_tile_elements * size_of(format));
    std::byte* combined = instruction.scratch.allocate(indexed_tile_elements * size_of(format));

    const auto update = [&](const Plane& run, const HostPlane& values) {
        const Rows rows = table.read(run, format, combined);
        scalar_elementwise({combine, 0, 0, 1, run.columns, rows, {rows, {values.data, 0}}}, format);
        table.commit(run, format, rows, combined);
    };
    selection.loop().for_each_tile([&](const Loop::Tile& tile) {
        const HostPlane in(selection.dense().read(tile.planes[dense_slot], format, staging),
                           format);
        selection.for_each_run(tile, [&](const Plane& run, int64_t row, int64_t column) {
            if (combine == 0) {
                table.store(run, in.from(row, column));
            } else if (run.column_stride != 0) {
                update(run, in.from(row, column));
            } else {
                // The whole run lands on one element, and each update must see the one before.
                for (int64_t i = 0; i < run.columns; ++i) {
                    update({run.offset, 1, 1, 0, 0}, in.from(row, column + i));
                }
            }
        });
    });
}

}  // namespace vnpu::datapath
