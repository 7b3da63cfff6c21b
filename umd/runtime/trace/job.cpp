// SPDX-License-Identifier: MIT
#include "runtime/trace/job.h"

#include <algorithm>
#include <cstring>

#include "runtime/context.h"
#include "runtime/stream/commands.h"
#include "runtime/trace/tracer.h"

namespace vnpu::runtime::trace {
namespace {

constexpr uint64_t max_clock_age_ns = 500'000'000;

template <typename T>
T load(const std::byte* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

}  // namespace

TracedJob::TracedJob(Context& context, vnpu_stream stream, std::shared_ptr<const Steps> steps)
    : clock_(Tracer::get().clock_of(context.device().hal())),
      steps_(std::move(steps)),
      label_(Scope::innermost_range()) {
    const uint64_t record_size =
        sizeof(vnpu_command_trace_record) + context.device().info().tiles * sizeof(vnpu_tile_trace);
    buffer_ =
        context.host_blocks().acquire(sizeof(vnpu_job_trace) + steps_->all().size() * record_size);
    std::memset(buffer_->data, 0, sizeof(vnpu_job_trace));
    clock_.refresh(max_clock_age_ns);
    queued_ = {.struct_size = sizeof queued_,
               .kind = VNPU_TRACE_QUEUED,
               .id = next_id(),
               .parent_id = Scope::innermost_id(),
               .name = "queued",
               .label = "",
               .start_ns = monotonic_ns(),
               .device = context.device().handle(),
               .stream = stream};
}

vnpu_command_trace TracedJob::command() const {
    return {header_of<vnpu_command_trace>(VNPU_COMMAND_TRACE), buffer_->address(), buffer_->size};
}

vnpu_trace_record TracedJob::child_of(const vnpu_trace_record& parent, vnpu_trace_kind kind,
                                      uint64_t device_start, uint64_t device_end) const {
    const uint64_t start_ns = clock_.to_host(device_start);
    return {.struct_size = sizeof parent,
            .kind = kind,
            .id = next_id(),
            .parent_id = parent.id,
            .name = parent.name,
            .label = parent.label,
            .start_ns = start_ns,
            .end_ns = std::max(start_ns, clock_.to_host(device_end)),
            .device = parent.device,
            .stream = parent.stream};
}

// A stray kernel can write to the buffer, so nothing in it is trusted to be in bounds.
void TracedJob::decode(std::vector<vnpu_trace_record>& records) const {
    const auto header = load<vnpu_job_trace>(buffer_->data);
    vnpu_trace_record queued = queued_;
    queued.end_ns = std::max(queued.start_ns, header.host_time);
    records.push_back(queued);

    vnpu_trace_record job = child_of(queued, VNPU_TRACE_JOB, header.start_time, header.end_time);
    if (header.start_time == 0) {  // its context had failed already
        job.start_ns = job.end_ns = queued.end_ns;
    }
    job.name = "job";
    job.lost = header.lost;
    // A job that ran to its end may still follow, or wait for, one that failed.
    if (const std::optional<Error> failure = end_.failure()) {
        job.status = failure->status();
    }
    const size_t job_index = records.size();
    records.push_back(job);

    std::span<const std::byte> rest(buffer_->data + sizeof header,
                                    std::min(header.size, buffer_->size - sizeof header));
    const std::span<const Step> steps = steps_->all();
    for (size_t index = 0; rest.size() >= sizeof(vnpu_command_trace_record); ++index) {
        const auto command = load<vnpu_command_trace_record>(rest.data());
        if (command.size > rest.size() ||
            command.size < sizeof command + command.tiles * sizeof(vnpu_tile_trace)) {
            break;
        }
        if (index < steps.size()) {
            decode_step(steps[index], job, command, rest.data() + sizeof command, records);
        } else {
            ++job.lost;
        }
        if (header.end_time == 0) {
            job.end_ns = std::max(job.end_ns, clock_.to_host(command.end_time));
        }
        rest = rest.subspan(command.size);
    }
    records[job_index] = job;
}

void TracedJob::decode_step(const Step& step, const vnpu_trace_record& job,
                            const vnpu_command_trace_record& command, const std::byte* tiles,
                            std::vector<vnpu_trace_record>& records) const {
    const bool is_kernel = command.type == VNPU_COMMAND_DISPATCH;
    vnpu_trace_record whole = child_of(job, is_kernel ? VNPU_TRACE_KERNEL : VNPU_TRACE_COPY,
                                       command.start_time, command.end_time);
    const char* const copy_name = command.type == VNPU_COMMAND_FILL ? "fill" : "copy";
    whole.name = is_kernel ? step.kernel.c_str() : copy_name;
    if (const Label& label = step.label ? step.label : label_) {
        whole.label = label->c_str();
    }
    whole.active_ns = command.engine_ns;
    whole.preemptions = command.runs - 1;
    (is_kernel ? whole.blocks : whole.bytes) = command.progress;
    const size_t whole_index = records.size();
    records.push_back(whole);

    for (uint32_t index = 0; index < command.tiles; ++index) {
        const auto share = load<vnpu_tile_trace>(tiles + index * sizeof(vnpu_tile_trace));
        if (share.blocks == 0) {
            continue;
        }
        vnpu_trace_record& tile = records.emplace_back(
            child_of(whole, VNPU_TRACE_TILE, share.start_time, share.end_time));
        tile.tile = index;
        tile.blocks = share.blocks;
        whole.tile_busy_ns += tile.active_ns = share.busy_ns;
        whole.instructions += tile.instructions = share.instructions;
        whole.operations += tile.operations = share.tensor_operations;
        whole.bytes += tile.bytes = share.tensor_bytes;
    }
    records[whole_index] = whole;
}

}  // namespace vnpu::runtime::trace
