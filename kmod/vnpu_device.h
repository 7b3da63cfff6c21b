/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_DEVICE_H
#define VNPU_DEVICE_H

#include <linux/idr.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <drm/drm_device.h>
#include <drm/drm_mm.h>

#include <uapi/drm/vnpu_accel.h>
#include <vnpu/hw/registers.h>

#include "vnpu_compat.h"
#include "vnpu_mmu.h"

/**
 * DOC: Locking
 *
 * From the outermost in:
 *
 * 1. clients_lock, a queue's submit_lock, an address space's lock and
 *    fw.space_lock: each guards its own object. memory.bos_lock and
 *    memory.vram_lock, for the lists of buffers and of free VRAM, nest inside.
 * 2. control_lock: the mailbox, and starting and stopping the firmware.
 *    Recovery runs under it, so its holders never allocate memory, wait for a
 *    fence or take a power reference.
 * 3. hw.lock: registers that need no firmware, and CPU mappings of VRAM.
 * 4. job_lock: the progress of every queue. The interrupt handler takes it.
 *
 * Suspend takes control_lock and hw.lock, so under them fw.running and hw.on can
 * be trusted without a power reference. One is needed only to wake the device.
 */

/**
 * struct vnpu_hw - The device without its firmware.
 * @regs: BAR 0.
 * @pci_state: Configuration space, to restore after a reset.
 * @lock: Guards the fields below, and sequences of register accesses.
 * @on: The registers and VRAM can be used. Otherwise the device runs no job, and
 *	will be reset before it runs another.
 * @wait: Woken when @on is set or the device is lost.
 * @roots: Each address space's root entry, to restore after a reset.
 * @counters: The totals up to the last reset.
 * @mapped_vram: The VRAM buffers that the CPU may have page table entries for.
 */
struct vnpu_hw {
	void __iomem *regs;
	struct pci_saved_state *pci_state;
	struct mutex lock; /* see above */
	bool on;
	wait_queue_head_t wait;
	u64 roots[VNPU_SPACE_COUNT];
	u64 counters[VNPU_COUNTER_COUNT];
	struct list_head mapped_vram;
};

/**
 * struct vnpu_fw - The firmware.
 * @space: Its address space.
 * @space_lock: Serialises changes to @space.
 * @image: The payload of its file, kept to boot from again.
 * @image_size: The payload's size.
 * @boot: The boot arguments and the log.
 * @running: It has booted, and has every queue. Under control_lock.
 * @request_id: That of the latest request. Under control_lock.
 * @wait: Woken by a reply, by a change of the core's state and by loss.
 */
struct vnpu_fw {
	struct vnpu_space space;
	struct mutex space_lock; /* see above */
	struct vnpu_bo *image;
	u32 image_size;
	struct vnpu_bo *boot;
	bool running;
	u32 request_id;
	wait_queue_head_t wait;
};

/**
 * struct vnpu_memory - The pools that buffers come from.
 * @vram: The allocator of device memory.
 * @vram_used: Bytes allocated from it.
 * @freed: A bit for each large page of it in which something was freed.
 * @vram_lock: Guards those three.
 * @discard_work: Gives the host back those of @freed that are still unused.
 * @shmem: A tmpfs that uses huge pages, or NULL.
 * @system_used: Bytes of system memory in buffers and page tables.
 * @bos: Every buffer.
 * @bos_lock: Guards @bos, and each buffer's label and DMA mapping.
 */
struct vnpu_memory {
	struct drm_mm vram;
	u64 vram_used;
	unsigned long *freed;
	struct mutex vram_lock; /* see above */
	struct delayed_work discard_work;
	struct vfsmount *shmem;
	atomic64_t system_used;
	struct list_head bos;
	struct mutex bos_lock; /* see above */
};

/**
 * struct vnpu_recovery - Noticing failures, and reporting them.
 * @monitor: Runs once a heartbeat while the firmware does.
 * @last_check: When it last did.
 * @pci_wait_ns: If not 0, how much longer to wait for the PCI core to finish its
 *	recovery. Under control_lock.
 * @bad_status: A status page held something impossible. Under job_lock.
 * @reset_count: Recoveries so far.
 * @dump: The latest core dump. Under control_lock.
 * @dump_work: Hands @dump to devcoredump, which allocates.
 */
struct vnpu_recovery {
	struct delayed_work monitor;
	ktime_t last_check;
	u64 pci_wait_ns;
	bool bad_status;
	atomic64_t reset_count;
	struct vnpu_dump *dump;
	struct work_struct dump_work;
};

/**
 * struct vnpu_device - One PCI function.
 * @drm: Its DRM device, which open files and dma-bufs keep past removal.
 * @properties: What it is; constant after probe.
 * @save_area_size: The VRAM that each queue needs to be preempted.
 * @lost: It is being removed, or has failed for good. Never cleared.
 * @wq: Runs the schedulers and the monitor.
 * @control_lock: See "Locking".
 * @hw: See &struct vnpu_hw.
 * @fw: See &struct vnpu_fw.
 * @memory: See &struct vnpu_memory.
 * @recovery: See &struct vnpu_recovery.
 * @hwmon: The sensors' device, or NULL.
 * @space_ids: The address space numbers in use.
 * @queue_ids: The queue numbers in use.
 * @job_lock: See "Locking".
 * @queues: Every queue. Changed under both @control_lock and @job_lock.
 * @busy_queues: Those with jobs in their rings. Under @job_lock.
 * @clients: Every open file.
 * @clients_lock: Guards @clients, and is held while one is torn down.
 */
struct vnpu_device {
	struct drm_device drm;
	struct drm_vnpu_properties properties;
	u64 save_area_size;
	bool lost;
	struct workqueue_struct *wq;
	struct mutex control_lock; /* see above */
	struct vnpu_hw hw;
	struct vnpu_fw fw;
	struct vnpu_memory memory;
	struct vnpu_recovery recovery;
	struct device *hwmon;
	struct ida space_ids;
	struct ida queue_ids;
	spinlock_t job_lock; /* see above */
	struct list_head queues;
	struct list_head busy_queues;
	struct list_head clients;
	struct mutex clients_lock; /* see above */
};

static inline struct vnpu_device *to_vnpu_device(struct drm_device *drm)
{
	return container_of(drm, struct vnpu_device, drm);
}

static inline struct pci_dev *vnpu_pci_dev(struct vnpu_device *vdev)
{
	return to_pci_dev(vdev->drm.dev);
}

static inline bool vnpu_device_is_lost(struct vnpu_device *vdev)
{
	return READ_ONCE(vdev->lost);
}

int vnpu_device_init(struct vnpu_device *vdev);
void vnpu_device_fini(struct vnpu_device *vdev);

#endif
