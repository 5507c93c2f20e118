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
