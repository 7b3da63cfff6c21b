// SPDX-License-Identifier: MIT
// A job with a buffer for the firmware's records, and their decoding.
#pragma once

#include <vector>

#include <vnpu/hw/commands.h>
#include <vnpu/hw/trace.h>
#include <vnpu/runtime/trace.h>

#include "runtime/memory/block_cache.h"
#include "runtime/stream/timeline.h"
#include "runtime/trace/device_clock.h"
#include "runtime/trace/steps.h"

namespace vnpu::runtime {
class Context;
}

namespace vnpu::runtime::trace {

// Whether jobs that this thread queues now are to be traced.
inline bool wants_jobs() {
    constexpr uint32_t host_kinds = VNPU_TRACE_CALL | VNPU_TRACE_RANGE;
    return (wanted.load(std::memory_order_relaxed) & ~host_kinds) != 0 && is_active();
}

class TracedJob {
public:
    TracedJob(Context& context, vnpu_stream stream, std::shared_ptr<const Steps> steps);

    // What the job's commands start with.
    vnpu_command_trace command() const;
    void set_end(Marker end) { end_ = std::move(end); }

    DeviceClock& clock() const { return clock_; }
    bool is_complete() const { return end_.reached(); }

    // Once it is complete. The records point to strings that this holds.
    void decode(std::vector<vnpu_trace_record>& records) const;

private:
    vnpu_trace_record child_of(const vnpu_trace_record& parent, vnpu_trace_kind kind,
                               uint64_t device_start, uint64_t device_end) const;
    void decode_step(const Step& step, const vnpu_trace_record& job,
                     const vnpu_command_trace_record& command, const std::byte* tiles,
                     std::vector<vnpu_trace_record>& records) const;

    DeviceClock& clock_;
    std::shared_ptr<const Steps> steps_;
    Label label_;  // for steps that have none
    std::shared_ptr<Block> buffer_;
    vnpu_trace_record queued_;
    Marker end_;
};

}  // namespace vnpu::runtime::trace
