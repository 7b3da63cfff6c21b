// SPDX-License-Identifier: MIT
// A core's view of the bus: cached windows, and the accesses that do not fit in one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "cpu/interpreter.h"

namespace vnpu::cpu {

static_assert(std::endian::native == std::endian::little, "memory is accessed in place");

// Other threads share the memory, so even plain accesses are atomic. Being relaxed, they compile
// to ordinary moves.
template <typename T>
T read_aligned(const std::byte* data) {
    return __atomic_load_n(reinterpret_cast<const T*>(data), __ATOMIC_RELAXED);
}

template <typename T>
void write_aligned(std::byte* data, T value) {
    __atomic_store_n(reinterpret_cast<T*>(data), value, __ATOMIC_RELAXED);
}

// The latest windows for one kind of access. It is fully associative, so no layout of buffers makes
// it thrash, and yet rarely searched: each instruction remembers the slot that served it.
class WindowCache {
public:
    WindowCache(Bus& bus, Access access) : bus_(bus), access_(access) {}

    // Sets `data` if `address` is aligned and `slot` holds it. May miss near a window's end.
    template <typename T>
    bool hit(uint8_t slot, uint64_t address, std::byte*& data) const {
        const uint64_t offset = address - bases_[slot];
        if (offset >= quick_sizes_[slot] || address % sizeof(T) != 0) [[unlikely]] {
            return false;
        }
        data = data_[slot] + offset;
        return true;
    }

    // The host address of `size` bytes, or null unless one window holds them all. Tries `slot`
    // first, and updates it.
    std::byte* find(uint64_t address, unsigned size, uint8_t& slot);

    void clear();

private:
    static constexpr uint8_t capacity = 16;

    bool holds(uint8_t slot, uint64_t address) const {
        return slot < used_ && address - bases_[slot] < sizes_[slot];
    }
    bool search(uint64_t address, uint8_t& slot) const;
    bool add(uint64_t address, uint8_t& slot);

    // Separate arrays let the host scale the slot number within its addressing mode.
    std::array<uint64_t, capacity> bases_{};
    std::array<uint64_t, capacity> quick_sizes_{};  // offsets below this have room for any access
    std::array<std::byte*, capacity> data_{};
    std::array<uint64_t, capacity> sizes_{};
    Bus& bus_;
    Access access_;
    uint8_t used_ = 0;
    uint8_t next_ = 0;
};

struct Memory {
    explicit Memory(Bus& core_bus)
        : readable(core_bus, Access::read),
          writable(core_bus, Access::write),
          executable(core_bus, Access::execute),
          bus(core_bus) {}

    // Any access of 1, 2, 4 or 8 bytes: misaligned, across windows, or to a register. When one
    // fails it has had no effect, and `fault_address` is the first byte refused.
    bool load(uint64_t address, unsigned size, uint8_t& slot, uint64_t& value);
    bool store(uint64_t address, unsigned size, uint8_t& slot, uint64_t value);

    void forget_windows();

    WindowCache readable;
    WindowCache writable;
    WindowCache executable;
    Bus& bus;
    uint64_t fault_address = 0;
};

}  // namespace vnpu::cpu
