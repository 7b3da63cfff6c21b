// SPDX-License-Identifier: MIT
// RANDOM.
#include "qemu-device/datapath/case.h"
#include "qemu-device/datapath/random_reference.h"

namespace vnpu::datapath::test {

Case random_case(uint64_t seed) {
    Case test(seed);
    const auto any_word = [&] {
        const auto small = static_cast<uint64_t>(test.integer(-9, 9));
        return test.chance(40) ? small : small + wrap(test.real(0, 0x1p63L)) * 2;
    };
    vnpu_tensor_random fields = {
        .distribution = test.pick({VNPU_RANDOM_BITS, VNPU_RANDOM_UNIFORM, VNPU_RANDOM_NORMAL}),
        .seed = any_word(),
        .stream = any_word(),
        .first = any_word()};
    uint32_t format = VNPU_FORMAT_U32;
    if (fields.distribution != VNPU_RANDOM_BITS) {
        format = test.pick({VNPU_FORMAT_F32, VNPU_FORMAT_F16, VNPU_FORMAT_BF16, VNPU_FORMAT_F64});
        fields.scale = static_cast<float>(test.real(0, 3));
        fields.offset = static_cast<float>(test.real(-2, 2));
    }
    const Index extents = test.any_extents(VNPU_TENSOR_MAX_RANK, test.chance(90) ? 500 : 9000);
    const Tensor out = test.tensor(format, extents, Layout::scattered);
    uint64_t position = 0;
    for_each_index(extents, [&](const Index& index) {
        const Number value = random_element(fields, position++);
        test.expect(out.at(index), format, value,
                    is_float(format) ? spacing(value, VNPU_FORMAT_F32) + 1e-14L : 0);
    });
    fields.shape = shape_of(extents);
    fields.out = out.view();
    test.describe(VNPU_TENSOR_RANDOM, fields);
    return test;
}

}  // namespace vnpu::datapath::test
