// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Starting, stopping and recovering
 *
 * Whoever sees the firmware fail already holds control_lock, and resets the
 * device there and then. So recovery never waits for a stalled request, and when
 * a request to destroy a queue returns, the queue has stopped one way or the
 * other. A reset worker would need each of those callers to drop the lock, wait
 * and look again.
 *
 * Rings, status pages and page tables are in system memory and VRAM survives, so
 * a reset loses only the jobs that had started.
 *
 * The monitor finds the failures that no request runs into, and drives the
 * watchdog.
 */

#include <drm/drm_print.h>

#include "vnpu_bo.h"
#include "vnpu_coredump.h"
#include "vnpu_fw.h"
#include "vnpu_hw.h"
#include "vnpu_job.h"
#include "vnpu_params.h"
#include "vnpu_queue.h"
#include "vnpu_recovery.h"
#include "vnpu_trace.h"
#include "vnpu_watchdog.h"

#define VNPU_START_ATTEMPTS	3
#define VNPU_PCI_RECOVERY_MS	5000

static void vnpu_monitor_arm(struct vnpu_device *vdev)
{
	vdev->recovery.last_check = ktime_get();
	queue_delayed_work(vdev->wq, &vdev->recovery.monitor,
			   msecs_to_jiffies(READ_ONCE(vnpu_params.heartbeat_ms)));
}

/* The time since it was armed. A long gap means that the machine stood still, and is left out. */
static u64 vnpu_monitor_elapsed_ns(struct vnpu_device *vdev)
{
	u64 period_ns = (u64)READ_ONCE(vnpu_params.heartbeat_ms) * NSEC_PER_MSEC;

	return min_t(u64, ktime_sub(ktime_get(), vdev->recovery.last_check), 2 * period_ns);
}

/* Boots the firmware and gives it every queue. After a failure, call vnpu_stop(). */
int vnpu_start(struct vnpu_device *vdev)
{
	int ret;

	ret = vnpu_hw_start(vdev);
	if (ret)
		return ret;

	vnpu_jobs_settle(vdev);

	ret = vnpu_fw_boot(vdev) ?: vnpu_queues_resume(vdev);
	if (ret)
		return ret;

	vdev->fw.running = true;
	vnpu_monitor_arm(vdev);
	vnpu_vram_discard_soon(vdev);
	return 0;
}

static void vnpu_stop(struct vnpu_device *vdev, bool reset)
{
	vdev->fw.running = false;
	cancel_delayed_work(&vdev->recovery.monitor);
	vnpu_jobs_hold(vdev);
	vnpu_hw_stop(vdev, reset);
}

static void vnpu_abandon_locked(struct vnpu_device *vdev)
{
	WRITE_ONCE(vdev->lost, true);
	vdev->recovery.pci_wait_ns = 0;
	vnpu_stop(vdev, true);
	vnpu_jobs_abandon(vdev);
	wake_up_all(&vdev->hw.wait);
}

/* Gives the device up for good. Every fence has signalled on return. */
void vnpu_abandon(struct vnpu_device *vdev)
{
	/* Before the lock, so that a request or a recovery in progress ends at once. */
	WRITE_ONCE(vdev->lost, true);
	wake_up_all(&vdev->fw.wait);

	guard(mutex)(&vdev->control_lock);
	vnpu_abandon_locked(vdev);
}

void vnpu_start_or_abandon(struct vnpu_device *vdev)
{
	unsigned int attempt;
	int ret = 0;

	lockdep_assert_held(&vdev->control_lock);

	if (vdev->fw.running || vnpu_device_is_lost(vdev))
		return;

	for (attempt = 0; attempt < VNPU_START_ATTEMPTS; attempt++) {
		ret = vnpu_start(vdev);
		if (!ret)
			return;
		if (ret == -ENODEV)
			break;

		vnpu_stop(vdev, true);
	}

	if (!vnpu_device_is_lost(vdev))
		drm_err(&vdev->drm, "device lost: %s\n",
			ret == -ENODEV ? "its link is down" : "the firmware does not start");
	vnpu_abandon_locked(vdev);
}

/* Resets the device. The next start fails the jobs that this interrupts. */
void vnpu_stop_after_failure(struct vnpu_device *vdev, const char *reason)
{
	lockdep_assert_held(&vdev->control_lock);

	if (!vdev->fw.running)
		return;

	/* Callers count on the hardware having stopped, even if a removal is next in line. */
	if (vnpu_device_is_lost(vdev)) {
		vnpu_abandon_locked(vdev);
		return;
	}

	/* Without a link the next start decides: AER may bring it back. */
	if (!vnpu_hw_is_reachable(vdev)) {
		vnpu_stop(vdev, true);
		return;
	}

	if (vnpu_read(vdev, VNPU_REG_CORE_STATE) == VNPU_CORE_HALTED) {
		drm_err(&vdev->drm, "the firmware crashed: %s at %#llx, address %#llx\n",
			vnpu_fault_cause_text(vnpu_read(vdev, VNPU_REG_HALT_CAUSE)),
			vnpu_read(vdev, VNPU_REG_HALT_PC), vnpu_read(vdev, VNPU_REG_HALT_ADDRESS));
		reason = "firmware crash";
	}

	drm_err(&vdev->drm, "resetting the device: %s\n", reason);
	trace_vnpu_reset(vdev, reason);
	vnpu_coredump_capture(vdev, reason);
	vnpu_stop(vdev, true);
	/* Last, so that a job from a client that has seen the count is not lost to this reset. */
	atomic64_inc(&vdev->recovery.reset_count);
}

