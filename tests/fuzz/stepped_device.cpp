// SPDX-License-Identifier: MIT
#include "fuzz/stepped_device.h"

#include <utility>

#include <vnpu/hw/registers.h>

#include "fuzz/target.h"

namespace vnpu::fuzz {
namespace {

SteppedDevice& self(void* opaque) {
    return *static_cast<SteppedDevice*>(opaque);
}

vnpu_dma_result map_dma(void* opaque, uint64_t address, uint64_t* size, bool, bool, void** data) {
    const uint64_t offset = address - SteppedDevice::system_base;
    if (self(opaque).refuses_dma || offset >= SteppedDevice::system_size) {
        return VNPU_DMA_REFUSED;
    }
    *size = std::min(*size, SteppedDevice::system_size - offset);
    *data = self(opaque).system_memory() + offset;
    return VNPU_DMA_MAPPED;
}

void clear_range(void* opaque, uint64_t offset, uint64_t size) {
    require(offset <= SteppedDevice::vram_size && size <= SteppedDevice::vram_size - offset,
            "only VRAM is cleared");
    std::memset(self(opaque).vram() + offset, 0, size);
}

}  // namespace

SteppedDevice::SteppedDevice(unsigned generation) {
    const vnpu_device_config config{generation, 2, 1, nullptr, vram(), vram_size};
    const vnpu_device_host host = callbacks();
    char error[200];
    device_ = vnpu_device_create(&config, &host, error, sizeof(error));
    if (device_ == nullptr) {
        throw std::runtime_error(error);
    }
}

vnpu_device_host SteppedDevice::callbacks() {
    return {
        .opaque = this,
        .now = [](void* opaque) { return self(opaque).now_; },
        .interrupt =
            [](void*, unsigned vector) {
                require(vector < VNPU_INTERRUPT_COUNT, "an interrupt has a vector");
            },
        .map_dma = map_dma,
        .request_service = [](void* opaque) { self(opaque).wants_service_ = true; },
        .clear_vram = clear_range,
        .inject_bus_fault = [](void*, uint32_t) {},
        .guest_error =
            [](void*, const char* message) {
                require(std::strchr(message, '\n') == nullptr, "a guest's error is one line");
            },
        .send_to_debugger = [](void*, const void*, size_t) {},
        .trace = [](void*, vnpu_trace_event, uint64_t, uint64_t) {},
        .discard_vram = clear_range,
    };
}

void SteppedDevice::step() {
    now_ += step_ns;
    vnpu_device_step(device_);
    if (std::exchange(wants_service_, false)) {
        vnpu_device_service(device_);
    }
}

void SteppedDevice::store(uint64_t vram_offset, std::string_view bytes) const {
    bytes.copy(reinterpret_cast<char*>(vram()) + vram_offset, vram_size - vram_offset);
}

uint64_t SteppedDevice::word(uint64_t vram_offset) const {
    uint64_t value;
    std::memcpy(&value, vram() + vram_offset, sizeof(value));
    return value;
}

void SteppedDevice::clear_vram() const {
    require(madvise(vram(), vram_size, MADV_DONTNEED) == 0, "VRAM can be given back");
}

}  // namespace vnpu::fuzz
