// SPDX-License-Identifier: GPL-2.0
/* KTAU_MSG_SAMPLE: a thread's registers, the top of its stack, and its executable mappings. */

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cover.h"

/* Past this, what a watch's reader has not taken is lost. It is woken at a sixteenth. */
#define KTAU_SAMPLES_MAX_BYTES	SZ_16M

/* With more mappings than this, only their total size tells whether they have changed. */
#define KTAU_MAPS_COMPARED	1024

#define KTAU_MAPS_ROOM		SZ_32K
#define KTAU_PATHS_ROOM		SZ_64K

static_assert(sizeof(struct ktau_sample) + sizeof_field(struct ktau_requests, weights) +
	      KTAU_MAX_STACK_BYTES + KTAU_MAPS_ROOM + KTAU_PATHS_ROOM <= KTAU_SAMPLE_MAX_BYTES);

/* Rows and their paths, before they are copied to a message of the right size. */
struct ktau_maps {
	u32 count;
	u32 paths_bytes;
	struct ktau_map_row rows[KTAU_MAPS_ROOM / sizeof(struct ktau_map_row)];
	char paths[KTAU_PATHS_ROOM];
	char buf[PATH_MAX];
};

/* Never 0, which stands for a thread that has sent none. */
static u64 ktau_maps_hash(struct mm_struct *mm)
{
	KTAU_VMA_ITERATOR(iterator, mm);
	struct vm_area_struct *vma;
	u64 hash = mm->exec_vm;

	if (mm->map_count > KTAU_MAPS_COMPARED)
		return hash << 1 | 1;
	ktau_for_each_vma(iterator, vma)
		if (vma->vm_flags & VM_EXEC)
			hash = (hash + vma->vm_start + (vma->vm_end << 16) +
				(vma->vm_file ? ktau_inode_key(file_inode(vma->vm_file)) : 0)) *
			       GOLDEN_RATIO_64;
	return hash | 1;
}

static void ktau_maps_add(struct ktau_maps *maps, struct vm_area_struct *vma)
{
	struct ktau_map_row *row = &maps->rows[maps->count++];
	const char *path = NULL;

	*row = (struct ktau_map_row){ .start = vma->vm_start, .end = vma->vm_end };
	if (vma->vm_file) {
		row->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		row->inode = d_inode(ktau_file_user_path(vma->vm_file)->dentry)->i_ino;
		row->file_bytes = i_size_read(file_inode(vma->vm_file));
		row->mtime_ns = ktau_inode_mtime_ns(file_inode(vma->vm_file));
		path = ktau_file_path(vma->vm_file, maps->buf);
	} else if (vma->vm_start == (unsigned long)vma->vm_mm->context.vdso) {
		path = "[vdso]";
	}
	if (path && strlen(path) < sizeof(maps->paths) - maps->paths_bytes) {
		row->path = maps->paths_bytes;
		maps->paths_bytes += strscpy(maps->paths + row->path, path, strlen(path) + 1) + 1;
	}
}

static struct ktau_maps *ktau_maps_read(struct mm_struct *mm)
{
	KTAU_VMA_ITERATOR(iterator, mm);
	struct ktau_maps *maps = kvmalloc(sizeof(*maps), GFP_KERNEL | __GFP_NOWARN);
	struct vm_area_struct *vma;

	if (!maps)
		return NULL;
	maps->count = 0;
	maps->paths[0] = '\0';
	maps->paths_bytes = 1;
	ktau_for_each_vma(iterator, vma)
		if (vma->vm_flags & VM_EXEC && maps->count < ARRAY_SIZE(maps->rows))
			ktau_maps_add(maps, vma);
	return maps;
}

/* What lies beyond the stack's mapping may be a device's memory. The arguments are not needed. */
static u32 ktau_stack_bytes(struct mm_struct *mm, unsigned long sp)
{
	struct vm_area_struct *vma = find_vma(mm, sp);
	unsigned long end;

	if (!vma || sp < vma->vm_start || vma->vm_flags & (VM_IO | VM_PFNMAP))
		return 0;
	end = mm->start_stack > sp && mm->start_stack < vma->vm_end ? mm->start_stack : vma->vm_end;
	return min(end - sp, (unsigned long)KTAU_MAX_STACK_BYTES);
}

/* The caller's own pages are never faulted in: that would count as its fault. */
static void ktau_stack_copy(struct task_struct *task, unsigned long sp, char *to, u32 bytes)
{
	u32 run;

	for (; bytes; sp += run, to += run, bytes -= run) {
		run = min_t(u32, bytes, PAGE_SIZE - offset_in_page(sp));
		if (task == current ? copy_from_user_nofault(to, (void __user *)sp, run) :
				      access_process_vm(task, sp, to, run, FOLL_ANON) != run)
			memset(to, 0, run);
	}
}

static void *ktau_sample_table(struct ktau_sample *s, struct ktau_array *table, u32 count, u32 stride)
{
	void *rows = (void *)s + s->msg.size;

	*table = (struct ktau_array){ s->msg.size, count, stride };
	s->msg.size += ALIGN(count * stride, 8);
	memset(rows + count * stride, 0, ALIGN(count * stride, 8) - count * stride);
	return rows;
}

