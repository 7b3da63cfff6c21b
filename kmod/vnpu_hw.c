// SPDX-License-Identifier: GPL-2.0-only
/* What the device does without firmware: identity, reset, the MMU's registers and clearing. */

#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/sizes.h>

#include <drm/drm_drv.h>
#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"
#include "vnpu_link.h"
#include "vnpu_params.h"
#include "vnpu_pm.h"

#define VNPU_INVALIDATE_POLL_US	50

/* Call this after each poll in vain. @polls starts at 0. */
bool vnpu_hw_is_timed_out(struct vnpu_device *vdev, unsigned int *polls)
{
	if (vnpu_read(vdev, VNPU_REG_HELD_UP) == 1)
		return false;

	/* The first poll began before the device was asked whether it was held up. */
	return (*polls)++ >= DIV_ROUND_UP(READ_ONCE(vnpu_params.firmware_timeout_ms), VNPU_POLL_MS);
}

static int vnpu_hw_identify(struct vnpu_device *vdev)
{
	struct drm_vnpu_properties *properties = &vdev->properties;
	u32 version = vnpu_read(vdev, VNPU_REG_VERSION);
	u64 save_area_size = vnpu_read(vdev, VNPU_REG_SAVE_AREA_SIZE);
	u64 vram_size = vnpu_read(vdev, VNPU_REG_VRAM_SIZE);

	if (!vnpu_hw_is_reachable(vdev)) {
		drm_err(&vdev->drm, "the device does not answer\n");
		return -ENODEV;
	}

	if (VNPU_VERSION_MAJOR(version) != VNPU_VERSION_MAJOR(VNPU_REGISTERS_VERSION) ||
	    version < VNPU_REGISTERS_VERSION) {
		drm_err(&vdev->drm, "the device has registers of version %u.%u, but this driver needs %u.%u: use the QEMU of the same release\n",
			VNPU_VERSION_MAJOR(version), VNPU_VERSION_MINOR(version),
			VNPU_VERSION_MAJOR(VNPU_REGISTERS_VERSION),
			VNPU_VERSION_MINOR(VNPU_REGISTERS_VERSION));
		return -ENODEV;
	}

	if (vram_size < PAGE_SIZE ||
	    vram_size > pci_resource_len(vnpu_pci_dev(vdev), VNPU_BAR_VRAM)) {
		drm_err(&vdev->drm, "%llu bytes of VRAM do not fit BAR %d; was it assigned?\n",
			vram_size, VNPU_BAR_VRAM);
		return -ENODEV;
	}

	if (!save_area_size || save_area_size > SZ_1G) {
		drm_err(&vdev->drm, "the device asks for save areas of %llu bytes\n",
			save_area_size);
		return -ENODEV;
	}

	vdev->save_area_size = PAGE_ALIGN(save_area_size);
	properties->registers_version = version;
	properties->vram_size = PAGE_ALIGN_DOWN(vram_size);
	properties->generation = vnpu_read(vdev, VNPU_REG_GENERATION);
	properties->tiles = vnpu_read(vdev, VNPU_REG_TILES);
	properties->scratchpad_size = vnpu_read(vdev, VNPU_REG_SCRATCHPAD_SIZE);
	properties->work_limit = vnpu_read(vdev, VNPU_REG_WORK_LIMIT);
	properties->nominal_clock_hz = vnpu_read(vdev, VNPU_REG_NOMINAL_CLOCK);
	return 0;
}

static void vnpu_hw_free_pci_state(void *state)
{
	kfree(state);
}

