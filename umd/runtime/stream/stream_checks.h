// SPDX-License-Identifier: MIT
// The checks of one stream that no wait has had the verdict of. See vnpu_stream_add_check.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include <vnpu/runtime/stream.h>

#include "runtime/error.h"

namespace vnpu::runtime {

// Thread-safe.
class StreamChecks {
public:
    void add(uint64_t point, const vnpu_stream_check& check);

    // Asks the checks up to `point`, which is reached. Returns the first failure, only this once.
    std::optional<Error> take_failure(uint64_t point);

    // Keeps a stream that nobody waits for from gathering checks.
    void drop_passed(uint64_t point);

    // The point of the last check up to `point`.
    std::optional<uint64_t> last(uint64_t point);

private:
    struct Check {
        explicit Check(const vnpu_stream_check& given) : functions(given) {}
        Check(const Check&) = delete;
        ~Check();

        // A failure is kept, because a check need not give it twice.
        vnpu_status verdict();

        vnpu_stream_check functions;
        std::optional<Error> failure;
    };

    std::mutex mutex_;
    std::multimap<uint64_t, Check> checks_;  // by point
};

}  // namespace vnpu::runtime
