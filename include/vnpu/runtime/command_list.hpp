// SPDX-License-Identifier: MIT
#pragma once

#include <vnpu/runtime/stream.hpp>

namespace vnpu {

class CommandList : public Handle<CommandList, vnpu_command_list, vnpu_command_list_destroy> {
public:
    CommandList() = default;

    explicit CommandList(vnpu_context context) {
        check(vnpu_command_list_create(context, receive()));
    }

    // The recording stream is valid until end().
    Stream begin() const {
        return Stream::borrow(detail::get<vnpu_stream>(vnpu_command_list_begin, get()));
    }

    Stream begin_replace(uint32_t first, uint32_t count) const {
        return Stream::borrow(
            detail::get<vnpu_stream>(vnpu_command_list_begin_replace, get(), first, count));
    }

    void end() const { check(vnpu_command_list_end(get())); }

    uint32_t position() const {
        return detail::get<uint32_t>(vnpu_command_list_get_position, get());
    }

    template <typename T>
    void update_argument(uint32_t command, uint32_t argument, const T& value,
                         size_t offset = 0) const {
        static_assert(std::is_trivially_copyable_v<T>);
        check(vnpu_command_list_update_argument(get(), command, argument, offset, &value,
                                                sizeof(T[1])));
    }

    void update_grid(uint32_t command, vnpu_dim3 grid) const {
        check(vnpu_command_list_update_grid(get(), command, grid));
    }
};

}  // namespace vnpu
