// SPDX-License-Identifier: MIT
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/memory/range_map.h"
#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;

namespace {

// The entry of `level` on the way to `address`, whose tables exist.
uint64_t& table_entry(Rig& rig, const Context& context, uint64_t address, unsigned level) {
    uint64_t root = rig.board.read(VNPU_REG_SPACE_ROOT(context.space.number()));
    uint64_t* entry = &root;
    for (unsigned each = VNPU_TABLE_LEVELS; each-- > level;) {
        entry = reinterpret_cast<uint64_t*>(rig.board.vram() + (*entry & VNPU_PTE_ADDRESS)) +
                VNPU_TABLE_INDEX(address, each);
    }
    return *entry;
}

Buffer random_buffer(Context& context, uint64_t size, std::mt19937_64& random) {
    const Buffer buffer = context.allocate(size);
    std::generate_n(buffer.words(), size / 8, std::ref(random));
    return buffer;
}

}  // namespace

TEST_CASE("the range cache agrees with a table of pages") {
    constexpr uint64_t pages = 64;
    std::mt19937_64 random(1);
    std::array<std::byte, 2 * pages> memory{};
    std::array<std::byte*, pages> truth{};
    for (uint64_t page = 0; page < pages; ++page) {
        truth[page] = &memory[page + (page / 5 % 2) * pages];
    }
    core::RangeMap cache;
    for (int step = 0; step < 5000; ++step) {
        const uint64_t page = random() % pages;
        if (random() % 4 == 0) {
            const bool cached = cache.find(page) != nullptr;
            REQUIRE(cache.erase(page, page) == cached);
            REQUIRE(cache.find(page) == nullptr);
        } else if (cache.find(page) == nullptr) {
            const uint64_t most = std::min(5 - page % 5, pages - page);
            REQUIRE(cache.insert({page, 1 + random() % most, truth[page]}).contains(page));
        }
        for (uint64_t each = 0; each < pages; ++each) {
            if (const core::Range* range = cache.find(each);
                range && range->at(each) != truth[each]) {
                FAIL("page " << each << " at step " << step);
            }
        }
    }
}

