/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_VM_H
#define VNPU_VM_H

#include <linux/sizes.h>

#include <drm/drm_gpuvm.h>

#include <vnpu/hw/fault.h>

#include "vnpu_mmu.h"

struct vnpu_client;

/* The bottom is left out so that a null pointer faults. */
#define VNPU_VM_START		((u64)SZ_64K)
#define VNPU_VM_END		BIT_ULL(VNPU_ADDRESS_BITS)
#define VNPU_VM_MAX_MAPPINGS	65536

/**
 * struct vnpu_vm - A client's address space.
 * @base: The tree of its mappings, and its reference count.
 * @id: The client's name for it.
 * @lock: Guards @base's tree and the next four.
 * @space: Its page tables.
 * @mapping_count: The mappings in the tree.
 * @queue_count: The queues that run in it.
 * @closed: It is being destroyed, and takes nothing new.
 * @banned: One of its jobs has failed. This and the rest are under job_lock.
 * @fault: Why.
 * @guilty_queue_id: The client's name for the queue to blame, or 0.
 */
struct vnpu_vm {
	struct drm_gpuvm base;
	u32 id;
	struct mutex lock; /* see above */
	struct vnpu_space space;
	u32 mapping_count;
	u32 queue_count;
	bool closed;
	bool banned;
	struct vnpu_fault fault;
	u32 guilty_queue_id;
};

/**
 * struct vnpu_mapping - A range of an address space. It holds a reference to its buffer.
 * @base: The range, the buffer and the offset.
 * @flags: A mask of &enum drm_vnpu_bind_flags.
 */
struct vnpu_mapping {
	struct drm_gpuva base;
	u32 flags;
};

static inline struct vnpu_mapping *to_vnpu_mapping(struct drm_gpuva *va)
{
	return container_of(va, struct vnpu_mapping, base);
}

static inline void vnpu_vm_put(struct vnpu_vm *vm)
{
	drm_gpuvm_put(&vm->base);
}

/* vnpu_vm.c */
struct vnpu_vm *vnpu_vm_lookup(struct vnpu_client *client, u32 id);
void vnpu_vm_destroy(struct vnpu_vm *vm);
struct vnpu_vm *vnpu_vm_get_for_queue(struct vnpu_client *client, u32 id);
void vnpu_vm_put_for_queue(struct vnpu_vm *vm);
int vnpu_vm_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_vm_destroy_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_vm_state_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* vnpu_bind.c */
int vnpu_bind_step_map(struct drm_gpuva_op *op, void *priv);
int vnpu_bind_step_remap(struct drm_gpuva_op *op, void *priv);
int vnpu_bind_step_unmap(struct drm_gpuva_op *op, void *priv);
void vnpu_bind_drop_all(struct vnpu_vm *vm);
int vnpu_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif
