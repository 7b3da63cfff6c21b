// SPDX-License-Identifier: MIT
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <vnpu/hw/control_core.h>
#include <vnpu/hw/isa.h>

#include "qemu-device/core/rig.h"

using namespace vnpu;
using namespace vnpu::test;
using Catch::Matchers::ContainsSubstring;

namespace {

constexpr std::chrono::milliseconds a_while{30};

// Resets the device, and boots `code` in place of the firmware.
void boot_code(Rig& rig, const std::vector<uint32_t>& code) {
    Context context(rig);
    const Buffer image = context.upload(std::as_bytes(std::span(code)));
    const uint64_t root = rig.board.read(VNPU_REG_SPACE_ROOT(context.space.number()));
    rig.reset();
    rig.board.write(VNPU_REG_SPACE_ROOT(VNPU_FW_SPACE), root);
    rig.board.write(VNPU_REG_BOOT_ADDRESS, image.address);
    rig.board.write(VNPU_REG_BOOT_SIZE, code.size() * sizeof(uint32_t));
    rig.board.write(VNPU_REG_BOOT_START, 1);
    REQUIRE(eventually([&] {
        return rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED ||
               rig.board.read(VNPU_REG_COUNTER(VNPU_COUNTER_FIRMWARE_INSTRUCTIONS)) > 100'000;
    }));
}

}  // namespace

TEST_CASE("the identity registers show the configuration") {
    sim::Board board({.generation = 1, .tiles = 5, .vram_size = uint64_t{5} << 30});
    CHECK(board.read(VNPU_REG_MAGIC) == VNPU_MAGIC);
    CHECK(board.read(VNPU_REG_GENERATION) == 1);
    CHECK(board.read(VNPU_REG_TILES) == 5);
    CHECK(board.read(VNPU_REG_FORMATS) == 0x3ff6);  // all but BF16
    CHECK(board.read(VNPU_REG_TENSOR_OPS) == 0x1fff);
    CHECK(board.read(VNPU_REG_SCRATCHPAD_SIZE) == VNPU_GEN1_SCRATCHPAD_SIZE);
    CHECK(board.read(VNPU_REG_SAVE_AREA_SIZE) % VNPU_PAGE_SIZE == 0);
    CHECK(board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_OFF);
    board.as_owner([](vnpu_device* device) {
        CHECK(vnpu_device_read(device, VNPU_REG_VRAM_SIZE, 4) == 1 << 30);
        CHECK(vnpu_device_read(device, VNPU_REG_VRAM_SIZE + 4, 4) == 1);
        CHECK(vnpu_device_read(device, VNPU_REG_MAGIC, 1) == 0);
    });
    CHECK(board.guest_errors().size() == 1);
}

TEST_CASE("an invalid configuration is refused with its cause") {
    CHECK_THROWS_WITH(sim::Board({.generation = 3}), ContainsSubstring("gen must be from 1 to 2"));
    CHECK_THROWS_WITH(sim::Board({.tiles = 33}), ContainsSubstring("tiles must be from 1 to 32"));
    CHECK_THROWS_WITH(sim::Board({.threads = 0}), ContainsSubstring("threads must be"));
    CHECK_THROWS_WITH(sim::Board({.vram_size = 5000}), ContainsSubstring("4 KiB pages"));
    CHECK_THROWS_WITH(sim::Board({.simd = "mmx"}), ContainsSubstring("simd=mmx"));
}

TEST_CASE("without firmware the device answers nothing") {
    sim::Board board({});
    board.write(VNPU_REG_MAILBOX_REQUEST(0), VNPU_FW_PING);
    board.write(VNPU_REG_MAILBOX_SEND, 1);
    board.write(VNPU_REG_DOORBELL(0), 1);
    std::this_thread::sleep_for(a_while);
    CHECK(board.read(VNPU_REG_MAILBOX_REPLIED) == 0);
    CHECK(board.interrupt_count(VNPU_INTERRUPT_MAILBOX) == 0);
}

TEST_CASE("broken firmware halts or spins, and a reset brings the device back") {
    constexpr uint32_t nop = 0x00000013, load_from_zero = 0x00003083, jump_to_self = 0x0000006f;
    Rig rig;
    SECTION("an illegal instruction") {
        boot_code(rig, {nop, 0});
        CHECK(rig.board.read(VNPU_REG_HALT_CAUSE) == VNPU_FAULT_ILLEGAL_INSTRUCTION);
        CHECK(rig.board.read(VNPU_REG_HALT_PC) == VNPU_SRAM_BASE + 4);
    }
    SECTION("a null pointer") {
        boot_code(rig, {load_from_zero});
        CHECK(rig.board.read(VNPU_REG_HALT_CAUSE) == VNPU_FAULT_UNMAPPED);
    }
    SECTION("an empty image") {
        boot_code(rig, {});
        CHECK(rig.board.read(VNPU_REG_HALT_CAUSE) == VNPU_FAULT_BAD_STATE);
    }
    SECTION("an endless loop") {
        boot_code(rig, {jump_to_self});
        CHECK(rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_BOOTING);
    }
    rig.reset();
    rig.driver.boot();
    check_device_works(rig);
}

