// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "events/eventlist_parse.h"
#include "kernel/device.h"
#include "measure.h"

/* Beyond this many functions, the usual ring would fill faster than a collector can wake. */
#define MANY_FUNCTIONS	1000
#define LARGE_RING	(16U << 20)

/* It keeps out of step with what a program does a hundred times a second. */
#define DEFAULT_HZ	"99"

#define DEFAULT_KEEP	(128ULL << 20)
#define MIN_INTERVAL_NS	10000000ULL
#define MAX_INTERVAL_NS	(86400 * 1000000000ULL)

static struct {
	char **events;
	char *trace;
	char *slower_than;
	char *slowest;
	char *sample;
	char *interval;
	char *keep;
	char *metrics;
	char *dir;
	char *name;
	gboolean no_stacks;
	gboolean quiet;
} given;

static const GOptionEntry common_options[] = {
	{ "event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &given.events,
	  "Also measure these kernel functions", "LIST" },
	{ "trace", 't', 0, G_OPTION_ARG_FILENAME, &given.trace,
	  "Keep a timeline: 1 (the default) or kernel", "[KIND]" },
	{ "slower-than", 0, 0, G_OPTION_ARG_FILENAME, &given.slower_than,
	  "Keep a timeline of the slow calls only", "TIME" },
	{ "slowest", 0, 0, G_OPTION_ARG_FILENAME, &given.slowest,
	  "Keep this many of each region's slowest calls", "N" },
	{ "sample", 0, 0, G_OPTION_ARG_FILENAME, &given.sample,
	  "Also sample the stacks of user time (" DEFAULT_HZ " a second)", "[HZ]" },
	{ "no-stacks", 0, 0, G_OPTION_ARG_NONE, &given.no_stacks,
	  "Record no stacks of the program", NULL },
	{ "interval", 0, 0, G_OPTION_ARG_FILENAME, &given.interval,
	  "The length of the history's intervals (1s)", "TIME" },
	{ "keep", 0, 0, G_OPTION_ARG_FILENAME, &given.keep,
	  "Never let the recording outgrow this size", "SIZE" },
	{ "metrics", 0, 0, G_OPTION_ARG_FILENAME, &given.metrics,
	  "Keep this file up to date for Prometheus", "FILE" },
	{ "dir", 'o', 0, G_OPTION_ARG_FILENAME, &given.dir,
	  "Where recordings go (ktau.out)", "DIR" },
	{ "name", 0, 0, G_OPTION_ARG_FILENAME, &given.name, "The run's name", "RUN" },
	{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &given.quiet, "Print no report", NULL },
};

/*
 * GOption would take the program as the value of a --trace that has none. Returns the index of such
 * a --trace, or 0.
 */
static int find_trace_without_value(int argc, char **argv)
{
	enum rec_trace_mode mode;

	for (int i = 1; i < argc && strcmp(argv[i], "--"); i++) {
		if (strcmp(argv[i], "--trace") && strcmp(argv[i], "-t"))
			continue;
		if (i + 2 >= argc || ktau_parse_trace("", argv[i + 1], &mode))
			return i;
	}
	return 0;
}

/* Blanks and the unit may be there. Returns 0 if @text is no rate that the module takes. */
static uint32_t parse_rate(const char *text)
{
	g_autofree char *number = g_ascii_strdown(text, -1);
	guint64 hz = 0;

	if (g_str_has_suffix(g_strstrip(number), "hz"))
		number[strlen(number) - 2] = '\0';
	g_ascii_string_to_unsigned(g_strchomp(number), 10, 1, KTAU_MAX_SAMPLE_HZ, &hz, NULL);
	return hz;
}

