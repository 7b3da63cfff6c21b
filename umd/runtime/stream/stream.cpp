// SPDX-License-Identifier: MIT
#include "runtime/stream/stream.h"

#include <algorithm>

#include "runtime/handles.h"
#include "runtime/memory/reclaim.h"
#include "runtime/stream/semaphore.h"
#include "runtime/trace/tracer.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t command_block_size = 32 << 10;

hal::Priority hal_priority(vnpu_stream_priority priority) {
    switch (priority) {
    case VNPU_STREAM_PRIORITY_LOW:
        return hal::Priority::low;
    case VNPU_STREAM_PRIORITY_NORMAL:
        return hal::Priority::normal;
    case VNPU_STREAM_PRIORITY_HIGH:
        return hal::Priority::high;
    default:
        fail(VNPU_ERROR_INVALID_ARGUMENT, "{} is not a priority", static_cast<int>(priority));
    }
}

}  // namespace

std::shared_ptr<QueueStream> QueueStream::get(Handle handle, const char* verb) {
    std::shared_ptr<Stream> stream = handles::get<Stream>(handle);
    if (stream->is_recording()) {
        fail(VNPU_ERROR_INVALID_STATE, "a recording stream cannot {}", verb);
    }
    return std::static_pointer_cast<QueueStream>(std::move(stream));
}

QueueStream::QueueStream(const std::shared_ptr<Context>& context, vnpu_stream_priority priority)
    : Stream(context),
      priority_(priority),
      jobs_(std::make_shared<JobQueue>(context, hal_priority(priority))) {}

std::unique_lock<std::mutex> QueueStream::lock_open() {
    std::unique_lock lock(mutex_);
    if (closed_) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the stream was destroyed");
    }
    return lock;
}

Marker QueueStream::enqueue_locked(Job job, Retained retained) {
    job.waits = waits_;
    jobs_->enqueue(job, std::move(retained));
    waits_.clear();
    has_waits_ = false;
    return last_job();
}

Marker QueueStream::append_locked(const Command& command, Retained retained,
                                  const Program* callee) {
    if (command.size() == 0) {
        return last_job();
    }
    if (trace::wants_jobs() && (!callee || callee->steps)) [[unlikely]] {
        return append_traced(command, std::move(retained), callee);
    }
    return append_job({}, command, std::move(retained));
}

Marker QueueStream::append_traced(const Command& command, Retained retained,
                                  const Program* callee) {
    std::shared_ptr<const trace::Steps> steps = callee ? callee->steps : nullptr;
    if (!steps) {
        auto only = std::make_shared<trace::Steps>();
        only->add(command.head, command.kernel.get(), nullptr);
        steps = std::move(only);
    }
    // In a list already, so that handing it over cannot fail once the device has its buffer.
    std::list<trace::TracedJob> traced;
    const vnpu_command_trace head =
        traced.emplace_back(context(), handle_, std::move(steps)).command();
    Marker end = append_job({bytes_of(head)}, command, std::move(retained));
    traced.back().set_end(end);
    trace::Tracer::get().add(traced);
    return end;
}

Marker QueueStream::append_job(const Command& trace, const Command& command, Retained retained) {
    const auto header = encode_constants(0, constants_.used().size());
    const Command preamble =
        header.length ? Command{bytes_of(header), constants_.used()} : Command{};
    const uint64_t size = trace.head.size() + preamble.size() + command.size();
    if (!block_ || size > block_->size - block_used_) {
        if (block_) {
            jobs_->retain_until_idle({std::move(block_), block_used_});
        }
        jobs_->collect();
        block_ = context().command_blocks().acquire(std::max(size, command_block_size));
        block_used_ = 0;
    }

    std::byte* const start = block_->data + block_used_;
    std::byte* const placed = start + trace.head.size() + preamble.size();
    preamble.store(std::copy(trace.head.begin(), trace.head.end(), start));
    command.store(placed);
    relocate(command.head, placed);
    Marker end =
        enqueue_locked({.address = address_of(start), .size = size, .timed = !trace.head.empty()},
                       std::move(retained));
    block_used_ += size;
    return end;
}

