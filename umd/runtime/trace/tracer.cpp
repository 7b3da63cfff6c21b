// SPDX-License-Identifier: MIT
#include "runtime/trace/tracer.h"

#include <pthread.h>

#include "runtime/threads.h"

namespace vnpu::runtime::trace {
namespace {

// Each wake-up of an emulated CPU takes a host core from the device.
constexpr std::chrono::milliseconds delivery_period{200};
constexpr uint64_t max_clock_age_at_delivery_ns = 10'000'000;

// Past this, a caller waits for the subscribers to catch up.
constexpr size_t max_pending_records = 65536;

thread_local bool delivering = false;

// The child has no delivery thread, and may have been forked while that held a lock.
std::atomic<bool> forked = false;

void check_usable() {
    if (delivering) {
        fail(VNPU_ERROR_INVALID_STATE, "a trace callback cannot subscribe, unsubscribe or flush");
    }
    if (forked) {
        fail(VNPU_ERROR_INVALID_STATE, "this process was forked after its parent began to trace");
    }
}

void stop_in_child() {
    forked = true;
    wanted = 0;
}

}  // namespace

uint64_t next_id() {
    static std::atomic<uint64_t> last = 0;
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

Tracer& Tracer::get() {
    static auto* const tracer = new Tracer;
    return *tracer;
}

bool Tracer::is_delivering() {
    return delivering;
}

void Tracer::subscribe(std::shared_ptr<Subscription> subscription) {
    check_usable();
    const std::lock_guard lock(subscribers_mutex_);
    if (!has_thread_) {
        if (pthread_atfork(nullptr, nullptr, stop_in_child) != 0) {
            throw std::bad_alloc();
        }
        start_thread([this] { run(); }).detach();
        has_thread_ = true;
    }
    subscribers_.push_back(std::move(subscription));
    publish_wanted();
}

void Tracer::unsubscribe(const std::shared_ptr<Subscription>& subscription) {
    flush();
    const std::lock_guard lock(subscribers_mutex_);
    std::erase(subscribers_, subscription);
    publish_wanted();
}

void Tracer::publish_wanted() {
    uint32_t kinds = 0;
    for (const std::shared_ptr<Subscription>& subscriber : subscribers_) {
        kinds |= subscriber->desc.kinds;
    }
    wanted &= kinds | not_started;
    wanted |= kinds;
}

void Tracer::flush() {
    check_usable();
    if (const std::lock_guard lock(subscribers_mutex_); !has_thread_) {
        return;
    }
    std::unique_lock lock(mutex_);
    wait_for_delivery(lock);
}

void Tracer::wait_for_delivery(std::unique_lock<std::mutex>& lock) {
    const uint64_t flush = ++flushes_asked_;
    work_arrived_.notify_one();
    delivered_.wait(lock, [&] { return flushes_done_ >= flush; });
}

void Tracer::add(const vnpu_trace_record& record, Label text) noexcept {
    std::unique_lock lock(mutex_);
    try {
        if (text) {
            pending_.texts.push_back(std::move(text));
        }
        pending_.records.push_back(record);
    } catch (const std::bad_alloc&) {
        return;  // the call itself is done, and must not fail for its record
    }
    if (std::exchange(idle_, false)) {
        work_arrived_.notify_one();
    }
    if (pending_.records.size() >= max_pending_records) {
        wait_for_delivery(lock);
    }
}

void Tracer::add(std::list<TracedJob>& jobs) noexcept {
    const std::lock_guard lock(mutex_);
    pending_.jobs.splice(pending_.jobs.end(), jobs);
    if (std::exchange(idle_, false)) {
        work_arrived_.notify_one();
    }
}

DeviceClock& Tracer::clock_of(hal::Device& device) {
    const std::lock_guard lock(mutex_);
    return clocks_.try_emplace(&device, device).first->second;
}

void Tracer::run() {
    pthread_setname_np(pthread_self(), "vnpu-trace");
    delivering = true;
    Pending batch;  // keeps the jobs that are not complete yet
    std::unique_lock lock(mutex_);
    const auto is_flushing = [&] { return flushes_done_ < flushes_asked_; };
    for (;;) {
        idle_ = batch.jobs.empty() && pending_.jobs.empty() && pending_.records.empty();
        work_arrived_.wait(lock, [&] { return !idle_ || is_flushing(); });
        work_arrived_.wait_for(lock, delivery_period, is_flushing);

        const uint64_t flushes = flushes_asked_;
        batch.records.swap(pending_.records);
        batch.texts.swap(pending_.texts);
        batch.jobs.splice(batch.jobs.end(), pending_.jobs);
        lock.unlock();
        try {
            deliver(batch);
        } catch (const std::bad_alloc&) {
            // This batch is lost, and the next may fit.
        }
        batch.records.clear();
        batch.texts.clear();

        lock.lock();
        flushes_done_ = flushes;
        delivered_.notify_all();
    }
}

void Tracer::deliver(Pending& batch) {
    std::list<TracedJob> complete;
    for (auto next = batch.jobs.begin(); next != batch.jobs.end();) {
        if (const auto job = next++; job->is_complete()) {
            complete.splice(complete.end(), batch.jobs, job);
        }
    }
    DeviceClock* refreshed = nullptr;
    for (const TracedJob& job : complete) {
        if (std::exchange(refreshed, &job.clock()) != &job.clock()) {
            refreshed->refresh(max_clock_age_at_delivery_ns);
        }
        job.decode(batch.records);
    }

    std::vector<const vnpu_trace_record*> chosen;
    const std::lock_guard lock(subscribers_mutex_);
    for (const std::shared_ptr<Subscription>& subscriber : subscribers_) {
        const vnpu_trace_desc& desc = subscriber->desc;
        chosen.clear();
        for (const vnpu_trace_record& record : batch.records) {
            if (desc.kinds & record.kind) {
                chosen.push_back(&record);
            }
        }
        if (!chosen.empty()) {
            desc.callback(chosen.data(), chosen.size(), desc.user_data);
        }
    }
}

}  // namespace vnpu::runtime::trace
