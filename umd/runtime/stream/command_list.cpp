// SPDX-License-Identifier: MIT
#include "runtime/stream/command_list.h"

#include <algorithm>
#include <cstring>

#include "runtime/context.h"
#include "runtime/handles.h"

namespace vnpu::runtime {
namespace {

void apply_if_constants(std::span<const std::byte> command, PushConstants& constants) {
    vnpu_command_set_constants head;  // no recorded command is shorter
    std::memcpy(&head, command.data(), sizeof head);
    if (head.header.type == VNPU_COMMAND_SET_CONSTANTS) {
        constants.set(head.offset, command.subspan(sizeof head, head.length));
    }
}

std::shared_ptr<const trace::Steps> steps_of(const Recording& recording) {
    auto steps = std::make_shared<trace::Steps>();
    for (const Recording::Entry& entry : recording.entries) {
        const auto command = std::span(recording.bytes).subspan(entry.offset, entry.size);
        if (entry.callee) {
            steps->add(*entry.callee->steps, entry.label);
        } else {
            steps->add(command, entry.kernel.get(), entry.label);
        }
    }
    return steps;
}

}  // namespace

void CommandList::check_ended() const {
    if (recorder_) {
        fail(VNPU_ERROR_INVALID_STATE, "the command list is being recorded; end it first");
    }
}

vnpu_stream CommandList::start_recorder(uint32_t first, uint32_t count) {
    auto recorder = std::make_shared<Recorder>(context_);
    recorder_handle_ = handles::add<Stream>(recorder, context_.get());
    recorder_ = std::move(recorder);
    first_replaced_ = first;
    replaced_count_ = count;
    program_.reset();
    return recorder_handle_;
}

vnpu_stream CommandList::begin() {
    const std::lock_guard lock(mutex_);
    check_ended();
    recording_ = {};
    return start_recorder(0, 0);
}

vnpu_stream CommandList::begin_replace(uint32_t first, uint32_t count) {
    const std::lock_guard lock(mutex_);
    check_ended();
    if (uint64_t{first} + count > recording_.entries.size()) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "cannot replace {} commands at {}: the list has {}",
             count, first, recording_.entries.size());
    }
    return start_recorder(first, count);
}

void CommandList::end() {
    const std::lock_guard lock(mutex_);
    if (!recorder_) {
        fail(VNPU_ERROR_INVALID_STATE, "the command list is not being recorded");
    }
    handles::remove(recorder_handle_);
    recording_.replace(first_replaced_, replaced_count_, std::exchange(recorder_, {})->finish());
}

void CommandList::abandon() {
    const std::lock_guard lock(mutex_);
    handles::remove(recorder_handle_);
}

uint32_t CommandList::position() {
    const std::lock_guard lock(mutex_);
    return recorder_ ? first_replaced_ + recorder_->count()
                     : static_cast<uint32_t>(recording_.entries.size());
}

std::shared_ptr<const Program> CommandList::program(bool with_steps) {
    const std::lock_guard lock(mutex_);
    check_ended();
    if (program_ && (program_->steps || !with_steps)) {
        return program_;
    }

    const std::span<const std::byte> bytes = recording_.bytes;
    auto program = std::make_shared<Program>();
    program->size = bytes.size();
    if (with_steps) {
        program->steps = steps_of(recording_);
    }
    if (!bytes.empty()) {
        program->block = context_->command_blocks().acquire(bytes.size());
        std::memcpy(program->block->data, bytes.data(), bytes.size());
    }
    for (const Recording::Entry& entry : recording_.entries) {
        if (entry.callee) {
            program->depth = std::max(program->depth, entry.callee->depth + 1);
            program->callees.push_back(entry.callee);
            program->memory.insert(entry.callee->memory.begin(), entry.callee->memory.end());
            program->constants.apply(entry.callee->constants);
        } else if (!entry.kernel && entry.size != 0) {
            const std::span<const std::byte> command = bytes.subspan(entry.offset, entry.size);
            relocate(command, program->block->data + entry.offset);
            apply_if_constants(command, program->constants);
        }
        if (entry.scratch) {
            program->memory.insert(entry.scratch);
        }
    }
    return program_ = std::move(program);
}

const Recording::Entry& CommandList::launch_at(uint32_t command) const {
    check_ended();
    if (command >= recording_.entries.size()) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "there is no command {}: the list has {}", command,
             recording_.entries.size());
    }
    if (!recording_.entries[command].kernel) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "command {} is not a launch", command);
    }
    return recording_.entries[command];
}

void CommandList::update_argument(uint32_t command, uint32_t argument, size_t offset,
                                  std::span<const std::byte> data) {
    const std::lock_guard lock(mutex_);
    const Recording::Entry& entry = launch_at(command);
    const fatbin::Kernel& kernel = *entry.kernel->info;
    const fatbin::Argument& target = argument_of(kernel, argument);
    if (offset > target.size || data.size() > target.size - offset) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "cannot write {} bytes at offset {}: argument {} of kernel \"{}\" has {} bytes",
             data.size(), offset, argument, kernel.name, target.size);
    }
    std::byte* arguments = &recording_.bytes[entry.offset] + sizeof(vnpu_command_dispatch);
    std::copy(data.begin(), data.end(), arguments + target.offset + offset);
    program_.reset();
}

void CommandList::update_grid(uint32_t command, vnpu_dim3 grid) {
    const std::lock_guard lock(mutex_);
    std::byte* stored = &recording_.bytes[launch_at(command).offset];
    vnpu_command_dispatch dispatch;
    std::memcpy(&dispatch, stored, sizeof dispatch);
    if (dispatch.indirect) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "command {} reads its grid from memory", command);
    }
    set_grid(dispatch, grid);
    std::memcpy(stored, &dispatch, sizeof dispatch);
    program_.reset();
}

}  // namespace vnpu::runtime
