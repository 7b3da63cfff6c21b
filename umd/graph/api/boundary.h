// SPDX-License-Identifier: MIT
// What the C entry points share: handles, null checks and sized structures.
#pragma once

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "graph/model.h"
#include "graph/support/error.h"

namespace vnpu::graph {

// A number that no handle of this library has had, and that is no handle of the runtime's.
uintptr_t next_handle();

template <typename Raw, typename Object>
class Registry {
public:
    explicit Registry(const char* kind) : kind_(kind) {}

    Raw add(std::shared_ptr<Object> object) {
        const auto handle = reinterpret_cast<Raw>(next_handle());
        const std::lock_guard lock(mutex_);
        objects_.emplace(handle, std::move(object));
        return handle;
    }

    std::shared_ptr<Object> find(Raw handle) {
        const std::lock_guard lock(mutex_);
        return entry(handle)->second;
    }

    // Returns the object, so that it is destroyed outside the lock.
    std::shared_ptr<Object> remove(Raw handle) {
        const std::lock_guard lock(mutex_);
        return std::move(objects_.extract(entry(handle)).mapped());
    }

private:
    auto entry(Raw handle) {
        const auto found = objects_.find(handle);
        if (found == objects_.end()) {
            fail(VNPU_ERROR_INVALID_HANDLE, "the handle is null, destroyed or not {}", kind_);
        }
        return found;
    }

    const char* kind_;
    std::mutex mutex_;
    std::unordered_map<Raw, std::shared_ptr<Object>> objects_;
};

// An object that threads take turns with.
template <typename Object>
struct Locked {
    template <typename... Arguments>
    explicit Locked(Arguments&&... arguments) : object(std::forward<Arguments>(arguments)...) {}

    std::mutex mutex;
    Object object;
};

template <typename Raw, typename Object, typename Body>
vnpu_status with_locked(Registry<Raw, Locked<Object>>& registry, Raw handle, Body body) {
    return guard([&] {
        const auto locked = registry.find(handle);
        const std::lock_guard lock(locked->mutex);
        body(locked->object);
    });
}

Registry<vnpu_model, const Model>& models();

template <typename T>
T* required(T* pointer, const char* name) {
    if (!pointer) {
        invalid("{} is null", name);
    }
    return pointer;
}

// A size that is no multiple of the alignment could end inside a pointer.
template <typename T>
void check_struct_size(uint32_t size) {
    if (size < 2 * sizeof(uint32_t) || size > 4096 || size % alignof(T) != 0) {
        invalid("struct_size is {}; set it to the structure's size", size);
    }
}

// An older caller's structure is extended with zeros. A newer one's extra fields must be zero.
template <typename T>
T read_sized(const T* given) {
    T result{};
    if (!given) {
        return result;
    }
    check_struct_size<T>(given->struct_size);
    const auto* bytes = reinterpret_cast<const char*>(given);
    std::memcpy(&result, given, std::min<size_t>(given->struct_size, sizeof result));
    for (size_t offset = sizeof result; offset < given->struct_size; ++offset) {
        if (bytes[offset] != 0) {
            unsupported("the structure sets fields that this version of the library lacks");
        }
    }
    return result;
}

template <typename T>
void write_sized(T* destination, T value) {
    const uint32_t size = required(destination, "the structure")->struct_size;
    check_struct_size<T>(size);
    value.struct_size = size;
    std::memset(destination, 0, size);
    std::memcpy(destination, &value, std::min<size_t>(size, sizeof value));
}

ModelOptions read_options(const vnpu_model_options* given);

}  // namespace vnpu::graph
