// SPDX-License-Identifier: MIT
// A stepped device with the least that a driver does: page tables, the firmware and two queues.
// One queue belongs to the subject, whom the fuzzer controls, and the other to a bystander.
#pragma once

#include <vnpu/hw/firmware.h>

#include "fuzz/stepped_device.h"

namespace vnpu::fuzz {

// Everything is at a fixed place, so that an input can name it. Address and VRAM offset are equal.
namespace place {

constexpr uint64_t boot_arguments = 0x40000;
constexpr uint64_t log = 0x41000;
constexpr uint64_t payload = 0x100000;
constexpr uint64_t kernels = 0x200000;  // rig_kernels.cpp, for both
constexpr uint64_t code = 0x210000;     // this and the next three are the subject's
constexpr uint64_t commands = 0x220000;
constexpr uint64_t data = 0x230000;
constexpr uint64_t system = 0x240000;  // pages of system memory, in reverse order
constexpr uint64_t bystander = 0x250000;
constexpr uint64_t region_size = 0x8000;

constexpr uint64_t ring(unsigned queue) {
    return 0x44000 + queue * 0x1000;
}
constexpr uint64_t status(unsigned queue) {
    return 0x48000 + queue * 0x1000;
}
constexpr uint64_t save_area(unsigned queue) {
    return 0x400000 + queue * 0x600000;
}

}  // namespace place

class Machine : public SteppedDevice {
public:
    // Queue n is in address space n + 1.
    static constexpr unsigned subject = 0;
    static constexpr unsigned bystander = 1;
    static constexpr uint32_t ring_entries = 8;
    static constexpr uint64_t time_limit_ns = 20 * step_ns;

    explicit Machine(unsigned generation = 2);

    static const std::string& real_firmware();
    static uint64_t kernel(std::string_view name);
    static vnpu_fw_create_queue creation_of(unsigned queue);

    // Starts the control core, and runs nothing yet.
    void start(std::string_view payload) const;
    void send(std::string_view request) const;

    // Starts the real firmware and creates both queues.
    void boot();

    // Each queue takes one job.
    void submit(unsigned queue, uint64_t commands, uint64_t size, uint64_t limit_ns) const;
    vnpu_fault finish(unsigned queue);

    void start_bystander() const;
    void check_bystander();

    // Whatever was done to the device, a reset must bring it back.
    void check_works_after_reset();

private:
    void lay_out();
    void map(unsigned space, uint64_t address, uint64_t entry, unsigned level = 0);
    uint64_t new_table();

    template <typename Condition>
    void step_until(const char* promise, Condition condition);

    uint64_t next_table_ = 0;
};

}  // namespace vnpu::fuzz
