// SPDX-License-Identifier: MIT
/*
 * From a thread's snapshots to the counters.
 *
 * A thread remembers what it has given to the counters, and each snapshot adds what is new. A thread
 * that sleeps on is not reported again, so it is left as a sleeper in the counters of its sleep. Its
 * next snapshot takes it out, and what the files have shown meanwhile then counts as given.
 */
#include <string.h>

#include "format/losses.h"
#include "internal.h"
#include "kernel/device.h"
#include "reader/rows.h"
#include "reader/snapshot.h"

/*
 * Made-up cells. A sleep moves to the row of its waker when it ends, but keeps its reason, so the
 * waits are added up by reason before they are compared.
 */
#define WAIT_CELL(index)	(0xffff0000U + (index))
#define LOSS_CELL(cause)	(WAIT_CELL(NR_WAITS) + (cause))

/* A sleep adds to blocked, to its wait, and to the system call around it. */
#define SLEEP_COUNTERS		3

struct thread {
	uint64_t container;
	struct program *program;
	GArray *given;			/* struct rec_row */
	unsigned int census;		/* the last one before it was seen alive */
	uint64_t asleep_ns;		/* since when it is a sleeper */
	unsigned int nr_sleeping;
	struct {
		struct counter *counter;
		uint32_t cell;
	} sleeping[SLEEP_COUNTERS];
};

static unsigned int wait_index(const struct ktau_wait_row *wait)
{
	return WAIT_INDEX(wait->reason < KTAU_NR_WAIT_REASONS ? wait->reason : KTAU_WAIT_OTHER,
			  wait->flags & KTAU_WAIT_IDLE);
}

static void append_row(GArray *rows, uint32_t cell, uint64_t calls, uint64_t incl_ns, uint64_t excl_ns)
{
	struct rec_row row = { .cell = cell, .calls = calls, .incl_ns = incl_ns, .excl_ns = excl_ns };

	if (calls || incl_ns || excl_ns)
		g_array_append_val(rows, row);
}

static void read_rows(GArray *rows, const struct ktau_thread *c)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;
	const struct ktau_event_row *event;
	const struct ktau_wait_row *wait;

	g_array_set_size(rows, 0);
	rd_each_row(event, c, c->events)
		append_row(rows, event->cell, event->calls, event->incl_ns, event->excl_ns);
	rd_each_row(culprit, c, c->culprits) {
		if (culprit->event != KTAU_EV_BLOCKED)
			append_row(rows, culprit->cell, 0, 0, culprit->excl_ns);
	}
	rd_each_row(cgroup, c, c->cgroups)
		append_row(rows, cgroup->cell, 0, 0, cgroup->excl_ns);
	rd_each_row(wait, c, c->waits)
		append_row(rows, WAIT_CELL(wait_index(wait)), 0, 0, wait->excl_ns);
	for (unsigned int cause = KTAU_LOST_DEPTH; cause < KTAU_LOST_MAX; cause++)
		append_row(rows, LOSS_CELL(cause), c->lost[cause], 0, 0);
	rd_rows_sort(rows);
}

static void add_gain(struct metrics *m, struct program *p, const struct rec_row *gain)
{
	const struct ktau_watch_info *watch = m->source.watch;
	uint32_t cell = gain->cell, first_extra = rd_extra_cell(watch, 0);

	if (cell <= KTAU_EV_SUM_SYSCALL) {
		p->states[cell].base += gain->excl_ns;
	} else if (rd_is_syscall_cell(watch, cell)) {
		struct detail *call = series_syscall(m, p, m->source.event_names[cell], gain->incl_ns);

		call->counters[SYSCALL_CALLS].base += gain->calls;
		call->counters[SYSCALL_INCL].base += gain->incl_ns;
		call->counters[SYSCALL_EXCL].base += gain->excl_ns;
	} else if (cell >= first_extra && cell < watch->nr_events) {
		p->states[MIN(STATE_FIRST_EXTRA + cell - first_extra, STATE_FUNCTION)].base += gain->excl_ns;
	} else if (cell >= LOSS_CELL(0)) {
		series_loss(m, ktau_loss_name(cell - LOSS_CELL(0)))->base += gain->calls;
	} else if (cell >= WAIT_CELL(0)) {
		p->waits[cell - WAIT_CELL(0)].base += gain->excl_ns;
	}
}

