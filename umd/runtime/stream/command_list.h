// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/stream/recorder.h"

namespace vnpu::runtime {

// Keeps its commands in ordinary memory, and copies them to the device at the first replay after
// each change. Thread-safe.
class CommandList {
public:
    using Handle = vnpu_command_list;
    static constexpr char handle_name[] = "command list";

    explicit CommandList(std::shared_ptr<Context> context) : context_(std::move(context)) {}

    Context& context() const { return *context_; }

    // These return the recorder's handle.
    vnpu_stream begin();
    vnpu_stream begin_replace(uint32_t first, uint32_t count);
    void end();

    // Removes the recorder's handle, if there is one.
    void abandon();

    uint32_t position();

    // Only a program that has its steps can be traced.
    std::shared_ptr<const Program> program(bool with_steps);

    void update_argument(uint32_t command, uint32_t argument, size_t offset,
                         std::span<const std::byte> data);
    void update_grid(uint32_t command, vnpu_dim3 grid);

private:
    void check_ended() const;
    vnpu_stream start_recorder(uint32_t first, uint32_t count);
    const Recording::Entry& launch_at(uint32_t command) const;

    const std::shared_ptr<Context> context_;

    std::mutex mutex_;
    Recording recording_;
    std::shared_ptr<const Program> program_;  // null when out of date

    std::shared_ptr<Recorder> recorder_;  // null unless recording
    vnpu_stream recorder_handle_ = nullptr;
    uint32_t first_replaced_ = 0;
    uint32_t replaced_count_ = 0;
};

}  // namespace vnpu::runtime
