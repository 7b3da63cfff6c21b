// SPDX-License-Identifier: MIT
// Descriptors, indices and mappings that a guest should not have given.
#include <algorithm>
#include <bit>

#include <catch2/catch_test_macros.hpp>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

Result run(const Case& test, unsigned generation = 2) {
    BufferMemory memory(test.buffers, 0);
    const Result result = test.run(memory, best_simd_path(), generation);
    if (result.status != Status::ok) {
        CHECK((memory.buffers() == test.buffers));
    }
    return result;
}

// The first case that has some work to do and is `wanted`.
template <typename Descriptor>
Case find_case(Maker make, bool (*wanted)(const Descriptor&) = nullptr) {
    for (uint64_t seed = 0;; ++seed) {
        Case test = make(seed);
        if (run(test).work > 0 && (!wanted || wanted(test.descriptor<Descriptor>()))) {
            return test;
        }
    }
}

// Sets a 32-bit field, or the low half of a wider one, and expects it to be blamed.
void check_blamed(Case test, size_t offset, uint32_t value,
                  Status status = Status::bad_descriptor) {
    CAPTURE(test.operation, offset, value);
    std::memcpy(test.buffers[0].data() + offset, &value, sizeof(value));
    const Result result = run(test, status == Status::unsupported ? 1 : 2);
    CHECK(result.status == status);
    CHECK(result.detail == offset);
}

void check_reserved(Maker make, std::initializer_list<size_t> offsets) {
    const Case test = find_case<char>(make);
    check_blamed(test, 0, test.buffers[0].size() + 8);
    check_blamed(test, 0, test.buffers[0].size() - 8);
    for (const size_t offset : offsets) {
        check_blamed(test, offset, 1u << 20);
    }
}

#define AT(descriptor, field) offsetof(vnpu_tensor_##descriptor, field)

TEST_CASE("a wrong size or a reserved bit faults, and names its field") {
    check_reserved(copy_case, {AT(copy, reserved), AT(copy, shape.reserved), AT(copy, out.reserved),
                               AT(copy, in.reserved)});
    check_reserved(fill_case, {AT(fill, reserved)});
    check_reserved(gather_case, {AT(indexed, combine), AT(indexed, table.reserved)});
    check_reserved(scatter_case, {AT(indexed, combine), AT(indexed, index.reserved)});
    check_reserved(pack_case,
                   {AT(pack, out.block_size), AT(pack, out.row_stride), AT(pack, in.block_size)});
    check_reserved(matmul_case, {AT(matmul, reserved), AT(matmul, b.block_size),
                                 AT(matmul, epilogue.activation.reserved)});
    check_reserved(conv_case, {AT(conv, in.reserved), AT(conv, in.axis[1].reserved)});
    check_reserved(depthwise_case, {AT(conv, groups), AT(conv, out_channels)});
    check_reserved(pool_case, {AT(pool, reserved), AT(pool, function)});
    check_reserved(elementwise_case, {AT(elementwise, function), AT(elementwise, c.reserved),
                                      AT(elementwise, activation.function)});
    check_reserved(row_case, {AT(row, reserved), AT(row, flags), AT(row, function)});
    check_reserved(winograd_in_case,
                   {AT(winograd_in, in.axis[0].taps), AT(winograd_in, in.axis[1].step),
                    AT(winograd_in, in.axis[2].taps)});
    check_reserved(winograd_out_case, {AT(winograd_out, reserved), AT(winograd_out, tile)});
    check_reserved(random_case, {AT(random, distribution), AT(random, out.reserved)});
}

TEST_CASE("a field outside its range faults, and names itself") {
    const Case copy = copy_case(0);
    check_blamed(copy, AT(copy, shape.rank), VNPU_TENSOR_MAX_RANK + 1);
    check_blamed(copy, AT(copy, in.format), VNPU_FORMAT_NONE);
    check_blamed(copy, AT(copy, out.format), VNPU_FORMAT_PACKED_F32);
    check_blamed(copy, AT(copy, in.address), 2);

    const Case conv = find_case<char>(conv_case);
    check_blamed(conv, AT(conv, in.axis[2].step), 0);
    check_blamed(conv, AT(conv, in.axis[0].output), 0);
    check_blamed(conv, AT(conv, in.axis[1].input), VNPU_WINDOW_MAX_VALUE + 1);
    check_blamed(conv, AT(conv, epilogue.out_divisor), std::bit_cast<uint32_t>(-1.0f));
    check_blamed(conv, AT(conv, in.format), VNPU_FORMAT_I32);
    check_blamed(conv, AT(conv, epilogue.activation.function), VNPU_FN_ADD);
    check_blamed(conv, AT(conv, epilogue.activation.function), VNPU_FN_MISH);

    const Case identity = elementwise_case(0);  // in F32
    check_blamed(identity, AT(elementwise, function), VNPU_FN_BIT_NOT);
    check_blamed(identity, AT(elementwise, b.format), VNPU_FORMAT_F32);
    check_blamed(row_case(0), AT(row, shape.rank), 0);
    check_blamed(find_case<char>(gather_case), AT(indexed, index.format), VNPU_FORMAT_F32);
}

