// SPDX-License-Identifier: MIT
#include "datapath/simd/path.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {

const Kernels kernel_table = {
    .move = move,
    .widen = widen,
    .narrow = narrow,
    .interleave = interleave,
    .flip_signs = flip_signs,
    .sum_bytes = sum_bytes,
    .unpack_q4 = unpack_q4,
    .gemm = gemm,
    .epilogue = epilogue,
    .depthwise_f32 = depthwise_f32,
    .depthwise_i32 = depthwise_i32,
    .pool_max = pool_max,
    .pool_argmax = pool_argmax,
    .pool_sum = pool_sum,
    .winograd_in = winograd_in,
    .winograd_out = winograd_out,
    .elementwise = elementwise,
    .row = row,
    .add_bytes = add_bytes,
};

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
