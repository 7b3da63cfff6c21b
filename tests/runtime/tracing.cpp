// SPDX-License-Identifier: MIT
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "support.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

struct Record : vnpu_trace_record {
    std::string name_text;
    std::string label_text;
};

class Trace {
public:
    explicit Trace(uint32_t kinds = 0)
        : subscription_(
              [this](const vnpu_trace_record& record) {
                  const std::lock_guard lock(mutex_);
                  records_[record.id] = {record, record.name, record.label};
              },
              kinds) {}

    // In the order that they started.
    std::vector<Record> of(vnpu_trace_kind kind) {
        check(vnpu_trace_flush());
        const std::lock_guard lock(mutex_);
        std::vector<Record> found;
        for (const auto& [id, record] : records_) {
            if (record.kind == kind) {
                found.push_back(record);
            }
        }
        std::stable_sort(found.begin(), found.end(),
                         [](const Record& a, const Record& b) { return a.start_ns < b.start_ns; });
        return found;
    }

    Record parent(const Record& child) {
        const std::lock_guard lock(mutex_);
        return records_.at(child.parent_id);
    }

private:
    std::mutex mutex_;
    std::map<uint64_t, Record> records_;
    TraceSubscription subscription_;
};

uint64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<std::string> titles(const std::vector<Record>& records) {
    std::vector<std::string> found;
    found.reserve(records.size());
    for (const Record& record : records) {
        found.push_back(record.label_text + "/" + record.name_text);
    }
    return found;
}

}  // namespace

TEST_CASE("a launch is traced from its call to each tile", "[trace]") {
    const Rig rig;
    const auto total = rig.words(1);
    const vnpu_kernel increment = rig.module.kernel("increment");
    Trace trace;
    const uint64_t before = now();
    rig.stream.launch(increment, {.grid = {500}}, total.data());
    rig.stream.synchronize();
    const uint64_t after = now();

    const std::vector<Record> kernels = trace.of(VNPU_TRACE_KERNEL);
    REQUIRE(titles(kernels) == std::vector<std::string>{"/increment"});
    const Record& kernel = kernels[0];
    const Record job = trace.parent(kernel), queued = trace.parent(job),
                 call = trace.parent(queued);
    CHECK(job.kind == VNPU_TRACE_JOB);
    CHECK(job.stream == rig.stream.get());
    CHECK(queued.kind == VNPU_TRACE_QUEUED);
    CHECK(call.name_text == "vnpu_launch");
    CHECK(call.thread == static_cast<uint32_t>(gettid()));
    CHECK(kernel.blocks == 500);

    uint64_t blocks = 0;
    for (const Record& tile : trace.of(VNPU_TRACE_TILE)) {
        CHECK(tile.parent_id == kernel.id);
        CHECK(kernel.start_ns <= tile.start_ns);
        CHECK(tile.end_ns <= kernel.end_ns);
        CHECK(tile.active_ns <= kernel.active_ns);
        CHECK(tile.instructions >= tile.blocks);
        blocks += tile.blocks;
    }
    CHECK(blocks == 500);

    const std::vector<uint64_t> on_cpu{before, call.start_ns, queued.start_ns, queued.end_ns,
                                       after};
    const std::vector<uint64_t> on_device{job.start_ns, kernel.start_ns, kernel.end_ns, job.end_ns};
    CHECK(std::ranges::is_sorted(on_cpu));
    CHECK(std::ranges::is_sorted(on_device));
    // The two clocks are matched by readings, each of which takes time.
    constexpr uint64_t slack = 5 * millisecond;
    CHECK(queued.end_ns <= job.start_ns + slack);
    CHECK(job.end_ns <= after + slack);
}

TEST_CASE("a kernel's traced time lies between its own clock's and its events'", "[trace]") {
    const Rig rig;
    const Event start(rig.context, VNPU_EVENT_TIMING), end(rig.context, VNPU_EVENT_TIMING);
    Trace trace(VNPU_TRACE_KERNEL);
    for (const uint64_t duration : {millisecond, 5 * millisecond, 25 * millisecond}) {
        start.record(rig.stream);
        rig.run(rig.stream, "spin", duration);
        end.record(rig.stream);
        end.synchronize();
        const std::vector<Record> kernels = trace.of(VNPU_TRACE_KERNEL);
        REQUIRE(!kernels.empty());
        CHECK(kernels.back().active_ns >= duration);
        CHECK(kernels.back().active_ns <= end.timestamp_ns() - start.timestamp_ns());
    }
    CHECK(trace.of(VNPU_TRACE_CALL).empty());
}

