// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/kernel/push_constants.h"
#include "runtime/memory/block_cache.h"
#include "runtime/stream/callbacks.h"
#include "runtime/stream/commands.h"
#include "runtime/stream/job_queue.h"
#include "runtime/trace/steps.h"

namespace vnpu::runtime {

// Pool memory of a recording. Replays take turns with it, whichever streams they are on.
struct ListMemory {
    virtual ~ListMemory() = default;

    std::mutex mutex;  // taken before a stream's
    // Those that may still run, one for each stream. The last alone will not do: if it is
    // cancelled, it ends before the others.
    std::vector<Marker> replays;
};

// A command list as the device reads it. Unchanging, so that the list itself can change while
// replays are in flight.
struct Program {
    std::shared_ptr<Block> block;  // null if there are no commands
    uint64_t size = 0;
    uint32_t depth = 1;  // 1 more than that of the lists it calls
    std::vector<std::shared_ptr<const Program>> callees;
    std::set<std::shared_ptr<ListMemory>> memory;  // theirs too, in the order for locking
    PushConstants constants;                       // what a replay leaves set
    std::shared_ptr<const trace::Steps> steps;     // null unless asked for

    vnpu_command_call call() const {
        return {header_of<vnpu_command_call>(VNPU_COMMAND_CALL), block->address(), size};
    }
};

// Where commands go: to a queue, or into a command list. Thread-safe.
class Stream {
public:
    using Handle = vnpu_stream;
    static constexpr char handle_name[] = "stream";

    explicit Stream(std::shared_ptr<Context> context) : context_(std::move(context)) {}
    virtual ~Stream() = default;

    Context& context() const { return *context_; }

    virtual bool is_recording() const = 0;

    virtual void append(const Command& command) = 0;
    virtual void set_constants(size_t offset, std::span<const std::byte> data) = 0;
    virtual void replay(std::shared_ptr<const Program> program) = 0;

    virtual uint64_t allocate(uint64_t size) = 0;
    virtual void release(uint64_t address) = 0;

private:
    const std::shared_ptr<Context> context_;
};

// Each command is one job. Waits ride along with the next job, and push constants with every job:
// the device forgets them in a reset, which an idle context survives.
class QueueStream final : public Stream {
public:
    // Throws if the handle is that of a recording stream, which cannot `verb`.
    static std::shared_ptr<QueueStream> get(Handle handle, const char* verb);

    QueueStream(const std::shared_ptr<Context>& context, vnpu_stream_priority priority);

    Handle handle() const { return handle_; }
    void set_handle(Handle handle) { handle_ = handle; }
    vnpu_stream_priority priority() const { return priority_; }
    JobQueue& jobs() const { return *jobs_; }

    bool is_recording() const override { return false; }
    void append(const Command& command) override { append(command, {}); }
    void set_constants(size_t offset, std::span<const std::byte> data) override;
    void replay(std::shared_ptr<const Program> program) override;
    uint64_t allocate(uint64_t size) override;
    void release(uint64_t address) override;

    // Returns the job's end.
    Marker append(const Command& command, Retained retained);

    void wait_for(const Marker& marker);
    void add_callback(vnpu_stream_callback callback, void* user_data);

    // The end of all so far, waits included. In a context that has ended, a marker that says so.
    Marker mark();

    Marker last_job() const { return {jobs_, jobs_->last_point()}; }

    // Waits for the work, cancels what is stalled, and refuses any more.
    void close();

private:
    std::unique_lock<std::mutex> lock_open();
    Marker append_locked(const Command& command, Retained retained,
                         const Program* callee = nullptr);
    Marker append_traced(const Command& command, Retained retained, const Program* callee);
    Marker append_job(const Command& trace, const Command& command, Retained retained);
    Marker enqueue_locked(Job job, Retained retained);

    const vnpu_stream_priority priority_;
    const std::shared_ptr<JobQueue> jobs_;
    const std::shared_ptr<Timeline> job_order_ = without_failures(jobs_);
    Callbacks callbacks_{jobs_};
    Handle handle_ = nullptr;
    std::once_flag close_once_;

    // So that a query need not queue up behind a thread that a full stream has blocked.
    std::atomic<bool> has_waits_ = false;

    std::mutex mutex_;  // never held while waiting for a callback
    bool closed_ = false;
    std::vector<Marker> waits_;  // one for each timeline
    PushConstants constants_;
    std::shared_ptr<Block> block_;
    uint64_t block_used_ = 0;
};

}  // namespace vnpu::runtime
