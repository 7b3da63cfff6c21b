// SPDX-License-Identifier: MIT
#include "runtime/stream/callbacks.h"

#include <map>
#include <mutex>

#include "runtime/threads.h"

namespace vnpu::runtime {

struct Callbacks::Queue {
    struct Entry {
        vnpu_stream_callback callback;
        void* user_data;
        std::function<void()> then;
    };

    void serve();
    void run(const Entry& entry, uint64_t point) const;

    std::shared_ptr<Timeline> timeline;
    const std::shared_ptr<Alarm> alarm = std::make_shared<Alarm>();

    std::mutex mutex;
    std::multimap<uint64_t, Entry> entries;
    bool has_thread = false;
    bool closed = false;
};

Callbacks::Callbacks(std::shared_ptr<Timeline> timeline) : queue_(std::make_shared<Queue>()) {
    queue_->timeline = std::move(timeline);
}

// It does not join the thread, which may be the caller.
Callbacks::~Callbacks() {
    const std::lock_guard lock(queue_->mutex);
    queue_->closed = true;
    queue_->alarm->ring();
}

void Callbacks::add(uint64_t point, vnpu_stream_callback callback, void* user_data,
                    std::function<void()> then) {
    std::unique_lock lock(queue_->mutex);
    if (!queue_->has_thread) {
        start_thread([queue = queue_] { queue->serve(); }).detach();
        queue_->has_thread = true;
    }
    const auto added =
        queue_->entries.emplace(point, Queue::Entry{callback, user_data, std::move(then)});
    const bool is_next = added == queue_->entries.begin();
    lock.unlock();
    if (is_next) {
        queue_->alarm->ring();
    }
}

void Callbacks::Queue::serve() {
    std::unique_lock lock(mutex);
    while (!closed || !entries.empty()) {
        if (entries.empty()) {
            lock.unlock();
            alarm->sleep(forever);
            lock.lock();
            continue;
        }
        const Marker next{timeline, entries.begin()->first};
        lock.unlock();
        const auto is_overtaken = [&] {
            const std::lock_guard inner(mutex);
            return entries.begin()->first < next.point;
        };
        next.await([&] { return next.issued() || is_overtaken(); }, alarm);
        const bool due = next.issued() && next.wait();

        lock.lock();
        if (due) {
            const auto entry = entries.extract(entries.begin());
            lock.unlock();
            run(entry.mapped(), entry.key());
            lock.lock();
        }
    }
}

void Callbacks::Queue::run(const Entry& entry, uint64_t point) const {
    timeline->flush_output();
    std::optional<Error> error = timeline->failure_for_callback(point);
    if (!error) {
        error = timeline->conclude(point);
    }
    {
        const RunningCallback running;
        entry.callback(error ? vnpu_set_last_error(error->status(), error->what()) : VNPU_SUCCESS,
                       entry.user_data);
    }
    if (entry.then) {
        entry.then();
    }
}

}  // namespace vnpu::runtime
