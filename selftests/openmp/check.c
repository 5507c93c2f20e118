// SPDX-License-Identifier: GPL-2.0
/*
 * check RECORDING: it has the invariants of every recording. Then print, for each region, its calls
 * and nanoseconds in the timelines, and how many of those calls were closed by force.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "reader/timeline.h"
#include "report/invariants.h"

struct sum {
	uint64_t calls, ns, forced;
};

static void add_timeline(struct rd_recording *rec, const struct rd_thread *thread, GHashTable *sums)
{
	struct rd_timeline *timeline = rd_timeline_open(rec, thread, 0);
	const struct rd_step *step;
	unsigned int depth = 0;

	while ((step = rd_timeline_next(timeline))) {
		bool leaves = step->type == RD_LEAVE;
		struct sum *sum;

		if ((step->type != RD_ENTER && !leaves) || !(leaves ? --depth : depth++))
			continue;
		if (!g_hash_table_contains(sums, step->name))
			g_hash_table_insert(sums, (void *)step->name, g_new0(struct sum, 1));
		sum = g_hash_table_lookup(sums, step->name);
		sum->calls += leaves;
		sum->ns += leaves ? step->time_ns : -step->time_ns;
		sum->forced += leaves && step->forced;
	}
	rd_timeline_close(timeline);
}

static void print_sum(void *name, void *data, void *unused)
{
	const struct sum *sum = data;

	printf("%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", (char *)name, sum->calls, sum->ns,
	       sum->forced);
}

int main(int argc, char **argv)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct rd_thread *thread;
	struct rd_recording *rec;
	GError *error = NULL;

	if (argc != 2)
		errx(2, "name a recording");
	rec = rd_open((const char *[]){ argv[1], NULL }, &error);
	if (!rec)
		errx(1, "%s", error->message);
	check_recording(rec);
	rd_for_each(thread, rec->threads)
		add_timeline(rec, thread, sums);
	g_hash_table_foreach(sums, print_sum, NULL);
	rd_close(rec);
	return 0;
}
