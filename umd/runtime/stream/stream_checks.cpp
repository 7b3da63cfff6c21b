// SPDX-License-Identifier: MIT
#include "runtime/stream/stream_checks.h"

namespace vnpu::runtime {

StreamChecks::Check::~Check() {
    if (functions.release) {
        functions.release(functions.user_data);
    }
}

vnpu_status StreamChecks::Check::verdict() {
    if (failure) {
        return failure->status();
    }
    const vnpu_status status = functions.verdict(functions.user_data);
    if (status != VNPU_SUCCESS && status != VNPU_NOT_READY) {
        failure = Error(status, vnpu_get_last_error());
    }
    return status;
}

void StreamChecks::add(uint64_t point, const vnpu_stream_check& check) {
    const std::lock_guard lock(mutex_);
    checks_.emplace(point, check);
}

std::optional<Error> StreamChecks::take_failure(uint64_t point) {
    std::optional<Error> failure;
    const std::lock_guard lock(mutex_);
    for (auto check = checks_.begin(); check != checks_.end() && check->first <= point;) {
        if (check->second.verdict() == VNPU_NOT_READY) {
            ++check;
            continue;
        }
        if (!failure) {
            failure = check->second.failure;
        }
        check = checks_.erase(check);
    }
    return failure;
}

void StreamChecks::drop_passed(uint64_t point) {
    const std::lock_guard lock(mutex_);
    while (!checks_.empty() && checks_.begin()->first <= point &&
           checks_.begin()->second.verdict() == VNPU_SUCCESS) {
        checks_.erase(checks_.begin());
    }
}

std::optional<uint64_t> StreamChecks::last(uint64_t point) {
    const std::lock_guard lock(mutex_);
    const auto beyond = checks_.upper_bound(point);
    return beyond == checks_.begin() ? std::nullopt : std::optional(std::prev(beyond)->first);
}

}  // namespace vnpu::runtime
