// SPDX-License-Identifier: MIT
/* ktau attach: measure processes that are running already. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/error.h"
#include "commands.h"
#include "format/losses.h"
#include "live/cgroups.h"
#include "live/inspect.h"
#include "live/processes.h"
#include "run/measure.h"
#include "util/text.h"

static char *duration;
static char **cgroups;
static gboolean wait_for_cgroup;

static const GOptionEntry options[] = {
	{ "duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
	  "Stop after this long, such as 10s", "TIME" },
	{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cgroups,
	  "Measure this cgroup or systemd unit instead", "PATH" },
	{ "wait", 0, 0, G_OPTION_ARG_NONE, &wait_for_cgroup,
	  "The cgroup's path need not exist yet", NULL },
	{}
};

static const struct tool_syntax syntax = {
	.operands = "[PID...]",
	.summary = "Measures running processes with all their threads and descendants, until they\n"
		   "end, the time is up or you interrupt it. Then prints the report. With --cgroup\n"
		   "it measures whatever is in that cgroup or below it, now or later.",
	.example = "  ktau attach -d 10s -e 'tcp_*' 4242\n"
		   "  sudo ktau attach --cgroup redis-server.service",
	.options = options,
};

static uint64_t parse_duration(void)
{
	uint64_t ns = measure_parse_time("--duration", duration);

	if (ns / 1000000 >= G_MAXUINT)
		exit(tool_usage("--duration: '%s' is more than 49 days; leave it out", duration));
	return ns;
}

static gboolean stop(void *loop)
{
	g_main_loop_quit(loop);
	return G_SOURCE_CONTINUE;
}

static void stop_if_idle(struct collector *collector)
{
	if (collector_is_idle(collector))
		stop(collector->context);
}

static char *join_pids(const GArray *pids)
{
	GString *list = g_string_new(NULL);

	for (unsigned int i = 0; i < pids->len; i++)
		g_string_append_printf(list, "%s%u", i ? " " : "", g_array_index(pids, uint32_t, i));
	return g_string_free(list, FALSE);
}

static int attach(struct measure *measure, GArray *pids, bool timed)
{
	g_autofree char *list = NULL, *family = NULL;
	struct attached attached;

	if (processes_attach(measure->collector.device, pids, &attached)) {
		measure_discard(measure);
		return EXIT_FAILURE;
	}
	if (attached.refused)
		ktau_writer_lose(&measure->collector.writer, ktau_loss_name(KTAU_LOST_THREADS),
				 attached.lost_threads);
	list = join_pids(pids);
	family = g_strdup_printf(" and %u descendant%s", attached.descendants,
				 PLURAL(attached.descendants));
	tool_note("attached to %s%s%s", list, attached.descendants ? family : "",
		  timed ? "" : "; press Ctrl-C to stop");
	return 0;
}

static int attach_cgroup(struct measure *measure, const char *cgroup, bool timed)
{
	if (cgroups_attach(measure->collector.device, cgroup)) {
		measure_discard(measure);
		return EXIT_FAILURE;
	}
	tool_note("attached to %s%s", cgroup,
		  timed || !isatty(STDERR_FILENO) ? "" : "; press Ctrl-C to stop");
	return 0;
}

/* Measure @cgroup, which may be empty for a while; or if that is NULL, @pids. */
static int record(struct measure *measure, const char *cgroup, GArray *pids, uint64_t duration_ns)
{
	g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
	g_autofree char *list = cgroup ? g_strconcat("--cgroup=", cgroup, NULL) : join_pids(pids);
	const unsigned int signals[] = {
		g_unix_signal_add(SIGINT, stop, loop),
		g_unix_signal_add(SIGTERM, stop, loop),
		g_unix_signal_add(SIGHUP, stop, loop),
	};
	int status;

	measure->collector.after_round = cgroup ? NULL : stop_if_idle;
	measure->collector.context = loop;
	measure->collector.attached = true;
	measure->cgroup = cgroup ? cgroup_below_mount(cgroup) : NULL;
	measure->open_ended = !duration_ns;
	status = measure_start(measure, (char *[]){ "ktau", "attach", list, NULL }) ?:
		 (cgroup ? attach_cgroup(measure, cgroup, duration_ns) :
			   attach(measure, pids, duration_ns));
	if (status)
		return status;

	if (duration_ns)
		g_timeout_add((duration_ns + 999999) / 1000000, stop, loop);
	g_main_loop_run(loop);
	collector_finish(&measure->collector, REC_END_ATTACHED);

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		g_source_remove(signals[i]);
	return 0;
}

int cmd_attach(int argc, char **argv)
{
	static struct measure measure;
	g_autoptr(GArray) pids = inspect_parse_pids(measure_parse(&measure, &syntax, argc, argv), argv);
	g_autofree char *cgroup = cgroups_parse(cgroups, pids, wait_for_cgroup);
	uint64_t duration_ns;
	int status;

	if (!pids->len && !cgroup)
		return tool_usage("name a process id, or a cgroup with --cgroup");
	duration_ns = duration ? parse_duration() : 0;

	/* There are no regions to trace. */
	if (measure.settings.trace)
		measure.settings.trace = REC_TRACE_KERNEL;

	status = measure_make_watch(&measure);
	if (!status && measure.no_kernel)
		status = tool_error("%s", measure.no_kernel);
	status = status ?: record(&measure, cgroup, pids, duration_ns);
	if (status)
		return status;
	if (!measure.quiet)
		return report_run(stdout, measure.run.dir, false);
	tool_note("recorded in %s", measure.run.dir);
	return 0;
}
