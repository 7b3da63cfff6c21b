// SPDX-License-Identifier: MIT
// The table behind the API's handles. A handle is a slot number and a serial number, never a
// pointer, so a stale or made-up one is detected. A call holds a reference to each object that it
// looks up, so another thread may destroy the handle meanwhile.
//
// A class with handles declares `Handle`, the C type, and `handle_name`.
#pragma once

#include <memory>
#include <vector>

namespace vnpu::runtime::handles {

namespace detail {
void* add(const char* kind, std::shared_ptr<void> object, const void* owner);
std::shared_ptr<void> find(const char* kind, const void* handle, bool remove);
std::vector<std::shared_ptr<void>> all(const char* kind);
}  // namespace detail

// The handle lasts until take(), or remove_owned_by(owner).
template <typename T>
typename T::Handle add(std::shared_ptr<T> object, const void* owner) {
    return static_cast<typename T::Handle>(detail::add(T::handle_name, std::move(object), owner));
}

// This and take() throw VNPU_ERROR_INVALID_HANDLE.
template <typename T>
std::shared_ptr<T> get(typename T::Handle handle) {
    return std::static_pointer_cast<T>(detail::find(T::handle_name, handle, false));
}

template <typename T>
std::shared_ptr<T> take(typename T::Handle handle) {
    return std::static_pointer_cast<T>(detail::find(T::handle_name, handle, true));
}

template <typename T>
std::vector<std::shared_ptr<T>> all() {
    std::vector<std::shared_ptr<T>> objects;
    for (const std::shared_ptr<void>& object : detail::all(T::handle_name)) {
        objects.push_back(std::static_pointer_cast<T>(object));
    }
    return objects;
}

// False if the handle is already gone.
bool remove(const void* handle);

void remove_owned_by(const void* owner);

}  // namespace vnpu::runtime::handles
