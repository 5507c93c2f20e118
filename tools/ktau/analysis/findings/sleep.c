// SPDX-License-Identifier: MIT
/* Sleeps and timeouts that set the length of a program, or hold up its event loop. */
#include "internal.h"

static bool awaits_signal(const struct rd_wait *wait)
{
	return wait->call && is_one_of(wait->call->name, "sys_pause", "sys_rt_sigsuspend",
				       "sys_rt_sigtimedwait");
}

static bool is_sleep(const struct rd_wait *wait)
{
	if (wait->reason == KTAU_WAIT_SLEEP)
		return !awaits_signal(wait);
	/* Java and others sleep by waiting for what never comes. */
	return (wait->reason == KTAU_WAIT_CONDITION || wait->reason == KTAU_WAIT_LOCK) &&
	       findings_timed_out(wait);
}

void findings_find_sleepers(struct search *s)
{
	const struct rd_row *row;
	struct thread_facts *t;

	rd_for_each(t, s->threads) {
		rd_usage_for_each(row, &t->usage) {
			const struct rd_wait *wait = row->cell->wait;

			if (row->cell->kind != RD_WAIT || !is_sleep(wait))
				continue;
			t->sleep_ns += row->excl_ns;
			t->interrupted |= wait->waker->culprit == KTAU_CULPRIT_TASK ||
					  wait->waker->culprit == KTAU_CULPRIT_HIDDEN;
		}
	}
}

bool findings_sleep_rule(struct search *s, struct charge *c)
{
	const struct thread_facts *t = c->thread;

	if (c->cell->kind != RD_WAIT || !is_sleep(c->cell->wait))
		return false;
	/* The program's own regions are never idle. */
	if (wait_for(c, KTAU_WAIT_SLEEP) && !c->cell->wait->idle)
		return charge_as(c, FINDING_SLEEP, NULL);
	/* A loop that gets requests has its own way of being idle, and sleeps within a turn. */
	if (t->serves)
		return t->requests >= FEW_REQUESTS && wait_for(c, KTAU_WAIT_SLEEP) &&
		       charge_as(c, FINDING_SLEEP, NULL);
	/* A thread that sleeps until somebody stops it would have run as long without. */
	if (s->open_ended || t->interrupted || t->process->serves)
		return false;
	c->if_awaited = true;
	return charge_as(c, FINDING_SLEEP, NULL);
}

void findings_describe_sleep(struct search *s, struct group *g, GString *text)
{
	const struct charge *top = group_top(g, cell, NULL);
	const char *noun = wait_for(top, KTAU_WAIT_SLEEP) ? "sleep" : "timeout";

	if (top->cut)
		g_string_append_printf(text, "in %ss", noun);
	else if (g->calls > 1)
		g_string_append_printf(text, "in %s %ss of %s on average", text_count(g->calls).s,
				       noun, text_duration(g->ns / g->calls).s);
	else
		g_string_append_printf(text, "in a %s", noun);
	findings_say_where(s, g, text);
	if (top->cut)
		g_string_append(text, " That is the estimated part of them that the run had to wait for.");
	else if (top->if_awaited)
		g_string_append(text, " The run had to wait for that.");
	g_string_append(text, " Sleep less, or wait for the event itself.");
}
