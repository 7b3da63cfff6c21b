/* SPDX-License-Identifier: MIT */
/*
 * The device as its host sees it: PCI identity, BARs, interrupts and registers.
 *
 * Registers are 64 bits wide. A 32-bit read returns either half, and a 32-bit write to the low half
 * is zero-extended. Any other access reads zero or is ignored. A reset (FLR, or leaving D3hot)
 * stops the firmware and zeroes every writable register, and keeps VRAM.
 */
#ifndef VNPU_HW_REGISTERS_H
#define VNPU_HW_REGISTERS_H

#define VNPU_PCI_VENDOR_ID 0x1234
#define VNPU_PCI_DEVICE_ID 0x4e50
#define VNPU_PCI_CLASS     0x1200

#define VNPU_BAR_REGISTERS 0
#define VNPU_BAR_VRAM      2 /* 64-bit, prefetchable */
#define VNPU_BAR_MSIX      4

#define VNPU_REGISTERS_SIZE 0x200000

#define VNPU_MAX_TILES   32
#define VNPU_SPACE_COUNT 256
#define VNPU_QUEUE_COUNT 256

/* MSI-X vectors. They carry no state and need no acknowledgement, so a spurious one is harmless. */
enum vnpu_interrupt {
    VNPU_INTERRUPT_JOB = 0,     /* some queue's status page shows progress or a failure */
    VNPU_INTERRUPT_MAILBOX = 1, /* a reply is ready */
    VNPU_INTERRUPT_STATE = 2,   /* VNPU_REG_CORE_STATE changed to READY or HALTED */
    VNPU_INTERRUPT_COUNT
};

/* Identity: read-only. */
#define VNPU_REG_MAGIC           0x0000
#define VNPU_REG_VERSION         0x0008 /* of this register map */
#define VNPU_REG_GENERATION      0x0010
#define VNPU_REG_TILES           0x0018
#define VNPU_REG_VRAM_SIZE       0x0020
#define VNPU_REG_SCRATCHPAD_SIZE 0x0028
#define VNPU_REG_WORK_LIMIT      0x0030 /* of one tensor instruction */
#define VNPU_REG_SAVE_AREA_SIZE  0x0038 /* bytes that a queue needs to be preempted; whole pages */
#define VNPU_REG_TIME            0x0040 /* nanoseconds; goes on across a reset */

/*
 * Read-only: 1 while some core that had work when this last read 0 has not yet been run by the
 * machine that emulates the device. A time-out should count only the intervals that end in a 0.
 */
#define VNPU_REG_HELD_UP 0x0048

/* Read-only: as the CSRs of the same names. A device that predates them reads 0 here. */
#define VNPU_REG_FORMATS    0x0050
#define VNPU_REG_TENSOR_OPS 0x0058

#define VNPU_MAGIC 0x55504e56 /* "VNPU" */

/* A minor version only adds. */
#define VNPU_VERSION(major, minor)  ((major) << 16 | (minor))
#define VNPU_VERSION_MAJOR(version) ((version) >> 16 & 0xffff)
#define VNPU_VERSION_MINOR(version) (0xffff & (version))
#define VNPU_REGISTERS_VERSION      VNPU_VERSION(1, 1)

/*
 * The control core. Writing 1 to BOOT_START while it is OFF copies BOOT_SIZE bytes from
 * BOOT_ADDRESS in address space 0 to the start of its SRAM, and runs them with BOOT_ARGUMENT in a0.
 * Only a reset returns it to OFF.
 */
#define VNPU_REG_BOOT_ADDRESS  0x0100
#define VNPU_REG_BOOT_SIZE     0x0108
#define VNPU_REG_BOOT_ARGUMENT 0x0110
#define VNPU_REG_BOOT_START    0x0118
#define VNPU_REG_CORE_STATE    0x0120 /* read-only: vnpu_core_state */
#define VNPU_REG_HALT_CAUSE    0x0128 /* read-only, once HALTED: vnpu_fault_cause */
#define VNPU_REG_HALT_PC       0x0130
#define VNPU_REG_HALT_ADDRESS  0x0138

