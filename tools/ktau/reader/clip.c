// SPDX-License-Identifier: MIT
/*
 * What is open at the start of the stretch is entered there, and what is open at its end is left
 * there. Series count from the start, and end at the totals that the thread's profile has.
 */
#include "clip.h"
#include "history.h"

struct rd_clip {
	struct rd_reader *reader;
	const struct rd_thread_priv *priv;
	const struct rd_step *(*next)(struct rd_timeline *whole);
	struct rd_timeline *whole;	/* NULL once no more of it is needed */
	bool begun;

	GArray *open;			/* the steps that entered, the root's first */
	bool in_gap[2];			/* by rd_step.kernel */
	bool gap_is_cut[2];		/* so its count of lost records is not of the stretch */
	bool switched_off;

	GArray *ready;			/* steps */
	unsigned int nr_given;
};

#define step_at(steps, i)	g_array_index(steps, struct rd_step, i)

bool rd_timeline_shows(const struct rd_thread *thread, uint64_t time_ns)
{
	const struct rd_past *past = rd_thread_priv_of(thread)->past;

	if (!past || !past->chosen)
		return true;
	return !thread->absent &&
	       (thread->start_ns == past->whole_start_ns ||
		time_ns >= rd_time(thread->process, thread->start_ns)) &&
	       (thread->end_ns == past->whole_end_ns || time_ns < rd_time(thread->process, thread->end_ns));
}

struct rd_clip *rd_clip_new(struct rd_reader *r, const struct rd_thread_priv *priv,
			    const struct rd_step *(*next)(struct rd_timeline *whole),
			    struct rd_timeline *whole)
{
	struct rd_clip *c = g_new(struct rd_clip, 1);

	*c = (struct rd_clip){
		r, priv, next, whole, .open = g_array_new(FALSE, FALSE, sizeof(struct rd_step)),
		.ready = g_array_new(FALSE, FALSE, sizeof(struct rd_step)),
	};
	rd_sum_earlier(r);
	return c;
}

void rd_clip_free(struct rd_clip *c)
{
	if (!c)
		return;
	g_array_unref(c->open);
	g_array_unref(c->ready);
	g_free(c);
}

static void put(struct rd_clip *c, struct rd_step step, uint64_t time_ns)
{
	step.time_ns = time_ns;
	g_array_append_val(c->ready, step);
}

static void follow(struct rd_clip *c, const struct rd_step *step)
{
	if (step->type == RD_ENTER || step->type == RD_KERNEL_ENTER)
		g_array_append_vals(c->open, step, 1);
	else if (step->type == RD_LEAVE || step->type == RD_KERNEL_LEAVE)
		g_array_set_size(c->open, c->open->len - 1);
	else if (step->type == RD_GAP || step->type == RD_RESUME)
		c->in_gap[step->kernel] = step->type == RD_GAP;
	else if (step->type == RD_CONTROL)
		c->switched_off = !step->id;
}

static bool leaves_root(const struct rd_clip *c, const struct rd_step *step)
{
	return step->type == RD_LEAVE && c->open->len == 1;
}

/* The value of series @number among @rows. */
static uint64_t value_in(const struct rd_clip *c, const GArray *rows, uint32_t number, uint32_t cell)
{
	enum rec_value value = c->priv->thread.watch->events->series[number].value;
	const struct rec_row *row = rd_rows_find(rows, cell) ?: &(struct rec_row){};

	return value == REC_VALUE_NUM ? row->calls : value == REC_VALUE_INCL ? row->incl_ns : row->excl_ns;
}

static void put_totals(struct rd_clip *c, uint64_t time_ns)
{
	const struct rd_events *events = c->priv->thread.watch ? c->priv->thread.watch->events : NULL;
	const GArray *rows = c->priv->past->chosen;

	for (unsigned int i = 0; events && i < rows->len; i++) {
		uint32_t cell = rd_rows_at(rows, i)->cell;

		for (int value = 0; cell < events->nr_cells && value <= REC_VALUE_NUM; value++) {
			int32_t number = events->series_of[cell][value];

			if (number >= 0)
				put(c, (struct rd_step){
					RD_COUNTER, number, .cell = events->cells[cell],
					.count = value_in(c, rows, number, cell),
				}, time_ns);
		}
	}
}

/* The totals follow the innermost region's leave too, so that what it has gained is its own. */
static void finish(struct rd_clip *c, uint64_t time_ns)
{
	bool innermost = true;

	for (int kernel = 0; kernel < 2; kernel++) {
		if (c->in_gap[kernel])
			put(c, (struct rd_step){ RD_RESUME, .kernel = kernel }, time_ns);
	}
	for (unsigned int i = c->open->len; i--;) {
		struct rd_step step = step_at(c->open, i);

		step.type = step.type == RD_ENTER ? RD_LEAVE : RD_KERNEL_LEAVE;
		step.forced = i;
		step.culprit = NULL;
		put(c, step, time_ns);
		if (step.type == RD_LEAVE && (innermost || !i))
			put_totals(c, time_ns);
		innermost &= step.type != RD_LEAVE;
	}
	c->whole = NULL;
}

static void take(struct rd_clip *c, struct rd_step step)
{
	const struct rd_thread *thread = &c->priv->thread;

	if (!rd_timeline_shows(thread, step.time_ns)) {
		finish(c, rd_time(thread->process, thread->end_ns));
		return;
	}
	if (leaves_root(c, &step)) {
		finish(c, step.time_ns);
		return;
	}
	if (step.type == RD_COUNTER) {
		const struct rd_past *past = c->priv->past;
		uint64_t gain = rd_minus(step.count, value_in(c, past->earlier, step.id, step.event));

		step.count = MIN(gain, value_in(c, past->chosen, step.id, step.event));
	} else if (step.type == RD_RESUME && c->gap_is_cut[step.kernel]) {
		step.count = 0;
		c->gap_is_cut[step.kernel] = false;
	}
	follow(c, &step);
	put(c, step, step.time_ns);
}

static void begin(struct rd_clip *c)
{
	uint64_t start_ns = rd_time(c->priv->thread.process, c->priv->thread.start_ns);
	const struct rd_step *step = c->next(c->whole);

	do {
		follow(c, step);
		step = c->next(c->whole);
	} while (step->time_ns < start_ns && !leaves_root(c, step));

	for (unsigned int i = 0; i < c->open->len; i++) {
		step_at(c->open, i).again = i;
		put(c, step_at(c->open, i), start_ns);
	}
	for (int kernel = 0; kernel < 2; kernel++) {
		c->gap_is_cut[kernel] = c->in_gap[kernel];
		if (c->in_gap[kernel])
			put(c, (struct rd_step){ RD_GAP, .kernel = kernel }, start_ns);
	}
	if (c->switched_off)
		put(c, (struct rd_step){ .type = RD_CONTROL }, start_ns);
	c->begun = true;
	take(c, *step);
}

const struct rd_step *rd_clip_next(struct rd_clip *c)
{
	if (c->nr_given == c->ready->len) {
		if (!c->whole)
			return NULL;
		c->nr_given = 0;
		g_array_set_size(c->ready, 0);
		if (c->begun)
			take(c, *c->next(c->whole));
		else
			begin(c);
	}
	return &step_at(c->ready, c->nr_given++);
}
