// SPDX-License-Identifier: MIT
/* TAU's profiles: a directory for each metric, and in it a file for each thread. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/summary.h"
#include "export/export.h"
#include "tau_names.h"
#include "util/text.h"
#include "util/util.h"

#define MAX_TEXT_COLUMNS	4000	/* of a metadata item; lines must stay below 64 KiB */
#define MAX_METADATA_BYTES	20000

struct metric {
	const char *name;
	char *directory;
	const struct rd_series *series;	/* NULL for the time */
	GHashTable *measured_by;	/* struct rd_events that have it selected */
};

struct writer {
	const struct export *export;
	struct tau_names names;
	GPtrArray *metrics;
	const struct rd_profile *profile;
	const struct metric *metric;
};

/* One line of the table of timers. */
struct timer {
	const struct rd_region *region;
	uint64_t calls, child_calls, excl, incl;
};

static uint64_t amount(const struct writer *w, const struct rd_usage *usage, uint64_t ns)
{
	const struct rd_series *series = w->metric->series;

	return series ? export_series_value(series, rd_usage_get(usage, series->cell)) : ns;
}

static const char *timer_name(struct writer *w, const struct rd_region *region)
{
	return tau_name(&w->names, region->root ? TAU_ROOT : TAU_REGION, region->name)->text;
}

static void append_timer(const struct writer *w, GString *lines, const char *name,
			 const struct timer *t, bool is_path)
{
	g_autofree char *groups = tau_groups(t->region->root ? TAU_ROOT : TAU_REGION,
					     t->region->detail.group, false);
	double unit = w->metric->series && w->metric->series->value == REC_VALUE_NUM ? 1 : 1000;
	bool throttled = t->region->throttled;

	g_string_append_printf(lines, "\"%s%s\" %" PRIu64 " %" PRIu64 " %.16G %.16G 0", name,
			       throttled ? " [THROTTLED]" : "", t->calls, t->child_calls,
			       t->excl / unit, t->incl / unit);
	g_string_append_printf(lines, " GROUP=\"%s%s%s\" ", is_path ? "TAU_CALLPATH|" : "",
			       groups, throttled ? "|TAU_DISABLE" : "");
	g_string_append_c(lines, '\n');
}

/* The innermost @depth timers, or as many as a line can hold. */
static char *path_name(struct writer *w, const struct rd_node *node, int depth, bool with_root)
{
	GString *path = g_string_new(timer_name(w, node->region));

	for (node = node->parent; node && (with_root || node->parent) && --depth;
	     node = node->parent) {
		if (path->len > MAX_METADATA_BYTES)
			break;
		g_string_prepend(g_string_prepend(path, " => "), timer_name(w, node->region));
	}
	return g_string_free(path, FALSE);
}

/* Returns how many lines it added. */
static unsigned int append_paths(struct writer *w, GString *lines)
{
	const struct rd_profile *p = w->profile;
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct timer *timers = g_new0(struct timer, p->nr_nodes);

	for (uint32_t i = p->nr_nodes - 1; i > 0; i--) {
		const struct rd_node *node = &p->nodes[i];
		struct timer *t = &timers[i], *parent = &timers[node->parent - p->nodes], *same;
		char *name = path_name(w, node, w->export->callpath, true);

		t->region = node->region;
		t->calls = node->calls;
		t->excl = amount(w, &node->self, node->self_ns);
		t->incl += t->excl;
		parent->incl += t->incl;
		parent->child_calls += t->calls;

		same = g_hash_table_lookup(by_name, name);
		if (!same) {
			g_hash_table_insert(by_name, name, t);
			g_ptr_array_add(names, name);
			continue;
		}
		same->calls += t->calls;
		same->child_calls += t->child_calls;
		same->excl += t->excl;
		same->incl += t->incl;
		g_free(name);
	}
	for (unsigned int i = names->len; i--;)
		append_timer(w, lines, names->pdata[i],
			     g_hash_table_lookup(by_name, names->pdata[i]), true);
	g_free(timers);
	return names->len;
}

static unsigned int append_timers(struct writer *w, GString *lines)
{
	const struct rd_profile *p = w->profile;

	for (const struct rd_region *r = p->regions; r < p->regions + p->nr_regions; r++) {
		/* TAU counts starts, and its tools divide by that. */
		struct timer t = {
			r, MAX(r->calls, 1), r->child_calls, amount(w, &r->self, r->excl_ns),
			amount(w, &r->usage, r->incl_ns)
		};

		append_timer(w, lines, timer_name(w, r), &t, false);
	}
	return p->nr_regions + (w->export->callpath > 1 ? append_paths(w, lines) : 0);
}

static void append_item(GString *xml, const char *key, const char *text)
{
	g_autofree char *safe_key = text_cut(key, MAX_TEXT_COLUMNS);
	g_autofree char *safe_text = text_cut(text, MAX_TEXT_COLUMNS);
	g_autofree char *item =
		g_markup_printf_escaped("<attribute><name>%s</name><value>%s</value></attribute>",
					g_strchomp(safe_key), g_strchomp(safe_text));

	if (xml->len + strlen(item) < MAX_METADATA_BYTES)
		g_string_append(xml, item);
}