/* Everything here is undone when the driver is unbound. */
int vnpu_hw_init(struct vnpu_device *vdev)
{
	struct pci_dev *pdev = vnpu_pci_dev(vdev);
	struct device *dev = &pdev->dev;
	int ret;

	if (pci_resource_len(pdev, VNPU_BAR_REGISTERS) < VNPU_REGISTERS_SIZE)
		return dev_err_probe(dev, -ENODEV, "the register BAR is too small\n");

	ret = vnpu_link_revive(pdev) ?: pcim_enable_device(pdev);
	if (ret)
		return ret;

	vdev->hw.regs = devm_ioremap_resource(dev, pci_resource_n(pdev, VNPU_BAR_REGISTERS));
	if (IS_ERR(vdev->hw.regs))
		return PTR_ERR(vdev->hw.regs);

	ret = vnpu_hw_identify(vdev) ?: dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	dma_set_max_seg_size(dev, SZ_1G);

	ret = pci_alloc_irq_vectors(pdev, VNPU_INTERRUPT_COUNT, VNPU_INTERRUPT_COUNT, PCI_IRQ_MSIX);
	if (ret < 0)
		return dev_err_probe(dev, ret, "cannot allocate MSI-X vectors\n");

	pci_set_master(pdev);

	ret = pci_save_state(pdev);
	if (ret)
		return ret;

	vdev->hw.pci_state = pci_store_saved_state(pdev);
	if (!vdev->hw.pci_state)
		return -ENOMEM;

	return devm_add_action_or_reset(dev, vnpu_hw_free_pci_state, vdev->hw.pci_state);
}

void vnpu_hw_restore_config(struct vnpu_device *vdev)
{
	struct pci_dev *pdev = vnpu_pci_dev(vdev);

	if (!pci_load_saved_state(pdev, vdev->hw.pci_state))
		pci_restore_state(pdev);
}

static void vnpu_hw_reset(struct vnpu_device *vdev)
{
	struct pci_dev *pdev = vnpu_pci_dev(vdev);

	lockdep_assert_held(&vdev->hw.lock);

	/* Not pci_reset_function(): it takes the device lock, which an unbind holds. */
	if (vnpu_hw_is_reachable(vdev) && !pcie_flr(pdev))
		vnpu_hw_restore_config(vdev);
	else
		pci_clear_master(pdev);
}

/* Brings the device from any state to one in which firmware can boot. */
int vnpu_hw_start(struct vnpu_device *vdev)
{
	struct vnpu_hw *hw = &vdev->hw;
	u32 space;

	lockdep_assert_held(&vdev->control_lock);
	guard(mutex)(&hw->lock);

	/* Leaving D3hot resets it, but a suspend may not have gone that far. */
	if (vnpu_read(vdev, VNPU_REG_CORE_STATE) != VNPU_CORE_OFF)
		vnpu_hw_reset(vdev);

	if (!vnpu_hw_is_reachable(vdev))
		return -ENODEV;

	for (space = 0; space < VNPU_SPACE_COUNT; space++) {
		if (hw->roots[space])
			vnpu_write(vdev, VNPU_REG_SPACE_ROOT(space), hw->roots[space]);
	}

	WRITE_ONCE(hw->on, true);
	wake_up_all(&hw->wait);
	return 0;
}

static void vnpu_hw_add_counters(struct vnpu_device *vdev, u64 counters[VNPU_COUNTER_COUNT])
{
	unsigned int i;

	for (i = 0; i < VNPU_COUNTER_COUNT; i++) {
		u64 value = vnpu_read(vdev, VNPU_REG_COUNTER(i));

		if (value != U64_MAX)
			counters[i] += value;
	}
}

/**
 * vnpu_hw_stop() - Stop using the registers and VRAM.
 * @vdev: The device.
 * @reset: Whether to reset it. False only if the firmware has given up every queue.
 */
void vnpu_hw_stop(struct vnpu_device *vdev, bool reset)
{
	struct vnpu_hw *hw = &vdev->hw;

	lockdep_assert_held(&vdev->control_lock);
	guard(mutex)(&hw->lock);

	if (hw->on) {
		vnpu_mmap_revoke_vram(vdev);
		vnpu_hw_add_counters(vdev, hw->counters);
		WRITE_ONCE(hw->on, false);
	}

	if (reset)
		vnpu_hw_reset(vdev);
}

static int vnpu_hw_lock_on(struct vnpu_device *vdev)
{
	struct vnpu_hw *hw = &vdev->hw;

	for (;;) {
		mutex_lock(&hw->lock);
		if (hw->on)
			return 0;
		mutex_unlock(&hw->lock);

		if (vnpu_device_is_lost(vdev))
			return -ENODEV;
		if (wait_event_killable(hw->wait, READ_ONCE(hw->on) || vnpu_device_is_lost(vdev)))
			return -EINTR;
	}
}

