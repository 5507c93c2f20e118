// SPDX-License-Identifier: MIT
/* The program's own code, which is the first finding of a healthy program. */
#include <math.h>

#include "internal.h"

bool findings_compute_rule(struct search *s, struct charge *c)
{
	return rd_is_builtin(c->cell, KTAU_EV_USER) && charge_as(c, FINDING_COMPUTE, NULL);
}

static void say_whose(const struct search *s, struct group *g, GString *text)
{
	const struct charge *top = group_top(g, process, &g->object_ns);
	const struct process_node *node = top->process;

	if (g->key) {
		g->object = rd_intern(s->rec, node->description);
		g_string_append_printf(text, "in the code of %s", process_text(s->rec, node));
	} else if (s->processes->nodes->len < 2 || s->job) {
		g_string_append(text, "in the program's own code");
	} else {
		g_string_append_printf(text, "in the code of the %s processes, %s of it in %s",
				       s->longest ? "other" : "run's",
				       text_duration(g->object_ns).s, process_text(s->rec, node));
	}
}

void findings_describe_compute(struct search *s, struct group *g, GString *text)
{
	bool idle = s->total_ns < s->span_ns / 4 && !g->stall;

	say_whose(s, g, text);
	findings_say_where(s, g, text);
	if (g->key)
		g_string_append_printf(text, " It set the length of the run, with %s of %s.",
				       text_duration(s->longest->node->chain_ns).s,
				       text_duration(s->span_ns).s);
	if (s->idle_server && !g->stall)
		g_string_append_printf(text, " Its event loop was idle for %.0f%% of the run.",
				       floor(100.0 * s->idle_server->poll_ns / s->span_ns));
	else if (idle)
		g_string_append_printf(text, " It was idle for at least %.0f%% of the run.",
				       floor(100 - 100.0 * s->total_ns / s->span_ns));
	else if (!g->placed && (g->key || !s->longest))
		g_string_append(text, " To see in which functions, record with --sample.");
}
