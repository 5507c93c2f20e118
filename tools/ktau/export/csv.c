// SPDX-License-Identifier: MIT
/* The profile as one long table: a line for each region, event of a region, and value. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/summary.h"
#include "export.h"
#include "util/text.h"
#include "util/util.h"

#define HEADINGS "thread,host,rank,pid,tid,comm,kind,region,name,calls,incl_ns,excl_ns," \
		 "self_calls,self_incl_ns,self_excl_ns,median_ns,p99_ns,max_ns,min,max,sum,stddev"

/* Append a field and a comma. Text that a spreadsheet would run as a formula gets a quote. */
static void append_text(GString *line, const char *bytes)
{
	g_autofree char *safe = text_safe(bytes);
	g_autoptr(GString) text = g_string_new(safe);
	char first = safe[strspn(safe, " ")];
	bool quote = strpbrk(safe, ",\";");

	if (first && strchr("=+-@", first))
		g_string_prepend_c(text, '\'');
	text_replace(text, "\"", "\"\"");
	g_string_append_printf(line, quote ? "\"%s\"," : "%s,", text->str);
}

static void start_line(FILE *out, const char *thread, const char *kind, const char *region,
		       const char *name)
{
	g_autoptr(GString) line = g_string_new(thread);

	append_text(line, kind);
	append_text(line, region);
	append_text(line, name);
	fputs(line->str, out);
}

static void print_region(FILE *out, const char *thread, const struct rd_region *region)
{
	g_autoptr(GPtrArray) rows = rd_usage_ranked(&region->usage, RD_EVENTS | RD_KIND(RD_SUM));
	const struct rd_row *row;

	start_line(out, thread, region->root ? "program" : "region", region->name, "");
	fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",,,,", region->calls, region->incl_ns,
		region->excl_ns);
	if (region->latency.count)
		fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",,,,\n",
			rd_region_percentile(region, 50), rd_region_percentile(region, 99),
			region->latency.max_ns);
	else
		fputs(",,,,,,\n", out);

	/* The events of the whole thread have no region, so that no region's name can meet them. */
	rd_for_each(row, rows) {
		const struct rd_row *self = rd_usage_get(&region->self, row->cell);

		start_line(out, thread, row->cell->kind == RD_SUM ? "sum" : "event",
			   region->root ? "" : region->name, row->cell->name);
		fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", row->calls, row->incl_ns,
			row->excl_ns);
		fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",,,,,,,\n", self->calls,
			self->incl_ns, self->excl_ns);
	}
}

static void print_value(FILE *out, const char *thread, const struct rd_value *value)
{
	g_autofree char *path = value->node ? summary_path(value->node) : NULL;

	start_line(out, thread, "value", path ?: "", value->name);
	fprintf(out, "%" PRIu64 ",,,,,,,,,%.17g,%.17g,%.17g,%.17g\n", value->count, value->min,
		value->max, value->sum, sqrt(value->deviance / value->count));
}

static void print_thread(const struct export *e, const struct rd_thread *thread)
{
	struct rd_profile *p = rd_profile_load(e->rec, thread);
	const struct rd_process *process = thread->process;
	g_autoptr(GString) lead = g_string_new(NULL);

	g_string_printf(lead, "%u,", thread->index);
	append_text(lead, process->source->host);
	g_string_append_printf(lead, "%s,%u,%u,",
			       process->rank < 0 ? "" : text_index(process->rank).s, process->pid,
			       thread->tid);
	append_text(lead, thread->comm);
	for (uint32_t i = 0; i < p->nr_regions; i++)
		print_region(e->out, lead->str, &p->regions[i]);
	for (uint32_t i = 0; i < p->nr_values; i++)
		print_value(e->out, lead->str, &p->values[i]);
	rd_profile_free(p);
}

int export_csv(const struct export *e)
{
	const struct rd_thread *thread;

	fputs(HEADINGS "\n", e->out);
	rd_for_each(thread, e->rec->threads) {
		if (!thread->absent)
			print_thread(e, thread);
		if (e->out != stdout)
			progress("exporting", thread->index, e->rec->threads->len);
	}
	return 0;
}
