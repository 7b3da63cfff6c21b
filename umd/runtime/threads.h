// SPDX-License-Identifier: MIT
// The runtime's own threads.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <thread>

namespace vnpu::runtime {

// The thread receives none of the application's signals.
std::thread start_thread(std::function<void()> body);

// These threads run host callbacks. Work may be waiting for those, so they must not wait for work.
bool in_callback();
void refuse_wait_in_callback();

// Lives while a callback runs.
class RunningCallback {
public:
    using Clock = std::chrono::steady_clock;

    RunningCallback();
    RunningCallback(const RunningCallback&) = delete;
    ~RunningCallback();

    // How long the process's oldest has run; zero if none does.
    static Clock::duration longest();

private:
    std::list<Clock::time_point>::iterator start_;
};

}  // namespace vnpu::runtime
