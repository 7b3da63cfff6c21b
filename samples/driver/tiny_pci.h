/* SPDX-License-Identifier: MIT */
/* A PCI driver that takes the device, calls tiny_run(), and resets the device. */
#ifndef TINY_PCI_H
#define TINY_PCI_H

#include <linux/io.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/wait.h>

#include <vnpu/hw/registers.h>

struct tiny {
	struct pci_dev *pdev;
	struct device *dev;
	void __iomem *regs;
	wait_queue_head_t interrupted;
};

/* Each step has its own. */
static int tiny_run(struct tiny *t);

static int tiny_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct tiny *t = devm_kzalloc(&pdev->dev, sizeof(*t), GFP_KERNEL);
	int ret;

	if (!t)
		return -ENOMEM;
	t->pdev = pdev;
	t->dev = &pdev->dev;

	ret = pcim_enable_device(pdev);
	if (ret)
		return ret;

	t->regs = devm_ioremap_resource(t->dev, &pdev->resource[VNPU_BAR_REGISTERS]);
	if (IS_ERR(t->regs))
		return PTR_ERR(t->regs);

	/* Without a link, every read gives all ones. */
	if (readq(t->regs + VNPU_REG_MAGIC) != VNPU_MAGIC)
		return -ENODEV;

	ret = tiny_run(t);

	/* The firmware must stop before the memory that it uses is freed. */
	return pci_reset_function_locked(pdev) ?: ret;
}

static const struct pci_device_id tiny_ids[] = {
	{ PCI_DEVICE(VNPU_PCI_VENDOR_ID, VNPU_PCI_DEVICE_ID) },
	{}
};

static struct pci_driver tiny_driver = {
	.name = KBUILD_MODNAME,
	.id_table = tiny_ids,
	.probe = tiny_probe,
};
module_pci_driver(tiny_driver);

MODULE_DESCRIPTION("A first driver for vnpu");
MODULE_LICENSE("Dual MIT/GPL");

#endif