TEST_CASE("random register accesses never harm the host") {
    Rig rig({.vram_size = 64 << 20});
    std::mt19937_64 random(1);
    for (int access = 0; access < 50'000; ++access) {
        const uint64_t offset =
            random() % 4 == 0 ? random() % VNPU_REGISTERS_SIZE : random() % 0x300 * 8;
        const unsigned size = random() % 4 == 0 ? 1U << random() % 4 : 8;
        // On a board a bus address is a raw pointer, so the tables must stay in VRAM.
        const uint64_t value = random() >> random() % 64 & ~VNPU_PTE_SYSTEM;
        rig.board.as_owner([&](vnpu_device* device) {
            vnpu_device_write(device, offset, value, size);
            vnpu_device_read(device, offset, size);
            vnpu_device_set_link(device, true);
        });
    }
    CHECK_FALSE(rig.board.guest_errors().empty());
    rig.reset();
    CHECK(rig.board.read(VNPU_REG_CORE_STATE) == VNPU_CORE_OFF);
    CHECK(rig.board.read(VNPU_REG_SPACE_ROOT(1)) == 0);
}

TEST_CASE("clearing VRAM zeroes its range alone, and refuses one past the end") {
    constexpr uint64_t size = 8 << 20;
    sim::Board board({.vram_size = size});
    std::memset(board.vram(), 1, size);
    board.write(VNPU_REG_CLEAR_OFFSET, 10);
    board.write(VNPU_REG_CLEAR_SIZE, 5000);
    board.write(VNPU_REG_CLEAR_SIZE, size - 9);
    CHECK(std::count(board.vram(), board.vram() + size, std::byte{0}) == 5000);
    CHECK(board.vram()[10] == std::byte{0});
    CHECK(board.guest_errors().size() == 1);
}

TEST_CASE("discarding VRAM gives up the whole large pages of the range, and no other byte") {
    constexpr uint64_t large = VNPU_LARGE_PAGE_SIZE;
    sim::Board board({.vram_size = 4 * large});
    std::memset(board.vram(), 1, 4 * large);
    board.write(VNPU_REG_CLEAR_OFFSET, 10);
    board.write(VNPU_REG_DISCARD_SIZE, 3 * large);
    board.write(VNPU_REG_DISCARD_SIZE, 4 * large);
    CHECK(std::count(board.vram(), board.vram() + 4 * large, std::byte{0}) == 2 * large);
    CHECK(std::count(board.vram() + large, board.vram() + 3 * large, std::byte{0}) == 2 * large);
    CHECK(board.guest_errors().size() == 1);
}

TEST_CASE("a reset stops a running kernel and keeps VRAM") {
    Rig rig;
    Context context(rig);
    const Buffer counter = context.allocate(8);
    context.count_forever(counter);
    rig.reset();
    const uint64_t count = counter.word();
    std::this_thread::sleep_for(a_while);
    CHECK(count != 0);
    CHECK(counter.word() == count);
}

TEST_CASE("a paused or unlinked device stands still, and then goes on") {
    Rig rig;
    Context context(rig);
    const Buffer counter = context.allocate(8);
    context.count_forever(counter);

    const auto check_stands_still = [&](const std::function<void(vnpu_device*)>& restart) {
        const uint64_t count = counter.word();
        std::this_thread::sleep_for(a_while);
        CHECK(counter.word() == count);
        rig.board.as_owner(restart);
        CHECK(eventually([&] { return counter.word() != count; }));
    };
    rig.set_paused(true);
    check_stands_still([](vnpu_device* device) { vnpu_device_set_paused(device, false); });
    REQUIRE(rig.inject(VNPU_INJECT_LINK_LOSS));
    CHECK(rig.board.read(VNPU_REG_MAGIC) == ~uint64_t{0});
    check_stands_still([](vnpu_device* device) { vnpu_device_set_link(device, true); });
}

TEST_CASE("an idle device executes nothing") {
    Rig rig;
    check_device_works(rig);
    std::this_thread::sleep_for(a_while);
    const uint64_t counter = VNPU_REG_COUNTER(VNPU_COUNTER_FIRMWARE_INSTRUCTIONS);
    CHECK(eventually([&] {
        const uint64_t before = rig.board.read(counter);
        std::this_thread::sleep_for(a_while);
        return rig.board.read(counter) == before;
    }));
}
