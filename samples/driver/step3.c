// SPDX-License-Identifier: MIT
/* Boots the firmware, and pings it. */

#include "tiny_firmware.h"

static int tiny_run(struct tiny *t)
{
	const struct vnpu_fw_message ping = { .type = VNPU_FW_PING, .size = sizeof(ping) };
	struct tiny_space firmware;
	int ret;

	ret = tiny_boot(t, &firmware) ?: tiny_ask(t, &ping, sizeof(ping));
	if (!ret)
		dev_info(t->dev, "the firmware answers\n");
	return ret;
}