void vnpu_recover_locked(struct vnpu_device *vdev, const char *reason)
{
	/* Whoever stopped the device will start it. */
	if (!vdev->fw.running)
		return;

	vnpu_stop_after_failure(vdev, reason);
	vnpu_start_or_abandon(vdev);
}

void vnpu_recover(struct vnpu_device *vdev, const char *reason)
{
	guard(mutex)(&vdev->control_lock);
	vnpu_recover_locked(vdev, reason);
}

/*
 * If the PCI core's recovery fails it does not call the driver again, so the monitor
 * takes over after a while. Otherwise the jobs that are waiting would never end.
 */
void vnpu_stop_for_pci_recovery(struct vnpu_device *vdev)
{
	if (!vdev->fw.running)
		return;

	vnpu_stop_after_failure(vdev, "PCI error");
	vdev->recovery.pci_wait_ns = (u64)VNPU_PCI_RECOVERY_MS * NSEC_PER_MSEC;
	vnpu_monitor_arm(vdev);
}

void vnpu_start_after_pci_recovery(struct vnpu_device *vdev)
{
	lockdep_assert_held(&vdev->control_lock);

	if (!vdev->recovery.pci_wait_ns || vnpu_device_is_lost(vdev))
		return;

	vdev->recovery.pci_wait_ns = 0;
	vnpu_hw_restore_config(vdev);
	vnpu_start_or_abandon(vdev);
}

/* Stops the device so that the next start goes on with the jobs that are running. */
void vnpu_suspend(struct vnpu_device *vdev)
{
	lockdep_assert_held(&vdev->control_lock);

	vnpu_start_after_pci_recovery(vdev);
	if (!vdev->fw.running)
		return;

	vnpu_jobs_hold(vdev);
	if (vnpu_queues_suspend(vdev)) {
		vnpu_stop_after_failure(vdev, "a queue did not suspend");
		return;
	}

	vnpu_stop(vdev, false);
	vnpu_jobs_poll(vdev);
}

/* Returns what is wrong with the device, or NULL. */
static const char *vnpu_monitor_check(struct vnpu_device *vdev)
{
	u64 elapsed_ns = vnpu_monitor_elapsed_ns(vdev);

	if (vnpu_read(vdev, VNPU_REG_CORE_STATE) != VNPU_CORE_READY)
		return "the firmware has stopped";
	if (READ_ONCE(vdev->recovery.bad_status))
		return "a queue's status is impossible";
	if (!vnpu_params.debug_mode && vnpu_fw_ping(vdev))
		return "no heartbeat";
	if (vnpu_watchdog_check(vdev, elapsed_ns))
		return "an overdue job did not stop";

	return NULL;
}

static void vnpu_monitor_work(struct work_struct *work)
{
	struct vnpu_device *vdev = container_of(work, struct vnpu_device, recovery.monitor.work);
	const char *failure;
	bool cookie;

	/* In case an interrupt was lost. */
	cookie = dma_fence_begin_signalling();
	vnpu_jobs_poll(vdev);
	dma_fence_end_signalling(cookie);

	guard(mutex)(&vdev->control_lock);

	if (vdev->recovery.pci_wait_ns) {
		u64 elapsed_ns = vnpu_monitor_elapsed_ns(vdev);

		if (elapsed_ns < vdev->recovery.pci_wait_ns) {
			vdev->recovery.pci_wait_ns -= elapsed_ns;
			vnpu_monitor_arm(vdev);
		} else {
			vnpu_start_after_pci_recovery(vdev);
		}
		return;
	}

	if (!vdev->fw.running)
		return;

	failure = vnpu_monitor_check(vdev);
	if (failure)
		vnpu_recover_locked(vdev, failure);
	else
		vnpu_monitor_arm(vdev);
}

void vnpu_monitor_init(struct vnpu_device *vdev)
{
	INIT_DELAYED_WORK(&vdev->recovery.monitor, vnpu_monitor_work);
}

void vnpu_monitor_fini(struct vnpu_device *vdev)
{
	disable_delayed_work_sync(&vdev->recovery.monitor);
}

/* Has the monitor look now. Any context may call this. */
void vnpu_monitor_kick(struct vnpu_device *vdev)
{
	mod_delayed_work(vdev->wq, &vdev->recovery.monitor, 0);
}
