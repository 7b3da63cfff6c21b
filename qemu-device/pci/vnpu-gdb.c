/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: connects the core's GDB stub to a chardev.
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"

#include "vnpu.h"

#define VNPU_GDB_CHUNK 4096

void vnpu_gdb_send(void *opaque, const void *data, size_t size)
{
    VnpuState *s = opaque;

    qemu_chr_fe_write_all(&s->gdb.chardev, data, size);
}

static int vnpu_gdb_can_receive(void *opaque)
{
    return VNPU_GDB_CHUNK;
}

static void vnpu_gdb_receive(void *opaque, const uint8_t *data, int size)
{
    VnpuState *s = opaque;

    if (s->gdb.attached) {
        vnpu_device_receive_from_debugger(s->core, data, size);
    }
}

static void vnpu_gdb_detach(void *opaque)
{
    VnpuState *s = opaque;

    if (s->gdb.attached) {
        s->gdb.attached = false;
        vnpu_device_set_debugger(s->core, false);
    }
}

static void vnpu_gdb_event(void *opaque, QEMUChrEvent event)
{
    VnpuState *s = opaque;

    if (event == CHR_EVENT_OPENED) {
        qemu_bh_cancel(s->gdb.detach_bh);
        vnpu_gdb_detach(s);
        s->gdb.attached = true;
        vnpu_device_set_debugger(s->core, true);
    } else if (event == CHR_EVENT_CLOSED) {
        /* A failed write gets here from inside the core. */
        qemu_bh_schedule(s->gdb.detach_bh);
    }
}

void vnpu_gdb_init(VnpuState *s)
{
    s->gdb.detach_bh = qemu_bh_new_guarded(vnpu_gdb_detach, s,
                                           &DEVICE(s)->mem_reentrancy_guard);
    qemu_chr_fe_set_handlers(&s->gdb.chardev, vnpu_gdb_can_receive,
                             vnpu_gdb_receive, vnpu_gdb_event, NULL, s, NULL,
                             true);
}

void vnpu_gdb_exit(VnpuState *s)
{
    qemu_chr_fe_set_handlers(&s->gdb.chardev, NULL, NULL, NULL, NULL, NULL,
                             NULL, true);
    qemu_bh_delete(s->gdb.detach_bh);
    vnpu_gdb_detach(s);
}
