// SPDX-License-Identifier: MIT
// Notes which instructions of the firmware run, so that the firmware itself needs no counters. The
// linker puts this in front of Interpreter::run(). All processes share one file, a byte for each.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include <vnpu/hw/control_core.h>

#include "cpu/interpreter.h"

namespace vnpu::cpu {

Stop run_untraced(Interpreter* self, Hart& hart,
                  int64_t& budget) asm("__real__ZN4vnpu3cpu11Interpreter3runERNS0_4HartERl");
Stop run_traced(Interpreter* self, Hart& hart,
                int64_t& budget) asm("__wrap__ZN4vnpu3cpu11Interpreter3runERNS0_4HartERl");

namespace {

constexpr uint64_t instruction_size = 4;
constexpr uint64_t map_size = VNPU_SRAM_SIZE / instruction_size;

uint8_t* open_map() {
    const char* folder = std::getenv("VNPU_PROFILES");
    if (folder == nullptr) {
        return nullptr;
    }
    const int file = open((std::string(folder) + "/firmware").c_str(), O_RDWR | O_CREAT, 0666);
    void* map = ftruncate(file, map_size) == 0
                    ? mmap(nullptr, map_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
    close(file);
    return map == MAP_FAILED ? nullptr : static_cast<uint8_t*>(map);
}

// A tile's stack lies far above the SRAM.
bool runs_firmware(const Hart& hart) {
    constexpr unsigned sp = 2;
    return hart.pc - VNPU_SRAM_BASE < VNPU_SRAM_SIZE &&
           hart.x[sp] <= VNPU_SRAM_BASE + VNPU_SRAM_SIZE;
}

}  // namespace

Stop run_traced(Interpreter* self, Hart& hart, int64_t& budget) {
    static uint8_t* const map = open_map();
    while (map != nullptr && budget > 0 && runs_firmware(hart)) {
        map[(hart.pc - VNPU_SRAM_BASE) / instruction_size] = 1;
        int64_t one = 1;
        const Stop stop = run_untraced(self, hart, one);
        budget -= 1 - one;
        if (stop.reason != StopReason::budget) {
            return stop;
        }
    }
    return run_untraced(self, hart, budget);
}

}  // namespace vnpu::cpu
