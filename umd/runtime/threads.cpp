// SPDX-License-Identifier: MIT
#include "runtime/threads.h"

#include <pthread.h>

#include <csignal>
#include <mutex>

#include "runtime/error.h"

namespace vnpu::runtime {
namespace {

thread_local bool is_runtime_thread = false;

// Blocks all but the signals that a thread raises on itself, which must reach crash handlers.
class BlockedSignals {
public:
    BlockedSignals() {
        sigset_t blocked;
        sigfillset(&blocked);
        for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) {
            sigdelset(&blocked, signal);
        }
        pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

private:
    sigset_t previous_;
};

struct Starts {
    std::mutex mutex;
    std::list<std::chrono::steady_clock::time_point> times;  // the earliest first
};

// Never destroyed: callbacks may run at exit.
Starts& starts() {
    static auto* const instance = new Starts;
    return *instance;
}

}  // namespace

RunningCallback::RunningCallback() {
    const std::lock_guard lock(starts().mutex);
    start_ = starts().times.insert(starts().times.end(), Clock::now());
}

RunningCallback::~RunningCallback() {
    const std::lock_guard lock(starts().mutex);
    starts().times.erase(start_);
}

RunningCallback::Clock::duration RunningCallback::longest() {
    const std::lock_guard lock(starts().mutex);
    return starts().times.empty() ? Clock::duration{} : Clock::now() - starts().times.front();
}

std::thread start_thread(std::function<void()> body) {
    const BlockedSignals inherited;
    return std::thread([body = std::move(body)] {
        pthread_setname_np(pthread_self(), "vnpu");
        is_runtime_thread = true;
        body();
    });
}

bool in_callback() {
    return is_runtime_thread;
}

void refuse_wait_in_callback() {
    if (in_callback()) {
        fail(VNPU_ERROR_INVALID_STATE,
             "this call waits for the device, which a callback must not do");
    }
}

}  // namespace vnpu::runtime
