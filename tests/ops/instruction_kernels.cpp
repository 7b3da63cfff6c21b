// SPDX-License-Identifier: MIT
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

using Float8 = StoredFloat<VNPU_FORMAT_F8E4M3FN>;

VNPU_KERNEL(discover, bool* found) {
    found[0] = has_instruction(VNPU_TENSOR_COPY) && has_format(VNPU_FORMAT_F32);
    found[1] = has_instruction(VNPU_TENSOR_RANDOM);
    found[2] = has_format(VNPU_FORMAT_F8E4M3FN);
}

// Each block draws its own `count` elements of one sequence.
VNPU_KERNEL(draw, void* out, uint32_t count, vnpu_tensor_random fields) {
    const uint64_t start = uint64_t{block_index().x} * count;
    const bool gives_bits = fields.distribution == VNPU_RANDOM_BITS;
    issue<VNPU_TENSOR_RANDOM>({
        .size = sizeof(fields),
        .distribution = fields.distribution,
        .seed = fields.seed,
        .stream = fields.stream,
        .first = fields.first + start,
        .scale = fields.scale,
        .offset = fields.offset,
        .shape = {1, 0, {count}},
        .out =
            {address_of(out) + 4 * start, gives_bits ? VNPU_FORMAT_U32 : VNPU_FORMAT_F32, 0, {1}},
    });
}

VNPU_KERNEL(round_to_float8, float* values) {
    Float8 narrow[4];
    copy(TileView(narrow), TileView(values, 1, 4));
    for (int i = 0; i < 4; ++i) {
        values[i] = static_cast<float>(narrow[i]);
    }
}
