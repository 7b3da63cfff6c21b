// SPDX-License-Identifier: MIT
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "fuzz/target.h"
#include "support/posix/files.h"

using namespace vnpu;

TEST_CASE("most seeds of each fuzzer get past the checks, and none breaks a promise") {
    const fuzz::Target* target = GENERATE(from_range(fuzz::all_targets()));
    CAPTURE(target->name);
    const std::vector<std::string> seeds = target->seeds(100);
    const auto accepted = static_cast<size_t>(std::ranges::count_if(seeds, target->run));
    CHECK(accepted > seeds.size() / 2);
}

TEST_CASE("no input of the kept corpus breaks a promise") {
    const auto targets = fuzz::all_targets();
    for (const auto& folder : std::filesystem::directory_iterator("tests/fuzz/corpus")) {
        const std::string name = folder.path().filename();
        const auto target = std::ranges::find(targets, name, &fuzz::Target::name);
        REQUIRE(target != targets.end());
        for (const auto& file : std::filesystem::directory_iterator(folder)) {
            CAPTURE(file.path());
            CHECK_NOTHROW((*target)->run(posix::read_file(file)));
        }
    }
}
