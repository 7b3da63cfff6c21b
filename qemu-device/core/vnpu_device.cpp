// SPDX-License-Identifier: MIT
// The C interface, and the part of the device that outlasts a reset.
#include "core/vnpu_device.h"

#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <vnpu/hw/page_table.h>

#include "core/chip.h"
#include "core/cpu_share.h"
#include "core/debug/gdb_stub.h"

using namespace vnpu;

namespace {

datapath::SimdPath choose_simd_path(const char* name) {
    if (name == nullptr) {
        return datapath::best_simd_path();
    }
    if (const auto path = datapath::find_simd_path(name)) {
        return *path;
    }
    throw std::invalid_argument(std::string("simd=") + name +
                                " is unknown, or this host cannot run it; try avx512, avx2 or "
                                "portable");
}

void require_range(const char* name, uint32_t value, uint32_t most) {
    if (value < 1 || value > most) {
        throw std::invalid_argument(std::string(name) + " must be from 1 to " +
                                    std::to_string(most) + ", not " + std::to_string(value));
    }
}

void check(const vnpu_device_config& config) {
    require_range("gen", config.generation, 2);
    require_range("tiles", config.tiles, VNPU_MAX_TILES);
    require_range("threads", config.workers, VNPU_DEVICE_MAX_WORKERS);
    if (config.vram == nullptr || config.vram_size == 0 ||
        (reinterpret_cast<uintptr_t>(config.vram) | config.vram_size) % VNPU_PAGE_SIZE != 0) {
        throw std::invalid_argument("vram must be a whole number of 4 KiB pages");
    }
}

uint64_t all_ones(unsigned size) {
    return size >= sizeof(uint64_t) ? ~uint64_t{0} : (uint64_t{1} << size * 8) - 1;
}

}  // namespace

struct vnpu_device {
    vnpu_device(const vnpu_device_config& config, const vnpu_device_host& callbacks)
        : host(callbacks),
          pool(host, [this](unsigned task, core::Slice& slice) { chip->run(task, slice); }),
          thermal(config.tiles, host.now()),
          run_control(host),
          surroundings{config.generation,
                       config.tiles,
                       {static_cast<std::byte*>(config.vram), config.vram_size},
                       host,
                       pool,
                       thermal,
                       run_control} {
        const datapath::SimdPath path = choose_simd_path(config.simd);
        for (uint32_t worker = 0; worker < config.workers; ++worker) {
            datapaths.push_back(std::make_unique<datapath::Datapath>(config.generation, path));
            surroundings.datapaths.push_back(datapaths.back().get());
        }
        chip = std::make_unique<core::Chip>(surroundings);
    }

    // Keeps the pool held for as long as `reason` is set.
    void hold_while(bool& reason, bool value) {
        if (reason == value) {
            return;
        }
        reason = value;
        if (value) {
            pool.hold();
        } else {
            pool.release();
        }
    }

    core::Host host;
    core::WorkerPool pool;
    core::Thermal thermal;
    core::RunControl run_control;
    std::vector<std::unique_ptr<datapath::Datapath>> datapaths;
    core::Surroundings surroundings;
    std::unique_ptr<core::Chip> chip;
    std::optional<core::GdbStub> debugger;
    bool paused = false;
    bool link_lost = false;
};

vnpu_device* vnpu_device_create(const vnpu_device_config* config, const vnpu_device_host* host,
                                char* error, size_t error_size) {
    try {
        check(*config);
        return new vnpu_device(*config, *host);
    } catch (const std::exception& failure) {
        std::snprintf(error, error_size, "%s", failure.what());
        return nullptr;
    }
}

void vnpu_device_run_worker(vnpu_device* device, unsigned index) {
    core::keep_to_own_cpus(index, device->datapaths.size());
    device->pool.run_worker(index);
}

void vnpu_device_step(vnpu_device* device) {
    device->pool.step();
}

void vnpu_device_shut_down(vnpu_device* device) {
    device->pool.shut_down();
}

void vnpu_device_destroy(vnpu_device* device) {
    delete device;
}

uint64_t vnpu_device_read(vnpu_device* device, uint64_t offset, unsigned size) {
    if (device->link_lost) {
        return all_ones(size);
    }
    if ((size != 4 && size != 8) || offset % size != 0) {
        device->host.guest_error("register read of a bad size or alignment", offset);
        return 0;
    }
    const uint64_t byte = offset % 8;
    return device->chip->read(offset - byte) >> byte * 8 & all_ones(size);
}

void vnpu_device_write(vnpu_device* device, uint64_t offset, uint64_t value, unsigned size) {
    if (device->link_lost) {
        return;
    }
    if ((size != 4 && size != 8) || offset % 8 != 0) {
        device->host.guest_error("register write of a bad size or alignment", offset);
        return;
    }
    device->chip->write(offset, value & all_ones(size));
}

void vnpu_device_reset(vnpu_device* device) {
    const core::ScopedHold hold(device->pool);
    device->pool.clear();
    device->chip = std::make_unique<core::Chip>(device->surroundings);
}

void vnpu_device_set_paused(vnpu_device* device, bool paused) {
    device->hold_while(device->paused, paused);
}

void vnpu_device_set_link(vnpu_device* device, bool up) {
    device->hold_while(device->link_lost, !up);
}

void vnpu_device_invalidate_dma(vnpu_device* device, uint64_t first, uint64_t last) {
    core::Fabric& fabric = device->chip->fabric();
    if (fabric.system_memory.invalidate(first, last)) {
        const core::ScopedHold hold(device->pool);
        fabric.mmu.invalidate_all();
    }
}

void vnpu_device_service(vnpu_device* device) {
    device->chip->fabric().system_memory.serve();
    if (device->debugger) {
        device->debugger->poll();
    }
}

bool vnpu_device_inject(vnpu_device* device, uint32_t kind, uint64_t argument) {
    return device->chip->inject(kind, argument);
}

void vnpu_device_set_debugger(vnpu_device* device, bool attached) {
    device->debugger.reset();
    if (attached) {
        device->debugger.emplace(device->surroundings, device->chip);
    }
}

void vnpu_device_receive_from_debugger(vnpu_device* device, const void* data, size_t size) {
    if (device->debugger) {
        device->debugger->receive({static_cast<const char*>(data), size});
    }
}
