// SPDX-License-Identifier: MIT
/* Having no CPU: a quota, another program, the run's own threads, interrupts. */
#include "format/stacks.h"
#include "internal.h"

/* A recording does not have the ids of all of the collector's tasks. */
bool findings_is_collector(const struct rd_cell *cell)
{
	return cell->kind == RD_CULPRIT &&
	       is_one_of(cell->name, "ktau", "ktaud", REC_UNWINDER_NAME);
}

/* A thread that mostly has nothing to do loses nothing by a late start. */
static bool only_ticks(const struct thread_facts *t)
{
	return t->cpu_ns < t->queued_ns / 4 && t->cpu_ns + t->queued_ns < findings_life_ns(t) / 2 &&
	       t->passed_ns < findings_life_ns(t) / 4;
}

/* Some of the kernel's threads work for the program, and are no neighbours. */
static bool kernel_thread_rule(struct charge *c)
{
	const char *name = c->cell->name;

	if (g_str_has_prefix(name, "ksoftirqd/") || g_str_has_prefix(name, "irq/"))
		return charge_as(c, FINDING_INTERRUPTS, name);
	if (g_str_has_prefix(name, "kswapd") || g_str_has_prefix(name, "kcompactd"))
		return charge_as(c, FINDING_MEMORY, NULL);
	return g_str_has_prefix(name, "jbd2/") && charge_as(c, FINDING_DISK, NULL);
}

static bool queue_rule(struct search *s, struct charge *c)
{
	if (c->cell->culprit == KTAU_CULPRIT_HIDDEN)
		return charge_as(c, FINDING_NEIGHBOUR, c->cell->name);
	if (c->cell->culprit != KTAU_CULPRIT_TASK || findings_is_collector(c->cell))
		return false;
	if (findings_is_measured(s, c->thread, c->cell))
		return !only_ticks(c->thread) && charge_as(c, FINDING_OVERSUBSCRIBED, c->cell->name);
	return kernel_thread_rule(c) || charge_as(c, FINDING_NEIGHBOUR, c->cell->name);
}

static bool is_housekeeping(const struct rd_cell *culprit)
{
	return culprit->culprit == KTAU_CULPRIT_VECTOR ||
	       is_one_of(culprit->name, "TIMER", "SCHED", "RCU", "arch_timer");
}

bool findings_cpu_rule(struct search *s, struct charge *c)
{
	bool has_culprit = c->cell->kind == RD_CULPRIT;
	const struct rd_cell *event = has_culprit ? c->cell->event : c->cell;
	const char *name = has_culprit && c->cell->culprit != KTAU_CULPRIT_UNKNOWN ? c->cell->name :
										     NULL;

	if (rd_is_builtin(event, RD_EXTRA(THROTTLED))) {
		c->group = name;
		return charge_as(c, FINDING_CPU_QUOTA, name);
	}
	if (rd_is_builtin(event, KTAU_EV_IRQ) || rd_is_builtin(event, KTAU_EV_SOFTIRQ)) {
		/* An interrupt hits any place, so a stack would mislead. */
		c->stack = NULL;
		c->routine = !name || is_housekeeping(c->cell);
		return charge_as(c, FINDING_INTERRUPTS, name);
	}
	return has_culprit && rd_is_queued(event) && queue_rule(s, c);
}

void findings_describe_quota(struct search *s, struct group *g, GString *text)
{
	g_string_append_printf(text, "throttled by the CPU quota of %s", g->object ?: "a cgroup");
	findings_say_where(s, g, text);
	g_string_append(text, " Raise its cpu.max (CPUQuota= or --cpus), or run fewer threads.");
}

void findings_describe_neighbour(struct search *s, struct group *g, GString *text)
{
	g_string_append(text, g->object && g->object_ns >= g->ns / 10 * 9 ? "waiting for a CPU" :
							       "waiting for a CPU that others had");
	findings_say_object(g, "behind", text);
	findings_say_where(s, g, text);
	g_string_append(text, " Keep the two apart with taskset or a cpuset, or renice the other.");
}

void findings_describe_oversubscribed(struct search *s, struct group *g, GString *text)
{
	const struct thread_facts *t;
	double cpu_ns = 0;

	rd_for_each(t, s->threads)
		cpu_ns += t->cpu_ns;
	g_string_append(text, "waiting for a CPU that the run's own threads had");
	findings_say_where(s, g, text);
	g_string_append_printf(text, " On average %.1f wanted one, and %.1f had one.",
			       (cpu_ns + s->mpi_ns + g->ns) / s->span_ns,
			       (cpu_ns + s->mpi_ns) / s->span_ns);
	g_string_append(text, " Run fewer at once, or allow more CPUs: check their affinity.");
}

void findings_describe_interrupts(struct search *s, struct group *g, GString *text)
{
	g_string_append(text, "lost to interrupts");
	findings_say_object(g, "from", text);
	findings_say_where(s, g, text);
	g_string_append(text, " Find the source in /proc/interrupts or /proc/softirqs, and keep it and the program on different CPUs.");
}
