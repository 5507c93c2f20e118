// SPDX-License-Identifier: MIT
/*
 * Choosing some of the intervals. Each thread's pieces in them are added up, and take the place of
 * the counters in its snapshot. All else that reads a thread then works as it does for a whole run.
 */
#include <string.h>

#include "history.h"

struct choice {
	struct rd_reader *r;
	unsigned int first, last;
	GArray *rows;
	bool earlier;		/* these are the intervals before the chosen ones */
};

static bool is_chosen(void *context, const struct rd_placed *placed)
{
	const struct choice *c = context;

	return placed->last >= c->first && placed->first <= c->last;
}

static void add_piece(void *context, const struct rd_placed *placed, const GArray *rows)
{
	const struct choice *c = context;
	struct rd_past *past = placed->priv->past;
	uint64_t entry_ns = rd_placed_share(c->r, placed, placed->entry_ns, c->first, c->last);
	uint64_t user_ns = entry_ns + rd_placed_share(c->r, placed,
						      placed->piece->user_ns - placed->entry_ns,
						      c->first, c->last);

	g_array_set_size(c->rows, rows->len + 1);
	*rd_rows_at(c->rows, 0) = (struct rec_row){ 0, KTAU_EV_USER, 0, user_ns, user_ns };
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct rec_row *row = rd_rows_at(rows, i);

		*rd_rows_at(c->rows, i + 1) = (struct rec_row){
			0, row->cell, rd_placed_share(c->r, placed, row->calls, c->first, c->last),
			rd_placed_share(c->r, placed, row->incl_ns, c->first, c->last),
			rd_placed_share(c->r, placed, row->excl_ns, c->first, c->last),
		};
	}
	rd_rows_add(c->earlier ? past->earlier : past->chosen, c->rows, 1);
	past->chosen_entry_ns += c->earlier ? 0 : entry_ns;
}

/* The stamp of @process for a time on the time line, near enough to bound a thread's life. */
static uint64_t stamp_of(const struct rd_process *process, uint64_t time_ns)
{
	uint64_t guess_ns = CLAMP((__int128)time_ns - process->clock.offset_ns, 0, RD_MAX_NS);

	return CLAMP((__int128)guess_ns + time_ns - rd_time(process, guess_ns), 0, RD_MAX_NS);
}

static void clip(const struct choice *c, struct rd_thread_priv *priv)
{
	struct rd_thread *thread = &priv->thread;
	struct rd_past *past = priv->past;
	uint64_t start_ns = stamp_of(thread->process, rd_interval_at(c->r->intervals, c->first)->start_ns);
	uint64_t end_ns = stamp_of(thread->process, rd_interval_at(c->r->intervals, c->last)->end_ns);

	thread->start_ns = CLAMP(start_ns, past->whole_start_ns, past->whole_end_ns);
	thread->end_ns = CLAMP(end_ns, thread->start_ns, past->whole_end_ns);
	past->chosen_ns = thread->watch ? 0 : thread->end_ns - thread->start_ns;
	for (unsigned int i = 0; thread->watch && i < past->chosen->len; i++) {
		const struct rec_row *row = rd_rows_at(past->chosen, i);

		if (row->cell < thread->watch->events->nr_cells &&
		    (RD_KIND(thread->watch->events->cells[row->cell]->kind) & RD_EVENTS))
			past->chosen_ns += MIN(row->excl_ns, past->length_ns - past->chosen_ns);
	}
	thread->absent = !past->chosen_ns;
}

static void choose_all(struct rd_reader *r)
{
	struct rd_thread_priv *priv;

	rd_for_each(priv, r->rec.threads) {
		struct rd_past *past = rd_past_of(r, priv);

		g_clear_pointer(&past->chosen, g_array_unref);
		g_clear_pointer(&past->earlier, g_array_unref);
		priv->thread.start_ns = past->whole_start_ns;
		priv->thread.end_ns = past->whole_end_ns;
		priv->thread.absent = false;
	}
	r->rec.partial = false;
}

