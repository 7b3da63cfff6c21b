// SPDX-License-Identifier: MIT
/* Asks the device what it is. */

#include "tiny_pci.h"

static int tiny_run(struct tiny *t)
{
	dev_info(t->dev, "generation %llu, %llu tiles, %llu MiB of VRAM\n",
		 readq(t->regs + VNPU_REG_GENERATION), readq(t->regs + VNPU_REG_TILES),
		 readq(t->regs + VNPU_REG_VRAM_SIZE) >> 20);
	return 0;
}
