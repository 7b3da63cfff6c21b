// SPDX-License-Identifier: MIT
#include "runtime/stream/stream_checks.h"

namespace vnpu::runtime {

StreamChecks::Check::~Check() {
    if (functions.release) {
        functions.release(functions.user_data);
    }
}

void StreamChecks::add(uint64_t point, const vnpu_stream_check& check) {
    const std::lock_guard lock(mutex_);
    checks_.emplace_back(point, check);
}

std::optional<Error> StreamChecks::take_failure(uint64_t point) {
    std::optional<Error> failure;
    const std::lock_guard lock(mutex_);
    for (auto check = checks_.begin(); check != checks_.end() && check->point <= point;) {
        const vnpu_status status = check->verdict();
        if (status == VNPU_NOT_READY) {
            ++check;
            continue;
        }
        if (status != VNPU_SUCCESS && !failure) {
            failure = Error(status, vnpu_get_last_error());
        }
        check = checks_.erase(check);
    }
    return failure;
}

void StreamChecks::drop_passed(uint64_t point) {
    const std::lock_guard lock(mutex_);
    while (!checks_.empty() && checks_.front().point <= point &&
           checks_.front().verdict() == VNPU_SUCCESS) {
        checks_.pop_front();
    }
}

}  // namespace vnpu::runtime
