// SPDX-License-Identifier: MIT
// One connection from GDB, in all-stop mode: while GDB has control, the pool is held. Only the
// owner calls it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/debug/code_objects.h"
#include "core/debug/gdb_packets.h"
#include "core/debug/target.h"

namespace vnpu::core {

class GdbStub {
public:
    // A reset replaces `chip`.
    GdbStub(const Surroundings& device, const std::unique_ptr<Chip>& chip);
    ~GdbStub();
    GdbStub(const GdbStub&) = delete;
    GdbStub& operator=(const GdbStub&) = delete;

    void receive(std::string_view bytes);

    // Tells GDB if a core has halted.
    void poll();

private:
    using Reply = std::optional<std::string>;  // none if it comes with the next stop

    Reply answer(gdb::Scanner packet);
    std::string answer_query(gdb::Scanner& packet);
    std::string answer_file_request(gdb::Scanner& packet) const;
    std::string select_thread(gdb::Scanner& packet);
    std::string read_registers() const;
    std::string write_register(gdb::Scanner& packet) const;
    std::string access_memory(gdb::Scanner& packet, Access direction) const;
    std::string change_breakpoint(gdb::Scanner& packet, bool insert);
    std::string list_threads() const;
    Reply resume(gdb::Scanner& packet);
    std::string stop(ThreadId thread, std::string_view signal, std::string_view detail = {});
    void detach();
    void send(std::string_view payload) const;

    DebugTarget target() const { return DebugTarget(*chip_); }

    const Surroundings& device_;
    const std::unique_ptr<Chip>& chip_;
    std::optional<ScopedHold> hold_;
    gdb::Deframer deframer_;
    CodeObjects code_objects_;
    ThreadId stopped_thread_ = control_thread;
    ThreadId selected_thread_ = control_thread;
    std::string stop_reply_;
};

}  // namespace vnpu::core
