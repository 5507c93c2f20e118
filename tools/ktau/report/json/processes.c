// SPDX-License-Identifier: MIT
/* The JSON of the tree of processes and of their chain. */
#include "parts.h"

void report_json_command(struct json_writer *w, const struct rd_process *process)
{
	json_put_number_if(w, "ppid", process->ppid, process->ppid);
	if (!json_put_open_if(w, "argv", process->argv, '['))
		return;
	for (const char *const *argument = process->argv; *argument; argument++)
		json_put_string(w, NULL, *argument);
	json_put_close(w, ']');
}

static void put_process(struct json_writer *w, const struct process_node *node)
{
	json_put_open(w, NULL, '{');
	json_put_number_if(w, "parent", node->parent, node->parent ? node->parent->index : 0);
	json_put_string(w, "host", node->process->source->host);
	json_put_number(w, "pid", node->process->pid);
	report_json_command(w, node->process);
	json_put_string(w, "description", node->description);
	json_put_number(w, "start_ns", node->start_ns);
	json_put_number(w, "end_ns", node->end_ns);
	json_put_number_if(w, "cpu_ns", node->process->watch, node->cpu_ns);
	json_put_close(w, '}');
}

static void put_link(struct json_writer *w, const struct process_node *node)
{
	static const char *const links[] = { [PROCESS_CHILD] = "child", [PROCESS_PIPE] = "pipe" };

	json_put_open(w, NULL, '{');
	json_put_number(w, "process", node->index);
	json_put_number(w, "pid", node->process->pid);
	json_put_string(w, "description", node->description);
	json_put_number(w, "ns", node->chain_ns);
	json_put_number_if(w, "waiter", node->waiter, node->waiter ? node->waiter->index : 0);
	json_put_string(w, "link", links[node->link]);
	json_put_close(w, '}');
}

void report_json_processes(struct json_writer *w, const struct processes *processes)
{
	const struct process_node *node;

	json_put_open(w, "processes", '[');
	rd_for_each(node, processes->nodes)
		put_process(w, node);
	json_put_close(w, ']');

	json_put_open(w, "chain", '[');
	rd_for_each(node, processes->chain)
		put_link(w, node);
	json_put_close(w, ']');
}
