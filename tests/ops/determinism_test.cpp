// SPDX-License-Identifier: MIT
// Runs this program's [tiled] tests again on other simulated devices, and compares every bit.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#include <fmt/core.h>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

class DigestPrinter : public Catch::EventListenerBase {
public:
    using EventListenerBase::EventListenerBase;

    void testRunEnded(const Catch::TestRunStats&) override {
        if (std::getenv("VNPU_TEST_PRINT_DIGEST") != nullptr) {
            std::cout << "digest " << Fixture::digest() << '\n';
        }
    }
};

CATCH_REGISTER_LISTENER(DigestPrinter)

std::string digest_with(const std::string& options) {
    const std::string command = fmt::format(
        "VNPU_TEST_PRINT_DIGEST=1 VNPU_SIM_OPTIONS={} /proc/{}/exe --order lex '[tiled]'", options,
        getpid());
    FILE* child = popen(command.c_str(), "r");
    REQUIRE(child != nullptr);
    std::string output;
    for (int character; (character = std::fgetc(child)) != EOF;) {
        output.push_back(static_cast<char>(character));
    }
    CAPTURE(options, output);
    REQUIRE(pclose(child) == 0);
    const size_t start = output.find("digest ");
    REQUIRE(start != std::string::npos);
    return output.substr(start, output.find('\n', start) - start);
}

TEST_CASE("results are bit-identical whatever the number of tiles and threads", "[sim]") {
    const std::string single = digest_with("tiles=1,threads=1");
    CHECK(single != "digest 0");
    for (const char* options : {"tiles=2,threads=2", "tiles=3,threads=1", "tiles=16,threads=3"}) {
        CHECK(digest_with(options) == single);
    }
}

}  // namespace
}  // namespace vnpu::ops_test
