// SPDX-License-Identifier: MIT
// What a client of the vfio-user server can send. Afterwards a reset must bring the device back.
#include <libvfio-user.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <thread>

#include <vnpu/hw/injection.h>
#include <vnpu/hw/page_table.h>
#include <vnpu/hw/registers.h>

#include "fuzz/target.h"
#include "support/posix/files.h"
#include "vfio-user/session.h"

namespace vnpu::fuzz {
namespace {

constexpr uint64_t ram_size = 64 << 10;
constexpr uint64_t ram_address = 0x7'0000'0000;
constexpr uint32_t config_region = VFU_PCI_DEV_CFG_REGION_IDX;

enum Enclosure : uint8_t { nothing, ram_file, event_file, enclosure_count };

// The body follows.
struct MessageStart {
    uint8_t command;
    uint8_t enclosure;
    uint16_t body_size;
};

std::string message(vfio_user_command command, const std::string& body = {},
                    Enclosure enclosure = nothing) {
    return bytes_of(MessageStart{static_cast<uint8_t>(command), enclosure,
                                 static_cast<uint16_t>(body.size())}) +
           body;
}

std::string access(uint32_t region, uint64_t offset, uint32_t size) {
    return bytes_of(offset) + bytes_of(region) + bytes_of(size);
}

std::string load(uint32_t region, uint64_t offset, uint32_t size = 8) {
    return message(VFIO_USER_REGION_READ, access(region, offset, size));
}

template <typename Value = uint64_t>
std::string store(uint32_t region, uint64_t offset, std::type_identity_t<Value> value) {
    return message(VFIO_USER_REGION_WRITE, access(region, offset, sizeof value) + bytes_of(value));
}

std::string enable() {
    return store<uint16_t>(config_region, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

class Client {
public:
    explicit Client(const std::string& path) {
        sockaddr_un address{AF_UNIX};
        path.copy(address.sun_path, sizeof address.sun_path - 1);
        require(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0,
                "a client can connect");
        require(ftruncate(ram_.get(), ram_size) == 0, "there is memory");
    }

    void hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

    // Returns whether the server has answered each message, and none with an error.
    bool play(std::string_view script) {
        bool all_succeeded = true;
        while (is_connected && !script.empty()) {
            const auto start = take<MessageStart>(script);
            const std::string_view body = script.substr(0, start.body_size);
            script.remove_prefix(body.size());
            send_message(start, body);
            all_succeeded &= receive_reply();
        }
        return all_succeeded;
    }

    bool is_connected = true;
    std::string reply;

private:
    void send_message(const MessageStart& start, std::string_view body) const {
        const vfio_user_header header{1, start.command, uint32_t(sizeof header + body.size())};
        std::string whole = bytes_of(header).append(body);
        iovec bytes{whole.data(), whole.size()};
        msghdr parts{.msg_iov = &bytes, .msg_iovlen = 1};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
        if (const int kind = start.enclosure % enclosure_count; kind != nothing) {
            parts.msg_control = control.data();
            parts.msg_controllen = control.size();
            *CMSG_FIRSTHDR(&parts) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
            const int fd = (kind == ram_file ? ram_ : event_).get();
            std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&parts)), &fd, sizeof fd);
        }
        sendmsg(socket_.get(), &parts, MSG_NOSIGNAL);
    }

    bool receive_reply() {
        vfio_user_header header{};
        is_connected = recv(socket_.get(), &header, sizeof header, MSG_WAITALL) == sizeof header;
        if (is_connected) {
            reply.resize(header.msg_size - sizeof header);
            require(reply.empty() || recv(socket_.get(), reply.data(), reply.size(), MSG_WAITALL) ==
                                         ssize_t(reply.size()),
                    "a reply is whole");
        }
        return is_connected && (header.flags & VFIO_USER_F_ERROR) == 0;
    }

