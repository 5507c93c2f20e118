// SPDX-License-Identifier: MIT
/* The tree of processes, each with its life as a bar. */
#include "html.h"
#include "util/text.h"

#define PROCESSES_SHOWN	40
#define MAX_INDENT	12
#define COMMAND_COLUMNS	1000

static int by_weight(const void *left, const void *right)
{
	const struct process_node *a = *(struct process_node **)left, *b = *(struct process_node **)right;

	return rd_descending(a->chain_ns, b->chain_ns) ?:
	       rd_descending(a->total_ns - a->idle_ns, b->total_ns - b->idle_ns);
}

/* Mark by index those of the chain and then the busiest, each with its ancestors, up to @limit. */
static unsigned int choose(const GPtrArray *nodes, unsigned int limit, bool *chosen)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_copy((GPtrArray *)nodes, NULL, NULL);
	const struct process_node *node;
	unsigned int count = 0;

	g_ptr_array_set_free_func(ranked, NULL);
	g_ptr_array_sort(ranked, by_weight);
	rd_for_each(node, ranked) {
		for (; node && !chosen[node->index] && count < limit; node = node->parent, count++)
			chosen[node->index] = true;
	}
	return count;
}

static void process_row(const struct report *r, const struct process_node *node)
{
	const struct summary *s = r->summary;
	uint64_t run_ns = s->end_ns - s->start_ns, life_ns = rd_minus(node->end_ns, node->start_ns);
	g_autofree char *whole = process_command(node->process);
	g_autofree char *command = text_cut(whole, COMMAND_COLUMNS);

	html(r, "<tr><td class='name' style='padding-left: %upx' title='%s'>%s",
	     8 + 14 * MIN(node->depth, MAX_INDENT), command, node->description);
	html(r, "<td class='number'>%s<td class='number'>%s<td class='number'>%s<td class='number'>%s",
	     node->summed ? "" : text_index(node->process->pid).s, text_duration(life_ns).s,
	     node->process->watch ? text_duration(node->cpu_ns).s : "-",
	     node->chain_ns ? text_duration(node->chain_ns).s : "");
	html(r, "<td class='life'><div class='bar %s' style='margin-left: %f%%; width: %f%%'></div>\n",
	     node->chain_ns ? "chain" : "blocked",
	     html_percent(rd_minus(node->start_ns, s->start_ns), run_ns), html_percent(life_ns, run_ns));
}

void html_processes(const struct report *r)
{
	const struct processes *processes = r->summary->processes;
	unsigned int count = processes->nodes->len, shown;
	const struct process_node *node;
	bool *chosen;

	if (count < 2)
		return;
	chosen = g_new0(bool, count);
	shown = choose(processes->nodes, report_limit(r, count, PROCESSES_SHOWN), chosen);
	html(r, "<section id='processes'><h2>Processes</h2>\n<p class='note'>%s%s</p>\n",
	     "Point at one for its arguments.",
	     processes->chain->len ? " Those in blue form the chain that set the length of the run." : "");
	html(r, "<table><tr><th>process<th class='number'>pid<th class='number'>life");
	html(r, "<th class='number'>CPU<th class='number'>%s<th>\n",
	     processes->chain->len ? "of the chain" : "");
	rd_for_each(node, processes->nodes)
		if (chosen[node->index])
			process_row(r, node);
	html(r, "</table>\n");
	html_more(r, count, shown, "processes");
	html(r, "</section>\n");
	g_free(chosen);
}
