// SPDX-License-Identifier: MIT
// The part of vhost-user that every back end must have. QEMU is trusted.
#include <linux/virtio_config.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "share/transports.h"
#include "share/virtqueue.h"

namespace vnpu::share {
namespace {

enum class Command : uint32_t {
    get_features = 1,
    set_features = 2,
    set_owner = 3,
    reset_owner = 4,
    set_memory_table = 5,
    set_ring_size = 8,
    set_ring_addresses = 9,
    set_ring_base = 10,
    get_ring_base = 11,
    set_ring_kick = 12,
    set_ring_call = 13,
    set_ring_error = 14,
    get_protocol_features = 15,
    set_protocol_features = 16,
    set_ring_enabled = 18,
};

constexpr uint32_t reply_of_version_1 = 0x5;
constexpr uint64_t indirect_descriptors = uint64_t{1} << 28;
// Without this, QEMU 11.1 allows the back end no memory at all.
constexpr uint64_t protocol_features = uint64_t{1} << 30;
constexpr size_t most_regions = 8;

struct Message {
    struct {
        Command command;
        uint32_t flags;
        uint32_t size;
    } header;
    // Commands for one ring start with its number, and some go on with a value.
    union {
        uint64_t features;
        struct {
            uint8_t index;
            uint32_t value;
            uint64_t descriptors, used, available, log;
        } ring;
        struct {
            uint64_t count;
            std::array<GuestRam::Region, most_regions> regions;
        } memory;
    };
    std::vector<posix::UniqueFd> files;
};

std::optional<Message> receive_command(int connection) {
    Message message{};
    iovec header{&message.header, sizeof message.header};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(most_regions * sizeof(int))> control{};
    msghdr parts{.msg_iov = &header,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
    if (recvmsg(connection, &parts, MSG_WAITALL) != sizeof message.header) {
        return std::nullopt;
    }
    if (cmsghdr* rights = CMSG_FIRSTHDR(&parts)) {
        const size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        for (const int fd : std::span(reinterpret_cast<int*>(CMSG_DATA(rights)), count)) {
            message.files.emplace_back(fd);
        }
    }
    const size_t size = message.header.size;
    if (size > sizeof message.memory) {
        fail(EMSGSIZE);
    }
    if (size != 0 && recv(connection, &message.memory, size, MSG_WAITALL) != ssize_t(size)) {
        return std::nullopt;
    }
    return message;
}

class BackEnd {
public:
    BackEnd(Server& server, int connection) : server_(server), connection_(connection) {}

    void run() {
        while (true) {
            std::array<pollfd, 3> sources{{{connection_, POLLIN},
                                           {rings_[0].kick.get(), POLLIN},
                                           {rings_[1].kick.get(), POLLIN}}};
            wait_for_work(server_, sources);
            // Commands are not acknowledged, so one may precede a kick and not yet be carried out.
            if (sources[0].revents != 0) {
                std::optional<Message> message = receive_command(connection_);
                if (!message) {
                    return;
                }
                obey(*message);
                continue;
            }
            for (size_t index = 0; index < rings_.size(); ++index) {
                if (eventfd_t kicks = 0; sources[1 + index].revents != 0) {
                    eventfd_read(rings_[index].kick.get(), &kicks);
                    drain(rings_[index]);
                }
            }
        }
    }

private:
    struct Ring {
        Virtqueue queue;
        posix::UniqueFd kick;
        posix::UniqueFd call;
    };

    void reply(Message& message) const {
        message.header.flags = reply_of_version_1;
        message.header.size = sizeof message.features;
        std::array<iovec, 2> parts{{{&message.header, sizeof message.header},
                                    {&message.features, sizeof message.features}}};
        const msghdr whole{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
        sendmsg(connection_, &whole, MSG_NOSIGNAL);
    }

    void obey(Message& message) {
        switch (message.header.command) {
        case Command::get_features:
            message.features =
                uint64_t{1} << VIRTIO_F_VERSION_1 | indirect_descriptors | protocol_features;
            return reply(message);
        case Command::get_protocol_features:
            message.features = 0;
            return reply(message);
        case Command::set_features:
        case Command::set_protocol_features:
        case Command::set_ring_enabled:  // a ring runs for as long as it has a kick
        case Command::set_owner:
        case Command::reset_owner:
        case Command::set_ring_error:
            return;
        case Command::set_memory_table:
            ram_ = {};
            for (size_t index = 0; index < message.files.size(); ++index) {
                ram_.add(message.memory.regions.at(index), message.files[index].get());
            }
            return;
        default:
            return obey_for(rings_.at(message.ring.index), message);
        }
    }

    void obey_for(Ring& ring, Message& message) const {
        posix::UniqueFd file =
            message.files.empty() ? posix::UniqueFd() : std::move(message.files[0]);
        switch (message.header.command) {
        case Command::set_ring_size:
            ring.queue.size = message.ring.value;
            return;
        case Command::set_ring_addresses:
            ring.queue.descriptors = message.ring.descriptors;
            ring.queue.available = message.ring.available;
            ring.queue.used = message.ring.used;
            return;
        case Command::set_ring_base:
            ring.queue.next = message.ring.value;
            return;
        case Command::get_ring_base:
            ring.kick = {};
            message.ring.value = ring.queue.next;
            return reply(message);
        case Command::set_ring_kick:
            // Requests may have come while the ring was stopped.
            ring.kick = std::move(file);
            eventfd_write(ring.kick.get(), 1);
            return;
        case Command::set_ring_call:
            // The descriptor that this replaces may have been given the last interrupt.
            ring.call = std::move(file);
            eventfd_write(ring.call.get(), 1);
            return;
        default:
            fail(EPROTO);
        }
    }

    void drain(Ring& ring) {
        while (const std::optional<Virtqueue::Chain> chain = ring.queue.pop(ram_)) {
            request_.clear();
            for (const std::span<char> piece : chain->readable) {
                if (piece.size() > reply_.size() - request_.size()) {
                    fail(EMSGSIZE);
                }
                request_.append(piece.data(), piece.size());
            }
            std::string_view rest(reply_.data(), server_.answer(request_, reply_));
            uint32_t written = 0;
            for (const std::span<char> piece : chain->writable) {
                const size_t count = rest.copy(piece.data(), piece.size());
                rest.remove_prefix(count);
                written += count;
            }
            if (ring.queue.push(ram_, chain->head, written)) {
                eventfd_write(ring.call.get(), 1);
            }
        }
    }

    Server& server_;
    int connection_;
    GuestRam ram_;
    // The high-priority queue, and one for requests.
    std::array<Ring, 2> rings_;
    std::string request_;
    std::vector<char> reply_ = std::vector<char>(2 * Server::largest_transfer);
};

}  // namespace

void serve_vhost_user(Server& server, int connection) {
    BackEnd(server, connection).run();
}

}  // namespace vnpu::share
