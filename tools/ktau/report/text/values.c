// SPDX-License-Identifier: MIT
/* The text report's groups, values, marks and messages. */
#include <math.h>
#include <string.h>

#include "format/io.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

#define ROWS_SHOWN	16

struct group {
	const char *name;
	unsigned int nr_regions;
	uint64_t calls;
	uint64_t self_ns;
};

static int by_self_time(const void *a, const void *b)
{
	return rd_descending((*(struct group **)a)->self_ns, (*(struct group **)b)->self_ns);
}

/* A region counts in its main group, so that shares add up. */
static GPtrArray *sum_groups(const struct report *r)
{
	g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
	GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
	const struct rd_region *region;

	rd_for_each(region, r->summary->regions) {
		const char *names = region->detail.group;
		g_autofree char *first = names ? g_strndup(names, strcspn(names, "|")) : NULL;
		const char *name = first ? rd_intern(r->rec, g_strstrip(first)) : NULL;
		struct group *group = g_hash_table_lookup(index, name);

		if (!name)
			continue;
		if (!group) {
			group = g_new0(struct group, 1);
			group->name = name;
			g_hash_table_insert(index, (void *)name, group);
			g_ptr_array_add(groups, group);
		}
		group->nr_regions++;
		group->calls += region->calls;
		group->self_ns += region->excl_ns;
	}
	return groups;
}

static void add_group(const struct report *r, struct table *table, const void *item)
{
	const struct group *group = item;

	table_row(table, group->name, text_count(group->nr_regions).s, text_count(group->calls).s,
		  text_duration(group->self_ns).s,
		  text_percent(group->self_ns, r->summary->total_ns).s);
}

/* Those of one file, or given within a region, come last, so that they do not push others out. */
static bool is_detail(const char *name)
{
	return strstr(name, " : ") || strstr(name, IO_FILE_PREFIX);
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(struct rd_value **)left)->name, (*(struct rd_value **)right)->name);
}

/* Only the rows that are shown need an order, and there may be several details for each file. */
static void sort_values(const struct report *r, GPtrArray *values)
{
	g_autoptr(GPtrArray) details = g_ptr_array_new();
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct rd_value *value;
	unsigned int place = 0;

	rd_for_each(value, values)
		g_ptr_array_add(is_detail(value->name) ? details : others, value);
	g_ptr_array_sort(others, by_name);
	if (others->len < report_limit(r, values->len, ROWS_SHOWN))
		g_ptr_array_sort(details, by_name);
	g_ptr_array_extend(others, details, NULL, NULL);
	rd_for_each(value, others)
		values->pdata[place++] = value;
}

static void add_value(const struct report *r, struct table *table, const void *item)
{
	const struct rd_value *value = item;

	table_row(table, value->name, text_count(value->count).s, text_number(value->min).s,
		  text_number(value->sum / value->count).s, text_number(value->max).s,
		  text_number(sqrt(value->deviance / value->count)).s);
}

static int by_first_time(const void *a, const void *b)
{
	return rd_ascending((*(struct rd_mark **)a)->first_ns, (*(struct rd_mark **)b)->first_ns);
}

static void add_mark(const struct report *r, struct table *table, const void *item)
{
	const struct rd_mark *mark = item;
	g_autofree char *place = *mark->file ? g_strdup_printf("%s:%u", mark->file, mark->line) :
					       NULL;

	table_row(table, mark->text ?: "(other texts)", place, text_count(mark->count).s,
		  text_duration(rd_minus(mark->first_ns, r->summary->start_ns)).s,
		  text_duration(rd_minus(mark->last_ns, r->summary->start_ns)).s);
}

static int by_bytes(const void *a, const void *b)
{
	return rd_descending((*(struct rec_traffic **)a)->bytes,
			     (*(struct rec_traffic **)b)->bytes);
}

static void add_traffic(const struct report *r, struct table *table, const void *item)
{
	const struct rec_traffic *traffic = item;

	table_row(table, rec_message_kind_name(traffic->kind), text_number(traffic->peer).s,
		  text_count(traffic->count).s, text_count(traffic->bytes).s,
		  text_count(traffic->min_bytes).s, text_count(traffic->max_bytes).s);
}

static void print_section(const struct report *r, const char *title, const char *headings,
			  GPtrArray *items, GCompareFunc order,
			  void (*add)(const struct report *r, struct table *table,
				      const void *item))
{
	unsigned int shown = report_limit(r, items->len, ROWS_SHOWN);
	struct table *table;

	if (!items->len)
		return;
	if (order)
		g_ptr_array_sort(items, order);
	report_title(r, "%s", title);
	table = table_new(headings);
	for (unsigned int i = 0; i < shown; i++)
		add(r, table, items->pdata[i]);
	table_print(table, r->out);
	report_more(r, items->len, shown, "rows");
}

void report_values(const struct report *r)
{
	g_autoptr(GPtrArray) groups = sum_groups(r);
	const struct summary *s = r->summary;

	print_section(r, "Groups of regions", "<group|>regions|>calls|>self|>share", groups,
		      by_self_time, add_group);
	sort_values(r, s->values);
	print_section(r, "Values", "<value|>count|>minimum|>mean|>maximum|>deviation", s->values,
		      NULL, add_value);
	print_section(r, "Marks, timed from the start", "<mark|<at|>count|>first|>last", s->marks,
		      by_first_time, add_mark);
	print_section(r, "Messages", "<kind|>peer|>count|>bytes|>smallest|>largest", s->traffic,
		      by_bytes, add_traffic);
}
