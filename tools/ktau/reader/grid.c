// SPDX-License-Identifier: MIT
/*
 * One row of intervals for the whole recording. Each collector has its own, so the row follows one
 * of them as far as it goes, and then another.
 */
#include "history.h"

static int by_start(const void *left, const void *right)
{
	const struct rd_interval *a = left, *b = right;

	return rd_ascending(a->start_ns, b->start_ns) ?: rd_ascending(a->end_ns, b->end_ns);
}

static void list_stored(const struct rd_chunk_group *group, const struct rd_process *process,
			GArray *stored)
{
	static const struct rd_process unaligned;

	for (unsigned int i = 0; i < group->parts->len; i++) {
		const struct rd_interval_part *part = &g_array_index(group->parts, typeof(*part), i);
		struct rd_interval interval = {
			rd_time(process ?: &unaligned, part->start_ns),
			rd_time(process ?: &unaligned, part->end_ns),
			part->realtime_ns - (part->end_ns - part->start_ns),
		};

		if (interval.end_ns > interval.start_ns &&
		    (i + 1 == group->parts->len || part[1].start_ns != part->start_ns))
			g_array_append_val(stored, interval);
	}
}

static GArray *all_stored(struct rd_reader *r)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	GArray *stored = g_array_new(FALSE, FALSE, sizeof(struct rd_interval));
	const struct rd_chunk_group *group;
	struct rd_process *process;

	rd_for_each(process, r->rec.processes)
		g_hash_table_insert(processes, (void *)process->watch, process);
	rd_for_each(group, r->groups[RD_INTERVALS].list) {
		const struct rd_watch *watch = rd_watch_find(r, group->source, group->id);

		list_stored(group, watch ? g_hash_table_lookup(processes, watch) : NULL, stored);
	}
	g_array_sort(stored, by_start);
	return stored;
}

/* Go on to @end_ns: in an interval of its own, unless that would be far shorter than the last. */
static void reach(GArray *grid, uint64_t end_ns)
{
	struct rd_interval *last = rd_interval_at(grid, grid->len - 1);
	uint64_t length_ns = last->end_ns - last->start_ns;
	struct rd_interval next = { last->end_ns, end_ns, last->unix_ns + length_ns };

	if (end_ns <= last->end_ns)
		return;
	if (end_ns - last->end_ns < length_ns / 2)
		last->end_ns = end_ns;
	else
		g_array_append_val(grid, next);
}

/* The first interval starts with the first thread, and the last ends with the last, if they are near. */
static void fit_ends(GArray *grid, uint64_t start_ns, uint64_t end_ns)
{
	struct rd_interval *first = rd_interval_at(grid, 0), *last;
	struct rd_interval before = { start_ns, first->start_ns,
				      (uint64_t)first->unix_ns - (first->start_ns - start_ns) };

	if (rd_minus(first->start_ns, start_ns) > first->end_ns - first->start_ns) {
		g_array_prepend_val(grid, before);
	} else if (start_ns < first->end_ns) {
		first->start_ns = start_ns;
		first->unix_ns = before.unix_ns;
	}
	reach(grid, end_ns);
	last = rd_interval_at(grid, grid->len - 1);
	if (end_ns > last->start_ns)
		last->end_ns = end_ns;
}

static GArray *make_grid(struct rd_reader *r)
{
	GArray *grid = g_array_new(FALSE, FALSE, sizeof(struct rd_interval));
	g_autoptr(GArray) stored = all_stored(r);
	uint64_t start_ns = UINT64_MAX, end_ns = 0;
	const struct rd_thread *thread;

	rd_for_each(thread, r->rec.threads) {
		start_ns = MIN(start_ns, rd_time(thread->process, thread->start_ns));
		end_ns = MAX(end_ns, rd_time(thread->process, thread->end_ns));
	}
	for (unsigned int i = 0; i < stored->len; i++) {
		const struct rd_interval *next = rd_interval_at(stored, i);

		if (grid->len && next->start_ns < rd_interval_at(grid, grid->len - 1)->end_ns)
			continue;
		if (grid->len)
			reach(grid, next->start_ns);
		g_array_append_vals(grid, next, 1);
	}
	start_ns = MIN(start_ns, end_ns);
	if (!grid->len)
		g_array_append_vals(grid, (&(struct rd_interval){
			start_ns, end_ns, (uint64_t)r->rec.epoch_ns + start_ns
		}), 1);
	else if (r->rec.threads->len)
		fit_ends(grid, start_ns, end_ns);
	return grid;
}

const GArray *rd_intervals(struct rd_recording *rec)
{
	struct rd_reader *r = rd_reader_of(rec);

	if (!r->intervals) {
		r->intervals = make_grid(r);
		r->nr_chosen = r->intervals->len;
	}
	return r->intervals;
}

unsigned int rd_interval_search(const GArray *intervals, uint64_t time_ns)
{
	size_t stride = g_array_get_element_size((GArray *)intervals);
	unsigned int low = 0, high = intervals->len;

	while (high - low > 1) {
		unsigned int middle = (low + high) / 2;

		if (*(const uint64_t *)(intervals->data + middle * stride) <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}

unsigned int rd_interval_find(struct rd_recording *rec, uint64_t time_ns)
{
	return rd_interval_search(rd_intervals(rec), time_ns);
}

struct rd_stretch rd_chosen(struct rd_recording *rec)
{
	rd_intervals(rec);
	return (struct rd_stretch){ rd_reader_of(rec)->first_chosen, rd_reader_of(rec)->nr_chosen };
}
