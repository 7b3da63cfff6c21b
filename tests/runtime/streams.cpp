// SPDX-License-Identifier: MIT
// Streams, events, waits and callbacks.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support.h"

namespace vnpu::test {

TEST_CASE("a long stream runs in order, in every wait mode") {
    for (const vnpu_wait_mode mode : {VNPU_WAIT_AUTO, VNPU_WAIT_SLEEP, VNPU_WAIT_POLL}) {
        const Rig rig({.wait_mode = mode});
        const auto word = rig.words(1);
        uint32_t expected = 0;
        for (uint32_t salt = 1; salt < (mode == VNPU_WAIT_AUTO ? 2500 : 50); ++salt) {
            rig.run(rig.stream, "mix", word.data(), word.data(), 1u, salt);
            expected = mixed(expected, expected, salt);
        }
        rig.run(rig.stream, "spin", 25 * millisecond);
        rig.stream.synchronize();
        CHECK(word[0] == expected);
    }
}

TEST_CASE("queries and timed waits return while work remains") {
    for (const vnpu_wait_mode mode : {VNPU_WAIT_AUTO, VNPU_WAIT_SLEEP, VNPU_WAIT_POLL}) {
        const Rig rig({.wait_mode = mode});
        const Event event(rig.context);
        CHECK(event.done());
        DeviceGate running(rig, rig.stream);
        for (const bool held_back : {false, true}) {
            if (held_back) {
                rig.stream.add_callback([](vnpu_status) {});
            }
            event.record(rig.stream);
            CHECK_FALSE(rig.stream.done());
            CHECK_FALSE(rig.stream.synchronize_for(15 * millisecond));
            CHECK_FALSE(event.done());
            CHECK_FALSE(event.synchronize_for(millisecond));
        }
        running.open();
        CHECK(event.synchronize_for(UINT64_MAX - 1));
    }
}

TEST_CASE("a stream waits for an event of any context or device, and the caller does not") {
    const Rig producer, neighbour, remote({}, 1);
    const Stream sibling(producer.context);
    const std::pair<const Rig&, const Stream&> consumers[] = {
        {producer, sibling}, {neighbour, neighbour.stream}, {remote, remote.stream}};
    alignas(4096) static uint32_t page[1024];
    for (const Rig* rig : {&producer, &neighbour, &remote}) {
        check(vnpu_memory_register(rig->context, page, sizeof page, 0));
    }

    for (const auto& [rig, stream] : consumers) {
        for (const bool held : {false, true}) {
            const Event event(producer.context);
            Gate gate(producer.stream);
            if (!held) {
                gate.open();
                producer.stream.synchronize();
            }
            producer.run(producer.stream, "spin", 10 * millisecond);
            producer.run(producer.stream, "store", +page, 10u);
            event.record(producer.stream);
            stream.wait(event);
            rig.run(stream, "increment", +page);
            if (held) {
                CHECK_FALSE(stream.synchronize_for(millisecond));
            }
            gate.open();
            stream.synchronize();
            CHECK(page[0] == 11);
        }
    }
}

TEST_CASE("a wait outlives its event, a new recording and the recording stream") {
    const Rig rig;
    const Stream idle(rig.context), relay(rig.context);
    Stream source(rig.context);
    Event event(rig.context), kept(rig.context);
    Gate gate(source);
    event.record(source);
    relay.wait(event);
    event.record(idle);
    CHECK(event.done());
    event.reset();

    // The relay has no work of its own, only the wait.
    kept.record(relay);
    rig.stream.wait(kept);
    CHECK_FALSE(rig.stream.synchronize_for(2 * millisecond));
    kept.record(source);
    gate.open();
    source.reset();
    CHECK(kept.done());
    CHECK(rig.works());
}

TEST_CASE("a barrier holds every stream until all have arrived") {
    const Rig rig;
    const Stream second(rig.context), low(rig.context, VNPU_STREAM_PRIORITY_LOW);
    CHECK(detail::get<vnpu_stream_priority>(vnpu_stream_get_priority, low.get()) ==
          VNPU_STREAM_PRIORITY_LOW);
    const auto words = rig.words(3);
    Gate gate(low);
    rig.run(low, "store", &words[0], 9u);
    barrier({rig.stream, second, low});
    rig.stream.copy(&words[1], &words[0], 4);
    second.copy(&words[2], &words[0], 4);
    CHECK_FALSE(second.synchronize_for(2 * millisecond));
    gate.open();
    CHECK(rig.read(words) == Words{9, 9, 9});
}

TEST_CASE("timestamps bracket the work, on the device's clock") {
    const Rig rig;
    const auto now = [&] {
        uint64_t device_ns = 0, host_ns = 0;
        check(vnpu_device_get_time(rig.context.device(), &device_ns, &host_ns));
        return device_ns;
    };
    const Event start(rig.context, VNPU_EVENT_TIMING), end(rig.context, VNPU_EVENT_TIMING);
    CHECK(outcome([&] { end.timestamp_ns(); }) ==
          fails(VNPU_ERROR_INVALID_STATE, "never recorded"));
    const Buffer<uint64_t> middle(rig.context, 1, VNPU_MEMORY_HOST);
    const uint64_t before = now();
    Gate gate(rig.stream);
    start.record(rig.stream);
    rig.run(rig.stream, "spin", 3 * millisecond);
    rig.stream.write_timestamp(middle.data());
    end.record(rig.stream);
    CHECK(outcome([&] { end.nanoseconds_since(start); }) == VNPU_NOT_READY);
    gate.open();
    end.synchronize();

    CHECK(start.timestamp_ns() >= before);
    CHECK(middle[0] >= start.timestamp_ns() + 3 * millisecond);
    CHECK(end.timestamp_ns() >= middle[0]);
    CHECK(end.timestamp_ns() <= now());
    CHECK(end.nanoseconds_since(start) ==
          static_cast<int64_t>(end.timestamp_ns() - start.timestamp_ns()));
    CHECK(outcome([&] { Event(rig.context).timestamp_ns(); }) ==
          fails(VNPU_ERROR_INVALID_STATE, "VNPU_EVENT_TIMING"));
}

TEST_CASE("an event's descriptor becomes readable when it completes") {
    const Rig rig;
    const Event event(rig.context);
    const int never_recorded = event.poll_fd();
    CHECK(readable(never_recorded, 0));

    rig.run(rig.stream, "spin", 20 * millisecond);
    event.record(rig.stream);
    const int running = event.poll_fd();
    CHECK(readable(running, 20'000));
    CHECK(event.done());

    Gate gate(rig.stream);
    event.record(rig.stream);
    const int held = event.poll_fd();
    CHECK_FALSE(readable(held, 5));
    gate.open();
    CHECK(readable(held, 20'000));
    CHECK(event.done());
    for (const int fd : {never_recorded, running, held}) {
        close(fd);
    }
}

TEST_CASE("a callback runs between the work before and after it") {
    const Rig rig;
    const auto word = rig.words(1, VNPU_MEMORY_HOST);
    for (int i = 0; i < 10; ++i) {
        rig.run(rig.stream, "increment", word.data());
        rig.stream.add_callback([&](vnpu_status) { word[0] *= 2; });
    }
    rig.stream.synchronize();
    CHECK(word[0] == 2046);
}

TEST_CASE("a callback may queue work, but gets a status for waiting") {
    const Rig rig;
    const auto word = rig.words(1);
    std::vector<vnpu_status> waits;
    rig.stream.add_callback([&](vnpu_status) {
        waits = {vnpu_stream_synchronize(rig.stream), vnpu_stream_destroy(rig.stream),
                 vnpu_context_destroy(rig.context), vnpu_memory_free(rig.context, word.data())};
        rig.run(rig.stream, "store", word.data(), 3u);
    });
    rig.stream.synchronize();
    CHECK(waits == std::vector(4, VNPU_ERROR_INVALID_STATE));
    CHECK(rig.read(word) == Words{3});
}

// What this process's clients of the driver hold of system memory.
static uint64_t pinned_bytes() {
    uint64_t total = 0;
    for (const auto& file : std::filesystem::directory_iterator("/proc/self/fdinfo")) {
        std::ifstream lines(file.path());
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("drm-total-system:")) {
                const int shift = line.ends_with("MiB") ? 20 : line.ends_with("KiB") ? 10 : 0;
                total += std::stoull(line.substr(line.find(':') + 1)) << shift;
            }
        }
    }
    return total;
}

TEST_CASE("a burst behind a callback gives its pinned memory back", "[driver]") {
    const Rig rig;
    const Words data(12 << 20);
    const auto device = rig.words(data.size(), VNPU_MEMORY_DEVICE);
    const uint64_t before = pinned_bytes();
    Gate gate(rig.stream);
    rig.stream.copy(device.data(), data.data(), device.size_bytes());
    CHECK(pinned_bytes() >= before + device.size_bytes());
    gate.open();
    rig.context.synchronize();
    CHECK(pinned_bytes() <= before + (17 << 20));
}

TEST_CASE("past a bound, queuing behind a callback waits, and in the callback it is refused") {
    const Rig rig;
    const Words data = random_words(1 << 18, 5);
    const auto device = rig.words(data.size(), VNPU_MEMORY_DEVICE);
    const auto upload = [&] { rig.stream.copy(device.data(), data.data(), device.size_bytes()); };

    constexpr int bound = 64;
    const auto start = std::chrono::steady_clock::now();
    std::atomic<int> queued = 0;
    int queued_meanwhile = 0, queued_inside = 0;
    Outcome refusal{};
    rig.stream.add_callback([&](vnpu_status) {
        while (queued < bound) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        while ((refusal = outcome(upload)) == VNPU_SUCCESS && queued_inside <= bound) {
            ++queued_inside;
        }
        queued_meanwhile = queued;
    });
    // Only on a very slow machine does the callback run so long that the wait gives up.
    bool waited = true;
    while (queued < bound + 4) {
        if (outcome(upload) == VNPU_SUCCESS) {
            ++queued;
        } else {
            waited &= std::chrono::steady_clock::now() - start >= std::chrono::seconds(10);
        }
    }
    CHECK(waited);
    CHECK((rig.read(device) == data));
    CHECK(queued_meanwhile == bound);
    CHECK(queued_inside == bound);
    CHECK(refusal == fails(VNPU_ERROR_LIMIT_EXCEEDED, "behind a callback"));
}

TEST_CASE("a callback that waits for the thread that fills its stream is no deadlock",
          "[.][slow]") {
    const Rig rig;
    const auto total = rig.words(1);
    Gate gate(rig.stream);
    uint32_t queued = 0;
    Outcome refusal{};
    while ((refusal = outcome([&] { rig.run(rig.stream, "increment", total.data()); })) ==
           VNPU_SUCCESS) {
        ++queued;
    }
    CHECK(refusal == fails(VNPU_ERROR_LIMIT_EXCEEDED, "holds 65536 jobs"));
    gate.open();
    CHECK(rig.read(total) == Words{queued});
}

TEST_CASE("a check fails the first wait of any kind for its work, and nothing after it") {
    const Rig rig;
    const auto word = rig.words(1);
    const Event earlier(rig.context), later(rig.context);
    struct State {
        const uint32_t* word;
        int releases = 0;
    } state{word.data()};
    const vnpu_stream_check is_even{
        .struct_size = sizeof is_even,
        .verdict =
            [](void* data) {
                return *static_cast<State*>(data)->word % 2 == 0
                           ? VNPU_SUCCESS
                           : vnpu_set_last_error(VNPU_ERROR_INVALID_ARGUMENT, "it is odd");
            },
        .release = [](void* data) { ++static_cast<State*>(data)->releases; },
        .user_data = &state};

    uint32_t copy = 0;
    const std::function<void()> waits[] = {
        [&] { rig.stream.synchronize(); },
        [&] { later.synchronize(); },
        [&] { rig.context.synchronize(); },
        [&] { rig.stream.copy(&copy, word.data(), sizeof copy); },
        [&] {
            vnpu_status given = VNPU_SUCCESS;
            rig.stream.add_callback([&](vnpu_status status) { given = status; });
            rig.stream.synchronize();
            check(vnpu_set_last_error(given, "it is odd"));
        },
    };
    for (const std::function<void()>& wait : waits) {
        for (const uint32_t value : {7u, 8u}) {
            earlier.record(rig.stream);
            rig.run(rig.stream, "store", word.data(), value);
            check(vnpu_stream_add_check(rig.stream, &is_even));
            later.record(rig.stream);
            earlier.synchronize();
            CHECK(outcome(wait) == (value == 7 ? invalid("it is odd") : Outcome{VNPU_SUCCESS}));
            CHECK(outcome(wait) == VNPU_SUCCESS);
        }
    }
    CHECK(state.releases == 2 * std::ssize(waits));
}

}  // namespace vnpu::test
