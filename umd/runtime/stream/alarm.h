// SPDX-License-Identifier: MIT
// How one thread sleeps until any of several things changes.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace vnpu::runtime {

// Thread-safe. A ring that comes before the sleep ends it too.
class Alarm {
public:
    void ring() {
        {
            const std::lock_guard lock(mutex_);
            rung_ = true;
        }
        changed_.notify_one();
    }

    void sleep(std::chrono::steady_clock::time_point deadline) {
        std::unique_lock lock(mutex_);
        changed_.wait_until(lock, deadline, [&] { return rung_; });
        rung_ = false;
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool rung_ = false;
};

// The alarms to ring at an object's next change. Its owner's lock guards it.
class Watchers {
public:
    void add(const std::shared_ptr<Alarm>& alarm) {
        std::erase_if(alarms_, [&](const std::weak_ptr<Alarm>& other) {
            return other.expired() || other.lock() == alarm;
        });
        alarms_.push_back(alarm);
    }

    void ring() {
        for (const std::weak_ptr<Alarm>& watcher : alarms_) {
            if (const std::shared_ptr<Alarm> alarm = watcher.lock()) {
                alarm->ring();
            }
        }
        alarms_.clear();
    }

private:
    std::vector<std::weak_ptr<Alarm>> alarms_;
};

}  // namespace vnpu::runtime
