// SPDX-License-Identifier: MIT
#include "runtime/stream/job_queue.h"

#include <algorithm>

#include "runtime/context.h"
#include "runtime/stream/stream.h"
#include "runtime/threads.h"

namespace vnpu::runtime {
namespace {

using namespace std::chrono_literals;

// Past either, the caller waits for the device to catch up.
constexpr uint64_t max_backlog = 1024;
constexpr uint64_t max_staging_size = 8 << 20;

// For held jobs the bounds are wider, as they may be waiting for the caller. That is also why the
// wait for room gives up on a callback that has run, or a stall that has lasted, this long.
constexpr uint64_t max_held_jobs = 65536;
constexpr uint64_t max_held_staging_size = 64 << 20;
constexpr auto max_standstill = 10s;

constexpr auto brief_poll = 20us;
constexpr auto poll_between_checks = 10ms;

}  // namespace

JobQueue::JobQueue(const std::shared_ptr<Context>& context, hal::Priority priority)
    : has_fences_(context->device().info().has_fences),
      wait_mode_(context->desc().wait_mode),
      owner_(context),
      context_(context),
      queue_(context->hal()->create_queue(priority, context->desc().time_limit_ns)) {}

void JobQueue::enqueue(const Job& job, Retained retained) {
    throttle();
    const std::optional<Prerequisites> known =
        !job.despite_failure && issued_ == queued_ ? prerequisites_of(job.waits) : std::nullopt;
    const bool ready = known && !known->cancellation &&
                       (has_fences_ || std::ranges::all_of(known->waits, &Marker::reached));

    std::unique_lock lock(mutex_);
    if (!job.despite_failure && refusal_) {
        throw Error(refusal_->value);
    }
    if (!job.despite_failure && queue_->first_failed() != 0) {
        lock.unlock();
        throw context_->failure();
    }

    const uint64_t point = queued_ + 1;
    if (ready) {
        lock.unlock();
        submit(job, known->waits);
        lock.lock();
        for (const Marker& wait : known->waits) {
            dependencies_.push_back({point, wait});
        }
        submitted_ = issued_ = point;
    } else {
        if (!issuer_.joinable()) {
            issuer_ = start_thread([this] { issue_held_jobs(); });
        }
        held_.push_back(job);
        changed_.notify_all();
    }
    queued_ = point;
    if (retained.object) {
        staging_size_ += retained.staging_size;
        retained_.push_back({point, std::move(retained)});
    }
}

void JobQueue::retain_until_idle(Retained retained) {
    const std::lock_guard lock(mutex_);
    staging_size_ += retained.staging_size;
    retained_.push_back({queued_, std::move(retained)});
}

void JobQueue::wait_for_room() {
    // A callback cannot wait, so it has room of its own beyond what other threads can fill.
    const uint64_t share = in_callback() ? 2 : 1;
    std::optional<Clock::time_point> stalled_since;
    while (issued_ < queued_) {
        collect();
        std::unique_lock lock(mutex_);
        const uint64_t issued = issued_;
        const uint64_t held = queued_ - issued;
        if (held == 0 ||
            (held < share * max_held_jobs && staging_size_ < share * max_held_staging_size)) {
            return;
        }
        const uint64_t staged = staging_size_;
        lock.unlock();
        if (!Marker{shared_from_this(), issued + 1}.stalled()) {
            stalled_since.reset();
        } else if (!stalled_since) {
            stalled_since = Clock::now();
        }
        if (in_callback() || RunningCallback::longest() > max_standstill ||
            (stalled_since && Clock::now() - *stalled_since > max_standstill)) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED,
                 "the stream is full: it holds {} jobs and {} bytes of their data behind a "
                 "callback that has not returned or a semaphore that is not signalled",
                 held, staged);
        }
        lock.lock();
        changed_.wait_for(lock, poll_between_checks, [&] { return issued_ > issued; });
    }
}

void JobQueue::add_check(const vnpu_stream_check& check) {
    checks_.drop_passed(completed_);
    checks_.add(queued_, check);
}