static void print_metadata(const struct writer *w, FILE *out)
{
	const struct rd_thread *thread = w->profile->thread;
	const struct rd_process *process = thread->process;
	uint64_t epoch_ns = MAX(w->export->rec->epoch_ns, 0);
	g_autoptr(GArray) metadata = rd_metadata_load(process);
	g_autoptr(GString) xml = g_string_new(NULL);

	append_item(xml, "Metric Name", w->metric->name);
	append_item(xml, "Hostname", process->source->host);
	append_item(xml, "pid", text_index(process->pid).s);
	append_item(xml, "tid", text_index(thread->tid).s);
	if (process->rank >= 0)
		append_item(xml, "rank", text_index(process->rank).s);
	append_item(xml, "Starting Timestamp",
		    text_index((epoch_ns + rd_time(process, thread->start_ns)) / 1000).s);
	append_item(xml, "Ending Timestamp",
		    text_index((epoch_ns + rd_time(process, thread->end_ns)) / 1000).s);
	append_item(xml, "KTAU Complete", w->export->rec->complete ? "yes" : "no");
	append_item(xml, "Command Line", process->source->command);
	for (uint32_t i = 0; i < metadata->len; i++)
		append_item(xml, g_array_index(metadata, struct rd_metadata, i).key,
			    g_array_index(metadata, struct rd_metadata, i).text);
	fprintf(out, "<metadata>%s</metadata>\n", xml->str);
}

static void print_values(struct writer *w, FILE *out)
{
	const struct rd_profile *p = w->profile;

	if (p->nr_values)
		fprintf(out, "%u userevents\n# eventname numevents max min mean sumsqr\n",
			p->nr_values);
	for (uint32_t i = 0; i < p->nr_values; i++) {
		const struct rd_value *v = &p->values[i];
		g_autofree char *path = v->node ? path_name(w, v->node, INT_MAX, false) : NULL;
		double mean = v->sum / v->count;

		fprintf(out, "\"%s%s%s\" %" PRIu64 " %.16G %.16G %.16G %.16G\n",
			tau_name(&w->names, TAU_VALUE, v->name)->text, path ? " : " : "",
			path ?: "", v->count, v->max, v->min, mean, v->deviance + mean * v->sum);
	}
}

/* A thread that did not measure the metric has no timers in its file, rather than zeros. */
static bool write_file(struct writer *w, unsigned int node, unsigned int thread)
{
	const struct rd_watch *watch = w->profile->thread->watch;
	const struct metric *metric = w->metric;
	g_autoptr(GString) lines = g_string_new(NULL);
	unsigned int count = 0;
	struct output output;

	if (!output_open_in(&output, metric->directory, "profile.%u.0.%u", node, thread))
		return false;
	if (!metric->series || (watch && g_hash_table_contains(metric->measured_by, watch->events)))
		count = append_timers(w, lines);
	fprintf(output.file, "%u templated_functions_MULTI_%s\n", count, metric->name);
	fputs("# Name Calls Subrs Excl Incl ProfileCalls # ", output.file);
	print_metadata(w, output.file);
	fprintf(output.file, "%s0 aggregates\n", lines->str);
	print_values(w, output.file);
	return output_close(&output, true);
}

static void metric_free(void *data)
{
	struct metric *metric = data;

	g_free(metric->directory);
	g_hash_table_unref(metric->measured_by);
	g_free(metric);
}

static struct metric *add_metric(struct writer *w, const char *name, const struct rd_series *series)
{
	struct metric *metric = g_new(struct metric, 1);

	*metric = (struct metric){
		name, g_strdup_printf("%s/MULTI__%s", w->export->path, name), series,
		g_hash_table_new(NULL, NULL)
	};
	g_ptr_array_add(w->metrics, metric);
	return metric;
}

static void list_metrics(struct writer *w)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct rd_recording *rec = w->export->rec;
	struct summary *summary = NULL;
	const struct rd_thread *thread;

	add_metric(w, "TIME", NULL);
	rd_for_each(thread, rec->threads) {
		const struct rd_events *events = thread->watch ? thread->watch->events : NULL;

		if (!events || thread->absent || !g_hash_table_add(seen, (void *)events))
			continue;
		if (events->nr_series > TAU_MAX_SERIES && !summary)
			summary = summary_new(rec, NULL, false, progress_profiles);
		for (uint32_t i = 0; i < events->nr_series; i++) {
			const struct rd_series *s = &events->series[i];
			const char *name = tau_series_name(rec, s);
			struct metric *metric = g_hash_table_lookup(seen, name);

			if (events->nr_series > TAU_MAX_SERIES &&
			    !rd_usage_get(&summary->usage, s->cell)->cell)
				continue;
			metric = metric ?: add_metric(w, name, s);
			g_hash_table_insert(seen, (void *)name, metric);
			g_hash_table_add(metric->measured_by, (void *)events);
		}
	}
	if (summary)
		summary_free(summary);
}

static bool write_process(struct writer *w, unsigned int node, const GPtrArray *threads)
{
	bool ok = true;

	for (unsigned int i = 0; ok && i < threads->len; i++) {
		struct rd_profile *profile = rd_profile_load_totals(w->export->rec, threads->pdata[i]);

		w->profile = profile;
		rd_for_each(w->metric, w->metrics)
			ok = ok && write_file(w, node, i);
		progress("exporting", profile->thread->index, w->export->rec->threads->len);
		rd_profile_free(profile);
	}
	return ok;
}

int export_tau_profile(const struct export *e)
{
	g_autoptr(GPtrArray) metrics = g_ptr_array_new_with_free_func(metric_free);
	struct writer w = { .export = e, .metrics = metrics };
	struct nodes nodes;
	bool ok = true;

	nodes_init(&nodes, e->rec);
	tau_names_init(&w.names, e->rec);
	list_metrics(&w);
	rd_for_each(w.metric, metrics)
		ok = ok && output_directory(w.metric->directory);
	for (unsigned int node = 0; ok && node < nodes.processes->len; node++)
		ok = write_process(&w, node, nodes_threads(&nodes, node));
	progress_end();
	tau_names_clear(&w.names);
	nodes_clear(&nodes);
	return ok ? 0 : EXIT_FAILURE;
}
