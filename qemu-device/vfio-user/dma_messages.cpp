// SPDX-License-Identifier: MIT
#include "vfio-user/dma_messages.h"

#include <sys/socket.h>
#include <vfio-user.h>

#include <cstring>

namespace vnpu::vfio_user {
namespace {

// Of the descriptors that come with the bytes, Linux closes all but those that fit.
template <typename Part>
Part receive_part(int connection, posix::UniqueFd& file) {
    Part part{};
    iovec bytes{&part, sizeof part};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &bytes,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = CMSG_LEN(sizeof(int))};
    const ssize_t count = check(recvmsg(connection, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC),
                                "cannot receive from the client");
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message)) {
        int fd = -1;
        std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
        file = posix::UniqueFd(fd);
    }
    if (static_cast<size_t>(count) != sizeof part) {
        fail(EPROTO, "a DMA message is cut short");
    }
    return part;
}

template <typename Body>
Body receive_body(int connection, const vfio_user_header& header, posix::UniqueFd& file) {
    if (header.msg_size != sizeof header + sizeof(Body)) {
        fail(EPROTO, "a DMA message has the wrong size");
    }
    return receive_part<Body>(connection, file);
}

BusRange range_of(uint64_t address, uint64_t size) {
    if (size == 0 || size - 1 > UINT64_MAX - address) {
        fail(EINVAL, "a range is empty or wraps");
    }
    return {address, address + (size - 1)};
}

void map_range(Function& function, const vfio_user_dma_map& request, int fd) {
    if ((request.flags & ~VFIO_USER_F_DMA_REGION_WRITE) != VFIO_USER_F_DMA_REGION_READ) {
        fail(EINVAL, "the mapping is not readable, or has unknown flags");
    }
    function.map(range_of(request.addr, request.size),
                 (request.flags & VFIO_USER_F_DMA_REGION_WRITE) != 0, fd, request.offset);
}

// vfio_user_dma_unmap without its bitmap, which only migration uses.
struct UnmapRequest {
    uint32_t argsz;
    uint32_t flags;
    uint64_t address;
    uint64_t size;
};
static_assert(sizeof(UnmapRequest) == sizeof(vfio_user_dma_unmap));

void unmap_range(Function& function, const UnmapRequest& request) {
    if (request.flags == VFIO_DMA_UNMAP_FLAG_ALL) {
        function.unmap({0, UINT64_MAX});
    } else if (request.flags == 0) {
        function.unmap(range_of(request.address, request.size));
    } else {
        fail(EINVAL, "the unmapping has unknown flags");
    }
}

// Carries out a request, and answers with its error or else with `body`.
void answer_with(int connection, vfio_user_header header, std::span<const std::byte> body,
                 const std::function<void()>& request) {
    const bool wants_reply = (header.flags & VFIO_USER_F_NO_REPLY) == 0;
    header.flags = VFIO_USER_F_TYPE_REPLY;
    header.error_no = 0;
    try {
        request();
    } catch (const std::system_error& error) {
        header.flags |= VFIO_USER_F_ERROR;
        header.error_no = error.code().value();
        body = {};
    }
    header.msg_size = sizeof header + body.size();
    std::array<iovec, 2> parts{
        {{&header, sizeof header}, {const_cast<std::byte*>(body.data()), body.size()}}};
    const msghdr reply{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    if (wants_reply) {
        check(sendmsg(connection, &reply, MSG_NOSIGNAL), "cannot answer the client");
    }
}

}  // namespace

void answer_dma_message(int connection, Function& function) {
    posix::UniqueFd file;
    const auto header = receive_part<vfio_user_header>(connection, file);
    if (header.cmd == VFIO_USER_DMA_MAP) {
        const auto request = receive_body<vfio_user_dma_map>(connection, header, file);
        answer_with(connection, header, {}, [&] { map_range(function, request, file.get()); });
    } else {
        const auto request = receive_body<UnmapRequest>(connection, header, file);
        answer_with(connection, header, std::as_bytes(std::span(&request, 1)),
                    [&] { unmap_range(function, request); });
    }
}

}  // namespace vnpu::vfio_user
