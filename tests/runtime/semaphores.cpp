// SPDX-License-Identifier: MIT
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <random>
#include <thread>
#include <utility>

#include "support.h"

namespace vnpu::test {
namespace {

constexpr uint64_t long_enough = 60'000 * millisecond;

// The outcome that a callback is given, for the test's thread to wait for.
class Called {
public:
    auto callback() const {
        return [promise = promise_](vnpu_status status) { promise->set_value(outcome(status)); };
    }
    Outcome get() { return future_.get(); }

private:
    std::shared_ptr<std::promise<Outcome>> promise_ = std::make_shared<std::promise<Outcome>>();
    std::future<Outcome> future_ = promise_->get_future();
};

Outcome wait(const Semaphore& semaphore, uint64_t value) {
    return outcome(vnpu_semaphore_wait(semaphore, value, long_enough));
}

Outcome wait(const Stream& stream) {
    return outcome(vnpu_stream_synchronize_for(stream, long_enough));
}

// Queues a run whose check fails. Like a model's, the check says so only once.
void run_badly(const Rig& rig, const Stream& stream) {
    const vnpu_stream_check bad{.struct_size = sizeof bad,
                                .verdict =
                                    [](void* told) {
                                        return std::exchange(*static_cast<bool*>(told), true)
                                                   ? VNPU_SUCCESS
                                                   : vnpu_set_last_error(VNPU_ERROR_IO, "bad data");
                                    },
                                .release = [](void* told) { delete static_cast<bool*>(told); },
                                .user_data = new bool(false)};
    rig.run(stream, "empty");
    check(vnpu_stream_add_check(stream, &bad));
}

// A list that has pool memory, and counts its replays.
CommandList counting_list(const Rig& rig, uint32_t* count) {
    CommandList list(rig.context);
    const Stream recorder = list.begin();
    rig.run(recorder, "store", recorder.alloc(4), 1u);
    rig.run(recorder, "increment", count);
    list.end();
    return list;
}

}  // namespace

TEST_CASE("the host signals a semaphore and waits for it, with or without a time-out") {
    const Rig rig;
    const Semaphore semaphore(rig.context, 5);
    CHECK(semaphore.value() == 5);
    CHECK(semaphore.wait_for(5, 0));
    CHECK_FALSE(semaphore.wait_for(6, 0));
    CHECK_FALSE(semaphore.wait_for(6, 2 * millisecond));

    auto waiter = std::async(std::launch::async, [&] { semaphore.wait(7); });
    semaphore.signal(6);
    CHECK(waiter.wait_for(std::chrono::milliseconds(2)) == std::future_status::timeout);
    semaphore.signal(UINT64_MAX);
    waiter.get();
    CHECK(semaphore.value() == UINT64_MAX);
}

TEST_CASE("a semaphore refuses what is no signal, and is left as it was") {
    const Rig rig;
    const Semaphore semaphore(rig.context, 5);
    CHECK(outcome([&] { semaphore.signal(5); }) == invalid("the semaphore is at 5"));
    CHECK(outcome([&] { rig.stream.signal(semaphore, 4); }) == invalid("the semaphore is at 5"));
    CHECK(outcome([&] { semaphore.fail(VNPU_NOT_READY); }) == invalid("not an error"));
    CHECK(outcome(vnpu_semaphore_add_callback(semaphore, 1, nullptr, nullptr)) == invalid("null"));
    CHECK(vnpu_semaphore_signal(reinterpret_cast<vnpu_semaphore>(rig.stream.get()), 6) ==
          VNPU_ERROR_INVALID_HANDLE);

    const CommandList list(rig.context);
    const Stream recorder = list.begin();
    CHECK(outcome([&] { recorder.signal(semaphore, 6); }) == VNPU_ERROR_INVALID_STATE);
    CHECK(outcome([&] { recorder.wait(semaphore, 6); }) == VNPU_ERROR_INVALID_STATE);

    Gate gate(rig.stream);
    rig.stream.signal(semaphore, 6);
    CHECK(outcome([&] { semaphore.signal(6); }) == invalid("already"));
    CHECK(semaphore.value() == 5);
}

TEST_CASE("a stream of any context or device waits for a value before it is signalled") {
    const Rig producer, neighbour, remote({}, 1);
    alignas(4096) static uint32_t page[1024];
    for (const Rig* rig : {&producer, &neighbour, &remote}) {
        check(vnpu_memory_register(rig->context, page, sizeof page, 0));
    }
    const Stream source(producer.context);
    const Semaphore semaphore(producer.context);
    uint64_t value = 0;
    for (const Rig* rig : {&producer, &neighbour, &remote}) {
        // The value that is signalled is the one waited for, or lies beyond it.
        for (const uint64_t beyond : {0, 3}) {
            rig->stream.wait(semaphore, ++value);
            rig->run(rig->stream, "increment", +page);
            CHECK_FALSE(rig->stream.synchronize_for(millisecond));
            producer.run(source, "spin", 5 * millisecond);
            producer.run(source, "store", +page, 10u);
            source.signal(semaphore, value += beyond);
            REQUIRE(wait(rig->stream) == VNPU_SUCCESS);
            CHECK(page[0] == 11);
        }
    }
}

TEST_CASE("the driver resolves a wait for a signal that it already has", "[driver]") {
    const Rig rig;
    const Stream consumer(rig.context);
    const Semaphore semaphore(rig.context);
    DeviceGate running(rig, rig.stream);
    const uint64_t before = rig.context.statistics().submissions;
    rig.stream.signal(semaphore, 1);
    consumer.wait(semaphore, 1);
    rig.run(consumer, "empty");
    CHECK(rig.context.statistics().submissions == before + 1);
    CHECK_FALSE(consumer.synchronize_for(millisecond));
    running.open();
    CHECK(wait(consumer) == VNPU_SUCCESS);
}

TEST_CASE("a semaphore stays below a signal that is still queued") {
    const Rig rig;
    const Stream quick(rig.context), waiter(rig.context);
    const Semaphore semaphore(rig.context);
    DeviceGate running(rig, rig.stream);
    rig.stream.signal(semaphore, 10);
    waiter.wait(semaphore, 1);
    CHECK_FALSE(waiter.synchronize_for(millisecond));
    semaphore.signal(1);
    CHECK(wait(waiter) == VNPU_SUCCESS);

    quick.signal(semaphore, 20);
    CHECK(wait(semaphore, 9) == VNPU_SUCCESS);
    CHECK(semaphore.value() == 9);
    waiter.wait(semaphore, 20);
    CHECK_FALSE(waiter.synchronize_for(2 * millisecond));
    running.open();
    CHECK(wait(waiter) == VNPU_SUCCESS);
    CHECK(semaphore.value() == 20);
}

TEST_CASE("streams, callbacks and a thread take seeded turns on one semaphore") {
    constexpr uint32_t stream_count = 3, turn_count = 60;
    constexpr uint32_t by_callback = stream_count, by_thread = stream_count + 1;
    const Rig rig;
    const auto word = rig.words(1, VNPU_MEMORY_HOST);
    for (const uint32_t seed : {1, 2, 3}) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        std::vector<std::vector<uint32_t>> turns(by_thread + 1);
        uint32_t expected = word[0];
        for (uint32_t turn = 1; turn <= turn_count; ++turn) {
            turns[random() % turns.size()].push_back(turn);
            expected = mixed(expected, expected, turn);
        }

        const Semaphore semaphore(rig.context);
        const auto take_turn = [&](uint32_t turn) {
            word[0] = mixed(word[0], word[0], turn);
            vnpu_semaphore_signal(semaphore, turn);
        };
        auto thread = std::async(std::launch::async, [&] {
            for (const uint32_t turn : turns[by_thread]) {
                semaphore.wait(turn - 1);
                take_turn(turn);
            }
        });
        std::vector<Stream> streams;
        for (uint32_t i = 0; i < stream_count; ++i) {
            const Stream& stream = streams.emplace_back(rig.context);
            for (const uint32_t turn : turns[i]) {
                stream.wait(semaphore, turn - 1);
                rig.run(stream, "mix", word.data(), word.data(), 1u, turn);
                stream.signal(semaphore, turn);
            }
        }
        std::ranges::shuffle(turns[by_callback], random);
        for (const uint32_t turn : turns[by_callback]) {
            semaphore.add_callback(turn - 1, [=](vnpu_status) { take_turn(turn); });
        }
        CHECK(wait(semaphore, turn_count) == VNPU_SUCCESS);
        CHECK(word[0] == expected);
        thread.get();
    }
}