TEST_CASE("an unknown operation faults") {
    Case test = copy_case(0);
    test.operation = std::bit_width(vnpu_tensor_ops_in(2));
    CHECK(run(test).status == Status::unknown_operation);
}

TEST_CASE("an instruction is unknown to the generations before its own") {
    CHECK(run(random_case(0), 1).status == Status::unknown_operation);
}

TEST_CASE("generation 1 lacks BF16 and 4-bit weights") {
    CHECK(run(copy_case(0), 1).status == Status::ok);
    check_blamed(copy_case(0), AT(copy, in.format), VNPU_FORMAT_BF16, Status::unsupported);
    const Case matmul = find_case<vnpu_tensor_matmul>(
        matmul_case, [](const vnpu_tensor_matmul& d) { return d.a.format == VNPU_FORMAT_F32; });
    for (const uint32_t format :
         {VNPU_FORMAT_BF16, VNPU_FORMAT_PACKED_BF16, VNPU_FORMAT_PACKED_Q4}) {
        check_blamed(matmul, AT(matmul, b.format), format, Status::unsupported);
    }
}

TEST_CASE("an 8-bit float needs generation 2, and no instruction computes with one") {
    constexpr uint32_t stored = VNPU_FORMAT_F8E4M3FN;
    check_blamed(copy_case(0), AT(copy, in.format), stored, Status::unsupported);
    check_blamed(elementwise_case(0), AT(elementwise, a.format), stored);
    check_blamed(elementwise_case(0), AT(elementwise, out.format), stored);
    check_blamed(row_case(0), AT(row, in.format), stored);
    check_blamed(find_case<char>(pool_case), AT(pool, out.format), stored);
    const Case matmul = find_case<vnpu_tensor_matmul>(
        matmul_case, [](const vnpu_tensor_matmul& d) { return d.a.format == VNPU_FORMAT_F32; });
    for (const size_t field : {AT(matmul, a.format), AT(matmul, b.format), AT(matmul, out.format),
                               AT(matmul, epilogue.bias.format)}) {
        check_blamed(matmul, field, stored);
    }
    check_blamed(find_case<vnpu_tensor_indexed>(
                     scatter_case, [](const vnpu_tensor_indexed& d) { return d.combine != 0; }),
                 AT(indexed, dense.format), stored);
}

TEST_CASE("the work limit is exact, and a product that overflows does not slip under it") {
    Case test(0);
    const vnpu_tensor_view one_byte = {test.allocate(1), VNPU_FORMAT_U8};
    const auto longest = static_cast<int64_t>(work_limit() / VNPU_WORK_FAST - 16);
    const auto fill = [&](const Index& extents) {
        test.describe(VNPU_TENSOR_FILL,
                      vnpu_tensor_fill{.shape = shape_of(extents), .out = one_byte});
        return run(test);
    };
    CHECK(fill({longest}).work == work_limit());
    CHECK(fill({longest + 1}).status == Status::too_much_work);
    CHECK(fill({longest + 1}).detail == work_limit() + VNPU_WORK_FAST);
    CHECK(fill({1 << 16, 1 << 16, 1 << 16, 1 << 16, 1}).status == Status::too_much_work);
    CHECK(fill({UINT32_MAX, UINT32_MAX, 0}).status == Status::ok);

    Case matmul = find_case<char>(matmul_case);
    matmul.descriptor<vnpu_tensor_matmul>().k = 0;
    matmul.descriptor<vnpu_tensor_matmul>().m = UINT32_MAX;
    CHECK(run(matmul).status == Status::too_much_work);
}

TEST_CASE("an operand in too many pieces is too much work") {
    Case test(0);
    const auto fill = [&](int64_t size) {
        test.buffers.resize(1);
        const vnpu_tensor_view out = {test.allocate(size * 8), VNPU_FORMAT_U64, 0, {1}};
        test.describe(VNPU_TENSOR_FILL, vnpu_tensor_fill{.shape = shape_of({size}), .out = out});
        BufferMemory memory(test.buffers, 8);
        return test.run(memory, best_simd_path()).status;
    };
    CHECK(fill(VNPU_TENSOR_MAX_EXTENTS) == Status::ok);
    CHECK(fill(VNPU_TENSOR_MAX_EXTENTS + 1) == Status::too_much_work);
}

