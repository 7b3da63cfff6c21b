/* SPDX-License-Identifier: MIT */
/*
 * The device core, as a C library. It knows neither QEMU nor PCI: its host lends it memory, DMA,
 * interrupts, time and threads. It has no global state.
 *
 * All functions but vnpu_device_run_worker() are the *owner's*: the host calls them one at a time
 * (QEMU holds its big lock). Those marked "waits" return once the workers have left their current
 * slices, about a millisecond. No callback on a worker may take a lock that the owner holds then.
 */
#ifndef VNPU_DEVICE_H
#define VNPU_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define VNPU_DEVICE_MAX_WORKERS 64

struct vnpu_device;

struct vnpu_device_config {
    uint32_t generation; /* 1 or 2 */
    uint32_t tiles;      /* 1 to VNPU_MAX_TILES */
    uint32_t workers;    /* 1 to VNPU_DEVICE_MAX_WORKERS */
    const char* simd;    /* "avx512", "avx2", "portable", or NULL for the host's best */
    void* vram;          /* page-aligned; outlives the device */
    uint64_t vram_size;  /* whole pages */
};

enum vnpu_dma_result {
    VNPU_DMA_MAPPED,
    VNPU_DMA_REFUSED,  /* not RAM, denied by the IOMMU, or bus mastering is off */
    VNPU_DMA_DEFERRED, /* only the owner can tell: ask again from vnpu_device_service() */
};

/* Each has the two arguments named. */
enum vnpu_trace_event {
    VNPU_TRACE_CORE_STATE,   /* vnpu_core_state, pc */
    VNPU_TRACE_ENGINE_START, /* vnpu_engine, space */
    VNPU_TRACE_ENGINE_STOP,  /* vnpu_engine, vnpu_engine_state */
    VNPU_TRACE_FAULT,        /* vnpu_fault_cause, address */
    VNPU_TRACE_INJECT,       /* vnpu_injection, argument */
};

/* Every callback is required, and is called from any thread unless it says otherwise. */
struct vnpu_device_host {
    void* opaque;

    /* Nanoseconds; never goes back. */
    uint64_t (*now)(void* opaque);

    void (*interrupt)(void* opaque, unsigned vector);

    /*
     * Finds the host memory at a bus address. On success *size becomes the length that is
     * contiguous: at least one byte, and no more than it was. The core keeps the pointer until
     * vnpu_device_invalidate_dma() covers it or the device is reset.
     */
    enum vnpu_dma_result (*map_dma)(void* opaque, uint64_t address, uint64_t* size, bool write,
                                    bool is_owner, void** data);

    /* Asks the owner to call vnpu_device_service() soon. */
    void (*request_service)(void* opaque);

    /* Owner only. Zeroes a valid range of VRAM, and may give its pages back to the system. */
    void (*clear_vram)(void* opaque, uint64_t offset, uint64_t size);

    /* Owner only. Carries out an injection that belongs to the bus: an AER error or link loss. */
    void (*inject_bus_fault)(void* opaque, uint32_t kind);

    /* The guest or its firmware misused the device. `message` is one line, with no newline. */
    void (*guest_error)(void* opaque, const char* message);

    /* Owner only, and only while a debugger is attached. Sends all of the bytes to it. */
    void (*send_to_debugger)(void* opaque, const void* data, size_t size);

    void (*trace)(void* opaque, enum vnpu_trace_event event, uint64_t first, uint64_t second);

    /* Owner only. Whole 2 MiB pages of VRAM are unused, and may go back to the system. */
    void (*discard_vram)(void* opaque, uint64_t offset, uint64_t size);
};

/* Returns NULL, with the reason in `error`, if the configuration is invalid. Starts unpaused. */
struct vnpu_device* vnpu_device_create(const struct vnpu_device_config* config,
                                       const struct vnpu_device_host* host, char* error,
                                       size_t error_size);

/* The body of worker thread `index`, for each index below `workers`. Returns after a shutdown. */
void vnpu_device_run_worker(struct vnpu_device* device, unsigned index);

/*
 * For a host that runs no workers, to make the device repeatable: runs one slice as worker 0, if
 * one is ready. map_dma must then never defer.
 */
void vnpu_device_step(struct vnpu_device* device);

/* Tells the workers to return. Join them, then destroy the device. */
void vnpu_device_shut_down(struct vnpu_device* device);
void vnpu_device_destroy(struct vnpu_device* device);

/* Accesses to the register BAR, of any offset and size. */
uint64_t vnpu_device_read(struct vnpu_device* device, uint64_t offset, unsigned size);
void vnpu_device_write(struct vnpu_device* device, uint64_t offset, uint64_t value, unsigned size);

/* Waits. Keeps VRAM, whether the device is paused, and whether its link is up. */
void vnpu_device_reset(struct vnpu_device* device);

/* Waits. A paused device touches no memory and raises no interrupt, and goes on where it was. */
void vnpu_device_set_paused(struct vnpu_device* device, bool paused);

/* Waits. Without a link the device is paused, reads give all ones and writes are dropped. */
void vnpu_device_set_link(struct vnpu_device* device, bool up);

/* Forgets bus addresses first to last, inclusive. Waits if it had any. Does not call map_dma. */
void vnpu_device_invalidate_dma(struct vnpu_device* device, uint64_t first, uint64_t last);

/* Answers deferred map_dma calls, and tells a debugger of a stop. Waits in that case. */
void vnpu_device_service(struct vnpu_device* device);

/* Does what a write to VNPU_REG_INJECT_KIND does. False if the kind or its argument is invalid. */
bool vnpu_device_inject(struct vnpu_device* device, uint32_t kind, uint64_t argument);

/*
 * Waits. Connects or disconnects a debugger that speaks GDB's remote protocol. Connecting stops
 * every core, and disconnecting drops the breakpoints and lets them go on.
 */
void vnpu_device_set_debugger(struct vnpu_device* device, bool attached);

/* Waits. Takes the next bytes from the debugger, however they are divided. */
void vnpu_device_receive_from_debugger(struct vnpu_device* device, const void* data, size_t size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
