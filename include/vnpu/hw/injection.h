/* SPDX-License-Identifier: MIT */
/*
 * Failures that the device produces on command, through VNPU_REG_INJECT_KIND or QMP.
 *
 *   kind                 argument
 *   drop-interrupt       how many of the next interrupts; 0 disarms
 *   duplicate-interrupt  the same
 *   stall-firmware       milliseconds for which the control core stops; 0 is until a reset
 *   crash-firmware       none
 *   corrupt-reply        index << 32 | value: replaces that 32-bit word of the next reply
 *   stray-write          an address in the firmware's space; the control core stores ones there
 *   fail-dma             how many of the next accesses by jobs to system memory; 0 disarms
 *   overheat             degrees by which the surroundings, and at once the chip, are hotter than
 *                        normal; 0 ends it. This alone outlasts a reset.
 *   aer-*                none
 *   link-loss            none: reads return all ones, and DMA and interrupts stop
 */
#ifndef VNPU_HW_INJECTION_H
#define VNPU_HW_INJECTION_H

#define VNPU_FOR_EACH_INJECTION(X)                   \
    X(DROP_INTERRUPT, 1, "drop-interrupt")           \
    X(DUPLICATE_INTERRUPT, 2, "duplicate-interrupt") \
    X(STALL_FIRMWARE, 3, "stall-firmware")           \
    X(CRASH_FIRMWARE, 4, "crash-firmware")           \
    X(CORRUPT_REPLY, 5, "corrupt-reply")             \
    X(FAIL_DMA, 6, "fail-dma")                       \
    X(OVERHEAT, 7, "overheat")                       \
    X(AER_CORRECTABLE, 8, "aer-correctable")         \
    X(AER_NONFATAL, 9, "aer-nonfatal")               \
    X(AER_FATAL, 10, "aer-fatal")                    \
    X(LINK_LOSS, 11, "link-loss")                    \
    X(STRAY_WRITE, 12, "stray-write")

#define VNPU_INJECTION_ENUMERATOR(id, value, name) VNPU_INJECT_##id = (value),
enum vnpu_injection { VNPU_FOR_EACH_INJECTION(VNPU_INJECTION_ENUMERATOR) };
#undef VNPU_INJECTION_ENUMERATOR

#endif
