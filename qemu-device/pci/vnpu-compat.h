/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * vnpu neural accelerator: the interfaces of QEMU 11.1 on top of 10.0.
 */

#ifndef HW_VNPU_COMPAT_H
#define HW_VNPU_COMPAT_H

#include "chardev/char-fe.h"
#include "hw/pci/pci_device.h"

#if QEMU_VERSION_MAJOR >= 11

#include "hw/core/qdev-properties.h"
#include "hw/core/qdev-properties-system.h"
#include "system/address-spaces.h"
#include "system/memory.h"
#include "system/ramblock.h"

typedef const void VnpuClassData;

#else

#include "exec/address-spaces.h"
#include "exec/memory.h"
#include "hw/qdev-properties.h"
#include "hw/qdev-properties-system.h"

typedef void VnpuClassData;
typedef CharBackend CharFrontend;

#define pcie_cap_fill_link_ep_usp(dev, width, speed, flit_mode) \
    pcie_cap_fill_link_ep_usp(dev, width, speed)

#endif

#endif
