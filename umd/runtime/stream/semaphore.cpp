// SPDX-License-Identifier: MIT
#include "runtime/stream/semaphore.h"

#include <algorithm>

namespace vnpu::runtime {

Semaphore::Semaphore(Signaller signaller, uint64_t initial_value)
    : signaller_(signaller), value_(initial_value), highest_(initial_value) {}

void Semaphore::signal(uint64_t value, Marker after) {
    Lock lock(mutex_);
    advance(lock);
    if (failure_) {
        throw Error(*failure_);
    }
    if (value <= value_) {
        runtime::fail(VNPU_ERROR_INVALID_ARGUMENT, "cannot signal {}: the semaphore is at {}",
                      value, value_.load());
    }
    if (pending_.contains(value)) {
        runtime::fail(VNPU_ERROR_INVALID_ARGUMENT,
                      "cannot signal {}: a stream is already to signal it", value);
    }
    if (after.timeline) {
        pending_.emplace(value, std::move(after));
    } else {
        highest_ = std::max(highest_, value);
    }
    // They are woken without the lock, which is the first thing that they need.
    Watchers watchers = std::exchange(watchers_, {});
    settle_locked();
    lock.unlock();
    watchers.ring();
}

void Semaphore::fail(const Error& error) {
    Lock lock(mutex_);
    advance(lock);
    look_past_lowest(lock);
    if (!failure_) {
        failure_ = error;
        settle_locked();
    }
}

void Semaphore::abandon() {
    const Lock lock(mutex_);
    abandoned_ = true;
    settle_locked();
}

uint64_t Semaphore::value() {
    wait(UINT64_MAX, Clock::time_point{});  // only a wait notices a lost device
    Lock lock(mutex_);
    look_past_lowest(lock);
    if (failure_) {
        throw Error(*failure_);
    }
    return value_;
}

// Brings the rest of the state in line with a change.
void Semaphore::settle_locked() {
    if (failure_) {
        pending_.clear();
    } else if (!pending_.empty()) {
        value_ = std::min(highest_, pending_.begin()->first - 1);
    } else {
        value_ = highest_;
        if (abandoned_) {
            failure_ = Error(VNPU_ERROR_CANCELLED,
                             fmt::format("the semaphore was destroyed at {}", highest_));
        }
    }
    watchers_.ring();
}

// Takes in a pending signal if it has happened. Unlocks meanwhile.
bool Semaphore::retire(Lock& lock, uint64_t value) {
    const auto signal = pending_.find(value);
    if (signal == pending_.end()) {
        return true;
    }
    const Marker marker = signal->second;
    lock.unlock();
    const bool happened = marker.reached();
    const std::optional<Error> error = happened ? marker.failure() : std::nullopt;
    lock.lock();

    if (happened && pending_.erase(value) != 0) {
        keep_latest(unconcluded_, marker);
        highest_ = std::max(highest_, value);
        failure_ = error;
        settle_locked();
    }
    return happened;
}

// Nothing tells a semaphore when a stream's work ends, so it looks whenever it is asked.
void Semaphore::advance(Lock& lock) {
    while (!pending_.empty() && retire(lock, pending_.begin()->first)) {
    }
}

void Semaphore::advance_to(Lock& lock, uint64_t wanted) {
    advance(lock);
    if (!pending_.empty() && wanted < pending_.begin()->first) {
        look_past_lowest(lock);
    }
}

// Another stream's higher signal may have happened, which gives the values below the lowest
// pending.
void Semaphore::look_past_lowest(Lock& lock) {
    if (pending_.empty() || highest_ >= pending_.begin()->first - 1) {
        return;
    }
    std::map<const Timeline*, uint64_t> earliest;
    for (const auto& [value, marker] : pending_) {
        const auto [known, is_new] = earliest.try_emplace(marker.timeline.get(), value);
        if (!is_new && marker.point < pending_.at(known->second).point) {
            known->second = value;
        }
    }
    earliest.erase(pending_.begin()->second.timeline.get());
    for (const auto& [timeline, value] : earliest) {
        retire(lock, value);
    }
}

bool Semaphore::reached(uint64_t point) {
    if (value_ >= point) {
        return true;
    }
    Lock lock(mutex_);
    advance_to(lock, point);
    return value_ >= point || failure_;
}

bool Semaphore::wait(uint64_t point, Clock::time_point deadline) {
    const auto is_reached = [&] { return reached(point); };
    return is_reached() ||
           Marker{shared_from_this(), point}.await(is_reached, std::make_shared<Alarm>(), deadline);
}

std::optional<Error> Semaphore::failure(uint64_t point) {
    const Lock lock(mutex_);
    return point > value_ ? failure_ : std::nullopt;
}

std::optional<Error> Semaphore::conclude(uint64_t /*point*/) {
    Lock lock(mutex_);
    while (!unconcluded_.empty()) {
        const Marker marker = std::move(unconcluded_.back());
        unconcluded_.pop_back();
        lock.unlock();
        if (std::optional<Error> error = marker.timeline->conclude(marker.point)) {
            return error;
        }
        lock.lock();
    }
    return std::nullopt;
}

void Semaphore::flush_output() {
    Lock lock(mutex_);
    const std::vector<Marker> markers = unconcluded_;
    lock.unlock();
    for (const Marker& marker : markers) {
        marker.timeline->flush_output();
    }
}

std::optional<hal::Fence> Semaphore::fence(uint64_t point) {
    wait(point, forever);
    return std::nullopt;
}

std::optional<Prerequisites> Semaphore::prerequisites(uint64_t point) {
    Lock lock(mutex_);
    advance_to(lock, point);
    if (value_ >= point) {
        return Prerequisites{};
    }
    if (failure_) {
        return Prerequisites{.cancellation = failure_};
    }
    // A higher signal's fence will not do, because the host may yet signal this value sooner.
    if (highest_ < point && !pending_.contains(point)) {
        return std::nullopt;
    }
    std::vector<Marker> markers;
    std::for_each(pending_.begin(), pending_.upper_bound(point),
                  [&](const auto& signal) { keep_latest(markers, signal.second); });
    lock.unlock();
    return prerequisites_of(markers);
}

Marker Semaphore::watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) {
    Lock lock(mutex_);
    watchers_.add(alarm);
    std::vector<Marker> markers;
    if (const auto beyond = pending_.upper_bound(point); beyond != pending_.begin()) {
        // All of these are needed. Waiting for the highest saves waking for each.
        markers = {std::prev(beyond)->second, pending_.begin()->second};
    } else {
        // The first signal of any stream is enough.
        for (const auto& [value, marker] : pending_) {
            if (std::ranges::find(markers, marker.timeline, &Marker::timeline) == markers.end()) {
                markers.push_back(marker);
            }
        }
    }
    lock.unlock();

    Marker running;
    for (const Marker& marker : markers) {
        marker.timeline->watch(marker.point, alarm);
        if (!running.timeline && marker.issued() && !marker.reached()) {
            running = marker;
        }
    }
    return running;
}

bool Semaphore::stalled(uint64_t point, StallSearch& search) {
    Lock lock(mutex_);
    if (signaller_ == Signaller::runtime || (search.for_good && !abandoned_)) {
        return false;
    }
    advance_to(lock, point);
    for (auto next = pending_.begin(); next != pending_.end();) {
        const auto [value, marker] = *next;
        lock.unlock();
        if (!marker.reached() && !marker.timeline->stalled(marker.point, search)) {
            return false;
        }
        lock.lock();
        next = pending_.upper_bound(value);
    }
    lock.unlock();
    return !reached(point);
}

}  // namespace vnpu::runtime
