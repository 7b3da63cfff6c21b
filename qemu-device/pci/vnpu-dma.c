/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: from bus addresses to host memory.
 *
 * The core works on guest RAM in place and keeps the pointers, so it must hear
 * of everything that takes a translation away: a change to the memory map,
 * Bus Master Enable (which empties the map), and IOMMU invalidation.
 *
 * pci_dma_map() does not fit: it holds no promise that long, and may return a
 * bounce buffer. Workers look RAM up in a private copy of the map instead.
 * They leave an IOMMU to the main loop, since reporting a fault needs the BQL.
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/lockable.h"
#include "qemu/rcu.h"

#include "trace.h"
#include "vnpu.h"

/* A range of bus addresses that leads to RAM or to an IOMMU. */
typedef struct VnpuWindow {
    VnpuState *vnpu;
    uint64_t first;
    uint64_t last;

    /* RAM */
    uint8_t *host;
    bool read_only;

    /* IOMMU */
    MemoryRegion *iommu;
    IOMMUNotifier notifier;

    QLIST_ENTRY(VnpuWindow) link;
} VnpuWindow;

static bool vnpu_dma_is_plain_ram(MemoryRegion *mr)
{
    return memory_region_is_ram(mr) && !memory_region_is_ram_device(mr);
}

static VnpuWindow *vnpu_dma_find(VnpuState *s, uint64_t address)
{
    VnpuWindow *window;

    QLIST_FOREACH(window, &s->dma.windows, link) {
        if (window->first <= address && address <= window->last) {
            return window;
        }
    }
    return NULL;
}

static enum vnpu_dma_result vnpu_dma_look_up(VnpuState *s, uint64_t address,
                                             uint64_t *size, bool write,
                                             void **data)
{
    VnpuWindow *window;

    QEMU_LOCK_GUARD(&s->dma.lock);
    window = vnpu_dma_find(s, address);
    if (!window || (write && window->read_only)) {
        return VNPU_DMA_REFUSED;
    }
    if (window->iommu) {
        return VNPU_DMA_DEFERRED;
    }
    *size = MIN(*size, window->last - address + 1);
    *data = window->host + (address - window->first);
    return VNPU_DMA_MAPPED;
}

static enum vnpu_dma_result vnpu_dma_translate(VnpuState *s, uint64_t address,
                                               uint64_t *size, bool write,
                                               void **data)
{
    AddressSpace *as = pci_get_address_space(&s->parent_obj);
    hwaddr offset, length = *size;
    MemoryRegion *mr;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(as, address, &offset, &length, write,
                                 MEMTXATTRS_UNSPECIFIED);
    if (!vnpu_dma_is_plain_ram(mr) || (write && mr->readonly)) {
        return VNPU_DMA_REFUSED;
    }
    *size = length;
    *data = (uint8_t *)memory_region_get_ram_ptr(mr) + offset;
    return VNPU_DMA_MAPPED;
}

enum vnpu_dma_result vnpu_dma_map(void *opaque, uint64_t address,
                                  uint64_t *size, bool write, bool is_owner,
                                  void **data)
{
    VnpuState *s = opaque;
    enum vnpu_dma_result result;

    result = vnpu_dma_look_up(s, address, size, write, data);
    if (result == VNPU_DMA_DEFERRED && is_owner) {
        result = vnpu_dma_translate(s, address, size, write, data);
    }
    trace_vnpu_dma_map(vnpu_id(s), address, *size, write, result);
    return result;
}

static void vnpu_dma_invalidate(VnpuState *s, uint64_t first, uint64_t last)
{
    trace_vnpu_dma_invalidate(vnpu_id(s), first, last);
    vnpu_device_invalidate_dma(s->core, first, last);
}

static void vnpu_dma_iommu_unmap(IOMMUNotifier *notifier, IOMMUTLBEntry *entry)
{
    VnpuWindow *window = container_of(notifier, VnpuWindow, notifier);
    uint64_t first = MAX(entry->iova, notifier->start);
    uint64_t last = MIN(entry->iova + entry->addr_mask, notifier->end);

    vnpu_dma_invalidate(window->vnpu, window->first + (first - notifier->start),
                        window->first + (last - notifier->start));
}

