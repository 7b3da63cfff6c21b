// SPDX-License-Identifier: MIT
// Runs the kernels of kernels/language.cpp on the device.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/vnpu.hpp>

#include "debug_kernels.vnpubin.h"
#include "kernels/language_types.h"
#include "optimised_kernels.vnpubin.h"

using Catch::Matchers::ContainsSubstring;

namespace {

struct Tile {
    template <typename T>
    vnpu::Buffer<T> buffer(size_t size) {
        vnpu::Buffer<T> result(context, size, VNPU_MEMORY_HOST);
        std::memset(result.data(), 0, result.size_bytes());
        return result;
    }

    template <typename... Arguments>
    void run(const char* kernel, const vnpu_launch_config& config, const Arguments&... arguments) {
        stream.launch(module.kernel(kernel), config, arguments...);
        stream.synchronize();
    }

    // Unoptimised kernels on a busy host can pass the default time limit.
    vnpu::Context context{vnpu::Device::at(0), {.time_limit_ns = 60'000'000'000}};
    vnpu::Stream stream{context};
    // Each test runs twice: with the kernels built normally, and for debugging.
    bool optimised = GENERATE(true, false);
    vnpu::Module module{context, optimised ? optimised_kernels : debug_kernels,
                        optimised ? optimised_kernels_size : debug_kernels_size};
};

constexpr vnpu_launch_config once = {.grid = {1}};

// Equal, or neighbours. Zeros must agree in sign, and a NaN only with a NaN.
bool within_one_ulp(float actual, float expected) {
    if (std::isnan(actual) || std::isnan(expected)) {
        return std::isnan(actual) && std::isnan(expected);
    }
    return std::signbit(actual) == std::signbit(expected) &&
           std::abs(std::bit_cast<int32_t>(actual) - std::bit_cast<int32_t>(expected)) <= 1;
}

double reference(Function function, double x, double y) {
    // In the order of Function.
    constexpr double (*unary[])(double) = {exp, log, sin, cos, tanh, erf, sqrt, floor, ceil, rint};
    return function == Function::pow ? pow(x, y) : unary[static_cast<int>(function)](x);
}

}  // namespace

TEST_CASE_METHOD(Tile, "a kernel receives arguments of every alignment") {
    const auto out = buffer<Echo>(1);
    run("echo", once, uint8_t{200}, 2.5, uint16_t{60000}, Triple{{-1, 2, -3}}, out.data());
    CHECK(out[0].byte == 200);
    CHECK(out[0].real == 2.5);
    CHECK(out[0].half == 60000);
    CHECK(out[0].triple.values[0] == -1);
    CHECK(out[0].triple.values[2] == -3);
}

TEST_CASE_METHOD(Tile, "the global index counts threads, blocks and the dispatch's offset") {
    constexpr uint32_t width = 16, height = 7;
    const auto out = buffer<uint32_t>(size_t{width} * height);
    run("number_threads", {.grid = {3, 2}, .block = {4, 3}, .offset = {4, 1}}, out.data(), width,
        7u);
    for (uint32_t i = 0; i < out.size(); ++i) {
        const uint32_t x = i % width, y = i / width;
        REQUIRE(out[i] == (x >= 4 && y >= 1 ? 7 + y * 1000 + x : 0));
    }
}

TEST_CASE_METHOD(Tile, "threads exchange values through static and dynamic shared memory") {
    const auto values = buffer<uint32_t>(block_threads);
    const auto size = buffer<uint64_t>(1);
    std::iota(values.begin(), values.end(), 0);
    run("reverse_twice", {.grid = {1}, .block = {block_threads}, .shared_size = 4 * block_threads},
        values.data(), size.data());
    for (uint32_t i = 0; i < block_threads; ++i) {
        REQUIRE(values[i] == 1001 * (block_threads - 1 - i));
    }
    CHECK(size[0] == uint64_t{4} * block_threads);
}

TEST_CASE_METHOD(Tile, "atomics lose no update between tiles") {
    constexpr int threads = 256 * block_threads;
    const auto tally = buffer<Tally>(1);
    run("tally", {.grid = {256}, .block = {block_threads}}, tally.data());
    CHECK(tally[0].sum == threads * (threads - 1) / 2);
    CHECK(tally[0].halves == threads * 0.5f);
    CHECK(tally[0].largest == threads - 1);
    CHECK(tally[0].smallest == 1 - threads);
    CHECK(tally[0].bits == 0xffffffff);
    CHECK(tally[0].winners == 1);
}

TEST_CASE_METHOD(Tile, "a kernel reads the stream's push constants") {
    const auto out = buffer<Triple>(1);
    stream.set_constants(Triple{{4, 5, 6}});
    run("read_constants", once, out.data());
    CHECK(out[0].values[0] == 4);
    CHECK(out[0].values[2] == 6);
}

TEST_CASE_METHOD(Tile, "globals start as declared and last between launches") {
    const auto out = buffer<uint32_t>(3);
    run("use_globals", once, 1u, out.data());
    CHECK(out.download() == std::vector<uint32_t>{41, 0, 'o'});
    run("use_globals", once, 1u, out.data());
    CHECK(out.download() == std::vector<uint32_t>{42, 1, 'o'});

    uint32_t launches = 0;
    context.copy(&launches, module.global("launches"), sizeof(launches));
    CHECK(launches == 42);
}

TEST_CASE_METHOD(Tile, "memmove and memset handle any alignment, size and overlap") {
    const auto bytes = buffer<char>(256);
    std::mt19937 random(1);
    for (int round = 0; round < 100; ++round) {
        std::iota(bytes.begin(), bytes.end(), 0);
        std::vector<char> expected(bytes.begin(), bytes.end());
        const uint32_t to = random() % 24, from = random() % 24, size = random() % 100;
        const uint32_t fill = 128 + random() % 24;
        std::memmove(&expected[to], &expected[from], size);
        std::memset(&expected[fill], '*', size);
        run("move_bytes", once, bytes.data(), to, from, size, fill);
        REQUIRE(std::equal(expected.begin(), expected.end(), bytes.begin()));
    }
}

TEST_CASE_METHOD(Tile, "a kernel issues a tensor instruction") {
    const auto in = buffer<float>(6), out = buffer<float>(6);
    std::iota(in.begin(), in.end(), 0.0f);
    run("transpose", once, out.data(), in.data(), 2u, 3u);
    CHECK(out.download() == std::vector<float>{0, 3, 1, 4, 2, 5});
}

TEST_CASE_METHOD(Tile, "a failed assertion reports its file and condition") {
    run("require_small", once, 9u);
    CHECK_THROWS_WITH(run("require_small", once, 10u),
                      ContainsSubstring("language.cpp:") && ContainsSubstring("value < 10"));
}

TEST_CASE_METHOD(Tile, "the maths functions are within one unit in the last place of libm's") {
    const float special[] = {0.0f, -0.0f,    1.0f,      -1.0f, 0.5f,   -2.5f, 3.0f,       -3.0f,
                             89,   INFINITY, -INFINITY, NAN,   1e-42f, 3e38f, 3.1415927f, -103};
    constexpr uint32_t count = 4096, specials = std::size(special);
    const auto xs = buffer<float>(count), ys = buffer<float>(count), out = buffer<float>(count);
    std::mt19937 random(1);
    std::uniform_real_distribution<float> ordinary(-8, 8);
    for (uint32_t i = 0; i < count; ++i) {
        const auto any_bits = std::bit_cast<float>(static_cast<uint32_t>(random()));
        const bool is_special = i < specials * specials;
        xs[i] = is_special ? special[i % specials] : i % 2 == 0 ? any_bits : ordinary(random);
        ys[i] = is_special ? special[i / specials] : ordinary(random);
    }

    for (int index = 0; index <= static_cast<int>(Function::pow); ++index) {
        const auto function = static_cast<Function>(index);
        run("evaluate", {.grid = {count / block_threads}, .block = {block_threads}}, function,
            xs.data(), ys.data(), out.data());
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < count; ++i) {
            const auto expected = static_cast<float>(reference(function, xs[i], ys[i]));
            if (!within_one_ulp(out[i], expected) && ++wrong < 4) {
                UNSCOPED_INFO("(" << xs[i] << ", " << ys[i] << "): " << out[i] << ", not "
                                  << expected);
            }
        }
        CAPTURE(index);
        CHECK(wrong == 0);
    }
}
