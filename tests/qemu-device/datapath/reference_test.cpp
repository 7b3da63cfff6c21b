// SPDX-License-Identifier: MIT
// Every SIMD path against a plain reference. Each case also checks that nothing else is written,
// and that fragmented memory gives the same bits.
#include <algorithm>
#include <cfenv>
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "qemu-device/datapath/case.h"

namespace vnpu::datapath::test {
namespace {

void check_cases(Case (*make)(uint64_t), uint64_t count) {
    for (uint64_t seed = 0; seed < count; ++seed) {
        const std::string problem = make(seed).verify();
        CAPTURE(seed, problem);
        CHECK(problem.empty());
    }
}

// Runs the case as several instructions, each made by `cut` from the whole one.
template <typename Descriptor, typename Cut>
void check_division(Case test, const Cut& cut) {
    const Descriptor whole = test.descriptor<Descriptor>();
    const std::vector<Bytes> before = test.buffers;
    for (const SimdPath path : available_paths()) {
        BufferMemory at_once(before, 0);
        REQUIRE(test.run(at_once, path).status == Status::ok);
        test.buffers = before;
        for (const Descriptor& part : cut(whole)) {
            test.descriptor<Descriptor>() = part;
            BufferMemory memory(test.buffers, 0);
            REQUIRE(test.run(memory, path).status == Status::ok);
            test.buffers = memory.buffers();
        }
        test.descriptor<Descriptor>() = whole;
        CHECK((test.buffers == at_once.buffers()));
    }
}

TEST_CASE("copy moves and converts between every pair of formats") {
    check_cases(copy_case, 600);
}

TEST_CASE("fill writes one value to a strided view") {
    check_cases(fill_case, 150);
}

TEST_CASE("gather selects rows and elements") {
    check_cases(gather_case, 300);
}

TEST_CASE("scatter applies its updates in order") {
    check_cases(scatter_case, 300);
}

TEST_CASE("pack writes the layouts of the architecture") {
    check_cases(pack_case, 120);
}

TEST_CASE("matmul agrees with the reference in every format and epilogue") {
    check_cases(matmul_case, 500);
}

TEST_CASE("convolution agrees with the reference in every format and epilogue") {
    check_cases(conv_case, 400);
}

TEST_CASE("depthwise convolution agrees with the reference") {
    check_cases(depthwise_case, 200);
}

TEST_CASE("pooling agrees with the reference") {
    check_cases(pool_case, 200);
}

TEST_CASE("every elementwise function agrees with the reference") {
    check_cases(elementwise_case, 1500);
}

TEST_CASE("every row function agrees with the reference") {
    check_cases(row_case, 900);
}

TEST_CASE("the Winograd transforms agree with their matrices") {
    check_cases(winograd_in_case, 80);
    check_cases(winograd_out_case, 80);
}

TEST_CASE("random numbers agree with the reference in every layout") {
    check_cases(random_case, 150);
}

TEST_CASE("a convolution has the same bits however its pixels are divided") {
    for (uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        const auto make = seed % 3 != 0 ? conv_case : depthwise_case;
        check_division<vnpu_tensor_conv>(make(seed), [](vnpu_tensor_conv rest) {
            std::vector<vnpu_tensor_conv> parts;
            for (uint32_t count = 1; rest.in.pixel_count > 0; count = 2 * count + 1) {
                vnpu_tensor_window& window = parts.emplace_back(rest).in;
                window.pixel_count = std::min(count, window.pixel_count);
                rest.in.first_pixel += window.pixel_count;
                rest.in.pixel_count -= window.pixel_count;
            }
            return parts;
        });
    }
}

TEST_CASE("the caller's rounding mode and flags neither matter nor change") {
    const Case test = copy_case(VNPU_FORMAT_F64 - 1);  // to F32
    BufferMemory expected(test.buffers, 0);
    BufferMemory actual(test.buffers, 0);
    test.run(expected, best_simd_path());

    std::feclearexcept(FE_ALL_EXCEPT);
    std::fesetround(FE_UPWARD);
    test.run(actual, best_simd_path());
    const int flags = std::fetestexcept(FE_ALL_EXCEPT);
    volatile float tiny = 1e-20f;
    volatile float sum = 1 + tiny;
    std::fesetround(FE_TONEAREST);

    CHECK(flags == 0);
    CHECK(sum > 1);
    CHECK((actual.buffers() == expected.buffers()));
}

TEST_CASE("a 64-bit integer is rounded once on its way to BF16") {
    for (const uint32_t format : {VNPU_FORMAT_I64, VNPU_FORMAT_U64}) {
        Case test(0);
        const Tensor in =
            test.tensor(format, {1}, Layout::dense, [] { return 0x1p62L + 0x1p54L + 1; });
        const Tensor out = test.tensor(VNPU_FORMAT_BF16, {1}, Layout::dense);
        test.describe(VNPU_TENSOR_COPY,
                      vnpu_tensor_copy{.shape = shape_of({1}), .out = out.view(), .in = in.view()});
        test.expect(out.address, out.format, 0x1p62L + 0x1p55L);
        CHECK(test.verify().empty());
    }
}

TEST_CASE("bytes of either sign add up to clamped bytes") {
    check_cases(byte_sum_case, 60);
}

TEST_CASE("a path is found by its name") {
    CHECK(find_simd_path("portable") == SimdPath::portable);
    CHECK(!find_simd_path("mmx"));
    CHECK(best_simd_path() == available_paths().back());
}

}  // namespace
}  // namespace vnpu::datapath::test
