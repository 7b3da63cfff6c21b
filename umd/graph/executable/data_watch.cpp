// SPDX-License-Identifier: MIT
#include "graph/executable/data_watch.h"

#include <atomic>
#include <mutex>
#include <optional>

#include "graph/plan/tracer.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

// The mapped memory of a device that is gone reads as all zeros or all ones.
constexpr uint64_t sign_of_life = 0x0123456789abcdef;

thread_local int internal_waits = 0;

// Nothing if the record is empty, or if a later run is only now filling it in.
std::optional<Error> describe_finding(const Model& model, const vnpu_data_error& shared) {
    if (!shows_bad_data(shared)) {
        return std::nullopt;
    }
    const vnpu_data_error record = shared;
    const Node* node = node_with_tag(model.graph(), record.tag);
    const bool is_index = record.kind == VNPU_DATA_ERROR_INDEX;
    if (!node || (is_index && record.minimum <= record.value && record.value <= record.maximum)) {
        return std::nullopt;
    }
    std::string fault = "an integer is divided by zero";
    if (is_index && record.minimum > record.maximum) {
        fault = fmt::format("the index {} is out of range (the axis is empty)", record.value);
    } else if (is_index) {
        fault = fmt::format("the index {} is out of range ({} to {})", record.value, record.minimum,
                            record.maximum);
    }
    return Error(VNPU_ERROR_INVALID_ARGUMENT, fmt::format("{}: {}", node->origin, fault));
}

}  // namespace

class DataWatch::Verdict {
public:
    Verdict(const Model& model, const vnpu_data_error& record) : model_(model), record_(&record) {}

    // From now on it reads neither the record nor the model.
    void close(bool reads_record) {
        const std::lock_guard lock(mutex_);
        if (reads_record) {
            error_ = describe_finding(model_, *record_);
        }
        record_ = nullptr;
    }

    bool is_unheard_failure() {
        const std::lock_guard lock(mutex_);
        return error_ && !heard_;
    }

    void report() {
        const std::lock_guard lock(mutex_);
        if (error_) {
            heard_ = true;
            throw Error(*error_);
        }
    }

    vnpu_status answer_stream() {
        const std::lock_guard lock(mutex_);
        const std::optional<Error> error = record_ ? describe_finding(model_, *record_) : error_;
        if (!error || heard_) {
            return VNPU_SUCCESS;
        }
        if (internal_waits > 0) {
            return VNPU_NOT_READY;
        }
        heard_ = true;
        return vnpu_set_last_error(error->status(), error->what());
    }

private:
    std::mutex mutex_;
    const Model& model_;
    const vnpu_data_error* record_;
    std::optional<Error> error_;
    bool heard_ = false;
};

DataWatch::InternalWaits::InternalWaits() {
    ++internal_waits;
}

DataWatch::InternalWaits::~InternalWaits() {
    --internal_waits;
}

DataWatch::DataWatch(std::shared_ptr<const Model> model, vnpu_context context)
    : model_(std::move(model)),
      page_(context, 1, VNPU_MEMORY_UNIFIED),
      open_(std::make_shared<Verdict>(*model_, *record())) {
    page_.data()->witness = sign_of_life;
}

DataWatch::~DataWatch() {
    open_->close(false);
}

bool DataWatch::has_found() const {
    return shows_bad_data(*record());
}

void DataWatch::conclude() {
    if (!has_found()) {
        return;
    }
    auto next = std::make_shared<Verdict>(*model_, *record());
    std::exchange(open_, std::move(next))->close(true);
    *record() = {};
}

void DataWatch::watch_run(vnpu_stream stream, bool takes_outputs) {
    if (!takes_outputs || !latest_ || !latest_->is_unheard_failure()) {
        latest_ = open_;
    }
    using Held = std::shared_ptr<Verdict>;
    auto held = std::make_unique<Held>(latest_);
    const vnpu_stream_check watch{
        .struct_size = sizeof watch,
        .verdict =
            [](void* data) {
                return guard([&] { return (*static_cast<Held*>(data))->answer_stream(); });
            },
        .release = [](void* data) { delete static_cast<Held*>(data); },
        .user_data = held.get()};
    check(vnpu_stream_add_check(stream, &watch));
    std::ignore = held.release();
}

void DataWatch::report() const {
    if (latest_) {
        latest_->report();
    }
}

void DataWatch::report_setup() const {
    if (const std::optional<Error> error = describe_finding(*model_, *record())) {
        throw Error(*error);
    }
}

void DataWatch::check_device_is_present() const {
    std::atomic_thread_fence(std::memory_order_acquire);
    if (__atomic_load_n(&page_.data()->witness, __ATOMIC_RELAXED) != sign_of_life) {
        fail(VNPU_ERROR_DEVICE_LOST, "the device was lost before the output was read");
    }
}

}  // namespace vnpu::graph
