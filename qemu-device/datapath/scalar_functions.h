// SPDX-License-Identifier: MIT
// Elementwise and row functions one element at a time: all of them in F64 and in integers, and in
// F32 those that have no vector form.
#pragma once

#include "datapath/formats.h"
#include "datapath/simd/kernels.h"

namespace vnpu::datapath {

Forms function_forms(uint32_t function);
Forms row_function_forms(uint32_t function);

// `format` is that of the arithmetic, and of all the block's operands.
void scalar_elementwise(const ElementwiseBlock& block, uint32_t format);

// Likewise, except that ARGMAX and ARGMIN give I64.
void scalar_row(const RowBlock& block, uint32_t format);

// POW of an integer and an F64, to an integer. `format` is I64 or U64, for both integers.
void power_of_integers(const ElementwiseBlock& block, uint32_t format);

}  // namespace vnpu::datapath
