// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: CPU mappings
 *
 * The VRAM BAR is dead in D3hot and during a reset, so its mappings are revoked
 * before either, and made again by the fault handler, which wakes the device.
 * Once the device is gone they lead to a dummy page, as DRM asks: SIGBUS would
 * kill a process that has had no chance to notice.
 *
 * System buffers are mapped with their struct pages, unlike those of
 * drm_gem_shmem, so that direct I/O can read a file straight into one.
 */

#include <linux/io.h>
#include <linux/mm.h>

#include <drm/drm_drv.h>

#include "vnpu_bo.h"
#include "vnpu_hw.h"

static u64 vnpu_mmap_offset(struct vnpu_bo *bo, struct vm_area_struct *vma, unsigned long address)
{
	pgoff_t first = vma->vm_pgoff - drm_vma_node_start(&bo->base.vma_node);

	return ((u64)first << PAGE_SHIFT) + (address - vma->vm_start);
}

/* Also stores how many bytes are contiguous from there. */
static unsigned long vnpu_mmap_vram_pfn(struct vnpu_bo *bo, u64 offset, u64 *contiguous)
{
	const struct vnpu_extent *extent = vnpu_bo_find_extent(bo, offset);
	struct pci_dev *pdev = vnpu_pci_dev(vnpu_bo_device(bo));

	offset -= extent->offset;
	*contiguous = extent->size - offset;
	return PHYS_PFN(pci_resource_start(pdev, VNPU_BAR_VRAM) + extent->address + offset);
}

static vm_fault_t vnpu_mmap_insert_huge(struct vm_fault *vmf, struct vnpu_bo *bo)
{
#ifdef CONFIG_ARCH_SUPPORTS_PMD_PFNMAP
	unsigned long address = ALIGN_DOWN(vmf->address, PMD_SIZE);
	struct vm_area_struct *vma = vmf->vma;
	unsigned long pfn;
	u64 contiguous;

	if (address < vma->vm_start || address + PMD_SIZE > vma->vm_end)
		return VM_FAULT_FALLBACK;

	pfn = vnpu_mmap_vram_pfn(bo, vnpu_mmap_offset(bo, vma, address), &contiguous);
	if (contiguous >= PMD_SIZE && IS_ALIGNED(pfn, PTRS_PER_PTE))
		return vmf_insert_pfn_pmd(vmf, pfn, vmf->flags & FAULT_FLAG_WRITE);
#endif
	return VM_FAULT_FALLBACK;
}

/* Maps on to the end of the page table, since a buffer is seldom touched in one place. */
static vm_fault_t vnpu_mmap_insert_small(struct vm_fault *vmf, struct vnpu_bo *bo)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long address = vmf->address;
	unsigned long pfn, end;
	u64 contiguous;
	vm_fault_t ret;

	pfn = vnpu_mmap_vram_pfn(bo, vnpu_mmap_offset(bo, vma, address), &contiguous);
	end = min_t(u64, pmd_addr_end(address, vma->vm_end), address + contiguous);

	ret = vmf_insert_pfn(vma, address, pfn);
	while (ret == VM_FAULT_NOPAGE && (address += PAGE_SIZE) < end)
		ret = vmf_insert_pfn(vma, address, ++pfn);
	return ret;
}

static vm_fault_t vnpu_mmap_insert_dummy(struct vm_fault *vmf, struct vnpu_bo *bo)
{
	if (!READ_ONCE(bo->dummy_page)) {
		struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);

		if (!page)
			return VM_FAULT_OOM;
		if (cmpxchg(&bo->dummy_page, NULL, page))
			__free_page(page);
	}

	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(bo->dummy_page));
}

static vm_fault_t vnpu_mmap_fault_vram(struct vm_fault *vmf, struct vnpu_bo *bo, bool huge)
{
	struct vnpu_device *vdev = vnpu_bo_device(bo);
	vm_fault_t result = VM_FAULT_SIGBUS;
	int ret = -ENODEV;
	int idx;

	if (drm_dev_enter(&vdev->drm, &idx)) {
		ret = vnpu_hw_acquire(vdev);
		if (!ret) {
			list_move(&bo->mapped_link, &vdev->hw.mapped_vram);
			result = huge ? vnpu_mmap_insert_huge(vmf, bo) :
					vnpu_mmap_insert_small(vmf, bo);
			vnpu_hw_release(vdev);
		}
		drm_dev_exit(idx);
	}

	if (ret == -ENODEV)
		return huge ? VM_FAULT_FALLBACK : vnpu_mmap_insert_dummy(vmf, bo);
	return result;
}

