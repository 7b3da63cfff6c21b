// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/graph/executable.h>
#include <vnpu/graph/host_tensor.hpp>
#include <vnpu/runtime/handle.hpp>

namespace vnpu {

class Executable : public Handle<Executable, vnpu_executable, vnpu_executable_destroy> {
public:
    Executable() = default;

    Executable(vnpu_model model, vnpu_context context, vnpu_executable_desc desc = {}) {
        desc.struct_size = sizeof desc;
        check(vnpu_model_compile(model, context, &desc, receive()));
    }

    void set_input(uint32_t index, const vnpu_tensor& tensor) const {
        check(vnpu_executable_set_input(get(), index, &tensor));
    }
    template <typename T>
    void set_input(uint32_t index, const T* data, const std::vector<int64_t>& shape) const {
        set_input(index, dense_tensor(data, shape));
    }

    void bind_input(uint32_t index, const vnpu_tensor& tensor) const {
        check(vnpu_executable_bind_input(get(), index, &tensor));
    }
    void reset_input(uint32_t index) const { check(vnpu_executable_reset_input(get(), index)); }

    void bind_output(uint32_t index, void* data, size_t size) const {
        check(vnpu_executable_bind_output(get(), index, data, size));
    }

    void clear() const { check(vnpu_executable_clear(get())); }

    void prepare() const { check(vnpu_executable_prepare(get())); }
    void run(vnpu_stream stream) const { check(vnpu_executable_run(get(), stream)); }

    void synchronize() const { synchronize_for(VNPU_WAIT_FOREVER); }
    bool synchronize_for(uint64_t timeout_ns) const {
        return check_ready(vnpu_executable_synchronize_for(get(), timeout_ns));
    }

    // On the device.
    vnpu_tensor output(uint32_t index) const {
        return detail::get<vnpu_tensor>(vnpu_executable_get_output, get(), index);
    }

    // These wait for the run.
    void read_output(uint32_t index, void* data, size_t size) const {
        check(vnpu_executable_read_output(get(), index, data, size));
    }
    HostTensor read_output(uint32_t index) const {
        const vnpu_tensor device = output(index);
        HostTensor host(device.type, {device.shape, device.shape + device.rank});
        read_output(index, host.data(), host.size_bytes());
        return host;
    }
    template <typename T>
    std::vector<T> read_output(uint32_t index) const {
        const HostTensor host = read_output(index);
        const std::span<T> elements = host.elements<T>();
        return {elements.begin(), elements.end()};
    }

    vnpu_executable_statistics statistics() const {
        return detail::get<vnpu_executable_statistics>(vnpu_executable_get_statistics, get());
    }

    std::string explain(vnpu_stream stream) const {
        return detail::get<const char*>(vnpu_executable_explain, get(), stream);
    }
};

}  // namespace vnpu
