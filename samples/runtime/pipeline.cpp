// SPDX-License-Identifier: MIT
// Two processes work on the same device memory in turn. A dma-buf shares the memory and a
// sync_file orders the work, so the producer hands a frame over without waiting for it.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <system_error>

#include <vnpu/vnpu.hpp>

#include "options.h"
#include "sample_kernels.vnpubin.h"

constexpr uint32_t frames = 4, frame_size = 4096;

// One byte, with a descriptor attached.
struct Message {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control,
                  .msg_controllen = sizeof control};
};

static void give(int socket, int fd) {
    Message message;
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    *rights = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    if (sendmsg(socket, &message.header, MSG_NOSIGNAL) != 1) {
        throw std::runtime_error("the consumer has gone");
    }
    close(fd);
}

template <typename Shared>
static Shared take(int socket, const vnpu::Context& context) {
    Message message;
    if (recvmsg(socket, &message.header, 0) != 1) {
        throw std::runtime_error("the producer has gone");
    }
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof fd);
    Shared shared = Shared::import_fd(context, fd);
    close(fd);
    return shared;
}

static void produce(int socket) {
    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Stream stream(context);
    const vnpu::Event filled(context);
    const vnpu::Buffer<float> memory(context, size_t{frames} * frame_size, VNPU_MEMORY_DEVICE,
                                     VNPU_MEMORY_SHAREABLE);
    give(socket, memory.export_fd());
    for (size_t frame = 0; frame < frames; ++frame) {
        stream.fill(memory.data() + frame * frame_size, static_cast<float>(frame + 2), frame_size);
        filled.record(stream);
        give(socket, filled.export_fd());
    }
    stream.synchronize();
}

static void consume(int socket) {
    const vnpu::Context context = vnpu::Context::get_default();
    const vnpu::Module module(context, sample_kernels, sample_kernels_size);
    const vnpu::Stream stream(context);
    const auto memory = take<vnpu::Buffer<float>>(socket, context);
    for (size_t frame = 0; frame < frames; ++frame) {
        stream.wait(take<vnpu::Event>(socket, context));
        stream.launch(module.kernel("square"), {.grid = {1}}, memory.data() + frame * frame_size,
                      frame_size);
    }
    stream.synchronize();
    for (size_t frame = 0; frame < frames; ++frame) {
        std::printf("frame %zu holds %g\n", frame, memory[(frame + 1) * frame_size - 1]);
    }
}

int main(int argc, char** argv) try {
    handle_options(argc, argv, "One process fills frames on the device; another squares them.");
    // Fork first: a child cannot use a runtime that its parent has started.
    int sockets[2];
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 ? fork() : -1;
    if (child < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start the consumer");
    }
    if (child == 0) {
        close(sockets[0]);
        consume(sockets[1]);
        return 0;
    }
    close(sockets[1]);
    produce(sockets[0]);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-pipeline: %s\n", error.what());
    return 1;
}
