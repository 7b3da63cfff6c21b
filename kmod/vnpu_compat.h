/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_COMPAT_H
#define VNPU_COMPAT_H

/* The newest kernel's interfaces on top of older ones. Kbuild makes vnpu_probes.h. */

#include <linux/dma-fence.h>
#include <linux/mm.h>
#include <linux/module.h>

#include <drm/drm_gpuvm.h>
#include <drm/gpu_scheduler.h>

#include "vnpu_probes.h"

#ifdef VNPU_HAVE_FENCE_INIT64
#define VNPU_COMPAT_FENCE_OPS
#else
#define VNPU_COMPAT_FENCE_OPS .use_64bit_seqno = true,
#define dma_fence_init64 dma_fence_init
#endif

#ifndef VNPU_HAVE_GEM_STATUS_ACTIVE
#define DRM_GEM_OBJECT_ACTIVE 0
#endif

#ifndef VNPU_HAVE_GPUVM_MAP_REQ
struct drm_gpuvm_map_req {
	struct drm_gpuva_op_map map;
};

static inline int vnpu_compat_gpuvm_sm_map(struct drm_gpuvm *gpuvm, void *priv,
					   const struct drm_gpuvm_map_req *req)
{
	return drm_gpuvm_sm_map(gpuvm, priv, req->map.va.addr, req->map.va.range, req->map.gem.obj,
				req->map.gem.offset);
}

#define drm_gpuvm_sm_map vnpu_compat_gpuvm_sm_map
#endif

#ifndef VNPU_HAVE_IMPORT_NS_STRING
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)
#endif

#if defined(CONFIG_ARCH_SUPPORTS_PMD_PFNMAP) && !defined(VNPU_HAVE_PLAIN_PFN)
#include <linux/pfn_t.h>

#define vmf_insert_pfn_pmd(vmf, pfn, write) \
	vmf_insert_pfn_pmd(vmf, __pfn_to_pfn_t(pfn, PFN_DEV), write)
#endif

#ifdef VNPU_HAVE_SHMEM_VMA_FLAGS
#define VNPU_SHMEM_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define VNPU_SHMEM_NORESERVE VM_NORESERVE
#endif

#ifndef VNPU_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifndef VNPU_HAVE_SCHED_INIT_ARGS
struct drm_sched_init_args {
	const struct drm_sched_backend_ops *ops;
	struct workqueue_struct *submit_wq;
	u32 num_rqs;
	u32 credit_limit;
	long timeout;
	const char *name;
	struct device *dev;
};

static inline int vnpu_compat_sched_init(struct drm_gpu_scheduler *sched,
					 const struct drm_sched_init_args *args)
{
	return drm_sched_init(sched, args->ops, args->submit_wq, args->num_rqs, args->credit_limit,
			      0, args->timeout, NULL, NULL, args->name, args->dev);
}

#define drm_sched_init vnpu_compat_sched_init
#endif

#ifndef VNPU_HAVE_SCHED_JOB_CLIENT_ID
static inline int vnpu_compat_sched_job_init(struct drm_sched_job *job,
					     struct drm_sched_entity *entity, u32 credits,
					     void *owner, u64 client_id)
{
	return drm_sched_job_init(job, entity, credits, owner);
}

#define drm_sched_job_init vnpu_compat_sched_job_init
#endif

#endif
