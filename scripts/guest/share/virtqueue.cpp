// SPDX-License-Identifier: MIT
#include "share/virtqueue.h"

// The rest of the header is not C++.
#define VIRTIO_RING_NO_LEGACY
#include <linux/virtio_ring.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

#include "share/errors.h"

namespace vnpu::share {
namespace {

void require_sound(bool holds) {
    if (!holds) {
        throw std::runtime_error("the guest has broken a queue of the shared files");
    }
}

// Both rings start with their flags and their index.
enum class RingField { flags, index, first_entry };

std::atomic_ref<uint16_t> ring_word(const GuestRam& ram, uint64_t ring, RingField field,
                                    size_t further = 0) {
    const uint64_t address = ring + (static_cast<size_t>(field) + further) * sizeof(uint16_t);
    require_sound(address % sizeof(uint16_t) == 0);
    char* word = ram.at_qemu_address(address, sizeof(uint16_t)).data();
    return std::atomic_ref(*reinterpret_cast<uint16_t*>(word));
}

vring_desc descriptor_in(std::span<const char> table, size_t index) {
    vring_desc descriptor{};
    require_sound(index < table.size() / sizeof descriptor);
    std::memcpy(&descriptor, &table[index * sizeof descriptor], sizeof descriptor);
    return descriptor;
}

}  // namespace

void GuestRam::add(const Region& region, int file) {
    const size_t size = region.file_offset + region.size;
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) {
        fail(errno);
    }
    regions_.emplace_back(region,
                          std::shared_ptr<char>(static_cast<char*>(start),
                                                [size](char* data) { munmap(data, size); }));
}

std::span<char> GuestRam::find(uint64_t Region::*start, uint64_t address, uint64_t size) const {
    for (const auto& [region, file] : regions_) {
        const uint64_t offset = address - region.*start;
        if (offset < region.size && size <= region.size - offset) {
            return {file.get() + region.file_offset + offset, size};
        }
    }
    throw std::runtime_error("the guest has pointed the shared files' queue outside its memory");
}

std::span<char> GuestRam::at_guest_address(uint64_t address, uint64_t size) const {
    return find(&Region::guest_address, address, size);
}

std::span<char> GuestRam::at_qemu_address(uint64_t address, uint64_t size) const {
    return find(&Region::qemu_address, address, size);
}

std::optional<Virtqueue::Chain> Virtqueue::pop(const GuestRam& ram) {
    if (size == 0 || ring_word(ram, available, RingField::index) == next) {
        return std::nullopt;
    }
    Chain chain{ring_word(ram, available, RingField::first_entry, next++ % size)};
    std::span<char> table = ram.at_qemu_address(descriptors, size * sizeof(vring_desc));
    vring_desc piece = descriptor_in(table, chain.head);
    if ((piece.flags & VRING_DESC_F_INDIRECT) != 0) {
        table = ram.at_guest_address(piece.addr, piece.len);
        piece = descriptor_in(table, 0);
    }
    for (size_t count = 1;; piece = descriptor_in(table, piece.next), ++count) {
        require_sound(count <= size);
        auto& pieces = (piece.flags & VRING_DESC_F_WRITE) != 0 ? chain.writable : chain.readable;
        pieces.push_back(ram.at_guest_address(piece.addr, piece.len));
        if ((piece.flags & VRING_DESC_F_NEXT) == 0) {
            return chain;
        }
    }
}

bool Virtqueue::push(const GuestRam& ram, uint16_t head, uint32_t written) const {
    const auto index = ring_word(ram, used, RingField::index);
    const uint16_t count = index;
    const vring_used_elem entry{head, written};
    const uint64_t place = used + offsetof(vring_used, ring) + count % size * sizeof entry;
    std::memcpy(ram.at_qemu_address(place, sizeof entry).data(), &entry, sizeof entry);
    index = count + 1;
    return (ring_word(ram, available, RingField::flags) & VRING_AVAIL_F_NO_INTERRUPT) == 0;
}

}  // namespace vnpu::share
