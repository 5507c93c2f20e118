// SPDX-License-Identifier: MIT
/* The text report's sections on threads and processes. */
#include "analysis/cause.h"
#include "print.h"
#include "util/table.h"

#define THREADS_SHOWN	30
#define PROCESSES_SHOWN	40
#define MAX_INDENT	8	/* levels */

const char *report_thread_rows(const struct report *r)
{
	return rd_count(r->threads).threads == r->summary->threads->len ? "threads" : "rows";
}

static void add_thread(const struct report *r, struct table *table, const struct summary_thread *t)
{
	g_autofree char *name = thread_text(r->rec, t->thread);
	uint64_t whole = report_whole_ns(r, t->ns, t->idle_ns), idle_ns = t->ns - whole;
	struct summary_shares shares = summary_less_idle(t->shares, idle_ns);

	whole = t->thread->watch ? whole : 0;
	if (r->summary->nr_absent == r->summary->threads->len)
		table_row(table, name, text_duration(t->ns).s, NULL, NULL, NULL, NULL, NULL, NULL);
	else
		table_row(table, name, text_duration(t->ns - idle_ns).s,
			  text_percent(shares.user_ns, whole).s,
			  text_percent(shares.kernel_ns, whole).s,
			  shares.spinning_ns ? text_percent(shares.spinning_ns, whole).s : NULL,
			  text_percent(shares.blocked_ns, whole).s,
			  text_percent(shares.queued_ns, whole).s,
			  idle_ns ? text_duration(idle_ns).s : NULL);
}

void report_threads(const struct report *r)
{
	const GArray *threads = r->summary->threads;
	unsigned int idle = r->all || r->summary->nr_idle == threads->len ? 0 : r->summary->nr_idle;
	unsigned int shown = report_limit(r, threads->len - idle, THREADS_SHOWN);
	struct rd_count count = rd_count(r->threads);
	struct table *table;

	/* Where each process is one thread, the overview has room for the processes alone. */
	if (r->rows ? count.threads <= count.processes && (!r->job || threads->len < 2) :
		      !r->sections && threads->len < 2)
		return;
	if (!r->rows)
		report_title(r, "Threads, the busiest first");
	table = table_new("<thread|>time|>user|>kernel|>spinning|>blocked|>no CPU|>idle");
	for (unsigned int i = 0; i < shown; i++)
		add_thread(r, table, &g_array_index(threads, struct summary_thread, i));
	table_print(table, r->out);
	if (idle && shown + idle < threads->len)
		fprintf(r->out, "  ... and %u more %s, of which %u idle (--all)\n",
			threads->len - shown, report_thread_rows(r), idle);
	else if (idle)
		fprintf(r->out, "  ... and %u idle thread%s (--all)\n", idle, PLURAL(idle));
	else
		report_more(r, threads->len, shown, report_thread_rows(r));
}

static uint64_t interest(const struct process_node *node)
{
	return MAX(node->chain_ns, node->cpu_ns / 2);
}

static int by_interest(const void *a, const void *b)
{
	return rd_descending(interest(*(void **)a), interest(*(void **)b));
}

/* The processes that matter most, with their ancestors. */
static GHashTable *choose_processes(const struct report *r, const GPtrArray *nodes)
{
	unsigned int limit = report_limit(r, nodes->len, PROCESSES_SHOWN);
	g_autoptr(GPtrArray) ranked = g_ptr_array_copy((GPtrArray *)nodes, NULL, NULL);
	GHashTable *chosen = g_hash_table_new(NULL, NULL);
	struct process_node *node;

	g_ptr_array_set_free_func(ranked, NULL);
	g_ptr_array_sort(ranked, by_interest);
	rd_for_each(node, ranked) {
		if (g_hash_table_size(chosen) >= limit ||
		    (r->rows && nodes->len > limit && interest(node) < interest(ranked->pdata[0]) / 20))
			break;
		while (node && g_hash_table_add(chosen, node))
			node = node->parent;
	}
	return chosen;
}

static void add_process(const struct report *r, struct table *table, const struct process_node *node)
{
	g_autofree char *command = r->rows || node->summed ? g_strdup(node->description) :
							     process_command(node->process);
	g_autofree char *indented = g_strdup_printf("%*s%s", 2 * MIN(node->depth, MAX_INDENT), "",
						    command);

	table_row(table, node->summed ? NULL : text_index(node->process->pid).s,
		  text_duration(rd_minus(node->start_ns, r->summary->start_ns)).s,
		  text_duration(rd_minus(node->end_ns, node->start_ns)).s,
		  node->process->watch ? text_duration(node->cpu_ns).s : NULL,
		  node->chain_ns ? text_duration(node->chain_ns).s : NULL, indented);
}

void report_processes(const struct report *r)
{
	const struct processes *all = r->summary->processes;
	g_autoptr(GHashTable) chosen = NULL;
	const struct process_node *node;
	struct table *table;

	if (r->rows ? all->nodes->len < 2 || r->job : !r->sections && all->nodes->len < 2)
		return;
	if (all->chain->len)
		report_title(r, "Processes, and each one's part of the chain that set the run's length");
	else if (!r->rows)
		report_title(r, "Processes");
	chosen = choose_processes(r, all->nodes);
	table = table_new(r->rows ? ">pid|>start|>life|>CPU|>chain|<process" :
				    ">pid|>start|>life|>CPU|>chain|~command");
	rd_for_each(node, all->nodes) {
		if (g_hash_table_contains(chosen, node))
			add_process(r, table, node);
	}
	table_print(table, r->out);
	report_more(r, all->nodes->len, g_hash_table_size(chosen), "processes");
}
