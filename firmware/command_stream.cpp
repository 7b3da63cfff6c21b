// SPDX-License-Identifier: MIT
#include "command_stream.h"

#include <vnpu/hw/command_checks.h>

#include "hardware.h"

namespace vnpu::firmware {
namespace {

constexpr uint32_t alignment = 8;

struct SizeRange {
    uint32_t least;
    uint32_t most;
};

template <typename T>
constexpr SizeRange size_of(uint32_t most_trailing_bytes = 0) {
    return {sizeof(T), static_cast<uint32_t>(sizeof(T)) + most_trailing_bytes};
}

// Empty for an unknown type.
constexpr SizeRange allowed_size(uint16_t type) {
    switch (type) {
    case VNPU_COMMAND_NOP:
        return {sizeof(vnpu_command_header), UINT32_MAX};
    case VNPU_COMMAND_DISPATCH:
        return size_of<vnpu_command_dispatch>(VNPU_TILE_MAX_ARGUMENTS);
    case VNPU_COMMAND_COPY:
        return size_of<vnpu_command_copy>();
    case VNPU_COMMAND_FILL:
        return size_of<vnpu_command_fill>();
    case VNPU_COMMAND_WRITE:
        return size_of<vnpu_command_write>();
    case VNPU_COMMAND_TIMESTAMP:
        return size_of<vnpu_command_timestamp>();
    case VNPU_COMMAND_SET_CONSTANTS:
        return size_of<vnpu_command_set_constants>(VNPU_TILE_CONSTANTS_SIZE);
    case VNPU_COMMAND_CALL:
        return size_of<vnpu_command_call>();
    case VNPU_COMMAND_TRACE:
        return size_of<vnpu_command_trace>();
    case VNPU_COMMAND_INVALIDATE_CODE:
        return size_of<vnpu_command_header>();
    default:
        return {};
    }
}

uint32_t check_header(const vnpu_command_header& header, uint64_t remaining) {
    const SizeRange allowed = allowed_size(header.type);
    if (allowed.most == 0) {
        return VNPU_COMMAND_ERROR_TYPE;
    }
    if (header.reserved != 0) {
        return VNPU_COMMAND_ERROR_RESERVED;
    }
    if (header.size < allowed.least || header.size > min<uint64_t>(allowed.most, remaining) ||
        header.size % alignment != 0) {
        return VNPU_COMMAND_ERROR_SIZE;
    }
    return 0;
}

}  // namespace

void CommandStream::begin(const vnpu_fw_job& job) {
    depth_ = 0;
    lists_[0] = {job.commands, job.size};
    trace_size_ = 0;
    has_record_ = false;
    job_trace_.host_time = job.host_time;
}

CommandStream::Next CommandStream::step(uint32_t space) {
    if (has_record_ && !store_record(space)) {
        return Next::fault;
    }
    while (lists_[depth_].remaining == 0) {
        if (depth_ == 0) {
            return end_job(space);
        }
        --depth_;
    }
    List& list = lists_[depth_];
    command_address_ = list.next;
    if ((list.next | list.remaining) % alignment != 0) {
        return reject(VNPU_COMMAND_ERROR_ALIGNMENT);
    }

    const vnpu_command_header& header = command_.header;
    if (!transfer(VNPU_LOCAL_FETCH, space, list.next, command_.bytes, sizeof(header))) {
        return Next::fault;
    }
    if (const uint32_t error = check_header(header, list.remaining)) {
        return reject(error);
    }
    if (header.type != VNPU_COMMAND_NOP &&
        !transfer(VNPU_LOCAL_FETCH, space, list.next + sizeof(header),
                  command_.bytes + sizeof(header), header.size - sizeof(header))) {
        return Next::fault;
    }
    list.next += header.size;
    list.remaining -= header.size;
    return execute(space);
}

CommandStream::Next CommandStream::execute(uint32_t space) {
    switch (command_.header.type) {
    case VNPU_COMMAND_DISPATCH:
        return dispatch(space);
    case VNPU_COMMAND_COPY:
        return start_task(Next::copy, vnpu_check_copy(&command_.copy));
    case VNPU_COMMAND_FILL:
        return start_task(Next::copy, vnpu_check_fill(&command_.fill));
    case VNPU_COMMAND_WRITE:
        return store(space, command_.write.address, command_.write.value);
    case VNPU_COMMAND_TIMESTAMP:
        return store(space, command_.timestamp.address, read_time());
    case VNPU_COMMAND_SET_CONSTANTS:
        return set_constants();
    case VNPU_COMMAND_CALL:
        return call();
    case VNPU_COMMAND_TRACE:
        return begin_trace(space);
    case VNPU_COMMAND_INVALIDATE_CODE:
        write_register(VNPU_LOCAL_INVALIDATE_CODE, 1);
        return Next::more;
    default:
        return Next::more;
    }
}

CommandStream::Next CommandStream::dispatch(uint32_t space) {
    vnpu_command_dispatch& command = command_.dispatch;
    if (command.indirect != 0 &&
        !transfer(VNPU_LOCAL_FETCH, space, command.indirect, command.grid, sizeof(command.grid))) {
        return Next::fault;
    }
    return start_task(Next::compute,
                      vnpu_check_dispatch(&command, read_register(VNPU_LOCAL_SCRATCHPAD_SIZE)));
}

CommandStream::Next CommandStream::store(uint32_t space, uint64_t address, uint64_t value) {
    if (address % sizeof(value) != 0) {
        return reject(VNPU_COMMAND_ERROR_ALIGNMENT);
    }
    return transfer(VNPU_LOCAL_STORE, space, address, &value, sizeof(value)) ? Next::more
                                                                             : Next::fault;
}

CommandStream::Next CommandStream::set_constants() {
    const vnpu_command_set_constants& command = command_.set_constants;
    if (uint64_t{command.offset} + command.length > sizeof(constants_)) {
        return reject(VNPU_COMMAND_ERROR_RANGE);
    }
    const uint32_t padded_length = (command.length + alignment - 1) / alignment * alignment;
    if (command.header.size != sizeof(command) + padded_length) {
        return reject(VNPU_COMMAND_ERROR_SIZE);
    }
    __builtin_memcpy(constants_ + command.offset, command_.bytes + sizeof(command), command.length);
    return Next::more;
}

CommandStream::Next CommandStream::call() {
    if (depth_ == VNPU_MAX_CALL_DEPTH) {
        return reject(VNPU_COMMAND_ERROR_CALL_DEPTH);
    }
    lists_[++depth_] = {command_.call.address, command_.call.size};
    return Next::more;
}

CommandStream::Next CommandStream::begin_trace(uint32_t space) {
    const vnpu_command_trace& command = command_.trace;
    if (command.address % alignment != 0) {
        return reject(VNPU_COMMAND_ERROR_ALIGNMENT);
    }
    if (command.size < sizeof(job_trace_)) {
        return reject(VNPU_COMMAND_ERROR_RANGE);
    }
    trace_address_ = command.address;
    trace_size_ = command.size;
    job_trace_ = {.host_time = job_trace_.host_time, .start_time = read_time()};
    return store_job_trace(space) ? Next::more : Next::fault;
}

CommandStream::Next CommandStream::end_job(uint32_t space) {
    if (trace_size_ == 0) {
        return Next::end;
    }
    job_trace_.end_time = read_time();
    return store_job_trace(space) ? Next::end : Next::fault;
}

// Once a record is lost so are the rest, so that the n-th record is always the n-th command's.
bool CommandStream::store_record(uint32_t space) {
    has_record_ = false;
    vnpu_command_trace_record& record = record_.command;
    record.type = command_.header.type;
    record.size = sizeof(record) + record.tiles * sizeof(vnpu_tile_trace);
    const uint64_t used = sizeof(job_trace_) + job_trace_.size;
    if (job_trace_.lost != 0 || record.size > trace_size_ - used) {
        ++job_trace_.lost;
    } else if (transfer(VNPU_LOCAL_STORE, space, trace_address_ + used, &record_, record.size)) {
        job_trace_.size += record.size;
    } else {
        return false;
    }
    return store_job_trace(space);
}

bool CommandStream::store_job_trace(uint32_t space) {
    return transfer(VNPU_LOCAL_STORE, space, trace_address_, &job_trace_, sizeof(job_trace_));
}

CommandStream::Next CommandStream::start_task(Next engine, uint32_t error) {
    if (error != 0) {
        return reject(error);
    }
    task_.progress = 0;
    task_.saved_tiles = 0;
    if (trace_size_ != 0) {
        record_.command = {};
        has_record_ = true;
    }
    return engine;
}

vnpu_engine_task& CommandStream::bind_task(uint32_t space, uint64_t save_address) {
    task_.command = address_of(&command_);
    task_.constants = address_of(constants_);
    task_.save_address = save_address;
    task_.space = space;
    task_.trace = has_record_ ? address_of(&record_) : 0;
    return task_;
}

CommandStream::Next CommandStream::reject(uint32_t error) {
    task_.fault = {.cause = VNPU_FAULT_BAD_COMMAND, .address = command_address_, .detail = error};
    return Next::fault;
}

bool CommandStream::transfer(uint64_t direction, uint32_t space, uint64_t address, void* sram,
                             uint32_t size) {
    vnpu_transfer request{address, address_of(sram), size, space, VNPU_FAULT_NONE};
    write_register(direction, address_of(&request));
    if (request.cause == VNPU_FAULT_NONE) {
        return true;
    }
    task_.fault = {.cause = static_cast<uint32_t>(request.cause),
                   .access = direction == VNPU_LOCAL_FETCH ? VNPU_ACCESS_READ : VNPU_ACCESS_WRITE,
                   .address = request.address};
    return false;
}

}  // namespace vnpu::firmware
