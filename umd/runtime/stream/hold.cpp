// SPDX-License-Identifier: MIT
#include "runtime/stream/hold.h"

#include <algorithm>

namespace vnpu::runtime {
namespace {

// A stall that begins on another queue rings no alarm here.
constexpr std::chrono::milliseconds stall_check_period{10};

}  // namespace

Prerequisites Hold::wait(const std::vector<Marker>& waits, bool doomed) {
    const auto has_failed = [&](const Marker& marker) {
        marker.timeline->watch(marker.point, alarm_);
        const std::optional<Prerequisites> needed = marker.timeline->prerequisites(marker.point);
        return needed && needed->cancellation;
    };
    const auto is_unwanted = [&] {
        return doomed || cancelling_ ||
               (waits.size() > 1 && std::ranges::any_of(waits, has_failed));
    };

    Prerequisites all;
    for (const Marker& marker : waits) {
        set_current(marker);
        if (std::optional<Prerequisites> one = wait_for_one(marker, is_unwanted)) {
            all.add(std::move(*one));
        } else {
            all.dropped.push_back({marker.timeline, marker.point});
            doomed = true;
        }
    }
    set_current({});
    if (!all.dropped.empty() && !all.cancellation) {
        all.cancellation =
            Error(VNPU_ERROR_CANCELLED,
                  fmt::format("work was cancelled: it waited for a signal when {} was destroyed",
                              cancelling_ ? "its stream" : "the semaphore"));
    }
    return all;
}

std::optional<Prerequisites> Hold::wait_for_one(const Marker& marker,
                                                const std::function<bool()>& is_unwanted) {
    std::optional<Prerequisites> known;
    for (bool over = false; !over;) {
        const bool unwanted = is_unwanted();
        const auto has_news = [&] {
            known = marker.timeline->prerequisites(marker.point);
            over = known || marker.stalled({.for_good = !unwanted});
            return over || (!unwanted && is_unwanted());
        };
        marker.await(has_news, alarm_, unwanted ? Clock::now() + stall_check_period : forever);
    }
    return known;
}

void Hold::cancel_stalls() {
    cancelling_ = true;
    alarm_->ring();
}

Marker Hold::current() {
    const std::lock_guard lock(mutex_);
    return current_;
}

void Hold::set_current(Marker marker) {
    const std::lock_guard lock(mutex_);
    std::swap(current_, marker);
}

}  // namespace vnpu::runtime