static vm_fault_t vnpu_mmap_fault(struct vm_fault *vmf)
{
	struct vnpu_bo *bo = to_vnpu_bo(vmf->vma->vm_private_data);
	u64 offset = vnpu_mmap_offset(bo, vmf->vma, vmf->address);

	if (bo->placement == DRM_VNPU_PLACEMENT_VRAM)
		return vnpu_mmap_fault_vram(vmf, bo, false);

	return vmf_insert_page(vmf->vma, vmf->address, bo->pages[offset >> PAGE_SHIFT]);
}

static vm_fault_t vnpu_mmap_huge_fault(struct vm_fault *vmf, unsigned int order)
{
	struct vnpu_bo *bo = to_vnpu_bo(vmf->vma->vm_private_data);

	if (bo->placement != DRM_VNPU_PLACEMENT_VRAM || order != PMD_SHIFT - PAGE_SHIFT)
		return VM_FAULT_FALLBACK;

	return vnpu_mmap_fault_vram(vmf, bo, true);
}

static int vnpu_mmap_copy_vram(struct vnpu_device *vdev, phys_addr_t address, void *data, int size,
			       bool write)
{
	void __iomem *vram = ioremap_wc(address, size);
	int ret;

	if (!vram)
		return -ENOMEM;

	ret = vnpu_hw_acquire(vdev);
	if (!ret) {
		if (write)
			memcpy_toio(vram, data, size);
		else
			memcpy_fromio(data, vram, size);
		vnpu_hw_release(vdev);
	}

	iounmap(vram);
	return ret ?: size;
}

/*
 * For debuggers, which cannot pin VRAM. Not generic_access_phys(): it needs a page
 * table entry, and a device that is awake.
 */
static int vnpu_mmap_access(struct vm_area_struct *vma, unsigned long address, void *data, int size,
			    int write)
{
	struct vnpu_bo *bo = to_vnpu_bo(vma->vm_private_data);
	struct vnpu_device *vdev = vnpu_bo_device(bo);
	unsigned int in_page = offset_in_page(address);
	unsigned long pfn;
	u64 contiguous;
	int ret, idx;

	if (bo->placement != DRM_VNPU_PLACEMENT_VRAM || (write && !(vma->vm_flags & VM_WRITE)))
		return -EACCES;

	if (!drm_dev_enter(&vdev->drm, &idx))
		return -ENODEV;

	pfn = vnpu_mmap_vram_pfn(bo, vnpu_mmap_offset(bo, vma, address), &contiguous);
	ret = vnpu_mmap_copy_vram(vdev, PFN_PHYS(pfn) + in_page, data,
				  min_t(int, size, PAGE_SIZE - in_page), write);
	drm_dev_exit(idx);
	return ret;
}

const struct vm_operations_struct vnpu_bo_vm_ops = {
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
	.fault = vnpu_mmap_fault,
	.huge_fault = vnpu_mmap_huge_fault,
	.access = vnpu_mmap_access,
};

/* DRM or dma-buf has checked that the mapping lies inside the buffer. */
int vnpu_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	struct vnpu_bo *bo = to_vnpu_bo(obj);
	unsigned long count = vma_pages(vma);
	u64 offset;

	if (!(vma->vm_flags & VM_MAYSHARE) || (bo->flags & DRM_VNPU_BO_NO_MMAP))
		return -EINVAL;

	/* Of the driver's own buffers, only a queue's status page is on show. */
	if (bo->vaddr) {
		if (count > 1)
			return -EINVAL;
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);

	if (bo->placement == DRM_VNPU_PLACEMENT_VRAM) {
		vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_HUGEPAGE);
		vma->vm_page_prot = pgprot_decrypted(pgprot_writecombine(vma->vm_page_prot));
		return 0;
	}

	/* Only to save faults: the handler makes up for whatever this leaves out. */
	vm_flags_set(vma, VM_MIXEDMAP);
	offset = vnpu_mmap_offset(bo, vma, vma->vm_start);
	vm_insert_pages(vma, vma->vm_start, bo->pages + (offset >> PAGE_SHIFT), &count);
	return 0;
}

void vnpu_mmap_revoke_vram(struct vnpu_device *vdev)
{
	struct vnpu_bo *bo, *next;

	lockdep_assert_held(&vdev->hw.lock);

	list_for_each_entry_safe(bo, next, &vdev->hw.mapped_vram, mapped_link) {
		drm_vma_node_unmap(&bo->base.vma_node, vdev->drm.anon_inode->i_mapping);
		list_del_init(&bo->mapped_link);
	}
}

/* The buffer is being freed, so it has no mapping left. */
void vnpu_mmap_forget_vram(struct vnpu_bo *bo)
{
	scoped_guard(mutex, &vnpu_bo_device(bo)->hw.lock)
		list_del(&bo->mapped_link);

	if (bo->dummy_page)
		__free_page(bo->dummy_page);
}
