/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: the threads, time and interrupts that QEMU lends
 * to the device core.
 */

#include "qemu/osdep.h"
#include <sched.h>

#include "hw/pci/msix.h"
#include "qapi/error.h"
#include "qemu/log.h"
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "qemu/timer.h"
#include "qemu/units.h"

#include "trace.h"
#include "vnpu.h"

#define VNPU_DEFAULT_THREADS_MAX 16
#define VNPU_HUGE_PAGE           (2 * MiB)

static uint64_t vnpu_host_now(void *opaque)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static void vnpu_host_interrupt(void *opaque, unsigned vector)
{
    VnpuState *s = opaque;

    assert(vector < VNPU_INTERRUPT_COUNT);
    qatomic_inc(&s->interrupts[vector]);
    qemu_bh_schedule(s->interrupt_bh);
}

static void vnpu_host_send_interrupts(void *opaque)
{
    VnpuState *s = opaque;

    for (unsigned vector = 0; vector < VNPU_INTERRUPT_COUNT; vector++) {
        unsigned count = qatomic_xchg(&s->interrupts[vector], 0);

        while (count-- && msix_enabled(&s->parent_obj)) {
            trace_vnpu_interrupt(vnpu_id(s), vector);
            msix_notify(&s->parent_obj, vector);
        }
    }
}

void vnpu_host_drop_interrupts(VnpuState *s)
{
    for (unsigned vector = 0; vector < VNPU_INTERRUPT_COUNT; vector++) {
        qatomic_set(&s->interrupts[vector], 0);
    }
}

static void vnpu_host_request_service(void *opaque)
{
    VnpuState *s = opaque;

    qemu_bh_schedule(s->service_bh);
}

static void vnpu_host_service(void *opaque)
{
    VnpuState *s = opaque;

    vnpu_device_service(s->core);
}

/* Not while something, such as VFIO, has the pages pinned. */
static bool vnpu_host_try_discard(VnpuState *s, uint64_t offset, uint64_t size)
{
    return !ram_block_discard_is_disabled() &&
           !ram_block_discard_range(s->vram.ram_block, offset, size);
}

static void vnpu_host_discard_vram(void *opaque, uint64_t offset, uint64_t size)
{
    vnpu_host_try_discard(opaque, offset, size);
}

/* Gives back whole huge pages only: a split one slows down its next user. */
static void vnpu_host_clear_vram(void *opaque, uint64_t offset, uint64_t size)
{
    VnpuState *s = opaque;
    uint8_t *vram = memory_region_get_ram_ptr(&s->vram);
    uint64_t start = ROUND_UP(offset, VNPU_HUGE_PAGE);
    uint64_t end = ROUND_DOWN(offset + size, VNPU_HUGE_PAGE);

    if (start < end && vnpu_host_try_discard(s, start, end - start)) {
        memset(vram + offset, 0, start - offset);
        memset(vram + end, 0, offset + size - end);
    } else {
        memset(vram + offset, 0, size);
    }
}

/* Link loss calls into the core, so it has to wait until the core returns. */
static void vnpu_host_note_bus_fault(void *opaque, uint32_t kind)
{
    VnpuState *s = opaque;

    s->bus_fault = kind;
}

static void vnpu_host_guest_error(void *opaque, const char *message)
{
    qemu_log_mask(LOG_GUEST_ERROR, "%s: %s\n", vnpu_id(opaque), message);
}

static void vnpu_host_trace(void *opaque, enum vnpu_trace_event event,
                            uint64_t first, uint64_t second)
{
    const char *id = vnpu_id(opaque);

    switch (event) {
    case VNPU_TRACE_CORE_STATE:
        trace_vnpu_core_state(id, first, second);
        break;
    case VNPU_TRACE_ENGINE_START:
        trace_vnpu_engine_start(id, first, second);
        break;
    case VNPU_TRACE_ENGINE_STOP:
        trace_vnpu_engine_stop(id, first, second);
        break;
    case VNPU_TRACE_FAULT:
        trace_vnpu_fault(id, first, second);
        break;
    case VNPU_TRACE_INJECT:
        trace_vnpu_inject(id, first, second);
        break;
    }
}

static void *vnpu_host_worker(void *opaque)
{
    VnpuWorker *worker = opaque;
    VnpuState *s = worker->vnpu;

    rcu_register_thread();
    vnpu_device_run_worker(s->core, worker - s->workers);
    rcu_unregister_thread();
    return NULL;
}

static uint32_t vnpu_host_default_threads(void)
{
    cpu_set_t allowed;

    /* This fails when the host has more cores than the set can hold. */
    if (sched_getaffinity(0, sizeof(allowed), &allowed)) {
        return VNPU_DEFAULT_THREADS_MAX;
    }
    return MIN(CPU_COUNT(&allowed), VNPU_DEFAULT_THREADS_MAX);
}

bool vnpu_host_init(VnpuState *s, Error **errp)
{
    MemReentrancyGuard *guard = &DEVICE(s)->mem_reentrancy_guard;
    uint32_t threads = s->threads ?: vnpu_host_default_threads();
    const struct vnpu_device_config config = {
        .generation = s->generation,
        .tiles = s->tiles ?: MIN(threads, VNPU_MAX_TILES),
        .workers = threads,
        .simd = s->simd,
        .vram = memory_region_get_ram_ptr(&s->vram),
        .vram_size = s->vram_size,
    };
    const struct vnpu_device_host host = {
        .opaque = s,
        .now = vnpu_host_now,
        .interrupt = vnpu_host_interrupt,
        .map_dma = vnpu_dma_map,
        .request_service = vnpu_host_request_service,
        .clear_vram = vnpu_host_clear_vram,
        .inject_bus_fault = vnpu_host_note_bus_fault,
        .guest_error = vnpu_host_guest_error,
        .send_to_debugger = vnpu_gdb_send,
        .trace = vnpu_host_trace,
        .discard_vram = vnpu_host_discard_vram,
    };
    char reason[256];

    s->core = vnpu_device_create(&config, &host, reason, sizeof(reason));
    if (!s->core) {
        error_setg(errp, "%s", reason);
        return false;
    }
    s->threads = config.workers;
    s->tiles = config.tiles;

    s->interrupt_bh = qemu_bh_new_guarded(vnpu_host_send_interrupts, s, guard);
    s->service_bh = qemu_bh_new_guarded(vnpu_host_service, s, guard);
    vnpu_dma_init(s);

    for (unsigned i = 0; i < s->threads; i++) {
        s->workers[i].vnpu = s;
        qemu_thread_create(&s->workers[i].thread, "vnpu-worker",
                           vnpu_host_worker, &s->workers[i],
                           QEMU_THREAD_JOINABLE);
    }
    return true;
}

void vnpu_host_exit(VnpuState *s)
{
    vnpu_device_shut_down(s->core);
    for (unsigned i = 0; i < s->threads; i++) {
        qemu_thread_join(&s->workers[i].thread);
    }
    vnpu_dma_exit(s);
    qemu_bh_delete(s->service_bh);
    qemu_bh_delete(s->interrupt_bh);
    vnpu_device_destroy(s->core);
    s->core = NULL;
}
