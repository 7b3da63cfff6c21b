// SPDX-License-Identifier: MIT
// MATMUL.
#include "datapath/gemm.h"
#include "datapath/weights.h"

namespace vnpu::datapath {
namespace {

class MatrixRows final : public RowSource {
public:
    MatrixRows(Instruction& instruction, const vnpu_tensor_matmul& descriptor)
        : k_(descriptor.k),
          a_(instruction, descriptor.a, left_formats(descriptor.b),
             {descriptor.batch, descriptor.m, descriptor.k}, Access::read) {}

    void fetch(RowTable& table, int64_t batch, int64_t first_row, int64_t rows) override {
        table.set(0, 0, a_, a_.plane(batch, first_row, 0, rows, k_));
    }

private:
    int64_t k_;
    MatrixOperand a_;
};

}  // namespace

void matmul(Instruction& instruction, const vnpu_tensor_matmul& descriptor) {
    instruction.require_zero(descriptor.reserved);
    const MatrixShape shape = {descriptor.batch, descriptor.m, descriptor.n};
    instruction.charge(shape.batch > 0 && shape.rows > 0 && shape.columns > 0,
                       uint64_t{2} * shape.batch * shape.rows * shape.columns * descriptor.k);
    MatrixRows rows(instruction, descriptor);
    gemm(instruction,
         {.shape = shape,
          .a = {descriptor.a.format, 1, descriptor.k, descriptor.a.column_stride},
          .out = descriptor.out,
          .b = descriptor.b,
          .a_zero_point = descriptor.a_zero_point,
          .b_zero_point = descriptor.b_zero_point,
          .epilogue = descriptor.epilogue,
          .is_convolution = false},
         rows);
}

}  // namespace vnpu::datapath
