// SPDX-License-Identifier: GPL-2.0-only
/* The firmware's file, memory, boot and log. */

#include <linux/crc32.h>
#include <linux/ctype.h>
#include <linux/firmware.h>
#include <linux/moduleparam.h>

#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_fw.h"
#include "vnpu_hw.h"
#include "vnpu_mailbox.h"
#include "vnpu_params.h"

struct vnpu_fw_boot_memory {
	struct vnpu_fw_boot_arguments arguments;
	struct vnpu_fw_log log;
	char log_text[VNPU_FW_LOG_CAPACITY];
};

static int vnpu_fw_check_file(struct vnpu_device *vdev, const char *name,
			      const struct firmware *file)
{
	const struct vnpu_fw_image_header *header = (const void *)file->data;
	const size_t checked_from = offsetofend(struct vnpu_fw_image_header, checksum);
	struct drm_device *drm = &vdev->drm;
	u64 expected_size;

	if (file->size >= sizeof(header->magic) && header->magic != VNPU_FW_IMAGE_MAGIC) {
		drm_err(drm, "firmware %s is corrupt or is not vnpu firmware: wrong magic number\n",
			name);
		return -ENOEXEC;
	}

	expected_size = sizeof(*header);
	if (file->size >= sizeof(*header))
		expected_size = (u64)header->header_size + header->payload_size;
	if (file->size < expected_size) {
		drm_err(drm, "firmware %s is truncated: it has %zu bytes of %llu\n",
			name, file->size, expected_size);
		return -ENOEXEC;
	}

	if (file->size != expected_size || header->header_size < sizeof(*header) ||
	    !header->payload_size || header->payload_size > VNPU_FW_MAX_PAYLOAD) {
		drm_err(drm, "firmware %s is corrupt: a header of %u bytes and a payload of %u in a file of %zu\n",
			name, header->header_size, header->payload_size, file->size);
		return -ENOEXEC;
	}

	if (header->checksum !=
	    ~crc32_le(~0, file->data + checked_from, file->size - checked_from)) {
		drm_err(drm, "firmware %s is corrupt: wrong checksum\n", name);
		return -ENOEXEC;
	}

	if (VNPU_VERSION_MAJOR(header->protocol_version) !=
	    VNPU_VERSION_MAJOR(VNPU_FW_PROTOCOL_VERSION) ||
	    header->protocol_version < VNPU_FW_PROTOCOL_VERSION) {
		drm_err(drm, "firmware %s speaks protocol %u.%u, but this driver needs %u.%u\n",
			name, VNPU_VERSION_MAJOR(header->protocol_version),
			VNPU_VERSION_MINOR(header->protocol_version),
			VNPU_VERSION_MAJOR(VNPU_FW_PROTOCOL_VERSION),
			VNPU_VERSION_MINOR(VNPU_FW_PROTOCOL_VERSION));
		return -ENOEXEC;
	}

	return 0;
}

static int vnpu_fw_copy_image(struct vnpu_device *vdev, const struct firmware *file)
{
	const struct vnpu_fw_image_header *header = (const void *)file->data;
	char *version = vdev->properties.firmware_version;
	struct vnpu_bo *image;
	unsigned int i;

	image = vnpu_bo_create_kernel(vdev, header->payload_size, "firmware image");
	if (IS_ERR(image))
		return PTR_ERR(image);

	memcpy(image->vaddr, file->data + header->header_size, header->payload_size);
	vdev->fw.image = image;
	vdev->fw.image_size = header->payload_size;

	static_assert(sizeof(vdev->properties.firmware_version) > sizeof(header->version));
	for (i = 0; i < sizeof(header->version) && header->version[i]; i++) {
		char c = header->version[i];

		version[i] = isascii(c) && isprint(c) ? c : '?';
	}
	vdev->properties.protocol_version = header->protocol_version;
	return 0;
}

static int vnpu_fw_load(struct vnpu_device *vdev)
{
	const struct firmware *file;
	char name[NAME_MAX + 1];
	int ret;

	kernel_param_lock(THIS_MODULE);
	strscpy(name, vnpu_params.firmware);
	kernel_param_unlock(THIS_MODULE);
	/* A value written to sysfs usually ends in a newline. */
	name[strcspn(name, "\n")] = '\0';

	ret = firmware_request_nowarn(&file, name, vdev->drm.dev);
	if (ret == -ENOENT)
		drm_err(&vdev->drm, "firmware %s is missing: install it under /lib/firmware\n",
			name);
	else if (ret == -EINVAL)
		drm_err(&vdev->drm, "firmware %s is truncated to nothing, or is not a file\n",
			name);
	else if (ret)
		drm_err(&vdev->drm, "firmware %s cannot be read: %pe\n", name, ERR_PTR(ret));
	if (ret)
		return ret;

	ret = vnpu_fw_check_file(vdev, name, file) ?: vnpu_fw_copy_image(vdev, file);
	release_firmware(file);
	return ret;
}