Marker QueueStream::append(const Command& command, Retained retained) {
    jobs_->wait_for_room();
    const auto lock = lock_open();
    return append_locked(command, std::move(retained));
}

void QueueStream::set_constants(size_t offset, std::span<const std::byte> data) {
    const auto lock = lock_open();
    constants_.set(offset, data);
}

void QueueStream::replay(std::shared_ptr<const Program> program) {
    jobs_->wait_for_room();
    std::vector<std::unique_lock<std::mutex>> turns;
    for (const std::shared_ptr<ListMemory>& memory : program->memory) {
        turns.emplace_back(memory->mutex);
        std::erase_if(memory->replays, [](const Marker& replay) { return replay.reached(); });
        for (const Marker& replay : memory->replays) {
            if (replay.timeline != job_order_) {
                wait_for(replay);
            }
        }
    }
    const auto lock = lock_open();
    if (program->size == 0) {
        return;
    }
    const vnpu_command_call call = program->call();
    if (constants_.used().empty() && !trace::wants_jobs()) {
        enqueue_locked({.address = call.address, .size = call.size}, {program});
    } else {
        append_locked({bytes_of(call)}, {program}, program.get());
    }
    constants_.apply(program->constants);
    for (const std::shared_ptr<ListMemory>& memory : program->memory) {
        if (last_job().issued() && !jobs_->refuses_jobs()) {
            memory->replays.clear();  // the driver runs this one after them
        }
        keep_latest(memory->replays, {job_order_, jobs_->last_point()});
    }
}

uint64_t QueueStream::allocate(uint64_t size) {
    return allocate_or_reclaim(
        context(), [&] { return context().pool().allocate(size, jobs_.get(), Origin::pool); });
}

void QueueStream::release(uint64_t address) {
    if (context().memory().at(address).origin != Origin::pool) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "{:#x} is not from vnpu_memory_alloc_async on a stream that runs", address);
    }
    context().pool().release(address, mark());
}

void QueueStream::wait_for(const Marker& marker) {
    if (marker.timeline == jobs_ || (marker.reached() && !marker.failure())) {
        return;
    }
    const auto lock = lock_open();
    keep_latest(waits_, marker);
    has_waits_ = true;
}

// A callback is how its caller learns of a failure, so none is turned away.
void QueueStream::add_callback(vnpu_stream_callback callback, void* user_data) {
    jobs_->wait_for_room();
    const auto lock = lock_open();
    const Marker before =
        waits_.empty() ? last_job() : enqueue_locked({.despite_failure = true}, {});
    const auto returned = std::make_shared<Semaphore>(Semaphore::Signaller::runtime, 0);
    jobs_->enqueue({.waits = {{returned, 1}}, .despite_failure = true}, {});
    try {
        callbacks_.add(before.point, callback, user_data, [returned] { returned->signal(1); });
    } catch (...) {
        returned->signal(1);
        throw;
    }
}

Marker QueueStream::mark() {
    if (has_waits_) {
        const std::lock_guard lock(mutex_);
        try {
            if (!waits_.empty()) {
                enqueue_locked({}, {});
            }
        } catch (const Error&) {
            if (jobs_->refuses_jobs()) {
                enqueue_locked({.despite_failure = true},
                               {});  // its end still comes after the waits
            } else if (!jobs_->faulted()) {
                throw;
            }
        }
    }
    Marker last = last_job();
    if (jobs_->faulted() && last.reached() && !last.failure()) {
        return failed_marker(context().failure());
    }
    return last;
}

void QueueStream::close() {
    std::call_once(close_once_, [&] {
        {
            const std::lock_guard lock(mutex_);
            closed_ = true;
            waits_.clear();
        }
        jobs_->close();
    });
}

}  // namespace vnpu::runtime
