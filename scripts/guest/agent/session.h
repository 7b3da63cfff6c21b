// SPDX-License-Identifier: MIT
// One command, from the host's request to its exit status, with its streams carried over a port.
#pragma once

#include "agent/commands.h"
#include "agent/port.h"

namespace vnpu::agent {

class Session {
public:
    // Tells the host that the port is free, and starts the command that it then asks for.
    Session(const Port& port, Commands& commands);

    // Moves data until the command ends.
    void relay();
    // Passes on the output that is left.
    void drain();
    void send_status() const { port_.send(Kind::exit, {&status_, 1}); }

private:
    bool forward(posix::UniqueFd& stream, Kind kind) const;
    void take_message();
    void write_input();

    const Port& port_;
    Streams streams_;
    std::string unwritten_;
    char status_ = machine_failed;
};

}  // namespace vnpu::agent
