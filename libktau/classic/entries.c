// SPDX-License-Identifier: MIT
/* Sums and differences of profiles. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "classic.h"

static int by_index(const void *a, const void *b)
{
	const o_ent *x = a, *y = b;

	return (x->index > y->index) - (x->index < y->index);
}

/* Modulo the width of each field. */
static void add_timer(o_ent *to, const o_ent *from, long long sign)
{
	to->entry.data.timer.count += sign * from->entry.data.timer.count;
	to->entry.data.timer.incl += sign * from->entry.data.timer.incl;
	to->entry.data.timer.excl += sign * from->entry.data.timer.excl;
}

int ktau_entries_add(ktau_output *task, const o_ent *entries, size_t count, int sign)
{
	size_t all = task->size + count, kept = 0;
	o_ent *list = reallocarray(task->ent_lst, all + 1, sizeof(*list));

	if (!list)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		o_ent *new = memcpy(&list[task->size + i], &entries[i], sizeof(*new));

		new->entry.data.timer = (struct ktau_timer){};
		add_timer(new, &entries[i], sign);
	}
	qsort(list, all, sizeof(*list), by_index);
	for (size_t i = 0; i < all; i++) {
		if (kept && list[kept - 1].index == list[i].index)
			add_timer(&list[kept - 1], &list[i], 1);
		else
			list[kept++] = list[i];
	}
	/* TAU's own subtraction looks at the entry after the last. */
	list[kept] = (o_ent){ .index = UINT_MAX };
	task->ent_lst = list;
	task->size = kept;
	return 0;
}

void ktau_tasks_free(ktau_output *tasks, size_t count)
{
	for (size_t i = 0; tasks && i < count; i++)
		free(tasks[i].ent_lst);
	free(tasks);
}

int aggr_many_profiles(const ktau_output *in, unsigned int n, unsigned int max_entries,
		       ktau_output *out)
{
	int saved_errno = errno, err = 0;
	ktau_output sum = {};

	if (!out || (n && !in))
		return -EINVAL;
	for (unsigned int i = 0; i < n && !err; i++)
		err = ktau_entries_add(&sum, in[i].ent_lst, in[i].size, 1);
	if (!err && sum.size > max_entries)
		err = -ENOSPC;
	out->size = err ? 0 : sum.size;
	for (unsigned int i = 0; i < out->size; i++)
		out->ent_lst[i] = sum.ent_lst[i];
	free(sum.ent_lst);
	errno = saved_errno;
	return err;
}

/* An entry that only @start has gained nothing. */
static int subtract(ktau_output *gain, const ktau_output *start, const ktau_output *stop)
{
	int err = ktau_entries_add(gain, stop->ent_lst, stop->size, 1);

	gain->pid = stop->pid;
	for (unsigned int i = 0; !err && start && i < start->size; i++) {
		o_ent *entry = bsearch(&start->ent_lst[i], gain->ent_lst, gain->size, sizeof(*entry),
				       by_index);

		if (entry)
			add_timer(entry, &start->ent_lst[i], -1);
	}
	return err;
}

int ktau_diff_profiles(ktau_output *start, int nstart, ktau_output *stop, int nstop,
		       ktau_output **out)
{
	int saved_errno = errno, err, s = 0;
	ktau_output *gains;

	if (!out || nstart < 0 || nstop < 0 || (nstart && !start) || (nstop && !stop))
		return -EINVAL;
	gains = calloc(nstop + 1L, sizeof(*gains));
	err = gains ? 0 : -ENOMEM;
	for (int i = 0; i < nstop && !err; i++) {
		while (s < nstart && start[s].pid < stop[i].pid)
			s++;
		err = subtract(&gains[i], s < nstart && start[s].pid == stop[i].pid ? &start[s] : NULL,
			       &stop[i]);
	}
	if (err)
		ktau_tasks_free(gains, nstop);
	else
		*out = gains;
	errno = saved_errno;
	return err ?: nstop;
}
