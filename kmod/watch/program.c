// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "cover.h"

/*
 * An exec leaves the path that it was given after the environment, where AT_EXECFN points. Only a
 * null pointer follows, at the end of the stack's last page. A program that has moved or
 * overwritten the path fails that test. With FOLL_ANON, no file that the task maps there can make
 * this wait.
 */
static bool ktau_program_from_stack(struct task_struct *task, struct mm_struct *mm,
				    struct ktau_program *program)
{
	unsigned long address = READ_ONCE(mm->env_end);
	char *path = kmalloc(PATH_MAX, GFP_KERNEL);
	size_t bytes, length;
	bool found;

	if (!path)
		return false;
	bytes = max(access_process_vm(task, address, path, PATH_MAX, FOLL_ANON), 0);
	length = strnlen(path, bytes);
	found = length < bytes && PAGE_ALIGNED(address + length + 1 + sizeof(void *)) &&
		*kbasename(path) && !str_has_prefix(path, "/dev/fd/");
	if (found)
		strscpy(program->name, kbasename(path), sizeof(program->name));
	kfree(path);
	return found;
}

/* The lock keeps the file from being replaced and freed. */
static int ktau_program_from_file(struct mm_struct *mm, struct ktau_program *program)
{
	struct file *file;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	rcu_read_lock();
	file = rcu_dereference(mm->exe_file);
	if (file)
		snprintf(program->name, sizeof(program->name), "%pD", file);
	rcu_read_unlock();
	mmap_read_unlock(mm);
	return 0;
}

int ktau_program_of(struct task_struct *task, struct ktau_program *program)
{
	struct mm_struct *mm = get_task_mm(task);
	int err = 0;

	if (!mm)
		return -ESRCH;
	if (!ktau_program_from_stack(task, mm, program))
		err = ktau_program_from_file(mm, program);
	mmput(mm);
	return err;
}
