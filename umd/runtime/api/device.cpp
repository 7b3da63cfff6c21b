// SPDX-License-Identifier: MIT
#include <algorithm>

#include <vnpu/hw/isa.h>

#include "runtime/api/entry.h"
#include "runtime/text.h"

using namespace vnpu;
using namespace vnpu::runtime;

vnpu_status vnpu_device_get_count(uint32_t* count) {
    return api_call(
        [&] { *required(count, "count") = static_cast<uint32_t>(Device::all().size()); });
}

vnpu_status vnpu_device_get(uint32_t index, vnpu_device* device) {
    return api_call([&] {
        const auto& devices = Device::all();
        if (index >= devices.size()) {
            fail(VNPU_ERROR_NO_DEVICE, "there is no device {}; the last visible one is {}", index,
                 devices.size() - 1);
        }
        *required(device, "device") = devices[index]->handle();
    });
}

vnpu_status vnpu_device_get_properties(vnpu_device device, vnpu_device_properties* properties) {
    return api_call([&] {
        const hal::DeviceInfo& info = handles::get<Device>(device)->info();
        vnpu_device_properties result{
            .generation = info.generation,
            .tile_count = info.tiles,
            .max_threads_per_block = VNPU_TILE_MAX_THREADS,
            .memory_size = info.vram_size,
            .scratchpad_size = info.scratchpad_size,
            .work_limit = info.work_limit,
            .max_arguments_size = VNPU_TILE_MAX_ARGUMENTS,
            .constants_size = VNPU_TILE_CONSTANTS_SIZE,
        };
        store_text(result.name, info.name);
        store_text(result.pci_address, info.pci_address);
        store_text(result.firmware_version, info.firmware_version);
        write_sized(result, properties, "properties");
    });
}

vnpu_status vnpu_device_get_memory_info(vnpu_device device, uint64_t* available, uint64_t* total) {
    return api_call([&] {
        hal::Device& source = handles::get<Device>(device)->hal();
        required(total, "total");
        *required(available, "available") = source.available_vram();
        *total = source.info().vram_size;
    });
}

vnpu_status vnpu_device_get_extensions(vnpu_device device, const char* const** names,
                                       uint32_t* count) {
    return api_call([&] {
        const auto& extensions = handles::get<Device>(device)->extensions();
        required(count, "count");
        *required(names, "names") = extensions.data();
        *count = static_cast<uint32_t>(extensions.size());
    });
}

vnpu_status vnpu_device_has_extension(vnpu_device device, const char* name, bool* present) {
    return api_call([&] {
        const auto& extensions = handles::get<Device>(device)->extensions();
        const std::string_view wanted = required(name, "name");
        *required(present, "present") =
            std::find(extensions.begin(), extensions.end(), wanted) != extensions.end();
    });
}

vnpu_status vnpu_device_get_power(vnpu_device device, vnpu_device_power* power) {
    return api_call([&] {
        const hal::Power state = handles::get<Device>(device)->hal().power();
        write_sized({.awake = state.awake,
                     .temperature_millicelsius = state.temperature_millicelsius,
                     .power_milliwatts = state.power_milliwatts,
                     .clock_mhz = state.clock_mhz,
                     .throttled = state.throttled},
                    power, "power");
    });
}

vnpu_status vnpu_device_set_keep_awake(vnpu_device device, bool keep_awake) {
    return api_call([&] { handles::get<Device>(device)->hal().set_keep_awake(keep_awake); });
}

vnpu_status vnpu_device_get_time(vnpu_device device, uint64_t* device_ns, uint64_t* host_ns) {
    return api_call([&] {
        const hal::Times times = handles::get<Device>(device)->hal().times();
        required(host_ns, "host_ns");
        *required(device_ns, "device_ns") = times.device_ns;
        *host_ns = times.host_ns;
    });
}
