// SPDX-License-Identifier: MIT
// Kernels written for, and compiled by, an earlier release.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/vnpu.hpp>

#include "rebuilt_kernels.vnpubin.h"
#include "support/posix/unique_fd.h"
#include "workspace.h"

using namespace vnpu;
using Catch::Matchers::ContainsSubstring;

namespace {

constexpr const char* version_1 = STORED_FILES "/1/kernels.vnpubin";

struct Stored : test::Workspace {
    void check_square(const Module& module, float factor) const {
        const Buffer<float> out(context, 4), a(context, 4);
        const Buffer<uint32_t> count(context, 1, VNPU_MEMORY_UNIFIED);
        const float addend = 0.5;
        context.copy(module.global("addend"), &addend, sizeof addend);
        a.upload(std::vector<float>{1, 2, 3, 4});
        count[0] = 0;
        stream.set_constants(uint32_t{10});
        stream.launch(module.kernel("square"), {.grid = {1}, .block = {4}}, out.data(), a.data(),
                      count.data());
        stream.synchronize();
        CHECK(out.download() == std::vector{7 * factor + addend, 10 * factor + addend,
                                            15 * factor + addend, 22 * factor + addend});
        CHECK(count[0] == 4 * (4 + 10));
    }

    std::string speech(const Module& module) const {
        std::fflush(stdout);
        const posix::UniqueFd kept(dup(STDOUT_FILENO));
        dup2(posix::UniqueFd(creat("printed", 0600)).get(), STDOUT_FILENO);
        stream.launch(module.kernel("speak"), {.grid = {1}}, 42, 2.5);
        const vnpu_status status = vnpu_stream_synchronize(stream);
        std::fflush(stdout);
        dup2(kept.get(), STDOUT_FILENO);
        check(status);
        return posix::read_file("printed");
    }

    void check_kernels(const Module& module, float factor) const {
        check_square(module, factor);
        CHECK(speech(module) == "stored 42 2.50\n");
    }

    const Context context{Device::at(0)};
    const Stream stream{context};
};

}  // namespace

TEST_CASE_METHOD(Stored, "a fat binary of version 1 computes, prints and reports an assertion") {
    const Module module = Module::load_file(context, version_1);
    CHECK(module.properties().origin == VNPU_MODULE_ORIGIN_PREBUILT);
    check_kernels(module, 3);

    stream.launch(module.kernel("speak"), {.grid = {1}}, 0, 0.0);
    CHECK_THROWS_WITH(stream.synchronize(),
                      ContainsSubstring("number > 0") && ContainsSubstring("kernels.cpp:23"));
}

TEST_CASE_METHOD(Stored, "the IR of version 1 can be specialised", "[slow]") {
    const Module module = Module::load_file(context, version_1, {{"factor", 5u}});
    CHECK(module.properties().origin == VNPU_MODULE_ORIGIN_COMPILED);
    check_kernels(module, 5);
}

TEST_CASE_METHOD(Stored, "the source of version 1 means the same with today's headers") {
    check_kernels(Module(context, rebuilt_kernels, rebuilt_kernels_size), 3);
}
