// SPDX-License-Identifier: MIT
// Discovery, properties, extensions and power.
#include <cinttypes>
#include <cstdio>

#include <vnpu/vnpu.hpp>

#include "options.h"

int main(int argc, char** argv) try {
    handle_options(argc, argv, "Describes the devices that this process can use.");
    for (uint32_t index = 0; index < vnpu::Device::count(); ++index) {
        const vnpu::Device device = vnpu::Device::at(index);
        const vnpu_device_properties properties = device.properties();
        std::printf("device %u: %s at %s\n", index, properties.name, properties.pci_address);
        std::printf("  firmware    %s\n", properties.firmware_version);
        std::printf("  tiles       %u, each with %" PRIu64 " KiB and %u threads\n",
                    properties.tile_count, properties.scratchpad_size >> 10,
                    properties.max_threads_per_block);
        std::printf("  memory      %" PRIu64 " of %" PRIu64 " MiB free\n",
                    device.available_memory() >> 20, properties.memory_size >> 20);

        std::printf("  extensions ");
        for (const char* name : device.extensions()) {
            std::printf(" %s", name);
        }
        std::printf("\n");

        if (device.has_extension(VNPU_EXTENSION_POWER)) {
            device.set_keep_awake(true);  // a sleeping device has no readings
            const vnpu_device_power power = device.power();
            device.set_keep_awake(false);
            std::printf("  state       %.1f C, %.1f W, %u MHz%s\n",
                        power.temperature_millicelsius / 1e3, power.power_milliwatts / 1e3,
                        power.clock_mhz, power.throttled ? ", throttled" : "");
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "vnpu-device-query: %s\n", error.what());
    return 1;
}
