// SPDX-License-Identifier: MIT
#include <array>

#include "support.h"

namespace vnpu::test {

TEST_CASE("a list runs nothing until replayed, and then takes one driver call") {
    const Rig rig;
    const auto total = rig.words(1);
    const CommandList list(rig.context);
    const Stream recorder = list.begin();
    CHECK(recorder.is_recording());
    for (int i = 0; i < 200; ++i) {
        rig.run(recorder, "add_constant", total.data(), 0u);
    }
    list.end();
    CHECK(list.position() == 200);
    CHECK(rig.context.statistics().submissions == 0);

    const auto replay = [&](uint32_t step) {
        const uint64_t before = rig.context.statistics().driver_calls;
        rig.stream.set_constants(step);
        rig.stream.submit(list);
        return rig.context.statistics().driver_calls - before;
    };
    replay(1);
    CHECK(replay(10) == 1);
    CHECK(replay(100) == 1);
    CHECK(rig.read(total) == Words{200 * 111});
}

TEST_CASE("a list records copies, fills, writes, constants and timestamps") {
    const Rig rig;
    const auto words = rig.words(8);
    const Buffer<uint64_t> time(rig.context, 1, VNPU_MEMORY_HOST);
    const CommandList list(rig.context);
    const Stream recorder = list.begin();
    recorder.fill(words.data(), 1, 8);
    recorder.write(&words[1], Words{2, 3, 4}.data(), 12);
    recorder.copy(&words[5], &words[2], 8);
    recorder.copy(nullptr, nullptr, 0);
    recorder.set_constants(uint32_t{50}, 4);
    rig.run(recorder, "add_constant", &words[7], 1u);
    recorder.write_timestamp(time.data());
    CHECK(list.position() == 7);
    list.end();
    rig.stream.submit(list);
    CHECK(rig.read(words) == Words{1, 2, 3, 4, 1, 3, 4, 51});
    CHECK(time[0] != 0);
}

TEST_CASE("constants that a list sets outlast its replay") {
    const Rig rig;
    const auto total = rig.words(1);
    const CommandList inner(rig.context), outer(rig.context);
    inner.begin().set_constants(uint32_t{300}, 8);
    inner.end();
    outer.begin().submit(inner);
    outer.end();
    rig.stream.set_constants(std::array<uint32_t, 3>{1, 20, 7000});
    rig.stream.submit(outer);
    for (const uint32_t index : {0, 1, 2}) {
        rig.run(rig.stream, "add_constant", total.data(), index);
    }
    CHECK(rig.read(total) == Words{321});
}

TEST_CASE("changing or destroying a list leaves queued replays as they were") {
    const Rig rig;
    const auto words = rig.words(4);
    CommandList list(rig.context);
    rig.run(list.begin(), "increment", &words[0]);
    list.end();

    Gate gate(rig.stream);
    rig.stream.submit(list);
    list.update_argument(0, 0, &words[1]);
    list.update_grid(0, {2, 3});
    rig.stream.submit(list);
    rig.run(list.begin(), "store", &words[2], 0x11223344u);
    list.end();
    list.update_argument(0, 1, uint8_t{0xff}, 1);
    rig.stream.submit(list);
    list.reset();
    gate.open();
    CHECK(rig.read(words) == Words{1, 6, 0x1122ff44, 0});
}

TEST_CASE("replacing commands keeps those around them") {
    const Rig rig;
    const auto words = rig.words(4);
    const CommandList list(rig.context);
    Stream recorder = list.begin();
    rig.run(recorder, "store", &words[0], 1u);
    rig.run(recorder, "store", &words[1], 2u);
    recorder.write(&words[2], Words{3}.data(), 4);
    rig.run(recorder, "store", &words[3], 4u);
    list.end();

    recorder = list.begin_replace(1, 1);
    rig.run(recorder, "increment", &words[0]);
    rig.run(recorder, "increment", &words[0]);
    CHECK(list.position() == 3);
    list.end();
    list.update_argument(4, 1, 40u);
    rig.stream.submit(list);
    CHECK(rig.read(words) == Words{3, 0, 3, 40});
}

TEST_CASE("lists nest up to the documented depth") {
    const Rig rig;
    const auto total = rig.words(1);
    CommandList inner(rig.context);
    rig.run(inner.begin(), "add_constant", total.data(), 0u);
    inner.end();
    for (int depth = 2; depth <= 7; ++depth) {
        CommandList outer(rig.context);
        const Stream recorder = outer.begin();
        recorder.submit(inner);
        recorder.submit(inner);
        outer.end();
        inner = std::move(outer);
    }
    rig.stream.set_constants(uint32_t{1});
    rig.stream.submit(inner);
    CHECK(rig.read(total) == Words{64});
    const CommandList too_deep(rig.context);
    CHECK(outcome([&] { too_deep.begin().submit(inner); }) == VNPU_ERROR_LIMIT_EXCEEDED);
}

TEST_CASE("a list owns the pool memory that it was recorded with") {
    const Rig rig;
    const auto result = rig.words(1);
    CommandList list(rig.context);
    const Stream recorder = list.begin();
    void* const first = recorder.alloc(1000);
    recorder.free(first);
    auto* const scratch = static_cast<uint32_t*>(recorder.alloc(400));
    CHECK(scratch == first);
    recorder.fill(scratch, 8, 100);
    recorder.copy(result.data(), scratch + 99, 4);
    recorder.free(scratch);
    list.end();

    Gate gate(rig.stream);
    rig.stream.submit(list);
    list.reset();
    void* const meanwhile = rig.stream.alloc(1000);
    CHECK(meanwhile != first);
    rig.stream.free(meanwhile);
    gate.open();
    rig.stream.synchronize();
    CHECK(result[0] == 8);
    CHECK(rig.context.statistics().pool_used == 0);
}

TEST_CASE("misusing a list gets a status and loses nothing") {
    const Rig rig;
    const auto word = rig.words(1);
    const CommandList list(rig.context);
    rig.stream.submit(list);
    const auto wrong_state = fails(VNPU_ERROR_INVALID_STATE, "record");
    CHECK(outcome([&] { list.end(); }) == wrong_state);

    const Stream recorder = list.begin();
    recorder.fill(word.data(), 1, 1);
    uint32_t ordinary = 0;
    CHECK(outcome([&] { list.begin(); }) == wrong_state);
    CHECK(outcome([&] { rig.stream.submit(list); }) == wrong_state);
    CHECK(outcome([&] { recorder.submit(list); }) == wrong_state);
    CHECK(outcome([&] { recorder.synchronize(); }) == wrong_state);
    CHECK(outcome([&] { Event(rig.context).record(recorder); }) == wrong_state);
    CHECK(outcome([&] { recorder.copy(word.data(), &ordinary, 4); }) == invalid("from ordinary"));
    CHECK(outcome([&] { rig.run(recorder, "increment"); }) == invalid("takes 1"));
    rig.run(recorder, "increment", word.data());
    list.end();

    CHECK(outcome([&] { rig.run(recorder, "empty"); }) == VNPU_ERROR_INVALID_HANDLE);
    CHECK(outcome([&] { list.update_argument(0, 0, 1u); }) == invalid("not a launch"));
    CHECK(outcome([&] { list.update_argument(2, 0, 1u); }) == invalid("the list has 2"));
    CHECK(outcome([&] { list.update_argument(1, 1, 1u); }) == invalid("no argument 1"));
    CHECK(outcome([&] { list.update_argument(1, 0, 1u, 5); }) == invalid("has 8 bytes"));
    CHECK(outcome([&] { list.begin_replace(1, ~0u); }) == invalid("cannot replace"));
    rig.stream.submit(list);
    CHECK(rig.read(word) == Words{2});
}

TEST_CASE("replays of a list with pool memory take turns, on any streams and inside other lists") {
    const Rig rig;
    const Stream other(rig.context);
    const auto total = rig.words(1);
    const CommandList inner(rig.context), outer(rig.context);
    const Stream recorder = inner.begin();
    rig.run(recorder, "store", recorder.alloc(4), 1u);
    rig.run(recorder, "increment", total.data());
    inner.end();
    outer.begin().submit(inner);
    outer.end();

    Gate gate(rig.stream);
    rig.stream.submit(inner);
    other.submit(outer);
    CHECK_FALSE(other.synchronize_for(20 * millisecond));
    gate.open();
    other.synchronize();
    CHECK(total[0] == 2);
}

}  // namespace vnpu::test
