// SPDX-License-Identifier: MIT
// What generation 2 offers to kernels that no operator uses.
#include <algorithm>
#include <cmath>

#include "instruction_kernels.vnpubin.h"
#include "ops/fixture.h"
#include "qemu-device/datapath/random_reference.h"

namespace vnpu::ops_test {
namespace {

template <typename... Arguments>
void run(const char* kernel, uint32_t blocks, const Arguments&... arguments) {
    const Module module(Fixture::context(), instruction_kernels, instruction_kernels_size);
    const Stream stream = Stream::borrow(Fixture::stream());
    stream.launch(module.kernel(kernel), {.grid = {blocks, 1, 1}}, arguments...);
    stream.synchronize();
}

TEST_CASE("a kernel finds out which instructions and formats its device has") {
    Fixture f(0);
    auto* found = static_cast<bool*>(f.memory(3));
    run("discover", 1, found);
    CHECK(found[0]);
    CHECK(found[1] == f.is_generation_2());
    CHECK(found[2] == f.is_generation_2());
}

TEST_CASE("a kernel converts to an 8-bit float and reads it") {
    if (!Fixture::is_generation_2()) {
        return;
    }
    Fixture f(0);
    auto* values = static_cast<float*>(f.memory(4 * sizeof(float)));
    std::ranges::copy(std::array{1.1f, -1000.0f, 0.002f, NAN}, values);
    run("round_to_float8", 1, values);
    CHECK(std::vector(values, values + 3) == std::vector{1.125f, -448.0f, 0x1p-9f});
    CHECK(std::isnan(values[3]));
}

TEST_CASE("a kernel draws Philox's sequence, however its blocks divide it") {
    if (!Fixture::is_generation_2()) {
        return;
    }
    Fixture f(0);
    constexpr uint32_t blocks = 16, count = 625, total = blocks * count;
    void* out = f.memory(total * sizeof(uint32_t));
    // The C++ standard requires this of philox4x32's 10,000th result.
    run("draw", blocks, out, count, vnpu_tensor_random{.seed = 20111115});
    CHECK(static_cast<uint32_t*>(out)[total - 1] == 1955073260);

    for (const uint32_t distribution : {VNPU_RANDOM_UNIFORM, VNPU_RANDOM_NORMAL}) {
        const vnpu_tensor_random fields{.distribution = distribution,
                                        .seed = 7,
                                        .stream = 3,
                                        .first = 5,
                                        .scale = 2,
                                        .offset = 1};
        run("draw", blocks, out, count, fields);
        const std::span values(static_cast<float*>(out), total);
        for (uint32_t position = 0; position < total; position += 97) {
            CHECK(std::abs(values[position] - datapath::test::random_element(fields, position)) <
                  1e-6);
        }
        double sum = 0, squares = 0;
        for (const float value : values) {
            sum += value;
            squares += value * value;
        }
        const bool is_normal = distribution == VNPU_RANDOM_NORMAL;
        const double mean = sum / total;
        CHECK(std::abs(mean - (is_normal ? 1 : 2)) < 0.08);
        CHECK(std::abs((squares / total - mean * mean) / (is_normal ? 4 : 1.0 / 3) - 1) < 0.06);
    }
}

}  // namespace
}  // namespace vnpu::ops_test
