// SPDX-License-Identifier: MIT
// The services that the device's host lends it.
#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string_view>

#include "core/vnpu_device.h"

namespace vnpu::core {

class Host {
public:
    explicit Host(const vnpu_device_host& callbacks) : callbacks_(callbacks) {}

    uint64_t now() const { return callbacks_.now(callbacks_.opaque); }
    void interrupt(unsigned vector) const { callbacks_.interrupt(callbacks_.opaque, vector); }
    void request_service() const { callbacks_.request_service(callbacks_.opaque); }

    vnpu_dma_result map_dma(uint64_t address, uint64_t& size, bool write, bool is_owner,
                            void*& data) const {
        return callbacks_.map_dma(callbacks_.opaque, address, &size, write, is_owner, &data);
    }

    void clear_vram(uint64_t offset, uint64_t size) const {
        callbacks_.clear_vram(callbacks_.opaque, offset, size);
    }

    void discard_vram(uint64_t offset, uint64_t size) const {
        callbacks_.discard_vram(callbacks_.opaque, offset, size);
    }

    void inject_bus_fault(uint32_t kind) const {
        callbacks_.inject_bus_fault(callbacks_.opaque, kind);
    }

    void send_to_debugger(std::string_view bytes) const {
        callbacks_.send_to_debugger(callbacks_.opaque, bytes.data(), bytes.size());
    }

    void trace(vnpu_trace_event event, uint64_t first, uint64_t second) const {
        callbacks_.trace(callbacks_.opaque, event, first, second);
    }

    void guest_error(const char* what, uint64_t value) const {
        std::array<char, 128> message{};
        std::snprintf(message.data(), message.size(), "%s (0x%" PRIx64 ")", what, value);
        callbacks_.guest_error(callbacks_.opaque, message.data());
    }

private:
    vnpu_device_host callbacks_;
};

}  // namespace vnpu::core
