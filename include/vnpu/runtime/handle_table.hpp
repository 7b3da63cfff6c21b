// SPDX-License-Identifier: MIT
// For libraries on top of this one: the table behind a C API's handles.
//
//     inline constexpr HandleKind<vnpu_model, const Model> models("model");
//     *model = models.add(std::make_shared<Model>());
//
// A handle is a slot number and a serial number, never a pointer. Serial numbers are unique in the
// process, so a stale or made-up handle is refused, and so is one of another kind or library. A
// lookup returns a reference of its own, so another thread may destroy the handle meanwhile.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include <vnpu/runtime/error.hpp>

namespace vnpu {

// Each library has its own, for all its kinds. Objects are destroyed outside its lock.
class __attribute__((visibility("hidden"))) HandleTable {
public:
    // Identified by its address.
    struct Kind {
        const char* name;
    };

    // Never destroyed: at exit other threads may still call, and a forked child must touch nothing.
    static HandleTable& instance() {
        static auto* const table = new HandleTable;
        return *table;
    }

    void* add(const Kind& kind, std::shared_ptr<const void> object, const void* owner) {
        const std::lock_guard lock(mutex_);
        if (free_slots_.empty()) {
            if (slots_.size() == max_slots) {
                throw Error(VNPU_ERROR_LIMIT_EXCEEDED,
                            "the process already has " + std::to_string(max_slots) + " handles");
            }
            slots_.emplace_back();
            free_slots_.push_back(slots_.size() - 1);
        }
        const size_t index = free_slots_.back();
        free_slots_.pop_back();
        auto* const handle = reinterpret_cast<void*>(vnpu_next_handle_serial() * max_slots + index);
        slots_[index] = {handle, &kind, owner, std::move(object)};
        return handle;
    }

    std::shared_ptr<const void> get(const Kind& kind, const void* handle) {
        const std::lock_guard lock(mutex_);
        return slot_of(kind, handle).object;
    }

    std::shared_ptr<const void> take(const Kind& kind, const void* handle) {
        const std::lock_guard lock(mutex_);
        return vacate(slot_of(kind, handle));
    }

    std::vector<std::shared_ptr<const void>> all(const Kind& kind) {
        std::vector<std::shared_ptr<const void>> objects;
        const std::lock_guard lock(mutex_);
        for (const Slot& slot : slots_) {
            if (slot.handle && slot.kind == &kind) {
                objects.push_back(slot.object);
            }
        }
        return objects;
    }

    // False if the handle is already gone.
    bool remove(const void* handle) {
        std::shared_ptr<const void> removed;
        const std::lock_guard lock(mutex_);
        if (Slot* slot = find(handle)) {
            removed = vacate(*slot);
        }
        return removed != nullptr;
    }

    void remove_owned_by(const void* owner) {
        std::vector<std::shared_ptr<const void>> removed;
        const std::lock_guard lock(mutex_);
        for (Slot& slot : slots_) {
            if (slot.handle && slot.owner == owner) {
                removed.push_back(vacate(slot));
            }
        }
    }

private:
    static constexpr size_t max_slots = size_t{1} << 22;

    struct Slot {
        const void* handle = nullptr;  // null while free
        const Kind* kind = nullptr;
        const void* owner = nullptr;
        std::shared_ptr<const void> object;
    };

    static size_t index_of(const void* handle) {
        return reinterpret_cast<uintptr_t>(handle) % max_slots;
    }

    Slot* find(const void* handle) {
        const size_t index = index_of(handle);
        const bool found = handle && index < slots_.size() && slots_[index].handle == handle;
        return found ? &slots_[index] : nullptr;
    }

    Slot& slot_of(const Kind& kind, const void* handle) {
        Slot* const slot = find(handle);
        if (!slot || slot->kind != &kind) {
            refuse(kind.name, handle, slot);
        }
        return *slot;
    }

    [[noreturn, gnu::noinline]] static void refuse(const std::string& kind, const void* handle,
                                                   const Slot* slot) {
        if (slot) {
            throw Error(VNPU_ERROR_INVALID_HANDLE,
                        kind + " handle expected, " + slot->kind->name + " handle given");
        }
        throw Error(
            VNPU_ERROR_INVALID_HANDLE,
            "the " + kind + (handle ? " was destroyed, or never existed" : " handle is null"));
    }

    std::shared_ptr<const void> vacate(Slot& slot) {
        free_slots_.push_back(index_of(slot.handle));
        slot.handle = nullptr;
        return std::move(slot.object);
    }

    std::mutex mutex_;
    std::vector<Slot> slots_;
    std::vector<size_t> free_slots_;
};

// The handles of C type `Raw`. Define one constant for each kind.
template <typename Raw, typename Object>
class __attribute__((visibility("hidden"))) HandleKind {
public:
    constexpr explicit HandleKind(const char* name) : kind_{name} {}
    HandleKind(const HandleKind&) = delete;

    // The handle lasts until take(), or the table's remove() or remove_owned_by(owner).
    Raw add(std::shared_ptr<Object> object, const void* owner = nullptr) const {
        return static_cast<Raw>(HandleTable::instance().add(kind_, std::move(object), owner));
    }

    // This and take() throw VNPU_ERROR_INVALID_HANDLE.
    std::shared_ptr<Object> get(Raw handle) const {
        return typed(HandleTable::instance().get(kind_, handle));
    }

    std::shared_ptr<Object> take(Raw handle) const {
        return typed(HandleTable::instance().take(kind_, handle));
    }

    std::vector<std::shared_ptr<Object>> all() const {
        std::vector<std::shared_ptr<Object>> objects;
        for (std::shared_ptr<const void>& object : HandleTable::instance().all(kind_)) {
            objects.push_back(typed(std::move(object)));
        }
        return objects;
    }

private:
    static std::shared_ptr<Object> typed(std::shared_ptr<const void>&& object) {
        return std::const_pointer_cast<Object>(
            std::static_pointer_cast<const Object>(std::move(object)));
    }

    HandleTable::Kind kind_;
};

}  // namespace vnpu
