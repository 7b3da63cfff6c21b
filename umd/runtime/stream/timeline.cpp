// SPDX-License-Identifier: MIT
#include "runtime/stream/timeline.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>

#include "runtime/threads.h"

namespace vnpu::runtime {
namespace {

// A wait in the driver cannot hear an alarm, so it is cut into pieces this long.
constexpr std::chrono::milliseconds longest_deaf_wait{20};

class ImportedTimeline final : public Timeline {
public:
    explicit ImportedTimeline(std::shared_ptr<hal::Timeline> fence) : fence_(std::move(fence)) {}

    bool reached(uint64_t point) override { return fence_->completed() >= point; }
    bool wait(uint64_t point, Clock::time_point deadline) override {
        return fence_->wait(point, deadline);
    }
    bool issued(uint64_t) override { return true; }
    std::optional<hal::Fence> fence(uint64_t point) override { return hal::Fence{fence_, point}; }

    std::optional<Error> failure(uint64_t) override {
        if (fence_->first_failed() == 0) {
            return std::nullopt;
        }
        return Error(VNPU_ERROR_FAULT,
                     "the work behind an imported event failed; its owner can tell why");
    }

private:
    std::shared_ptr<hal::Timeline> fence_;
};

class FailedTimeline final : public Timeline {
public:
    explicit FailedTimeline(const Error& error) : error_(error) {}

    bool reached(uint64_t) override { return true; }
    bool wait(uint64_t, Clock::time_point) override { return true; }
    bool issued(uint64_t) override { return true; }
    std::optional<hal::Fence> fence(uint64_t) override { return std::nullopt; }
    std::optional<Error> failure(uint64_t) override { return error_; }

private:
    std::optional<Error> error_;
};

class OrderingTimeline final : public Timeline {
public:
    explicit OrderingTimeline(std::shared_ptr<Timeline> queue) : queue_(std::move(queue)) {}

    bool reached(uint64_t point) override { return queue_->reached(point); }
    bool wait(uint64_t point, Clock::time_point deadline) override {
        return queue_->wait(point, deadline);
    }
    bool issued(uint64_t point) override { return queue_->issued(point); }
    std::optional<hal::Fence> fence(uint64_t point) override { return queue_->fence(point); }
    std::optional<Error> failure(uint64_t) override { return std::nullopt; }

    std::optional<Prerequisites> prerequisites(uint64_t point) override {
        return issued(point) ? Timeline::prerequisites(point) : std::nullopt;
    }

    Watch watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) override {
        return queue_->watch(point, alarm);
    }

    // Work that is stalled for good is about to be cancelled, which ends this wait. In a circle of
    // waits, though, one that is of another kind must give up.
    bool stalled(uint64_t point, StallSearch& search) override {
        if (!search.for_good) {
            return queue_->stalled(point, search);
        }
        const bool is_askers_own = search.visited.empty();
        return !is_askers_own && queue_->stalled(point, search) &&
               std::ranges::find(search.visited, search.asker) != search.visited.end();
    }

private:
    const std::shared_ptr<Timeline> queue_;
};

Clock::time_point deadline_after(uint64_t timeout_ns) {
    if (timeout_ns > INT64_MAX / 2) {
        return forever;
    }
    return Clock::now() + std::chrono::nanoseconds(timeout_ns);
}

posix::UniqueFd own_descriptor(int fd) {
    if (fd < 0) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "cannot make a descriptor: {}", std::strerror(errno));
    }
    return posix::UniqueFd(fd);
}

}  // namespace

std::optional<Prerequisites> Timeline::prerequisites(uint64_t point) {
    return Prerequisites{{{shared_from_this(), point}}};
}

Watch Timeline::watch(uint64_t /*point*/, const std::shared_ptr<Alarm>& /*alarm*/) {
    return {};
}

bool Marker::await(const std::function<bool()>& done, const std::shared_ptr<Alarm>& alarm,
                   Clock::time_point deadline) const {
    if (done()) {
        return true;
    }
    do {
        const auto [running, is_needed] = timeline->watch(point, alarm);
        if (done()) {
            return true;
        }
        const Clock::time_point next_look = std::min(deadline, Clock::now() + longest_deaf_wait);
        if (!running.timeline) {
            alarm->sleep(deadline);
        } else if (is_needed) {
            running.wait(next_look);
        } else if (!running.wait(Clock::time_point{})) {
            alarm->sleep(next_look);
        }
    } while (Clock::now() < deadline);
    return done();
}

bool Marker::finish(uint64_t timeout_ns) const {
    if (timeout_ns != 0) {
        refuse_wait_in_callback();
    }
    const bool done = wait(deadline_after(timeout_ns));
    if (timeline) {
        timeline->flush_output();
    }
    if (!done) {
        return false;
    }
    if (const std::optional<Error> error = failure()) {
        throw Error(*error);
    }
    return true;
}

bool Marker::synchronize(uint64_t timeout_ns) const {
    if (!finish(timeout_ns)) {
        return false;
    }
    if (const std::optional<Error> error = timeline ? timeline->conclude(point) : std::nullopt) {
        throw Error(*error);
    }
    return true;
}

posix::UniqueFd Marker::poll_fd(bool has_fences) const {
    if (has_fences && issued()) {
        if (const std::optional<hal::Fence> pending = fence()) {
            return pending->timeline->export_fence(pending->point);
        }
    }
    const bool done = reached();
    posix::UniqueFd result = own_descriptor(eventfd(done, EFD_CLOEXEC));
    if (!done) {
        // The caller may close its descriptor at any time.
        const auto writer = std::make_shared<posix::UniqueFd>(
            own_descriptor(fcntl(result.get(), F_DUPFD_CLOEXEC, 0)));
        start_thread([marker = *this, writer] {
            marker.wait();
            eventfd_write(writer->get(), 1);
        }).detach();
    }
    return result;
}

void Prerequisites::add(Prerequisites more) {
    for (const Marker& wait : more.waits) {
        keep_latest(waits, wait);
    }
    for (const DroppedWait& wait : more.dropped) {
        keep_latest(dropped, wait);
    }
    if (!cancellation) {
        cancellation = std::move(more.cancellation);
    }
}

std::optional<Prerequisites> prerequisites_of(const std::vector<Marker>& markers) {
    Prerequisites all;
    for (const Marker& marker : markers) {
        std::optional<Prerequisites> one = marker.timeline->prerequisites(marker.point);
        if (!one) {
            return std::nullopt;
        }
        all.add(std::move(*one));
    }
    return all;
}

void keep_latest(std::vector<Marker>& markers, const Marker& marker) {
    const auto same = std::ranges::find(markers, marker.timeline, &Marker::timeline);
    if (same == markers.end()) {
        markers.push_back(marker);
    } else {
        same->point = std::max(same->point, marker.point);
    }
}

void keep_latest(std::vector<DroppedWait>& waits, const DroppedWait& wait) {
    const auto same = std::ranges::find(waits, wait.timeline.lock(), [](const DroppedWait& other) {
        return other.timeline.lock();
    });
    if (same == waits.end()) {
        waits.push_back(wait);
    } else {
        same->point = std::max(same->point, wait.point);
    }
}

std::shared_ptr<Timeline> without_failures(std::shared_ptr<Timeline> queue) {
    return std::make_shared<OrderingTimeline>(std::move(queue));
}

Marker failed_marker(const Error& error) {
    return {std::make_shared<FailedTimeline>(error), 1};
}

Marker imported_marker(std::shared_ptr<hal::Timeline> fence) {
    return {std::make_shared<ImportedTimeline>(std::move(fence)), 1};
}

}  // namespace vnpu::runtime
