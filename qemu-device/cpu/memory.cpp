// SPDX-License-Identifier: MIT
#include "cpu/memory.h"

namespace vnpu::cpu {
namespace {

constexpr unsigned widest_access = sizeof(uint64_t);

// Where the bytes of one access are on the host.
struct Bytes {
    std::array<std::byte*, widest_access> at;
    unsigned found = 0;
    bool single = false;  // aligned and in one window, so it must not tear
};

Bytes locate(WindowCache& windows, uint64_t address, unsigned size, uint8_t& slot) {
    Bytes bytes;
    bytes.at[0] = windows.find(address, 1, slot);
    if (bytes.at[0] == nullptr) {
        return bytes;
    }
    const bool contiguous = windows.find(address, size, slot) != nullptr;
    bytes.single = contiguous && address % size == 0;
    for (bytes.found = 1; bytes.found < size; ++bytes.found) {
        const unsigned i = bytes.found;
        bytes.at[i] = contiguous ? bytes.at[0] + i : windows.find(address + i, 1, slot);
        if (bytes.at[i] == nullptr) {
            break;
        }
    }
    return bytes;
}

uint64_t read(const Bytes& bytes) {
    switch (bytes.single ? bytes.found : 0) {
    case sizeof(uint16_t):
        return read_aligned<uint16_t>(bytes.at[0]);
    case sizeof(uint32_t):
        return read_aligned<uint32_t>(bytes.at[0]);
    case sizeof(uint64_t):
        return read_aligned<uint64_t>(bytes.at[0]);
    default:
        uint64_t value = 0;
        for (unsigned i = 0; i < bytes.found; ++i) {
            value |= uint64_t{read_aligned<uint8_t>(bytes.at[i])} << 8 * i;
        }
        return value;
    }
}

void write(const Bytes& bytes, uint64_t value) {
    switch (bytes.single ? bytes.found : 0) {
    case sizeof(uint16_t):
        return write_aligned<uint16_t>(bytes.at[0], value);
    case sizeof(uint32_t):
        return write_aligned<uint32_t>(bytes.at[0], value);
    case sizeof(uint64_t):
        return write_aligned<uint64_t>(bytes.at[0], value);
    default:
        for (unsigned i = 0; i < bytes.found; ++i) {
            write_aligned<uint8_t>(bytes.at[i], value >> 8 * i);
        }
    }
}

}  // namespace

std::byte* WindowCache::find(uint64_t address, unsigned size, uint8_t& slot) {
    if (!holds(slot, address) && !search(address, slot) && !add(address, slot)) {
        return nullptr;
    }
    const uint64_t offset = address - bases_[slot];
    return sizes_[slot] - offset >= size ? data_[slot] + offset : nullptr;
}

bool WindowCache::search(uint64_t address, uint8_t& slot) const {
    for (uint8_t i = 0; i < used_; ++i) {
        if (holds(i, address)) {
            slot = i;
            return true;
        }
    }
    return false;
}

bool WindowCache::add(uint64_t address, uint8_t& slot) {
    const Window window = bus_.map(address, access_);
    if (address - window.base >= window.size) {
        return false;
    }
    slot = next_;
    next_ = (next_ + 1) % capacity;
    if (used_ < capacity) {
        ++used_;
    }
    bases_[slot] = window.base;
    sizes_[slot] = window.size;
    quick_sizes_[slot] = window.size < widest_access ? 0 : window.size - (widest_access - 1);
    data_[slot] = window.data;
    return true;
}

void WindowCache::clear() {
    quick_sizes_.fill(0);
    used_ = 0;
    next_ = 0;
}

bool Memory::load(uint64_t address, unsigned size, uint8_t& slot, uint64_t& value) {
    const Bytes bytes = locate(readable, address, size, slot);
    if (bytes.found == size) {
        value = read(bytes);
        return true;
    }
    fault_address = address + bytes.found;
    return bytes.found == 0 && bus.load_register(address, size, value);
}

bool Memory::store(uint64_t address, unsigned size, uint8_t& slot, uint64_t value) {
    const Bytes bytes = locate(writable, address, size, slot);
    if (bytes.found == size) {
        write(bytes, value);
        return true;
    }
    fault_address = address + bytes.found;
    return bytes.found == 0 && bus.store_register(address, size, value);
}

void Memory::forget_windows() {
    readable.clear();
    writable.clear();
    executable.clear();
}

}  // namespace vnpu::cpu
