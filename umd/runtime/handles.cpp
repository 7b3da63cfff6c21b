// SPDX-License-Identifier: MIT
#include "runtime/handles.h"

#include <mutex>
#include <vector>

#include "runtime/error.h"

namespace vnpu::runtime::handles {
namespace {

constexpr uint64_t max_slots = uint64_t{1} << 22;

struct Slot {
    uint64_t handle = 0;  // 0 while free
    const char* kind = nullptr;
    const void* owner = nullptr;
    std::shared_ptr<void> object;
};

struct Table {
    std::mutex mutex;
    std::vector<Slot> slots;
    std::vector<uint32_t> free_slots;
    uint64_t serial = 0;

    Slot* find(const void* handle) {
        const auto value = reinterpret_cast<uint64_t>(handle);
        const uint64_t index = value % max_slots;
        return value && index < slots.size() && slots[index].handle == value ? &slots[index]
                                                                             : nullptr;
    }

    // The caller drops the result after unlocking, because destructors call the driver.
    std::shared_ptr<void> vacate(Slot& slot) {
        free_slots.push_back(static_cast<uint32_t>(slot.handle % max_slots));
        slot.handle = 0;
        return std::move(slot.object);
    }
};

// Never destroyed: at exit other threads may still call, and a forked child must touch nothing.
Table& table() {
    static auto* const instance = new Table;
    return *instance;
}

}  // namespace

void* detail::add(const char* kind, std::shared_ptr<void> object, const void* owner) {
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    if (all.free_slots.empty()) {
        if (all.slots.size() == max_slots) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED, "the process already has {} handles", max_slots);
        }
        all.slots.emplace_back();
        all.free_slots.push_back(static_cast<uint32_t>(all.slots.size() - 1));
    }
    const uint32_t index = all.free_slots.back();
    all.free_slots.pop_back();
    all.slots[index] = {++all.serial * max_slots + index, kind, owner, std::move(object)};
    return reinterpret_cast<void*>(all.slots[index].handle);
}

std::shared_ptr<void> detail::find(const char* kind, const void* handle, bool remove) {
    if (!handle) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the {} handle is null", kind);
    }
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    Slot* slot = all.find(handle);
    if (!slot) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the {} was destroyed, or never existed", kind);
    }
    if (slot->kind != kind) {
        fail(VNPU_ERROR_INVALID_HANDLE, "{} handle expected, {} handle given", kind, slot->kind);
    }
    return remove ? all.vacate(*slot) : slot->object;
}

std::vector<std::shared_ptr<void>> detail::all(const char* kind) {
    std::vector<std::shared_ptr<void>> objects;
    const std::lock_guard lock(table().mutex);
    for (const Slot& slot : table().slots) {
        if (slot.handle != 0 && slot.kind == kind) {
            objects.push_back(slot.object);
        }
    }
    return objects;
}

bool remove(const void* handle) {
    std::shared_ptr<void> removed;
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    if (Slot* slot = all.find(handle)) {
        removed = all.vacate(*slot);
    }
    return removed != nullptr;
}

void remove_owned_by(const void* owner) {
    std::vector<std::shared_ptr<void>> removed;
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    for (Slot& slot : all.slots) {
        if (slot.handle != 0 && slot.owner == owner) {
            removed.push_back(all.vacate(slot));
        }
    }
}

}  // namespace vnpu::runtime::handles
