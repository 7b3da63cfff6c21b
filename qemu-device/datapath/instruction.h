// SPDX-License-Identifier: MIT
// One tensor instruction while it executes.
//
// Each routine goes through the same stages: it checks its copy of the descriptor, charges the
// work, constructs its operands (which translates them), and only then computes. So nothing is
// written before the last possible fault.
#pragma once

#include <array>

#include <vnpu/hw/tensor_work.h>

#include "datapath/datapath.h"
#include "datapath/formats.h"
#include "datapath/scratch.h"
#include "datapath/simd/kernels.h"

namespace vnpu::datapath {

// Thrown to abandon an instruction.
struct Fault {
    Status status;
    uint64_t detail;
};

class Instruction {
public:
    Instruction(unsigned generation, const Kernels& simd, Scratch& staging, Memory& memory)
        : kernels(simd), scratch(staging), memory_(memory), generation_(generation) {}

    // Reads the descriptor, once. Faults name their field by its place in this copy.
    template <typename Descriptor, uint64_t (*work)(const Descriptor*)>
    const Descriptor& fetch(uint64_t address) {
        work_ = [](const void* copy) { return work(static_cast<const Descriptor*>(copy)); };
        return *static_cast<const Descriptor*>(fetch(address, sizeof(Descriptor)));
    }

    template <typename Field>
    void require(bool condition, const Field& field) const {
        if (!condition) {
            reject(Status::bad_descriptor, &field);
        }
    }

    template <typename Field>
    void require_zero(const Field& field) const {
        require(field == 0, field);
    }

    void require_format(const uint32_t& format, FormatSet allowed) const {
        require(allowed.contains(format), format);
        require_generation(format);
    }

    void require_generation(const uint32_t& format) const;

    // Evaluates the instruction's work formula, so the fields that it reads must have been checked.
    // An instruction with no output is free, and its operands are checked but not translated.
    void charge(bool has_output, uint64_t operations);
    bool has_output() const { return has_output_; }

    // These fault, unless the instruction tolerates bad data. They come before the first write.
    void meet_bad_index(int64_t index) {
        meet_bad_data({Status::bad_index, static_cast<uint64_t>(index)}, index);
    }
    void meet_zero_divisor(const vnpu_tensor_view& divisor) {
        meet_bad_data({Status::zero_divisor, offset_of(&divisor)}, 0);
    }

    void tolerate_bad_data() { tolerates_bad_data_ = true; }
    bool tolerates_bad_data() const { return tolerates_bad_data_; }
    bool met_bad_data() const { return bad_data_.met != 0; }
    // For bad data that shows only after the first write, locate_report() comes before that write.
    void locate_report();
    void note_bad_data(int64_t value) { bad_data_ = {1, value}; }
    // Writes the vnpu_tensor_bad_data, if there is any to tell of.
    void report_bad_data() const;

    // Like Memory::translate(), but it limits how often.
    std::span<std::byte> translate(uint64_t address, uint64_t size, bool write);

    const Kernels& kernels;
    Scratch& scratch;
    Result result;

private:
    const void* fetch(uint64_t address, uint32_t size);
    [[noreturn]] void reject(Status status, const void* field) const;
    uint64_t offset_of(const void* field) const;
    void meet_bad_data(const Fault& fault, int64_t value);

    Memory& memory_;
    unsigned generation_;
    uint32_t translations_ = 0;
    const std::byte* descriptor_ = nullptr;
    uint64_t (*work_)(const void* descriptor) = nullptr;
    uint64_t descriptor_end_ = 0;  // in device memory
    bool has_output_ = false;
    bool tolerates_bad_data_ = false;
    vnpu_tensor_bad_data bad_data_{};
    std::array<std::byte*, 2> bad_data_fields_{};  // they may lie in different pages
};

// Each instruction's routine has its mnemonic as its name.
#define VNPU_ROUTINE(id, number, mnemonic, type, ...) \
    void mnemonic(Instruction& instruction, const struct type& descriptor);
VNPU_TENSOR_OPS(VNPU_ROUTINE)
#undef VNPU_ROUTINE

}  // namespace vnpu::datapath