std::optional<Error> JobQueue::conclude(uint64_t point) {
    collect();
    return checks_.take_failure(point);
}

std::optional<uint64_t> JobQueue::last_open_check(uint64_t point) {
    std::unique_lock lock(mutex_);
    const bool closed = !queue_;
    lock.unlock();
    if (closed) {  // until then add_check() does this
        checks_.drop_passed(point);
    }
    return checks_.last(point);
}

// Waits only for issued jobs: a held one may depend on what this very thread does next.
void JobQueue::throttle() {
    for (;;) {
        collect();
        std::unique_lock lock(mutex_);
        const uint64_t completed = completed_;
        if (completed == issued_ ||
            (queued_ - completed < max_backlog && staging_size_ < max_staging_size)) {
            return;
        }
        // Half a backlog at a time, or every further job would cost a sleep.
        const uint64_t count = staging_size_ < max_staging_size ? max_backlog / 2 : 1;
        const uint64_t point = std::min<uint64_t>(completed + count, issued_);
        lock.unlock();
        wait(point, forever);
    }
}

void JobQueue::submit(const Job& job, const std::vector<Marker>& waits) {
    std::vector<hal::Fence> fences;
    for (const Marker& wait : waits) {
        if (!has_fences_) {
            wait.wait();
        } else if (std::optional<hal::Fence> pending = wait.fence()) {
            fences.push_back(std::move(*pending));
        }
    }
    try {
        queue_->submit(job.address, job.size, fences, job.timed);
    } catch (const hal::Error&) {
        if (context_->fault()) {
            throw context_->failure();
        }
        throw;
    }
    context_->count_submission();
}

void JobQueue::issue_held_jobs() {
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return closing_ || !held_.empty(); });
        if (held_.empty()) {
            return;
        }
        const uint64_t point = issued_ + 1;
        std::optional<Error> error = refusal_ ? std::optional(refusal_->value) : std::nullopt;
        Prerequisites needed;
        {
            const Job job = std::move(held_.front());
            held_.pop_front();
            lock.unlock();

            try {
                needed = hold_.wait(job.waits, error.has_value());
                if (!error && !needed.cancellation) {
                    submit(job, needed.waits);
                }
            } catch (...) {
                error = current_error();
            }
            // A point is reached only after what it waits for, even if its job never runs.
            if (error || needed.cancellation) {
                for (const Marker& wait : needed.waits) {
                    wait.wait();
                }
            }
        }

        lock.lock();
        for (Marker& wait : needed.waits) {
            dependencies_.push_back({point, std::move(wait)});
        }
        for (const DroppedWait& wait : needed.dropped) {
            keep_latest(dropped_, wait);
        }
        if (!error && !needed.cancellation) {
            submitted_ = point;
        } else if (!refusal_) {
            refusal_ = {point, error ? *error : *needed.cancellation};
            cancelled_ = !error;
        }
        issued_ = point;
        watchers_.ring();
        changed_.notify_all();
    }
}

bool JobQueue::finish_unless_stalled() {
    const Marker last{shared_from_this(), queued_};
    while (!last.issued()) {
        if (last.stalled()) {
            wait(issued_, forever);
            return false;
        }
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, poll_between_checks, [&] { return issued_ >= last.point; });
    }
    return last.wait();
}

void JobQueue::finish_or_cancel() {
    // What the queue has issued may be what ends a stall, by way of a callback.
    finish_unless_stalled();
    hold_.cancel_stalls();
    wait(queued_, forever);
}

void JobQueue::close() {
    finish_or_cancel();
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
        changed_.notify_all();
    }
    if (issuer_.joinable()) {
        issuer_.join();
    }
    collect();
    flush_output();

    std::optional<AtPoint<Error>> fault;
    if (const uint64_t first = queue_->first_failed()) {
        fault = {first, context_->failure()};
    }

    std::shared_ptr<Context> context;
    std::shared_ptr<hal::Queue> queue;
    const std::lock_guard lock(mutex_);
    fault_ = std::move(fault);
    context.swap(context_);
    queue.swap(queue_);
}

