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

/* For ktau_arguments_free(), or NULL. They are those that /proc/PID/cmdline shows to anyone. */
const struct ktau_arguments *ktau_arguments_read(struct ktau_watch *watch, struct task_struct *task)
{
	struct ktau_arguments *arguments = NULL;
	struct mm_struct *mm = get_task_mm(task);
	unsigned long start, bytes;

	if (!mm)
		return NULL;
	start = READ_ONCE(mm->arg_start);
	bytes = min(READ_ONCE(mm->arg_end) - start, (unsigned long)KTAU_MAX_ARGUMENT_BYTES);
	mmput(mm);
	if (!bytes || ktau_quota_charge(watch, bytes))
		return NULL;
	arguments = kmalloc(struct_size(arguments, text, bytes), KTAU_GFP);
	if (!arguments || access_process_vm(task, start, arguments->text, bytes, FOLL_ANON) != bytes) {
		ktau_quota_refund(watch, bytes);
		kfree(arguments);
		return NULL;
	}
	arguments->bytes = bytes;
	arguments->text[bytes - 1] = '\0';
	return arguments;
}

void ktau_arguments_free(struct ktau_watch *watch, const struct ktau_arguments *arguments)
{
	if (arguments)
		ktau_quota_refund(watch, arguments->bytes);
	kfree(arguments);
}
