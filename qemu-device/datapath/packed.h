// SPDX-License-Identifier: MIT
// Packed matrices: reaching their panels, and making panels from plain elements.
#pragma once

#include "datapath/operand.h"

namespace vnpu::datapath {

constexpr int64_t panel_columns = VNPU_PANEL_COLUMNS;
constexpr int64_t step_size = panel_columns * 4;

Product product_of(uint32_t packed_format);

// Rows of k in one step of the product.
int64_t step_length(Product product);

// The bytes of a batch of packed k x n matrices.
class PackedOperand : public Operand {
public:
    PackedOperand(Instruction& instruction, const vnpu_tensor_matrix& matrix,
                  const MatrixShape& shape, Access access);

    // first_row is a place where the panel can be cut.
    Plane stretch(int64_t batch, int64_t panel, int64_t first_row, int64_t rows) const;

private:
    const vnpu_tensor_matrix& matrix_;
};

// Loads a plane as `rows` rows of panel_columns elements, with zeros around it.
void load_padded(std::byte* to, int64_t rows, uint32_t format, const Operand& in,
                 const Plane& plane);

// Packs a plane of at most panel_columns columns into `panel`, in any format but Q4.
void pack_stretch(const Kernels& kernels, std::byte* panel, uint32_t format, const Operand& in,
                  const Plane& plane);

}  // namespace vnpu::datapath
