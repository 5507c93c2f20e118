// SPDX-License-Identifier: MIT
/*
 * ktau diff. Changes are in each region's own time, so that one cause is listed once, and all of
 * them add up to the change of the whole.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "commands.h"
#include "report/report.h"
#include "util/table.h"
#include "util/text.h"
#include "util/util.h"

#define ROWS_SHOWN	15

/* Each pair is before and after. */
struct change {
	const struct rd_region *region[2];	/* NULL where it did not run */
	const char *name;			/* the region's */
	bool root;
	const char *event;			/* NULL for all of its own time */
	uint64_t calls[2];
	uint64_t ns[2];
};

struct diff {
	const struct summary *runs[2];
	GHashTable *index;	/* a key made of names -> struct change */
	GPtrArray *regions, *events;
	GHashTable *functions[2];	/* that each run measured, by the first run's strings */
	GPtrArray *findings;	/* struct finding */
	bool pair_programs;	/* each run has one, so their names need not agree */
	bool by_event;
	bool all;
};

/* The key holds pointers to strings of the first run, so that a long name is stored once. */
static struct change *get_change(struct diff *d, const struct rd_region *region, const char *name,
				 const char *event)
{
	char *key = g_strdup_printf("%d %p %p", region->root, name,
				    event ? rd_intern(d->runs[0]->rec, event) : NULL);
	struct change *change = g_hash_table_lookup(d->index, key);

	if (!change) {
		change = g_new0(struct change, 1);
		change->root = region->root;
		change->event = event;
		g_ptr_array_add(event ? d->events : d->regions, change);
	}
	change->name = region->name;
	g_hash_table_insert(d->index, key, change);
	return change;
}

static void count(struct change *change, int side, const struct rd_region *region, uint64_t calls,
		  uint64_t ns)
{
	change->region[side] = region;
	change->calls[side] += calls;
	change->ns[side] += ns;
}

static GHashTable *list_functions(const struct rd_recording *rec, struct rd_recording *first)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GHashTable *names = g_hash_table_new(NULL, NULL);
	const struct rd_thread *thread;

	rd_for_each(thread, rec->threads) {
		const struct rd_events *events = thread->watch ? thread->watch->events : NULL;

		if (!events || !g_hash_table_add(seen, (void *)events))
			continue;
		for (uint32_t i = 0; i < events->nr_cells; i++) {
			if (events->cells[i] && events->cells[i]->kind == RD_FUNCTION)
				g_hash_table_add(names, (void *)rd_intern(first, events->cells[i]->name));
		}
	}
	return names;
}

/* Whether @event, which may be NULL, is a function that the other run did not measure. */
static bool is_unshared(const struct diff *d, int side, const struct rd_cell *event)
{
	return event && event->kind == RD_FUNCTION &&
	       !g_hash_table_contains(d->functions[!side], rd_intern(d->runs[0]->rec, event->name));
}

static const char *key_of(const struct diff *d, const struct rd_region *region)
{
	return region->root && d->pair_programs ? NULL : rd_intern(d->runs[0]->rec, region->name);
}

static void add_side(struct diff *d, int side)
{
	const struct rd_region *region;
	const struct rd_row *row;

	rd_for_each(region, d->runs[side]->regions) {
		const char *name = key_of(d, region);

		count(get_change(d, region, name, NULL), side, region, region->calls,
		      region->excl_ns);
		if (!d->by_event)
			continue;
		rd_usage_for_each(row, &region->self)
			count(get_change(d, region, name, row->cell->name), side, region,
			      is_unshared(d, side, row->cell) ? 0 : row->calls, row->excl_ns);
	}
}

/* Give the time of a call path's last function to its nearest caller that both runs measured. */
static void give_to_caller(struct diff *d, int side, const struct rd_region *region,
			   const struct rd_row *row)
{
	const char *name = key_of(d, region);
	struct change *from = get_change(d, region, name, row->cell->event->name);
	const struct rd_cell *path = row->cell;
	uint64_t ns = MIN(row->excl_ns, from->ns[side]);

	while (path && is_unshared(d, side, path->event))
		path = path->parent;
	from->ns[side] -= ns;
	count(get_change(d, region, name, path && path->event ? path->event->name : "user"), side,
	      from->region[side], 0, ns);
}

static void fold_thread(struct diff *d, int side, const struct rd_thread *thread)
{
	struct rd_profile *profile = rd_profile_load_totals(d->runs[side]->rec, thread);
	const struct rd_row *row;

	for (uint32_t i = 0; i < profile->nr_nodes; i++) {
		const struct rd_node *node = &profile->nodes[i];

		rd_usage_for_each(row, &node->self) {
			if (row->cell->kind == RD_PATH && is_unshared(d, side, row->cell->event))
				give_to_caller(d, side, node->region, row);
		}
	}
	rd_profile_free(profile);
}

