// SPDX-License-Identifier: MIT
// The functions of the path being compiled, which kernels.h describes.
#pragma once

#include "datapath/simd/kernels.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {

void move(const Strided& out, const Strided& in, int64_t rows, int64_t columns,
          int64_t element_size);
void widen(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t in_format);
void narrow(Rows out, Rows in, int64_t rows, int64_t columns, uint32_t out_format);
void interleave(std::byte* panel, const std::byte* rows, int64_t steps, Product product);
void flip_signs(std::byte* data, int64_t size);
uint32_t sum_bytes(const std::byte* data, int64_t size);
void multiply_widened(const GemmBlock& block, Product product);
void unpack_q4(std::byte* f32_panel, const std::byte* blocks, int64_t k, int64_t block_size);
void multiply_q4_row(const GemmBlock& block, std::byte* sums);
void gemm(const GemmBlock& block, Product product);
void epilogue(const EpilogueBlock& block, Rows sums, int64_t first_row, int64_t rows,
              int64_t columns);
void depthwise_f32(const WindowBlock& block);
void depthwise_i32(const WindowBlock& block, int32_t in_zero_point);
void pool_max(const WindowBlock& block);
void pool_argmax(const WindowBlock& block);
void pool_sum(const WindowBlock& block, float divisor);
void winograd_in(const WinogradBlock& block);
int64_t winograd_out(const WinogradBlock& block);
bool elementwise(const ElementwiseBlock& block);
bool row(const RowBlock& block);
void add_bytes(const ByteSumBlock& block);

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
