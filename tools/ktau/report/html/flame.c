// SPDX-License-Identifier: MIT
/* The flame graph of all wall time: its controls, and its data, which flame.js draws. */
#include <inttypes.h>

#include "analysis/wall_time.h"
#include "html.h"
#include "util/shorten.h"
#include "util/text.h"
#include "util/util.h"

/* These bound the size of the page. The frames with least time are left out first. */
#define MAX_FRAMES		20000
#define MAX_FRAMES_OF_ALL	200000

struct graph {
	GHashTable *kept;	/* struct tree_node */
	GHashTable *numbers;	/* a string of the recording -> its place in @names, plus 1 */
	GArray *names;		/* struct short_name */
	unsigned int nr_left_out;
};

/* A parent comes before its children. */
static int by_time(const void *left, const void *right)
{
	const struct tree_node *a = *(struct tree_node **)left, *b = *(struct tree_node **)right;

	return rd_descending(a->total_ns, b->total_ns) ?: rd_ascending(a->depth, b->depth);
}

static unsigned int name_number(struct graph *graph, const char *name)
{
	unsigned int number = GPOINTER_TO_UINT(g_hash_table_lookup(graph->numbers, name));

	if (name && !number) {
		g_array_append_vals(graph->names,
				    &(struct short_name){ name, HTML_NAME_COLUMNS, NULL }, 1);
		number = graph->names->len;
		g_hash_table_insert(graph->numbers, (void *)name, GUINT_TO_POINTER(number));
	}
	return number;
}

/* A source file, or without debug data the binary; or NULL. */
static const char *place_of(const struct tree_node *node)
{
	return node->frame ? node->frame->file ?: node->frame->module : NULL;
}

static void choose_frames(struct graph *graph, const struct tree_node *first, unsigned int limit)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();

	for (const struct tree_node *node = first; node; node = tree_next(node, node->total_ns))
		if (node->total_ns)
			g_ptr_array_add(nodes, (void *)node);
	g_ptr_array_sort(nodes, by_time);
	for (unsigned int i = 0; i < MIN(nodes->len, limit); i++) {
		const struct tree_node *node = nodes->pdata[i];

		g_hash_table_add(graph->kept, (void *)node);
		name_number(graph, node->name);
		name_number(graph, place_of(node));
	}
	graph->nr_left_out = nodes->len - MIN(nodes->len, limit);
}

/* A CSS class. A kernel function has that of the system call, fault or interrupt that called it. */
static const char *state_of(const struct tree_node *node)
{
	if (node->frame)
		return node->frame->library ? "library" : job_cause_names[JOB_USER];
	if (!node->cell)
		return "region";
	if (node->cell->kind == RD_WAIT)
		return node->cell->wait->idle ? "idle" :
		       node->cell->wait->awake ? "spinning" : job_cause_names[REC_NOISE_BLOCKED];
	for (; node && node->cell; node = node->parent) {
		const struct rd_cell *event = node->cell->kind == RD_PATH ? node->cell->event :
									    node->cell;

		if (event && event->kind != RD_FUNCTION)
			return html_state_name(html_state_of(event));
	}
	return job_cause_names[REC_NOISE_CALLS];
}

/* See readFrames() in flame.js. html() leaves no line break in a name. */
static void put_data(const struct report *r, struct graph *graph, const struct tree_node *node)
{
	html(r, "<template id='names'>\n");
	for (unsigned int i = 0; i < graph->names->len; i++)
		html(r, "%s\n", g_array_index(graph->names, struct short_name, i).text);

	html(r, "</template><template id='frames'>");
	while (node) {
		bool is_kept = g_hash_table_contains(graph->kept, node);

		if (is_kept)
			fprintf(r->out, "%u %" PRIu64 " %" PRIu64 " %s %u %u %u\n", node->depth,
				node->total_ns, node->self_ns, state_of(node),
				name_number(graph, node->name), name_number(graph, place_of(node)),
				node->frame ? node->frame->line : 0);
		node = tree_next(node, is_kept);
	}
	html(r, "</template>\n");
}

static void put_notes(const struct report *r, const struct graph *graph, const struct wall_time *time)
{
	html(r, "<p class='note'>Each frame hangs from its caller, and is as wide as its time in all threads.");
	html(r, " Time in user code has stacks only with --sample.");
	if (time->left_out_ns)
		html(r, " %s of idle waits are left out; --all shows them.",
		     text_duration(time->left_out_ns).s);
	if (graph->nr_left_out)
		html(r, " The %u narrowest frames are shown only as their sums.", graph->nr_left_out);
	html(r, "</p>\n");
}

static void put_controls(const struct report *r, uint64_t total_ns)
{
	html(r, "<p class='controls'><input id='search' type='search' autocomplete='off' ");
	html(r, "aria-label='Search' placeholder='Search names and files'>\n");
	html(r, "<button id='reset' disabled>Reset zoom</button> <output id='matches'></output></p>\n");
	html(r, "<div id='graph' role='tree' aria-label='Wall time by stack' data-total='%s'></div>\n",
	     text_index(total_ns).s);
	html(r, "<div id='tip' class='tip' role='tooltip' hidden></div>\n");
	html(r, "<noscript><p>The graph needs JavaScript.</p></noscript>\n");
	html(r, "<p class='note'>%s %s</p>\n", "A click or Enter zooms, the arrow keys move, and Esc resets.",
	     "The key / searches, and Enter there zooms to each match in turn.");
}

void html_flame_graph(const struct report *r)
{
	struct wall_time time = wall_time_load(r->rec, r->threads,
					       WALL_TIME_LINES | (r->all ? WALL_TIME_IDLE : 0),
					       progress_profiles);
	struct graph graph = {
		.kept = g_hash_table_new(NULL, NULL),
		.numbers = g_hash_table_new(NULL, NULL),
		.names = g_array_new(FALSE, FALSE, sizeof(struct short_name)),
	};

	choose_frames(&graph, time.first, r->all ? MAX_FRAMES_OF_ALL : MAX_FRAMES);
	shorten_apart((struct short_name *)graph.names->data, graph.names->len);

	html(r, "<section id='flame'><h2>Wall time by stack</h2>\n");
	put_notes(r, &graph, &time);
	html_legend(r, (const char *[]){ "region", "library", "idle", r->openmp ? "spinning" : NULL,
					 NULL });
	put_controls(r, time.total_ns);
	put_data(r, &graph, time.first);
	html(r, "</section>\n");

	for (unsigned int i = 0; i < graph.names->len; i++)
		g_free(g_array_index(graph.names, struct short_name, i).text);
	g_array_unref(graph.names);
	g_hash_table_unref(graph.numbers);
	g_hash_table_unref(graph.kept);
	tree_free(time.tree);
}
