// SPDX-License-Identifier: MIT
// Executes tensor instructions (vnpu/hw/tensor.h) with the host's SIMD units.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace vnpu::datapath {

enum class SimdPath : uint8_t { portable, avx2, avx512 };

SimdPath best_simd_path();

// The path called `name`, if there is one and this host can run it.
std::optional<SimdPath> find_simd_path(std::string_view name);

// The executing thread's address space. Its contents can change at any time.
class Memory {
public:
    virtual ~Memory() = default;

    // The longest host-contiguous start of [address, address + size), valid until the instruction
    // ends. Empty if the first byte is out of reach; the implementation remembers why. Host and
    // device addresses agree modulo 8.
    virtual std::span<std::byte> translate(uint64_t address, uint64_t size, bool write) = 0;
};

enum class Status : uint8_t {
    ok,
    memory_fault,  // translate() failed, and nothing was written: the instruction can be retried
    unknown_operation,
    bad_descriptor,  // detail: the offending field's offset
    unsupported,     // by this generation; detail: the field's offset
    too_much_work,   // detail: the work asked for
    bad_index,       // detail: the index
    zero_divisor,    // detail: the offset of the divisor's field
};

struct Result {
    Status status = Status::ok;
    uint64_t detail = 0;
    uint64_t work = 0;        // in the unit of work_limit()
    uint64_t operations = 0;  // arithmetic, with a multiply-add as two
    uint64_t bytes = 0;       // read and written
};

// The most work that one instruction may ask for: about a millisecond.
uint64_t work_limit();

// Holds staging buffers, which carry nothing from one instruction to the next. One host thread
// uses it at a time.
class Datapath {
public:
    Datapath(unsigned generation, SimdPath path);
    ~Datapath();

    Result execute(uint32_t operation, uint64_t descriptor_address, Memory& memory);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace vnpu::datapath
