// SPDX-License-Identifier: MIT
// Failures of queued work: their reports, and whom they reach.
#include "support.h"

namespace vnpu::test {

static uint32_t* const null_word = nullptr;

TEST_CASE("a page fault names the kernel, the thread and the buffer") {
    const Rig rig;
    const auto y = rig.words(1024, VNPU_MEMORY_DEVICE);
    y.set_label("y");
    CHECK(rig.context.fault().kind == VNPU_FAULT_KIND_NONE);
    rig.stream.launch(rig.module.kernel("store_from"), {.grid = {5}, .block = {4}}, y.data() + 1025,
                      14u);

    const Outcome result = outcome(vnpu_stream_synchronize(rig.stream));
    CHECK(result == fails(VNPU_ERROR_FAULT, "page fault in kernel \"store_from\""));
    CHECK(result == fails(VNPU_ERROR_FAULT, "block (3,0,0), thread (2,0,0): write to 0x"));
    CHECK(result == fails(VNPU_ERROR_FAULT, "4 bytes past buffer \"y\" (4096 bytes)"));

    const vnpu_fault_info fault = rig.context.fault();
    CHECK(fault.kind == VNPU_FAULT_KIND_PAGE_FAULT);
    CHECK(fault.access == VNPU_MEMORY_ACCESS_WRITE);
    CHECK(fault.address == reinterpret_cast<uint64_t>(y.data() + 1025));
    CHECK(fault.block.x == 3);
    CHECK(fault.thread.x == 2);
    CHECK(std::string(fault.kernel) == "store_from");
}

TEST_CASE("a failed assertion is quoted") {
    const Rig rig;
    rig.run(rig.stream, "require_even", 3u);
    CHECK(outcome(vnpu_context_synchronize(rig.context)) ==
          fails(VNPU_ERROR_FAULT, "value % 2 == 0"));
    CHECK(rig.context.fault().kind == VNPU_FAULT_KIND_TRAP);
}

TEST_CASE("an endless kernel ends at its context's time limit, while others work") {
    const Rig rig({.time_limit_ns = 50 * millisecond}), other;
    rig.run(rig.stream, "spin", UINT64_MAX);
    CHECK(other.works());
    CHECK(outcome(vnpu_stream_synchronize(rig.stream)) == fails(VNPU_ERROR_TIME_LIMIT, "limit"));
    CHECK(rig.context.fault().kind == VNPU_FAULT_KIND_TIME_LIMIT);
    CHECK(other.works());
}

TEST_CASE("a fault ends its whole context, and no other") {
    const Rig rig, other;
    const Stream idle(rig.context);
    const auto words = rig.words(2);
    const Event before(rig.context), after(rig.context, VNPU_EVENT_TIMING);
    Gate gate(rig.stream);
    rig.run(rig.stream, "store", &words[0], 1u);
    before.record(rig.stream);
    rig.run(rig.stream, "store", null_word, 1u);
    rig.run(rig.stream, "store", &words[1], 1u);
    Outcome seen{};
    rig.stream.add_callback([&](vnpu_status status) { seen = outcome(status); });
    gate.open();

    const auto cause = fails(VNPU_ERROR_FAULT, "null pointer");
    CHECK(outcome(vnpu_stream_synchronize(rig.stream)) == cause);
    CHECK(seen == cause);
    CHECK(Words(words.begin(), words.end()) == Words{1, 0});
    CHECK(vnpu_event_query(before) == VNPU_SUCCESS);
    after.record(idle);
    CHECK(outcome(vnpu_event_query(after)) == cause);
    CHECK(outcome(vnpu_stream_query(idle)) == cause);
    CHECK(outcome([&] { rig.run(idle, "empty"); }) == cause);
    CHECK(outcome([&] { Stream{rig.context}; }) == cause);
    CHECK(other.works());
    CHECK(Rig().works());
}

TEST_CASE("a fault reaches all that depends on it, through other contexts and devices") {
    for (const bool already_over : {false, true}) {
        Rig source;
        const Rig middle, last({}, 1);
        const Stream unrelated(middle.context);
        const Event failed(source.context), earlier(middle.context), passed_on(middle.context);
        source.run(source.stream, "spin", 10 * millisecond);
        source.run(source.stream, "store", null_word, 1u);
        failed.record(source.stream);
        if (already_over) {
            CHECK(vnpu_event_synchronize(failed) == VNPU_ERROR_FAULT);
        }

        middle.run(middle.stream, "empty");
        earlier.record(middle.stream);
        middle.stream.wait(failed);
        middle.run(middle.stream, "empty");
        passed_on.record(middle.stream);
        last.stream.wait(passed_on);
        source.context.reset();

        const auto cause = fails(VNPU_ERROR_FAULT, "kernel \"store\"");
        CHECK(outcome(vnpu_stream_synchronize(last.stream)) == cause);
        CHECK(outcome(vnpu_event_query(passed_on)) == cause);
        CHECK(vnpu_event_query(earlier) == VNPU_SUCCESS);
        middle.run(unrelated, "empty");
        CHECK(vnpu_stream_synchronize(unrelated) == VNPU_SUCCESS);
    }
}

TEST_CASE("the cause outlives the stream and the buffer") {
    const Rig rig;
    {
        const Stream stream(rig.context);
        const auto words = rig.words(1024);
        words.set_label("short-lived");
        rig.run(stream, "store", words.data() + 1024, 1u);
    }
    CHECK(outcome(vnpu_context_synchronize(rig.context)) == fails(VNPU_ERROR_FAULT, "short-lived"));
}

}  // namespace vnpu::test
