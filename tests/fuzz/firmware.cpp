// SPDX-License-Identifier: MIT
// Any code on the control core, as a guest with firmware of its own can run.
#include <vnpu/hw/control_core.h>

#include "fuzz/job_seeds.h"
#include "fuzz/machine.h"
#include "fuzz/target.h"
#include "qemu-device/cpu/assembler.h"
#include "support/commands.h"

namespace vnpu::fuzz {
namespace {

bool run_payload(std::string_view input) {
    Machine machine;
    const auto wait = [&](unsigned steps) {
        while (steps-- > 0) {
            machine.step();
        }
    };
    machine.start(input);
    wait(8);
    const bool became_ready = machine.read(VNPU_REG_CORE_STATE) == VNPU_CORE_READY;
    machine.send(bytes_of(Machine::creation_of(Machine::bystander)));
    wait(2);
    machine.start_bystander();
    wait(10);
    machine.check_works_after_reset();
    return became_ready;
}

// Mutations of real firmware mostly halt it. This one takes its orders from a table, where a
// changed byte is a different use of the local registers.
class TableFirmware {
public:
    static constexpr uint64_t structure = VNPU_SRAM_BASE + 0x200;
    static constexpr uint64_t command = VNPU_SRAM_BASE + 0x300;
    static constexpr uint64_t spare = VNPU_SRAM_BASE + 0x1000;

    TableFirmware() { set(VNPU_LOCAL_READY, 1); }

    TableFirmware& set(uint64_t local_register, uint64_t value) {
        table_.insert(table_.end(), {VNPU_LOCAL_BASE + local_register, value});
        return *this;
    }

    TableFirmware& read_and_sleep(uint64_t address) {
        table_.insert(table_.end(), {0, address});
        return *this;
    }

    std::string with(const std::string& structure_bytes, const std::string& command_bytes = {}) {
        using namespace cpu::test;
        constexpr int table_at = 64;
        const Code loop{
            auipc(5),
            addi(5, 5, table_at),
            ld(6, 5, 0),
            ld(7, 5, 8),
            addi(5, 5, 16),
            bne(6, 0, 16),
            ld(7, 7, 0),
            wfi,
            jal(0, -24U & 0x1fffff),
            sd(7, 6, 0),
            jal(0, -32U & 0x1fffff),
        };
        for (int turn = 0; turn < 3; ++turn) {
            read_and_sleep(VNPU_LOCAL_BASE + VNPU_LOCAL_EVENTS);
        }
        std::string payload = bytes_of(loop);
        payload.resize(table_at);
        payload += bytes_of(table_);
        payload.resize(structure - VNPU_SRAM_BASE);
        payload += structure_bytes;
        payload.resize(command - VNPU_SRAM_BASE);
        return payload + command_bytes;
    }

private:
    std::vector<uint64_t> table_;
};

std::vector<std::string> payloads(size_t wanted) {
    using Table = TableFirmware;
    constexpr uint64_t events = VNPU_LOCAL_BASE + VNPU_LOCAL_EVENTS;
    const std::string task = bytes_of(vnpu_engine_task{.command = Table::command,
                                                       .constants = Table::spare,
                                                       .save_address = place::save_area(0),
                                                       .space = Machine::subject + 1,
                                                       .trace = Table::spare + 0x1000});
    const std::string transfer = bytes_of(vnpu_transfer{place::system, Table::spare, 5000, 1});
    const std::string copy =
        bytes_of(test::Commands().copy(place::system, place::data, 9000).bytes);
    const std::string fill = bytes_of(test::Commands().fill(place::system, 9000, 1).bytes);

    std::vector<std::string> all{
        Machine::real_firmware(),
        Table()
            .set(VNPU_LOCAL_FETCH, Table::structure)
            .set(VNPU_LOCAL_STORE, Table::structure)
            .with(transfer),
        Table()
            .set(VNPU_LOCAL_CLOCK_PERCENT, 50)
            .set(VNPU_LOCAL_INTERRUPT, 0)
            .set(VNPU_LOCAL_REPLY(0), 1)
            .set(VNPU_LOCAL_SEND_REPLY, 1)
            .read_and_sleep(VNPU_SPACE0_WINDOW + place::log)
            .with({}),
    };
    for (const std::string& command : {copy, fill, endless_commands()}) {
        const unsigned engine =
            command[0] == VNPU_COMMAND_DISPATCH ? VNPU_ENGINE_COMPUTE : VNPU_ENGINE_COPY;
        for (const uint64_t stop : {VNPU_STOP_DRAIN, VNPU_STOP_SAVE, VNPU_STOP_ABORT}) {
            all.push_back(Table()
                              .set(VNPU_LOCAL_ENGINE_START(engine), Table::structure)
                              .set(VNPU_LOCAL_TIMER, 3 * Machine::step_ns)
                              .read_and_sleep(events)
                              .set(VNPU_LOCAL_ENGINE_STOP(engine), stop)
                              .read_and_sleep(events)
                              .set(VNPU_LOCAL_INVALIDATE_CODE, 1)
                              .set(VNPU_LOCAL_ENGINE_START(engine), Table::structure)
                              .with(task, command));
        }
    }
    return spread(all, wanted);
}

}  // namespace

const Target firmware{"firmware", 32 << 10, payloads, run_payload};

}  // namespace vnpu::fuzz
