/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: fault injection from the monitor, and the faults
 * that belong to the bus rather than to the core.
 */

#include "qemu/osdep.h"
#include "hw/pci/pcie.h"
#include "qapi/error.h"
#include "qemu/cutils.h"

#include "vnpu.h"
#include "vnpu/hw/injection.h"

static const struct {
    uint32_t kind;
    const char *name;
} vnpu_injections[] = {
#define VNPU_INJECTION(id, value, name) { value, name },
    VNPU_FOR_EACH_INJECTION(VNPU_INJECTION)
#undef VNPU_INJECTION
};

static void vnpu_inject_aer(VnpuState *s, uint32_t status, uint16_t flags)
{
    const PCIEAERErr error = {
        .status = status,
        .source_id = pci_requester_id(&s->parent_obj),
        .flags = flags,
    };

    pcie_aer_inject_error(&s->parent_obj, &error);
}

void vnpu_inject_bus_fault(VnpuState *s)
{
    uint32_t kind = s->bus_fault;

    s->bus_fault = 0;
    /* The uncorrectable errors have these severities after a reset. */
    switch (kind) {
    case VNPU_INJECT_AER_CORRECTABLE:
        vnpu_inject_aer(s, PCI_ERR_COR_BAD_TLP, PCIE_AER_ERR_IS_CORRECTABLE);
        break;
    case VNPU_INJECT_AER_NONFATAL:
        vnpu_inject_aer(s, PCI_ERR_UNC_COMP_TIME, 0);
        break;
    case VNPU_INJECT_AER_FATAL:
        vnpu_inject_aer(s, PCI_ERR_UNC_MALF_TLP, 0);
        break;
    case VNPU_INJECT_LINK_LOSS:
        vnpu_set_link(s, false);
        break;
    }
}

static bool vnpu_inject_find_kind(const char *name, uint32_t *kind,
                                  Error **errp)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < ARRAY_SIZE(vnpu_injections); i++) {
        if (!g_strcmp0(name, vnpu_injections[i].name)) {
            *kind = vnpu_injections[i].kind;
            return true;
        }
        g_string_append_printf(known, "%s%s", i ? ", " : "",
                               vnpu_injections[i].name);
    }
    error_setg(errp, "unknown fault '%s'; choose from %s", name ?: "",
               known->str);
    return false;
}

static bool vnpu_inject_check_realized(VnpuState *s, Error **errp)
{
    if (!s->core) {
        error_setg(errp, "faults can be injected only with qom-set, once the "
                   "device exists");
    }
    return s->core;
}

static void vnpu_inject_set(Object *obj, const char *value, Error **errp)
{
    VnpuState *s = VNPU(obj);
    g_auto(GStrv) words = g_strsplit(value, " ", 2);
    uint64_t argument = 0;
    uint32_t kind;

    if (!vnpu_inject_check_realized(s, errp) ||
        !vnpu_inject_find_kind(words[0], &kind, errp)) {
        return;
    }
    if (!s->link_up) {
        error_setg(errp, "the link is down; set link-up first");
        return;
    }
    if ((words[1] && parse_uint_full(words[1], 0, &argument)) ||
        !vnpu_device_inject(s->core, kind, argument)) {
        error_setg(errp, "'%s' is not a valid argument for %s",
                   words[1] ?: "0", words[0]);
        return;
    }
    vnpu_inject_bus_fault(s);
}

static bool vnpu_inject_get_link(Object *obj, Error **errp)
{
    return VNPU(obj)->link_up;
}

static void vnpu_inject_set_link(Object *obj, bool up, Error **errp)
{
    VnpuState *s = VNPU(obj);

    if (!vnpu_inject_check_realized(s, errp)) {
        return;
    }
    if (!up) {
        vnpu_set_link(s, false);
    } else if (!s->link_up) {
        /* As on real hardware, a function does not outlive its link. */
        pci_device_reset(&s->parent_obj);
    }
}

void vnpu_inject_add_properties(ObjectClass *klass)
{
    object_class_property_add_str(klass, "inject", NULL, vnpu_inject_set);
    object_class_property_set_description(klass, "inject",
        "Injects the fault \"KIND [ARGUMENT]\" (qom-set only)");
    object_class_property_add_bool(klass, "link-up", vnpu_inject_get_link,
                                   vnpu_inject_set_link);
    object_class_property_set_description(klass, "link-up",
        "Takes the link down, or brings it back with a reset (qom-set only)");
}
