// SPDX-License-Identifier: GPL-2.0
/* Record the made-up service, and print the largest size that the file had. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "service.h"
#include "settings/settings.h"

static const char *const kinds[PLANT_KINDS] = {
	"neighbour", "quota", "disk", "lock", "faults", "compute", "hang", "fork",
};

static struct collector collector = { .attached = true };
static uint64_t largest;

static bool note_size(uint64_t second)
{
	largest = MAX(largest, collector.writer.size);
	return true;
}

static struct plant parse_plant(const char *text)
{
	g_auto(GStrv) parts = g_strsplit_set(text, "@+", 0);

	for (int kind = 0; kind < PLANT_KINDS && g_strv_length(parts) == 3; kind++) {
		if (!strcmp(parts[0], kinds[kind]))
			return (struct plant){ kind, atoll(parts[1]), atoll(parts[2]) };
	}
	g_error("'%s' is not KIND@SECOND+SECONDS", text);
}

int main(int argc, char **argv)
{
	struct service s = {
		.seconds = 60, .nr_threads = 4, .duty = 1, .programs = 3, .load = 0.3, .noise = 0.2,
		.seed = 1, .after_second = note_size,
	};
	gboolean sample = false, killed = false;
	g_autofree char *keep = NULL, *metrics = NULL, *cgroup = NULL;
	const GOptionEntry options[] = {
		{ "seconds", 0, 0, G_OPTION_ARG_INT64, &s.seconds, "See service.h for these", "N" },
		{ "threads", 0, 0, G_OPTION_ARG_INT, &s.nr_threads, "", "N" },
		{ "duty", 0, 0, G_OPTION_ARG_INT, &s.duty, "", "N" },
		{ "children", 0, 0, G_OPTION_ARG_INT, &s.children, "", "N" },
		{ "programs", 0, 0, G_OPTION_ARG_INT, &s.programs, "", "N" },
		{ "load", 0, 0, G_OPTION_ARG_DOUBLE, &s.load, "", "SHARE" },
		{ "noise", 0, 0, G_OPTION_ARG_DOUBLE, &s.noise, "", "SHARE" },
		{ "daily", 0, 0, G_OPTION_ARG_DOUBLE, &s.daily, "", "SHARE" },
		{ "seed", 0, 0, G_OPTION_ARG_INT64, &s.seed, "", "N" },
		{ "sample", 0, 0, G_OPTION_ARG_NONE, &sample, "", NULL },
		{ "keep", 0, 0, G_OPTION_ARG_STRING, &keep, "As for ktau attach", "SIZE" },
		{ "metrics", 0, 0, G_OPTION_ARG_FILENAME, &metrics, "As for ktau attach", "FILE" },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &cgroup, "The label in the metrics", "PATH" },
		{ "killed", 0, 0, G_OPTION_ARG_NONE, &killed, "Do not end the file", NULL },
		{}
	};
	g_autoptr(GOptionContext) context = g_option_context_new("DIR [KIND@SECOND+SECONDS...]");
	struct plant *plants = g_new(struct plant, argc);
	GError *error = NULL;
	uint64_t end_ns;

	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error) || argc < 2)
		g_error("%s", error ? error->message : "name a directory");
	if (keep && ktau_parse_size("--keep", keep, &collector.keep))
		g_error("%s", ktau_last_error());
	collector.metrics = metrics ? metrics_new(metrics, cgroup, ktau_job_rank()) : NULL;
	if (metrics && !collector.metrics)
		exit(1);
	for (int i = 2; i < argc; i++)
		plants[s.nr_plants++] = parse_plant(argv[i]);
	s.plants = plants;
	s.sample = sample;

	model_start(&collector, argv[1], NULL);
	end_ns = service_run(&s);
	if (!killed)
		model_finish(end_ns);
	note_size(0);
	printf("%" PRIu64 "\n", largest);
	g_free(plants);
	return 0;
}