uint64_t JobQueue::refresh_locked() {
    if (completed_ < issued_) {
        const uint64_t completed = queue_->completed();
        completed_ =
            completed >= submitted_ ? issued_.load() : std::max(completed, completed_.load());
    }
    return completed_;
}

uint64_t JobQueue::backlog() {
    const std::lock_guard lock(mutex_);
    return queued_ - refresh_locked();
}

bool JobQueue::faulted() {
    const std::lock_guard lock(mutex_);
    return queue_ ? queue_->first_failed() != 0 : fault_.has_value();
}

bool JobQueue::refuses_jobs() {
    const std::lock_guard lock(mutex_);
    return refusal_.has_value();
}

void JobQueue::collect() {
    std::unique_lock lock(mutex_);
    const uint64_t completed = refresh_locked();
    while (!retained_.empty() && retained_.front().point <= completed) {
        std::shared_ptr<const void> object = std::move(retained_.front().value.object);
        staging_size_ -= retained_.front().value.staging_size;
        retained_.pop_front();
        lock.unlock();  // the object's destructor takes other locks
        object.reset();
        lock.lock();
    }
    if (!dependencies_.empty()) {
        lock.unlock();
        inherit_failures(completed);
    }
}

// Oldest first. That keeps the recursion shallow when two streams wait for each other in turn.
void JobQueue::inherit_failures(uint64_t point) {
    std::unique_lock lock(mutex_);
    while (!dependencies_.empty() && dependencies_.front().point <= point) {
        const AtPoint<Marker> dependency = dependencies_.front();
        lock.unlock();
        // A job that the driver cancelled may complete before what it waited for.
        const std::optional<Error> error =
            dependency.value.wait(Clock::time_point{}) ? dependency.value.failure() : std::nullopt;
        lock.lock();

        if (error && !inherited_) {
            inherited_ = {dependency.point, *error};
        }
        // Another thread may have dealt with it meanwhile.
        if (!dependencies_.empty() && dependencies_.front().point == dependency.point &&
            dependencies_.front().value.timeline == dependency.value.timeline) {
            dependencies_.pop_front();
        }
    }
}

bool JobQueue::reached(uint64_t point) {
    if (completed_ >= point) {
        return true;
    }
    const std::lock_guard lock(mutex_);
    return refresh_locked() >= point;
}

std::vector<DroppedWait> JobQueue::work_of_other_streams() const {
    std::vector<DroppedWait> work;
    if (const std::shared_ptr<Context> context = owner_.lock()) {
        for (const std::shared_ptr<QueueStream>& stream : context->streams()) {
            if (const Marker last = stream->last_job(); last.timeline.get() != this) {
                work.push_back({last.timeline, last.point});
            }
        }
    }
    return work;
}

// A wait that failed or was dropped no longer tells which work came before it. But only the
// context's streams can use its memory, so all that they have queued once those waits are over will
// do.
bool JobQueue::idle(uint64_t point) {
    if (!reached(point)) {
        return false;
    }
    if (point <= submitted_) {
        return true;
    }
    std::unique_lock lock(mutex_);
    if (overtaken_.point < point) {
        const uint64_t issued = issued_;
        const std::vector<DroppedWait> dropped = dropped_;
        lock.unlock();
        if (!std::ranges::all_of(dropped, &DroppedWait::reached)) {
            return false;
        }
        std::vector<DroppedWait> work = work_of_other_streams();
        lock.lock();
        if (overtaken_.point < issued) {
            overtaken_ = {issued, std::move(work)};
        }
    }
    const std::vector<DroppedWait> overtaken = overtaken_.value;
    lock.unlock();
    return std::ranges::all_of(overtaken, &DroppedWait::reached);
}

