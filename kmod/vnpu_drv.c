// SPDX-License-Identifier: GPL-2.0-only
/* The module: its parameters, and what it registers with PCI and DRM. */

#include <linux/compat.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/nospec.h>

#include <drm/drm_accel.h>
#include <drm/drm_drv.h>
#include <drm/drm_ioctl.h>

#include "vnpu_bo.h"
#include "vnpu_client.h"
#include "vnpu_fdinfo.h"
#include "vnpu_job.h"
#include "vnpu_params.h"
#include "vnpu_pm.h"
#include "vnpu_query.h"
#include "vnpu_queue.h"
#include "vnpu_vm.h"

#define VNPU_DRIVER_DESCRIPTION	"vnpu virtual neural processing unit"

struct vnpu_params vnpu_params = {
	.firmware = VNPU_FW_FILE_NAME,
	.job_hang_limit_ms = VNPU_DEFAULT_HANG_LIMIT_MS,
	.heartbeat_ms = 500,
	.firmware_timeout_ms = 3 * MSEC_PER_SEC,
};

/* None of these may be 0: only debug_mode lifts the promise that every fence signals. */
static int vnpu_param_set_ms(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, INT_MAX);
}

static const struct kernel_param_ops vnpu_param_ms_ops = {
	.set = vnpu_param_set_ms,
	.get = param_get_uint,
};

module_param_named(firmware, vnpu_params.firmware, charp, 0644);
MODULE_PARM_DESC(firmware, "The firmware file, read at probe (default: " VNPU_FW_FILE_NAME ")");

module_param_cb(job_hang_limit_ms, &vnpu_param_ms_ops, &vnpu_params.job_hang_limit_ms, 0644);
MODULE_PARM_DESC(job_hang_limit_ms, "Time without progress that ends a job with no run-time limit (default: 10000)");

module_param_named(job_time_limit_ms, vnpu_params.job_time_limit_ms, uint, 0644);
MODULE_PARM_DESC(job_time_limit_ms, "Run-time limit of a job that names none (default: 0, for none)");

module_param_named(job_wall_limit_ms, vnpu_params.job_wall_limit_ms, uint, 0644);
MODULE_PARM_DESC(job_wall_limit_ms, "Longest that a job may be first in its ring (default: 0, for no limit)");

module_param_cb(heartbeat_ms, &vnpu_param_ms_ops, &vnpu_params.heartbeat_ms, 0644);
MODULE_PARM_DESC(heartbeat_ms, "Time between checks of the firmware (default: 500)");

module_param_cb(firmware_timeout_ms, &vnpu_param_ms_ops, &vnpu_params.firmware_timeout_ms, 0644);
MODULE_PARM_DESC(firmware_timeout_ms, "Time for the firmware to boot or answer (default: 3000)");

module_param_named(client_memory_limit_mb, vnpu_params.client_memory_limit_mb, uint, 0644);
MODULE_PARM_DESC(client_memory_limit_mb, "Memory limit of each new client (default: 0, for none)");

module_param_named_unsafe(debug_mode, vnpu_params.debug_mode, bool, 0444);
MODULE_PARM_DESC(debug_mode, "Take neither jobs nor the firmware for hung, so that gdb can stop them");

module_param_named_unsafe(dri_nodes, vnpu_params.dri_nodes, bool, 0444);
MODULE_PARM_DESC(dri_nodes, "Appear in /dev/dri and not in /dev/accel, for tools that look only there");

