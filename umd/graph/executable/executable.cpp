// SPDX-License-Identifier: MIT
#include "graph/executable/executable.h"

#include "graph/executable/weights.h"
#include "graph/support/error.h"

namespace vnpu::graph {

bool is_lack_of_memory(const Error& error) {
    return error.status() == VNPU_ERROR_OUT_OF_DEVICE_MEMORY ||
           (error.status() == VNPU_ERROR_LIMIT_EXCEEDED &&
            !dynamic_cast<const LoopTooLong*>(&error));
}

Executable::Executable(std::shared_ptr<const Model> model, vnpu_context context,
                       uint32_t plan_limit)
    : model_(std::move(model)),
      context_(context),
      plan_limit_(plan_limit),
      activations_(context, VNPU_MEMORY_DEVICE, "model activations"),
      watch_(model_, context),
      inputs_(model_->graph().inputs.size()),
      bound_outputs_(model_->graph().outputs.size()),
      tracer_(model_->graph(), watch_.record()),
      finished_(context) {
    const DataWatch::InternalWaits internal;
    try {
        weights_ = load_weights(*model_, context_, tracer_);
    } catch (const Error&) {
        vnpu_stream_synchronize(Stream::get_default(context_));
        watch_.report_setup();
        throw;
    }
    watch_.report_setup();
    clear();
}

Executable::~Executable() {
    const DataWatch::InternalWaits internal;
    guard([&] { wait(); });
}

bool Executable::holds_an_input(const Arena& bank) const {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const Input& input) {
        return bank.contains(reinterpret_cast<void*>(input.tensor.memory.address));
    });
}

Arena& Executable::free_output_bank() {
    for (Arena& bank : output_banks_) {
        if (!holds_an_input(bank)) {
            return bank;
        }
    }
    return output_banks_.emplace_back(context_, VNPU_MEMORY_UNIFIED, "model outputs");
}

bool Executable::holds_latest_outputs(const Arena& bank) const {
    return latest_ &&
           std::any_of(latest_->results.begin(), latest_->results.end(), [&](const Tensor& result) {
               return bank.contains(reinterpret_cast<void*>(result.memory.address));
           });
}

// A bank stays as long as its outputs do, so small ones must not keep the room of earlier ones.
void Executable::free_if_oversized(Arena& bank) {
    if (bank.is_oversized() && !holds_latest_outputs(bank)) {
        plans_.clear();
        bank.free_memory();
    }
}

void Executable::free_arenas() {
    plans_.clear();
    activations_.free_memory();
    for (Arena& bank : output_banks_) {
        if (!holds_latest_outputs(bank) && !holds_an_input(bank)) {
            bank.free_memory();
        }
    }
}

void Executable::Input::leave_device() {
    storage.leave_device();
    if (storage.is_on_host()) {
        tensor.memory = {};
    }
}

void Executable::trim() {
    free_arenas();
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (!is_state(index)) {
            inputs_[index].leave_device();
        }
    }
}

// Leaves it no more memory than a new executable with these inputs would have.
void Executable::start_afresh() {
    latest_.reset();
    wait();
    free_arenas();
    for (Input& input : inputs_) {
        if (input.storage.has_slack()) {
            input.leave_device();
        }
    }
    check(vnpu_memory_trim_pool(context_));
}

void Executable::run(vnpu_stream raw_stream, std::string* report) {
    const Stream stream = Stream::borrow(raw_stream);
    if (stream.context().get() != context_) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the stream is not of the executable's context");
    }
    if (stream.is_recording()) {
        fail(VNPU_ERROR_INVALID_STATE, "an executable cannot run on a recording stream");
    }
    // Each run gets a verdict of its own where that is free, and bad data ends with those in
    // flight.
    if (in_flight_ && tracer_.may_meet_bad_data()) {
        wait(watch_.has_found() ? VNPU_WAIT_FOREVER : 0);
    }
    if (in_flight_ && raw_stream != latest_stream_) {
        follow_runs_in_flight(stream);
    }
    try {
        queue_run(stream, report);
    } catch (const Error& error) {
        if (!is_lack_of_memory(error)) {
            throw;
        }
        start_afresh();
        if (report) {
            report->clear();
        }
        queue_run(stream, report);
    }
}

// A cancelled run can end before those that it was to follow, so their events are kept too.
void Executable::follow_runs_in_flight(const Stream& stream) {
    earlier_runs_.push_back(std::exchange(finished_, Event(context_)));
    std::erase_if(earlier_runs_,
                  [](const Event& run) { return vnpu_event_query(run) != VNPU_NOT_READY; });
    for (const Event& run : earlier_runs_) {
        stream.wait(run);
    }
    latest_stream_ = nullptr;
}

void Executable::queue_run(const Stream& stream, std::string* report) {
    std::vector<Tensor> tensors = arguments(stream);
    Arena& bank = free_output_bank();
    latest_.reset();

    const Plan* plan = find_plan(tensors, bank, report);
    latest_is_recorded_ = plan != nullptr;
    if (plan) {
        stream.submit(plan->commands);
        latest_ = plan->trace;
    } else {
        try {
            run_immediately(stream, std::move(tensors), bank, report);
        } catch (const Error&) {
            // What was queued before the error still reads the inputs, and may be its cause.
            guard([&] { mark_end_of_run(stream); });
            if (watch_.has_found()) {
                synchronize();
            }
            throw;
        }
    }
    mark_end_of_run(stream);
}

void Executable::mark_end_of_run(const Stream& stream) {
    latest_stream_ = stream;
    in_flight_ = true;
    cancellation_.reset();
    finished_.record(stream);
    if (tracer_.may_meet_bad_data()) {
        const auto is_taken = [&](const Arena& bank) { return holds_an_input(bank); };
        watch_.watch_run(stream, !model_->graph().states.empty() ||
                                     std::ranges::any_of(output_banks_, is_taken));
    }
}

bool Executable::wait(uint64_t timeout_ns) {
    if (!in_flight_) {
        return true;
    }
    const vnpu_status status = vnpu_event_synchronize_for(finished_, timeout_ns);
    if (status == VNPU_NOT_READY) {
        return false;
    }
    if (ends_context(status)) {
        check(status);
    }
    if (status != VNPU_SUCCESS) {
        cancellation_.emplace(status, vnpu_get_last_error());
    }
    for (; !earlier_runs_.empty(); earlier_runs_.pop_back()) {
        if (vnpu_event_synchronize_for(earlier_runs_.back(), timeout_ns) == VNPU_NOT_READY) {
            return false;
        }
    }
    in_flight_ = false;
    if (tracer_.may_meet_bad_data()) {
        watch_.conclude();
    }
    return true;
}

bool Executable::synchronize(uint64_t timeout_ns) {
    if (!wait(timeout_ns)) {
        return false;
    }
    if (cancellation_) {
        throw Error(*cancellation_);
    }
    watch_.report();
    return true;
}

vnpu_executable_statistics Executable::statistics() const {
    vnpu_executable_statistics result{.struct_size = sizeof result,
                                      .plans_cached = static_cast<uint32_t>(plans_.size()),
                                      .plans_made = plans_made_,
                                      .launches = latest_ ? latest_->launches : 0,
                                      .activation_bytes = activations_.capacity()};
    for (const Buffer<>& slab : weights_) {
        result.weight_bytes += slab.size();
    }
    for (const Input& input : inputs_) {
        result.input_output_bytes += input.storage.capacity();
    }
    for (const Arena& bank : output_banks_) {
        result.input_output_bytes += bank.capacity();
    }
    return result;
}

}  // namespace vnpu::graph