static u32 ktau_context_read(const struct ktau_cover *cover, struct task_struct *task)
{
	unsigned long address = READ_ONCE(cover->hints->context);
	u32 context;

	if (!address)
		return KTAU_CELL_NONE;
	if (task == current ? copy_from_user_nofault(&context, (void __user *)address, 4) :
			      access_process_vm(task, address, &context, 4, 0) != 4)
		return KTAU_CELL_NONE;
	return context;
}

static void ktau_sample_fill(struct ktau_sample *s, struct ktau_cover *cover, struct task_struct *task,
			     const struct ktau_requests *r, const struct ktau_maps *maps)
{
	struct pid_namespace *ns = ktau_watch_of(&cover->account)->pid_ns;

	*s = (struct ktau_sample){
		.msg = { KTAU_MSG_SAMPLE, sizeof(*s), ktau_cover_id(cover) },
		.pid = pid_nr_ns(cover->pid, ns),
		.tid = pid_nr_ns(cover->tid, ns),
		.own_pid = pid_nr_ns(cover->pid, ns_of_pid(cover->pid)),
		.flags = maps ? KTAU_SAMPLE_MAPS : 0,
		.context = ktau_context_read(cover, task),
		.wake = r->wake,
	};
	memcpy(ktau_sample_table(s, &s->weights, r->nr_weights, sizeof(*r->weights)), r->weights,
	       r->nr_weights * sizeof(*r->weights));
	if (!maps)
		return;
	memcpy(ktau_sample_table(s, &s->maps, maps->count, sizeof(*maps->rows)), maps->rows,
	       maps->count * sizeof(*maps->rows));
	memcpy(ktau_sample_table(s, &s->strings, maps->paths_bytes, 1), maps->paths,
	       maps->paths_bytes);
}

static struct ktau_queued_sample *ktau_sample_alloc(struct ktau_watch *watch, size_t size)
{
	size_t bytes = sizeof(struct ktau_queued_sample) + size;
	struct ktau_queued_sample *sample;

	if (atomic_long_read(&watch->sample_bytes) > KTAU_SAMPLES_MAX_BYTES ||
	    !ktau_quota_allows_growth(watch) || ktau_quota_charge(watch, bytes))
		return NULL;
	sample = kvmalloc(bytes, KTAU_GFP);
	if (!sample) {
		ktau_quota_refund(watch, bytes);
		return NULL;
	}
	sample->bytes = bytes;
	atomic_long_add(bytes, &watch->sample_bytes);
	return sample;
}

void ktau_sample_free(struct ktau_watch *watch, struct ktau_queued_sample *sample)
{
	atomic_long_sub(sample->bytes, &watch->sample_bytes);
	ktau_quota_refund(watch, sample->bytes);
	kvfree(sample);
}

/* Returns NULL if there is nothing to sample, or the sample is lost. */
struct ktau_queued_sample *ktau_sample_take(struct ktau_cover *cover, struct task_struct *task,
					    struct pt_regs *regs, const struct ktau_requests *r)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	unsigned long sp = user_stack_pointer(regs);
	struct ktau_queued_sample *sample = NULL;
	struct mm_struct *mm = get_task_mm(task);
	struct ktau_maps *maps = NULL;
	u32 stack_bytes;
	u64 hash;

	if (!mm)
		return NULL;
	if (!ktau_regs_are_native(regs) || mmap_read_lock_killable(mm))
		goto out_put;
	stack_bytes = ktau_stack_bytes(mm, sp);
	hash = ktau_maps_hash(mm);
	if (hash != cover->maps_hash)
		maps = ktau_maps_read(mm);
	mmap_read_unlock(mm);

	if (maps || hash == cover->maps_hash)
		sample = ktau_sample_alloc(watch, sizeof(struct ktau_sample) + sizeof(r->weights) +
					   ALIGN(stack_bytes, 8) +
					   (maps ? maps->count * sizeof(*maps->rows) +
						   ALIGN(maps->paths_bytes, 8) : 0));
	if (sample) {
		struct ktau_sample *s = &sample->message;

		sample->maps_hash = hash;
		ktau_sample_fill(s, cover, task, r, maps);
		ktau_regs_to_dwarf(regs, s->regs);
		ktau_stack_copy(task, sp, ktau_sample_table(s, &s->stack, stack_bytes, 1), stack_bytes);
	} else {
		ktau_watch_lose(watch, KTAU_LOST_STACKS, 1);
	}
	kvfree(maps);
out_put:
	mmput(mm);
	return sample;
}

/* Queue or drop @sample. New mappings wake the reader, since it must open their files in time. */
void ktau_sample_send(struct ktau_cover *cover, struct ktau_queued_sample *sample, bool wanted)
{
	struct ktau_watch *watch = ktau_watch_of(&cover->account);
	bool urgent = sample->message.flags & KTAU_SAMPLE_MAPS;

	if (!wanted) {
		ktau_sample_free(watch, sample);
		return;
	}
	cover->maps_hash = sample->maps_hash;
	llist_add(&sample->node, &watch->samples);
	if (urgent || atomic_long_read(&watch->sample_bytes) > KTAU_SAMPLES_MAX_BYTES / 16) {
		WRITE_ONCE(watch->filling, true);
		wake_up_interruptible(&watch->poll);
	}
}
