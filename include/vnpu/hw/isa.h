/* SPDX-License-Identifier: MIT */
/*
 * What a tile adds to RV64IMAFD_Zfh_Zicsr: instructions, CSRs and local memory. The tensor
 * instructions' descriptors are in tensor.h.
 *
 * A thread starts at the dispatch's entry with every register zero, except:
 *   sp  the top of its own stack
 *   tp  VNPU_TILE_SHARED_BASE
 *   a0  VNPU_TILE_ARGUMENTS_BASE
 * It ends with VNPU_CONTROL_EXIT. ecall and wfi are illegal on a tile.
 */
#ifndef VNPU_HW_ISA_H
#define VNPU_HW_ISA_H

/* Both opcodes are R-type. funct7 selects the operation; funct3, rd and unused sources are 0. */
#define VNPU_OPCODE_CONTROL 0x0b /* custom-0: funct7 is a vnpu_control_op */
#define VNPU_OPCODE_TENSOR  0x2b /* custom-1: rs1 holds the address of a descriptor */

/*
 * X(ID, number, mnemonic).
 *   BARRIER  waits for every thread of the block, and faults if one has exited instead
 *   TRAP     raises VNPU_FAULT_TRAP, with rs1 as the fault's detail and rs2 as its address
 */
#define VNPU_CONTROL_OPS(X) \
    X(EXIT, 0, exit)        \
    X(BARRIER, 1, barrier)  \
    X(TRAP, 2, trap)

#define VNPU_CONTROL_ENUMERATOR(id, number, mnemonic) VNPU_CONTROL_##id = (number),
enum vnpu_control_op { VNPU_CONTROL_OPS(VNPU_CONTROL_ENUMERATOR) };
#undef VNPU_CONTROL_ENUMERATOR

/* Read-only CSRs. Those with an axis take 0, 1 or 2. */
#define VNPU_CSR_TIME               0xc01 /* nanoseconds; the control core has this one too */
#define VNPU_CSR_THREAD_INDEX(axis) (0xcc0 + (axis))
#define VNPU_CSR_BLOCK_SIZE(axis)   (0xcc4 + (axis))
#define VNPU_CSR_BLOCK_INDEX(axis)  (0xcc8 + (axis))
#define VNPU_CSR_GRID_SIZE(axis)    (0xccc + (axis))
#define VNPU_CSR_GRID_OFFSET(axis)  (0xcd0 + (axis)) /* as dispatched; added to nothing */
#define VNPU_CSR_TILE_INDEX         0xcd4
#define VNPU_CSR_GENERATION         0xcd5
#define VNPU_CSR_SHARED_SIZE        0xcd6
#define VNPU_CSR_WORK_LIMIT         0xcd7
#define VNPU_CSR_FORMATS            0xcd8 /* bit n: the device has the plain format n */
#define VNPU_CSR_TENSOR_OPS         0xcd9 /* bit n: it has tensor operation n */

/*
 * Local memory lies above the 48 bits that page tables cover. Shared memory and the stacks are
 * carved from the scratchpad. The gaps around them fault, which catches stack overflow.
 */
#define VNPU_TILE_SHARED_BASE    0x0001000000000000ull
#define VNPU_TILE_STACKS_BASE    0x0002000000000000ull
#define VNPU_TILE_ARGUMENTS_BASE 0x0003000000000000ull /* read-only */
#define VNPU_TILE_CONSTANTS_BASE 0x0004000000000000ull /* read-only: the queue's push constants */

#define VNPU_TILE_STACK_STRIDE 0x100000000ull
#define VNPU_TILE_STACK_TOP(thread) \
    (VNPU_TILE_STACKS_BASE + ((thread) + 1) * VNPU_TILE_STACK_STRIDE)

#define VNPU_TILE_MAX_THREADS     256
#define VNPU_TILE_MAX_ARGUMENTS   4096 /* bytes */
#define VNPU_TILE_CONSTANTS_SIZE  256  /* bytes */
#define VNPU_GEN1_SCRATCHPAD_SIZE 0x100000
#define VNPU_GEN2_SCRATCHPAD_SIZE 0x200000

#endif
