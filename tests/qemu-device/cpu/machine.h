// SPDX-License-Identifier: MIT
// One hart and its interpreter, on a bus that a test lays out.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "cpu/interpreter.h"
#include "qemu-device/cpu/assembler.h"

namespace vnpu::cpu::test {

constexpr uint64_t code_base = 0x10000;
constexpr uint64_t data_base = 0x1000000;

enum Rights : unsigned {
    can_read = 1 << static_cast<int>(Access::read),
    can_write = 1 << static_cast<int>(Access::write),
    can_execute = 1 << static_cast<int>(Access::execute),
};

class Machine : public Bus {
public:
    struct Region {
        Window window;
        unsigned rights;
    };

    // The only CSR on the bus.
    static constexpr uint32_t csr_number = 0xcc0;
    static constexpr uint64_t csr_value = 0x1234'5678'9abc;

    explicit Machine(Code program) : code(std::move(program)) {
        attach(code_base, code.data(), code.size() * sizeof(uint32_t), can_execute);
        hart.pc = code_base;
    }

    void attach(uint64_t base, void* data, uint64_t size, unsigned rights = can_read | can_write) {
        regions.push_back({{base, size, static_cast<std::byte*>(data)}, rights});
    }

    Stop run(int64_t budget = 100'000'000) { return interpreter.run(hart, budget); }

    Stop restart() {
        hart.pc = code_base;
        return run();
    }

    Window map(uint64_t address, Access access) override {
        ++map_calls;
        for (const Region& region : regions) {
            if (address - region.window.base < region.window.size &&
                (region.rights >> static_cast<int>(access) & 1) != 0) {
                return region.window;
            }
        }
        return {};
    }

    bool read_csr(uint32_t number, uint64_t& value) override {
        value = csr_value;
        return number == csr_number;
    }

    Code code;
    std::vector<Region> regions;
    unsigned map_calls = 0;
    Hart hart{};
    Interpreter interpreter{*this};
};

}  // namespace vnpu::cpu::test
