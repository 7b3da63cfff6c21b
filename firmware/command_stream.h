// SPDX-License-Identifier: MIT
// Reads a job's commands. Each is fetched once, and only the copy is checked and used, so the job's
// owner gains nothing by changing it meanwhile.
#pragma once

#include <vnpu/hw/commands.h>
#include <vnpu/hw/control_core.h>
#include <vnpu/hw/firmware.h>
#include <vnpu/hw/isa.h>

namespace vnpu::firmware {

// Plain data, so that a suspended queue can keep it in its save area.
class CommandStream {
public:
    enum class Next : uint8_t {
        more,     // the command needed no engine, and is done
        compute,  // task() is ready for that engine
        copy,
        end,
        fault,  // task().fault says why
    };

    void begin(const vnpu_fw_job& job);
    Next step(uint32_t space);

    // Points the task at this copy of the stream, and returns it.
    vnpu_engine_task& bind_task(uint32_t space, uint64_t save_address);

    vnpu_engine_task& task() { return task_; }
    uint64_t command_address() const { return command_address_; }

    // After it was read back from a save area.
    bool is_intact() const { return depth_ <= VNPU_MAX_CALL_DEPTH; }

private:
    struct List {
        uint64_t next;
        uint64_t remaining;
    };

    union Command {
        vnpu_command_header header;
        vnpu_command_dispatch dispatch;
        vnpu_command_copy copy;
        vnpu_command_fill fill;
        vnpu_command_write write;
        vnpu_command_timestamp timestamp;
        vnpu_command_set_constants set_constants;
        vnpu_command_call call;
        vnpu_command_trace trace;
        uint8_t bytes[sizeof(vnpu_command_dispatch) + VNPU_TILE_MAX_ARGUMENTS];
    };

    Next execute(uint32_t space);
    Next dispatch(uint32_t space);
    Next store(uint32_t space, uint64_t address, uint64_t value);
    Next set_constants();
    Next call();
    Next begin_trace(uint32_t space);
    Next end_job(uint32_t space);
    bool store_record(uint32_t space);
    bool store_job_trace(uint32_t space);
    Next start_task(Next engine, uint32_t error);
    Next reject(uint32_t error);
    bool transfer(uint64_t direction, uint32_t space, uint64_t address, void* sram, uint32_t size);

    List lists_[VNPU_MAX_CALL_DEPTH + 1];
    uint64_t depth_;
    uint64_t command_address_;
    vnpu_engine_task task_;
    uint8_t constants_[VNPU_TILE_CONSTANTS_SIZE];
    Command command_;

    uint64_t trace_address_;
    uint64_t trace_size_;  // 0 unless the job is traced
    bool has_record_;      // the last command went to an engine, and its record is not stored yet
    vnpu_job_trace job_trace_;
    vnpu_engine_trace record_;
};

}  // namespace vnpu::firmware
