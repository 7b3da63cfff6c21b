// SPDX-License-Identifier: MIT
// Winograd's input and output transforms at the points 0, 1, -1, 2 and -2, a channel in each lane.
#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

VNPU_INLINE F32 add_multiple(F32 sum, float factor, F32 value) {
    return multiply_add(splat(factor), value, sum);
}

// One-dimensional transforms, told apart by their sizes: two for input, then two for output.
VNPU_INLINE void transform(F32 (&out)[4], const F32 (&in)[4]) {
    out[0] = in[0] - in[2];
    out[1] = in[1] + in[2];
    out[2] = in[2] - in[1];
    out[3] = in[1] - in[3];
}

VNPU_INLINE void transform(F32 (&out)[6], const F32 (&in)[6]) {
    const F32 even_at_one = add_multiple(in[4], -4, in[2]);
    const F32 odd_at_one = add_multiple(in[3], -4, in[1]);
    const F32 even_at_two = in[4] - in[2];
    const F32 odd_at_two = in[3] - in[1];
    out[0] = add_multiple(even_at_two, 4, in[0] - in[2]);
    out[1] = even_at_one + odd_at_one;
    out[2] = even_at_one - odd_at_one;
    out[3] = add_multiple(even_at_two, 2, odd_at_two);
    out[4] = add_multiple(even_at_two, -2, odd_at_two);
    out[5] = add_multiple(in[5] - in[3], -4, odd_at_two);
}

VNPU_INLINE void transform(F32 (&out)[2], const F32 (&in)[4]) {
    out[0] = in[0] + in[1] + in[2];
    out[1] = in[1] - in[2] - in[3];
}

VNPU_INLINE void transform(F32 (&out)[4], const F32 (&in)[6]) {
    const F32 even_at_one = in[1] + in[2];
    const F32 odd_at_one = in[1] - in[2];
    const F32 even_at_two = in[3] + in[4];
    const F32 odd_at_two = in[3] - in[4];
    out[0] = in[0] + even_at_one + even_at_two;
    out[1] = add_multiple(odd_at_one, 2, odd_at_two);
    out[2] = add_multiple(even_at_one, 4, even_at_two);
    out[3] = add_multiple(odd_at_one, 8, odd_at_two) + in[5];
}

// Of an output transform, returns the number of the first patch with a result that is not finite.
template <int out_side, int in_side>
int64_t transform_patches(const WinogradBlock& block) {
    int64_t finite = block.patches;
    for (int64_t patch = 0; patch < block.patches; ++patch) {
        const std::byte* from[in_side * in_side];
        std::byte* to[out_side * out_side];
        for (int i = 0; i < in_side * in_side; ++i) {
            from[i] = block.in[i].data + patch * block.in[i].stride;
        }
        for (int i = 0; i < out_side * out_side; ++i) {
            to[i] = block.out[i].data + patch * block.out[i].stride;
        }

        F32 nan_unless_finite{};
        const auto transform_vector = [&](int64_t channel, int64_t count)
            __attribute__((always_inline)) {
            F32 halfway[in_side][out_side];
            VNPU_UNROLLED
            for (int i = 0; i < in_side; ++i) {
                F32 row[in_side];
                VNPU_UNROLLED
                for (int j = 0; j < in_side; ++j) {
                    row[j] = load(from[i * in_side + j] + channel * 4, count);
                }
                transform(halfway[i], row);
            }
            VNPU_UNROLLED
            for (int j = 0; j < out_side; ++j) {
                F32 column[in_side];
                F32 results[out_side];
                VNPU_UNROLLED
                for (int i = 0; i < in_side; ++i) {
                    column[i] = halfway[i][j];
                }
                transform(results, column);
                VNPU_UNROLLED
                for (int i = 0; i < out_side; ++i) {
                    store(to[i * out_side + j] + channel * 4, results[i], count);
                    if constexpr (out_side < in_side) {
                        nan_unless_finite = multiply_add(results[i], F32{}, nan_unless_finite);
                    }
                }
            }
        };
        for_each_vector(block.channels, transform_vector);
        if (patch < finite && any_lane(is_nan(nan_unless_finite))) {
            finite = patch;
        }
    }
    return finite;
}

}  // namespace

void winograd_in(const WinogradBlock& block) {
    (block.tile == 2 ? transform_patches<4, 4> : transform_patches<6, 6>)(block);
}

int64_t winograd_out(const WinogradBlock& block) {
    return (block.tile == 2 ? transform_patches<2, 4> : transform_patches<4, 6>)(block);
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
