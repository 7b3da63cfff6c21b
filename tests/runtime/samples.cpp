// SPDX-License-Identifier: MIT
#include "support.h"

namespace vnpu::test {

static bool prints(const char* command, const char* text) {
    const Finished sample = run_command(command);
    return sample.status == 0 && contains(sample.output, text);
}

TEST_CASE("the samples print their results") {
    CHECK(prints("vnpu-device-query", "device 1: vnpu gen"));
    CHECK(prints("vnpu-vector-add", "10000 of 10000 sums are right"));
    CHECK(prints("vnpu-unified-memory", "1000 = 500500"));
    CHECK(prints("vnpu-overlap", "1048576 of 1048576 values are right"));
    CHECK(prints("vnpu-replay", "5.6\n3 submissions; the ring holds 100.0"));
    CHECK(prints("vnpu-two-devices", "9592 primes are below 100000"));
}

TEST_CASE("the pipeline sample passes frames between processes", "[driver]") {
    CHECK(prints("vnpu-pipeline",
                 "frame 0 holds 4\nframe 1 holds 9\nframe 2 holds 16\nframe 3 holds 25\n"));
}

TEST_CASE("a sample has --help and --version, and refuses other arguments") {
    CHECK(prints("vnpu-replay --help", "Usage: vnpu-replay"));
    CHECK(prints("vnpu-replay --version", "vnpu-replay 0."));
    CHECK(run_command("vnpu-replay --fast").status == 2);
}

}  // namespace vnpu::test