TEST_CASE("strided copies and fills are right across scattered system pages") {
    Rig rig({.defer_dma = GENERATE(false, true)});
    Context context(rig);
    std::mt19937_64 random(2);
    constexpr uint64_t size = 1 << 18;
    const Buffer source = random_buffer(context, size, random);
    const Buffer result = context.allocate(size);
    const uint64_t scattered = context.allocate_scattered(size);
    std::vector<std::byte> expected(size);

    Commands commands;
    for (int round = 0; round < 40; ++round) {
        const uint64_t to = random() % 5000, from = random() % 5000, width = random() % 6000;
        const uint64_t pattern = round % 2 == 0 ? random() : 0x0101010101010101;
        commands.fill(scattered + to * 30, width, pattern);
        for (uint64_t byte = 0; byte < width; ++byte) {
            expected[to * 30 + byte] = static_cast<std::byte>(pattern >> byte % 8 * 8);
        }

        const uint32_t rows = random() % 5, slices = random() % 5;
        const vnpu_command_copy copy{
            {},   scattered + to, source.address + from, width,
            rows, slices,         {6001, 50'000},        {random() % 9000, random() % 40'000}};
        commands.add(VNPU_COMMAND_COPY, copy);
        for (uint64_t slice = 0; slice < slices; ++slice) {
            for (uint64_t row = 0; row < rows; ++row) {
                std::copy_n(
                    source.data + from + row * copy.source_pitch[0] + slice * copy.source_pitch[1],
                    width, &expected[to + row * 6001 + slice * 50'000]);
            }
        }
    }
    REQUIRE(context.run(commands.copy(result.address, scattered, size)).cause == VNPU_FAULT_NONE);
    CHECK(std::equal(expected.begin(), expected.end(), result.data));
}

TEST_CASE("work on system memory survives a stream of DMA invalidations") {
    Rig rig({.defer_dma = GENERATE(false, true)});
    Context context(rig);
    constexpr uint64_t size = 1 << 17;
    const uint64_t scattered = context.allocate_scattered(size);
    const Buffer result = context.allocate(size);
    Commands commands;
    for (uint64_t round = 1; round <= 10; ++round) {
        commands.dispatch(context.kernel("tensor_fill"), {scattered, size / 4, round})
            .write(scattered, 0)
            .dispatch(context.kernel("add_one"), {scattered}, {.grid = {50, 1, 1}});
    }
    const uint64_t job = context.submit(commands.copy(result.address, scattered, size));
    for (int invalidation = 0; invalidation < 300 && context.queue.completed() < job;
         ++invalidation) {
        rig.board.as_owner(
            [](vnpu_device* device) { vnpu_device_invalidate_dma(device, 0, ~0ULL); });
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    REQUIRE(context.finish(job).cause == VNPU_FAULT_NONE);
    CHECK(result.word() == 50);
    CHECK(std::count(result.words() + 1, result.words() + size / 8, 0xa'0000'000a) == size / 8 - 1);
}

TEST_CASE("permissions hold for every unit") {
    Rig rig;
    Context context(rig);
    const Buffer read_only = context.allocate(8, VNPU_PTE_READ);
    const auto check = [&](const Commands& commands, vnpu_fault_unit unit,
                           vnpu_fault_access access) {
        const vnpu_fault fault = context.run(commands);
        CHECK(fault.cause == VNPU_FAULT_PERMISSION);
        CHECK(fault.unit == unit);
        CHECK(fault.access == access);
        CHECK(fault.address == read_only.address);
        CHECK(read_only.word() == 0);
    };
    SECTION("a store") {
        check(Commands().dispatch(context.kernel("store"), {read_only.address, 1}), VNPU_UNIT_TILE,
              VNPU_ACCESS_WRITE);
    }
    SECTION("a tensor instruction") {
        check(Commands().dispatch(context.kernel("tensor_fill"), {read_only.address, 2, 1}),
              VNPU_UNIT_TILE, VNPU_ACCESS_WRITE);
    }
    SECTION("a fetch") {
        check(Commands().dispatch(read_only.address), VNPU_UNIT_TILE, VNPU_ACCESS_EXECUTE);
    }
    SECTION("the copy engine") {
        check(Commands().fill(read_only.address, 8, 1), VNPU_UNIT_COPY, VNPU_ACCESS_WRITE);
    }
    SECTION("the firmware") {
        check(Commands().write(read_only.address, 1), VNPU_UNIT_FIRMWARE, VNPU_ACCESS_WRITE);
    }
}

TEST_CASE("a 2 MiB page maps all of its range") {
    Rig rig;
    Context context(rig);
    const sim::VramBuffer memory(rig.driver, 2 * VNPU_LARGE_PAGE_SIZE);
    const uint64_t skipped = -memory.offset() % VNPU_LARGE_PAGE_SIZE;
    context.space.map(unmapped_address, 0, VNPU_PAGE_SIZE, VNPU_PTE_READ);
    table_entry(rig, context, unmapped_address, 1) =
        (memory.offset() + skipped) | read_write | VNPU_PTE_LARGE | VNPU_PTE_VALID;

    const vnpu_fault fault =
        context.run(Commands().fill(unmapped_address + 5000, VNPU_LARGE_PAGE_SIZE, ~0ULL));
    CHECK(fault.address == unmapped_address + VNPU_LARGE_PAGE_SIZE);
    CHECK(memory.data()[skipped + 4999] == std::byte{0});
    CHECK(std::count(memory.data(), memory.data() + memory.size(), std::byte{0xff}) ==
          VNPU_LARGE_PAGE_SIZE - 5000);
}

TEST_CASE("a malformed page table faults its job") {
    constexpr uint64_t leaf = read_write | VNPU_PTE_VALID;
    const auto [level, entry, cause] = GENERATE_COPY(table<unsigned, uint64_t, vnpu_fault_cause>({
        {0, leaf | 1 << 6, VNPU_FAULT_BAD_PAGE_TABLE},
        {0, leaf | VNPU_PTE_LARGE, VNPU_FAULT_BAD_PAGE_TABLE},
        {0, leaf & ~VNPU_PTE_READ, VNPU_FAULT_BAD_PAGE_TABLE},
        {0, leaf | uint64_t{4} << 30, VNPU_FAULT_BAD_PAGE_TABLE},
        {0, leaf | VNPU_PTE_ADDRESS, VNPU_FAULT_BAD_PAGE_TABLE},
        {0, leaf | VNPU_PTE_SYSTEM, VNPU_FAULT_DMA},
        {1, leaf, VNPU_FAULT_BAD_PAGE_TABLE},
        {1, leaf | VNPU_PTE_LARGE | VNPU_PAGE_SIZE, VNPU_FAULT_BAD_PAGE_TABLE},
        {2, leaf | VNPU_PTE_LARGE, VNPU_FAULT_BAD_PAGE_TABLE},
        {3, VNPU_PTE_VALID | VNPU_PTE_ADDRESS, VNPU_FAULT_BAD_PAGE_TABLE},
        {3, VNPU_PTE_VALID | VNPU_PTE_SYSTEM, VNPU_FAULT_DMA},
    }));
    Rig rig;
    Context context(rig);
    context.space.map(unmapped_address, 0, VNPU_PAGE_SIZE, VNPU_PTE_READ);
    table_entry(rig, context, unmapped_address, level) = entry;
    CHECK(context.run(Commands().fill(unmapped_address, 8, 0)).cause == cause);
    check_device_works(rig);
}

TEST_CASE("once an invalidation ends, a running kernel no longer reaches the page") {
    Rig rig;
    Context context(rig);
    const Buffer counter = context.allocate(8);
    const uint64_t job = context.count_forever(counter);
    context.space.unmap(counter.address, VNPU_PAGE_SIZE);
    counter.set_word(0, 0);
    CHECK(context.finish(job).cause == VNPU_FAULT_UNMAPPED);
    CHECK(counter.word() == 0);
}

TEST_CASE("one address means different memory in different spaces") {
    Rig rig;
    Context first(rig);
    Context second(rig);
    const Buffer first_counter = first.allocate(8);
    const Buffer second_counter = second.allocate(8);
    REQUIRE(first_counter.address == second_counter.address);
    for (int round = 0; round < 20; ++round) {
        const auto add = Commands().dispatch(first.kernel("add_one"), {first_counter.address});
        first.run(add);
        second.run(add);
        second.run(add);
    }
    CHECK(first_counter.word() == 20);
    CHECK(second_counter.word() == 40);
}
