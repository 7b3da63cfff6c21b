// SPDX-License-Identifier: MIT
// Bad data goes to the caller's record, and the context lives on.
#include <algorithm>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

class Record {
public:
    explicit Record(Fixture& f) : error_(new(f.memory(sizeof(*error_))) vnpu_data_error{}) {}

    vnpu_op_call* call(uint64_t tag) {
        call_ = {.struct_size = sizeof(call_), .data_error = error_, .data_error_tag = tag};
        return &call_;
    }

    void expect(const vnpu_data_error& expected) const {
        check(vnpu_stream_synchronize(Fixture::stream()));
        CHECK(error_->kind == expected.kind);
        CHECK(error_->tag == expected.tag);
        CHECK(error_->value == expected.value);
        CHECK(error_->minimum == expected.minimum);
        CHECK(error_->maximum == expected.maximum);
    }

private:
    vnpu_data_error* error_;
    vnpu_op_call call_{};
};

// Many indices into the 20 columns of a table with one row. From `first_bad` on, most are bad.
struct Lookup {
    static constexpr int64_t count = 6000;

    Lookup(Fixture& f, vnpu_index_mode mode, int64_t first_bad)
        : shape(mode == VNPU_INDEX_ND ? Shape{count} : Shape{1, count}),
          axis(mode == VNPU_INDEX_ND ? 0 : 1) {
        for (int64_t i = 0; i < count; ++i) {
            const int64_t bad = f.chance(2) ? 20 + i : -21 - i;
            columns.push_back(i < first_bad || (i > first_bad && i % 7 == 0) ? i % 10 : bad);
        }
        const auto type = f.pick({VNPU_TYPE_I32, VNPU_TYPE_I64});
        indices = mode == VNPU_INDEX_ND
                      ? f.tensor(type, {count, 2},
                                 [&](const Shape& i) { return i[1] == 0 ? 0 : columns[i[0]]; })
                      : f.tensor(type, mode == VNPU_INDEX_SLICES ? Shape{count} : shape,
                                 [&](const Shape& i) { return columns[i.back()]; });
    }

    bool is_good(int64_t i) const { return columns[i] >= 0 && columns[i] < 20; }

    Shape shape;
    uint32_t axis;
    Shape columns;
    const Tensor* indices;
};

constexpr vnpu_index_mode modes[] = {VNPU_INDEX_SLICES, VNPU_INDEX_ELEMENTS, VNPU_INDEX_ND};

TEST_CASE("a gather reports its first bad index, and gives zeros for all of them", "[tiled]") {
    for (const vnpu_index_mode mode : modes) {
        Fixture f(mode);
        Record record(f);
        const Lookup lookup(f, mode, 2040);
        const Tensor* table = f.input(VNPU_TYPE_F32, {1, 20}, 1, 2);
        const Tensor* out = f.output(VNPU_TYPE_F32, lookup.shape);
        const vnpu_gather_desc desc{sizeof(desc), mode, out, table, lookup.indices, lookup.axis};
        check(vnpu_op_gather(f.stream(), &desc, record.call(77)));
        record.expect({VNPU_DATA_ERROR_INDEX, 0, 77, lookup.columns[2040], -20, 19});
        f.expect(out, [&](const Shape& i) {
            return lookup.is_good(i.back()) ? table->at({0, lookup.columns[i.back()]}) : 0;
        });
    }
}

TEST_CASE("a scatter reports its first bad index, and makes only the good updates", "[tiled]") {
    for (const vnpu_index_mode mode : modes) {
        Fixture f(mode);
        Record record(f);
        const Lookup lookup(f, mode, 3000);
        const Tensor* table = f.input(VNPU_TYPE_I32, {1, 20}, 0, 0);
        const Tensor* one = f.input(VNPU_TYPE_I32, {}, 1, 1);
        const vnpu_scatter_desc desc{sizeof(desc),   mode,        table,      one,
                                     lookup.indices, lookup.axis, VNPU_FN_ADD};
        check(vnpu_op_scatter(f.stream(), &desc, record.call(5)));
        record.expect({VNPU_DATA_ERROR_INDEX, 0, 5, lookup.columns[3000], -20, 19});
        f.expect(table, [&](const Shape& i) { return std::ranges::count(lookup.columns, i[1]); });
    }
}

