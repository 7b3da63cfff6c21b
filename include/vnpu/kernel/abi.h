/* SPDX-License-Identifier: MIT */
/* What compiled kernels tell the loader and the runtime. Valid on the host and on a tile. */
#pragma once

#include <vnpu/hw/types.h>
#include <vnpu/kernel/type_kind.h>

/* The ELF section that holds one vnpu_kernel_record for each kernel. */
#define VNPU_KERNEL_SECTION ".vnpu.kernels"

/* Dynamic shared memory starts after the static, at a multiple of this. */
#define VNPU_SHARED_ALIGNMENT 64
/* The section of the empty thread-local array that marks that start. */
#define VNPU_DYNAMIC_SHARED_SECTION ".tbss.0dynamic"

enum vnpu_argument_kind {
    VNPU_ARGUMENT_VALUE = 0,
    VNPU_ARGUMENT_POINTER = 1,
};

/* Arguments are laid out like the members of a C structure, without padding at the end. */
struct vnpu_argument_record {
    uint32_t offset;
    uint32_t size;
    uint32_t kind; /* vnpu_argument_kind; unknown kinds count as values */
    uint32_t reserved;
};
VNPU_ASSERT_SIZE(struct vnpu_argument_record, 16);

/* The pointers are device addresses, relocated like any others in the image. */
struct vnpu_kernel_record {
    uint32_t record_size; /* a multiple of 8; readers skip fields that they do not know */
    uint32_t argument_count;
    void (*entry)(const unsigned char* arguments);
    const char* name;
    const struct vnpu_argument_record* arguments;
};
VNPU_ASSERT_SIZE(struct vnpu_kernel_record, 32);

struct vnpu_argument_details {
    const char* name;
    const char* type_name;
    uint32_t type;          /* vnpu_type_kind */
    uint32_t address_space; /* vnpu_address_space */
};
VNPU_ASSERT_SIZE(struct vnpu_argument_details, 24);

/* The kernel needs all of the thread-local segment, as does one with the shorter record. */
#define VNPU_SHARED_SIZE_OF_MODULE 0xffffffffu

/* What linking makes of a kernel's record. */
struct vnpu_linked_kernel_record {
    struct vnpu_kernel_record kernel;
    uint32_t shared_size;                        /* static, a multiple of VNPU_SHARED_ALIGNMENT */
    uint32_t details_size;                       /* of each; readers skip what they do not know */
    const struct vnpu_argument_details* details; /* one for each argument, or null */
};
VNPU_ASSERT_SIZE(struct vnpu_linked_kernel_record, 48);

/* The ELF section with a record for each specialisation constant, in each source that has it. */
#define VNPU_SPECIALIZATION_SECTION ".vnpu.specializations"
/* A constant is the weak symbol with this before its name. */
#define VNPU_SPECIALIZATION_PREFIX    "vnpu_specialization_"
#define VNPU_SPECIALIZATION_MAX_SIZE  4096
#define VNPU_SPECIALIZATION_ALIGNMENT 64

struct vnpu_specialization_record {
    uint32_t record_size; /* as in a kernel's record */
    uint32_t size;
    const char* name;
};
VNPU_ASSERT_SIZE(struct vnpu_specialization_record, 16);

struct vnpu_typed_specialization_record {
    struct vnpu_specialization_record constant;
    const char* type_name;
    uint32_t type; /* vnpu_type_kind */
    uint32_t reserved;
};
VNPU_ASSERT_SIZE(struct vnpu_typed_specialization_record, 32);

/*
 * With these details of a trap, the fault's address is that of a string in the image: any text from
 * fail(), or "file:line: condition" from an assertion. Smaller details are the kernel author's own.
 */
#define VNPU_TRAP_MESSAGE 0x80000001u
#define VNPU_TRAP_ASSERT  0x80000000u
