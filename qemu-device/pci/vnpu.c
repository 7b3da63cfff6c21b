/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: configuration space, BARs, reset and life cycle.
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_bridge.h"
#include "hw/pci/pcie.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "qemu/units.h"
#include "system/runstate.h"

#include "trace.h"
#include "vnpu.h"

#define VNPU_PM_OFFSET   0x40
#define VNPU_PCIE_OFFSET 0x80
#define VNPU_AER_OFFSET  0x100

#define VNPU_VRAM_GRANULE (2 * MiB)
#define VNPU_VRAM_MAX     (256 * GiB)

static uint64_t vnpu_read(void *opaque, hwaddr offset, unsigned size)
{
    VnpuState *s = opaque;
    uint64_t value = vnpu_device_read(s->core, offset, size);

    trace_vnpu_read(vnpu_id(s), offset, size, value);
    return value;
}

static void vnpu_write(void *opaque, hwaddr offset, uint64_t value,
                       unsigned size)
{
    VnpuState *s = opaque;

    trace_vnpu_write(vnpu_id(s), offset, size, value);
    vnpu_device_write(s->core, offset, value, size);
    vnpu_inject_bus_fault(s);
}

/* The core judges each access, so it must see them unsplit. */
static const MemoryRegionOps vnpu_register_ops = {
    .read = vnpu_read,
    .write = vnpu_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

static uint64_t vnpu_no_link_read(void *opaque, hwaddr offset, unsigned size)
{
    return MAKE_64BIT_MASK(0, size * 8);
}

static void vnpu_no_link_write(void *opaque, hwaddr offset, uint64_t value,
                               unsigned size)
{
}

static const MemoryRegionOps vnpu_no_link_ops = {
    .read = vnpu_no_link_read,
    .write = vnpu_no_link_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

static bool vnpu_in_d3(VnpuState *s)
{
    return pci_get_word(s->parent_obj.config + VNPU_PM_OFFSET + PCI_PM_CTRL) &
           PCI_PM_CTRL_STATE_MASK;
}

static void vnpu_set_paused(VnpuState *s, bool paused)
{
    trace_vnpu_pause(vnpu_id(s), paused);
    vnpu_device_set_paused(s->core, paused);
}

static void vnpu_run_state_changed(void *opaque, bool running, RunState state)
{
    VnpuState *s = opaque;

    vnpu_set_paused(s, !running || vnpu_in_d3(s));
}

/*
 * Linux gives up on a bus reset unless the port then reports an active link,
 * and QEMU's ports do that by themselves only under native hot-plug.
 */
static void vnpu_report_link(VnpuState *s, bool up)
{
    PCIDevice *port = pci_bridge_get_device(pci_get_bus(&s->parent_obj));
    uint8_t *cap;

    if (!port || !pci_is_express_downstream_port(port)) {
        return;
    }
    cap = port->config + port->exp.exp_cap;
    if (pci_get_long(cap + PCI_EXP_LNKCAP) & PCI_EXP_LNKCAP_DLLLARC) {
        pci_set_word_by_mask(cap + PCI_EXP_LNKSTA, PCI_EXP_LNKSTA_DLLLA, up);
    }
}

void vnpu_set_link(VnpuState *s, bool up)
{
    vnpu_report_link(s, up);
    if (s->link_up == up) {
        return;
    }
    trace_vnpu_link(vnpu_id(s), up);
    s->link_up = up;
    vnpu_device_set_link(s->core, up);
    vnpu_host_drop_interrupts(s);
    memory_region_set_enabled(&s->no_link, !up);
}

static uint32_t vnpu_config_read(PCIDevice *pdev, uint32_t address, int size)
{
    if (!VNPU(pdev)->link_up) {
        return MAKE_64BIT_MASK(0, size * 8);
    }
    return pci_default_read_config(pdev, address, size);
}

static void vnpu_config_write(PCIDevice *pdev, uint32_t address,
                              uint32_t value, int size)
{
    VnpuState *s = VNPU(pdev);
    bool was_in_d3 = vnpu_in_d3(s);

    if (!s->link_up) {
        return;
    }
    pci_default_write_config(pdev, address, value, size);
    pcie_aer_write_config(pdev, address, value, size);

    if (vnpu_in_d3(s) && !was_in_d3) {
        vnpu_set_paused(s, true);
    } else if (was_in_d3 && !vnpu_in_d3(s)) {
        /* No_Soft_Reset is clear, so the function wakes up uninitialised. */
        pci_device_reset(pdev);
    }
    pcie_cap_flr_write_config(pdev, address, value, size);
}

static void vnpu_reset_hold(Object *obj, ResetType type)
{
    VnpuState *s = VNPU(obj);
    PCIDevice *pdev = PCI_DEVICE(obj);

    trace_vnpu_reset(vnpu_id(s));
    vnpu_device_reset(s->core);
    vnpu_host_drop_interrupts(s);
    pcie_cap_deverr_reset(pdev);
    /* The PCI core clears Bus Master Enable, but leaves its window open. */
    memory_region_set_enabled(&pdev->bus_master_enable_region, false);

    /* Without a link, only a reset from above gets here. It retrains it. */
    vnpu_set_link(s, true);
    /* The PCI core is about to put the function in D0. */
    vnpu_set_paused(s, !runstate_is_running());
}

static bool vnpu_init_bars(VnpuState *s, Error **errp)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    Object *obj = OBJECT(s);

    if (!s->vram_size || s->vram_size > VNPU_VRAM_MAX ||
        !QEMU_IS_ALIGNED(s->vram_size, VNPU_VRAM_GRANULE)) {
        error_setg(errp, "vram must be a multiple of 2M, from 2M to 256G");
        return false;
    }
    if (!memory_region_init_ram_flags_nomigrate(&s->vram, obj, "vnpu-vram",
                                                s->vram_size, RAM_NORESERVE,
                                                errp)) {
        return false;
    }
    memory_region_init_io(&s->no_link, obj, &vnpu_no_link_ops, s,
                          "vnpu-no-link", pow2ceil(s->vram_size));
    memory_region_set_enabled(&s->no_link, false);
    memory_region_init(&s->vram_bar, obj, "vnpu-vram-bar",
                       pow2ceil(s->vram_size));
    memory_region_add_subregion(&s->vram_bar, 0, &s->vram);
    memory_region_add_subregion_overlap(&s->vram_bar, 0, &s->no_link, 1);
    pci_register_bar(pdev, VNPU_BAR_VRAM,
                     PCI_BASE_ADDRESS_MEM_TYPE_64 |
                     PCI_BASE_ADDRESS_MEM_PREFETCH, &s->vram_bar);

    memory_region_init_io(&s->registers, obj, &vnpu_register_ops, s,
                          "vnpu-registers", VNPU_REGISTERS_SIZE);
    pci_register_bar(pdev, VNPU_BAR_REGISTERS, PCI_BASE_ADDRESS_SPACE_MEMORY,
                     &s->registers);
    return true;
}

/* A subregion holds a reference to the device, which would never be freed. */
static void vnpu_exit_bars(VnpuState *s)
{
    memory_region_del_subregion(&s->vram_bar, &s->no_link);
    memory_region_del_subregion(&s->vram_bar, &s->vram);
}

static bool vnpu_init_capabilities(PCIDevice *pdev, Error **errp)
{
    /* The offsets are fixed and apart, so only MSI-X can be refused. */
    pci_pm_init(pdev, VNPU_PM_OFFSET, &error_abort);
    pci_set_word(pdev->config + VNPU_PM_OFFSET + PCI_PM_PMC,
                 PCI_PM_CAP_VER_1_2);
    pci_set_word(pdev->wmask + VNPU_PM_OFFSET + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK);

    pcie_endpoint_cap_init(pdev, VNPU_PCIE_OFFSET);
    pcie_cap_fill_link_ep_usp(pdev, QEMU_PCI_EXP_LNK_X16,
                              QEMU_PCI_EXP_LNK_16GT, false);
    pcie_cap_flr_init(pdev);
    pcie_cap_deverr_init(pdev);

    if (msix_init_exclusive_bar(pdev, VNPU_INTERRUPT_COUNT, VNPU_BAR_MSIX,
                                errp)) {
        return false;
    }
    for (unsigned vector = 0; vector < VNPU_INTERRUPT_COUNT; vector++) {
        msix_vector_use(pdev, vector);
    }

    pcie_aer_init(pdev, PCI_ERR_VER, VNPU_AER_OFFSET, PCI_ERR_SIZEOF,
                  &error_abort);
    return true;
}

static void vnpu_exit_capabilities(PCIDevice *pdev)
{
    pcie_aer_exit(pdev);
    msix_uninit_exclusive_bar(pdev);
    pcie_cap_exit(pdev);
}

static void vnpu_realize(PCIDevice *pdev, Error **errp)
{
    VnpuState *s = VNPU(pdev);

    if (!vnpu_init_bars(s, errp)) {
        return;
    }
    if (!vnpu_init_capabilities(pdev, errp)) {
        goto exit_bars;
    }

    error_setg(&s->migration_blocker,
               "vnpu cannot be migrated: its firmware and tiles keep state "
               "that is not saved");
    if (migrate_add_blocker(&s->migration_blocker, errp) < 0) {
        goto exit_capabilities;
    }
    if (!vnpu_host_init(s, errp)) {
        goto del_blocker;
    }

    vnpu_gdb_init(s);
    s->link_up = true;
    s->run_state_handler =
        qemu_add_vm_change_state_handler(vnpu_run_state_changed, s);
    return;

del_blocker:
    migrate_del_blocker(&s->migration_blocker);
exit_capabilities:
    vnpu_exit_capabilities(pdev);
exit_bars:
    vnpu_exit_bars(s);
}

static void vnpu_exit(PCIDevice *pdev)
{
    VnpuState *s = VNPU(pdev);

    qemu_del_vm_change_state_handler(s->run_state_handler);
    vnpu_gdb_exit(s);
    vnpu_host_exit(s);
    vnpu_report_link(s, false);
    migrate_del_blocker(&s->migration_blocker);
    vnpu_exit_capabilities(pdev);
    vnpu_exit_bars(s);
}

static const Property vnpu_properties[] = {
    DEFINE_PROP_UINT32("gen", VnpuState, generation, 2),
    DEFINE_PROP_UINT32("tiles", VnpuState, tiles, 0),
    DEFINE_PROP_UINT32("threads", VnpuState, threads, 0),
    DEFINE_PROP_SIZE("vram", VnpuState, vram_size, 4 * GiB),
    DEFINE_PROP_STRING("simd", VnpuState, simd),
    DEFINE_PROP_CHR("gdb", VnpuState, gdb.chardev),
};

static void vnpu_class_init(ObjectClass *klass, VnpuClassData *data)
{
    DeviceClass *dc = DEVICE_CLASS(klass);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(klass);
    ResettableClass *rc = RESETTABLE_CLASS(klass);

    pc->realize = vnpu_realize;
    pc->exit = vnpu_exit;
    pc->config_read = vnpu_config_read;
    pc->config_write = vnpu_config_write;
    pc->vendor_id = VNPU_PCI_VENDOR_ID;
    pc->device_id = VNPU_PCI_DEVICE_ID;
    pc->class_id = VNPU_PCI_CLASS;
    rc->phases.hold = vnpu_reset_hold;
    dc->desc = "Virtual neural accelerator";
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);

    device_class_set_props(dc, vnpu_properties);
    object_class_property_set_description(klass, "gen",
        "Hardware generation, 1 or 2");
    object_class_property_set_description(klass, "tiles",
        "Number of tiles; 0 gives one a thread");
    object_class_property_set_description(klass, "threads",
        "Number of host threads; 0 gives one a host core, up to 16");
    object_class_property_set_description(klass, "vram",
        "Size of the device memory, which is backed as it is used");
    object_class_property_set_description(klass, "simd",
        "avx512, avx2 or portable; the host's best if not set");
    object_class_property_set_description(klass, "gdb",
        "Chardev on which gdb can debug the firmware and the tiles");
    vnpu_inject_add_properties(klass);
}

static const TypeInfo vnpu_types[] = {
    {
        .name = TYPE_VNPU,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(VnpuState),
        .class_init = vnpu_class_init,
        .interfaces = (InterfaceInfo[]) {
            { INTERFACE_PCIE_DEVICE },
            { }
        },
    },
};

DEFINE_TYPES(vnpu_types)
