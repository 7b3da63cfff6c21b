/* SPDX-License-Identifier: MIT */
/* What compiled kernels tell the loader and the runtime. Valid on the host and on a tile. */
#pragma once

#include <vnpu/hw/types.h>

/* The ELF section that holds one vnpu_kernel_record for each kernel. */
#define VNPU_KERNEL_SECTION ".vnpu.kernels"

/* Dynamic shared memory starts after the static, at a multiple of this. */
#define VNPU_SHARED_ALIGNMENT 64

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

/*
 * With these details of a trap, the fault's address is that of a string in the image: any text from
 * fail(), or "file:line: condition" from an assertion. Smaller details are the kernel author's own.
 */
#define VNPU_TRAP_MESSAGE 0x80000001u
#define VNPU_TRAP_ASSERT  0x80000000u
