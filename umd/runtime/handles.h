// SPDX-License-Identifier: MIT
// The runtime's handles, by class. A class with handles declares `Handle`, the C type, and
// `handle_name`.
#pragma once

#include <vnpu/runtime/handle_table.hpp>

namespace vnpu::runtime::handles {

template <typename T>
inline constexpr HandleKind<typename T::Handle, T> of{T::handle_name};

template <typename T>
typename T::Handle add(std::shared_ptr<T> object, const void* owner) {
    return of<T>.add(std::move(object), owner);
}

template <typename T>
std::shared_ptr<T> get(typename T::Handle handle) {
    return of<T>.get(handle);
}

template <typename T>
std::shared_ptr<T> take(typename T::Handle handle) {
    return of<T>.take(handle);
}

// False if the handle is already gone.
inline bool remove(const void* handle) {
    return HandleTable::instance().remove(handle);
}

}  // namespace vnpu::runtime::handles
