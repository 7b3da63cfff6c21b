/* SPDX-License-Identifier: MIT */
/* Interrupts, booting the firmware, and requests to it. */
#ifndef TINY_FIRMWARE_H
#define TINY_FIRMWARE_H

#include <linux/firmware.h>
#include <linux/interrupt.h>

#include <vnpu/hw/firmware.h>

#include "tiny_space.h"

/* An interrupt says only that something may have changed, so every waiter looks for itself. */
#define tiny_wait(t, condition) \
	(wait_event_timeout((t)->interrupted, condition, 60 * HZ) ? 0 : -ETIMEDOUT)

static irqreturn_t tiny_interrupt(int irq, void *data)
{
	struct tiny *t = data;

	wake_up(&t->interrupted);
	return IRQ_HANDLED;
}

static inline int tiny_use_bus(struct tiny *t)
{
	int vector, ret;

	init_waitqueue_head(&t->interrupted);
	pci_set_master(t->pdev);

	ret = pci_alloc_irq_vectors(t->pdev, VNPU_INTERRUPT_COUNT, VNPU_INTERRUPT_COUNT,
				    PCI_IRQ_MSIX);
	for (vector = 0; ret >= 0 && vector < VNPU_INTERRUPT_COUNT; vector++)
		ret = devm_request_irq(t->dev, pci_irq_vector(t->pdev, vector), tiny_interrupt, 0,
				       KBUILD_MODNAME, t);

	return ret ?: dma_set_mask_and_coherent(t->dev, DMA_BIT_MASK(64));
}

static inline int tiny_offer_image(struct tiny *t, struct tiny_space *space,
				   const struct firmware *file)
{
	const struct vnpu_fw_image_header *header = (const void *)file->data;
	void *payload;
	u64 address;

	if (file->size < sizeof(*header) || header->magic != VNPU_FW_IMAGE_MAGIC ||
	    file->size != (u64)header->header_size + header->payload_size)
		return -ENOEXEC;

	payload = tiny_alloc(t, space, header->payload_size, &address);
	if (!payload)
		return -ENOMEM;

	memcpy(payload, file->data + header->header_size, header->payload_size);
	writeq(address, t->regs + VNPU_REG_BOOT_ADDRESS);
	writeq(header->payload_size, t->regs + VNPU_REG_BOOT_SIZE);
	return 0;
}

/* Also makes @space, which is the firmware's. */
static inline int tiny_boot(struct tiny *t, struct tiny_space *space)
{
	struct vnpu_fw_boot_arguments *arguments;
	const struct firmware *file;
	u64 address;
	int ret;

	ret = tiny_use_bus(t) ?:
	      tiny_space_init(t, space, VNPU_FW_SPACE) ?:
	      request_firmware(&file, VNPU_FW_FILE_NAME, t->dev);
	if (ret)
		return ret;

	ret = tiny_offer_image(t, space, file);
	release_firmware(file);
	if (ret)
		return ret;

	arguments = tiny_alloc(t, space, sizeof(*arguments), &address);
	if (!arguments)
		return -ENOMEM;

	arguments->size = sizeof(*arguments);
	writeq(address, t->regs + VNPU_REG_BOOT_ARGUMENT);
	writeq(1, t->regs + VNPU_REG_BOOT_START);

	ret = tiny_wait(t, readq(t->regs + VNPU_REG_CORE_STATE) != VNPU_CORE_BOOTING);
	return ret ?: readq(t->regs + VNPU_REG_CORE_STATE) == VNPU_CORE_READY ? 0 : -EIO;
}

/* @request starts with a struct vnpu_fw_message. */
static inline int tiny_ask(struct tiny *t, const void *request, size_t size)
{
	u64 words[VNPU_MAILBOX_WORDS];
	struct vnpu_fw_message reply;
	unsigned int i;
	int ret;

	memcpy(words, request, size);
	for (i = 0; i < size / sizeof(u64); i++)
		writeq(words[i], t->regs + VNPU_REG_MAILBOX_REQUEST(i));
	writeq(1, t->regs + VNPU_REG_MAILBOX_SEND);

	ret = tiny_wait(t, readq(t->regs + VNPU_REG_MAILBOX_REPLIED) == 1);
	if (ret)
		return ret;

	for (i = 0; i < sizeof(reply) / sizeof(u64); i++)
		words[i] = readq(t->regs + VNPU_REG_MAILBOX_REPLY(i));
	memcpy(&reply, words, sizeof(reply));
	return reply.status == VNPU_FW_OK ? 0 : -EPROTO;
}

#endif
