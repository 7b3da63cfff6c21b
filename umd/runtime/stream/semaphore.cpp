// SPDX-License-Identifier: MIT
#include "runtime/stream/semaphore.h"

#include <algorithm>

namespace vnpu::runtime {
namespace {

constexpr size_t min_signals_to_prune = 16;

}  // namespace

Semaphore::Semaphore(Signaller signaller, uint64_t initial_value)
    : signaller_(signaller), value_(initial_value), highest_(initial_value) {}

void Semaphore::signal(uint64_t value, Marker after) {
    if (after.timeline) {
        prune_unconcluded();
    }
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
        pending_by_stream_[after.timeline.get()].emplace(after.point, value);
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
    advance(lock);
    if (failure_) {
        throw Error(*failure_);
    }
    return value_;
}

// Brings the rest of the state in line with a change.
void Semaphore::settle_locked() {
    if (failure_) {
        pending_.clear();
        pending_by_stream_.clear();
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

// The pending signal that each stream comes to first, lowest value first.
std::vector<Semaphore::Signal> Semaphore::next_signals_locked() const {
    std::vector<Signal> signals;
    signals.reserve(pending_by_stream_.size());
    for (const auto& [timeline, queued] : pending_by_stream_) {
        const uint64_t value = queued.begin()->second;
        signals.push_back({value, pending_.at(value)});
    }
    std::ranges::sort(signals, {}, &Signal::value);
    return signals;
}

// Takes in a signal that has happened, unless another thread was quicker.
void Semaphore::retire_locked(const Signal& signal) {
    const auto entry = pending_.find(signal.value);
    if (entry == pending_.end() || entry->second.timeline != signal.after.timeline ||
        entry->second.point != signal.after.point) {
        return;
    }
    // The values that it skips stand for its work too.
    const uint64_t below =
        std::max(highest_, entry == pending_.begin() ? 0 : std::prev(entry)->first);
    unconcluded_.emplace(std::min(below, signal.value - 1) + 1, signal.after);

    const auto queued = pending_by_stream_.find(signal.after.timeline.get());
    queued->second.erase({signal.after.point, signal.value});
    if (queued->second.empty()) {
        pending_by_stream_.erase(queued);
    }
    pending_.erase(entry);
    highest_ = std::max(highest_, signal.value);
    settle_locked();
}

// Nothing tells a semaphore when a stream's work ends, so it looks whenever it is asked. A failure
// counts only after one more look, which finds the signals that happened before it.
void Semaphore::advance(Lock& lock) {
    std::optional<Error> failure;
    Marker failed;
    for (bool has_news = true; has_news && !pending_.empty();) {
        has_news = false;
        for (const Signal& signal : next_signals_locked()) {
            lock.unlock();
            const bool happened = signal.after.reached();
            std::optional<Error> error = happened ? signal.after.failure() : std::nullopt;
            lock.lock();
            if (happened && !error) {
                retire_locked(signal);
                has_news = true;
            } else if (happened && !failure) {
                failure = std::move(error);
                failed = signal.after;
                has_news = true;
            }
        }
    }
    if (failure && !failure_) {
        unconcluded_.emplace(UINT64_MAX, std::move(failed));  // for what its kernels printed
        failure_ = std::move(failure);
        settle_locked();
    }
}

// Keeps only the first signal after each check that no wait has had the verdict of.
void Semaphore::prune_unconcluded() {
    Lock lock(mutex_);
    if (unconcluded_.size() < std::max(min_signals_to_prune, 2 * kept_unconcluded_)) {
        return;
    }
    kept_unconcluded_ = unconcluded_.size();
    const std::multimap<uint64_t, Marker> signals = unconcluded_;
    lock.unlock();

    using Point = std::pair<const Timeline*, uint64_t>;
    std::set<Point> checks;
    std::set<std::pair<uint64_t, Point>> needless;
    for (const auto& [value, marker] : signals) {
        const Timeline* const timeline = marker.timeline.get();
        const std::optional<uint64_t> check = marker.timeline->last_open_check(marker.point);
        if (!check || !checks.emplace(timeline, *check).second) {
            marker.timeline->flush_output();
            needless.insert({value, {timeline, marker.point}});
        }
    }

    lock.lock();
    std::erase_if(unconcluded_, [&](const auto& signal) {
        const auto& [value, marker] = signal;
        return needless.erase({value, {marker.timeline.get(), marker.point}}) != 0;
    });
    kept_unconcluded_ = unconcluded_.size();
    lock.unlock();  // the last marker of a stream releases its checks
}

bool Semaphore::reached(uint64_t point) {
    if (value_ >= point) {
        return true;
    }
    Lock lock(mutex_);
    advance(lock);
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

std::optional<Error> Semaphore::conclude(uint64_t point) {
    for (;;) {
        Lock lock(mutex_);
        if (unconcluded_.empty() || unconcluded_.begin()->first > point) {
            return std::nullopt;
        }
        // One stream at a time and all of it at once, as a wait for that stream would.
        Marker last = unconcluded_.begin()->second;
        for (auto signal = unconcluded_.begin();
             signal != unconcluded_.end() && signal->first <= point;) {
            if (signal->second.timeline == last.timeline) {
                last.point = std::max(last.point, signal->second.point);
                signal = unconcluded_.erase(signal);
            } else {
                ++signal;
            }
        }
        lock.unlock();
        if (std::optional<Error> error = last.timeline->conclude(last.point)) {
            return error;
        }
    }
}

void Semaphore::flush_output() {
    Lock lock(mutex_);
    std::set<std::shared_ptr<Timeline>> timelines;
    for (const auto& [value, marker] : unconcluded_) {
        timelines.insert(marker.timeline);
    }
    lock.unlock();
    for (const std::shared_ptr<Timeline>& timeline : timelines) {
        timeline->flush_output();
    }
}

std::optional<hal::Fence> Semaphore::fence(uint64_t point) {
    wait(point, forever);
    return std::nullopt;
}

std::optional<Prerequisites> Semaphore::prerequisites(uint64_t point) {
    Lock lock(mutex_);
    advance(lock);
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

Watch Semaphore::watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) {
    Lock lock(mutex_);
    watchers_.add(alarm);
    if (value_ >= point) {
        return {};
    }
    // Any signal may fail. All up to the point are needed; if there is none, any is enough.
    std::vector<Signal> signals = next_signals_locked();
    const auto beyond = pending_.upper_bound(point);
    const bool any_is_enough = beyond == pending_.begin();
    if (!any_is_enough) {
        // Waiting for the highest saves waking for each.
        const auto& [value, marker] = *std::prev(beyond);
        signals.insert(signals.begin(), {value, marker});
    }
    lock.unlock();

    Watch result;
    for (const auto& [value, marker] : signals) {
        marker.timeline->watch(marker.point, alarm);
        if (!result.running.timeline && marker.issued() && !marker.reached()) {
            result = {marker, any_is_enough || value <= point};
        }
    }
    return result;
}

bool Semaphore::stalled(uint64_t point, StallSearch& search) {
    Lock lock(mutex_);
    if (signaller_ == Signaller::runtime || (search.for_good && !abandoned_)) {
        return false;
    }
    advance(lock);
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
