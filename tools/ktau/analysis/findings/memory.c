// SPDX-License-Identifier: MIT
/* A shortage or limit of memory, and plain page faults. */
#include <string.h>

#include "internal.h"

static bool changes_mappings(const struct rd_cell *event)
{
	return event->kind == RD_SYSCALL &&
	       is_one_of(event->name, "sys_mmap", "sys_munmap", "sys_brk", "sys_madvise");
}

/* The root cgroup has no limit. */
static const char *cgroup_of(const struct thread_facts *t)
{
	return is_one_of(t->thread->cgroup, "", "/") ? NULL : t->thread->cgroup;
}

bool findings_memory_rule(struct search *s, struct charge *c)
{
	const struct rd_cell *fault = s->rec->builtin[KTAU_EV_FAULT];
	const struct rd_wait *wait = wait_for(c, KTAU_WAIT_MEMORY);
	const struct rd_usage *usage = &c->thread->usage;

	if (wait)
		return charge_as(c, FINDING_MEMORY, wait->object ?: cgroup_of(c->thread));
	if (rd_is_builtin(c->cell, RD_EXTRA(RECLAIM)))
		return charge_as(c, FINDING_MEMORY, cgroup_of(c->thread));
	if (c->cell == fault)
		return charge_as(c, FINDING_FAULTS, NULL);

	/* To give pages back is the other half of faulting them in, and goes away with it. */
	if (!changes_mappings(c->cell) ||
	    rd_usage_get(usage, c->cell)->excl_ns > rd_usage_get(usage, fault)->excl_ns)
		return false;
	c->calls = 0;
	c->stack = NULL;
	return charge_as(c, FINDING_FAULTS, NULL);
}

void findings_describe_memory(struct search *s, struct group *g, GString *text)
{
	const struct charge *c, *top = group_top(g, thread, NULL);
	const char *cgroup = cgroup_of(top->thread);
	uint64_t asleep_ns = 0, limited_ns = 0;

	rd_for_each(c, g->charges) {
		const struct rd_wait *wait = wait_for(c, KTAU_WAIT_MEMORY);

		asleep_ns += wait ? c->ns : 0;
		limited_ns += wait && wait->site && strstr(wait->site, "over_high") ? c->ns : 0;
	}
	if (limited_ns > g->ns / 2) {
		g_string_append(text, "held back for being over the memory.high");
		findings_say_object(g, "of", text);
	} else {
		g_string_append(text, asleep_ns > g->ns / 2 ? "waiting for memory" :
							      "reclaiming memory");
		findings_say_object(g, g->object == cgroup ? "in the cgroup" : "for", text);
	}
	findings_say_where(s, g, text);
	if (limited_ns > g->ns / 2)
		g_string_append(text, " Raise that limit (MemoryHigh=), or use less memory.");
	else if (cgroup)
		g_string_append_printf(text, " Use less, or check the memory.max and memory.high of %s, and the machine's free memory.",
				       g->object == cgroup ? "that cgroup" : cgroup);
	else
		g_string_append(text, " Use less, or give the machine more.");
}

void findings_describe_faults(struct search *s, struct group *g, GString *text)
{
	uint64_t mapping_ns = 0;
	const struct charge *c;

	rd_for_each(c, g->charges)
		mapping_ns += c->cell->kind == RD_SYSCALL ? c->ns : 0;
	g_string_append_printf(text, "in %s page fault%s", text_count(g->calls).s,
			       PLURAL(g->calls));
	findings_say_where(s, g, text);
	if (mapping_ns > g->ns / 10)
		g_string_append_printf(text, " Of that, %s went to mapping and unmapping memory.",
				       text_duration(mapping_ns).s);
	g_string_append(text, " Keep and reuse memory instead of giving it back, or use huge pages.");
}
