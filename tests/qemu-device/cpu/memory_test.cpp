// SPDX-License-Identifier: MIT
// Windows, faults, registers and atomics.
#include <array>
#include <thread>

#include <catch2/catch_test_macros.hpp>

#include "qemu-device/cpu/instruction_set.h"
#include "qemu-device/cpu/machine.h"

namespace vnpu::cpu::test {
namespace {

constexpr uint64_t pattern = 0x8877665544332211;

uint32_t atomic(const char* name, uint32_t rd, uint32_t address, uint32_t source = 0) {
    return instruction(name).with(registers(rd, address, source));
}

// One register at address 0x100, whose write drops every cache, as a TLB flush does.
class MachineWithRegister : public Machine {
public:
    using Machine::Machine;

    bool load_register(uint64_t address, unsigned /*size*/, uint64_t& value) override {
        value = contents;
        return address == 0x100;
    }

    bool store_register(uint64_t address, unsigned size, uint64_t value) override {
        contents = value;
        last_size = size;
        code.back() = wfi;
        interpreter.forget_code();
        return address == 0x100;
    }

    uint64_t contents = 0;
    unsigned last_size = 0;
};

}  // namespace

TEST_CASE("an access that straddles two windows reaches both") {
    // The second pair wraps around the top of the address space.
    for (const uint64_t boundary : {data_base, uint64_t{0}}) {
        for (int before = 1; before < 8; ++before) {
            std::array<uint64_t, 3> memory{};
            Machine machine({sd(2, 1, -before), ld(3, 1, -before), ebreak});
            machine.attach(boundary - 8, &memory[2], 8);
            machine.attach(boundary, &memory[0], 8);
            machine.hart.x[1] = boundary;
            machine.hart.x[2] = pattern;

            CHECK(machine.run().reason == StopReason::breakpoint);
            CHECK(machine.hart.x[3] == pattern);
            CHECK(memory == std::array{pattern >> 8 * before, 0UL, pattern << 8 * (8 - before)});
        }
    }
}

TEST_CASE("an access that runs past its window faults at the first missing byte, with no effect") {
    for (const Access access : {Access::read, Access::write}) {
        for (int inside = 0; inside < 8; ++inside) {
            std::array<uint64_t, 4> memory{};
            Machine machine({access == Access::read ? ld(2, 1, 0) : sd(2, 1, 0), ebreak});
            machine.attach(data_base, memory.data(), 16 + inside);
            machine.hart.x[1] = data_base;
            REQUIRE(machine.run().reason == StopReason::breakpoint);

            machine.hart.x[1] = data_base + 16;
            machine.hart.x[2] = pattern;
            const Stop stop = machine.restart();
            CHECK(stop.reason == StopReason::access_fault);
            CHECK(stop.access == access);
            CHECK(stop.address == data_base + 16 + inside);
            CHECK(machine.hart.x[2] == pattern);
            CHECK(memory == std::array<uint64_t, 4>{});
        }
    }
}

TEST_CASE("a window that was read cannot be written unless the bus allows it") {
    for (const uint32_t write : {sd(0, 1, 0), atomic("amoswap.d", 0, 1), atomic("sc.d", 0, 1)}) {
        uint64_t memory = pattern;
        Machine machine({lui(1, data_base), atomic("lr.d", 2, 1), write});
        machine.attach(data_base, &memory, sizeof(memory), can_read);
        const Stop stop = machine.run();
        CHECK(stop.reason == StopReason::access_fault);
        CHECK(stop.access == Access::write);
        CHECK(machine.hart.x[2] == pattern);
        CHECK(memory == pattern);
    }
}

TEST_CASE("an atomic cannot read a write-only window") {
    uint64_t memory = pattern;
    Machine machine({lui(1, data_base), atomic("amoor.d", 2, 1)});
    machine.attach(data_base, &memory, sizeof(memory), can_write);
    CHECK(machine.run().reason == StopReason::access_fault);
    CHECK(machine.hart.pc == code_base + 4);
}

TEST_CASE("a misaligned atomic stops the hart") {
    for (const char* name : {"lr.d", "sc.d", "amoadd.d"}) {
        std::array<uint64_t, 2> memory{};
        Machine machine({atomic(name, 2, 1)});
        machine.attach(data_base, memory.data(), sizeof(memory));
        machine.hart.x[1] = data_base + 4;
        const Stop stop = machine.run();
        CHECK(stop.reason == StopReason::misaligned);
        CHECK(stop.address == data_base + 4);
    }
}

TEST_CASE("forgotten windows are never used again") {
    for (const uint32_t access : {ld(2, 1, 0), sd(2, 1, 0), atomic("amoadd.d", 2, 1)}) {
        std::array<uint64_t, 4> memory{};
        Machine machine({lui(1, data_base), access, ebreak});
        machine.attach(data_base, memory.data(), sizeof(memory));
        REQUIRE(machine.run().reason == StopReason::breakpoint);
        machine.regions.pop_back();
        machine.interpreter.forget_windows();
        CHECK(machine.restart().reason == StopReason::access_fault);
    }
}

TEST_CASE("one instruction can visit many windows, and a few are mapped only once") {
    constexpr uint64_t stride = 1 << 21;
    for (const uint64_t count : {12, 100}) {
        std::vector<std::array<uint64_t, 2>> memory(count);
        Machine machine({lui(1, data_base), ld(4, 1, 0), addi(4, 4, 1), sd(4, 1, 0),
                         instruction("add").with(registers(1, 1, 2)), bne(1, 3, -16), ebreak});
        for (uint64_t i = 0; i < count; ++i) {
            memory[i][0] = i;
            machine.attach(data_base + i * stride, &memory[i], sizeof(memory[i]));
        }
        machine.hart.x[2] = stride;
        machine.hart.x[3] = data_base + count * stride;
        machine.run();
        const unsigned first_pass = machine.map_calls;
        machine.restart();

        CHECK((machine.map_calls == first_pass) == (count == 12));
        for (uint64_t i = 0; i < count; ++i) {
            CHECK(memory[i][0] == i + 2);
        }
    }
}

TEST_CASE("accesses outside every window go to the bus's registers") {
    MachineWithRegister machine({sw(1, 0, 0x100), lb(2, 0, 0x100), ld(3, 0, 0x108), ebreak});
    machine.hart.x[1] = ~uint64_t{0x0f};
    const Stop stop = machine.run();
    CHECK(machine.contents == 0xfffffff0);
    CHECK(machine.last_size == 4);
    CHECK(machine.hart.x[2] == ~uint64_t{0x0f});
    CHECK(stop.reason == StopReason::access_fault);
    CHECK(stop.address == 0x108);
}

TEST_CASE("a register write may drop the code that is running") {
    MachineWithRegister machine({sw(0, 0, 0x100), ebreak});
    machine.hart.pc += 4;
    REQUIRE(machine.run().reason == StopReason::breakpoint);
    CHECK(machine.restart().reason == StopReason::wait_for_interrupt);
}

TEST_CASE("sc fails after another writer, another hart or a change of address space") {
    uint64_t memory = 1;
    Machine machine({lui(1, data_base), atomic("lr.d", 2, 1), atomic("sc.d", 3, 1, 0), ebreak});
    machine.attach(data_base, &memory, sizeof(memory));
    machine.run(2);

    SECTION("writer") {
        memory = 2;
    }
    SECTION("hart") {
        Hart other = {.pc = code_base};
        int64_t budget = 2;
        machine.interpreter.run(other, budget);
    }
    SECTION("address space") {
        machine.interpreter.forget_windows();
    }
    machine.run();
    CHECK(machine.hart.x[3] == 1);
    CHECK(memory != 0);
}

TEST_CASE("atomics on several host threads lose no update") {
    constexpr uint64_t rounds = 1'000'000;
    std::array<uint64_t, 2> counters{};
    const auto count = [&] {
        Machine machine({lui(1, data_base), addi(2, 1, 8), addi(3, 0, 1),
                         atomic("amoadd.d", 0, 1, 3), atomic("lr.w", 4, 2), addi(4, 4, 1),
                         atomic("sc.w", 4, 2, 4), bne(4, 0, -12), addi(5, 5, -1), bne(5, 0, -24),
                         ebreak});
        machine.attach(data_base, counters.data(), sizeof(counters));
        machine.hart.x[5] = rounds;
        machine.run();
    };
    std::array<std::thread, 3> threads = {std::thread(count), std::thread(count),
                                          std::thread(count)};
    for (std::thread& thread : threads) {
        thread.join();
    }
    CHECK(counters[0] == threads.size() * rounds);
    CHECK(counters[1] == threads.size() * rounds);
}

}  // namespace vnpu::cpu::test
