// SPDX-License-Identifier: MIT
#include "datapath/instruction.h"

#include <algorithm>
#include <cstring>

namespace vnpu::datapath {
namespace {

void read(Memory& memory, uint64_t address, std::byte* to, size_t size) {
    while (size > 0) {
        const std::span<std::byte> piece = memory.translate(address, size, false);
        if (piece.empty()) {
            throw Fault{Status::memory_fault, address};
        }
        const size_t length = std::min(piece.size(), size);
        std::memcpy(to, piece.data(), length);
        address += length;
        to += length;
        size -= length;
    }
}

}  // namespace

const void* Instruction::fetch(uint64_t address, uint32_t size) {
    std::byte* descriptor = scratch.allocate(size);
    descriptor_ = descriptor;
    // The size comes first, so that a shorter descriptor is not mistaken for a page fault.
    const auto& stated_size = *reinterpret_cast<const uint32_t*>(descriptor);
    constexpr size_t head_size = sizeof(stated_size);
    read(memory_, address, descriptor, head_size);
    require(stated_size == size && (!tolerates_bad_data_ || address % 8 == 0), stated_size);
    descriptor_end_ = address + size;
    read(memory_, address + head_size, descriptor + head_size, size - head_size);
    return descriptor;
}

std::span<std::byte> Instruction::translate(uint64_t address, uint64_t size, bool write) {
    if (++translations_ > VNPU_TENSOR_MAX_EXTENTS) {
        throw Fault{Status::too_much_work, result.work};
    }
    return memory_.translate(address, size, write);
}

void Instruction::reject(Status status, const void* field) const {
    throw Fault{status, offset_of(field)};
}

uint64_t Instruction::offset_of(const void* field) const {
    return static_cast<const std::byte*>(field) - descriptor_;
}

void Instruction::meet_bad_data(const Fault& fault, int64_t value) {
    if (!tolerates_bad_data_) {
        throw fault;
    }
    if (!met_bad_data()) {
        locate_report();
        note_bad_data(value);
    }
}

void Instruction::locate_report() {
    uint64_t address = descriptor_end_;
    for (std::byte*& field : bad_data_fields_) {
        const std::span<std::byte> piece = translate(address, sizeof(uint64_t), true);
        if (piece.size() < sizeof(uint64_t)) {
            if (!piece.empty()) {
                // The mapping ends inside the field. Let the memory record that as the cause.
                translate(address + piece.size(), 1, true);
            }
            throw Fault{Status::memory_fault, address + piece.size()};
        }
        field = piece.data();
        address += sizeof(uint64_t);
    }
}

void Instruction::report_bad_data() const {
    if (met_bad_data()) {
        std::memcpy(bad_data_fields_[0], &bad_data_.met, sizeof(bad_data_.met));
        std::memcpy(bad_data_fields_[1], &bad_data_.value, sizeof(bad_data_.value));
    }
}

void Instruction::require_generation(const uint32_t& format) const {
    if (vnpu_format_is_too_new(format, generation_)) {
        reject(Status::unsupported, &format);
    }
}

void Instruction::charge(bool has_output, uint64_t operations) {
    has_output_ = has_output;
    if (!has_output) {
        return;
    }
    const uint64_t work = work_(descriptor_);
    if (work > work_limit()) {
        throw Fault{Status::too_much_work, work};
    }
    result.work = work;
    result.operations = operations;
}

}  // namespace vnpu::datapath
