// SPDX-License-Identifier: MIT
// Issuing tensor instructions. Their descriptors are in <vnpu/hw/tensor.h>.
#pragma once

#include <stdint.h>

#include <vnpu/hw/isa.h>
#include <vnpu/hw/tensor.h>
#include <vnpu/kernel/thread.h>

namespace vnpu::kernel {

namespace detail {

template <vnpu_tensor_op operation>
struct Definition;

#define VNPU_DEFINITION(id, number, mnemonic, descriptor, ...) \
    template <>                                                \
    struct Definition<VNPU_TENSOR_##id> {                      \
        using Descriptor = struct descriptor;                  \
    };
VNPU_TENSOR_OPS(VNPU_DEFINITION)
#undef VNPU_DEFINITION

}  // namespace detail

template <vnpu_tensor_op operation>
using DescriptorOf = typename detail::Definition<operation>::Descriptor;

// Runs one tensor instruction to completion: `issue<VNPU_TENSOR_COPY>(copy)`, or with the
// descriptor's fields in braces.
template <vnpu_tensor_op operation, typename Descriptor = DescriptorOf<operation>>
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

inline bool has_instruction(vnpu_tensor_op operation) {
    return (detail::constant_csr<VNPU_CSR_TENSOR_OPS>() >> operation & 1) != 0;
}

// False for all but the plain formats.
inline bool has_format(vnpu_format format) {
    return format < VNPU_ELEMENT_TYPE_LIMIT &&
           (detail::constant_csr<VNPU_CSR_FORMATS>() >> format & 1) != 0;
}

}  // namespace vnpu::kernel