TEST_CASE("a semaphore's callback holds no work, may not wait and may destroy the semaphore") {
    const Rig rig;
    vnpu_semaphore semaphore = Semaphore(rig.context).release();
    std::promise<void> proceed;
    Called last;
    vnpu_status waited = VNPU_SUCCESS;
    Semaphore::borrow(semaphore).add_callback(2, last.callback());
    Semaphore::borrow(semaphore).add_callback(1, [&](vnpu_status) {
        proceed.get_future().wait();
        waited = vnpu_semaphore_wait(semaphore, 2, VNPU_WAIT_FOREVER);
        vnpu_semaphore_destroy(semaphore);
    });
    rig.stream.signal(semaphore, 1);
    CHECK(rig.works());
    proceed.set_value();
    CHECK(last.get() == fails(VNPU_ERROR_CANCELLED, "destroyed at 1"));
    CHECK(waited == VNPU_ERROR_INVALID_STATE);
}

TEST_CASE("an event can mark a semaphore's value") {
    const Rig rig;
    const Semaphore semaphore(rig.context);
    const Event event = semaphore.event(2);
    const int fd = event.poll_fd();
    rig.stream.wait(event);
    semaphore.signal(1);
    CHECK_FALSE(readable(fd, 2));
    CHECK_FALSE(event.done());
    CHECK_FALSE(rig.stream.done());
    semaphore.signal(2);
    CHECK(readable(fd, 20'000));
    CHECK(event.done());
    CHECK(rig.works());
    close(fd);
}

TEST_CASE("a failed semaphore cancels all that waits for it, and nothing else") {
    const Rig rig;
    const Stream first(rig.context), second(rig.context), third(rig.context);
    const Semaphore semaphore(rig.context, 1), never(rig.context), onward(rig.context);
    const Event event(rig.context);
    const auto words = rig.words(4);
    Called on_stream, on_value;
    DeviceGate running(rig, first);
    rig.run(first, "store", &words[0], 1u);
    first.wait(never, 1);
    first.wait(semaphore, 2);
    rig.run(first, "store", &words[1], 1u);
    first.signal(onward, 1);
    event.record(first);
    first.add_callback(on_stream.callback());
    second.wait(onward, 1);
    rig.run(second, "store", &words[2], 1u);
    third.wait(event);
    rig.run(third, "store", &words[3], 1u);
    onward.add_callback(1, on_value.callback());

    semaphore.fail(VNPU_ERROR_IO, "the disk is gone");
    semaphore.fail(VNPU_ERROR_INTERNAL);
    CHECK_FALSE(first.synchronize_for(2 * millisecond));
    running.open();
    const auto cause = fails(VNPU_ERROR_IO, "the disk is gone");
    for (const Stream* stream : {&first, &second, &third}) {
        CHECK(wait(*stream) == cause);
        CHECK(outcome([&] { rig.run(*stream, "empty"); }) == cause);
    }
    CHECK(on_stream.get() == cause);
    CHECK(on_value.get() == cause);
    CHECK(wait(onward, 1) == cause);
    CHECK(outcome([&] { semaphore.value(); }) == cause);
    CHECK(outcome([&] { semaphore.signal(2); }) == cause);
    CHECK(Words(words.begin(), words.end()) == Words{1, 0, 0, 0});
    CHECK(wait(semaphore, 1) == VNPU_SUCCESS);
    CHECK(never.value() == 0);
    CHECK(rig.works());
}

TEST_CASE("a fault fails the values that were to be signalled after it") {
    const Rig faulty, other;
    const Semaphore semaphore(other.context);
    other.stream.wait(semaphore, 5);
    Gate gate(faulty.stream);
    faulty.run(faulty.stream, "empty");
    faulty.stream.signal(semaphore, 1);
    faulty.run(faulty.stream, "store", static_cast<uint32_t*>(nullptr), 1u);
    faulty.stream.signal(semaphore, 2);
    gate.open();
    const auto cause = fails(VNPU_ERROR_FAULT, "null pointer");
    CHECK(wait(other.stream) == cause);
    CHECK(wait(semaphore, 2) == cause);
    CHECK(wait(semaphore, 1) == VNPU_SUCCESS);
}

TEST_CASE("a wait for a semaphore gets the verdict of a check, once") {
    const Rig rig;
    const Semaphore semaphore(rig.context);
    run_badly(rig, rig.stream);
    rig.stream.signal(semaphore, 1);
    CHECK(wait(semaphore, 1) == fails(VNPU_ERROR_IO, "bad data"));
    CHECK(wait(semaphore, 1) == VNPU_SUCCESS);
}

TEST_CASE("a check's failure goes to the value that follows its work") {
    const Rig rig;
    const Semaphore waited(rig.context), called(rig.context), skipped(rig.context);
    const auto good_then_bad = [&](const Semaphore& semaphore, uint64_t second) {
        rig.run(rig.stream, "empty");
        rig.stream.signal(semaphore, 1);
        run_badly(rig, rig.stream);
        rig.stream.signal(semaphore, second);
        while (semaphore.value() < second) {
            std::this_thread::yield();
        }
    };
    const auto cause = fails(VNPU_ERROR_IO, "bad data");
    good_then_bad(waited, 2);
    CHECK(wait(waited, 1) == VNPU_SUCCESS);
    CHECK(wait(waited, 2) == cause);

    good_then_bad(called, 2);
    Called first, second;
    called.add_callback(1, first.callback());
    called.add_callback(2, second.callback());
    CHECK(first.get() == VNPU_SUCCESS);
    CHECK(second.get() == cause);

    good_then_bad(skipped, 5);
    CHECK(wait(skipped, 1) == VNPU_SUCCESS);
    CHECK(wait(skipped, 3) == cause);
}

TEST_CASE("a semaphore that is only polled lets go of old streams, but not of their failures") {
    constexpr uint64_t stream_count = 64, bad_value = 3;
    std::atomic<uint64_t> released = 0;
    const Rig rig;
    const Semaphore semaphore(rig.context);
    const vnpu_stream_check good{
        .struct_size = sizeof good,
        .verdict = [](void*) { return VNPU_SUCCESS; },
        .release = [](void* count) { ++*static_cast<std::atomic<uint64_t>*>(count); },
        .user_data = &released};
    for (uint64_t value = 1; value <= stream_count; ++value) {
        const Stream stream(rig.context);
        if (value == bad_value) {
            run_badly(rig, stream);
        }
        check(vnpu_stream_add_check(stream, &good));
        stream.signal(semaphore, value);
    }
    CHECK(semaphore.value() == stream_count);
    CHECK(released >= stream_count / 2);
    CHECK(wait(semaphore, bad_value - 1) == VNPU_SUCCESS);
    CHECK(wait(semaphore, bad_value) == fails(VNPU_ERROR_IO, "bad data"));
    CHECK(wait(semaphore, stream_count) == VNPU_SUCCESS);
}

TEST_CASE("a signal that fails does not wait for a lower one to fail the semaphore") {
    // Each kind of waiter must notice by itself, so each has a round of its own.
    enum class Waiter { host_for_higher, host_for_lower, stream, poll };
    for (const Waiter waiter :
         {Waiter::host_for_higher, Waiter::host_for_lower, Waiter::stream, Waiter::poll}) {
        CAPTURE(waiter);
        const Rig rig, faulty;
        const Stream held(rig.context);
        const Semaphore semaphore(rig.context), never(rig.context);
        rig.stream.wait(never, 1);
        rig.stream.signal(semaphore, 1);
        Gate gate(faulty.stream);
        faulty.run(faulty.stream, "spin", 10 * millisecond);
        faulty.run(faulty.stream, "store", static_cast<uint32_t*>(nullptr), 1u);
        faulty.stream.signal(semaphore, 2);
        gate.open();
        const auto cause = fails(VNPU_ERROR_FAULT, "null pointer");
        if (waiter == Waiter::stream) {
            held.wait(never, 1);
            held.wait(semaphore, 2);
            CHECK(wait(held) == cause);
        } else if (waiter == Waiter::poll) {
            CHECK(wait(faulty.stream) == cause);
        } else {
            CHECK(wait(semaphore, waiter == Waiter::host_for_lower ? 1 : 2) == cause);
        }
        CHECK(outcome([&] { semaphore.value(); }) == cause);
    }
}

TEST_CASE("a stream's higher signal gives the values below its own later one") {
    const Rig rig;
    const Semaphore semaphore(rig.context), other(rig.context);
    Gate gate(rig.stream);
    rig.run(rig.stream, "spin", 5 * millisecond);
    rig.stream.signal(semaphore, 10);
    rig.stream.wait(other, 1);
    rig.stream.signal(semaphore, 5);
    gate.open();
    CHECK(wait(semaphore, 3) == VNPU_SUCCESS);
    CHECK(semaphore.value() == 4);
    other.signal(1);
    CHECK(wait(semaphore, 10) == VNPU_SUCCESS);
}

TEST_CASE("a cancelled replay does not cancel the list's later ones") {
    enum class End { stream_destroyed, semaphore_failed, semaphore_destroyed };
    for (const End end : {End::stream_destroyed, End::semaphore_failed, End::semaphore_destroyed}) {
        CAPTURE(end);
        const Rig rig;
        const auto count = rig.words(1);
        const CommandList list = counting_list(rig, count.data());
        Semaphore semaphore(rig.context);
        Stream cancelled(rig.context);
        const Stream behind(rig.context);
        cancelled.wait(semaphore, 1);
        cancelled.submit(list);
        behind.submit(list);
        CHECK_FALSE(behind.synchronize_for(2 * millisecond));
        if (end == End::stream_destroyed) {
            cancelled.reset();
        } else if (end == End::semaphore_failed) {
            semaphore.fail(VNPU_ERROR_IO);
        } else {
            semaphore.reset();
        }
        CHECK(wait(behind) == VNPU_SUCCESS);
        rig.stream.submit(list);
        CHECK(wait(rig.stream) == VNPU_SUCCESS);
        CHECK(count[0] == 2);
    }
}

TEST_CASE("a replay waits for one that a cancelled replay had been waiting for") {
    const Rig rig;
    const auto count = rig.words(1);
    const CommandList list = counting_list(rig, count.data());
    const Semaphore semaphore(rig.context);
    const Stream last(rig.context);
    rig.stream.wait(semaphore, 1);
    rig.stream.submit(list);
    Stream(rig.context).submit(list);
    last.submit(list);
    CHECK_FALSE(last.synchronize_for(20 * millisecond));
    semaphore.signal(1);
    CHECK(wait(last) == VNPU_SUCCESS);
    CHECK(count[0] == 2);
}

TEST_CASE("destroying a semaphore cancels a replay that waits for the signal of the next") {
    const Rig rig;
    const auto count = rig.words(1);
    const CommandList list = counting_list(rig, count.data());
    Semaphore semaphore(rig.context);
    const Stream next(rig.context);
    rig.stream.wait(semaphore, 1);
    rig.stream.submit(list);
    next.submit(list);
    next.signal(semaphore, 1);
    CHECK_FALSE(next.synchronize_for(2 * millisecond));
    semaphore.reset();
    CHECK(wait(rig.stream) == VNPU_ERROR_CANCELLED);
    CHECK(wait(next) == VNPU_SUCCESS);
    CHECK(count[0] == 1);
}

TEST_CASE("destroying a semaphore keeps its queued signals and cancels the waits beyond them") {
    const Rig rig;
    const Stream served(rig.context), unserved(rig.context);
    Semaphore semaphore(rig.context);
    Gate gate(rig.stream);
    rig.stream.signal(semaphore, 2);
    served.wait(semaphore, 1);
    unserved.wait(semaphore, 3);
    CHECK_FALSE(served.done());
    semaphore.reset();
    CHECK_FALSE(served.synchronize_for(2 * millisecond));
    gate.open();
    CHECK(wait(served) == VNPU_SUCCESS);
    CHECK(wait(unserved) == fails(VNPU_ERROR_CANCELLED, "destroyed at 2"));
}

TEST_CASE("destroying a semaphore cancels streams whose signals wait for one another") {
    const Rig rig;
    const Stream other(rig.context);
    Semaphore semaphore(rig.context);
    for (uint64_t turn = 1; turn <= 4; ++turn) {
        const Stream& stream = turn % 2 ? rig.stream : other;
        stream.wait(semaphore, turn);
        stream.signal(semaphore, turn + 1);
    }
    CHECK_FALSE(other.synchronize_for(2 * millisecond));
    semaphore.reset();
    CHECK(wait(rig.stream) == VNPU_ERROR_CANCELLED);
    CHECK(wait(other) == VNPU_ERROR_CANCELLED);
}

TEST_CASE("destroying a stream or a context cancels its stalled work, and no other's") {
    const Rig owner;
    const Semaphore never(owner.context);
    owner.stream.wait(never, 1);
    const Event stalled(owner.context);
    stalled.record(owner.stream);
    for (const bool whole_context : {false, true}) {
        for (const bool indirectly : {false, true}) {
            Rig rig;
            Called before, after;
            rig.run(rig.stream, "spin", 2 * millisecond);
            rig.stream.add_callback(before.callback());
            indirectly ? rig.stream.wait(stalled) : rig.stream.wait(never, 1);
            rig.run(rig.stream, "empty");
            rig.stream.add_callback(after.callback());
            whole_context ? rig.context.reset() : rig.stream.reset();
            CHECK(before.get() == VNPU_SUCCESS);
            CHECK(after.get() == fails(VNPU_ERROR_CANCELLED, "its stream was destroyed"));
        }
    }
    CHECK_FALSE(stalled.done());
    never.signal(1);
    CHECK(owner.works());
}

TEST_CASE("destroying a context finishes work that one of its callbacks is about to release") {
    Rig rig;
    const Stream later(rig.context);
    const Semaphore semaphore(rig.context);
    Called released;
    rig.stream.wait(semaphore, 1);
    rig.stream.add_callback(released.callback());
    rig.run(later, "spin", 30 * millisecond);
    later.add_callback([&](vnpu_status) { vnpu_semaphore_signal(semaphore, 1); });
    rig.context.reset();
    CHECK(released.get() == VNPU_SUCCESS);
}

TEST_CASE("freeing and unloading do not wait for stalled work, which keeps what it uses") {
    Rig rig;
    const Stream other(rig.context);
    const Semaphore semaphore(rig.context);
    const auto result = rig.words(1);
    const uint64_t used = rig.context.statistics().memory_used;
    auto plain = rig.words(1, VNPU_MEMORY_DEVICE);
    auto* pooled = static_cast<uint32_t*>(rig.stream.alloc(4));
    rig.stream.fill(pooled, 6u, 1);
    rig.stream.wait(semaphore, 1);
    rig.stream.copy(plain.data(), pooled, 4);
    rig.run(rig.stream, "increment", plain.data());
    rig.stream.copy(result.data(), plain.data(), 4);

    plain.reset();
    check(vnpu_memory_free(rig.context, pooled));
    CHECK(vnpu_memory_free(rig.context, pooled) == VNPU_ERROR_INVALID_ARGUMENT);
    rig.module.reset();
    auto* reused = static_cast<uint32_t*>(other.alloc(4));
    other.fill(reused, 99u, 1);
    other.free(reused);
    other.synchronize();

    semaphore.signal(1);
    CHECK(rig.read(result) == Words{7});
    check(vnpu_memory_trim_pool(rig.context));
    CHECK(rig.context.statistics().memory_used < used);
}

TEST_CASE("memory that a cancelled stream frees is not reused under the work it waited for") {
    const Rig rig;
    const Semaphore semaphore(rig.context);
    const Event written(rig.context);
    const auto result = rig.words(1);
    const Stream other(rig.context);
    auto* first = static_cast<uint32_t*>(rig.stream.alloc(4));
    rig.stream.wait(semaphore, 1);
    rig.stream.fill(first, 1u, 1);
    written.record(rig.stream);
    {
        const Stream cancelled(rig.context);
        cancelled.wait(written);
        cancelled.free(first);
    }
    auto* second = static_cast<uint32_t*>(other.alloc(4));
    other.fill(second, 2u, 1);
    other.synchronize();
    semaphore.signal(1);
    rig.stream.copy(result.data(), second, 4);
    CHECK(rig.read(result) == Words{2});

    other.free(second);
    check(vnpu_memory_trim_pool(rig.context));
    CHECK(rig.context.statistics().pool_size == 0);
}

TEST_CASE("memory that is freed behind a failed semaphore is not reused under its signal's work") {
    enum class Freer { waiting, destroyed, cancelled_earlier };
    for (const Freer freer : {Freer::waiting, Freer::destroyed, Freer::cancelled_earlier}) {
        CAPTURE(freer);
        const Rig rig;
        const Stream other(rig.context);
        Stream freeing(rig.context);
        Semaphore semaphore(rig.context);
        const Semaphore start(rig.context), broken(rig.context);
        const auto result = rig.words(1);
        auto* first = static_cast<uint32_t*>(rig.stream.alloc(4));
        rig.stream.wait(start, 1);
        rig.run(rig.stream, "store", first, 1u);
        rig.stream.signal(semaphore, 1);
        if (freer == Freer::cancelled_earlier) {
            broken.fail(VNPU_ERROR_IO);
            freeing.wait(broken, 1);
            CHECK(wait(freeing) == VNPU_ERROR_IO);
        }
        freeing.wait(semaphore, 1);
        freeing.free(first);
        if (freer == Freer::destroyed) {
            freeing.reset();
        }
        semaphore.fail(VNPU_ERROR_IO);
        semaphore.reset();
        if (freer != Freer::destroyed) {
            CHECK(wait(freeing) == VNPU_ERROR_IO);
        }

        auto* second = static_cast<uint32_t*>(other.alloc(4));
        other.fill(second, 2u, 1);
        other.synchronize();
        start.signal(1);
        rig.stream.copy(result.data(), second, 4);
        rig.stream.synchronize();
        CHECK(result[0] == 2);

        other.free(second);
        check(vnpu_memory_trim_pool(rig.context));
        CHECK(rig.context.statistics().pool_size == 0);
    }
}

TEST_CASE("leave work stalled at exit", "[.][child]") {
    const Rig& rig = *new Rig;
    const Semaphore& never = *new Semaphore(rig.context);
    static const Rig* volatile reachable = &rig;
    static const Semaphore* volatile also_reachable = &never;
    static const Stream destroyed_at_exit(reachable->context);
    for (const Stream* stream : {&rig.stream, &destroyed_at_exit}) {
        stream->wait(*also_reachable, 1);
        rig.run(*stream, "empty");
        CHECK_FALSE(stream->synchronize_for(millisecond));
    }
    never.add_callback(1, [](vnpu_status) {});
}

TEST_CASE("a process exits with work that is stalled") {
    const Finished child = run_command("timeout 120 /proc/" + std::to_string(getpid()) +
                                       "/exe 'leave work stalled at exit'");
    CAPTURE(child.output);
    CHECK(child.status == 0);
}

TEST_CASE("a thread that fills a stream that it has stalled gets a status", "[.][slow]") {
    const Rig rig;
    const Words data(1 << 18);
    const auto device = rig.words(data.size(), VNPU_MEMORY_DEVICE);
    const Semaphore semaphore(rig.context);
    rig.stream.wait(semaphore, 1);
    const auto upload = [&] { rig.stream.copy(device.data(), data.data(), device.size_bytes()); };
    Outcome refusal{};
    while ((refusal = outcome(upload)) == VNPU_SUCCESS) {
    }
    CHECK(refusal == fails(VNPU_ERROR_LIMIT_EXCEEDED, "a semaphore that is not signalled"));
    semaphore.signal(1);
    CHECK(rig.works());
}

}  // namespace vnpu::test
