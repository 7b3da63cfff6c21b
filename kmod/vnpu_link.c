// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Getting a lost link back
 *
 * Only a reset from the port above retrains a lost link, and the function comes back
 * unconfigured, without the PCI core's knowledge. The core's saved state is no help:
 * there may be none, or it may have been read while the link was down. So probe puts
 * back what enumeration had set, from the core's resources and from the port.
 */

#include <linux/pci.h>

#include "vnpu_link.h"

/* What the PCI core keeps the same at both ends of a link. */
#define VNPU_LINK_DEVCTL (PCI_EXP_DEVCTL_PAYLOAD | PCI_EXP_DEVCTL_CERE | PCI_EXP_DEVCTL_NFERE | \
			  PCI_EXP_DEVCTL_FERE | PCI_EXP_DEVCTL_URRE)

static int vnpu_link_count_function(struct pci_dev *pdev, void *count)
{
	++*(unsigned int *)count;
	return 0;
}

static int vnpu_link_reset(struct pci_dev *pdev, struct pci_dev *port)
{
	unsigned int functions = 0;
	int ret;

	pci_walk_bus(pdev->bus, vnpu_link_count_function, &functions);
	if (!port || functions > 1)
		return dev_err_probe(&pdev->dev, -ENODEV,
				     "the link is down, and is not this device's alone to reset\n");

	/* Not pci_reset_bus(): it takes the device lock, which probe holds. */
	pci_cfg_access_lock(port);
	ret = pci_bridge_secondary_bus_reset(port);
	pci_cfg_access_unlock(port);
	if (ret || !pci_device_is_present(pdev))
		return dev_err_probe(&pdev->dev, -ENODEV,
				     "the link is down, and a reset did not bring it back\n");

	pci_info(pdev, "the link was down, and is back after a reset\n");
	return 0;
}

/* Returns whether the BAR had lost its address. */
static bool vnpu_link_restore_bar(struct pci_dev *pdev, int bar)
{
	int where = PCI_BASE_ADDRESS_0 + bar * sizeof(u32);
	bool wide = pci_resource_flags(pdev, bar) & IORESOURCE_MEM_64;
	u32 low, high = 0;
	u64 address;

	if (!pci_resource_n(pdev, bar)->parent)
		return false;

	address = pci_bus_address(pdev, bar);
	pci_read_config_dword(pdev, where, &low);
	if (wide)
		pci_read_config_dword(pdev, where + sizeof(u32), &high);
	if (((u64)high << 32 | (low & PCI_BASE_ADDRESS_MEM_MASK)) == address)
		return false;

	pci_write_config_dword(pdev, where, lower_32_bits(address));
	if (wide)
		pci_write_config_dword(pdev, where + sizeof(u32), upper_32_bits(address));
	return true;
}

/* For probe, before it enables the device. Leaves a healthy one alone. */
int vnpu_link_revive(struct pci_dev *pdev)
{
	struct pci_dev *port = pci_upstream_bridge(pdev);
	bool was_reset = false;
	u16 control;
	int ret, bar;

	if (!pci_device_is_present(pdev)) {
		ret = vnpu_link_reset(pdev, port);
		if (ret)
			return ret;
	}

	/* The link may also have come back by itself. */
	for (bar = 0; bar < PCI_STD_NUM_BARS; bar++)
		was_reset |= vnpu_link_restore_bar(pdev, bar);

	if (was_reset && port && !pcie_capability_read_word(port, PCI_EXP_DEVCTL, &control))
		pcie_capability_clear_and_set_word(pdev, PCI_EXP_DEVCTL, VNPU_LINK_DEVCTL,
						   control & VNPU_LINK_DEVCTL);
	return 0;
}
