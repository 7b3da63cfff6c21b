// SPDX-License-Identifier: MIT
#include "runtime/stream/hold.h"

#include <algorithm>

namespace vnpu::runtime {
namespace {

// A stall that begins on another queue rings no alarm here, nor does a fault.
constexpr std::chrono::milliseconds stall_check_period{10};

}  // namespace

Hold::Outlook Hold::outlook(const std::vector<Marker>& waits, bool doomed) {
    if (doomed || cancelling_) {
        return Outlook::unwanted;
    }
    Outlook result = Outlook::quiet;
    if (waits.size() > 1) {
        for (const Marker& marker : waits) {
            if (marker.timeline->watch(marker.point, alarm_).running.timeline) {
                result = Outlook::may_fail_unheard;
            }
            const std::optional<Prerequisites> needed =
                marker.timeline->prerequisites(marker.point);
            if (needed && needed->cancellation) {
                return Outlook::unwanted;
            }
        }
    }
    return result;
}

Prerequisites Hold::wait(const std::vector<Marker>& waits, bool doomed) {
    const auto look = [&] { return outlook(waits, doomed); };
    Prerequisites all;
    for (const Marker& marker : waits) {
        set_current(marker);
        if (std::optional<Prerequisites> one = wait_for_one(marker, look)) {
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
                                                const std::function<Outlook()>& look) {
    std::optional<Prerequisites> known;
    for (bool over = false; !over;) {
        const Outlook seen = look();
        const bool unwanted = seen == Outlook::unwanted;
        const auto has_news = [&] {
            known = marker.timeline->prerequisites(marker.point);
            over = known || marker.stalled({.for_good = !unwanted, .asker = &queue_});
            return over || look() != seen;
        };
        marker.await(has_news, alarm_,
                     seen == Outlook::quiet ? forever : Clock::now() + stall_check_period);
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