TEST_CASE("every index into an empty table is reported") {
    for (const vnpu_index_mode mode : {VNPU_INDEX_SLICES, VNPU_INDEX_ND}) {
        Fixture f(0);
        Record record(f);
        const Tensor* out = f.output(VNPU_TYPE_F32, mode == VNPU_INDEX_ND ? Shape{} : Shape{2, 3});
        const vnpu_gather_desc desc{sizeof(desc), mode, out, f.input(VNPU_TYPE_F32, {0, 3}),
                                    f.input(VNPU_TYPE_I64, {2}, 0, 0)};
        check(vnpu_op_gather(f.stream(), &desc, record.call(1)));
        record.expect({VNPU_DATA_ERROR_INDEX, 0, 1, 0, 0, -1});
        f.expect(out, [](const Shape&) { return 0; });
    }
}

TEST_CASE("the record keeps the first call that met bad data") {
    for (const uint32_t function : {VNPU_FN_DIV, VNPU_FN_MOD, VNPU_FN_FMOD}) {
        Fixture f(function);
        Record record(f);
        const auto divide = [&](vnpu_data_type type, double divisor, uint64_t tag) {
            const vnpu_elementwise_desc desc{sizeof(desc), function, f.output(type, {9}),
                                             f.input(type, {9}),
                                             f.input(type, {}, divisor, divisor)};
            check(vnpu_op_elementwise(f.stream(), &desc, record.call(tag)));
        };
        divide(VNPU_TYPE_I32, 2, 1);
        divide(VNPU_TYPE_F32, 0, 2);
        record.expect({});
        divide(VNPU_TYPE_U8, 0, 3);
        divide(VNPU_TYPE_I64, 0, 4);
        const vnpu_gather_desc desc{sizeof(desc), VNPU_INDEX_SLICES, f.output(VNPU_TYPE_F32, {}),
                                    f.input(VNPU_TYPE_F32, {3}), f.input(VNPU_TYPE_I64, {}, 3, 3)};
        check(vnpu_op_gather(f.stream(), &desc, record.call(5)));
        record.expect({VNPU_DATA_ERROR_DIVISION_BY_ZERO, 0, 3});
    }
}

TEST_CASE("zero to a negative integer power is a division by zero") {
    Fixture f(0);
    Record record(f);
    const auto raise = [&](int64_t first_exponent) {
        const vnpu_elementwise_desc desc{
            sizeof(desc), VNPU_FN_POW, f.output(VNPU_TYPE_I32, {2}),
            f.tensor(VNPU_TYPE_I32, {2}, [](const Shape& i) { return i[0]; }),
            f.tensor(VNPU_TYPE_I64, {2}, [=](const Shape& i) { return first_exponent - i[0]; })};
        check(vnpu_op_elementwise(f.stream(), &desc, record.call(9)));
    };
    raise(0);
    record.expect({});
    raise(-1);
    record.expect({VNPU_DATA_ERROR_DIVISION_BY_ZERO, 0, 9});
}

TEST_CASE("without a record, an integer division by zero faults its context and says so") {
    const Context context(Device::at(0));
    const Stream stream(context);
    const Buffer<int32_t> memory(context, 1, VNPU_MEMORY_UNIFIED);
    memory[0] = 0;
    const vnpu_tensor zero{memory.data(), VNPU_TYPE_I32};
    const vnpu_elementwise_desc desc{sizeof(desc), VNPU_FN_DIV, &zero, &zero, &zero};
    check(vnpu_op_elementwise(stream, &desc, nullptr));
    expect_refusal(vnpu_stream_synchronize(stream), VNPU_ERROR_FAULT, "integer division by zero");
}

TEST_CASE("a misaligned record is refused") {
    Fixture f(0);
    const Tensor* x = f.input(VNPU_TYPE_F32, {2});
    vnpu_op_call call{.struct_size = sizeof(call),
                      .data_error = reinterpret_cast<vnpu_data_error*>(uintptr_t{0x1004})};
    expect_refusal(vnpu_op_copy(f.stream(), x, x, &call), VNPU_ERROR_INVALID_ARGUMENT,
                   "data_error at 0x1004 is not aligned");
}

}  // namespace
}  // namespace vnpu::ops_test