/* Likewise for --sample. Before process ids, a number may be one of them. */
static int find_sample_without_value(const struct tool_syntax *syntax, int argc, char **argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--"); i++) {
		if (strcmp(argv[i], "--sample"))
			continue;
		if (i + 2 >= argc || !g_ascii_isdigit(*argv[i + 1]))
			return i;
		if (syntax->runs_program) {
			if (!parse_rate(argv[i + 1]) && argv[i + 1][strspn(argv[i + 1], "0123456789.")])
				return i;
		} else if (!parse_rate(argv[i + 1])) {
			return i;
		} else if (strcmp(argv[i + 2], "--")) {
			exit(tool_usage("is %s a rate or a process id? Write --sample=%s, or put --sample last",
					argv[i + 1], argv[i + 1]));
		}
	}
	return 0;
}

static int parse_options(const struct tool_syntax *syntax, int argc, char **argv)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	static char *const filled_in[] = { "--trace=1", "--sample=" DEFAULT_HZ };
	const int places[] = { find_trace_without_value(argc, argv),
			       find_sample_without_value(syntax, argc, argv) };
	char *const typed[] = { argv[places[0]], argv[places[1]] };
	struct tool_syntax all = *syntax;
	int operands;

	g_array_append_vals(options, common_options, G_N_ELEMENTS(common_options));
	for (const GOptionEntry *option = syntax->options; option->long_name; option++)
		g_array_append_val(options, *option);
	all.options = (void *)options->data;

	for (size_t n = 0; n < G_N_ELEMENTS(places); n++) {
		if (places[n])
			argv[places[n]] = filled_in[n];
	}
	operands = tool_parse(&all, argc, argv);

	/* Restore those that were arguments of the program. */
	for (int i = 1; i <= operands; i++) {
		for (size_t n = 0; n < G_N_ELEMENTS(places); n++)
			argv[i] = argv[i] == filled_in[n] ? typed[n] : argv[i];
	}
	return operands;
}

static void choose_stacks(struct ktau_settings *settings)
{
	settings->stacks = !given.no_stacks;
	if (!given.sample)
		return;
	if (given.no_stacks)
		exit(tool_usage("--sample records stacks; leave out --no-stacks"));
	settings->sample_hz = parse_rate(given.sample);
	if (!settings->sample_hz)
		exit(tool_usage("--sample: '%s' is not a whole number from 1 to %d", given.sample,
				KTAU_MAX_SAMPLE_HZ));
}

uint64_t measure_parse_time(const char *option, const char *typed)
{
	g_autofree char *seconds = g_strconcat(typed, "s", NULL);
	size_t length;
	const char *text = ktau_trim(typed, &length);
	bool unitless = length && g_ascii_isdigit(text[length - 1]);
	uint64_t ns;

	if ((!unitless || ktau_parse_duration("", seconds, &ns)) && ktau_parse_duration(option, typed, &ns))
		exit(tool_usage("%s", ktau_last_error()));
	return ns;
}

static void choose_history(struct collector *collector)
{
	if (given.interval) {
		collector->interval_ns = measure_parse_time("--interval", given.interval);
		if (collector->interval_ns < MIN_INTERVAL_NS || collector->interval_ns > MAX_INTERVAL_NS)
			exit(tool_usage("--interval: '%s' is not between 10ms and 24h", given.interval));
	}
	if (given.keep && ktau_parse_size("--keep", given.keep, &collector->keep))
		exit(tool_usage("%s", ktau_last_error()));
	if (given.keep && collector->keep < HISTORY_MIN_KEEP)
		exit(tool_usage("--keep: '%s' is less than a recording needs; give at least 128K, such as 100M",
				given.keep));
}

static void set_variable(const char *name, const char *value)
{
	if (value)
		g_setenv(name, value, true);
}

