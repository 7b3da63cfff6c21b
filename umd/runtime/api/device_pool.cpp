// SPDX-License-Identifier: MIT
#include "runtime/device_pool.h"

#include <vnpu/runtime/device_pool.h>

#include "runtime/api/entry.h"
#include "runtime/threads.h"

using namespace vnpu;
using namespace vnpu::runtime;

vnpu_status vnpu_device_pool_create(const vnpu_device* devices, uint32_t count,
                                    vnpu_device_pool* pool) {
    return api_call([&] {
        required(pool, "pool");
        std::vector<std::shared_ptr<Device>> members;
        for (vnpu_device device : required_array(devices, count, "devices")) {
            members.push_back(handles::get<Device>(device));
        }
        const auto created = std::make_shared<DevicePool>();
        try {
            for (const std::shared_ptr<Device>& device : count ? members : Device::all()) {
                created->add(*device);
            }
            *pool = handles::add(created, nullptr);
        } catch (...) {
            created->destroy();
            throw;
        }
    });
}

vnpu_status vnpu_device_pool_destroy(vnpu_device_pool pool) {
    return api_call([&] {
        refuse_wait_in_callback();
        handles::take<DevicePool>(pool)->destroy();
    });
}

vnpu_status vnpu_device_pool_get_size(vnpu_device_pool pool, uint32_t* size) {
    return api_call([&] { *required(size, "size") = handles::get<DevicePool>(pool)->size(); });
}

vnpu_status vnpu_device_pool_get_stream(vnpu_device_pool pool, uint32_t member,
                                        vnpu_stream* stream) {
    return api_call(
        [&] { *required(stream, "stream") = handles::get<DevicePool>(pool)->stream(member); });
}

vnpu_status vnpu_device_pool_pick(vnpu_device_pool pool, uint32_t* member) {
    return api_call([&] { *required(member, "member") = handles::get<DevicePool>(pool)->pick(); });
}

vnpu_status vnpu_device_pool_synchronize(vnpu_device_pool pool) {
    return api_call([&] { handles::get<DevicePool>(pool)->synchronize(); });
}
