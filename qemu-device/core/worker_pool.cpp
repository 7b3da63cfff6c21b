// SPDX-License-Identifier: MIT
#include "core/worker_pool.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

namespace vnpu::core {
namespace {

constexpr unsigned no_task = task_count;

// Long enough to outlast a peer's last block, as going to sleep and waking costs some 50 us.
constexpr std::chrono::microseconds spin_limit{500};
constexpr unsigned polls_between_yields = 64;
constexpr uint64_t longest_sleep_ns = 60'000'000'000;

void relax_cpu() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

}  // namespace

WorkerPool::WorkerPool(const Host& host, RunSlice run_slice)
    : host_(host), run_slice_(std::move(run_slice)) {
    deadlines_.fill(never);
}

void WorkerPool::run_worker(unsigned index) {
    Worker worker{index};
    TaskSet woken = 0;
    ++busy_workers_;
    while (!shutting_down_.load(std::memory_order_relaxed)) {
        const unsigned task = claim(worker, woken);
        woken = 0;
        // Read after the claim, so that a task woken by its deadline sees that it has passed.
        const uint64_t now = host_.now();
        if (now >= next_deadline_.load(std::memory_order_relaxed)) {
            fire_deadlines(now);
            if (task != no_task) {
                wake_a_sleeper();
            }
        }
        if (task == no_task) {
            idle();
            continue;
        }
        woken = run(worker, task, now);
    }
    --busy_workers_;
}

void WorkerPool::step() {
    const uint64_t now = host_.now();
    fire_deadlines(now);
    if (const unsigned task = claim(stepper_, 0); task != no_task) {
        ready_ |= run(stepper_, task, now);
    }
}

// Returns the tasks that the slice woke.
TaskSet WorkerPool::run(Worker& worker, unsigned task, uint64_t now) {
    Slice slice{worker.index, now};
    run_slice_(task, slice);
    if (awaited_.load(std::memory_order_relaxed) & task_bit(task)) {
        awaited_ &= ~task_bit(task);
    }
    leave(task);
    worker.previous = task;
    if (task != control_task) {
        worker.turn = task;
    }
    return slice.woken;
}

void WorkerPool::shut_down() {
    const std::lock_guard lock(mutex_);
    shutting_down_ = true;
    ++holds_;  // ends any wait for the owner
    work_arrived_.notify_all();
}

void WorkerPool::wake(unsigned task) {
    ready_ |= task_bit(task);
    wake_a_sleeper();
}

// No sleeper needs telling: the calling worker looks at the deadlines before it sleeps itself.
void WorkerPool::wake_at(unsigned task, uint64_t time) {
    const std::lock_guard lock(mutex_);
    deadlines_[task] = time;
    next_deadline_ = *std::min_element(deadlines_.begin(), deadlines_.end());
}

void WorkerPool::hold() {
    ++holds_;
    std::unique_lock lock(mutex_);
    slice_ended_.wait(lock, [this] { return running_ == 0; });
}

void WorkerPool::release() {
    const std::lock_guard lock(mutex_);
    if (--holds_ == 0) {
        work_arrived_.notify_one();
    }
}

// A pool that is held waits for its owner, and not for the host.
bool WorkerPool::is_held_up() {
    const TaskSet pending = ready_ | running_;
    if ((awaited_ & pending) != 0 && !held()) {
        return true;
    }
    awaited_ = pending;
    return false;
}

void WorkerPool::clear() {
    const std::lock_guard lock(mutex_);
    ready_ = 0;
    deadlines_.fill(never);
    next_deadline_ = never;
}

// The control core goes first, but not twice running. The rest take turns, except that a fresh
// dispatch gives each worker the same tile as last time, whose scratchpad is still in its cache.
unsigned WorkerPool::choose(const Worker& worker, TaskSet candidates, TaskSet woken) {
    const TaskSet others = candidates & ~task_bit(control_task);
    if (others == 0 || (others != candidates && worker.previous != control_task)) {
        return control_task;
    }
    const unsigned home = first_tile_task + worker.index % VNPU_MAX_TILES;
    if (worker.previous == control_task && (others & ~woken) == 0 && (others & task_bit(home))) {
        return home;
    }
    const TaskSet later = others & ~(task_bit(worker.turn + 1) - 1);
    return std::countr_zero(later != 0 ? later : others);
}

// A worker looks at `ready_` after it leaves a task, so a task that is woken while it runs is not
// lost.
unsigned WorkerPool::claim(const Worker& worker, TaskSet woken) {
    for (;;) {
        const TaskSet candidates = woken | (ready_ & ~running_);
        if (candidates == 0) {
            return no_task;
        }
        const unsigned task = choose(worker, candidates, woken);
        const TaskSet bit = task_bit(task);
        const bool claimed = (running_.fetch_or(bit) & bit) == 0;
        if (claimed && holds_ == 0) {
            if (ready_ & bit) {
                ready_ &= ~bit;
            }
            if (woken & ~bit) {
                ready_ |= woken & ~bit;
            }
            if (has_work()) {
                wake_a_sleeper();
            }
            return task;
        }
        ready_ |= woken;
        woken = 0;
        if (claimed) {
            leave(task);
            return no_task;
        }
    }
}

void WorkerPool::leave(unsigned task) {
    running_ &= ~task_bit(task);
    if (holds_ != 0) {
        const std::lock_guard lock(mutex_);
        slice_ended_.notify_all();
    }
}

bool WorkerPool::has_work() const {
    const TaskSet ready = ready_;
    return ready != 0 && (ready & ~running_) != 0 && holds_ == 0;
}

// One is enough: it wakes the next if it leaves work behind.
void WorkerPool::wake_a_sleeper() {
    if (spinning_workers_ == 0 && sleeping_workers_ != 0) {
        { const std::lock_guard lock(mutex_); }
        work_arrived_.notify_one();
    }
}

void WorkerPool::fire_deadlines(uint64_t now) {
    const std::lock_guard lock(mutex_);
    for (unsigned task = 0; task < task_count; ++task) {
        if (deadlines_[task] <= now) {
            deadlines_[task] = never;
            ready_ |= task_bit(task);
        }
    }
    next_deadline_ = *std::min_element(deadlines_.begin(), deadlines_.end());
}

void WorkerPool::idle() {
    --busy_workers_;
    if (!spin()) {
        sleep();
    }
    ++busy_workers_;
}

// Only a busy peer can bring work soon, so an idle device never spins.
bool WorkerPool::spin() {
    const auto give_up = std::chrono::steady_clock::now() + spin_limit;
    ++spinning_workers_;
    for (unsigned polls = 1; busy_workers_ != 0 && !has_work(); ++polls) {
        relax_cpu();
        if (polls % polls_between_yields == 0) {
            if (std::chrono::steady_clock::now() > give_up) {
                break;
            }
            std::this_thread::yield();
        }
    }
    --spinning_workers_;
    return has_work();
}

// The host's clock may stand still, so a timed sleep ends with another look at it.
void WorkerPool::sleep() {
    const uint64_t now = host_.now();
    std::unique_lock lock(mutex_);
    ++sleeping_workers_;
    if (!has_work() && !shutting_down_) {
        const uint64_t deadline = holds_ != 0 ? never : next_deadline_.load();
        if (deadline == never) {
            work_arrived_.wait(lock);
        } else if (deadline > now) {
            work_arrived_.wait_for(
                lock, std::chrono::nanoseconds(std::min(deadline - now, longest_sleep_ns)));
        }
    }
    --sleeping_workers_;
}

}  // namespace vnpu::core
