// SPDX-License-Identifier: MIT
// Streams and events.
#pragma once

#include <concepts>
#include <initializer_list>

#include <vnpu/runtime/context.hpp>

namespace vnpu {
namespace detail {

// Calls a C function whose last parameters are a callback and its data.
template <typename Function, typename Add, typename... Arguments>
void add_callback(Function function, Add add, Arguments... arguments) {
    const auto call = [](vnpu_status status, void* data) noexcept {
        auto* stored = static_cast<Function*>(data);
        (*stored)(status);
        delete stored;
    };
    auto* stored = new Function(std::move(function));
    const vnpu_status status = add(arguments..., call, stored);
    if (status != VNPU_SUCCESS) {
        delete stored;
    }
    check(status);
}

}  // namespace detail

class Event : public Handle<Event, vnpu_event, vnpu_event_destroy> {
public:
    Event() = default;

    explicit Event(vnpu_context context, uint32_t flags = 0) {
        check(vnpu_event_create(context, flags, receive()));
    }

    // Wraps a sync_file. The caller keeps `fd`.
    static Event import_fd(vnpu_context context, int fd) {
        return adopt(detail::get<vnpu_event>(vnpu_event_import, context, fd));
    }

    void record(vnpu_stream stream) const { check(vnpu_event_record(get(), stream)); }

    bool done() const { return check_ready(vnpu_event_query(get())); }
    void synchronize() const { check(vnpu_event_synchronize(get())); }
    bool synchronize_for(uint64_t timeout_ns) const {
        return check_ready(vnpu_event_synchronize_for(get(), timeout_ns));
    }

    uint64_t timestamp_ns() const { return detail::get<uint64_t>(vnpu_event_get_timestamp, get()); }
    int64_t nanoseconds_since(vnpu_event start) const {
        return detail::get<int64_t>(vnpu_event_get_elapsed, start, get());
    }

    // The caller closes these descriptors.
    int poll_fd() const { return detail::get<int>(vnpu_event_get_poll_fd, get()); }
    int export_fd() const { return detail::get<int>(vnpu_event_export, get()); }
};

// vnpu_launch_config, but a grid that is left out is one block. `.grid = {0}` runs nothing.
struct LaunchConfig {
    uint32_t struct_size = 0;  // ignored
    vnpu_dim3 grid = {1, 1, 1};
    vnpu_dim3 block = {};
    vnpu_dim3 offset = {};
    uint32_t shared_size = 0;
    uint32_t stack_size = 0;
    const vnpu_dim3* indirect_grid = nullptr;  // then `grid` is not used
};

class Stream : public Handle<Stream, vnpu_stream, vnpu_stream_destroy> {
public:
    Stream() = default;

    explicit Stream(vnpu_context context,
                    vnpu_stream_priority priority = VNPU_STREAM_PRIORITY_NORMAL) {
        const vnpu_stream_desc desc{sizeof desc, priority};
        check(vnpu_stream_create(context, &desc, receive()));
    }

    static Stream get_default(vnpu_context context) {
        return borrow(detail::get<vnpu_stream>(vnpu_context_get_default_stream, context));
    }

    Context context() const {
        return Context::borrow(detail::get<vnpu_context>(vnpu_stream_get_context, get()));
    }

    bool is_recording() const { return detail::get<bool>(vnpu_stream_is_recording, get()); }

    // stream.launch(kernel, {.grid = {blocks}, .block = {64}}, x.data(), 2.0f);
    template <typename... Arguments>
    void launch(vnpu_kernel kernel, const LaunchConfig& config,
                const Arguments&... arguments) const {
        const vnpu_dim3 grid{config.grid.x, config.grid.y != 0 ? config.grid.y : 1, config.grid.z};
        launch(kernel,
               vnpu_launch_config{0, config.indirect_grid ? vnpu_dim3{} : grid, config.block,
                                  config.offset, config.shared_size, config.stack_size,
                                  config.indirect_grid},
               arguments...);
    }

    // The type is deduced so that a list in braces chooses the function above.
    template <std::same_as<vnpu_launch_config> Config, typename... Arguments>
    void launch(vnpu_kernel kernel, Config config, const Arguments&... arguments) const {
        static_assert((std::is_trivially_copyable_v<Arguments> && ...),
                      "arguments are copied as bytes; pass a Buffer's data()");
        config.struct_size = sizeof config;
        const std::initializer_list<vnpu_argument> list{{&arguments, sizeof(Arguments[1])}...};
        check(vnpu_launch(get(), kernel, &config, list.begin(), sizeof...(arguments)));
    }

    void copy(void* destination, const void* source, size_t size) const {
        check(vnpu_memory_copy_async(get(), destination, source, size));
    }

    void copy(vnpu_strided_copy region) const {
        region.struct_size = sizeof region;
        check(vnpu_memory_copy_strided_async(get(), &region));
    }

    template <typename T>
    void fill(T* destination, std::type_identity_t<T> value, size_t count) const {
        check(vnpu_memory_fill_async(get(), destination, &value, sizeof(T), count * sizeof(T)));
    }

    void write(void* destination, const void* data, size_t size) const {
        check(vnpu_memory_write_async(get(), destination, data, size));
    }

    void write_timestamp(uint64_t* destination) const {
        check(vnpu_stream_write_timestamp(get(), destination));
    }

    template <typename T>
    void set_constants(const T& value, size_t offset = 0) const {
        check(vnpu_stream_set_constants(get(), offset, &value, sizeof value));
    }

    void* alloc(size_t size) const {
        return detail::get<void*>(vnpu_memory_alloc_async, get(), size);
    }
    void free(void* pointer) const { check(vnpu_memory_free_async(get(), pointer)); }

    void submit(vnpu_command_list list) const { check(vnpu_command_list_submit(list, get())); }

    void wait(vnpu_event event) const { check(vnpu_stream_wait_event(get(), event)); }

    void wait(vnpu_semaphore semaphore, uint64_t value) const {
        check(vnpu_stream_wait_semaphore(get(), semaphore, value));
    }
    void signal(vnpu_semaphore semaphore, uint64_t value) const {
        check(vnpu_stream_signal_semaphore(get(), semaphore, value));
    }

    // `function` takes a vnpu_status and must not throw.
    template <typename Function>
    void add_callback(Function function) const {
        detail::add_callback(std::move(function), vnpu_stream_add_callback, get());
    }

    bool done() const { return check_ready(vnpu_stream_query(get())); }
    void synchronize() const { check(vnpu_stream_synchronize(get())); }
    bool synchronize_for(uint64_t timeout_ns) const {
        return check_ready(vnpu_stream_synchronize_for(get(), timeout_ns));
    }
};

inline void barrier(std::initializer_list<vnpu_stream> streams) {
    check(vnpu_stream_barrier(streams.begin(), static_cast<uint32_t>(streams.size())));
}

}  // namespace vnpu