static void blame(struct metrics *m, struct program *p, unsigned int state, uint32_t cell,
		  enum ktau_culprit_kind kind, const char *name)
{
	const struct rec_row *gain = rd_rows_find(m->gains, cell);

	if (gain && gain->excl_ns)
		series_culprit(m, p, state, kind, name, gain->excl_ns)->base += gain->excl_ns;
}

static void add_gains(struct metrics *m, struct thread *t, const struct ktau_thread *c)
{
	const struct ktau_culprit_row *culprit;
	const struct ktau_cgroup_row *cgroup;

	read_rows(m->gains, c);
	rd_rows_subtract(m->gains, t->given, 1);
	rd_rows_add(t->given, m->gains, 1);
	for (unsigned int i = 0; i < m->gains->len; i++) {
		const struct rec_row *gain = rd_rows_at(m->gains, i);

		if (gain->calls || gain->incl_ns || gain->excl_ns)
			add_gain(m, t->program, gain);
	}
	rd_each_row(culprit, c, c->culprits)
		blame(m, t->program, culprit->event, culprit->cell, culprit->kind, culprit->name);
	rd_each_row(cgroup, c, c->cgroups)
		blame(m, t->program, STATE_FIRST_EXTRA + KTAU_EXTRA_THROTTLED, cgroup->cell,
		      *cgroup->path ? KTAU_CULPRIT_CGROUP : KTAU_CULPRIT_UNKNOWN, cgroup->path);
}

static void sleep_in(struct thread *t, struct counter *counter, uint32_t cell)
{
	counter->sleepers++;
	counter->base -= t->asleep_ns;
	t->sleeping[t->nr_sleeping].counter = counter;
	t->sleeping[t->nr_sleeping++].cell = cell;
}

static void begin_sleep(struct metrics *m, struct thread *t, const struct ktau_thread *c)
{
	struct program *p = t->program;
	struct rd_open_sleep open;

	if (!rd_find_open_sleep(m->source.watch, c, &open))
		return;
	t->asleep_ns = c->end_ns;
	sleep_in(t, &p->states[KTAU_EV_BLOCKED], KTAU_EV_BLOCKED);
	if (open.wait)
		sleep_in(t, &p->waits[wait_index(open.wait)], WAIT_CELL(wait_index(open.wait)));
	if (open.call) {
		struct detail *call = series_syscall(m, p, m->source.event_names[open.call->cell],
						     c->end_ns - open.call->start_ns);

		sleep_in(t, &call->counters[SYSCALL_INCL], open.call->cell);
	}
}

static void end_sleep(struct metrics *m, struct thread *t)
{
	uint64_t until_ns = MAX(m->now.time_ns, t->asleep_ns), ns = until_ns - t->asleep_ns;

	g_array_set_size(m->gains, 0);
	for (unsigned int i = 0; i < t->nr_sleeping; i++) {
		uint32_t cell = t->sleeping[i].cell;
		bool is_call = rd_is_syscall_cell(m->source.watch, cell);

		t->sleeping[i].counter->sleepers--;
		t->sleeping[i].counter->base += until_ns;
		append_row(m->gains, cell, 0, is_call ? ns : 0, is_call ? 0 : ns);
	}
	t->nr_sleeping = 0;
	rd_rows_sort(m->gains);
	rd_rows_add(t->given, m->gains, 1);
}

/* Take the thread out of its program's figures of the present. */
static void leave(struct metrics *m, struct thread *t)
{
	if (t->nr_sleeping)
		end_sleep(m, t);
	t->program->nr_threads--;
}

