/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: the PCI Express shell around the device core.
 *
 * The core's workers never take the BQL, because reset, unplug and IOMMU
 * invalidation wait for them while holding it. What needs the BQL reaches the
 * main loop through a bottom half.
 */

#ifndef HW_VNPU_H
#define HW_VNPU_H

#include "qemu/queue.h"
#include "qemu/thread.h"

#include "vnpu-compat.h"
#include "vnpu/hw/registers.h"
#include "vnpu_device.h"

#define TYPE_VNPU "vnpu"
OBJECT_DECLARE_SIMPLE_TYPE(VnpuState, VNPU)

typedef struct VnpuWorker {
    VnpuState *vnpu;
    QemuThread thread;
} VnpuWorker;

typedef struct VnpuDma {
    MemoryListener bus_listener;
    MemoryListener system_listener;
    /* Changing the list takes the BQL and this lock; reading takes either. */
    QemuMutex lock;
    QLIST_HEAD(, VnpuWindow) windows;
} VnpuDma;

typedef struct VnpuGdb {
    CharFrontend chardev;
    QEMUBH *detach_bh;
    bool attached;
} VnpuGdb;

struct VnpuState {
    PCIDevice parent_obj;

    uint32_t generation;
    uint32_t tiles;
    uint32_t threads;
    uint64_t vram_size;
    char *simd;

    MemoryRegion registers;
    MemoryRegion vram_bar;
    MemoryRegion vram;
    /* Covers the VRAM while the link is down. */
    MemoryRegion no_link;

    struct vnpu_device *core;
    VnpuWorker workers[VNPU_DEVICE_MAX_WORKERS];
    VnpuDma dma;
    VnpuGdb gdb;
    QEMUBH *interrupt_bh;
    QEMUBH *service_bh;
    /* Raised by the core and not yet sent. Atomic. */
    unsigned interrupts[VNPU_INTERRUPT_COUNT];

    /* What the core has left to vnpu_inject_bus_fault(), or 0. */
    uint32_t bus_fault;
    bool link_up;
    VMChangeStateEntry *run_state_handler;
    Error *migration_blocker;
};

/* Names the device in traces and logs. */
static inline const char *vnpu_id(VnpuState *s)
{
    return s->parent_obj.qdev.id ?: TYPE_VNPU;
}

/* vnpu.c */
void vnpu_set_link(VnpuState *s, bool up);

/* vnpu-dma.c */
void vnpu_dma_init(VnpuState *s);
void vnpu_dma_exit(VnpuState *s);
enum vnpu_dma_result vnpu_dma_map(void *opaque, uint64_t address,
                                  uint64_t *size, bool write, bool is_owner,
                                  void **data);

/* vnpu-gdb.c */
void vnpu_gdb_init(VnpuState *s);
void vnpu_gdb_exit(VnpuState *s);
void vnpu_gdb_send(void *opaque, const void *data, size_t size);

/* vnpu-host.c */
bool vnpu_host_init(VnpuState *s, Error **errp);
void vnpu_host_exit(VnpuState *s);
void vnpu_host_drop_interrupts(VnpuState *s);

/* vnpu-inject.c */
void vnpu_inject_add_properties(ObjectClass *klass);
void vnpu_inject_bus_fault(VnpuState *s);

#endif
