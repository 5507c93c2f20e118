/* SPDX-License-Identifier: GPL-2.0 */
/* Memory management. */
#ifndef KTAU_COMPAT_MM_H
#define KTAU_COMPAT_MM_H

#include <linux/log2.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifdef HAVE_VMA_ITERATOR
#define KTAU_VMA_ITERATOR(name, mm)	VMA_ITERATOR(name, mm, 0)
#define ktau_for_each_vma(name, vma)	for_each_vma(name, vma)
#else
#define KTAU_VMA_ITERATOR(name, mm)	struct vm_area_struct *name = (mm)->mmap
#define ktau_for_each_vma(name, vma)	for (vma = name; vma; vma = vma->vm_next)
#endif

/* On an overlay, a mapping has the file beneath. Older kernels give that the overlay's path. */
#ifdef HAVE_FILE_USER_PATH
#define ktau_file_user_path(file)	file_user_path(file)
#else
#define ktau_file_user_path(file)	(&(file)->f_path)
#endif

static inline u64 ktau_inode_mtime_ns(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_MTIME
	struct timespec64 mtime = inode_get_mtime(inode);
#else
	struct timespec64 mtime = inode->i_mtime;
#endif

	return mtime.tv_sec * NSEC_PER_SEC + mtime.tv_nsec;
}

/* Above 192 bytes, which is all that is asked here, kmalloc() deals in powers of two. */
#ifndef HAVE_KMALLOC_SIZE_ROUNDUP
#define kmalloc_size_roundup(size) roundup_pow_of_two(size)
#endif

/*
 * The kernel's version also serves interrupts, through a variable that older kernels do
 * not export. There, what an interrupt allocates is charged to no cgroup.
 */
static inline struct mem_cgroup *ktau_set_active_memcg(struct mem_cgroup *memcg)
{
#if defined(CONFIG_MEMCG) && !defined(HAVE_SET_ACTIVE_MEMCG)
	return in_task() ? xchg(&current->active_memcg, memcg) : NULL;
#else
	return set_active_memcg(memcg);
#endif
}

/* The tightest limit on the memory of @memcg, in pages. */
static inline unsigned long ktau_memcg_limit(const struct mem_cgroup *memcg)
{
	unsigned long pages = PAGE_COUNTER_MAX;
#ifdef CONFIG_MEMCG
	const struct page_counter *counter;

	for (counter = memcg ? &memcg->memory : NULL; counter; counter = counter->parent)
		pages = min(pages, READ_ONCE(counter->max));
#endif
	return pages;
}

#endif /* KTAU_COMPAT_MM_H */
