// SPDX-License-Identifier: MIT
// The kinds of memory, registration, the pool and limits.
#include <algorithm>
#include <map>
#include <random>

#include "support.h"

namespace vnpu::test {

static vnpu_memory_info info_of(const Rig& rig, const void* pointer) {
    return detail::get<vnpu_memory_info>(vnpu_memory_get_info, rig.context.get(), pointer);
}

TEST_CASE("each kind of memory starts zeroed and carries data to a kernel") {
    const Rig rig;
    for (const vnpu_memory_kind kind :
         {VNPU_MEMORY_DEVICE, VNPU_MEMORY_HOST, VNPU_MEMORY_UNIFIED, VNPU_MEMORY_CONSTANT}) {
        CAPTURE(kind);
        const uint32_t count = 3001;
        const auto source = rig.words(count, kind), result = rig.words(count);
        CHECK(source.download() == Words(count));

        const Words data = random_words(count, kind);
        const vnpu_memory_info info = info_of(rig, source.data() + count - 1);
        CHECK(info.kind == kind);
        CHECK(info.base == source.data());
        CHECK(info.size == source.size_bytes());
        CHECK(info.cpu_accessible == (kind == VNPU_MEMORY_HOST || kind == VNPU_MEMORY_UNIFIED));
        if (info.cpu_accessible) {
            std::copy(data.begin(), data.end(), source.begin());
        } else {
            source.upload(data);
        }

        rig.run(rig.stream, "mix", result.data(), source.data(), count, 0u);
        rig.stream.synchronize();
        CHECK(Words(result.begin(), result.end()) == data);
    }
}

TEST_CASE("a kernel cannot write constant memory") {
    const Rig rig;
    const auto table = rig.words(16, VNPU_MEMORY_CONSTANT);
    table.set_label("table");
    rig.run(rig.stream, "store", table.data() + 2, 1u);
    CHECK(outcome(vnpu_stream_synchronize(rig.stream)) ==
          fails(VNPU_ERROR_FAULT, "8 bytes into buffer \"table\""));
}

TEST_CASE("freeing waits for work, and refuses what is not an allocation's start") {
    const Rig rig;
    auto memory = rig.words(100, VNPU_MEMORY_DEVICE);
    uint32_t* const pointer = memory.data();
    CHECK(outcome(vnpu_memory_free(rig.context, pointer + 1)) == invalid("4 bytes into"));
    CHECK(outcome(vnpu_memory_free(Rig().context, pointer)) == invalid("not memory of this"));
    rig.run(rig.stream, "spin", 10 * millisecond);
    rig.run(rig.stream, "store", pointer, 1u);
    memory.reset();
    CHECK(rig.stream.done());
    CHECK(outcome(vnpu_memory_free(rig.context, pointer)) == invalid("freed"));
    CHECK(vnpu_memory_free(rig.context, nullptr) == VNPU_SUCCESS);
    CHECK(rig.words(0).data() == nullptr);
}

TEST_CASE("a full device says so, and can still be given work") {
    const Rig rig;
    for (const size_t size : {size_t{1} << 30, SIZE_MAX}) {
        CHECK(outcome([&] { Buffer<>(rig.context, size); }) == VNPU_ERROR_OUT_OF_DEVICE_MEMORY);
    }

    const auto word = rig.words(1);
    std::vector<Buffer<>> all;
    for (size_t size = 64 << 20; size >= 32 << 10; size /= 2) {
        while (outcome([&] { all.emplace_back(rig.context, size); }) == VNPU_SUCCESS) {
        }
    }
    all.pop_back();  // for page tables
    rig.run(rig.stream, "store", word.data(), 5u);
    rig.stream.synchronize();
    CHECK(word[0] == 5);
}

TEST_CASE("a context cannot pass its memory limit") {
    const Rig rig({.memory_limit = 8 << 20});
    auto most = Buffer<>(rig.context, 6 << 20);
    const auto limited = fails(VNPU_ERROR_LIMIT_EXCEEDED, "limit of 8388608");
    CHECK(outcome([&] { Buffer<>(rig.context, 3 << 20, VNPU_MEMORY_UNIFIED); }) == limited);
    CHECK(outcome([&] { rig.stream.alloc(3 << 20); }) == limited);
    CHECK(outcome([&] { Buffer<>(rig.context, 3 << 20, VNPU_MEMORY_HOST); }) == VNPU_SUCCESS);
    most.reset();

    // What the pool holds idle does not stand in the way.
    rig.stream.free(rig.stream.alloc(6 << 20));
    CHECK(outcome([&] { Buffer<>(rig.context, 7 << 20); }) == VNPU_SUCCESS);
    CHECK(rig.context.statistics().memory_peak >= 7 << 20);
    CHECK(rig.context.statistics().memory_used < 1 << 20);
}

TEST_CASE("registered neighbours at any alignment share pages and part in any order") {
    const Rig rig;
    Words memory(6000);
    const size_t starts[] = {3, 10, 2500, 2501, 5999};
    for (size_t i = 0; i < 4; ++i) {
        check(vnpu_memory_register(rig.context, &memory[starts[i]], (starts[i + 1] - starts[i]) * 4,
                                   i == 0 ? VNPU_MEMORY_READ_ONLY : 0));
    }
    CHECK(outcome(vnpu_memory_register(rig.context, &memory[0], 16, 0)) == invalid("overlap"));
    CHECK(outcome(vnpu_memory_free(rig.context, &memory[10])) == invalid("unregister"));
    CHECK(outcome([&] { rig.stream.fill(&memory[3], 1, 1); }) == invalid("read-only"));
    CHECK(info_of(rig, &memory[2499]).base == &memory[10]);

    check(vnpu_memory_unregister(rig.context, &memory[2500]));
    check(vnpu_memory_unregister(rig.context, &memory[3]));
    rig.stream.fill(&memory[10], 7, 2490);
    rig.run(rig.stream, "mix", &memory[2501], &memory[10], 2490u, 0u);
    check(vnpu_memory_unregister(rig.context, &memory[10]));
    check(vnpu_memory_unregister(rig.context, &memory[2501]));
    CHECK(std::count(memory.begin(), memory.end(), 7) == 2490 + 2490);
    CHECK(outcome(vnpu_memory_unregister(rig.context, &memory[10])) == invalid("not the start"));

    rig.run(rig.stream, "store", &memory[10], 1u);
    CHECK(vnpu_stream_synchronize(rig.stream) == VNPU_ERROR_FAULT);
}

TEST_CASE("a registration moves, and its end waits for work and frees the range") {
    const Rig rig;
    Words memory(3000);
    const auto pin = [&] { return Registration(rig.context, memory.data(), memory.size() * 4); };
    {
        Registration kept;
        kept = pin();
        CHECK(outcome([&] { pin(); }) == invalid("overlap"));
        rig.run(rig.stream, "store", &memory[10], 5u);
    }
    CHECK(memory[10] == 5);
    CHECK(outcome([&] { pin(); }) == VNPU_SUCCESS);
}

TEST_CASE("memory that is not mapped cannot be registered") {
    const Rig rig;
    CHECK(outcome(vnpu_memory_register(rig.context, reinterpret_cast<void*>(0x10000), 8192, 0)) ==
          invalid("cannot pin"));
    CHECK(outcome(vnpu_memory_register(rig.context, nullptr, 1, 0)) == invalid("cannot register"));
    int word = 0;
    CHECK(outcome(vnpu_memory_register(rig.context, &word, SIZE_MAX, 0)) == invalid("cannot"));
}

TEST_CASE("a warm pool makes no driver call") {
    const Rig rig;
    const auto round = [&] {
        std::vector<void*> pointers;
        for (size_t size = 1; size < 8 << 20; size = size * 5 + 3) {
            pointers.push_back(rig.stream.alloc(size));
        }
        for (size_t i = 0; i < pointers.size(); ++i) {
            rig.stream.free(pointers[i % 2 ? pointers.size() - 1 - i / 2 : i / 2]);
        }
    };
    round();
    rig.run(rig.stream, "spin", 5 * millisecond);
    const vnpu_context_statistics warm = rig.context.statistics();
    for (int i = 0; i < 20; ++i) {
        round();
    }
    CHECK(rig.context.statistics().driver_calls == warm.driver_calls);
    CHECK(rig.context.statistics().pool_size == warm.pool_size);
    CHECK(rig.context.statistics().pool_used == 0);

    rig.stream.synchronize();
    check(vnpu_memory_trim_pool(rig.context));
    CHECK(rig.context.statistics().pool_size == 0);
}

TEST_CASE("pool memory is reused at once on its stream, and on another only after its work") {
    const Rig rig;
    const Stream other(rig.context);
    constexpr size_t whole_chunk = 2 << 20;
    Gate gate(rig.stream);
    void* const first = rig.stream.alloc(whole_chunk);
    rig.stream.free(first);
    void* const elsewhere = other.alloc(whole_chunk);
    CHECK(elsewhere != first);
    CHECK(rig.stream.alloc(whole_chunk) == first);
    rig.stream.free(first);
    CHECK(outcome([&] { rig.stream.free(first); }) == invalid("freed"));

    gate.open();
    rig.stream.synchronize();
    CHECK(other.alloc(whole_chunk) == first);
    CHECK(vnpu_memory_free(rig.context, elsewhere) == VNPU_SUCCESS);
    CHECK(outcome([&] { other.free(rig.words(1).data()); }) == invalid("alloc_async"));
}

TEST_CASE("a pool with many holes fills them, and joins them again") {
    const Rig rig;
    std::vector<void*> pointers(32768);
    for (void*& pointer : pointers) {
        pointer = rig.stream.alloc(256);
    }
    const uint64_t size = rig.context.statistics().pool_size;
    for (size_t i = 0; i < pointers.size(); i += 2) {
        rig.stream.free(pointers[i]);
    }
    for (size_t i = 0; i < pointers.size(); i += 2) {
        pointers[i] = rig.stream.alloc(256);
    }
    CHECK(rig.context.statistics().pool_size == size);
    for (void* pointer : pointers) {
        rig.stream.free(pointer);
    }
    check(vnpu_memory_trim_pool(rig.context));
    CHECK(rig.context.statistics().pool_size == 0);
}

TEST_CASE("streams that are held up share a pool's idle memory, and none that another has used") {
    const Rig rig;
    const Stream streams[] = {Stream(rig.context), Stream(rig.context), Stream(rig.context)};
    const Gate gates[] = {Gate(streams[0]), Gate(streams[1]), Gate(streams[2])};
    std::mt19937 generator(14);
    std::vector<std::pair<void*, size_t>> live[3];
    std::map<uintptr_t, size_t> user_of;  // by 256 bytes
    std::map<uintptr_t, bool> in_use;
    bool apart = true;
    for (int step = 0; step < 3000; ++step) {
        const size_t user = generator() % 3;
        auto& own = live[user];
        const bool allocates = own.size() < 20 && (own.empty() || generator() % 2 == 0);
        if (allocates) {
            const size_t units = 1 + generator() % 16;
            own.emplace_back(streams[user].alloc(units * 256), units);
        } else {
            std::swap(own[generator() % own.size()], own.back());
        }
        const auto [pointer, units] = own.back();
        for (size_t unit = 0; unit < units; ++unit) {
            const uintptr_t at = reinterpret_cast<uintptr_t>(pointer) / 256 + unit;
            apart &= user_of.emplace(at, user).first->second == user;
            apart &= std::exchange(in_use[at], allocates) != allocates;
        }
        if (!allocates) {
            streams[user].free(pointer);
            own.pop_back();
        }
    }
    CHECK(apart);
    CHECK(rig.context.statistics().pool_size == 2 << 20);
}

TEST_CASE("an allocation takes what the process's caches and other contexts' pools hold idle") {
    const Rig rig, other;
    const size_t most = rig.context.device().available_memory() / 8 * 5;
    other.stream.free(other.stream.alloc(most));
    Buffer<> cached(rig.context, most);

    const auto trim = [](void* buffer) { static_cast<Buffer<>*>(buffer)->reset(); };
    check(vnpu_memory_add_cache(rig.context, trim, &cached));
    {
        // Freeing would wait for the callback, which waits for this thread.
        const Gate gate(rig.stream);
        CHECK(outcome([&] { other.stream.alloc(most); }) == VNPU_ERROR_OUT_OF_DEVICE_MEMORY);
    }
    rig.stream.synchronize();
    CHECK(outcome([&] { Buffer<>(other.context, most); }) == VNPU_SUCCESS);
    CHECK(cached.size() == 0);
    CHECK(vnpu_memory_remove_cache(trim, &cached) == VNPU_SUCCESS);
    CHECK(vnpu_memory_remove_cache(trim, &cached) == VNPU_ERROR_NOT_FOUND);
}

}  // namespace vnpu::test
