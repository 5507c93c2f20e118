// SPDX-License-Identifier: MIT
/*
 * Whole profiles in their packed form: a struct head, then for each thread a struct
 * task_head and its entries. Nothing in it need be aligned.
 */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sys.h"
#include "classic.h"

#define MAGIC		0x4b544150
#define SPARE_BYTES	16384	/* for the first threads to be measured after read_size() */

struct head {
	uint32_t magic;
	uint32_t nr_tasks;
};

struct task_head {
	int32_t pid;
	uint32_t size;
};

struct packer {
	const pid_t *pids;
	unsigned int nr_pids;	/* 0 for all */
	char *buf;
	size_t room;
	size_t used;		/* goes on counting past the room */
	struct head head;
};

static void put(struct packer *p, const void *bytes, size_t size)
{
	if (size && p->used + size <= p->room)
		memcpy(p->buf + p->used, bytes, size);
	p->used += size;
}

static void pack_task(void *context, const ktau_output *task, int alive)
{
	struct task_head head = { task->pid, task->size };
	struct packer *p = context;
	bool wanted = !p->nr_pids;

	for (unsigned int i = 0; i < p->nr_pids; i++)
		wanted |= alive && p->pids[i] == task->pid;
	if (!wanted)
		return;
	p->head.nr_tasks++;
	put(p, &head, sizeof(head));
	put(p, task->ent_lst, task->size * sizeof(*task->ent_lst));
}

/* Returns the bytes that it takes, whether they fit or not. */
static long pack(int type, int self, const pid_t *pids, unsigned int nr_pids, char *buf, size_t room)
{
	pid_t caller = ktau_sys(gettid);
	struct packer p = {
		.pids = self ? &caller : pids, .nr_pids = self ? 1 : nr_pids, .buf = buf, .room = room,
		.used = sizeof(p.head), .head.magic = MAGIC,
	};
	int err;

	if (type != KTAU_TYPE_PROFILE || (p.nr_pids && !p.pids))
		return -EINVAL;
	err = ktau_history_visit(pack_task, &p);
	if (buf && room >= sizeof(p.head))
		memcpy(buf, &p.head, sizeof(p.head));
	return err ?: (long)p.used;
}

long read_size(int type, int self, pid_t *pid, unsigned int nopids, unsigned long tol,
	       unsigned int *flags, float ratio)
{
	long bytes = pack(type, self, pid, nopids, NULL, 0);

	if (bytes < 0)
		return bytes;
	return bytes + (long)(bytes * (ratio >= 0 && ratio <= 1000 ? ratio : 1)) + SPARE_BYTES;
}

long read_data(int type, int self, pid_t *pid, unsigned int nopids, char *buf,
	       unsigned long size, unsigned long tol, unsigned int *flags)
{
	long bytes = buf ? pack(type, self, pid, nopids, buf, size) : -EINVAL;

	return bytes > 0 && (unsigned long)bytes > size ? -ENOSPC : bytes;
}

/* Returns the bytes taken. */
static long unpack_task(ktau_output *task, const char *buf, size_t size)
{
	struct task_head head;
	o_ent *entries;
	int err;

	if (size < sizeof(head))
		return -EINVAL;
	memcpy(&head, buf, sizeof(head));
	if (head.size > (size - sizeof(head)) / sizeof(*entries))
		return -EINVAL;
	entries = calloc(head.size + 1L, sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	memcpy(entries, buf + sizeof(head), head.size * sizeof(*entries));
	task->pid = head.pid;
	err = ktau_entries_add(task, entries, head.size, 1);
	free(entries);
	return err ?: (long)(sizeof(head) + head.size * sizeof(*entries));
}

long unpack_bindata(int type, char *buf, unsigned long size, ktau_output **out)
{
	size_t at = sizeof(struct head);
	int saved_errno = errno;
	ktau_output *tasks;
	struct head head;
	long taken;

	if (type != KTAU_TYPE_PROFILE || !buf || !out || size < sizeof(head))
		return -EINVAL;
	memcpy(&head, buf, sizeof(head));
	if (head.magic != MAGIC || head.nr_tasks > size / sizeof(struct task_head))
		return -EINVAL;

	tasks = calloc(head.nr_tasks + 1L, sizeof(*tasks));
	taken = tasks ? 0 : -ENOMEM;
	for (uint32_t i = 0; i < head.nr_tasks && taken >= 0; i++, at += taken)
		taken = unpack_task(&tasks[i], buf + at, size - at);
	if (taken < 0)
		ktau_tasks_free(tasks, head.nr_tasks);
	else
		*out = tasks;
	errno = saved_errno;
	return taken < 0 ? taken : head.nr_tasks;
}