bool JobQueue::poll(hal::Queue& queue, uint64_t point, Clock::time_point deadline) const {
    const bool brief = wait_mode_ == VNPU_WAIT_AUTO;
    const Clock::time_point end =
        std::min(deadline, Clock::now() + (brief ? brief_poll : poll_between_checks));
    while (queue.completed() < point) {
        if (Clock::now() >= end) {
            return false;
        }
        std::this_thread::yield();  // the driver's submitting thread may need this CPU
    }
    return true;
}

bool JobQueue::wait(uint64_t point, Clock::time_point deadline) {
    if (completed_ >= point) {
        return true;
    }
    std::unique_lock lock(mutex_);
    if (!changed_.wait_until(lock, deadline, [&] { return issued_ >= point; })) {
        return false;
    }
    if (refresh_locked() >= point) {
        return true;
    }
    const std::shared_ptr<hal::Queue> queue = queue_;
    const uint64_t job = std::min(point, submitted_.load());
    lock.unlock();

    if (wait_mode_ == VNPU_WAIT_POLL) {
        // Only the driver knows of a lost device, so ask it now and then.
        while (!poll(*queue, job, deadline) && !queue->wait(job, Clock::time_point{})) {
            if (Clock::now() >= deadline) {
                return false;
            }
        }
    } else if (wait_mode_ == VNPU_WAIT_SLEEP || !poll(*queue, job, deadline)) {
        if (!queue->wait(job, deadline)) {
            return false;
        }
    }
    return reached(point);
}

std::optional<Error> JobQueue::failure(uint64_t point) {
    inherit_failures(point);
    std::unique_lock lock(mutex_);
    // A failure that came from elsewhere is the likely cause of any later one here.
    const uint64_t first = queue_ ? queue_->first_failed() : fault_ ? fault_->point : 0;
    const bool own = first != 0 && first <= point;
    if (inherited_ && inherited_->point <= (own ? first : point)) {
        return inherited_->value;
    }
    if (own && queue_) {
        const std::shared_ptr<Context> context = context_;
        lock.unlock();
        return context->failure();
    }
    if (own) {
        return fault_->value;
    }
    if (refusal_ && refusal_->point <= point) {
        return refusal_->value;
    }
    return std::nullopt;
}

std::optional<Error> JobQueue::failure_for_callback(uint64_t point) {
    std::optional<Error> error = failure(point);
    // The queue is open, because closing it waits for its callbacks.
    return !error && faulted() ? context_->failure() : error;
}

void JobQueue::flush_output() {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Context> context = context_;
    lock.unlock();
    if (context) {
        context->kernel_output().flush();
    }
}

bool JobQueue::issued(uint64_t point) {
    return issued_ >= point;
}

std::optional<hal::Fence> JobQueue::fence(uint64_t point) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return issued_ >= point; });
    if (refresh_locked() >= point) {
        return std::nullopt;
    }
    return hal::Fence{queue_, std::min(point, submitted_.load())};
}

std::optional<Prerequisites> JobQueue::prerequisites(uint64_t point) {
    const std::lock_guard lock(mutex_);
    if (issued_ < point) {
        return std::nullopt;
    }
    Prerequisites result{{{shared_from_this(), point}}};
    if (cancelled_ && refusal_->point <= point) {
        result.cancellation = refusal_->value;
        result.dropped = dropped_;
    }
    return result;
}

Watch JobQueue::watch(uint64_t point, const std::shared_ptr<Alarm>& alarm) {
    const std::lock_guard lock(mutex_);
    if (issued_ < point) {
        watchers_.add(alarm);
    }
    return {};
}

bool JobQueue::stalled(uint64_t point, StallSearch& search) {
    std::unique_lock lock(mutex_);
    if (issued_ >= point) {
        return false;
    }
    // Either its answer was yes, or it is part of a circle of waits.
    if (std::ranges::find(search.visited, this) != search.visited.end()) {
        return true;
    }
    search.visited.push_back(this);
    const Marker wait = hold_.current();
    lock.unlock();
    return wait.timeline && wait.timeline->stalled(wait.point, search);
}

}  // namespace vnpu::runtime