#define VNPU_FW_SPACE       0        /* the control core's address space */
#define VNPU_FW_MAX_PAYLOAD 0x100000 /* the largest BOOT_SIZE */

enum vnpu_core_state {
    VNPU_CORE_OFF = 0,
    VNPU_CORE_BOOTING = 1,
    VNPU_CORE_READY = 2,  /* the firmware takes requests */
    VNPU_CORE_HALTED = 3, /* it crashed; the engines may still be running */
};

/*
 * The MMU. Translations are cached; failures are not. After removing or restricting a mapping,
 * write the space's number to INVALIDATE: once INVALIDATE_BUSY reads 0, about a millisecond later
 * at most, nothing uses the old translation. Writing SPACE_ROOT invalidates likewise, and tells the
 * tiles that the space has a new owner. Neither involves the firmware.
 */
#define VNPU_REG_INVALIDATE        0x0200
#define VNPU_REG_INVALIDATE_BUSY   0x0208
#define VNPU_REG_SPACE_ROOT(space) (0x1000 + 8 * (space)) /* a table entry, or 0 */

/*
 * Writing a size to CLEAR_SIZE zeroes VRAM from CLEAR_OFFSET before the write completes. Writing it
 * to DISCARD_SIZE says that the range is unused: each whole 2 MiB page in it may lose its contents,
 * and the memory behind it goes back to the machine that emulates the device.
 */
#define VNPU_REG_CLEAR_OFFSET 0x0300
#define VNPU_REG_CLEAR_SIZE   0x0308
#define VNPU_REG_DISCARD_SIZE 0x0310
#define VNPU_CLEAR_MAX_SIZE   0x4000000 /* for both */

/* Sensors: read-only. */
#define VNPU_REG_TEMPERATURE   0x0400 /* thousandths of a degree Celsius */
#define VNPU_REG_POWER         0x0408 /* microwatts */
#define VNPU_REG_CLOCK         0x0410 /* hertz; below NOMINAL_CLOCK while throttled */
#define VNPU_REG_NOMINAL_CLOCK 0x0418

/* Totals since the last reset: read-only. */
#define VNPU_REG_COUNTER(counter) (0x0500 + 8 * (counter))

enum vnpu_counter {
    VNPU_COUNTER_TILE_BUSY_NS = 0, /* summed over tiles */
    VNPU_COUNTER_COPY_BUSY_NS = 1,
    VNPU_COUNTER_DISPATCHES = 2,
    VNPU_COUNTER_BLOCKS = 3,
    VNPU_COUNTER_TILE_INSTRUCTIONS = 4,
    VNPU_COUNTER_TENSOR_OPERATIONS = 5, /* a multiply-add is two */
    VNPU_COUNTER_TENSOR_BYTES = 6,
    VNPU_COUNTER_COPY_BYTES = 7,
    VNPU_COUNTER_PREEMPTIONS = 8,
    VNPU_COUNTER_FIRMWARE_INSTRUCTIONS = 9,
    VNPU_COUNTER_COUNT
};

/* Fault injection (injection.h): write the argument, then the kind. */
#define VNPU_REG_INJECT_ARGUMENT 0x0600
#define VNPU_REG_INJECT_KIND     0x0608

/*
 * The mailbox carries one request at a time (firmware.h). Write the request's words, then 1 to
 * MAILBOX_SEND. That clears MAILBOX_REPLIED, which reads 1 once the reply's words are complete.
 */
#define VNPU_REG_MAILBOX_SEND          0x0700
#define VNPU_REG_MAILBOX_REPLIED       0x0708
#define VNPU_REG_MAILBOX_REQUEST(word) (0x0800 + 8 * (word))
#define VNPU_REG_MAILBOX_REPLY(word)   (0x0900 + 8 * (word))
#define VNPU_MAILBOX_WORDS             16

/* Write-only: the low 32 bits of the number of the queue's newest job. */
#define VNPU_DOORBELL_STRIDE     0x1000
#define VNPU_REG_DOORBELL(queue) (0x100000 + VNPU_DOORBELL_STRIDE * (queue))

#endif
