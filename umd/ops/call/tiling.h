// SPDX-License-Identifier: MIT
// Building the Tiling that walks a program over its work.
#pragma once

#include "ops/call/cuts.h"
#include "ops/call/plan.h"
#include "ops/kernels/programs.h"

namespace vnpu::ops {

// Sequential loops run inside one block, so they must be added before all parallel ones.
enum class Order : uint8_t { parallel, sequential };

class TilingBuilder {
public:
    struct Operand {
        vnpu_tensor_view& field;
        const View& view;
    };

    TilingBuilder(const void* program, Tiling& tiling);
    TilingBuilder(const TilingBuilder&) = delete;
    TilingBuilder& operator=(const TilingBuilder&) = delete;

    // Adds a loop, outside the earlier ones, that covers `extent` indices `step` at a time. The
    // calls below then name the fields of the program that follow it.
    TilingBuilder& loop(int64_t extent, int64_t step, Order order = Order::parallel);

    // Sets `field` to the number of indices in a tile.
    TilingBuilder& extent(uint32_t& field);

    TilingBuilder& advance(uint64_t& field, int64_t per_index);
    TilingBuilder& advance(int64_t& field, int64_t per_index);
    TilingBuilder& advance(uint32_t& field, int64_t per_index);
    TilingBuilder& advance(vnpu_tensor_vector& vector, int64_t elements_per_index = 1);
    TilingBuilder& advance_per_tile(uint64_t& field, int64_t bytes);

    // Move a plain or packed matrix along one of its axes.
    TilingBuilder& advance_batch(vnpu_tensor_matrix& matrix);
    TilingBuilder& advance_rows(vnpu_tensor_matrix& matrix);
    TilingBuilder& advance_columns(vnpu_tensor_matrix& matrix);

    // Fills in descriptors' shapes and operands, whose views have `shape`, and adds their loops.
    void cover(const Dims& shape, ShapeCut cut, std::initializer_list<vnpu_tensor_shape*> fields,
               std::initializer_list<Operand> operands, Order order = Order::parallel);

protected:
    int64_t blocks() const { return blocks_; }

private:
    TilingBuilder& add_patch(const void* field, Patch::Kind kind, int64_t value);

    const char* program_;
    Tiling& tiling_;
    unsigned patch_count_ = 0;
    int64_t blocks_ = 1;
    int64_t extent_ = 0;  // of the latest loop
    int64_t step_ = 0;
};

// A program and its tiling, as they are being built.
template <typename Program>
class Dispatch : private Tiled<Program>, public TilingBuilder {
public:
    using Tiled<Program>::program;

    Dispatch() : Tiled<Program>{}, TilingBuilder(&program, this->tiling) {
        if constexpr (requires { program.size; }) {
            program.size = sizeof(Program);
        }
    }

    void launch(Plan& plan, Kernel kernel, int64_t shared_size = 0) const {
        plan.launch<Tiled<Program>>(kernel, blocks(), *this, shared_size);
    }
};

// Describes the axes of `view` from `first_axis` on.
vnpu_tensor_view to_operand(const View& view, int first_axis = 0);

}  // namespace vnpu::ops
