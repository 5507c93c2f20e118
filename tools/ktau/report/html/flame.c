// SPDX-License-Identifier: MIT
/* The flame graph: regions, with the kernel's call paths on top of them. */
#include "html.h"
#include "util/text.h"

#define MAX_DEPTH	128
#define ROW_PIXELS	20
/* Frames narrower than this part of the whole, about a pixel, are not drawn. */
#define THINNEST	0.001

static bool is_drawn(const struct tree_node *node, double whole_ns)
{
	return node->depth < MAX_DEPTH && node->total_ns && node->total_ns >= THINNEST * whole_ns;
}

/* A function has the colour of the system call, fault or interrupt that called it. */
static const char *cause_of(const struct tree_node *node)
{
	for (; node && node->cell; node = node->parent) {
		const struct rd_cell *event = node->cell->kind == RD_PATH ? node->cell->event :
									    node->cell;

		if (!event || event->kind != RD_FUNCTION)
			return job_cause_names[event ? job_cause_of(event) : REC_NOISE_CALLS];
		if (!node->parent || !node->parent->cell)
			return job_cause_names[REC_NOISE_CALLS];
	}
	return job_cause_names[JOB_USER];
}

static void frame(const struct report *r, const struct tree_node *node, double left_ns,
		  uint64_t whole_ns)
{
	html(r, "<div class='%s' style='left: %f%%; width: %f%%; bottom: %upx' ", cause_of(node),
	     html_percent(left_ns, whole_ns), html_percent(node->total_ns, whole_ns),
	     node->depth * ROW_PIXELS);
	html(r, "title='%s: %s, %s'>%s</div>\n", node->name, text_duration(node->total_ns).s,
	     text_percent(node->total_ns, whole_ns).s,
	     html_percent(node->total_ns, whole_ns) > 2 ? node->name : "");
}

void html_flame_graph(const struct report *r)
{
	const struct tree_node *first = r->summary->first_program, *node;
	double left_ns[MAX_DEPTH + 1] = {};
	unsigned int rows = 0;
	uint64_t whole_ns = 0;

	for (node = first; node; node = node->sibling)
		whole_ns += node->total_ns;
	for (node = first; node; node = tree_next(node, is_drawn(node, whole_ns)))
		if (is_drawn(node, whole_ns))
			rows = MAX(rows, node->depth + 1);

	html(r, "<section id='flame'><h2>Flame graph</h2>\n<p class='note'>%s</p>\n",
	     "Each frame stands on its caller, and is as wide as its time in all threads.");
	html_legend(r);
	html(r, "<div class='flame' style='height: %upx'>\n", rows * ROW_PIXELS);
	for (node = first; node; node = tree_next(node, is_drawn(node, whole_ns))) {
		if (!is_drawn(node, whole_ns))
			continue;
		frame(r, node, left_ns[node->depth], whole_ns);
		left_ns[node->depth + 1] = left_ns[node->depth];
		left_ns[node->depth] += node->total_ns;
	}
	html(r, "</div></section>\n");
}