/* A function that only one run measured would show as a change, and so would its caller. */
static void fold_unshared(struct diff *d, int side)
{
	const struct rd_thread *thread;
	const struct rd_row *row;
	bool any = false;

	rd_usage_for_each(row, &d->runs[side]->usage)
		any |= is_unshared(d, side, row->cell);
	if (!any)
		return;
	tool_note("only the run %s measured some functions; their time counts as their callers'",
		  side ? "after" : "before");
	rd_for_each(thread, d->runs[side]->rec->threads)
		fold_thread(d, side, thread);
}

static uint64_t distance(const uint64_t *pair)
{
	return MAX(pair[0], pair[1]) - MIN(pair[0], pair[1]);
}

static int by_size(const void *a, const void *b)
{
	return rd_descending(distance((*(struct change **)a)->ns),
			     distance((*(struct change **)b)->ns));
}

static struct text signed_duration(const uint64_t *ns)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "%s%.30s", ns[1] > ns[0] ? "+" : ns[1] < ns[0] ? "-" : "",
		 text_duration(distance(ns)).s);
	return text;
}

static struct text calls_text(const struct change *c)
{
	struct text text = text_count(c->calls[0]);

	if (c->calls[0] != c->calls[1])
		snprintf(text.s, sizeof(text.s), "%.8s -> %.8s", text_count(c->calls[0]).s,
			 text_count(c->calls[1]).s);
	return c->calls[0] || c->calls[1] ? text : (struct text){};
}

static void print_changes(const struct diff *d, const GPtrArray *changes, const char *title)
{
	struct table *table = table_new("<region|<event|>before|>after|>change|>calls");
	unsigned int changed = 0;
	const struct change *c;

	rd_for_each(c, changes) {
		if (!distance(c->ns) && !distance(c->calls))
			continue;
		if (changed++ < ROWS_SHOWN || d->all)
			table_row(table, c->name, c->event,
				  c->region[0] ? text_duration(c->ns[0]).s : "-",
				  c->region[1] ? text_duration(c->ns[1]).s : "-",
				  signed_duration(c->ns).s, calls_text(c).s);
	}
	printf("\n%s%s\n", title, changed ? "" : ": no change");
	table_print(table, stdout);
	if (changed > ROWS_SHOWN && !d->all)
		printf("  ... and %u more (--all)\n", changed - ROWS_SHOWN);
}

static void print_latencies(const struct diff *d)
{
	struct table *table = table_new("<region|>median|>becomes|>p99|>becomes|>maximum|>becomes");
	const struct change *c;
	unsigned int shown = 0;

	rd_for_each(c, d->regions) {
		const struct rd_region *a = c->region[0], *b = c->region[1];

		if (!a || !b || a->latency.count < 2 || b->latency.count < 2 ||
		    (shown++ >= ROWS_SHOWN && !d->all))
			continue;
		table_row(table, c->name, text_duration(rd_region_percentile(a, 50)).s,
			  text_duration(rd_region_percentile(b, 50)).s,
			  text_duration(rd_region_percentile(a, 99)).s,
			  text_duration(rd_region_percentile(b, 99)).s,
			  text_duration(a->latency.max_ns).s, text_duration(b->latency.max_ns).s);
	}
	if (shown)
		printf("\nThe time of one call\n");
	table_print(table, stdout);
}

static const char *directory_of(const struct summary *run)
{
	return ((const struct rd_run *)run->rec->runs->pdata[0])->directory;
}

static void print_text(const struct diff *d)
{
	const uint64_t totals[] = { d->runs[0]->total_ns, d->runs[1]->total_ns };
	uint64_t elapsed[2];

	for (int side = 0; side < 2; side++) {
		const struct summary *run = d->runs[side];
		unsigned int count = rd_count(run->rec->threads).threads;

		elapsed[side] = run->end_ns - run->start_ns;
		paragraph(stdout, 0, 8, "%s %s: %s, %u thread%s%s", side ? "After: " : "Before:",
			  directory_of(run), text_duration(elapsed[side]).s,
			  count, PLURAL(count),
			  run->rec->complete ? "" : ", incomplete");
	}
	/* More threads may take more time together, and still end sooner. */
	printf("Change: %s (%s) elapsed, %s (%s) summed over all threads\n", signed_duration(elapsed).s,
	       text_percent(distance(elapsed), elapsed[0]).s, signed_duration(totals).s,
	       text_percent(distance(totals), totals[0]).s);
	if (d->findings->len) {
		putchar('\n');
		report_list_findings(stdout, d->findings);
	}
	if (d->by_event)
		print_changes(d, d->events, "By region and event, in each region's own time");
	else
		printf("\nKernel time is absent from a run, so only regions are compared.\n");
	print_changes(d, d->regions, "By region, in its own time");
	print_latencies(d);
}

