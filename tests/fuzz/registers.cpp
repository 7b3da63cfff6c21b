// SPDX-License-Identifier: MIT
// What a driver can do, and the host around it: a script of register accesses, requests, stores to
// shared memory, resets and debugger packets. Afterwards a reset must bring the device back.
#include <numeric>

#include <fmt/core.h>

#include <vnpu/hw/control_core.h>
#include <vnpu/hw/injection.h>
#include <vnpu/hw/page_table.h>

#include "fuzz/job_seeds.h"
#include "fuzz/machine.h"
#include "fuzz/target.h"

namespace vnpu::fuzz {
namespace {

enum Action : uint8_t {
    write,
    read,
    store,    // the data goes to VRAM at `offset`
    request,  // the data goes through the mailbox
    run,
    inject,
    reset,
    pause,
    link,
    revoke_dma,
    attach_debugger,
    debugger_packet,  // the data, framed
    debugger_noise,   // the data, as it is
    action_count,
};

// `data_size` bytes follow.
struct Step {
    uint8_t action;
    uint8_t access_size;
    uint16_t data_size;
    uint32_t offset;
    uint64_t value;
};

constexpr unsigned most_slices = 100;

std::string framed(std::string_view packet) {
    return fmt::format("${}#{:02x}", packet,
                       std::accumulate(packet.begin(), packet.end(), 0U) & 0xff);
}

void send_to_stub(const Machine& machine, std::string_view bytes) {
    vnpu_device_receive_from_debugger(machine.get(), bytes.data(), bytes.size());
}

void perform(Machine& machine, const Step& step, std::string_view data, unsigned& slices_left) {
    const uint64_t offset = step.offset % VNPU_REGISTERS_SIZE;
    const unsigned size = 1U << step.access_size % 4;
    const bool on = step.value % 2 != 0;
    switch (step.action % action_count) {
    case write:
        return vnpu_device_write(machine.get(), offset, step.value, size);
    case read:
        return void(vnpu_device_read(machine.get(), offset, size));
    case store:
        return machine.store(step.offset % Machine::vram_size, data);
    case request:
        return machine.send(data);
    case run:
        for (uint64_t count = step.value % 16; count > 0 && slices_left > 0; --count) {
            --slices_left;
            machine.step();
        }
        return;
    case inject:
        return void(vnpu_device_inject(machine.get(), step.offset, step.value));
    case reset:
        return vnpu_device_reset(machine.get());
    case pause:
        return vnpu_device_set_paused(machine.get(), on);
    case link:
        return vnpu_device_set_link(machine.get(), on);
    case revoke_dma:
        machine.refuses_dma = on;
        return vnpu_device_invalidate_dma(machine.get(), step.offset, ~step.value);
    case attach_debugger:
        return vnpu_device_set_debugger(machine.get(), on);
    case debugger_packet:
        return send_to_stub(machine, framed(data));
    default:
        return send_to_stub(machine, data);
    }
}

bool run_script(std::string_view input) {
    Machine machine;
    machine.boot();
    for (unsigned slices_left = most_slices; !input.empty();) {
        const auto step = take<Step>(input);
        const std::string_view data = input.substr(0, step.data_size);
        input.remove_prefix(data.size());
        perform(machine, step, data, slices_left);
    }
    const bool firmware_lives = machine.read(VNPU_REG_CORE_STATE) == VNPU_CORE_READY;
    machine.check_works_after_reset();
    return firmware_lives;
}

std::string step(Action action, uint64_t offset = 0, uint64_t value = 0,
                 std::string_view data = {}) {
    const Step fields{action, 3, static_cast<uint16_t>(data.size()), static_cast<uint32_t>(offset),
                      value};
    return bytes_of(fields).append(data);
}

std::string wait(unsigned slices = 6) {
    return step(run, 0, slices);
}

std::string ask(const std::string& message) {
    return step(request, 0, 0, message) + wait();
}

std::string ask_about_subject(vnpu_fw_request_type type) {
    return ask(bytes_of(vnpu_fw_queue_request{{type, 1, sizeof(vnpu_fw_queue_request)}}));
}

std::string start_job(const std::string& list, unsigned queue = Machine::subject) {
    const vnpu_fw_job job{place::commands, list.size(), 5 * Machine::time_limit_ns};
    return step(store, place::commands, 0, list) +
           step(store, place::ring(queue) + sizeof(job), 0, bytes_of(job)) +
           step(write, VNPU_REG_DOORBELL(queue), 1) + wait();
}

std::string debugging_session(std::initializer_list<std::string> packets) {
    std::string script = step(attach_debugger, 0, 1);
    for (const std::string& packet : packets) {
        script += step(debugger_packet, 0, 0, packet) + wait(2);
    }
    return script + step(debugger_noise, 0, 0, "+\x03-");
}

std::vector<std::string> scripts(size_t wanted) {
    const std::string busy = start_job(endless_commands());
    vnpu_fw_create_queue resumption = Machine::creation_of(Machine::subject);
    resumption.flags = VNPU_FW_QUEUE_RESUME;
    vnpu_fw_create_queue rival = Machine::creation_of(Machine::bystander);
    rival.queue = 2;
    rival.space = Machine::subject + 1;
    rival.priority = VNPU_FW_PRIORITY_HIGH;
    rival.ring_address = place::ring(2);
    rival.status_address = place::status(2);
    const uint64_t entry = Machine::kernel("wait_at_gate");

    std::vector<std::string> all{
        ask(bytes_of(vnpu_fw_message{VNPU_FW_PING, 1, sizeof(vnpu_fw_message)})) +
            step(read, VNPU_REG_MAILBOX_REPLY(0)) + step(read, VNPU_REG_TEMPERATURE),
        busy + ask_about_subject(VNPU_FW_KILL_QUEUE) + ask_about_subject(VNPU_FW_DESTROY_QUEUE),
        busy + ask_about_subject(VNPU_FW_SUSPEND_QUEUE) + wait() + ask(bytes_of(resumption)) +
            step(write, VNPU_REG_DOORBELL(0), 1) + wait(),
        busy + ask(bytes_of(rival)) + start_job(endless_commands(), rival.queue) + wait(15),
        busy + step(write, VNPU_REG_INVALIDATE, 1) + step(read, VNPU_REG_INVALIDATE_BUSY) +
            step(write, VNPU_REG_SPACE_ROOT(1), 0) + wait(),
        busy + step(pause, 0, 1) + wait(1) + step(pause) + step(link) + step(link, 0, 1) + wait(),
        busy + step(write, VNPU_REG_CLEAR_OFFSET, place::data) +
            step(write, VNPU_REG_CLEAR_SIZE, 4096) + step(revoke_dma, 0, 1) + wait(),
        busy + step(write, VNPU_REG_CLEAR_OFFSET, place::save_area(0)) +
            step(write, VNPU_REG_DISCARD_SIZE, VNPU_LARGE_PAGE_SIZE) +
            step(read, VNPU_REG_HELD_UP) + wait(),
        busy + step(reset) + step(write, VNPU_REG_SPACE_ROOT(0), 0x1001) +
            step(write, VNPU_REG_BOOT_ADDRESS, place::payload) +
            step(write, VNPU_REG_BOOT_SIZE, Machine::real_firmware().size()) +
            step(write, VNPU_REG_BOOT_ARGUMENT, place::boot_arguments) +
            step(write, VNPU_REG_BOOT_START, 1) + wait(15),
        busy + debugging_session({"qSupported", "?", "qXfer:threads:read::0,fff", "Hg2", "g",
                                  "P5=0100000000000000", "m230000,10", "M230000,1:00", "T2", "D"}),
        debugging_session({fmt::format("Z0,{:x},4", entry), "vCont;c"}) + busy +
            debugging_session({"vCont;s:2", fmt::format("z0,{:x},4", entry), "vCont;c"}),
        busy + debugging_session({"qXfer:features:read:target.xml:0,fff", "vFile:open:41,0,0",
                                  "qXfer:libraries:read::0,fff", "vFile:pread:1,10,0"}),
    };
    for (const uint64_t part : {uint64_t{0}, uint64_t{VNPU_SAVE_AREA_FIRMWARE_SIZE}}) {
        all.push_back(busy + ask_about_subject(VNPU_FW_SUSPEND_QUEUE) + wait() +
                      step(store, place::save_area(0) + part + 8, 0, bytes_of(uint64_t{1})) +
                      ask(bytes_of(resumption)) + step(write, VNPU_REG_DOORBELL(0), 1) + wait());
    }
    const std::vector<std::string> lists = command_lists();
    for (uint32_t kind = 0; kind < lists.size(); ++kind) {
        all.push_back(step(inject, kind, kind == VNPU_INJECT_OVERHEAT ? 70 : 1) +
                      start_job(lists[kind]) + wait());
    }
    return spread(all, wanted);
}

}  // namespace

const Target registers{"registers", 2048, scripts, run_script};

}  // namespace vnpu::fuzz