    posix::UniqueFd socket_{socket(AF_UNIX, SOCK_STREAM, 0)};
    posix::UniqueFd ram_{memfd_create("ram", 0)};
    posix::UniqueFd event_{eventfd(0, EFD_NONBLOCK)};
};

bool run_client(std::string_view input) {
    static const posix::TemporaryDirectory folder;
    vfio_user::Endpoint endpoint(folder.file("socket"));
    Client client(folder.file("socket"));
    const std::jthread server([&] {
        try {
            endpoint.accept_client();
            vfio_user::Session(endpoint, {.threads = 1, .vram_size = 6 << 20}).run();
        } catch (const std::system_error&) {
            // The program ends such a session too.
            client.hang_up();
        }
    });

    const bool is_accepted =
        client.play(message(VFIO_USER_VERSION, bytes_of(uint32_t{1} << 16))) && client.play(input);
    const bool works = client.play(message(VFIO_USER_DEVICE_RESET) + enable() +
                                   load(VNPU_BAR_REGISTERS, VNPU_REG_MAGIC)) &&
                       client.reply.ends_with(bytes_of(uint64_t{VNPU_MAGIC}));
    const bool was_dropped = !client.is_connected;
    client.hang_up();
    require(works || was_dropped, "after a reset the device answers");
    return is_accepted;
}

std::string map_ram(uint64_t offset, uint64_t size, Enclosure enclosure = ram_file) {
    const uint32_t flags = VFIO_USER_F_DMA_REGION_READ | VFIO_USER_F_DMA_REGION_WRITE;
    const vfio_user_dma_map request{sizeof request, flags, offset, ram_address + offset, size};
    return message(VFIO_USER_DMA_MAP, bytes_of(request), enclosure);
}

std::string unmap_ram(uint64_t offset, uint64_t size) {
    return message(VFIO_USER_DMA_UNMAP, bytes_of(uint64_t{sizeof(vfio_user_dma_unmap)}) +
                                            bytes_of(ram_address + offset) + bytes_of(size));
}

// The control core starts on two pages of the client's zeros.
std::string boot_from_ram() {
    std::string script = enable();
    for (uint64_t table = 0; table < 3 * VNPU_PAGE_SIZE; table += VNPU_PAGE_SIZE) {
        script += store(VNPU_BAR_VRAM, table, (table + VNPU_PAGE_SIZE) | VNPU_PTE_VALID);
    }
    for (uint64_t page = 0; page < 2; ++page) {
        script += store(VNPU_BAR_VRAM, 3 * VNPU_PAGE_SIZE + page * sizeof page,
                        (ram_address + page * VNPU_PAGE_SIZE) | VNPU_PTE_VALID | VNPU_PTE_SYSTEM |
                            VNPU_PTE_READ);
    }
    return script + store(VNPU_BAR_REGISTERS, VNPU_REG_SPACE_ROOT(0), VNPU_PTE_VALID) +
           store(VNPU_BAR_REGISTERS, VNPU_REG_BOOT_SIZE, 2 * VNPU_PAGE_SIZE) +
           store(VNPU_BAR_REGISTERS, VNPU_REG_BOOT_START, 1) +
           load(VNPU_BAR_REGISTERS, VNPU_REG_CORE_STATE);
}

std::vector<std::string> client_scripts(size_t wanted) {
    constexpr uint64_t power_control = 0x44;
    constexpr uint64_t msix_flags = 0x4a;
    constexpr uint64_t device_control = 0x88;
    const std::vector<uint32_t> route{sizeof(vfio_irq_set),
                                      VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
                                      VFIO_PCI_MSIX_IRQ_INDEX, VNPU_INTERRUPT_STATE, 1};
    const std::string running =
        map_ram(0, ram_size) + message(VFIO_USER_DEVICE_SET_IRQS, bytes_of(route), event_file) +
        store<uint16_t>(config_region, msix_flags, PCI_MSIX_FLAGS_ENABLE) + boot_from_ram();
    return spread<std::string>(
        {
            message(VFIO_USER_DEVICE_GET_INFO, bytes_of(vfio_user_device_info{64})) +
                message(VFIO_USER_DEVICE_GET_REGION_INFO,
                        bytes_of(vfio_region_info{256, 0, VNPU_BAR_VRAM})) +
                message(VFIO_USER_DEVICE_GET_IRQ_INFO,
                        bytes_of(vfio_irq_info{64, 0, VFIO_PCI_MSIX_IRQ_INDEX})) +
                load(config_region, 0, PCI_CFG_SPACE_EXP_SIZE) + load(VNPU_BAR_MSIX, 0),
            running + unmap_ram(VNPU_PAGE_SIZE, VNPU_PAGE_SIZE) + unmap_ram(0, 1 << 30),
            map_ram(0, VNPU_PAGE_SIZE) + map_ram(VNPU_PAGE_SIZE, VNPU_PAGE_SIZE) +
                map_ram(ram_size, ram_size, nothing) + boot_from_ram(),
            running + store<uint16_t>(config_region, device_control, PCI_EXP_DEVCTL_BCR_FLR),
            running + store<uint16_t>(config_region, power_control, PCI_PM_CTRL_STATE_MASK) +
                store<uint16_t>(config_region, power_control, 0),
            running + store(VNPU_BAR_REGISTERS, VNPU_REG_INJECT_KIND, VNPU_INJECT_LINK_LOSS) +
                load(config_region, 0) + load(VNPU_BAR_VRAM, 0),
            enable() + store(VNPU_BAR_REGISTERS, VNPU_REG_CLEAR_SIZE, 3 << 20) +
                store(VNPU_BAR_REGISTERS, VNPU_REG_DISCARD_SIZE, 4 << 20) +
                load(VNPU_BAR_VRAM, (6 << 20) - 4),
        },
        wanted);
}

}  // namespace

const Target vfio_user_client{"vfio-user", 2048, client_scripts, run_client};

}  // namespace vnpu::fuzz
