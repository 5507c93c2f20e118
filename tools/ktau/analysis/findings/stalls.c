// SPDX-License-Identifier: MIT
/*
 * Event loops. Whoever arrives during a slow turn has to wait for its end, so the harm of a turn
 * grows with the square of its length. Time in a stall weighs as much more as the stall was longer
 * than a usual turn.
 */
#include "internal.h"

/* A loop waits for this share of its thread's life, or this many times. */
#define LOOP_SHARE		0.2
#define LOOP_WAITS		50
/* A stall takes as long as so many usual turns. In an idle server, it must be a long one. */
#define STALL_TURNS		5
#define LEAST_STALL_NS		(1 * MS_NS)
#define LONG_STALL_NS		(20 * MS_NS)
/* Users of a server judge it by its slowest answers, not by their mean. */
#define TAIL_WEIGHT		10

static bool awaits_request(const struct rd_wait *wait)
{
	return wait->reason == KTAU_WAIT_POLL ||
	       (wait->call && is_one_of(wait->call->name, "sys_accept", "sys_accept4"));
}

static void find_loop(struct search *s, struct thread_facts *t)
{
	uint64_t ns = 0, calls = 0, most_ns = 0;
	const struct rd_row *row;

	rd_usage_for_each(row, &t->usage) {
		const struct rd_wait *wait = row->cell->kind == RD_WAIT ? row->cell->wait : NULL;

		/* make and ssh poll for their children and pipes. */
		if (!wait || !wait->idle || !awaits_request(wait) ||
		    (findings_is_passed(s, t, wait) && !t->process->listens))
			continue;
		ns += row->excl_ns;
		calls += row->calls;
		t->requests += findings_timed_out(wait) ? 0 : row->calls;
		if (row->excl_ns > most_ns) {
			most_ns = row->excl_ns;
			t->poll = wait->call;
		}
	}
	t->serves = ns > LOOP_SHARE * findings_life_ns(t) || calls >= LOOP_WAITS;
}

static bool is_client(const struct search *s, const struct process_facts *process)
{
	return process->connects && !process->listens && !s->open_ended;
}

void findings_find_servers(struct search *s)
{
	struct thread_facts *t;

	rd_for_each(t, s->threads) {
		if (!s->job)
			find_loop(s, t);
		/* A client's loop waits for its answers. */
		if (is_client(s, t->process) && t->requests)
			t->serves = false;
		t->process->serves |= t->serves;
		s->has_server |= t->serves;
		s->requests += t->serves && t->requests >= FEW_REQUESTS ? t->requests : 0;
	}
	for (unsigned int i = 0; i < s->processes->nodes->len; i++) {
		struct process_facts *process = &s->process_facts[i], *parent = process->parent;

		process->helps = !process->serves && parent && (parent->serves || parent->helps);
	}
}

static uint64_t turns_of(const struct thread_facts *t, const struct rd_usage *usage)
{
	return MAX(rd_usage_get(usage, t->poll)->calls, 1);
}

/* A loop that finds work waiting does not sleep, so a stall may hold many turns beside a slow one. */
static uint64_t longest_turn_ns(const struct thread_facts *t, const struct rd_call *stall)
{
	uint64_t turns = turns_of(t, &stall->usage);
	double others_ns = 2.0 * (turns - 1) * t->busy_ns / turns_of(t, &t->usage);

	return MAX(rd_minus(stall->incl_ns, job_round(others_ns)), stall->incl_ns / turns);
}

static double usual_turn_ns(const struct thread_facts *t, const struct rd_profile *p)
{
	double ns = (double)t->busy_ns / turns_of(t, &t->usage);

	for (uint32_t i = 0; i < p->nr_stalls; i++)
		ns = MIN(ns, (double)p->stalls[i].incl_ns / turns_of(t, &p->stalls[i].usage));
	return MAX(ns, 1000);
}

static void charge_part(struct search *s, struct thread_facts *t, const struct rd_row *row,
			uint64_t length_ns, double usual_ns)
{
	/* Any thread loses its CPU for a time slice now and then. */
	bool by_chance = row->cell->kind == RD_CULPRIT;
	struct charge c;

	if (row->cell->kind == RD_SYSCALL || row->cell->kind == RD_WAIT)
		length_ns = MAX(length_ns, row->excl_ns / MAX(row->calls, 1));
	if (length_ns < STALL_TURNS * usual_ns || row->excl_ns < length_ns / 4 ||
	    length_ns < (by_chance || t->requests < FEW_REQUESTS ? LONG_STALL_NS : LEAST_STALL_NS))
		return;
	if (!findings_judge(s, t, row, &c) || c.if_awaited || !c.ns)
		return;
	c.turn_ns = length_ns;
	c.stall_score = (by_chance ? 1 : TAIL_WEIGHT) * (length_ns / usual_ns) * c.ns;
	c.ns = 0;
	c.calls = 0;
	g_array_append_val(s->charges, c);
}

static void charge_stall(struct search *s, struct thread_facts *t, const struct rd_call *stall,
			 uint64_t length_ns, double usual_ns)
{
	struct rd_usage flat = {};
	const struct rd_row *row;

	findings_flatten(&flat, &stall->usage);
	rd_usage_for_each(row, &flat)
		charge_part(s, t, row, length_ns, usual_ns);
	rd_usage_clear(&flat);
}

/* Whether a long system call was part of the loop, but of none of the stalls that were kept. */
static bool is_stall_too(const struct thread_facts *t, const struct rd_profile *p,
			 const struct rd_call *call)
{
	bool in_loop = false;

	for (const struct rd_call *stall = p->stalls; stall < p->stalls + p->nr_stalls; stall++) {
		if (call->start_ns >= stall->start_ns &&
		    call->start_ns - stall->start_ns < stall->incl_ns)
			return false;
		in_loop |= call->start_ns >= stall->start_ns;
	}
	return in_loop && call->syscall != t->poll && t->requests >= FEW_REQUESTS;
}

static void charge_thread(struct search *s, struct thread_facts *t)
{
	struct rd_profile *p = rd_profile_load(s->rec, t->thread);
	double usual_ns = usual_turn_ns(t, p);

	for (uint32_t i = 0; i < p->nr_stalls; i++)
		charge_stall(s, t, &p->stalls[i], longest_turn_ns(t, &p->stalls[i]), usual_ns);
	for (uint32_t i = 0; i < p->nr_syscalls; i++) {
		if (is_stall_too(t, p, &p->syscalls[i]))
			charge_stall(s, t, &p->syscalls[i], p->syscalls[i].incl_ns, usual_ns);
	}
	rd_profile_free(p);
}

void findings_charge_stalls(struct search *s)
{
	struct thread_facts *t;

	/* A program that computes may have a loop on the side, whose stalls hold nobody up. */
	rd_for_each(t, s->threads) {
		if (t->serves && t->process->serving_ns >= t->process->busy_ns / 4)
			charge_thread(s, t);
	}
}
