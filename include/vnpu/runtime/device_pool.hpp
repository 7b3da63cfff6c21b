// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/runtime/stream.hpp>

namespace vnpu {

class DevicePool : public Handle<DevicePool, vnpu_device_pool, vnpu_device_pool_destroy> {
public:
    DevicePool() = default;

    explicit DevicePool(std::span<const vnpu_device> devices) {
        check(vnpu_device_pool_create(devices.data(), static_cast<uint32_t>(devices.size()),
                                      receive()));
    }

    static DevicePool of_all_devices() { return DevicePool(std::span<const vnpu_device>{}); }

    uint32_t size() const { return detail::get<uint32_t>(vnpu_device_pool_get_size, get()); }

    Stream stream(uint32_t member) const {
        return Stream::borrow(detail::get<vnpu_stream>(vnpu_device_pool_get_stream, get(), member));
    }

    uint32_t pick() const { return detail::get<uint32_t>(vnpu_device_pool_pick, get()); }

    void synchronize() const { check(vnpu_device_pool_synchronize(get())); }
};

}  // namespace vnpu