void rd_choose(struct rd_recording *rec, struct rd_stretch stretch)
{
	g_autoptr(GArray) rows = rd_rows_new();
	struct choice c = { rd_reader_of(rec), stretch.first, stretch.first + stretch.count - 1, .rows = rows };
	struct rd_thread_priv *priv;

	g_assert(stretch.count && c.last < rd_intervals(rec)->len);
	choose_all(c.r);
	c.r->first_chosen = stretch.first;
	c.r->nr_chosen = stretch.count;
	if (stretch.count == c.r->intervals->len)
		return;

	rd_history_prepare(c.r);
	rd_for_each(priv, rec->threads) {
		priv->past->chosen = rd_rows_new();
		priv->past->chosen_entry_ns = 0;
	}
	rd_history_walk(c.r, is_chosen, add_piece, &c);
	rd_for_each(priv, rec->threads)
		clip(&c, priv);
	rec->partial = true;
}

void rd_sum_earlier(struct rd_reader *r)
{
	g_autoptr(GArray) rows = rd_rows_new();
	struct choice c = { r, 0, r->first_chosen - 1, rows, true };
	struct rd_thread_priv *priv;

	rd_for_each(priv, r->rec.threads) {
		if (priv->past->earlier)
			return;
		priv->past->earlier = rd_rows_new();
	}
	if (r->first_chosen)
		rd_history_walk(r, is_chosen, add_piece, &c);
}

static void set_counters(const GArray *rows, uint32_t cell, __u64 *calls, __u64 *incl_ns,
			 __u64 *excl_ns)
{
	const struct rec_row *row = rd_rows_find(rows, cell) ?: &(struct rec_row){};

	*calls = row->calls;
	*excl_ns = row->excl_ns;
	if (incl_ns)
		*incl_ns = row->incl_ns;
}

static void set_all_counters(struct ktau_thread *c, const GArray *rows)
{
	struct ktau_culprit_row *culprit;
	struct ktau_cgroup_row *cgroup;
	struct ktau_event_row *event;
	struct ktau_path_row *path;
	struct ktau_wait_row *wait;

	rd_each_row(event, c, c->events)
		set_counters(rows, event->cell, &event->calls, &event->incl_ns, &event->excl_ns);
	rd_each_row(path, c, c->paths)
		set_counters(rows, path->cell, &path->calls, NULL, &path->excl_ns);
	rd_each_row(culprit, c, c->culprits)
		set_counters(rows, culprit->cell, &culprit->calls, NULL, &culprit->excl_ns);
	rd_each_row(cgroup, c, c->cgroups)
		set_counters(rows, cgroup->cell, &cgroup->calls, NULL, &cgroup->excl_ns);
	rd_each_row(wait, c, c->waits)
		set_counters(rows, wait->cell, &wait->calls, NULL, &wait->excl_ns);
}

/* Keep the rows of @table that reach into the life of @thread. Each has its start, then its length. */
static void keep_calls(struct ktau_thread *c, struct ktau_array *table, size_t start_offset,
		       const struct rd_thread *thread)
{
	char *row, *to = (char *)c + table->offset;
	uint32_t count = 0;

	rd_each_row(row, c, *table) {
		const uint64_t *times = (const uint64_t *)(row + start_offset);

		if (times[0] < thread->end_ns && times[1] > rd_minus(thread->start_ns, times[0]))
			memmove(to + (size_t)count++ * table->stride, row, table->stride);
	}
	table->count = count;
}

void rd_extend_snapshot(const struct rd_thread_priv *priv, struct ktau_thread *c)
{
	if (priv->past && priv->past->extends)
		set_all_counters(c, priv->past->sum);
}

void rd_adjust_snapshot(const struct rd_thread_priv *priv, struct ktau_thread *c)
{
	const struct rd_past *past = priv->past;

	if (past && past->chosen) {
		set_all_counters(c, past->chosen);
		keep_calls(c, &c->slow, offsetof(struct ktau_slow_row, start_ns), &priv->thread);
		keep_calls(c, &c->stalls, offsetof(struct ktau_stall_row, start_ns), &priv->thread);
		c->latencies.count = 0;
		c->setup_ns = rd_share(MIN(c->setup_ns, RD_MAX_NS), past->chosen_ns, past->length_ns);
	} else {
		rd_extend_snapshot(priv, c);
	}
}