TEST_CASE("an operand may not wrap around the address space or overflow its span") {
    Case test = copy_case(0);
    vnpu_tensor_view& in = test.descriptor<vnpu_tensor_copy>().in;
    for (const int64_t stride : {INT64_MAX, INT64_MIN, int64_t{1} << 62, -(int64_t{1} << 35)}) {
        in.stride[0] = stride;
        CHECK(run(test).status == Status::bad_descriptor);
    }
    in = {~uint64_t{3}, VNPU_FORMAT_F32, 0, {0, 1}};
    CHECK(run(test).status == Status::bad_descriptor);
}

TEST_CASE("an index out of range faults before anything is written, with all 64 bits") {
    for (const uint32_t operation : {VNPU_TENSOR_GATHER, VNPU_TENSOR_SCATTER}) {
        for (const int64_t bad : {int64_t{5}, int64_t{-6}, (int64_t{1} << 32) + 1, INT64_MIN}) {
            Case test(0);
            const Tensor dense = test.tensor(VNPU_FORMAT_F32, {9000}, Layout::dense);
            const Tensor table = test.tensor(VNPU_FORMAT_F32, {5}, Layout::dense);
            const Tensor index =
                test.tensor(VNPU_FORMAT_I64, {9000}, Layout::dense, test.reals(0, 4));
            encode(test.host(index.at({8999})), VNPU_FORMAT_I64, bad);
            test.describe(operation, vnpu_tensor_indexed{.shape = shape_of({9000}),
                                                         .dense = dense.view(),
                                                         .table = {table.address, table.format},
                                                         .index = index.view(),
                                                         .index_stride = 1,
                                                         .index_limit = 5});
            const Result result = run(test);
            CHECK(result.status == Status::bad_index);
            CHECK(result.detail == static_cast<uint64_t>(bad));
        }
    }
}

// Makes the case tolerate bad data, and expects it to report `value`.
void expect_bad_data(Case& test, int64_t value) {
    const uint64_t report = (uint64_t{1} << 32) + test.buffers[0].size();
    test.operation |= VNPU_TENSOR_TRY;
    CHECK(run(test).status == Status::memory_fault);
    test.buffers[0].resize(test.buffers[0].size() + sizeof(vnpu_tensor_bad_data));
    test.expect(report, VNPU_FORMAT_U64, 1);
    test.expect(report + 8, VNPU_FORMAT_I64, value);
    const std::string problem = test.verify();
    CAPTURE(problem);
    CHECK(problem.empty());
}

TEST_CASE("a gather that tolerates bad indices gives zeros, and reports the first") {
    Case test(0);
    const Tensor dense = test.tensor(VNPU_FORMAT_F32, {9000}, Layout::scattered);
    const Tensor table = test.tensor(VNPU_FORMAT_F32, {5}, Layout::dense, test.reals(1, 2));
    const Tensor index = test.tensor(VNPU_FORMAT_I64, {9000}, Layout::dense, test.reals(0, 4));
    encode(test.host(index.at({4500})), VNPU_FORMAT_I64, -6);
    encode(test.host(index.at({8999})), VNPU_FORMAT_I64, 5);
    for (int64_t i = 0; i < 9000; ++i) {
        const auto at = static_cast<int64_t>(test.get(index, {i}));
        test.expect(dense.at({i}), dense.format, at == -6 || at == 5 ? 0 : test.get(table, {at}));
    }
    test.describe(VNPU_TENSOR_GATHER, vnpu_tensor_indexed{.shape = shape_of({9000}),
                                                          .dense = dense.view(),
                                                          .table = {table.address, table.format},
                                                          .index = index.view(),
                                                          .index_stride = 1,
                                                          .index_limit = 5});
    expect_bad_data(test, -6);
}

TEST_CASE("an integer divisor of zero faults before anything is written, or is reported") {
    for (const uint32_t function : {VNPU_FN_DIV, VNPU_FN_MOD, VNPU_FN_FMOD}) {
        Case test(0);
        const Index extents = {3, 3000};
        const Tensor a = test.tensor(VNPU_FORMAT_I32, extents, Layout::dense, [] { return 7; });
        const Tensor b = test.tensor(VNPU_FORMAT_I32, extents, Layout::scattered, [] { return 2; });
        const Tensor out = test.tensor(VNPU_FORMAT_I32, extents, Layout::dense);
        encode(test.host(b.at({2, 2999})), b.format, 0);
        test.describe(VNPU_TENSOR_ELEMENTWISE, vnpu_tensor_elementwise{.function = function,
                                                                       .shape = shape_of(extents),
                                                                       .out = out.view(),
                                                                       .a = a.view(),
                                                                       .b = b.view()});
        CHECK(run(test).status == Status::zero_divisor);
        for_each_index(extents, [&](const Index& i) {
            const int good = function == VNPU_FN_DIV ? 3 : 1;
            test.expect(out.at(i), out.format, test.get(b, i) == 0 ? 0 : good);
        });
        expect_bad_data(test, 0);
    }
}