TEST_CASE("commands keep the range that they were recorded in, through nested lists", "[trace]") {
    const Rig rig;
    const auto data = rig.words(64);
    const CommandList inner(rig.context), outer(rig.context);
    rig.run(inner.begin(), "empty");
    inner.end();
    rig.stream.submit(inner);
    rig.stream.synchronize();

    Trace trace;
    const Stream recorder = outer.begin();
    {
        const TraceRange range("first");
        recorder.submit(inner);
        recorder.set_constants(uint32_t{1});
        recorder.fill(data.data(), 7, 64);
    }
    rig.run(recorder, "increment", data.data());
    outer.end();
    {
        const TraceRange range("replay");
        rig.stream.submit(outer);
    }
    rig.stream.submit(inner);
    rig.stream.synchronize();

    CHECK(titles(trace.of(VNPU_TRACE_KERNEL)) ==
          std::vector<std::string>{"first/empty", "replay/increment", "/empty"});
    const std::vector<Record> copies = trace.of(VNPU_TRACE_COPY);
    REQUIRE(titles(copies) == std::vector<std::string>{"first/fill"});
    CHECK(copies[0].bytes == 256);
    CHECK(rig.read(data)[0] == 8);
}

TEST_CASE("a preempted kernel has one record, which leaves out its rival's time", "[trace]") {
    const Rig rig;
    const Stream rival(rig.context);
    Trace trace;
    {
        const DeviceGate gate(rig, rig.stream);
        // The gate's kernel has the engine by the second of these at the latest.
        for (int turn = 0; turn < 20; ++turn) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            rig.run(rival, "spin", millisecond);
            rival.synchronize();
        }
    }
    rig.stream.synchronize();
    std::vector<Record> kernels = trace.of(VNPU_TRACE_KERNEL);
    CHECK(kernels.size() == 21);
    std::erase_if(kernels, [](const Record& kernel) { return kernel.name_text != "hold"; });
    REQUIRE(kernels.size() == 1);
    CHECK(kernels[0].preemptions > 0);
    CHECK(kernels[0].blocks == 1);
    CHECK(kernels[0].active_ns < kernels[0].end_ns - kernels[0].start_ns);
}

TEST_CASE("failed calls and jobs are traced with their status", "[trace]") {
    const Rig rig;
    Trace trace;
    rig.run(rig.stream, "require_even", uint32_t{1});
    CHECK(vnpu_stream_synchronize(rig.stream) == VNPU_ERROR_FAULT);
    const std::vector<Record> jobs = trace.of(VNPU_TRACE_JOB);
    REQUIRE(jobs.size() == 1);
    CHECK(jobs[0].status == VNPU_ERROR_FAULT);
    const Record call = trace.of(VNPU_TRACE_CALL).back();
    CHECK(call.name_text == "vnpu_stream_synchronize");
    CHECK(call.status == VNPU_ERROR_FAULT);
}

TEST_CASE("tracing stops with its last subscriber, and refuses misuse", "[trace]") {
    uint64_t outer = 1, inner = 0;
    CHECK(vnpu_trace_begin(VNPU_TRACE_RANGE, "unseen", &outer) == VNPU_SUCCESS);
    CHECK(outer == 0);
    vnpu_status from_callback = VNPU_SUCCESS;
    {
        const TraceSubscription flusher([&](const auto&) { from_callback = vnpu_trace_flush(); });
        CHECK(vnpu_trace_is_active());
        CHECK(vnpu_trace_begin(VNPU_TRACE_JOB, "job", &outer) == VNPU_ERROR_INVALID_ARGUMENT);
        check(vnpu_trace_begin(VNPU_TRACE_RANGE, "outer", &outer));
        check(vnpu_trace_begin(VNPU_TRACE_RANGE, "inner", &inner));
        CHECK(vnpu_trace_end(outer, VNPU_SUCCESS) == VNPU_ERROR_INVALID_STATE);
        CHECK(vnpu_trace_end(inner, VNPU_SUCCESS) == VNPU_SUCCESS);
        CHECK(vnpu_trace_end(outer, VNPU_SUCCESS) == VNPU_SUCCESS);
    }
    CHECK(from_callback == VNPU_ERROR_INVALID_STATE);
    CHECK(!vnpu_trace_is_active());

    vnpu_trace_subscription subscription = nullptr;
    const vnpu_trace_desc without_callback{sizeof without_callback};
    CHECK(outcome(vnpu_trace_subscribe(&without_callback, &subscription)) == invalid("callback"));
    CHECK(vnpu_trace_unsubscribe(subscription) == VNPU_ERROR_INVALID_HANDLE);
}
