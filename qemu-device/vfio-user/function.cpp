// SPDX-License-Identifier: MIT
#include "vfio-user/function.h"

#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>

#include <fmt/core.h>

#include <vnpu/hw/injection.h>
#include <vnpu/hw/registers.h>

namespace vnpu::vfio_user {
namespace {

constexpr std::byte no_answer{0xff};

uint32_t default_threads() {
    constexpr int most = 16;
    cpu_set_t allowed;
    // This fails when the host has more cores than the set can hold.
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return is_known ? std::min(CPU_COUNT(&allowed), most) : most;
}

const char* event_name(vnpu_trace_event event) {
    switch (event) {
    case VNPU_TRACE_CORE_STATE:
        return "vnpu_core_state";
    case VNPU_TRACE_ENGINE_START:
        return "vnpu_engine_start";
    case VNPU_TRACE_ENGINE_STOP:
        return "vnpu_engine_stop";
    case VNPU_TRACE_FAULT:
        return "vnpu_fault";
    case VNPU_TRACE_INJECT:
        return "vnpu_inject";
    }
    return "vnpu_unknown";
}

Function& function_of(void* opaque) {
    return *static_cast<Function*>(opaque);
}

}  // namespace

Function::Function(const Properties& properties, Wiring wiring)
    : traces_(properties.trace),
      wiring_(std::move(wiring)),
      vram_(properties.vram_size),
      service_(check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")),
      config_(vram_bar_size()) {
    const uint32_t threads = properties.threads != 0 ? properties.threads : default_threads();
    const vnpu_device_config config{
        .generation = properties.generation,
        .tiles =
            properties.tiles != 0 ? properties.tiles : std::min<uint32_t>(threads, VNPU_MAX_TILES),
        .workers = threads,
        .simd = properties.simd.empty() ? nullptr : properties.simd.c_str(),
        .vram = vram_.bytes().data(),
        .vram_size = properties.vram_size,
    };
    const vnpu_device_host host = callbacks();
    std::array<char, 256> reason{};
    core_.reset(vnpu_device_create(&config, &host, reason.data(), reason.size()));
    if (!core_) {
        throw std::invalid_argument(reason.data());
    }
    try {
        for (unsigned index = 0; index < threads; ++index) {
            workers_.emplace_back(vnpu_device_run_worker, core(), index);
        }
    } catch (...) {
        vnpu_device_shut_down(core());
        throw;
    }
}

Function::~Function() {
    vnpu_device_shut_down(core());
}

vnpu_device_host Function::callbacks() {
    return {
        .opaque = this,
        .now = [](void*) -> uint64_t {
            return std::chrono::steady_clock::now().time_since_epoch() /
                   std::chrono::nanoseconds(1);
        },
        .interrupt =
            [](void* opaque, unsigned vector) {
                if (function_of(opaque).may_interrupt_) {
                    function_of(opaque).wiring_.interrupt(vector);
                }
            },
        .map_dma =
            [](void* opaque, uint64_t address, uint64_t* size, bool write, bool, void** data) {
                Function& self = function_of(opaque);
                const auto found = self.may_use_bus_ ? self.memory_.find(address, *size, write)
                                                     : std::span<std::byte>();
                if (found.empty()) {
                    return VNPU_DMA_REFUSED;
                }
                *data = found.data();
                *size = found.size();
                return VNPU_DMA_MAPPED;
            },
        .request_service = [](void* opaque) { eventfd_write(function_of(opaque).service_fd(), 1); },
        .clear_vram = [](void* opaque, uint64_t offset,
                         uint64_t size) { function_of(opaque).vram_.clear(offset, size); },
        .inject_bus_fault =
            [](void* opaque, uint32_t kind) {
                if (kind == VNPU_INJECT_LINK_LOSS) {
                    function_of(opaque).loses_link_ = true;
                } else {
                    function_of(opaque).trace("vfio-user cannot carry an AER error");
                }
            },
        .guest_error = [](void* opaque,
                          const char* message) { function_of(opaque).trace(message); },
        .send_to_debugger =
            [](void* opaque, const void* data, size_t size) {
                function_of(opaque).wiring_.send_to_debugger(
                    {static_cast<const char*>(data), size});
            },
        .trace =
            [](void* opaque, vnpu_trace_event event, uint64_t first, uint64_t second) {
                if (const Function& self = function_of(opaque); self.traces_) {
                    self.trace(fmt::format("{} {} {:#x}", event_name(event), first, second));
                }
            },
        .discard_vram = [](void* opaque, uint64_t offset,
                           uint64_t size) { function_of(opaque).vram_.discard(offset, size); },
    };
}

void Function::trace(std::string_view text) const {
    if (traces_) {
        std::fputs(fmt::format("vnpu-vfio-user: {}\n", text).c_str(), stderr);
    }
}

uint64_t Function::vram_bar_size() const {
    return std::bit_ceil(vram_.bytes().size());
}

void Function::follow_config() {
    may_interrupt_ = config_.is_bus_master() && config_.has_msix_on();
    if (may_use_bus_.exchange(config_.is_bus_master()) && !config_.is_bus_master()) {
        vnpu_device_invalidate_dma(core(), 0, UINT64_MAX);
    }
    vnpu_device_set_paused(core(), config_.is_in_d3());
}

void Function::reset() {
    trace("vnpu_reset");
    vnpu_device_reset(core());
    config_ = ConfigSpace(vram_bar_size());
    follow_config();
    has_link_ = true;
    vnpu_device_set_link(core(), true);
}

void Function::access_config(uint64_t offset, std::span<std::byte> data, bool is_write) {
    if (!has_link_) {
        std::ranges::fill(data, no_answer);
    } else if (!is_write) {
        config_.read(offset, data);
    } else {
        const bool was_in_d3 = config_.is_in_d3();
        config_.write(offset, data);
        // No_Soft_Reset is clear, so the function wakes up uninitialised.
        if (config_.wants_function_reset() || (was_in_d3 && !config_.is_in_d3())) {
            reset();
        } else {
            follow_config();
        }
    }
}

void Function::access_registers(uint64_t offset, std::span<std::byte> data, bool is_write) {
    uint64_t value = 0;
    if (!config_.decodes_memory()) {
        std::ranges::fill(data, no_answer);
    } else if (is_write) {
        std::memcpy(&value, data.data(), data.size());
        vnpu_device_write(core(), offset, value, data.size());
    } else {
        value = vnpu_device_read(core(), offset, data.size());
        std::memcpy(data.data(), &value, data.size());
    }
    if (std::exchange(loses_link_, false)) {
        has_link_ = false;
        vnpu_device_set_link(core(), false);
    }
}

void Function::access_vram(uint64_t offset, std::span<std::byte> data, bool is_write) {
    const std::span<std::byte> vram = vram_.bytes();
    if (!has_link_ || !config_.decodes_memory() || offset + data.size() > vram.size()) {
        std::ranges::fill(data, no_answer);
    } else if (is_write) {
        std::ranges::copy(data, &vram[offset]);
    } else {
        std::ranges::copy(vram.subspan(offset, data.size()), data.begin());
    }
}

void Function::map(BusRange range, bool is_writable, int fd, uint64_t offset) {
    unmap(range);
    memory_.add(range, is_writable, fd, offset);
}

void Function::unmap(BusRange range) {
    if (const GuestMemory::Removed removed = memory_.remove(range); !removed.empty()) {
        vnpu_device_invalidate_dma(core(), range.first, range.last);
    }
}

void Function::serve() {
    eventfd_t requests = 0;
    eventfd_read(service_fd(), &requests);
    vnpu_device_service(core());
}

}  // namespace vnpu::vfio_user
