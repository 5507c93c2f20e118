/* SPDX-License-Identifier: GPL-2.0 */
/* Memory management. */
#ifndef KTAU_COMPAT_MM_H
#define KTAU_COMPAT_MM_H

#include <linux/log2.h>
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

/* The kernel's version also serves interrupts, through a variable that it does not export. */
#if defined(CONFIG_MEMCG) && !defined(HAVE_SET_ACTIVE_MEMCG)
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
#endif

#endif /* KTAU_COMPAT_MM_H */