/**
 * vnpu_hw_acquire() - Wake the device, wait out any reset, and take hw.lock.
 * @vdev: The device, which the caller keeps bound, as with drm_dev_enter().
 *
 * Return: 0, to be followed by vnpu_hw_release(), or a negative error.
 */
int vnpu_hw_acquire(struct vnpu_device *vdev)
{
	int ret;

	ret = vnpu_pm_get(vdev);
	if (ret)
		return ret;

	ret = vnpu_hw_lock_on(vdev);
	if (ret)
		vnpu_pm_put(vdev);
	return ret;
}

void vnpu_hw_release(struct vnpu_device *vdev)
{
	mutex_unlock(&vdev->hw.lock);
	vnpu_pm_put(vdev);
}

static int vnpu_hw_wait_for_invalidation(struct vnpu_device *vdev)
{
	unsigned int polls = 0;
	u64 busy;

	do {
		readq_poll_timeout(vdev->hw.regs + VNPU_REG_INVALIDATE_BUSY, busy, busy != 1,
				   VNPU_INVALIDATE_POLL_US, VNPU_POLL_MS * USEC_PER_MSEC);
	} while (busy == 1 && !vnpu_hw_is_timed_out(vdev, &polls));

	return busy ? -EIO : 0;
}

/* Like vnpu_hw_invalidate(), this leaves a sleeping device asleep. */
int vnpu_hw_set_root(struct vnpu_device *vdev, u32 space, u64 entry)
{
	guard(mutex)(&vdev->hw.lock);

	vdev->hw.roots[space] = entry;
	if (!vdev->hw.on)
		return 0;

	vnpu_write(vdev, VNPU_REG_SPACE_ROOT(space), entry);
	return vnpu_hw_wait_for_invalidation(vdev);
}

/* On failure the device may still use old translations, and must be reset. */
int vnpu_hw_invalidate(struct vnpu_device *vdev, u32 space)
{
	guard(mutex)(&vdev->hw.lock);

	if (!vdev->hw.on)
		return 0;

	vnpu_write(vdev, VNPU_REG_INVALIDATE, space);
	return vnpu_hw_wait_for_invalidation(vdev);
}

int vnpu_hw_clear_vram(struct vnpu_device *vdev, u64 offset, u64 size)
{
	while (size) {
		u64 piece = min_t(u64, size, VNPU_CLEAR_MAX_SIZE);
		bool done;
		int ret;

		ret = vnpu_hw_acquire(vdev);
		if (ret)
			return ret;

		vnpu_write(vdev, VNPU_REG_CLEAR_OFFSET, offset);
		vnpu_write(vdev, VNPU_REG_CLEAR_SIZE, piece);
		/* The read also flushes the posted write. */
		done = vnpu_hw_is_reachable(vdev);
		vnpu_hw_release(vdev);
		if (!done)
			return -ENODEV;

		offset += piece;
		size -= piece;
		cond_resched();
	}

	return 0;
}

/* Returns false if the device is not on. @size is at most VNPU_CLEAR_MAX_SIZE. */
bool vnpu_hw_discard_vram(struct vnpu_device *vdev, u64 offset, u64 size)
{
	guard(mutex)(&vdev->hw.lock);

	if (!vdev->hw.on)
		return false;

	vnpu_write(vdev, VNPU_REG_CLEAR_OFFSET, offset);
	vnpu_write(vdev, VNPU_REG_DISCARD_SIZE, size);
	/* The read flushes the posted write, before the range gets a new owner. */
	return vnpu_hw_is_reachable(vdev);
}

void vnpu_hw_read_counters(struct vnpu_device *vdev, u64 counters[VNPU_COUNTER_COUNT])
{
	guard(mutex)(&vdev->hw.lock);

	memcpy(counters, vdev->hw.counters, sizeof(vdev->hw.counters));
	if (vdev->hw.on)
		vnpu_hw_add_counters(vdev, counters);
}
