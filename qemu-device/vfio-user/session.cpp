// SPDX-License-Identifier: MIT
#include "vfio-user/session.h"

#include <libvfio-user.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>

#include <fmt/core.h>

#include <vnpu/hw/registers.h>

#include "vfio-user/dma_messages.h"
#include "vfio-user/socket_file.h"

namespace vnpu::vfio_user {
namespace {

// The client keeps the table, and what is pending.
ssize_t access_msix(vfu_ctx*, char* data, size_t size, loff_t, bool) {
    std::memset(data, 0, size);
    return static_cast<ssize_t>(size);
}

void log_message(vfu_ctx*, int, const char* message) {
    std::fputs(fmt::format("vnpu-vfio-user: {}\n", message).c_str(), stderr);
}

}  // namespace

Endpoint::Endpoint(const std::string& path) {
    make_private_socket(path, [&] {
        context_ = vfu_create_ctx(VFU_TRANS_SOCK, path.c_str(), LIBVFIO_USER_FLAG_ATTACH_NB, this,
                                  VFU_DEV_TYPE_PCI);
        return context_ != nullptr;
    });
}

Endpoint::~Endpoint() {
    vfu_destroy_ctx(context_);
}

int Endpoint::listener() const {
    return vfu_get_poll_fd(context_);
}

int Endpoint::accept_client() {
    pollfd client{listener(), POLLIN};
    check(TEMP_FAILURE_RETRY(poll(&client, 1, -1)), "cannot wait for a client");
    check(vfu_attach_ctx(context_), "the client's greeting failed");
    return vfu_get_poll_fd(context_);
}

Session* Session::of(vfu_ctx* context) {
    return static_cast<Endpoint*>(vfu_get_private(context))->session_;
}

template <void (Function::*access)(uint64_t, std::span<std::byte>, bool), size_t largest>
ssize_t Session::on_access(vfu_ctx* context, char* data, size_t size, loff_t offset,
                           bool is_write) {
    if (size > largest) {
        errno = EINVAL;
        return -1;
    }
    (of(context)->function_.*access)(offset, std::as_writable_bytes(std::span(data, size)),
                                     is_write);
    return static_cast<ssize_t>(size);
}

Session::Session(Endpoint& endpoint, const Properties& properties, int debugger_listener)
    : endpoint_(endpoint),
      connection_(vfu_get_poll_fd(endpoint.context_)),
      debugger_(debugger_listener),
      function_(properties, {.interrupt =
                                 [this](unsigned vector) {
                                     const std::lock_guard lock(interrupts_mutex_);
                                     if (is_connected_) {
                                         vfu_irq_trigger(endpoint_.context_, vector);
                                     }
                                 },
                             .send_to_debugger = [this](auto bytes) { debugger_.send(bytes); }}) {
    if (properties.trace) {
        vfu_setup_log(endpoint_.context_, log_message, LOG_WARNING);
    }
    describe_function();
    endpoint_.session_ = this;
}

void Session::describe_function() {
    vfu_ctx* context = endpoint_.context_;
    const char* what = "cannot describe the device to libvfio-user";
    const auto add_region = [&](int index, uint64_t size, vfu_region_access_cb_t* access, int flags,
                                iovec* mappable = nullptr) {
        check(vfu_setup_region(context, index, size, access, VFU_REGION_FLAG_RW | flags, mappable,
                               mappable ? 1 : 0, mappable ? function_.vram().fd() : -1, 0),
              what);
    };
    iovec vram{nullptr, function_.vram().bytes().size()};

    check(vfu_pci_init(context, VFU_PCI_TYPE_EXPRESS, PCI_HEADER_TYPE_NORMAL, 0), what);
    add_region(VFU_PCI_DEV_CFG_REGION_IDX, ConfigSpace::size,
               on_access<&Function::access_config, SIZE_MAX>, VFU_REGION_FLAG_ALWAYS_CB);
    add_region(VNPU_BAR_REGISTERS, VNPU_REGISTERS_SIZE,
               on_access<&Function::access_registers, sizeof(uint64_t)>, VFU_REGION_FLAG_MEM);
    add_region(VNPU_BAR_VRAM, function_.vram_bar_size(),
               on_access<&Function::access_vram, SIZE_MAX>,
               VFU_REGION_FLAG_MEM | VFU_REGION_FLAG_64_BITS | VFU_REGION_FLAG_PREFETCH, &vram);
    add_region(VNPU_BAR_MSIX, msix_bar_size, access_msix, VFU_REGION_FLAG_MEM);
    check(vfu_setup_device_nr_irqs(context, VFU_DEV_MSIX_IRQ, VNPU_INTERRUPT_COUNT), what);
    vfu_setup_device_reset_cb(context, [](vfu_ctx* source, vfu_reset_type_t type) {
        if (Session* self = of(source); self != nullptr && type == VFU_RESET_LOST_CONN) {
            // The library is about to close the interrupts' descriptors.
            const std::lock_guard lock(self->interrupts_mutex_);
            self->is_connected_ = false;
        } else if (self != nullptr) {
            self->function_.reset();
        }
        return 0;
    });
    check(vfu_realize_ctx(context), what);
}

// Returns whether the client is still there.
bool Session::answer_message() {
    vfio_user_header header{};
    if (recv(connection_, &header, sizeof header, MSG_PEEK | MSG_WAITALL) != sizeof header) {
        return false;
    }
    if (header.cmd == VFIO_USER_DMA_MAP || header.cmd == VFIO_USER_DMA_UNMAP) {
        answer_dma_message(connection_, function_);
        return true;
    }

    // Other messages may wait for the workers, and so must not keep them from interrupting.
    std::unique_lock lock(interrupts_mutex_, std::defer_lock);
    if (header.cmd == VFIO_USER_DEVICE_SET_IRQS) {
        lock.lock();
    }
    if (vfu_run_ctx(endpoint_.context_) < 0 && is_connected_) {
        fail(errno, "cannot answer the client");
    }
    return is_connected_;
}

void Session::run() {
    for (;;) {
        std::array<pollfd, 3> waits{
            {{connection_, POLLIN}, {function_.service_fd(), POLLIN}, {debugger_.fd(), POLLIN}}};
        check(TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1)), "cannot wait");
        const auto& [client, service, debugger] = waits;
        if (client.revents != 0 && !answer_message()) {
            return;
        }
        if (service.revents != 0) {
            function_.serve();
        }
        if (debugger.revents != 0) {
            debugger_.serve(function_.core());
        }
    }
}

}  // namespace vnpu::vfio_user
