// SPDX-License-Identifier: MIT
// The programs of samples/kernels.
#include <cstdio>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

static std::string output_of(const std::string& program) {
    FILE* pipe = popen(("'" PROGRAMS "'/" + program).c_str(), "r");
    REQUIRE(pipe != nullptr);
    std::string output(4096, '\0');
    output.resize(std::fread(output.data(), 1, output.size(), pipe));
    CHECK(pclose(pipe) == 0);
    return output;
}

TEST_CASE("the matmul and custom operator samples get every value right") {
    CHECK(output_of("vnpu-tiled-matmul") == "81000 of 81000 elements are right\n");
    CHECK(output_of("vnpu-custom-operator") == "5000 of 5000 outputs are right\n");
}

TEST_CASE("the reduction sample prints from its kernel, and then its sum") {
    CHECK_THAT(output_of("vnpu-reduction"),
               ContainsSubstring("block 3 adds ") && EndsWith("1 + ... + 100000 = 5000050000\n"));
}

TEST_CASE("the fault demo prints its report") {
    CHECK_THAT(output_of("vnpu-fault-demo"),
               StartsWith("vnpu: page fault in kernel \"scale\" (scale.cpp:10), block (3,0,0), "
                          "thread (255,0,0): write to 0x") &&
                   EndsWith(", 0 bytes past buffer \"y\" (4096 bytes)\n"));
}
