// SPDX-License-Identifier: MIT
// Runs the device's cores, as tasks, on the host's threads. A task runs in short slices, on one
// worker at a time, and keeps all of its state between them.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include <vnpu/hw/registers.h>

#include "core/host.h"

namespace vnpu::core {

using TaskSet = uint64_t;

constexpr unsigned control_task = 0;
constexpr unsigned copy_task = 1;
constexpr unsigned first_tile_task = 2;
constexpr unsigned task_count = first_tile_task + VNPU_MAX_TILES;
constexpr uint64_t never = ~uint64_t{0};

constexpr TaskSet task_bit(unsigned task) {
    return TaskSet{1} << task;
}

struct Slice {
    unsigned worker;
    uint64_t start_time;

    // Tasks to run afterwards, this one too if it has more to do. Other workers learn of them only
    // once this worker has taken its pick, so a chain of short tasks stays on one warm core.
    TaskSet woken = 0;

    void wake(unsigned task) { woken |= task_bit(task); }
};

class WorkerPool {
public:
    // A task must tolerate a slice in which it has nothing to do.
    using RunSlice = std::function<void(unsigned task, Slice&)>;

    WorkerPool(const Host& host, RunSlice run_slice);

    void run_worker(unsigned index);
    void shut_down();

    // In place of workers: runs one slice, if one is ready.
    void step();

    // From outside a slice.
    void wake(unsigned task);

    // From inside a slice. Replaces the task's earlier deadline.
    void wake_at(unsigned task, uint64_t time);

    // Returns once no slice is running. None starts until every hold is released.
    void hold();
    void release();
    bool held() const { return holds_.load(std::memory_order_relaxed) != 0; }

    // Whether a long slice should end early.
    bool wants_worker() const {
        return held() || (ready_.load(std::memory_order_relaxed) & task_bit(control_task)) != 0;
    }

    // As VNPU_REG_HELD_UP. For the owner.
    bool is_held_up();

    // Forgets every wake-up and deadline. The pool is held.
    void clear();

private:
    struct Worker {
        unsigned index;
        unsigned previous = copy_task;
        unsigned turn = copy_task;  // the last task other than the control core
    };

    static unsigned choose(const Worker& worker, TaskSet candidates, TaskSet woken);
    unsigned claim(const Worker& worker, TaskSet woken);
    TaskSet run(Worker& worker, unsigned task, uint64_t now);
    void leave(unsigned task);
    bool has_work() const;
    void wake_a_sleeper();
    void fire_deadlines(uint64_t now);
    void idle();
    bool spin();
    void sleep();

    const Host& host_;
    const RunSlice run_slice_;
    Worker stepper_{0};

    alignas(64) std::atomic<TaskSet> ready_{0};
    std::atomic<unsigned> holds_{0};
    std::atomic<unsigned> busy_workers_{0};
    std::atomic<unsigned> spinning_workers_{0};
    std::atomic<unsigned> sleeping_workers_{0};
    std::atomic<bool> shutting_down_{false};
    std::atomic<uint64_t> next_deadline_{never};
    alignas(64) std::atomic<TaskSet> running_{0};
    std::atomic<TaskSet> awaited_{0};  // had work when is_held_up() was last false

    std::mutex mutex_;
    std::condition_variable work_arrived_;
    std::condition_variable slice_ended_;
    std::array<uint64_t, task_count> deadlines_{};
};

class ScopedHold {
public:
    explicit ScopedHold(WorkerPool& pool) : pool_(pool) { pool_.hold(); }
    ~ScopedHold() { pool_.release(); }
    ScopedHold(const ScopedHold&) = delete;
    ScopedHold& operator=(const ScopedHold&) = delete;

private:
    WorkerPool& pool_;
};

}  // namespace vnpu::core
