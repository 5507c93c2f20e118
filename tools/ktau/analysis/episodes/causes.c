// SPDX-License-Identifier: MIT
/* The time of each cause in each interval. A row has the cause that it has in the whole run. */
#include "internal.h"

/* A process that lives longer is a part of its service. */
#define LONGEST_PASSING_NS	(600 * SECOND_NS)

/* What a server does in the background must make do with the CPU that others leave it. */
static int cause_of(const struct subject *subject, enum finding_kind kind)
{
	bool shares = subject->facts->process->helps &&
		      (kind == FINDING_NEIGHBOUR || kind == FINDING_INTERRUPTS);

	return subject->passing && (shares || !cause_is_external(kind)) ? CAUSE_PROCESS : (int)kind;
}

static bool is_passing(const struct scan *scan, const struct thread_facts *t)
{
	const struct process_node *node = t->process->node;
	double life_ns = rd_minus(node->end_ns, node->start_ns);

	if (t->process->serves)
		return false;
	return t->thread->summed || (node->start_ns >= scan->intervals[0].end_ns &&
				     life_ns < MIN(scan->search->span_ns / 2, LONGEST_PASSING_NS));
}

/* MPI's own threads poll and listen. */
static bool is_rank(const struct thread_facts *t)
{
	return t->thread->process->rank >= 0;
}

/* A batch job is always at work, and only changes what kind of work that is. */
static bool has_phases(const struct search *s, const struct thread_facts *t)
{
	const struct process_facts *process = t->process;

	if (process->serves || process->helps)
		return is_rank(t);
	return !s->open_ended || (!process->listens && process->busy_ns >= s->span_ns / 2);
}

static void list_subjects(struct scan *scan)
{
	const struct search *s = scan->search;
	bool is_service = s->open_ended;
	double batch_ns = 0;
	struct thread_facts *t;

	rd_for_each(t, s->threads)
		is_service |= t->process->serves && !is_rank(t);
	scan->subjects = g_new0(struct subject, scan->rec->threads->len + 1);
	rd_for_each(t, s->threads) {
		*subject_of(scan, t->thread) = (struct subject){
			t, t->start_ns, t->end_ns, is_service && is_passing(scan, t), !has_phases(s, t),
			.sources = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		};
		if (!subject_of(scan, t->thread)->passing)
			batch_ns += has_phases(s, t) ? t->busy_ns : -(double)t->busy_ns;
	}
	scan->is_batch = !is_service || (s->open_ended && batch_ns > 0);
}

static bool takes_requests(const struct rd_cell *cell)
{
	return cell->kind == RD_SYSCALL &&
	       is_one_of(cell->name, "sys_read", "sys_readv", "sys_recvfrom", "sys_recvmsg",
			 "sys_recvmmsg", "sys_accept", "sys_accept4", "sys_io_uring_enter");
}

static void add_source(struct subject *subject, const struct charge *c, int cause)
{
	struct source *source = g_new(struct source, 1);

	*source = (struct source){
		*c, cause, subject->counts_ordinary || !cause_is_ordinary(cause),
		!subject->passing && takes_requests(c->cell),
	};
	g_hash_table_insert(subject->sources, (void *)c->cell, source);
}

/* In an interval, the row of such an event repeats the time of its culprits. */
static bool has_culprits(const struct rd_cell *cell)
{
	return cell->kind == RD_BUILTIN && !rd_is_own_work(cell);
}

static void add_charge(struct scan *scan, struct charge *c)
{
	struct subject *subject = subject_of(scan, c->thread->thread);

	if (c->sample_ns) {
		subject->samples = subject->samples ?: g_ptr_array_new();
		g_ptr_array_add(subject->samples, c);
	} else if (c->ns && !c->if_awaited && !has_culprits(c->cell) &&
		   !(c->routine && c->kind == FINDING_INTERRUPTS)) {
		add_source(subject, c, cause_of(subject, c->kind));
	}
}

/* No rule takes the time in which a thread was stopped or frozen. An idle one loses nothing by it. */
static void add_stops(struct scan *scan, struct thread_facts *t)
{
	const struct rd_row *row;

	if (t->busy_ns < t->process->busy_ns / 10 / MAX(t->process->node->nr_threads, 1))
		return;
	rd_usage_for_each(row, &t->usage) {
		struct charge c = {
			FINDING_SLEEP, .thread = t, .process = t->process->node, .cell = row->cell,
			.ns = row->excl_ns, .calls = row->calls,
		};

		if (wait_for(&c, KTAU_WAIT_STOPPED))
			add_source(subject_of(scan, t->thread), &c, CAUSE_STOPPED);
	}
}

static void add_gain(void *context, const struct rd_gain *gain)
{
	struct scan *scan = context;
	const struct subject *subject = subject_of(scan, gain->thread);
	unsigned int at = gain->interval;
	uint64_t ns[NR_CAUSES] = {};

	for (const struct rd_row *row = gain->rows; row < gain->rows + gain->count; row++) {
		const struct source *source = row->cell->kind == RD_SUM ? NULL :
					      g_hash_table_lookup(subject->sources, row->cell);

		if (source && source->counts)
			ns[source->cause] += row->excl_ns;
		if (source && source->takes_requests)
			scan->requests[at] += row->calls;
	}
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		if (!ns[cause])
			continue;
		scan->sum_ns[cause][at] += ns[cause];
		/* Of threads that were summed, one may have had as much as fits. */
		scan->worst_ns[cause][at] = MAX(scan->worst_ns[cause][at],
						MIN(ns[cause], span_ns(scan, at, at)));
	}
}

void episodes_load_causes(struct scan *scan)
{
	struct thread_facts *t;
	struct charge *c;

	scan->requests = g_new0(double, scan->count);
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		scan->sum_ns[cause] = g_new0(double, scan->count);
		scan->worst_ns[cause] = g_new0(double, scan->count);
		scan->extra_ns[cause] = g_new0(double, scan->count);
	}
	list_subjects(scan);
	/* Intervals have no regions, and so none of OpenMP's waits. */
	for_each_charge(c, scan->search) {
		if (!c->openmp)
			add_charge(scan, c);
	}
	rd_for_each(t, scan->search->threads)
		add_stops(scan, t);
	rd_intervals_visit(scan->rec, scan->threads, RD_SKIP_IDLE | RD_WITH_STACKS, add_gain, scan);
}

void episodes_free_causes(struct scan *scan)
{
	for (unsigned int i = 0; i < scan->rec->threads->len; i++) {
		g_clear_pointer(&scan->subjects[i].sources, g_hash_table_unref);
		g_clear_pointer(&scan->subjects[i].samples, g_ptr_array_unref);
	}
	g_free(scan->subjects);
	g_free(scan->requests);
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		g_free(scan->sum_ns[cause]);
		g_free(scan->worst_ns[cause]);
		g_free(scan->extra_ns[cause]);
	}
}
