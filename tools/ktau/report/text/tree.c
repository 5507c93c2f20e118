// SPDX-License-Identifier: MIT
/* ktau report --tree */
#include "print.h"
#include "util/shorten.h"
#include "util/table.h"
#include "util/text.h"

#define MIN_SHARE	200	/* without --all, show what has one part in so many of the time */
#define NAME_COLUMNS	43
#define MAX_INDENT	24
#define WIDE_LEVELS	6	/* are indented by two */

/* The lines are gathered first, so that their names can be shortened together. */
struct lines {
	GPtrArray *starts;	/* all that comes before each name */
	GArray *names;		/* struct short_name */
	GStringChunk *strings;
};

static void add_line(struct lines *lines, unsigned int depth, const char *name,
		     const struct tree_node *node, uint64_t whole)
{
	unsigned int indent = depth + MIN(depth, WIDE_LEVELS);
	/* Past some depth its number stands for the blanks. */
	g_autofree char *lead = indent > MAX_INDENT ? g_strdup_printf("%*u ", MAX_INDENT, depth) :
						      g_strnfill(indent, ' ');
	struct short_name entry = {
		.whole = g_string_chunk_insert_const(lines->strings, name),
		.columns = NAME_COLUMNS - text_width(lead),
	};

	g_array_append_val(lines->names, entry);
	g_ptr_array_add(lines->starts,
			g_strdup_printf("%8s %6s %8s %8s   %s", text_duration(node->total_ns).s,
					text_percent(node->total_ns, whole).s,
					text_duration(node->self_ns).s, text_count(node->calls).s, lead));
}

static void print_lines(const struct report *r, const struct lines *lines)
{
	struct short_name *names = (struct short_name *)lines->names->data;

	shorten_apart(names, lines->names->len);
	for (unsigned int i = 0; i < lines->names->len; i++) {
		fprintf(r->out, "%s%s\n", (char *)lines->starts->pdata[i], g_strchomp(names[i].text));
		g_free(names[i].text);
	}
}

/* One line for @node and the siblings after it, if that is worth one. Returns the last of them. */
static const struct tree_node *add_rest(struct lines *lines, const struct tree_node *node,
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
		add_line(lines, depth, name, &rest, whole);
	return last;
}

/* Adds @top and all below it. */
static void add_branch(const struct report *r, struct lines *lines, const struct tree_node *top,
		       uint64_t whole)
{
	const struct tree_node *node = top;

	do {
		g_autofree char *name = g_strdup_printf(node->cell ? "%s [k]" : "%s", node->name);
		bool small = !r->all && node != top && node->total_ns < whole / MIN_SHARE;

		if (small)
			node = add_rest(lines, node, node->depth - top->depth, whole);
		else
			add_line(lines, node->depth - top->depth, name, node, whole);
		node = tree_next(node, !small);
	} while (node && node->depth > top->depth);
}

void report_tree(const struct report *r)
{
	const struct tree_node *node = r->summary->first_program;
	g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct short_name));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
	struct lines lines = { starts, names, strings };

	report_header(r);
	report_title(r, "Regions, and the kernel's call paths [k] under them");
	fprintf(r->out, "\n%8s %6s %8s %8s\n", "time", "share", "self", "calls");
	while (node) {
		bool wanted = !node->cell && report_wants(r, node->name);

		if (wanted)
			add_branch(r, &lines, node,
				   r->region_glob ? node->total_ns : r->summary->total_ns);
		node = tree_next(node, !wanted);
	}
	print_lines(r, &lines);
	report_footer(r);
}
