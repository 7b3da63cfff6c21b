// SPDX-License-Identifier: MIT
// Devices and contexts.
#pragma once

#include <span>

#include <vnpu/runtime/handle.hpp>
#include <vnpu/vnpu.h>

namespace vnpu {

class Device {
public:
    static uint32_t count() { return detail::get<uint32_t>(vnpu_device_get_count); }
    static Device at(uint32_t index) { return detail::get<vnpu_device>(vnpu_device_get, index); }

    Device(vnpu_device raw) noexcept : raw_(raw) {}
    operator vnpu_device() const noexcept { return raw_; }

    vnpu_device_properties properties() const {
        return detail::get<vnpu_device_properties>(vnpu_device_get_properties, raw_);
    }

    uint64_t available_memory() const {
        uint64_t available = 0, total = 0;
        check(vnpu_device_get_memory_info(raw_, &available, &total));
        return available;
    }

    std::span<const char* const> extensions() const {
        const char* const* names = nullptr;
        uint32_t size = 0;
        check(vnpu_device_get_extensions(raw_, &names, &size));
        return {names, size};
    }

    bool has_extension(const char* name) const {
        return detail::get<bool>(vnpu_device_has_extension, raw_, name);
    }

    vnpu_device_power power() const {
        return detail::get<vnpu_device_power>(vnpu_device_get_power, raw_);
    }

    void set_keep_awake(bool keep_awake) const {
        check(vnpu_device_set_keep_awake(raw_, keep_awake));
    }

private:
    vnpu_device raw_;
};

class Context : public Handle<Context, vnpu_context, vnpu_context_destroy> {
public:
    Context() = default;

    explicit Context(vnpu_device device, vnpu_context_desc desc = {}) {
        desc.struct_size = sizeof desc;
        check(vnpu_context_create(device, &desc, receive()));
    }

    static Context get_default(vnpu_device device = Device::at(0)) {
        return borrow(detail::get<vnpu_context>(vnpu_device_get_default_context, device));
    }

    Device device() const { return detail::get<vnpu_device>(vnpu_context_get_device, get()); }

    void synchronize() const { check(vnpu_context_synchronize(get())); }

    void copy(void* destination, const void* source, size_t size) const {
        check(vnpu_memory_copy(get(), destination, source, size));
    }

    vnpu_context_statistics statistics() const {
        return detail::get<vnpu_context_statistics>(vnpu_context_get_statistics, get());
    }

    vnpu_fault_info fault() const {
        return detail::get<vnpu_fault_info>(vnpu_context_get_fault, get());
    }
};

}  // namespace vnpu
