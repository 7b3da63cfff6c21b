// SPDX-License-Identifier: MIT
// The plugin's entry points: lists the NPUs, and makes a provider for each session.
#include <vnpu/hw/registers.h>

#include "provider.h"

namespace vnpu::ort {
namespace {

constexpr const char* vendor_name = "vnpu";

struct ReleaseHardware {
    void operator()(OrtHardwareDevice* device) const {
        Ort::GetEpApi().ReleaseHardwareDevice(device);
    }
};
using Hardware = std::unique_ptr<OrtHardwareDevice, ReleaseHardware>;

// ONNX Runtime 1.24 does not look for accel nodes, so the plugin describes the hardware itself.
Hardware describe(const Device& device) {
    const vnpu_device_properties properties = device.properties();
    const Ort::KeyValuePairs metadata({{"name", properties.name},
                                       {"pci_bus_id", properties.pci_address},
                                       {"generation", std::to_string(properties.generation)},
                                       {"firmware_version", properties.firmware_version}});
    OrtHardwareDevice* hardware = nullptr;
    Ort::ThrowOnError(Ort::GetEpApi().CreateHardwareDevice(OrtHardwareDeviceType_NPU,
                                                           VNPU_PCI_VENDOR_ID, VNPU_PCI_DEVICE_ID,
                                                           vendor_name, metadata, &hardware));
    return Hardware(hardware);
}

class Factory : public OrtEpFactory {
public:
    explicit Factory(const OrtLogger* logger) : OrtEpFactory{.ort_version_supported = api_version} {
        GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
        GetVendor = [](const OrtEpFactory*) noexcept { return vendor_name; };
        GetVendorId = [](const OrtEpFactory*) noexcept -> uint32_t { return VNPU_PCI_VENDOR_ID; };
        GetVersion = [](const OrtEpFactory*) noexcept { return VNPU_VERSION_TEXT; };
        GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*, size_t,
                                 OrtEpDevice** offers, size_t limit, size_t* count) noexcept {
            return to_status([&] { *count = static_cast<Factory*>(self)->offer({offers, limit}); });
        };
        CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                      const OrtKeyValuePairs* const*, size_t count,
                      const OrtSessionOptions* options, const OrtLogger* session_logger,
                      OrtEp** provider) noexcept {
            return to_status([&] {
                const Device device =
                    static_cast<Factory*>(self)->choose({devices, count}, session_logger);
                *provider = std::make_unique<Provider>(device, *options, session_logger).release();
            });
        };
        ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
            delete static_cast<Provider*>(provider);
        };
        use_cpu_memory();

        // An application that registers the plugin must still start on a machine without an NPU.
        try {
            for (uint32_t index = 0; index < Device::count(); ++index) {
                hardware_.push_back(describe(Device::at(index)));
            }
        } catch (const Error& error) {
            log(logger, ORT_LOGGING_LEVEL_WARNING, error.what());
        }
    }

private:
    // Tensors enter and leave a partition in ONNX Runtime's own memory.
    void use_cpu_memory() {
        CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                             OrtAllocator** allocator) noexcept {
            return to_status([&] { *allocator = nullptr; });
        };
        ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
        CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
            return to_status([&] { *transfer = nullptr; });
        };
        IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
        CreateSyncStreamForDevice = [](OrtEpFactory*, const OrtMemoryDevice*,
                                       const OrtKeyValuePairs*,
                                       OrtSyncStreamImpl** stream) noexcept {
            return to_status([&] { *stream = nullptr; });
        };
    }

    size_t offer(std::span<OrtEpDevice*> offers) {
        const size_t count = std::min(offers.size(), hardware_.size());
        for (size_t index = 0; index < count; ++index) {
            Ort::KeyValuePairs identity;
            identity.Add("device_id", std::to_string(index).c_str());
            Ort::ThrowOnError(Ort::GetEpApi().CreateEpDevice(this, hardware_[index].get(), identity,
                                                             identity, &offers[index]));
        }
        return count;
    }

    Device choose(std::span<const OrtHardwareDevice* const> devices,
                  const OrtLogger* logger) const {
        if (devices.size() > 1) {
            log(logger, ORT_LOGGING_LEVEL_WARNING, "a session uses one NPU: the first it is given");
        }
        for (uint32_t index = 0; index < hardware_.size(); ++index) {
            if (!devices.empty() && hardware_[index].get() == devices.front()) {
                return Device::at(index);
            }
        }
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, "the device is not one of this provider's");
    }

    std::vector<Hardware> hardware_;  // in the runtime's order
};

}  // namespace
}  // namespace vnpu::ort

using namespace vnpu::ort;

extern "C" VNPU_API OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                 const OrtApiBase* base, const OrtLogger* logger,
                                                 OrtEpFactory** factories, size_t limit,
                                                 size_t* count) {
    const OrtApi* api = base->GetApi(api_version);
    if (!api) {
        return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                             "the vnpu provider needs ONNX Runtime 1.24 or later");
    }
    Ort::InitApi(api);
    return to_status([&] {
        *count = 0;
        if (limit > 0) {
            factories[0] = std::make_unique<Factory>(logger).release();
            *count = 1;
        }
    });
}

extern "C" VNPU_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
    delete static_cast<Factory*>(factory);
    return nullptr;
}
