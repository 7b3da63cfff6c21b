// SPDX-License-Identifier: MIT
// The PCI function: the device core with its threads, its memory and its configuration space.
// One thread, the core's owner, calls all of this.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/vnpu_device.h"
#include "vfio-user/config_space.h"
#include "vfio-user/guest_memory.h"
#include "vfio-user/vram.h"

namespace vnpu::vfio_user {

// As the properties of QEMU's device.
struct Properties {
    uint32_t generation = 2;
    uint32_t tiles = 0;
    uint32_t threads = 0;
    uint64_t vram_size = uint64_t{4} << 30;
    std::string simd;
    bool trace = false;
};

class Function {
public:
    struct Wiring {
        std::function<void(unsigned vector)> interrupt;  // called on any thread
        std::function<void(std::string_view)> send_to_debugger;
    };

    // Throws if the properties are invalid.
    Function(const Properties& properties, Wiring wiring);
    Function(const Function&) = delete;
    Function& operator=(const Function&) = delete;
    ~Function();

    vnpu_device* core() const { return core_.get(); }
    const Vram& vram() const { return vram_; }
    uint64_t vram_bar_size() const;

    // An access lies inside its region. One to the registers has at most 8 bytes.
    void access_config(uint64_t offset, std::span<std::byte> data, bool is_write);
    void access_registers(uint64_t offset, std::span<std::byte> data, bool is_write);
    void access_vram(uint64_t offset, std::span<std::byte> data, bool is_write);

    // Also brings a lost link back.
    void reset();

    // Both return once the device has stopped using what the range held.
    void map(BusRange range, bool is_writable, int fd, uint64_t offset);
    void unmap(BusRange range);

    // Call serve() when this becomes readable.
    int service_fd() const { return service_.get(); }
    void serve();

private:
    vnpu_device_host callbacks();
    void follow_config();
    void trace(std::string_view text) const;

    const bool traces_;
    const Wiring wiring_;
    const Vram vram_;
    const posix::UniqueFd service_;
    ConfigSpace config_;
    GuestMemory memory_;
    bool has_link_ = true;
    bool loses_link_ = false;  // asked for from inside the core, which cannot be entered again
    std::atomic<bool> may_use_bus_ = false;
    std::atomic<bool> may_interrupt_ = false;
    std::unique_ptr<vnpu_device, void (*)(vnpu_device*)> core_{nullptr, vnpu_device_destroy};
    std::vector<std::jthread> workers_;
};

}  // namespace vnpu::vfio_user
