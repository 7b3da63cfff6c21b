// SPDX-License-Identifier: MIT
// Issuing tensor instructions. Their descriptors are in <vnpu/hw/tensor.h>.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>
#include <vnpu/hw/tensor.h>
#include <vnpu/kernel/thread.h>

namespace vnpu::kernel {

// Runs one tensor instruction to completion: `issue<VNPU_TENSOR_COPY>(copy)`.
template <vnpu_tensor_op operation, typename Descriptor>
[[gnu::always_inline]] inline void issue(const Descriptor& descriptor) {
    static_assert(!__is_pointer(Descriptor), "pass the descriptor, not its address");
    asm volatile(".insn r %0, 0, %1, x0, %2, x0"
                 :
                 : "i"(VNPU_OPCODE_TENSOR), "i"(operation), "r"(&descriptor)
                 : "memory");
}

template <typename Descriptor>
struct Attempt {
    Descriptor descriptor;
    vnpu_tensor_bad_data bad_data;
};

// Like issue(), but bad data does not fault. Returns false if there was some: see VNPU_TENSOR_TRY.
template <vnpu_tensor_op operation, typename Descriptor>
[[gnu::always_inline]] inline bool try_issue(Attempt<Descriptor>& attempt) {
    attempt.bad_data.met = 0;
    asm volatile(".insn r %0, 0, %1, x0, %2, x0"
                 :
                 : "i"(VNPU_OPCODE_TENSOR), "i"(operation | VNPU_TENSOR_TRY), "r"(&attempt)
                 : "memory");
    return attempt.bad_data.met == 0;
}

// A pointer, as a descriptor holds it.
inline uint64_t address_of(const volatile void* pointer) {
    return reinterpret_cast<uint64_t>(pointer);
}

// The most operations that one tensor instruction may ask for.
inline uint64_t work_limit() {
    return detail::constant_csr<VNPU_CSR_WORK_LIMIT>();
}

}  // namespace vnpu::kernel
