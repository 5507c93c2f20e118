// SPDX-License-Identifier: GPL-2.0
/* A mapping holds its cover, so the pages count against the quota for as long as it lasts. */

#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "control.h"
#include "watch/cover.h"

#define KTAU_PGOFF_CONTROL	(KTAU_OFF_CONTROL >> PAGE_SHIFT)

static struct page *ktau_mapping_page(const struct ktau_cover *cover, pgoff_t index)
{
	const struct ktau_account *a = &cover->account;
	size_t offset = index << PAGE_SHIFT, shared_bytes = a->plan->layout.shared_bytes;

	if (index == KTAU_PGOFF_CONTROL)
		return virt_to_page(cover->hints);
	if (offset < shared_bytes)
		return vmalloc_to_page((void *)a->shared + offset);
	return virt_to_page(a->ring.pages[(offset - shared_bytes) >> PAGE_SHIFT]);
}

static void ktau_mapping_open(struct vm_area_struct *vma)
{
	struct ktau_cover *cover = vma->vm_private_data;

	kref_get(&cover->refs);
}

static void ktau_mapping_close(struct vm_area_struct *vma)
{
	ktau_cover_put(vma->vm_private_data);
}

/* For a page that madvise() has dropped. The mapping cannot grow, so the index is in range. */
static vm_fault_t ktau_mapping_fault(struct vm_fault *vmf)
{
	vmf->page = ktau_mapping_page(vmf->vma->vm_private_data, vmf->pgoff);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct ktau_mapping_ops = {
	.open = ktau_mapping_open,
	.close = ktau_mapping_close,
	.fault = ktau_mapping_fault,
};

static int ktau_mapping_check(const struct ktau_watch *watch, const struct vm_area_struct *vma)
{
	size_t bytes = vma->vm_end - vma->vm_start;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_flags & VM_EXEC)
		return -EINVAL;
	if (vma->vm_pgoff == KTAU_PGOFF_CONTROL)
		return watch->plan.flags & KTAU_WATCH_PROFILE && bytes == PAGE_SIZE ? 0 : -EINVAL;
	if (vma->vm_pgoff || bytes != watch->map_bytes)
		return -EINVAL;
	return vma->vm_flags & VM_WRITE ? -EPERM : 0;
}

int ktau_mapping_make(struct ktau_watch *watch, struct vm_area_struct *vma)
{
	int err = ktau_mapping_check(watch, vma);
	struct ktau_cover *cover;
	unsigned long i;

	if (err)
		return err;
	mutex_lock(&watch->mutex);
	cover = ktau_cover_own(watch);
	if (cover)
		kref_get(&cover->refs);
	mutex_unlock(&watch->mutex);
	if (!cover)
		return -ESRCH;

	ktau_clock_describe(&cover->account.shared->head.clock);
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP | VM_MIXEDMAP,
		     VM_MAYEXEC | (vma->vm_pgoff ? 0 : VM_MAYWRITE));
	for (i = 0; i < vma_pages(vma) && !err; i++)
		err = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE,
				     ktau_mapping_page(cover, vma->vm_pgoff + i));
	if (err) {
		ktau_cover_put(cover);
		return err;
	}
	vma->vm_private_data = cover;
	vma->vm_ops = &ktau_mapping_ops;
	return 0;
}