static void put_changes(struct json_writer *w, const char *key, const GPtrArray *changes)
{
	const struct change *c;

	json_put_open(w, key, '[');
	rd_for_each(c, changes) {
		/* All its time has gone to its callers. */
		if (c->event && !(c->ns[0] | c->ns[1] | c->calls[0] | c->calls[1]))
			continue;
		json_put_open(w, NULL, '{');
		json_put_string(w, "region", c->name);
		json_put_boolean(w, "root", c->root);
		if (c->event)
			json_put_string(w, "event", c->event);
		json_put_number(w, "before_ns", c->ns[0]);
		json_put_number(w, "after_ns", c->ns[1]);
		json_put_signed(w, "change_ns", c->ns[1] - c->ns[0]);
		json_put_number(w, "before_calls", c->calls[0]);
		json_put_number(w, "after_calls", c->calls[1]);
		json_put_close(w, '}');
	}
	json_put_close(w, ']');
}

static void put_run(struct json_writer *w, const char *key, const struct summary *run)
{
	json_put_open(w, key, '{');
	json_put_string(w, "run", directory_of(run));
	json_put_boolean(w, "complete", run->rec->complete);
	report_json_lost(w, run->rec);
	json_put_number(w, "total_ns", run->total_ns);
	json_put_close(w, '}');
}

static void print_json(const struct diff *d)
{
	struct json_writer *w = json_begin(stdout);

	put_run(w, "before", d->runs[0]);
	put_run(w, "after", d->runs[1]);
	report_json_findings(w, d->findings, true);
	put_changes(w, "regions", d->regions);
	if (d->by_event)
		put_changes(w, "events", d->events);
	else
		json_put_null(w, "events");
	json_end(w);
}

static bool has_one_program(const struct summary *run)
{
	return run->regions->len < 2 || !((const struct rd_region *)run->regions->pdata[1])->root;
}

static void compare(struct rd_recording *const *recs, bool json, bool all)
{
	struct summary *before = summary_new(recs[0], NULL, false, progress_profiles);
	struct summary *after = summary_new(recs[1], NULL, false, progress_profiles);
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) regions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) functions_before = list_functions(recs[0], recs[0]);
	g_autoptr(GHashTable) functions_after = list_functions(recs[1], recs[0]);
	g_autoptr(GPtrArray) findings = findings_compare(recs[0], recs[1]);
	struct diff d = {
		.runs = { before, after },
		.index = index,
		.regions = regions,
		.events = events,
		.functions = { functions_before, functions_after },
		.findings = findings,
		.pair_programs = has_one_program(before) && has_one_program(after),
		.by_event = !before->nr_absent && !after->nr_absent,
		.all = all,
	};

	add_side(&d, 0);
	add_side(&d, 1);
	for (int side = 0; d.by_event && side < 2; side++)
		fold_unshared(&d, side);
	g_ptr_array_sort(regions, by_size);
	g_ptr_array_sort(events, by_size);
	if (json)
		print_json(&d);
	else
		print_text(&d);
	summary_free(before);
	summary_free(after);
}

/* A directory of runs means its newest, so two different arguments may mean one run. */
static bool is_same_recording(struct rd_recording *const *recs)
{
	const struct rd_source *a = recs[0]->sources->pdata[0], *b = recs[1]->sources->pdata[0];
	struct stat x, y;

	return recs[0]->sources->len == recs[1]->sources->len && !stat(a->path, &x) &&
	       !stat(b->path, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int cmd_diff(int argc, char **argv)
{
	gboolean json = FALSE, all = FALSE;
	const GOptionEntry options[] = {
		{ "json", 'j', 0, G_OPTION_ARG_NONE, &json, "Print all changes as JSON", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &all, "Leave no row out", NULL },
		{}
	};
	const struct tool_syntax syntax = {
		.operands = "BEFORE AFTER",
		.summary = "Rank what changed between two runs, by cause, region and event.\n"
			   "Each is a run's directory, or holds runs and means the newest.",
		.example = "  ktau diff ktau.out/old ktau.out/new",
		.options = options,
	};
	struct rd_recording *recs[2];
	int status = EXIT_FAILURE;

	if (tool_parse(&syntax, argc, argv) != 2)
		return tool_usage("give two runs to compare");
	recs[0] = input_open((char *[]){ argv[1], NULL });
	recs[1] = recs[0] ? input_open((char *[]){ argv[2], NULL }) : NULL;
	if (recs[1]) {
		if (is_same_recording(recs))
			tool_note("both arguments mean %s; name each run's own directory",
				  ((const struct rd_run *)recs[0]->runs->pdata[0])->directory);
		compare(recs, json, all);
		fflush(stdout);
		input_warn(recs[0]);
		input_warn(recs[1]);
		status = 0;
	}
	rd_close(recs[0]);
	rd_close(recs[1]);
	return status;
}