static const struct drm_ioctl_desc vnpu_ioctls[] = {
	DRM_IOCTL_DEF_DRV(VNPU_QUERY, vnpu_query_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_SET_PARAM, vnpu_set_param_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_BO_CREATE, vnpu_bo_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_BO_USERPTR, vnpu_bo_userptr_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_BO_INFO, vnpu_bo_info_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_BO_LABEL, vnpu_bo_label_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_BO_MMAP_OFFSET, vnpu_bo_mmap_offset_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_VM_CREATE, vnpu_vm_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_VM_DESTROY, vnpu_vm_destroy_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_VM_STATE, vnpu_vm_state_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_VM_BIND, vnpu_vm_bind_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_QUEUE_CREATE, vnpu_queue_create_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_QUEUE_DESTROY, vnpu_queue_destroy_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_QUEUE_STATE, vnpu_queue_state_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_QUEUE_WAIT, vnpu_queue_wait_ioctl, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(VNPU_SUBMIT, vnpu_submit_ioctl, DRM_RENDER_ALLOW),
};

/* What all of the driver's own ioctls have in common. */
static int vnpu_ioctl_check(struct file *filp, unsigned int cmd, u8 __user *argument)
{
	unsigned int index = _IOC_NR(cmd) - DRM_COMMAND_BASE;
	struct drm_file *file = filp->private_data;
	size_t known;
	int zeroed;

	if (_IOC_TYPE(cmd) != DRM_IOCTL_BASE || index >= ARRAY_SIZE(vnpu_ioctls))
		return 0;

	if (vnpu_device_is_lost(to_vnpu_device(file->minor->dev)))
		return -ENODEV;

	known = _IOC_SIZE(vnpu_ioctls[array_index_nospec(index, ARRAY_SIZE(vnpu_ioctls))].cmd);
	if (_IOC_SIZE(cmd) <= known)
		return 0;

	/* drm_ioctl() would silently ignore what a newer caller asks for in its extra fields. */
	zeroed = check_zeroed_user(argument + known, _IOC_SIZE(cmd) - known);
	if (zeroed < 0)
		return zeroed;
	return zeroed ? 0 : -E2BIG;
}

static long vnpu_ioctl(struct file *filp, unsigned int cmd, unsigned long argument)
{
	return vnpu_ioctl_check(filp, cmd, (u8 __user *)argument) ?: drm_ioctl(filp, cmd, argument);
}

#ifdef CONFIG_COMPAT
static long vnpu_compat_ioctl(struct file *filp, unsigned int cmd, unsigned long argument)
{
	return vnpu_ioctl_check(filp, cmd, compat_ptr(argument)) ?:
	       drm_compat_ioctl(filp, cmd, argument);
}
#else
#define vnpu_compat_ioctl NULL
#endif

static int vnpu_open(struct inode *inode, struct file *filp)
{
	return vnpu_params.dri_nodes ? drm_open(inode, filp) : accel_open(inode, filp);
}

/* Not DEFINE_DRM_ACCEL_FOPS, which has no fdinfo and aligns no mapping for huge pages. */
static const struct file_operations vnpu_fops = {
	.owner = THIS_MODULE,
	.open = vnpu_open,
	.release = drm_release,
	.unlocked_ioctl = vnpu_ioctl,
	.compat_ioctl = vnpu_compat_ioctl,
	.poll = drm_poll,
	.read = drm_read,
	.llseek = noop_llseek,
	.mmap = drm_gem_mmap,
	.get_unmapped_area = thp_get_unmapped_area,
	.show_fdinfo = drm_show_fdinfo,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

static struct drm_driver vnpu_drm_driver __ro_after_init = {
	.driver_features = DRIVER_GEM | DRIVER_SYNCOBJ | DRIVER_SYNCOBJ_TIMELINE,
	.open = vnpu_client_open,
	.postclose = vnpu_client_close,
	.show_fdinfo = vnpu_show_fdinfo,
	.gem_prime_import = vnpu_bo_import,
	.ioctls = vnpu_ioctls,
	.num_ioctls = ARRAY_SIZE(vnpu_ioctls),
	.fops = &vnpu_fops,
	.name = DRM_VNPU_DRIVER_NAME,
	.desc = VNPU_DRIVER_DESCRIPTION,
	.major = 1,
	.minor = 0,
};

static int vnpu_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct vnpu_device *vdev;

	vdev = devm_drm_dev_alloc(&pdev->dev, &vnpu_drm_driver, struct vnpu_device, drm);
	if (IS_ERR(vdev))
		return PTR_ERR(vdev);

	pci_set_drvdata(pdev, vdev);
	return vnpu_device_init(vdev);
}

static void vnpu_pci_remove(struct pci_dev *pdev)
{
	vnpu_device_fini(pci_get_drvdata(pdev));
}

static const struct pci_device_id vnpu_pci_ids[] = {
	{ PCI_DEVICE(VNPU_PCI_VENDOR_ID, VNPU_PCI_DEVICE_ID) },
	{}
};
MODULE_DEVICE_TABLE(pci, vnpu_pci_ids);

static struct pci_driver vnpu_pci_driver = {
	.name = DRM_VNPU_DRIVER_NAME,
	.id_table = vnpu_pci_ids,
	.probe = vnpu_pci_probe,
	.remove = vnpu_pci_remove,
	.err_handler = &vnpu_pci_error_handlers,
	.driver.pm = pm_ptr(&vnpu_pm_ops),
};

static int __init vnpu_init(void)
{
	/* DRM gives a device the nodes of one kind or of the other. */
	vnpu_drm_driver.driver_features |= vnpu_params.dri_nodes ? DRIVER_RENDER :
								   DRIVER_COMPUTE_ACCEL;
	return pci_register_driver(&vnpu_pci_driver);
}
module_init(vnpu_init);

static void __exit vnpu_exit(void)
{
	pci_unregister_driver(&vnpu_pci_driver);
}
module_exit(vnpu_exit);

MODULE_DESCRIPTION(VNPU_DRIVER_DESCRIPTION);
MODULE_FIRMWARE(VNPU_FW_FILE_NAME);
MODULE_IMPORT_NS("DMA_BUF");
MODULE_LICENSE("GPL");
