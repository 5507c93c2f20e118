// SPDX-License-Identifier: MIT
/* ktau report --tree */
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define MIN_SHARE	200	/* without --all, show what has one part in so many of the time */
#define NAME_COLUMNS	43
#define MAX_INDENT	24
#define WIDE_LEVELS	6	/* are indented by two */

static void print_line(const struct report *r, unsigned int depth, const char *name,
		       const struct tree_node *node, uint64_t whole)
{
	unsigned int indent = depth + MIN(depth, WIDE_LEVELS);
	/* Past some depth its number stands for the blanks. */
	g_autofree char *lead = indent > MAX_INDENT ? g_strdup_printf("%*u ", MAX_INDENT, depth) :
						      g_strnfill(indent, ' ');
	g_autofree char *fitted = text_cut(name, NAME_COLUMNS - text_width(lead));

	fprintf(r->out, "%8s %6s %8s %8s   %s%s\n", text_duration(node->total_ns).s,
		text_percent(node->total_ns, whole).s, text_duration(node->self_ns).s,
		text_count(node->calls).s, lead, g_strchomp(fitted));
}

/* One line for @node and the siblings after it, if that is worth one. Returns the last of them. */
static const struct tree_node *print_rest(const struct report *r, const struct tree_node *node,
					  unsigned int depth, uint64_t whole)
{
	const struct tree_node *last = node;
	struct tree_node rest = {};
	g_autofree char *name = NULL;
	unsigned int count = 0;

	for (; node; last = node, node = node->sibling, count++) {
		rest.calls += node->calls;
		rest.total_ns += node->total_ns;
	}
	rest.self_ns = rest.total_ns;
	name = g_strdup_printf("(%u more)", count);
	if (rest.total_ns >= whole / MIN_SHARE)
		print_line(r, depth, name, &rest, whole);
	return last;
}

/* Prints @top and all below it. */
static void print_branch(const struct report *r, const struct tree_node *top, uint64_t whole)
{
	const struct tree_node *node = top;

	do {
		g_autofree char *name = g_strdup_printf(node->cell ? "%s [k]" : "%s", node->name);
		bool small = !r->all && node != top && node->total_ns < whole / MIN_SHARE;

		if (small)
			node = print_rest(r, node, node->depth - top->depth, whole);
		else
			print_line(r, node->depth - top->depth, name, node, whole);
		node = tree_next(node, !small);
	} while (node && node->depth > top->depth);
}

void report_tree(const struct report *r)
{
	const struct tree_node *node = r->summary->first_program;

	report_header(r);
	report_title(r, "Regions, and the kernel's call paths [k] under them");
	fprintf(r->out, "\n%8s %6s %8s %8s\n", "time", "share", "self", "calls");
	while (node) {
		bool wanted = !node->cell && report_wants(r, node->name);

		if (wanted)
			print_branch(r, node,
				     r->region_glob ? node->total_ns : r->summary->total_ns);
		node = tree_next(node, !wanted);
	}
	report_footer(r);
}
