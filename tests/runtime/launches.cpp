// SPDX-License-Identifier: MIT
// Modules, kernels and launches.
#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <set>

#include "runtime_test_kernels.vnpubin.h"
#include "support.h"

namespace vnpu::test {

TEST_CASE("arguments of every size reach the kernel") {
    const Rig rig;
    const Buffer<uint64_t> out(rig.context, 5, VNPU_MEMORY_UNIFIED);
    Wide wide{};
    wide.words[0] = 4;
    wide.words[Wide::count - 1] = 5;
    rig.run(rig.stream, "echo", out.data(), uint8_t{1}, uint64_t{2} << 40, uint16_t{3}, wide);
    rig.stream.synchronize();
    CHECK(out.download() == std::vector<uint64_t>{1, uint64_t{2} << 40, 3, 4, 5});
}

TEST_CASE("a wrong count or size of arguments is refused with both sides") {
    const Rig rig;
    uint32_t* const pointer = nullptr;
    CHECK(outcome([&] { rig.run(rig.stream, "store", pointer); }) ==
          invalid("kernel \"store\" takes 2 arguments, but was given 1"));
    CHECK(outcome([&] { rig.run(rig.stream, "store", pointer, 1.0); }) ==
          invalid("argument 1 of kernel \"store\" has 4 bytes, but was given 8"));
    CHECK(rig.works());
}

TEST_CASE("every thread of a 3-D grid of 3-D blocks runs, with the offset") {
    const Rig rig;
    const auto out = rig.words(size_t{6} * 6 * 8);
    rig.stream.launch(rig.module.kernel("locate"),
                      {.grid = {3, 2, 4}, .block = {2, 3, 2}, .offset = {10, 20, 30}}, out.data());
    Words expected;
    for (uint32_t i = 0; i < out.size(); ++i) {
        expected.push_back(10 + i % 6 + 1000 * (20 + i / 6 % 6) + 1000000 * (30 + i / 36));
    }
    CHECK(rig.read(out) == expected);
}

TEST_CASE("a full block shares static and dynamic memory") {
    const Rig rig;
    const auto values = rig.words(768);
    std::iota(values.begin(), values.end(), 0);
    rig.stream.launch(rig.module.kernel("reverse"),
                      {.grid = {3}, .block = {256}, .shared_size = 1024}, values.data());
    Words expected;
    for (uint32_t i = 0; i < values.size(); ++i) {
        expected.push_back(i / 256 * 512 + 255 - i % 256);
    }
    CHECK(rig.read(values) == expected);
}

TEST_CASE("a launch past the device's limits is refused") {
    const Rig rig;
    const auto launch = [&](vnpu_launch_config config) {
        return outcome([&] { rig.stream.launch(rig.module.kernel("empty"), config); });
    };
    const auto past = [](const char* text) { return fails(VNPU_ERROR_LIMIT_EXCEEDED, text); };
    CHECK(launch({.grid = {1}, .block = {16, 17}}) == past("16x17x1 threads"));
    CHECK(launch({.grid = {1}, .block = {1 << 16, 1 << 16}}) == past("threads"));
    CHECK(launch({.grid = {~0u, ~0u, ~0u}}) == past("blocks"));
    CHECK(launch({.grid = {1}, .shared_size = ~0u}) == past("shared memory"));
    CHECK(launch({.grid = {1}, .block = {256}, .stack_size = 1 << 16}) == past("256 stacks"));
    CHECK(rig.works());
}

TEST_CASE("a grid that is left out is one block or an error, and never nothing") {
    const Rig rig;
    const auto total = rig.words(1);
    vnpu_kernel increment = rig.module.kernel("increment");
    rig.stream.launch(increment, {.block = {64}}, total.data());
    CHECK(rig.read(total) == Words{64});

    const auto launch_in_c = [&](vnpu_launch_config config) {
        return outcome([&] { rig.stream.launch(increment, config, total.data()); });
    };
    CHECK(launch_in_c({.block = {64}}) == invalid("kernel \"increment\" has no grid"));
    CHECK(launch_in_c({.grid = {0, 1, 1}, .block = {64}}) == VNPU_SUCCESS);
    rig.stream.launch(increment, {.grid = {0}, .block = {64}}, total.data());
    CHECK(rig.read(total) == Words{64});
}

TEST_CASE("an indirect launch takes its grid from earlier work") {
    const Rig rig;
    const Buffer<vnpu_dim3> grid(rig.context, 1);
    const auto total = rig.words(1);
    const vnpu_launch_config indirect{.indirect_grid = grid.data()};
    vnpu_kernel increment = rig.module.kernel("increment");
    rig.stream.launch(increment, indirect, total.data());  // zeros: nothing runs
    rig.stream.launch(increment, {.grid = {0}}, total.data());
    rig.stream.fill(&grid.data()->x, 2, 3);
    rig.run(rig.stream, "store", &grid.data()->y, 5u);
    rig.stream.launch(increment, indirect, total.data());
    CHECK(rig.read(total) == Words{20});
}

TEST_CASE("push constants belong to their stream and change in its order") {
    const Rig rig;
    const Stream other(rig.context);
    const auto totals = rig.words(2);
    rig.stream.set_constants(uint32_t{400}, 252);
    rig.run(rig.stream, "add_constant", &totals[0], 63u);
    rig.stream.set_constants(uint32_t{20}, 252);
    rig.run(rig.stream, "add_constant", &totals[0], 63u);
    rig.stream.synchronize();
    rig.run(other, "add_constant", &totals[1], 63u);
    CHECK(rig.read(totals) == Words{420, 0});
    CHECK(outcome([&] { other.set_constants(uint32_t{1}, 253); }) == invalid("256 bytes"));
}

TEST_CASE("a module describes its kernels") {
    const Rig rig;
    const std::vector<vnpu_kernel> kernels = rig.module.kernels();
    CHECK(std::set(kernels.begin(), kernels.end()).size() == 13);
    for (vnpu_kernel kernel : kernels) {
        const auto properties =
            detail::get<vnpu_kernel_properties>(vnpu_kernel_get_properties, kernel);
        CHECK(rig.module.kernel(properties.name) == kernel);
    }
    CHECK(detail::get<size_t>(vnpu_kernel_get_argument_size, rig.module.kernel("echo"), 4) ==
          sizeof(Wide));
    CHECK(outcome([&] { rig.module.kernel("nope"); }) == fails(VNPU_ERROR_NOT_FOUND, "reverse"));
    CHECK(outcome([&] { rig.module.global("nope"); }) == VNPU_ERROR_NOT_FOUND);
}

TEST_CASE("each load of a module has its own variables") {
    const Rig rig;
    Module second(rig.context, runtime_test_kernels, runtime_test_kernels_size);
    const auto counter = [&](const Module& module) {
        uint32_t value = 0;
        rig.stream.copy(&value, module.global("counter"), sizeof value);
        return value;
    };
    rig.stream.fill(second.global<uint32_t>("counter"), 100, 1);
    vnpu_kernel kernel = second.kernel("increment_counter");
    rig.stream.launch(kernel, {.grid = {2}});
    CHECK(counter(rig.module) == 40);
    CHECK(counter(second) == 102);

    rig.run(rig.stream, "spin", 5 * millisecond);
    rig.stream.launch(kernel, once);
    second.reset();
    CHECK(outcome([&] { rig.stream.launch(kernel, once); }) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(rig.works());
}

TEST_CASE("a static module is loaded once for each context") {
    const Rig rig, other;
    const auto load = [](const Rig& into) {
        return Module::load_static(into.context, runtime_test_kernels, runtime_test_kernels_size)
            .get();
    };
    vnpu_module module = load(rig);
    CHECK(load(rig) == module);
    CHECK(load(other) != module);
    CHECK(outcome(vnpu_module_unload(module)) == invalid("static"));
}

TEST_CASE("a module loads from a file, and a missing or damaged one is named") {
    const Rig rig;
    char path[] = "/tmp/vnpu-module-XXXXXX";
    const int fd = mkstemp(path);
    const auto load = [&] {
        return outcome([&] { Module::load_file(rig.context, path).kernel("mix"); });
    };
    REQUIRE(write(fd, runtime_test_kernels, runtime_test_kernels_size) > 0);
    CHECK(load() == VNPU_SUCCESS);
    REQUIRE(ftruncate(fd, 1000) == 0);
    CHECK(load() == fails(VNPU_ERROR_INVALID_FORMAT, path));
    close(fd);
    unlink(path);
    CHECK(load() == fails(VNPU_ERROR_NOT_FOUND, path));
    CHECK(outcome([&] { Module(rig.context, nullptr, 0); }) == VNPU_ERROR_INVALID_FORMAT);
}

}  // namespace vnpu::test
