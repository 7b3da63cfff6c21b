// SPDX-License-Identifier: MIT
#include "fuzz/machine.h"

#include <vnpu/hw/injection.h>
#include <vnpu/hw/page_table.h>

#include "compiler/fatbin/image.h"
#include "fuzz/target.h"
#include "machine_kernels.vnpubin.h"
#include "support/commands.h"
#include "support/posix/files.h"

namespace vnpu::fuzz {
namespace {

constexpr uint64_t readable = VNPU_PTE_VALID | VNPU_PTE_READ;
constexpr uint64_t writable = readable | VNPU_PTE_WRITE;
constexpr uint64_t executable = readable | VNPU_PTE_EXECUTE;

constexpr unsigned most_steps = 5000;
constexpr uint32_t bystander_blocks = 5;
constexpr uint64_t bystander_counter = place::bystander + 0x800;

const fatbin::Image& kernel_image() {
    static const auto image = fatbin::Image::from_fatbin(
        std::as_bytes(std::span(machine_kernels, machine_kernels_size)), 1);
    return image;
}

}  // namespace

Machine::Machine(unsigned generation) : SteppedDevice(generation) {
    lay_out();
}

const std::string& Machine::real_firmware() {
    static const std::string payload =
        posix::read_file(VNPU_FIRMWARE_IMAGE).substr(sizeof(vnpu_fw_image_header));
    return payload;
}

uint64_t Machine::kernel(std::string_view name) {
    return place::kernels + kernel_image().find_kernel(name)->entry;
}

vnpu_fw_create_queue Machine::creation_of(unsigned queue) {
    return {.header = {.type = VNPU_FW_CREATE_QUEUE, .size = sizeof(vnpu_fw_create_queue)},
            .queue = queue,
            .space = queue + 1,
            .priority = VNPU_FW_PRIORITY_NORMAL,
            .ring_entries = ring_entries,
            .ring_address = place::ring(queue),
            .status_address = place::status(queue),
            .save_address = place::save_area(queue)};
}

uint64_t Machine::new_table() {
    return (next_table_ += VNPU_PAGE_SIZE) | VNPU_PTE_VALID;
}

void Machine::map(unsigned space, uint64_t address, uint64_t entry, unsigned level) {
    uint64_t table = read(VNPU_REG_SPACE_ROOT(space));
    for (unsigned above = VNPU_TABLE_LEVELS - 1; above > level; --above) {
        const uint64_t slot = (table & VNPU_PTE_ADDRESS) + 8 * VNPU_TABLE_INDEX(address, above);
        if (word(slot) == 0) {
            store(slot, bytes_of(new_table()));
        }
        table = word(slot);
    }
    store((table & VNPU_PTE_ADDRESS) + 8 * VNPU_TABLE_INDEX(address, level), bytes_of(entry));
}

void Machine::lay_out() {
    next_table_ = 0;
    for (unsigned space = 0; space < 3; ++space) {
        write(VNPU_REG_SPACE_ROOT(space), new_table());
    }
    for (uint64_t at = 0; at < vram_size; at += VNPU_LARGE_PAGE_SIZE) {
        map(VNPU_FW_SPACE, at, at | writable | VNPU_PTE_LARGE, 1);
    }
    for (uint64_t at = place::kernels; at < place::kernels + kernel_image().size();
         at += VNPU_PAGE_SIZE) {
        map(subject + 1, at, at | executable);
        map(bystander + 1, at, at | executable);
    }
    for (uint64_t at = 0; at < place::region_size; at += VNPU_PAGE_SIZE) {
        const uint64_t system_page = system_base + place::region_size - at;
        map(subject + 1, place::code + at, (place::code + at) | writable | executable);
        map(subject + 1, place::commands + at, (place::commands + at) | writable);
        map(subject + 1, place::data + at, (place::data + at) | writable);
        map(subject + 1, place::system + at, system_page | writable | VNPU_PTE_SYSTEM);
    }
    map(bystander + 1, place::bystander, place::bystander | writable);

    static const std::string kernels = bytes_of(kernel_image().relocated(place::kernels));
    store(place::kernels, kernels);
    store(place::boot_arguments, bytes_of(vnpu_fw_boot_arguments{sizeof(vnpu_fw_boot_arguments),
                                                                 500, place::log, 0x1000}));
}

template <typename Condition>
void Machine::step_until(const char* promise, Condition condition) {
    for (unsigned steps = 0; !condition(); ++steps) {
        require(steps < most_steps, promise);
        require(read(VNPU_REG_CORE_STATE) != VNPU_CORE_HALTED, "the firmware stays alive");
        step();
    }
}

void Machine::start(std::string_view payload) const {
    store(place::payload, payload);
    write(VNPU_REG_BOOT_ADDRESS, place::payload);
    write(VNPU_REG_BOOT_SIZE, payload.size());
    write(VNPU_REG_BOOT_ARGUMENT, place::boot_arguments);
    write(VNPU_REG_BOOT_START, 1);
}

void Machine::send(std::string_view request) const {
    for (unsigned index = 0; !request.empty(); ++index) {
        write(VNPU_REG_MAILBOX_REQUEST(index), take<uint64_t>(request));
    }
    write(VNPU_REG_MAILBOX_SEND, 1);
}

void Machine::boot() {
    start(real_firmware());
    step_until("the firmware boots", [&] { return read(VNPU_REG_CORE_STATE) == VNPU_CORE_READY; });
    for (const unsigned queue : {subject, bystander}) {
        send(bytes_of(creation_of(queue)));
        step_until("the firmware replies", [&] { return read(VNPU_REG_MAILBOX_REPLIED) == 1; });
        require(read(VNPU_REG_MAILBOX_REPLY(1)) >> 32 == VNPU_FW_OK, "a queue can be created");
    }
}

void Machine::submit(unsigned queue, uint64_t list, uint64_t size, uint64_t limit_ns) const {
    store(place::ring(queue) + sizeof(vnpu_fw_job), bytes_of(vnpu_fw_job{list, size, limit_ns}));
    write(VNPU_REG_DOORBELL(queue), 1);
}

vnpu_fault Machine::finish(unsigned queue) {
    const auto& status = *reinterpret_cast<const vnpu_queue_status*>(vram() + place::status(queue));
    step_until("every job ends", [&] { return status.completed == 1; });
    require((status.first_failed != 0) == (status.fault.cause != VNPU_FAULT_NONE),
            "a job fails if and only if it has a fault");
    return status.fault;
}

void Machine::start_bystander() const {
    test::Commands list;
    list.dispatch(kernel("add_one"), {bystander_counter}, {.grid = {bystander_blocks, 1, 1}})
        .copy(bystander_counter + 8, bystander_counter, 8)
        .dispatch(kernel("add_one"), {bystander_counter + 8});
    store(place::bystander, bytes_of(list.bytes));
    submit(bystander, place::bystander, list.bytes.size(), 0);
}

void Machine::check_bystander() {
    require(finish(bystander).cause == VNPU_FAULT_NONE, "a sound job succeeds");
    require(word(bystander_counter + 8) == bystander_blocks + 1, "a sound job's result is right");
}

void Machine::check_works_after_reset() {
    refuses_dma = false;
    vnpu_device_set_debugger(get(), false);
    vnpu_device_set_paused(get(), false);
    vnpu_device_set_link(get(), true);
    vnpu_device_inject(get(), VNPU_INJECT_OVERHEAT, 0);
    vnpu_device_reset(get());
    clear_vram();
    lay_out();
    boot();
    start_bystander();
    check_bystander();
}

}  // namespace vnpu::fuzz