int vnpu_fw_init(struct vnpu_device *vdev)
{
	struct vnpu_fw *fw = &vdev->fw;
	int ret;

	ret = vnpu_fw_load(vdev);
	if (ret)
		return ret;

	fw->boot = vnpu_bo_create_kernel(vdev, sizeof(struct vnpu_fw_boot_memory), "firmware log");
	if (IS_ERR(fw->boot)) {
		ret = PTR_ERR(fw->boot);
		goto err_put_image;
	}

	ret = vnpu_space_init(&fw->space, vdev, VNPU_FW_SPACE);
	if (ret)
		goto err_put_boot;

	/* Read-only, so that a firmware gone wild cannot spoil the copy that replaces it. */
	ret = vnpu_space_map(&fw->space, VNPU_FW_IMAGE_ADDRESS, fw->image, 0, fw->image->base.size,
			     VNPU_PTE_READ) ?:
	      vnpu_fw_map(vdev, VNPU_FW_BOOT_ADDRESS, fw->boot);
	if (ret)
		goto err_space_fini;

	return 0;

err_space_fini:
	vnpu_space_fini(&fw->space);
err_put_boot:
	vnpu_bo_put(fw->boot);
err_put_image:
	vnpu_bo_put(fw->image);
	return ret;
}

void vnpu_fw_fini(struct vnpu_device *vdev)
{
	vnpu_space_fini(&vdev->fw.space);
	vnpu_bo_put(vdev->fw.boot);
	vnpu_bo_put(vdev->fw.image);
}

int vnpu_fw_boot(struct vnpu_device *vdev)
{
	struct vnpu_fw_boot_memory *memory = vdev->fw.boot->vaddr;
	int ret;

	lockdep_assert_held(&vdev->control_lock);

	memory->arguments = (struct vnpu_fw_boot_arguments) {
		.size = sizeof(memory->arguments),
		.log_address = VNPU_FW_BOOT_ADDRESS + offsetof(struct vnpu_fw_boot_memory, log),
		.log_capacity = VNPU_FW_LOG_CAPACITY,
	};

	vnpu_write(vdev, VNPU_REG_BOOT_ADDRESS, VNPU_FW_IMAGE_ADDRESS);
	vnpu_write(vdev, VNPU_REG_BOOT_SIZE, vdev->fw.image_size);
	vnpu_write(vdev, VNPU_REG_BOOT_ARGUMENT, VNPU_FW_BOOT_ADDRESS);
	vnpu_write(vdev, VNPU_REG_BOOT_START, 1);

	ret = vnpu_mailbox_wait_for_boot(vdev);
	if (ret == -ETIMEDOUT)
		drm_err(&vdev->drm, "the firmware did not finish booting\n");
	else if (ret == -EIO)
		drm_err(&vdev->drm, "the firmware crashed while booting: %s at %#llx\n",
			vnpu_fault_cause_text(vnpu_read(vdev, VNPU_REG_HALT_CAUSE)),
			vnpu_read(vdev, VNPU_REG_HALT_PC));
	return ret;
}

/* The caller keeps @bo until it is unmapped. */
int vnpu_fw_map(struct vnpu_device *vdev, u64 address, struct vnpu_bo *bo)
{
	guard(mutex)(&vdev->fw.space_lock);

	return vnpu_space_map(&vdev->fw.space, address, bo, 0, bo->base.size,
			      VNPU_PTE_READ | VNPU_PTE_WRITE);
}

void vnpu_fw_unmap_queue(struct vnpu_device *vdev, u32 queue)
{
	guard(mutex)(&vdev->fw.space_lock);

	/* This splits no large page, so it cannot fail. */
	drm_WARN_ON(&vdev->drm, vnpu_space_unmap(&vdev->fw.space, VNPU_FW_QUEUE_WINDOW(queue),
						 VNPU_FW_QUEUE_WINDOW_SIZE));
}

int vnpu_fw_ping(struct vnpu_device *vdev)
{
	struct vnpu_fw_message request = { .type = VNPU_FW_PING, .size = sizeof(request) };

	return vnpu_mailbox_call(vdev, &request);
}

int vnpu_fw_queue_request(struct vnpu_device *vdev, enum vnpu_fw_request_type type, u32 queue)
{
	struct vnpu_fw_queue_request request = {
		.header = { .type = type, .size = sizeof(request) },
		.queue = queue,
	};

	return vnpu_mailbox_call(vdev, &request.header);
}

/* Copies out what the ring still holds, oldest first, and returns its length. */
size_t vnpu_fw_read_log(struct vnpu_device *vdev, char text[VNPU_FW_LOG_CAPACITY])
{
	struct vnpu_fw_boot_memory *memory = vdev->fw.boot->vaddr;
	u64 written = READ_ONCE(memory->log.written);
	size_t newer = written % VNPU_FW_LOG_CAPACITY;
	size_t older = written < VNPU_FW_LOG_CAPACITY ? 0 : VNPU_FW_LOG_CAPACITY - newer;

	dma_rmb();
	memcpy(text, memory->log_text + newer, older);
	memcpy(text + older, memory->log_text, newer);
	return older + newer;
}