/* Until its exec, the first process of ktau run has this tool's name. That time is the program's too. */
static bool is_being_launched(const struct metrics *m, const struct ktau_thread *c)
{
	const struct ktau_event_row *event;

	if (!m->source.launches || m->in_order->len || c->state != KTAU_THREAD_LIVE)
		return false;
	rd_each_row(event, c, c->events) {
		if (event->calls && !strcmp(m->source.event_names[event->cell], "sys_execve"))
			return false;
	}
	return true;
}

void metrics_add(struct metrics *m, const struct ktau_thread *c)
{
	struct thread *t;

	if (!m || is_being_launched(m, c))
		return;
	t = g_hash_table_lookup(m->threads, &c->msg.container);
	if (t) {
		leave(m, t);
	} else {
		t = g_new(struct thread, 1);
		*t = (struct thread){ .container = c->msg.container, .given = rd_rows_new() };
		g_hash_table_add(m->threads, t);
	}
	t->program = series_program(m, *c->program ? c->program : c->comm, c->end_ns - c->start_ns);
	add_gains(m, t, c);
	if (c->state != KTAU_THREAD_LIVE) {
		g_hash_table_remove(m->threads, t);
		return;
	}
	t->census = m->census;
	t->program->nr_threads++;
	begin_sleep(m, t, c);
}

static int mark_alive(void *context, const struct ktau_msg *message)
{
	struct metrics *m = context;
	struct thread *t = g_hash_table_lookup(m->threads, &message->container);

	if (t)
		t->census = m->census;
	return 0;
}

static gboolean forget_if_missed(void *thread, void *unused, void *context)
{
	struct metrics *m = context;
	struct thread *t = thread;
	bool missed = !m->running || t->census != m->census;

	if (missed)
		leave(m, t);
	return missed;
}

/*
 * A thread whose last snapshot was lost would live, and perhaps sleep, for ever. So after such a loss
 * all threads are asked for. Those that are missing get one more interval for their last snapshot.
 */
static void take_census(struct metrics *m)
{
	size_t room = m->source.watch->max_message;
	g_autofree void *buffer = NULL;

	if (m->census_open || !m->running)
		g_hash_table_foreach_remove(m->threads, forget_if_missed, m);
	m->census_open = false;
	if (!m->census_due || !m->running)
		return;
	buffer = g_malloc(room);
	m->census++;
	m->census_open = !ktau_device_snapshots(m->source.device, 0,
						&(struct ktau_receiver){ buffer, room, mark_alive, m });
	m->census_due = !m->census_open;
}

static void count_loss(struct metrics *m, const char *cause, uint64_t count, uint64_t *counted)
{
	if (count <= *counted)
		return;
	series_loss(m, cause)->base += count - *counted;
	*counted = count;
}

void threads_count_losses(struct metrics *m)
{
	const struct rec_loss *own = m->source.writer->lost;
	const __u64 *lost = m->source.watch->lost;

	m->census_due |= lost[KTAU_LOST_TOTALS] > m->watch_lost[KTAU_LOST_TOTALS];
	for (size_t i = 0; i < G_N_ELEMENTS(m->watch_lost); i++)
		count_loss(m, ktau_loss_name(i), lost[i], &m->watch_lost[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(m->writer_lost); i++)
		count_loss(m, own[i].cause, own[i].count, &m->writer_lost[i]);
	take_census(m);
}

static void thread_free(void *data)
{
	struct thread *t = data;

	g_array_unref(t->given);
	g_free(t);
}

void threads_init(struct metrics *m)
{
	m->threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, thread_free, NULL);
	m->gains = rd_rows_new();
	/* Prometheus sees no rise in the first value of a series. */
	for (unsigned int cause = 0; cause <= KTAU_LOST_LATENCIES; cause++)
		series_loss(m, ktau_loss_name(cause));
}

void threads_free(struct metrics *m)
{
	g_hash_table_unref(m->threads);
	g_array_unref(m->gains);
}
