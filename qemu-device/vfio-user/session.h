// SPDX-License-Identifier: MIT
// The vfio-user protocol: a socket, and a client that has a function to itself.
#pragma once

#include <mutex>
#include <string>

#include "vfio-user/debugger.h"
#include "vfio-user/function.h"

struct vfu_ctx;

namespace vnpu::vfio_user {

class Session;

// Listens on a socket of its owner's alone, and removes it at the end. It serves one session; to
// serve more, fork for each.
class Endpoint {
public:
    explicit Endpoint(const std::string& path);
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    ~Endpoint();

    // Readable when a client waits.
    int listener() const;
    // Waits for a client, greets it, and returns its connection. Throws if that fails.
    int accept_client();

private:
    friend Session;

    vfu_ctx* context_ = nullptr;
    Session* session_ = nullptr;
};

class Session {
public:
    // The endpoint must have accepted its client.
    Session(Endpoint& endpoint, const Properties& properties, int debugger_listener = -1);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { endpoint_.session_ = nullptr; }

    // Returns when the client has left, and throws if it breaks the protocol.
    void run();

private:
    static Session* of(vfu_ctx* context);
    template <void (Function::*access)(uint64_t, std::span<std::byte>, bool), size_t largest>
    static ssize_t on_access(vfu_ctx* context, char* data, size_t size, loff_t offset,
                             bool is_write);

    void describe_function();
    bool answer_message();

    Endpoint& endpoint_;
    const int connection_;
    Debugger debugger_;
    // libvfio-user has no locks, and workers use the interrupts' descriptors.
    std::recursive_mutex interrupts_mutex_;
    bool is_connected_ = true;
    Function function_;
};

}  // namespace vnpu::vfio_user