static void export_options(void)
{
	g_autofree char *events = given.events ? g_strjoinv("\n", given.events) : NULL;
	struct ktau_settings s;

	if ((given.trace && ktau_parse_trace("--trace", given.trace, &s.trace)) ||
	    (given.slowest && ktau_parse_slowest("--slowest", given.slowest, &s.slowest)) ||
	    (given.slower_than &&
	     ktau_parse_duration("--slower-than", given.slower_than, &s.slower_than_ns)))
		exit(tool_usage("%s", ktau_last_error()));

	set_variable("KTAU_EVENT", events);
	set_variable("KTAU_TRACE", given.trace);
	set_variable("KTAU_SLOWER_THAN", given.slower_than);
	set_variable("KTAU_SLOWEST", given.slowest);
	set_variable("KTAU_DIR", given.dir);
	set_variable("KTAU_RUN", given.name);
}

int measure_parse(struct measure *measure, const struct tool_syntax *syntax, int argc, char **argv)
{
	int operands = parse_options(syntax, argc, argv);

	*measure = (struct measure){
		.collector = { .device = -1, .listener = -1 },
		.quiet = given.quiet,
		.nested = ktau_getenv("KTAU_WATCH"),
	};
	g_unsetenv("KTAU_WATCH");
	g_unsetenv("KTAU_COLLECTOR");
	export_options();
	if (ktau_settings_read(&measure->settings))
		exit(tool_error("%s", ktau_last_error()));
	choose_stacks(&measure->settings);
	choose_history(&measure->collector);
	return operands;
}

/* Without the module, only a list's syntax can be checked. */
static int accept_item(void *context, const struct ktau_item *item)
{
	return 0;
}

int measure_make_watch(struct measure *measure)
{
	struct ktau_settings *settings = &measure->settings;
	struct collector *collector = &measure->collector;
	struct ktau_eventlist *list = &collector->list;
	int device = ktau_device_open(NULL);

	if (device < 0) {
		measure->no_kernel = g_strdup(ktau_last_error());
		if (settings->events && ktau_list_parse(settings->events, accept_item, NULL))
			return tool_error("%s", ktau_last_error());
		return 0;
	}
	collector->device = device;
	if (ktau_eventlist_resolve(list, device, settings->events, 0))
		return tool_error("%s", ktau_last_error());

	if (list->nr_events - list->nr_fixed > MANY_FUNCTIONS && !ktau_getenv("KTAU_BUFFER"))
		settings->ring_bytes = LARGE_RING;
	if (ktau_watch_create(device, settings, list, &collector->watch))
		return tool_error("%s", ktau_last_error());
	if (list->note)
		tool_note("%s", list->note);
	return 0;
}

static int open_run(struct measure *measure)
{
	char job[NAME_MAX + 1];
	int err = ktau_run_open(&measure->run, &measure->settings);

	if (err || !measure->run.reused)
		return err;

	/*
	 * The name was inherited from the outer recording, which would then have each thread twice.
	 */
	if (measure->nested && !given.name) {
		measure->settings.run = NULL;
		return ktau_run_open(&measure->run, &measure->settings);
	}
	if (!ktau_job_name(job))
		tool_note("the run %s exists; this recording is added to it", measure->run.dir);
	return 0;
}

int measure_start(struct measure *measure, char *const *command)
{
	const struct rec_origin origin = {
		.run = &measure->run,
		.settings = &measure->settings,
		.command = command,
		.no_kernel = measure->no_kernel,
		.keep_open = true,
	};

	/* A timeline that was asked for must not be cut short by a default. */
	if (measure->open_ended && !given.keep && !measure->settings.trace)
		measure->collector.keep = DEFAULT_KEEP;
	if (given.metrics) {
		measure->collector.metrics = metrics_new(given.metrics, measure->cgroup, ktau_job_rank());
		if (!measure->collector.metrics)
			return EXIT_FAILURE;
	}
	if (open_run(measure))
		return tool_error("%s", ktau_last_error());
	if (collector_start(&measure->collector, &origin)) {
		rmdir(measure->run.dir);
		return tool_error("%s", ktau_last_error());
	}
	return 0;
}

void measure_discard(struct measure *measure)
{
	sandboxed_finish(&measure->collector.writer);
	collector_finish(&measure->collector, 0);
	unlink(measure->collector.writer.path);
	rmdir(measure->run.dir);
}
