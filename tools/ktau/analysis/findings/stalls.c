// SPDX-License-Identifier: MIT
/*
 * Event loops. Whoever arrives during a slow turn has to wait for its end, so the harm of a turn
 * grows with the square of its length. Time in a stall weighs as much more as the stall was longer
 * than a usual turn.
 */
#include <math.h>

#include "internal.h"

/* A loop waits for this share of its thread's life, or this many times. */
#define LOOP_SHARE		0.2
#define LOOP_WAITS		50
/* With fewer turns, the longest are those of its start. */
#define LEAST_TURNS		10
#define REQUEST_CALLS		4
/* A stall takes so many times longer than is usual. In an idle server, it must be a long one. */
#define STALL_TIMES		5
#define LEAST_STALL_NS		(1 * MILLISECOND_NS)
#define LEAST_IDLE_STALL_NS	(10 * MILLISECOND_NS)
#define LEAST_CPU_STALL_NS	(20 * MILLISECOND_NS)
/* Users of a server judge it by its slowest answers, not by their mean. */
#define TAIL_WEIGHT		10

static bool awaits_request(const struct rd_wait *wait)
{
	return wait->reason == KTAU_WAIT_POLL ||
	       (wait->call && is_one_of(wait->call->name, "sys_accept", "sys_accept4"));
}

/* A server's own processes wake each other even when it is idle. */
static bool is_request(const struct search *s, const struct thread_facts *t,
		       const struct rd_wait *wait)
{
	const struct thread_facts *waker = findings_thread_of(s, t, wait->waker);

	if (waker && waker->process != t->process)
		return waker->thread->process->program != t->thread->process->program;
	return !findings_timed_out(wait);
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
		t->requests += is_request(s, t, wait) ? row->calls : 0;
		if (row->excl_ns > most_ns) {
			most_ns = row->excl_ns;
			t->poll = wait->call;
		}
	}
	t->poll_ns = ns;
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
		/* Many libraries run a loop in a thread of their own, which makes no server. */
		t->process->serves |= t->serves &&
				      (t == t->process->main || t->process->listens || s->open_ended);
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

/* What is usual in a loop. A request is taken to need a few system calls. */
struct pace {
	double turn_ns;
	double request_ns;
};

static struct pace find_pace(const struct thread_facts *t, const struct rd_profile *p)
{
	double turn_ns = INFINITY, calls = 1;
	uint64_t busy_ns = t->busy_ns;
	const struct rd_row *row;

	for (const struct rd_call *stall = p->stalls; stall < p->stalls + p->nr_stalls; stall++) {
		uint64_t turns = turns_of(t, &stall->usage);

		turn_ns = MIN(turn_ns, (double)stall->incl_ns / turns);
		busy_ns = rd_minus(busy_ns, turns <= FEW_TURNS ? stall->incl_ns : 0);
	}
	rd_usage_for_each(row, &t->usage)
		calls += row->cell->kind == RD_SYSCALL ? row->calls : 0;
	busy_ns = MAX(busy_ns, t->busy_ns / 10);
	turn_ns = CLAMP((double)busy_ns / turns_of(t, &t->usage), 1000, MAX(turn_ns, 1000));
	return (struct pace){ turn_ns, CLAMP(REQUEST_CALLS * (busy_ns / calls), 1000, turn_ns) };
}

/* How many times longer than usual the loop was held up; 0 if that is no stall. */
static double slowness(const struct thread_facts *t, const struct rd_row *row, uint64_t length_ns,
		       double usual_ns)
{
	/* Any thread loses its CPU for a time slice now and then. */
	uint64_t least_ns = row->cell->kind == RD_CULPRIT ? LEAST_CPU_STALL_NS :
			    t->requests < FEW_REQUESTS ? LEAST_IDLE_STALL_NS : LEAST_STALL_NS;

	if (length_ns < STALL_TIMES * usual_ns || row->excl_ns < length_ns / 3 ||
	    MIN(length_ns, row->excl_ns) < least_ns)
		return 0;
	return length_ns / usual_ns;
}

/* @turn_ns is 0 for a stretch in which the loop took many turns, and only never slept. */
static void charge_part(struct search *s, struct thread_facts *t, const struct rd_row *row,
			uint64_t turn_ns, const struct pace *pace)
{
	bool has_calls = row->cell->kind == RD_SYSCALL || row->cell->kind == RD_WAIT;
	uint64_t call_ns = has_calls && row->calls ? row->excl_ns / row->calls : 0;
	double of_turn = slowness(t, row, turn_ns, pace->turn_ns);
	double times = MAX(of_turn, slowness(t, row, call_ns, pace->request_ns));
	struct charge c;

	if (!times || !findings_judge(s, t, row, &c) || c.if_awaited)
		return;
	c.stall_ns = of_turn ? c.ns : call_ns;
	c.stall_score = (row->cell->kind == RD_CULPRIT ? 1 : TAIL_WEIGHT) * times * c.ns;
	c.ns = 0;
	c.calls = 0;
	g_array_append_val(s->charges, c);
}

static void charge_stall(struct search *s, struct thread_facts *t, const struct rd_call *stall,
			 const struct pace *pace)
{
	uint64_t turn_ns = turns_of(t, &stall->usage) <= FEW_TURNS ? stall->incl_ns : 0;
	struct rd_usage flat = {};
	const struct rd_row *row;

	findings_flatten(&flat, &stall->usage);
	rd_usage_for_each(row, &flat)
		charge_part(s, t, row, turn_ns, pace);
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

static void charge_entry(struct search *s, struct thread_facts *t, const struct rd_thread *entry)
{
	struct rd_profile *p = rd_profile_load(s->rec, entry);
	struct pace pace = find_pace(t, p);

	for (uint32_t i = 0; i < p->nr_stalls; i++)
		charge_stall(s, t, &p->stalls[i], &pace);
	for (uint32_t i = 0; i < p->nr_syscalls; i++) {
		if (is_stall_too(t, p, &p->syscalls[i]))
			charge_stall(s, t, &p->syscalls[i], &pace);
	}
	rd_profile_free(p);
}

void findings_charge_stalls(struct search *s)
{
	struct thread_facts *t;

	/* A program that computes may have a loop on the side, whose stalls hold nobody up. */
	rd_for_each(t, s->threads) {
		if (!t->serves || t->process->serving_ns < t->process->busy_ns / 4 ||
		    turns_of(t, &t->usage) < LEAST_TURNS)
			continue;
		for (unsigned int i = 0; i < t->entries->len; i++)
			charge_entry(s, t, t->entries->pdata[i]);
	}
}

const struct thread_facts *findings_idle_server(const struct search *s)
{
	const struct thread_facts *t, *server = NULL;
	uint64_t serving_ns = 0, busy_ns = 0;

	rd_for_each(t, s->threads) {
		if (t->serves && t->requests >= FEW_REQUESTS)
			return NULL;
		if (t->serves && t->process->serves && (!server || t->busy_ns > server->busy_ns))
			server = t;
		serving_ns += t->serves ? t->busy_ns : 0;
		busy_ns += t->busy_ns;
	}
	return serving_ns >= busy_ns / 2 || busy_ns < s->span_ns / 2 ? server : NULL;
}
