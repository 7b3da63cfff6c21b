// SPDX-License-Identifier: MIT
// COPY, FILL, GATHER and SCATTER.
#include <bit>
#include <map>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

struct Indexed {
    Index extents;
    Tensor dense;
    Tensor table;  // with the indexed axis first
    Tensor index;
    int64_t limit;

    Index selected(Case& test, Index position) const {
        const auto value = static_cast<int64_t>(test.get(index, position));
        position.insert(position.begin(), value < 0 ? value + limit : value);
        return position;
    }

    vnpu_tensor_indexed descriptor(uint32_t combine) const {
        Tensor rest = table;
        rest.strides.erase(rest.strides.begin());
        return {.combine = combine,
                .shape = shape_of(extents),
                .dense = dense.view(),
                .table = rest.view(),
                .index = index.view(),
                .index_stride = table.strides[0],
                .index_limit = static_cast<uint64_t>(limit)};
    }
};

Indexed make_indexed(Case& test, Layout dense_layout) {
    Indexed made = {test.any_extents(4, test.chance(90) ? 500 : 9000)};
    const uint32_t format = test.any_format();
    made.limit = test.integer(1, 9);
    made.dense = test.tensor(format, made.extents, dense_layout, test.any_values(format));
    Index table_extents = made.extents;
    table_extents.insert(table_extents.begin(), made.limit);
    made.table = test.tensor(format, table_extents, Layout::broadcast, test.any_values(format));
    made.index =
        test.tensor(test.pick({VNPU_FORMAT_I32, VNPU_FORMAT_I64}), made.extents, Layout::broadcast,
                    [&] { return test.integer(-made.limit, made.limit - 1); });
    if (!made.extents.empty() && test.chance(40)) {
        made.index.strides.back() = 0;
    }
    return made;
}

Number combine_elements(uint32_t function, Number old_value, Number update, uint32_t format) {
    if (function == 0) {
        return update;
    }
    if (!is_float(format) && (function == VNPU_FN_ADD || function == VNPU_FN_MUL)) {
        const uint64_t a = wrap(old_value);
        return convert(function == VNPU_FN_ADD ? a + wrap(update) : a * wrap(update), false,
                       format);
    }
    if (format == VNPU_FORMAT_F64 && (function == VNPU_FN_ADD || function == VNPU_FN_MUL)) {
        // Rounding to long double first would now and then round twice.
        const auto a = static_cast<double>(old_value);
        const auto b = static_cast<double>(update);
        return function == VNPU_FN_ADD ? a + b : a * b;
    }
    const Number exact = apply(function, old_value, update, 0, 0, 0);
    const bool in_f32 = is_float(format) && format != VNPU_FORMAT_F64;
    return convert(in_f32 ? convert(exact, true, VNPU_FORMAT_F32) : exact, is_float(format),
                   format);
}

}  // namespace

Case copy_case(uint64_t seed) {
    Case test(seed);
    // The first seeds go through every pair of formats.
    constexpr uint64_t formats = std::bit_width(vnpu_element_types_in(2)) - 1;
    const bool by_number = seed < formats * formats;
    const uint32_t from = by_number ? 1 + seed % formats : test.any_format();
    const uint32_t to =
        by_number ? 1 + seed / formats : (test.chance(60) ? from : test.any_format());
    const Index extents =
        by_number ? Index{3, 300}
                  : test.any_extents(VNPU_TENSOR_MAX_RANK, test.chance(90) ? 3000 : 40000);
    const Tensor in = test.tensor(from, extents, Layout::broadcast, test.any_values(from));
    const Tensor out = test.tensor(to, extents, Layout::scattered);
    for_each_index(extents, [&](const Index& index) {
        test.expect(out.at(index), to, convert(test.get(in, index), is_float(from), to));
    });
    test.describe(VNPU_TENSOR_COPY,
                  vnpu_tensor_copy{.shape = shape_of(extents), .out = out.view(), .in = in.view()});
    return test;
}

Case fill_case(uint64_t seed) {
    Case test(seed);
    const Index extents = test.any_extents(VNPU_TENSOR_MAX_RANK, 3000);
    const Tensor out = test.tensor(test.any_format(), extents, Layout::scattered);
    vnpu_tensor_fill fill = {.shape = shape_of(extents), .out = out.view()};
    auto* element = reinterpret_cast<std::byte*>(&fill.value);
    encode(element, out.format, test.any_values(out.format)());
    for_each_index(extents, [&](const Index& index) {
        test.expect(out.at(index), out.format, decode(element, out.format));
    });
    test.describe(VNPU_TENSOR_FILL, fill);
    return test;
}

Case gather_case(uint64_t seed) {
    Case test(seed);
    const Indexed made = make_indexed(test, Layout::scattered);
    for_each_index(made.extents, [&](const Index& position) {
        test.expect(made.dense.at(position), made.dense.format,
                    test.get(made.table, made.selected(test, position)));
    });
    test.describe(VNPU_TENSOR_GATHER, made.descriptor(0));
    return test;
}

Case scatter_case(uint64_t seed) {
    Case test(seed);
    const Indexed made = make_indexed(test, Layout::broadcast);
    const uint32_t combine = test.pick({0, 0, VNPU_FN_ADD, VNPU_FN_MUL, VNPU_FN_MIN, VNPU_FN_MAX});
    std::map<uint64_t, Number> updated;
    for_each_index(made.extents, [&](const Index& position) {
        const Index target = made.selected(test, position);
        Number& value =
            updated.try_emplace(made.table.at(target), test.get(made.table, target)).first->second;
        value = combine_elements(combine, value, test.get(made.dense, position), made.table.format);
    });
    for (const auto& [address, value] : updated) {
        test.expect(address, made.table.format, value);
    }
    test.describe(VNPU_TENSOR_SCATTER, made.descriptor(combine));
    return test;
}

}  // namespace vnpu::datapath::test
