// SPDX-License-Identifier: MIT
#include "runtime/device.h"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "runtime/context.h"
#include "runtime/handles.h"

namespace vnpu::runtime {
namespace {

std::atomic<bool> forked = false;

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

const std::string& find_named(const std::vector<std::string>& present, std::string_view name) {
    size_t index = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
    if (error == std::errc{} && end == name.data() + name.size() && index < present.size()) {
        return present[index];
    }
    const auto match = std::find(present.begin(), present.end(), name);
    if (match != present.end()) {
        return *match;
    }

    std::string choices;
    for (size_t i = 0; i < present.size(); ++i) {
        choices += fmt::format("{}{} ({})", i ? ", " : "", i, present[i]);
    }
    fail(VNPU_ERROR_NO_DEVICE, "VNPU_VISIBLE_DEVICES names \"{}\", but the devices are {}", name,
         choices);
}

std::vector<std::string> select_visible(const std::vector<std::string>& present,
                                        std::string_view list) {
    if (trimmed(list).empty()) {
        fail(VNPU_ERROR_NO_DEVICE, "VNPU_VISIBLE_DEVICES is empty; unset it to see the devices");
    }
    std::vector<std::string> visible;
    while (!list.empty()) {
        const std::string_view name = list.substr(0, list.find(','));
        const std::string& address = find_named(present, trimmed(name));
        if (std::find(visible.begin(), visible.end(), address) == visible.end()) {
            visible.push_back(address);
        }
        list.remove_prefix(std::min(list.size(), name.size() + 1));
    }
    return visible;
}

std::vector<std::shared_ptr<Device>> open_visible() {
    const std::unique_ptr<hal::Backend> backend = hal::create_backend();
    std::vector<std::string> addresses = backend->enumerate();
    const char* list = std::getenv("VNPU_VISIBLE_DEVICES");
    if (list) {
        addresses = select_visible(addresses, list);
    }

    // A container may be given some of the machine's devices; one that was named must work.
    std::vector<std::shared_ptr<Device>> devices;
    for (const std::string& address : addresses) {
        try {
            devices.push_back(std::make_shared<Device>(backend->open(address)));
        } catch (const hal::Error&) {
            if (list || (devices.empty() && address == addresses.back())) {
                throw;
            }
        }
    }
    return devices;
}

}  // namespace

const std::vector<std::shared_ptr<Device>>& Device::all() {
    static const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
    if (fork_handler != 0) {
        throw std::bad_alloc();
    }

    static std::mutex mutex;
    static auto* const devices = new std::vector<std::shared_ptr<Device>>;
    const std::lock_guard lock(mutex);
    if (devices->empty()) {
        *devices = open_visible();
        for (const std::shared_ptr<Device>& device : *devices) {
            device->handle_ = handles::add(device, nullptr);
        }
    }
    return *devices;
}

Device::Device(std::unique_ptr<hal::Device> hal) : hal_(std::move(hal)) {
    if (info().generation >= 2) {
        extensions_ = {VNPU_EXTENSION_BF16, VNPU_EXTENSION_INT4_BLOCKS};
    }
    if (info().has_dma_buf) {
        extensions_.push_back(VNPU_EXTENSION_MEMORY_SHARING);
    }
    if (info().has_fences) {
        extensions_.push_back(VNPU_EXTENSION_EVENT_SHARING);
    }
    if (info().has_power) {
        extensions_.push_back(VNPU_EXTENSION_POWER);
    }
}

vnpu_context Device::default_context() {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Context> context = default_context_.lock();
    if (!context || !context->usable()) {
        context = Context::create(*this, {});
        default_context_ = context;
    }
    return context->handle();
}

void refuse_forked_child() {
    if (forked.load(std::memory_order_relaxed)) {
        fail(VNPU_ERROR_INVALID_STATE,
             "this process was forked after its parent began to use vnpu; fork before the first "
             "call, or exec a program");
    }
}

}  // namespace vnpu::runtime