static void vnpu_dma_bus_add(MemoryListener *listener,
                             MemoryRegionSection *section)
{
    VnpuState *s = container_of(listener, VnpuState, dma.bus_listener);
    uint64_t span = int128_get64(int128_sub(section->size, int128_one()));
    hwaddr offset = section->offset_within_region;
    MemoryRegion *mr = section->mr;
    VnpuWindow *window;

    if (!memory_region_is_iommu(mr) && !vnpu_dma_is_plain_ram(mr)) {
        return;
    }

    window = g_new0(VnpuWindow, 1);
    window->vnpu = s;
    window->first = section->offset_within_address_space;
    window->last = window->first + span;

    if (memory_region_is_iommu(mr)) {
        int index = memory_region_iommu_attrs_to_index(IOMMU_MEMORY_REGION(mr),
                                                       MEMTXATTRS_UNSPECIFIED);
        Error *err = NULL;

        window->iommu = mr;
        iommu_notifier_init(&window->notifier, vnpu_dma_iommu_unmap,
                            IOMMU_NOTIFIER_UNMAP, offset, offset + span, index);
        if (memory_region_register_iommu_notifier(mr, &window->notifier,
                                                  &err)) {
            error_reportf_err(err, "%s: no DMA through this IOMMU: ",
                              vnpu_id(s));
            g_free(window);
            return;
        }
    } else {
        window->host = (uint8_t *)memory_region_get_ram_ptr(mr) + offset;
        window->read_only = section->readonly;
    }

    WITH_QEMU_LOCK_GUARD(&s->dma.lock) {
        QLIST_INSERT_HEAD(&s->dma.windows, window, link);
    }
}

/* The old map holds a reference to the section's memory until this returns. */
static void vnpu_dma_bus_del(MemoryListener *listener,
                             MemoryRegionSection *section)
{
    VnpuState *s = container_of(listener, VnpuState, dma.bus_listener);
    VnpuWindow *window = vnpu_dma_find(s, section->offset_within_address_space);

    if (!window) {
        return;
    }
    WITH_QEMU_LOCK_GUARD(&s->dma.lock) {
        QLIST_REMOVE(window, link);
    }
    if (window->iommu) {
        memory_region_unregister_iommu_notifier(window->iommu,
                                                &window->notifier);
    }
    vnpu_dma_invalidate(s, window->first, window->last);
    g_free(window);
}

/* An IOMMU does not tell when the RAM behind a translation is unplugged. */
static void vnpu_dma_system_del(MemoryListener *listener,
                                MemoryRegionSection *section)
{
    VnpuState *s = container_of(listener, VnpuState, dma.system_listener);
    VnpuWindow *window;

    if (!vnpu_dma_is_plain_ram(section->mr)) {
        return;
    }
    QLIST_FOREACH(window, &s->dma.windows, link) {
        if (window->iommu) {
            vnpu_dma_invalidate(s, window->first, window->last);
        }
    }
}

void vnpu_dma_init(VnpuState *s)
{
    qemu_mutex_init(&s->dma.lock);
    QLIST_INIT(&s->dma.windows);

    s->dma.bus_listener = (MemoryListener) {
        .name = "vnpu-bus",
        .region_add = vnpu_dma_bus_add,
        .region_del = vnpu_dma_bus_del,
    };
    memory_listener_register(&s->dma.bus_listener,
                             pci_get_address_space(&s->parent_obj));

    s->dma.system_listener = (MemoryListener) {
        .name = "vnpu-system",
        .region_del = vnpu_dma_system_del,
    };
    memory_listener_register(&s->dma.system_listener, &address_space_memory);
}

void vnpu_dma_exit(VnpuState *s)
{
    /* Unregistering deletes every section, which frees the windows. */
    memory_listener_unregister(&s->dma.bus_listener);
    memory_listener_unregister(&s->dma.system_listener);
    qemu_mutex_destroy(&s->dma.lock);
}
