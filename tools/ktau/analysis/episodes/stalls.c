// SPDX-License-Identifier: MIT
/*
 * The longest stalls of event loops. In a busy loop one may hardly change its interval, and yet it
 * is what the clients notice.
 */
#include "internal.h"

/* A stall is worth a word from this length on, and stands out from so many usual turns on. */
#define LEAST_TOLD_NS	(10 * MILLISECOND_NS)
#define STALL_TIMES	10

#define for_each_stall(stall, scan) \
	for ((stall) = (void *)(scan)->stalls->data; \
	     (stall) && (stall) < (struct stall *)(scan)->stalls->data + (scan)->stalls->len; (stall)++)

static uint64_t length_of(const struct stall *stall)
{
	return stall->end_ns - stall->start_ns;
}

static void add_stall(struct scan *scan, struct thread_facts *t, const struct rd_call *call)
{
	struct stall stall = { .start_ns = rd_time(t->thread->process, call->start_ns) };
	struct rd_usage flat = {};
	const struct rd_row *row;
	struct charge c;

	if (call->incl_ns < LEAST_TOLD_NS)
		return;
	findings_flatten(&flat, &call->usage);
	rd_usage_for_each(row, &flat) {
		if (findings_judge(scan->search, t, row, &c) && !c.if_awaited && c.ns > stall.charge.ns)
			stall.charge = c;
	}
	rd_usage_clear(&flat);
	if (stall.charge.ns < call->incl_ns / 3)
		return;
	stall.end_ns = stall.start_ns + call->incl_ns;
	stall.cause = stall.charge.kind;
	stall.charge.stall_ns = call->incl_ns;
	g_array_append_val(scan->stalls, stall);
}

static bool is_one_turn(const struct thread_facts *t, const struct rd_call *stall)
{
	return rd_usage_get(&stall->usage, t->poll)->calls <= FEW_TURNS;
}

/* A loop that never sleeps has no stall of one turn, but may have a long system call. */
static bool is_stall_too(const struct thread_facts *t, const struct rd_profile *p,
			 const struct rd_call *call)
{
	for (const struct rd_call *stall = p->stalls; stall < p->stalls + p->nr_stalls; stall++) {
		if (call->start_ns - stall->start_ns < stall->incl_ns && is_one_turn(t, stall))
			return false;
	}
	return call->syscall != t->poll;
}

static void list_stalls(struct scan *scan, struct thread_facts *t, const struct rd_thread *entry)
{
	struct rd_profile *p = rd_profile_load(scan->rec, entry);

	for (uint32_t i = 0; i < p->nr_stalls; i++) {
		if (is_one_turn(t, &p->stalls[i]))
			add_stall(scan, t, &p->stalls[i]);
	}
	for (uint32_t i = 0; i < p->nr_syscalls; i++) {
		if (is_stall_too(t, p, &p->syscalls[i]))
			add_stall(scan, t, &p->syscalls[i]);
	}
	rd_profile_free(p);
}

static int by_length(const void *a, const void *b)
{
	return rd_descending(length_of(a), length_of(b));
}

static bool is_in_burst(const struct scan *scan, const struct stall *stall)
{
	return scan->extra_ns[stall->cause][rd_interval_find(scan->rec, stall->start_ns +
									length_of(stall) / 2)];
}

/* A loop's first and last turns are its start and its end. */
static bool stands_out(const struct scan *scan, const struct stall *stall)
{
	const struct thread_facts *t = stall->charge.thread;
	double turn_ns = (double)t->busy_ns / MAX(rd_usage_get(&t->usage, t->poll)->calls, 1);
	double margin_ns = LEAST_SIDE * SECOND_NS;

	return length_of(stall) >= MAX(LEAST_EXTRA_NS, STALL_TIMES * turn_ns) &&
	       stall->start_ns > t->start_ns + margin_ns &&
	       (scan->search->open_ended || stall->end_ns + margin_ns < t->end_ns);
}

/* It is marked in the interval that has most of it, and in any other that has a tenth. */
static void mark(struct scan *scan, const struct stall *stall)
{
	unsigned int last = rd_interval_find(scan->rec, stall->end_ns);

	for (unsigned int i = rd_interval_find(scan->rec, stall->start_ns); i <= last; i++) {
		const struct rd_interval *interval = &scan->intervals[i];
		double ns = rd_minus(MIN(stall->end_ns, interval->end_ns),
				     MAX(stall->start_ns, interval->start_ns));

		/* A merged interval no longer says when it was. */
		if (ns > MIN(length_of(stall), span_ns(scan, i, i)) / 10 &&
		    span_ns(scan, i, i) < 2 * MAX(scan->unit_ns, length_of(stall)))
			scan->extra_ns[stall->cause][i] += ns;
	}
}

/* A thread keeps only its few longest stalls. So many that are alike may be its routine. */
static void mark_longest(struct scan *scan)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	struct stall *stall;
	unsigned int alike = 0;

	for_each_stall(stall, scan) {
		if (!is_in_burst(scan, stall))
			g_ptr_array_add(rest, stall);
	}
	rd_for_each(stall, rest) {
		while (alike < rest->len && length_of(rest->pdata[alike]) >= length_of(stall) / 2)
			alike++;
		if (is_routine(alike - 1, scan->search->span_ns, SECOND_NS))
			break;
		if (stands_out(scan, stall))
			mark(scan, stall);
	}
}

void episodes_mark_stalls(struct scan *scan)
{
	struct thread_facts *t;

	scan->stalls = g_array_new(FALSE, FALSE, sizeof(struct stall));
	rd_for_each(t, scan->search->threads) {
		if (!t->serves || !t->process->serves || t->busy_ns < LEAST_TOLD_NS ||
		    t->thread->summed || !subject_of(scan, t->thread)->counts_ordinary)
			continue;
		for (unsigned int i = 0; i < t->entries->len; i++)
			list_stalls(scan, t, t->entries->pdata[i]);
	}
	g_array_sort(scan->stalls, by_length);
	mark_longest(scan);
}

const struct stall *episodes_longest_stall(const struct scan *scan, const struct candidate *c)
{
	const struct stall *stall;

	for_each_stall(stall, scan) {
		if (stall->cause == c->cause && stall->end_ns > scan->intervals[c->first].start_ns &&
		    stall->start_ns < scan->intervals[c->last].end_ns)
			return stall;
	}
	return NULL;
}
