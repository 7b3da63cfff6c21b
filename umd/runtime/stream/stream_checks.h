// SPDX-License-Identifier: MIT
// The checks of one stream that no wait has had the verdict of. See vnpu_stream_add_check.
#pragma once

#include <list>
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

private:
    struct Check {
        Check(uint64_t at, const vnpu_stream_check& given) : point(at), functions(given) {}
        Check(const Check&) = delete;
        ~Check();

        vnpu_status verdict() const { return functions.verdict(functions.user_data); }

        uint64_t point;
        vnpu_stream_check functions;
    };

    std::mutex mutex_;
    std::list<Check> checks_;
};

}  // namespace vnpu::runtime
