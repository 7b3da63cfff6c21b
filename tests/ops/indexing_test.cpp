// SPDX-License-Identifier: MIT
#include <algorithm>
#include <map>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

Shape part(const Shape& shape, size_t first, size_t last) {
    return {shape.begin() + static_cast<int64_t>(first),
            shape.begin() + static_cast<int64_t>(last)};
}

Shape operator+(Shape head, const Shape& tail) {
    head.insert(head.end(), tail.begin(), tail.end());
    return head;
}

// Random indices into a table, and the table's element for each position of their selection.
struct Selection {
    Selection(Fixture& f, const Shape& table_shape, vnpu_index_mode index_mode, const Shape& extra)
        : table(table_shape), mode(index_mode), axis(f.between(0, std::ssize(table) - 1)) {
        Shape index_shape = extra;
        if (mode == VNPU_INDEX_ELEMENTS) {
            index_shape = table;
            for (size_t i = 0; i < table.size(); ++i) {
                index_shape[i] = i == axis ? element_count(extra) : f.between(1, table[i]);
            }
            shape = index_shape;
        } else {
            replaced = mode == VNPU_INDEX_ND ? f.between(1, std::ssize(table) - axis) : 1;
            shape = part(table, 0, axis) + extra + part(table, axis + replaced, table.size());
        }
        if (mode == VNPU_INDEX_ND) {
            index_shape = part(table, 0, axis) + extra + Shape{replaced};
        }
        indices =
            f.tensor(f.pick({VNPU_TYPE_I32, VNPU_TYPE_I64}), index_shape, [&](const Shape& i) {
                const int64_t extent = table[axis + (mode == VNPU_INDEX_ND ? i.back() : 0)];
                return f.between(-extent, extent - 1);
            });
    }

    Shape source(Shape position) const {
        const auto index = [&](const Shape& at, size_t table_axis) {
            return (static_cast<int64_t>(indices->at(at)) + table[table_axis]) % table[table_axis];
        };
        if (mode == VNPU_INDEX_ELEMENTS) {
            position[axis] = index(position, axis);
            return position;
        }
        const size_t end = shape.size() - (table.size() - axis - replaced);
        const Shape head = part(position, 0, end);
        Shape result = part(position, 0, axis);
        for (int64_t i = 0; i < replaced; ++i) {
            result.push_back(index(mode == VNPU_INDEX_ND ? head + Shape{i} : head, axis + i));
        }
        return result + part(position, end, position.size());
    }

    Shape table;
    vnpu_index_mode mode;
    uint32_t axis;
    int64_t replaced = 1;
    Shape shape;
    const Tensor* indices;
};

void check_gather(Fixture& f, const Selection& selection) {
    const Tensor* table = f.input(f.any_type(), selection.table, -90, 90);
    const Tensor* out = f.output(table->type, selection.shape);
    const vnpu_gather_desc desc{sizeof(desc), selection.mode,    out,
                                table,        selection.indices, selection.axis};
    check(vnpu_op_gather(f.stream(), &desc, nullptr));
    f.expect(out, [&](const Shape& i) { return table->at(selection.source(i)); });
}

void check_scatter(Fixture& f, const Selection& selection, uint32_t combine) {
    const vnpu_data_type type = f.pick({VNPU_TYPE_F32, VNPU_TYPE_I64});
    const Tensor* table = f.input(type, selection.table, -90, 90);
    const Tensor* updates = f.input(type, selection.shape, -90, 90);
    std::map<Shape, double> expected;
    for_each_index(selection.table, [&](const Shape& i) { expected[i] = table->at(i); });
    for_each_index(selection.shape, [&](const Shape& i) {
        double& element = expected[selection.source(i)];
        element = combine == VNPU_FN_ADD   ? static_cast<float>(element + updates->at(i))
                  : combine == VNPU_FN_MAX ? std::max(element, updates->at(i))
                                           : updates->at(i);
    });

    const vnpu_scatter_desc desc{sizeof(desc),      selection.mode, table,  updates,
                                 selection.indices, selection.axis, combine};
    check(vnpu_op_scatter(f.stream(), &desc, nullptr));
    f.expect(table, [&](const Shape& i) { return expected[i]; });
}

Selection any_selection(Fixture& f) {
    const Shape table = f.any_shape(1, 4, 100), extra = f.any_shape(0, 2, 8);
    return {f, table, static_cast<vnpu_index_mode>(f.between(0, VNPU_INDEX_ND)), extra};
}

TEST_CASE("gather selects slices, elements and tuples") {
    for_seeds(90, [](Fixture& f) { check_gather(f, any_selection(f)); });
}

TEST_CASE("scatter applies repeated indices in order") {
    for_seeds(60, [](Fixture& f) {
        const Selection selection = any_selection(f);
        check_scatter(f, selection, f.pick<uint32_t>({0, VNPU_FN_ADD, VNPU_FN_MAX}));
    });
}

TEST_CASE("indexed work is shared between tiles", "[tiled]") {
    for_seeds(3, [](Fixture& f) {
        check_gather(f, {f, {20, 15}, VNPU_INDEX_ND, {2100}});
        check_scatter(f, {f, {20, 15}, VNPU_INDEX_SLICES, {300}}, VNPU_FN_ADD);
    });
}

TEST_CASE("indexed work may exceed one instruction's limit", "[large]") {
    for_seeds(2, [](Fixture& f) {
        check_gather(f, {f, {90, 70}, VNPU_INDEX_SLICES, {40'000}});
        check_scatter(f, {f, {50}, VNPU_INDEX_ELEMENTS, {400'000}},
                      f.pick<uint32_t>({0, VNPU_FN_ADD}));
    });
}

TEST_CASE("an index out of range faults its context, and the message gives it") {
    for (const vnpu_index_mode mode : {VNPU_INDEX_SLICES, VNPU_INDEX_ND}) {
        const Context context(Device::at(0));
        const Stream stream(context);
        const Buffer<int64_t> memory(context, 1024, VNPU_MEMORY_UNIFIED);
        const auto view = [&](size_t offset, const Shape& shape) {
            vnpu_tensor tensor;
            check(vnpu_tensor_init(&tensor, &memory[offset], VNPU_TYPE_I64, shape.size(),
                                   shape.data()));
            return tensor;
        };
        // As a tuple, (0, 37) would still lie inside the table.
        memory[1] = 37;
        const vnpu_tensor indices = view(0, {2}), table = view(100, {20, 20});
        const vnpu_tensor out = view(600, mode == VNPU_INDEX_ND ? Shape{} : Shape{2, 20});
        const vnpu_gather_desc desc{sizeof(desc), mode, &out, &table, &indices};
        // The fault can come in time to fail the call's own later launches.
        const vnpu_status queued = vnpu_op_gather(stream, &desc, nullptr);
        CHECK((queued == VNPU_SUCCESS || queued == VNPU_ERROR_FAULT));
        const vnpu_status status = vnpu_stream_synchronize(stream);
        expect_refusal(status, VNPU_ERROR_FAULT, "out of range");
        expect_refusal(status, VNPU_ERROR_FAULT, "37");
    }
}

}  // namespace
}  // namespace vnpu::ops_test
