// SPDX-License-Identifier: MIT
#include "compiler/jit/helpers.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace vnpu::jit {

struct HelperLease::Member {
    explicit Member(const Installation& chosen)
        : installation(chosen), helper(chosen.program, toolchain::Helper::Role::library) {}

    const Installation installation;
    toolchain::Helper helper;
};

struct HelperLease::Pool {
    // Never destroyed: at exit other threads may still compile, and after a fork any of them may
    // have held the old one's lock.
    static Pool& of_this_process() {
        static std::atomic<Pool*> current;
        for (Pool* pool = current;;) {
            if (pool && pool->owner == getpid()) {
                return *pool;
            }
            auto fresh = std::make_unique<Pool>(pool);
            if (current.compare_exchange_strong(pool, fresh.get())) {
                return *fresh.release();
            }
        }
    }

    explicit Pool(const Pool* parents) : inherited(parents) { idle.reserve(vacancies); }

    const Pool* const inherited;  // so that it is no leak
    const pid_t owner = getpid();
    std::mutex mutex;
    std::condition_variable returned;
    unsigned vacancies = std::clamp(std::thread::hardware_concurrency(), 1u, 4u);
    std::vector<std::unique_ptr<Member>> idle;
};

HelperLease::HelperLease(const Installation& installation) : pool_(Pool::of_this_process()) {
    std::unique_lock lock(pool_.mutex);
    pool_.returned.wait(lock, [&] { return pool_.vacancies > 0; });
    std::erase_if(pool_.idle, [&](const auto& idle) { return idle->installation != installation; });
    if (pool_.idle.empty()) {
        member_ = std::make_unique<Member>(installation);
    } else {
        member_ = std::move(pool_.idle.back());
        pool_.idle.pop_back();
    }
    --pool_.vacancies;
}

HelperLease::~HelperLease() {
    const std::lock_guard lock(pool_.mutex);
    pool_.idle.push_back(std::move(member_));
    ++pool_.vacancies;
    pool_.returned.notify_one();
}

toolchain::Helper* HelperLease::operator->() const {
    return &member_->helper;
}

}  // namespace vnpu::jit
