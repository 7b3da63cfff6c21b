// SPDX-License-Identifier: GPL-2.0-only
/* The transport to the firmware: one request at a time, with its reply checked. */

#include <drm/drm_print.h>

#include "vnpu_hw.h"
#include "vnpu_mailbox.h"
#include "vnpu_params.h"

/* Each of these returns 1 to go on waiting, 0 on success or a negative error. */
typedef int (*vnpu_mailbox_check)(struct vnpu_device *vdev);

static int vnpu_mailbox_check_booted(struct vnpu_device *vdev)
{
	if (vnpu_device_is_lost(vdev))
		return -ENODEV;

	switch (vnpu_read(vdev, VNPU_REG_CORE_STATE)) {
	case VNPU_CORE_BOOTING:
		return 1;
	case VNPU_CORE_READY:
		return 0;
	case U64_MAX:
		return -ENODEV;
	default:
		return -EIO;
	}
}

static int vnpu_mailbox_check_replied(struct vnpu_device *vdev)
{
	if (vnpu_read(vdev, VNPU_REG_MAILBOX_REPLIED) == 1)
		return 0;

	return vnpu_mailbox_check_booted(vdev) ?: 1;
}

static int vnpu_mailbox_wait(struct vnpu_device *vdev, vnpu_mailbox_check check)
{
	unsigned int polls = 0;
	int ret;

	/* Interrupts can be lost, so a sleeper also looks for itself. */
	do {
		wait_event_idle_timeout(vdev->fw.wait, (ret = check(vdev)) <= 0,
					msecs_to_jiffies(VNPU_POLL_MS));
		if (ret <= 0)
			return ret;
	} while (vnpu_params.debug_mode || !vnpu_hw_is_timed_out(vdev, &polls));

	ret = check(vdev);
	return ret <= 0 ? ret : -ETIMEDOUT;
}

int vnpu_mailbox_wait_for_boot(struct vnpu_device *vdev)
{
	return vnpu_mailbox_wait(vdev, vnpu_mailbox_check_booted);
}

/**
 * vnpu_mailbox_call() - Send a request and wait for its reply.
 * @vdev: The device.
 * @request: The header of a whole request, with its type and size filled in.
 *
 * The driver sends only valid requests, so a refusal is as much a failure of the
 * firmware as silence is.
 *
 * Return: 0, or a negative error after which the firmware's state is unknown.
 */
int vnpu_mailbox_call(struct vnpu_device *vdev, struct vnpu_fw_message *request)
{
	struct vnpu_fw_message reply;
	u64 words[VNPU_MAILBOX_WORDS];
	unsigned int i;
	int ret;

	lockdep_assert_held(&vdev->control_lock);

	request->id = ++vdev->fw.request_id;
	for (i = 0; i < request->size / sizeof(u64); i++) {
		memcpy(&words[i], (u8 *)request + i * sizeof(u64), sizeof(u64));
		vnpu_write(vdev, VNPU_REG_MAILBOX_REQUEST(i), words[i]);
	}
	vnpu_write(vdev, VNPU_REG_MAILBOX_SEND, 1);

	ret = vnpu_mailbox_wait(vdev, vnpu_mailbox_check_replied);
	if (ret == -ETIMEDOUT)
		drm_err(&vdev->drm, "the firmware did not answer a request of type %u\n",
			request->type);
	if (ret)
		return ret;

	for (i = 0; i < sizeof(reply) / sizeof(u64); i++)
		words[i] = vnpu_read(vdev, VNPU_REG_MAILBOX_REPLY(i));
	memcpy(&reply, words, sizeof(reply));

	if (reply.type != request->type || reply.id != request->id ||
	    reply.size != sizeof(reply) || reply.status != VNPU_FW_OK) {
		drm_err(&vdev->drm, "bad reply to request %u of type %u: id %u, type %u, size %u, status %u\n",
			request->id, request->type, reply.id, reply.type, reply.size, reply.status);
		return -EPROTO;
	}

	return 0;
}