TEST_CASE("indices and the descriptor are read once, even if the output overwrites them") {
    Case test(0);
    const int64_t count = 9000;
    const Tensor table = test.tensor(VNPU_FORMAT_I64, {2}, Layout::dense, [] { return 0x1p60L; });
    test.describe(VNPU_TENSOR_GATHER, vnpu_tensor_indexed{});
    // The indices, all zero, follow the descriptor. The output runs backwards over both.
    const uint64_t size = sizeof(vnpu_tensor_indexed);
    const uint64_t start = uint64_t{1} << 32;
    test.buffers[0].resize(size + count * 8);
    test.descriptor<vnpu_tensor_indexed>() = {
        .size = size,
        .shape = shape_of({count}),
        .dense = {start + (count - 1) * 8, VNPU_FORMAT_I64, 0, {-1}},
        .table = {table.address, table.format},
        .index = {start + size, VNPU_FORMAT_I64, 0, {1}},
        .index_stride = 1,
        .index_limit = 2};
    for (int64_t i = 0; i < count; ++i) {
        test.expect(start + i * 8, VNPU_FORMAT_I64, 0x1p60L);
    }
    const std::string problem = test.verify();
    CAPTURE(problem);
    CHECK(problem.empty());
}

TEST_CASE("whichever translation fails, nothing has been written") {
    for (const Maker make : makers) {
        for (uint64_t seed = 200; seed < 212; ++seed) {
            const Case test = make(seed);
            CAPTURE(test.operation, seed);
            BufferMemory counted(test.buffers, 256);
            int64_t translations = 0;
            counted.allows = [&](size_t, bool) { return ++translations > 0; };
            REQUIRE(test.run(counted, best_simd_path()).status == Status::ok);

            for (int64_t allowed : {int64_t{0}, translations / 2, translations - 1}) {
                BufferMemory memory(test.buffers, 256);
                memory.allows = [&](size_t, bool) { return allowed-- > 0; };
                CHECK(test.run(memory, best_simd_path()).status == Status::memory_fault);
                CHECK((memory.buffers() == test.buffers));
            }
        }
    }
}

TEST_CASE("write access is asked for the output, and for nothing else") {
    for (const Maker make : makers) {
        const Case test = find_case<char>(make);
        BufferMemory memory(test.buffers, 64);
        std::vector<bool> writable(test.buffers.size());
        memory.allows = [&](size_t buffer, bool write) {
            writable[buffer] = writable[buffer] || write;
            return true;
        };
        REQUIRE(test.run(memory, best_simd_path()).status == Status::ok);
        CHECK(std::count(writable.begin(), writable.end(), true) == 1);
        const std::vector<Bytes> after = memory.buffers();
        for (size_t i = 0; i < after.size(); ++i) {
            CHECK((writable[i] || after[i] == test.buffers[i]));
        }
    }
}

TEST_CASE("an output that is one byte short faults") {
    Case test = copy_case(0);
    test.buffers.back().pop_back();
    CHECK(run(test).status == Status::memory_fault);
}

TEST_CASE("a damaged descriptor either runs within its buffers or faults with nothing written") {
    constexpr uint32_t edges[] = {0, 1, 64, 1 << 24, INT32_MAX, 1u << 31, UINT32_MAX};
    const std::vector<SimdPath> paths = available_paths();
    for (const Maker make : makers) {
        int faults = 0;
        int runs = 0;
        for (uint64_t seed = 300; seed < 320; ++seed) {
            Case test = make(seed);
            const Bytes intact = test.buffers[0];
            for (size_t round = 0; round < 100; ++round) {
                test.buffers[0] = intact;
                auto* words = &test.descriptor<uint32_t>();
                for (int64_t changes = test.integer(1, 3); changes > 0; --changes) {
                    uint32_t& word = words[test.integer(1, std::ssize(intact) / 4 - 1)];
                    word = test.chance(50) ? edges[test.integer(0, std::size(edges) - 1)]
                                           : word + test.integer(-4, 4);
                }
                BufferMemory memory(test.buffers, round % 2 * 256);
                if (test.run(memory, paths[round % paths.size()]).status == Status::ok) {
                    runs++;
                } else {
                    faults++;
                    REQUIRE((memory.buffers() == test.buffers));
                }
            }
        }
        CHECK(faults > 100);
        CHECK(runs > 100);
    }
}

}  // namespace
}  // namespace vnpu::datapath::test
