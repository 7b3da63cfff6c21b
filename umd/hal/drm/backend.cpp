// SPDX-License-Identifier: MIT
// Finding and querying devices.
#include "hal/drm/backend.h"

#include <mutex>

#include <fmt/core.h>

#include "hal/drm/context.h"
#include "hal/drm/sysfs.h"

namespace vnpu::hal::drm {
namespace {

std::string explain_absence() {
    if (access("/sys/bus", F_OK) != 0) {
        return "cannot look for vnpu devices: sysfs is not mounted on /sys";
    }
    for (const std::string& address : present_devices()) {
        if (!is_module_loaded()) {
            return fmt::format(
                "the vnpu device at {} has no driver: the kernel module is not "
                "loaded; run `modprobe vnpu`",
                address);
        }
        return fmt::format(
            "the vnpu module is loaded, but does not drive the device at {}; "
            "`dmesg` says why (is the firmware installed?)",
            address);
    }
    return "this machine has no vnpu device; run the program in a guest that has one, with "
           "`vnpu-vm -- COMMAND`";
}

std::string node_of(const std::string& pci_address) {
    const std::optional<std::string> node = find_node(pci_address);
    if (!node) {
        fail(ENODEV, "open the device at " + pci_address);
    }
    return *node;
}

class DrmDevice final : public Device {
public:
    explicit DrmDevice(const std::string& pci_address)
        : file_(std::make_unique<File>(node_of(pci_address))) {
        const auto properties = file_->query<drm_vnpu_properties>(DRM_VNPU_QUERY_PROPERTIES);
        nominal_clock_hz_ = properties.nominal_clock_hz;
        info_ = {.name = fmt::format("vnpu gen {}", properties.generation),
                 .pci_address = pci_address,
                 .firmware_version = properties.firmware_version,
                 .generation = properties.generation,
                 .tiles = properties.tiles,
                 .vram_size = properties.vram_size,
                 .scratchpad_size = properties.scratchpad_size,
                 .work_limit = properties.work_limit,
                 .has_dma_buf = true,
                 .has_fences = true,
                 .has_power = true};
    }

    const DeviceInfo& info() const override { return info_; }

    uint64_t available_vram() override {
        const auto memory = query<drm_vnpu_memory>(DRM_VNPU_QUERY_MEMORY);
        return memory.vram_size - memory.vram_used;
    }

    Times times() override {
        const auto time = query<drm_vnpu_time>(DRM_VNPU_QUERY_TIME);
        return {time.device_ns, (time.cpu_before_ns + time.cpu_after_ns) / 2};
    }

    Power power() override {
        const auto status = query<drm_vnpu_status>(DRM_VNPU_QUERY_STATUS);
        const bool awake = status.power_state == DRM_VNPU_POWER_ACTIVE;
        return {.awake = awake,
                .throttled = awake && status.clock_hz < nominal_clock_hz_,
                .temperature_millicelsius = status.temperature_mc,
                .power_milliwatts = static_cast<uint32_t>(status.power_uw / 1000),
                .clock_mhz = static_cast<uint32_t>(status.clock_hz / 1'000'000)};
    }

    void set_keep_awake(bool keep_awake) override {
        with_file([&](File& file) {
            drm_vnpu_set_param request{.param = DRM_VNPU_PARAM_KEEP_AWAKE, .value = keep_awake};
            file.ioctl(DRM_IOCTL_VNPU_SET_PARAM, &request, "keep the device awake");
        });
    }

    std::shared_ptr<Context> create_context() override {
        return std::make_shared<DrmContext>(node_of(info_.pci_address));
    }

private:
    // A device that was lost may be back, behind a new file.
    template <typename Function>
    std::invoke_result_t<Function, File&> with_file(const Function& function) {
        const std::lock_guard lock(mutex_);
        try {
            return function(*file_);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::device_lost) {
                throw;
            }
        }
        file_ = std::make_unique<File>(node_of(info_.pci_address));
        return function(*file_);
    }

    template <typename Answer>
    Answer query(drm_vnpu_query_type type) {
        return with_file([&](File& file) { return file.query<Answer>(type); });
    }

    DeviceInfo info_;
    uint64_t nominal_clock_hz_;
    std::mutex mutex_;
    std::unique_ptr<File> file_;
};

class DrmBackend final : public Backend {
public:
    std::vector<std::string> enumerate() override {
        std::vector<std::string> addresses = bound_devices();
        if (addresses.empty()) {
            throw Error(ErrorKind::no_device, explain_absence());
        }
        return addresses;
    }

    std::unique_ptr<Device> open(const std::string& pci_address) override {
        return std::make_unique<DrmDevice>(pci_address);
    }
};

}  // namespace

std::unique_ptr<Backend> create_backend() {
    return std::make_unique<DrmBackend>();
}

}  // namespace vnpu::hal::drm
